"""The `export` and `decode` commands."""

import csv
import io
import json
import re
from pathlib import Path

import attrs
import numpy as np
import pytest

from qkan_cirq import Network, decode_counts, run_on_provider, save_model
from qkan_cirq.model.feature_encoder import Categories
from resource_estimator import load_device
from resource_estimator.devices.service import Service
from tests.helpers.export import DATA, NETWORK, compute_exact_counts


@pytest.fixture
def command(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    features, labels = ["=1+1", "<b>\n"], ["<script>", "=2+2"]
    save_model(Network(NETWORK.coefficients, features=features, labels=labels), "model.json")
    Path("data.csv").write_text('=1+1,"<b>\n"\n0.3,-0.8\n-0.6,0.1\n')

    return lambda line: command(*line.split())


def test_export_and_decode_commands_give_predictions(command):
    code, out, _ = command("export model.json data.csv --out out --readout overlap")
    assert (code, "sign is classical" in out) == (0, True)
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["sign"] == "classical"
    assert [(c["row"], c["layer"]) for c in manifest["circuits"]] == [(0, 0)] * 2 + [(1, 0)] * 2
    assert command("decode out --format csv")[1].startswith("id,file,row,layer,shots")
    for pending in (2, 0):
        Path("counts.json").write_text(json.dumps(compute_exact_counts(decode_counts("out"))))
        result = json.loads(command("decode out counts.json --counts-from qiskit --format json")[1])
        assert (len(result["pending"]), "predictions" in result) == (pending, not pending)
    assert result["predictions"] == pytest.approx(np.array(result["ideal"]), abs=1e-7)
    assert result["ideal"] == NETWORK.predict(DATA).tolist()
    assert np.shape(result["stderr"]) == (2, 1)
    for format in ("table", "json", "csv", "md", "html"):
        assert "classical" in command(f"decode out --format {format}")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export model.json data.csv --out .", "already holds files"),
        ("export model.json data.csv --out data.csv", "is a file"),
        ("export model.json data.csv --out o --device line:2", "requires 4"),
        ("export model.json data.csv --out o --dialect qasm2 --parameterized", "has no inputs"),
        ("export model.json data.csv --out o --shots 0", "--shots must be"),
        ("decode . model.json --counts-from cirq", "has no manifest.json"),
        ("decode . model.json", "--counts-from"),
    ],
)
def test_invalid_commands_exit_with_2_and_write_nothing(command, tmp_path, line, message):
    code, out, err = command(line)
    assert (code, out, bool(re.search(message, err))) == (2, "", True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "model.json"]


def test_decode_command_rejects_wrong_bit_order_unless_disabled(command):
    command("export model.json data.csv --out out")
    Path("counts.json").write_text(json.dumps(compute_exact_counts(decode_counts("out"), 1000)))
    code, out, _ = command("decode out counts.json --counts-from cirq")
    assert (code, out, Path("out/received").exists()) == (2, "", False)
    code, _, _ = command("decode out counts.json --counts-from cirq --no-check-bit-order")
    assert (code, Path("out/received").exists()) == (0, True)


def read_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_decode_scores_against_the_target_that_export_stored(command):
    # The exact model is right on the first row and wrong on the second.
    first, second = (NETWORK.predict(DATA)[:, 0] > 0).tolist()
    labels = [["<script>", "=2+2"][index] for index in (first, not second)]
    Path("data.csv").write_text('=1+1,"<b>\n",kind\n0.3,-0.8,{}\n-0.6,0.1,{}\n'.format(*labels))
    assert command("export model.json data.csv --out out --target kind --all-layers")[0] == 0
    Path("data.csv").unlink()
    decode_counts("out", compute_exact_counts(decode_counts("out")), counts_from="qiskit")
    report = json.loads(command("decode out --format json")[1])
    assert [score["accuracy"] for score in report["scores"]] == [0.5, 0.5]
    assert (report["agreement"], report["ideal_classes"][0]) == (1, labels[0])
    rows = read_csv_rows(command("decode out --format csv")[1])
    assert [row["target"] == row["ideal_class"] for row in rows] == [True, False]
    assert "50.0% measured" in command("decode out")[1]


def test_target_is_added_to_a_finished_run_without_a_new_job(command):
    save_model(NETWORK, "model.json")
    Path("data.csv").write_text("x1,x2,y\n0.3,-0.8,1\n-0.6,0.1,-1\n")
    line = "run model.json data.csv --out out --provider local --format json"
    before, scored, after = (
        json.loads(command(line + option)[1]) for option in ("", " --target y", "")
    )
    assert (before["scores"], before["job_ids"]) == ([], scored["job_ids"])
    errors = np.ravel(before["predictions"]) - [1, -1]
    assert scored["scores"][0]["r2"] == pytest.approx(1 - np.mean(errors**2))
    assert after == scored == json.loads(command("decode out --format json")[1])


def test_csv_of_a_run_lists_the_jobs_of_each_row(command):
    service = Service(max_circuits_per_job=2)  # A row has two circuits, and then one.
    device = attrs.evolve(load_device("line:4"), service=service)
    status = run_on_provider(NETWORK, DATA, "out", provider="local", device=device)
    first, second, last = (job.id for job in status.run.jobs)
    rows = read_csv_rows(command("decode out --format csv")[1])
    assert [row["job_ids"].split() for row in rows] == [[first, last], [second, last]]


def test_raw_table_is_scored_alike_by_simulate_decode_and_run(command):
    network = Network(
        NETWORK.coefficients,
        features=["dose", "ward"],
        categories={1: Categories(["1", "b"], ["b"])},
        fill_values={0: 0.25, 1: "1"},
        input_range=[(-1, 1), (0, 1)],
        labels=[False, True],
    )
    save_model(network, "model.json")
    Path("data.csv").write_text("ward,dose,sick\nb,,True\n1,-0.6,\n,0.9,FALSE\n")
    expected = NETWORK.predict([[0.25, 1], [-0.6, -1], [0.9, -1]])
    accuracy = np.mean((expected[::2, 0] > 0) == [True, False])
    arguments = "model.json data.csv --target sick --format json"
    assert command(f"export {arguments} --out out")[0] == 0
    decode_counts("out", compute_exact_counts(decode_counts("out")), counts_from="qiskit")
    for line in (
        f"simulate {arguments}",
        f"run {arguments} --provider local --out new",
        f"run {arguments} --provider local --out out",
        "decode out --format json",
    ):
        report = json.loads(command(line)[1])
        assert report["ideal"] == pytest.approx(expected)
        assert report["scores"][1] == {"target": "sick", "outputs": "exact", "accuracy": accuracy}
        assert len(report["notes"]) == 2  # The filled gaps, and the row without a target.
    rows = read_csv_rows(command("decode out --format csv")[1])
    assert [row["target"].lower() for row in rows] == ["true", "", "false"]
