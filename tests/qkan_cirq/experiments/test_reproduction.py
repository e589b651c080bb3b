import re

import pytest

import qkan_cirq
from qkan_cirq.experiments.selection import CHOICES, select_experiments
from tests.helpers.experiments import read_csv_rows


@pytest.mark.slow
def test_quick_run_writes_every_table_and_figure(command, tmp_path):
    status, out, _ = command("reproduce", "--out", tmp_path, "--quick", "--jobs", 1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert status == 0
    assert "too few seeds" in out
    assert re.findall(r"<figcaption>Figure (\d+):", page) == [str(n) for n in range(1, 13)]
    assert set(re.findall(r"<h2>Table (\d)", page)) == set("123456")
    assert "sign is classical" in page
    assert {row["verdict"] for row in read_csv_rows(tmp_path / "claims.csv")} == {"not judged"}
    assert read_csv_rows(tmp_path / "table-2.csv")[0]["paper mean"] == "0.135"
    compared = read_csv_rows(tmp_path / "beyond-comparisons.csv")
    assert {row["device"] for row in compared} == {"all-to-all", "willow", "ibm_torino"}
    errors = {
        row["circuits"]: float(row["error"]) for row in read_csv_rows(tmp_path / "encodings.csv")
    }
    assert errors["balanced"] < errors["paper"] / 4
    resumed_report = qkan_cirq.reproduce(tmp_path, only="200-steps", quick=True)
    assert resumed_report.resumed_count == resumed_report.trial_count == 2


@pytest.mark.slow
def test_table_1_counts_compiled_circuits(command, tmp_path):
    assert command("reproduce", "--out", tmp_path, "--only", "resources")[0] == 0
    names = ["paper qubits", "paper executions", "qubits", "executions"]
    largest = [
        [int(row[name]) for name in names] for row in read_csv_rows(tmp_path / "table-1.csv")[-3:]
    ]
    assert largest == [[60, 1, 16 * 7, 2], [3, 20, 7, 20], [5, 5, 5, 5]]
    verdicts = {row["claim"]: row["verdict"] for row in read_csv_rows(tmp_path / "claims.csv")}
    assert verdicts["Merging cuts the executions n-fold."] == "holds"
    assert verdicts["Table 1 gives the qubits and executions that its circuits need."] != "holds"


def test_only_accepts_names_lists_and_the_paper_group():
    assert select_experiments(["beyond, Ideal", "ideal"]) == ["ideal", "beyond"]
    expected = [*select_experiments("paper"), "beyond", "encodings"]
    assert select_experiments(()) == list(CHOICES[1:]) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "idael"], "Choose from paper, resources"),
        (["--only", "ideal", "--grid", "g.toml"], "mutually exclusive"),
        (["--grid", "missing.toml"], "missing.toml: No such file"),
        (["--jobs", 2, "--scheduler", "unused"], "mutually exclusive"),
    ],
)
def test_invalid_options_exit_with_2_and_write_nothing(command, tmp_path, arguments, cause):
    status, _, err = command("reproduce", "--out", tmp_path / "out", *arguments)
    assert status == 2
    assert cause in err
    assert not (tmp_path / "out").exists()
