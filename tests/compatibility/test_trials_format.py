"""A grid file and its log in version 1. Every later release must resume from them, unchanged."""

import shutil
from pathlib import Path

import qkan_cirq


def test_trials_are_found_by_their_keys(tmp_path):
    directory = shutil.copytree(Path(__file__).parent / "fixtures/trials-v1", tmp_path / "run")
    report = qkan_cirq.reproduce(directory, grid=directory / "grid.toml")
    assert (report.trial_count, report.resumed_count) == (6, 6)
    (row,) = report.tables["grid-comparisons"].rows
    assert row[:4] == ["merged / sequential", 0.393, 0.164, 0.944]
    assert row[-1] == "0.1.0"
