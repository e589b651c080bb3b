import json

import numpy as np
import pytest

import qkan_cirq
from qkan_cirq.experiments.trial_log import get_package_version
from tests.helpers.experiments import (
    read_csv_rows,
    write_grid,
)

GRID = (
    "seeds = {seed_count}\ncompare = 'degree'\n[axes]\nsteps = 1\ndegree = [1, 2]\nwidth = {widths}"
)


def run_grid(directory, seed_count=2, widths=(2,)):
    path = write_grid(directory, GRID.format(seed_count=seed_count, widths=list(widths)))
    return qkan_cirq.reproduce(directory, grid=path, jobs=1)


def convert_to_first_release(directory, scaled_key):
    """Removes the versions from the log, and scales one entry of each outcome by 1000."""
    path = directory / "trials.jsonl"
    header, *records = map(json.loads, path.read_text().splitlines())
    for record in records:
        del record["package_version"]
        outcome = record["outcome"]
        outcome[scaled_key] = np.multiply(outcome[scaled_key], 1000).tolist()
    path.write_text("".join(json.dumps(line) + "\n" for line in [header, *records]))
    return path.read_text()


def read_column(directory, stem, column):
    return [row[column] for row in read_csv_rows(directory / f"{stem}.csv")]


def test_complete_comparisons_are_reused_and_show_their_version(tmp_path):
    run_grid(tmp_path)
    losses = np.array(read_column(tmp_path, "grid-losses", "loss"), dtype=float)
    convert_to_first_release(tmp_path, "loss")
    report = run_grid(tmp_path, widths=(2, 3))
    assert (report.trial_count, report.resumed_count) == (8, 4)
    old, new = "0.1.0", get_package_version()
    assert read_column(tmp_path, "grid-comparisons", "version") == [old, new]
    rows = read_csv_rows(tmp_path / "grid-losses.csv")
    assert {(row["width"], row["version"]) for row in rows} == {("2", old), ("3", new)}
    reused = [float(row["loss"]) for row in rows if row["version"] == old]
    assert reused == pytest.approx(1000 * losses)
    assert any(f"{old}, while {new}" in text for text in report.build_summary().lead)


def test_extended_comparison_is_rerun_with_one_version(tmp_path, tmp_path_factory):
    run_grid(tmp_path)
    old_log = convert_to_first_release(tmp_path, "loss")
    report = run_grid(tmp_path, seed_count=3)
    assert (report.trial_count, report.resumed_count) == (6, 0)
    assert report.tables == run_grid(tmp_path_factory.mktemp("fresh"), seed_count=3).tables
    assert (tmp_path / "trials.jsonl").read_text().startswith(old_log)
    assert any("mixes versions: 4." in text for text in report.build_summary().lead)
    assert run_grid(tmp_path).resumed_count == 4
    assert read_column(tmp_path, "grid-comparisons", "version") == [get_package_version()]


def test_claims_of_the_paper_use_one_version(tmp_path):
    def run_paper():
        return qkan_cirq.reproduce(tmp_path, only="200-steps", quick=True, jobs=1)

    expected_claims = run_paper().claims
    old_log = convert_to_first_release(tmp_path, "Original")
    assert {claim.version for claim in run_paper().claims} == {"0.1.0"}
    for stem in ("claims", "200-steps"):
        assert read_column(tmp_path, stem, "version") == ["0.1.0", "0.1.0"]
    (tmp_path / "trials.jsonl").write_text("".join(old_log.splitlines(keepends=True)[:-1]))
    assert run_paper().claims == expected_claims
