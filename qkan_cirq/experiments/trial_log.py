"""Trials, and the append-only JSON Lines log of their outcomes."""

import abc
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.resources
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

import filelock
import pydantic

from noise_models.errors import InputError
from resource_estimator.io.files import relabel_os_errors, write_atomically

LOG_NAME = "trials.jsonl"
MAX_LOG_BYTES = 250_000_000

type Outcome = dict[str, float | list[float] | list[list[float]]]


class Trial(abc.ABC):
    """A unit of work whose description determines its outcome."""

    @abc.abstractmethod
    def describe(self) -> dict[str, Any]:
        """Returns the stored JSON form. Keys and seeds derive from it, so it must not change."""

    @abc.abstractmethod
    def compute_outcome(self) -> Outcome: ...

    @functools.cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.describe(), sort_keys=True).encode()).hexdigest()[:32]


class _Header(pydantic.BaseModel):
    format: Literal["qkan-cirq-trials"]
    version: Literal[1]


class TrialRecord(pydantic.BaseModel, ser_json_inf_nan="constants"):
    """The schema of a log line. Its field names are part of the file format."""

    key: str
    trial: dict[str, pydantic.JsonValue]
    outcome: Outcome
    cpu_seconds: float
    package_version: str = "0.1.0"  # The one release that did not store it.


@functools.cache
def get_package_version() -> str:
    """Returns `VERSION+DIGEST`. The source digest distinguishes checkouts between releases."""
    digest = hashlib.sha256()
    for package in ("noise_models", "resource_estimator", "qkan_cirq"):
        root = Path(str(importlib.resources.files(package)))
        paths = (path for path in root.rglob("[!.]*") if path.suffix in (".py", ".json"))
        for path in sorted(paths, key=Path.as_posix):
            digest.update(path.read_text(encoding="utf-8").encode())  # Normalizes line ends.
    return f"{importlib.metadata.version('qkan-cirq')}+{digest.hexdigest()[:8]}"


class TrialLog:
    """An append-only log, so a killed process loses at most one line.

    Attributes:
        records: By package version, in order of first appearance, then by trial key.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.records: dict[str, dict[str, TrialRecord]] = {}
        if not path.exists():
            header = _Header(format="qkan-cirq-trials", version=1)
            write_atomically(path, header.model_dump_json() + "\n")
        for record in _read_records(path):
            self._index_record(record)

    @classmethod
    @contextlib.contextmanager
    def open_directory(cls, directory: Path) -> Iterator[Self]:
        """Opens or creates the log in `directory`, under an exclusive lock."""
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(directory / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"Another run is using {directory}. Wait, or set `out` to another directory."
            ) from None
        with lock:
            yield cls(directory / LOG_NAME)

    def append_record(self, record: TrialRecord) -> None:
        with relabel_os_errors(self._path), self._path.open("ab") as file:
            file.write(record.model_dump_json().encode() + b"\n")
        self._index_record(record)

    def _index_record(self, record: TrialRecord) -> None:
        self.records.setdefault(record.package_version, {})[record.key] = record


def _read_records(path: Path) -> Iterator[TrialRecord]:
    remedy = "Set `out` to another directory."
    if (size := path.stat().st_size) > MAX_LOG_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_LOG_BYTES:,}. {remedy}")
    with path.open("rb") as file:
        try:
            _Header.model_validate_json(file.readline().decode("utf-8-sig"))
        except ValueError:
            raise InputError(f"{path} is not a trial log of version 1. {remedy}") from None
        for line_number, line in enumerate(file, start=2):
            if not line.endswith(b"\n"):  # Truncated by a kill or a full disk; the trial reruns.
                os.truncate(path, size - len(line))
            elif line.strip():
                try:
                    yield TrialRecord.model_validate_json(line)
                except ValueError:
                    raise InputError(
                        f"Line {line_number} of {path} is corrupt. Delete it to rerun its trial."
                    ) from None
