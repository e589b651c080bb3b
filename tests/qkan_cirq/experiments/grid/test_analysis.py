import json
import os
import shutil

import numpy as np
import pytest

import qkan_cirq
from tests.helpers.experiments import EXAMPLES, read_csv_rows, read_log_lines, write_grid


@pytest.mark.slow
def test_comparison_matches_logged_losses(serial_directory):
    losses = {"merged": [], "sequential": []}
    for entry in map(json.loads, read_log_lines(serial_directory)):
        if (point := entry["trial"]["point"])["device"] == "willow":
            losses[point["strategy"]].append(entry["outcome"]["loss"])
    table = read_csv_rows(serial_directory / "grid-comparisons.csv")
    (row,) = (row for row in table if row["device"] == "willow")
    expected = np.prod(np.divide(losses["merged"], losses["sequential"])) ** (1 / 6)
    assert row["ratio of"] == "merged / sequential"
    assert float(row["ratio"]) == pytest.approx(expected, rel=0.01)


def test_failed_trials_do_not_stop_other_trials(tmp_path):
    grid_path = write_grid(tmp_path, "seeds = 2\n[axes]\nsteps = 1\ndevice = ['line:2', 'line:9']")
    with pytest.raises(ValueError, match=r"2 of 4 trials could not run.*line:2 has 2 usable"):
        qkan_cirq.reproduce(tmp_path, grid=grid_path, jobs=1)
    assert len(read_log_lines(tmp_path)) == 2
    failures, losses = ((tmp_path / f"grid-{n}.csv").read_text() for n in ("failures", "losses"))
    assert "line:2" in failures and "line:9" not in failures
    assert "line:9" in losses and "line:2" not in losses


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids such file names.")
def test_file_names_are_escaped(tmp_path):
    name = "=1+1<script>$\\x$.json"
    shutil.copy(EXAMPLES / "my_device.json", tmp_path / name)
    text = f"compare = 'device'\n[axes]\nsteps = 1\nwidth = 2\ndevice = ['full:5', '{name}']"
    qkan_cirq.reproduce(tmp_path, grid=write_grid(tmp_path, f"seeds = 2\n{text}"), jobs=1)
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert f"\n'{name}," in (tmp_path / "grid-losses.csv").read_text()
