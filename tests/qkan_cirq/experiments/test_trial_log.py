import os
import shutil
from pathlib import Path

import pytest

import qkan_cirq
from qkan_cirq.experiments.trial_log import TrialLog, get_package_version
from tests.helpers.experiments import (
    REFERENCE_TRIAL_COUNT,
    read_results,
)


@pytest.mark.slow
def test_truncated_line_is_rerun(grid_path, serial_directory, tmp_path):
    log = Path(shutil.copy(serial_directory / "trials.jsonl", tmp_path))
    os.truncate(log, log.stat().st_size - 40)
    assert (
        qkan_cirq.reproduce(tmp_path, grid=grid_path, jobs=1).resumed_count
        == REFERENCE_TRIAL_COUNT - 1
    )
    assert read_results(tmp_path) == read_results(serial_directory)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"version":1', '"version":2', "not a trial log of version 1"), ("outcome", "o", "Line 2 ")],
)
def test_unsupported_or_corrupt_log_is_rejected_and_preserved(
    grid_path, serial_directory, tmp_path, old, new, cause
):
    text = (serial_directory / "trials.jsonl").read_text().replace(old, new, 1)
    (tmp_path / "trials.jsonl").write_text(text)
    with pytest.raises(ValueError, match=cause):
        qkan_cirq.reproduce(tmp_path, grid=grid_path)
    assert (tmp_path / "trials.jsonl").read_text() == text


def test_concurrent_run_is_rejected(grid_path, tmp_path):
    with TrialLog.open_directory(tmp_path), pytest.raises(ValueError, match="Another run is using"):
        qkan_cirq.reproduce(tmp_path, grid=grid_path)


def test_package_version_depends_on_source_but_not_on_line_ends(tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.resources.files", lambda package: tmp_path)
    versions = []
    for source in (b"x = 1\n", b"x = 1\r\n", b"x = 2\n"):
        (tmp_path / "module.py").write_bytes(source)
        versions.append(get_package_version.__wrapped__())
    assert versions[0] == versions[1] != versions[2]
