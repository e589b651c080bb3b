import errno
import os

import pytest

from resource_estimator.io.files import write_atomically


def test_write_replaces_content_and_keeps_permissions(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    path.chmod(0o640)
    write_atomically(path, "caf\u00e9")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"caf\xc3\xa9", 0o640)


def test_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"model\.json'"):
        write_atomically(path, "new")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
