"""Atomic file writes."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from noise_models.errors import InputError

type StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, content: str | bytes) -> None:
    """Replaces the file in one step: an interruption or a full disk leaves the old one intact."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its directory does not exist.")
    temporary_path = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with relabel_os_errors(path):
            with temporary_path.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextlib.contextmanager
def relabel_os_errors(path: StrPath) -> Iterator[None]:
    """Sets `path` as the filename of an `OSError`, which may have none or a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
