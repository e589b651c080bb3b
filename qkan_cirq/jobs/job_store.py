"""The records of a run's jobs, and their counts. Field names are part of the stored format.

Each step replaces one file atomically: a batch of intents, a job's counts, or a job's state. Counts
are valid once the state says so, which makes every step safe to repeat.
"""

import collections
import contextlib
import datetime
import os
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import pydantic
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from noise_models.errors import InputError
from qkan_cirq.jobs.counts_store import Histograms, HistogramText, add_histograms
from qkan_cirq.jobs.summary import JobSummary, RunSummary
from resource_estimator.devices.stored_device import StoredDevice
from resource_estimator.io.files import StrPath, write_atomically
from resource_estimator.io.json_files import read_record

JOBS_DIRECTORY_NAME = "jobs"

# `submitting` means that the provider may have accepted the job, although no id is stored.
type JobState = Literal["planned", "submitting", "submitted", "finished", "failed", "cancelled"]

_OPEN_STATES = "planned", "submitting", "submitted"
_COUNTS_LINE = pydantic.TypeAdapter(tuple[str, HistogramText])


def get_training_jobs_directory(checkpoint: StrPath) -> Path:
    return Path(f"{os.fspath(checkpoint)}.jobs")


class Limits(pydantic.BaseModel, extra="forbid", frozen=True):
    usd: NonNegativeFloat | None = None
    seconds: NonNegativeFloat | None = None


class RunRecord(pydantic.BaseModel, extra="forbid"):
    """`cap` and `prices` are the user's. `confirmed` applies while there is no cap."""

    format: Literal["qkan-cirq-run"]
    version: Literal[1]
    provider: str
    device_id: str
    calibration_date: datetime.date | None
    entropy: NonNegativeInt
    cap: Limits = Limits()
    confirmed: Limits = Limits()
    prices: dict[Literal["usd_per_job", "usd_per_shot", "usd_per_second"], NonNegativeFloat] = {}
    device: StoredDevice


class JobIntent(pydantic.BaseModel, extra="forbid"):
    """The circuit ids and shots `[entry]` of one job, with its estimated time and price."""

    token: Annotated[str, pydantic.Field(pattern=r"^[\w-]+$")] = pydantic.Field(
        default_factory=lambda: f"qkan-{uuid.uuid4().hex}"
    )
    entries: list[tuple[list[str], PositiveInt]]
    seconds: NonNegativeFloat
    usd: NonNegativeFloat | None


class _BatchRecord(pydantic.BaseModel, extra="forbid"):
    jobs: list[JobIntent]


class JobProgress(pydantic.BaseModel, extra="forbid"):
    """`missing` indexes the circuits of a finished job that failed. `seconds` is as metered."""

    state: JobState = "planned"
    id: str | None = None
    submitted_at: str | None = None
    max_seconds: PositiveInt | None = None
    reason: str = ""
    missing: list[NonNegativeInt] = []
    seconds: NonNegativeFloat | None = None


@attrs.define(eq=False)
class JobRecord:
    number: int
    intent: JobIntent
    progress: JobProgress

    @property
    def is_open(self) -> bool:
        return self.progress.state in _OPEN_STATES

    @property
    def seconds(self) -> float:
        """As metered, or else as estimated, even if the job failed."""
        return self.intent.seconds if self.progress.seconds is None else self.progress.seconds

    @property
    def usd(self) -> float | None:
        """A provider that meters time prices only time."""
        if self.intent.usd is None or self.progress.seconds is None:
            return self.intent.usd
        return self.intent.usd * self.progress.seconds / self.intent.seconds

    def list_circuits(self) -> list[tuple[str, int]]:
        return [(circuit_id, shots) for ids, shots in self.intent.entries for circuit_id in ids]

    def list_finished_circuits(self) -> list[tuple[str, int]]:
        if self.progress.state != "finished":
            return []
        missing = set(self.progress.missing)
        return [circuit for i, circuit in enumerate(self.list_circuits()) if i not in missing]


class JobStore:
    """A directory of jobs, which need not exist. A writer holds its lock.

    Attributes:
        run: None until a run has started.
        finished_shots: By circuit id, the requested shots of the jobs that returned its counts.
    """

    def __init__(self, directory: Path) -> None:
        self.directory, path = directory, directory / "run.json"
        numbers = (file.stem.removeprefix("state-") for file in directory.glob("state-*.json"))
        last_number = max(map(int, filter(str.isdecimal, numbers)), default=0)
        self.run = read_record(path, RunRecord, "run record") if path.exists() else None
        self.jobs: list[JobRecord] = []
        self.finished_shots = collections.Counter[str]()
        self._finished_jobs: dict[str, list[JobRecord]] = collections.defaultdict(list)
        while (path := self._get_path("batch", len(self.jobs) + 1)).exists():
            for intent in read_record(path, _BatchRecord, "batch of jobs").jobs:
                job = self._append_job(intent)
                if (path := self._get_path("state", job.number)).exists():
                    self._set_progress(job, read_record(path, JobProgress, "job state"))
        if self.jobs and self.run is None:
            raise InputError(f"{directory / 'run.json'} is missing. Restore it.")
        if last_number > len(self.jobs):  # The later jobs would be paid for again.
            raise InputError(f"{path} is missing. Restore it.")

    def list_jobs(self, *states: JobState) -> list[JobRecord]:
        return [job for job in self.jobs if job.progress.state in states]

    def list_open_jobs(self) -> list[JobRecord]:
        return [job for job in self.jobs if job.is_open]

    def list_finished_jobs(self, circuit_ids: Iterable[str]) -> list[JobRecord]:
        """Returns those that hold counts of any of the circuits, in the order of submission."""
        jobs = {job for key in circuit_ids for job in self._finished_jobs.get(key, ())}
        return sorted(jobs, key=lambda job: job.number)

    def get_open_circuit_ids(self) -> set[str]:
        return {
            circuit_id for job in self.list_open_jobs() for circuit_id, _ in job.list_circuits()
        }

    def save_run(self, run: RunRecord) -> None:
        if run != self.run:
            self._write_file(self.directory / "run.json", run.model_dump_json())
            self.run = run

    def add_jobs(self, intents: list[JobIntent]) -> list[JobRecord]:
        path = self._get_path("batch", len(self.jobs) + 1)
        self._write_file(path, _BatchRecord(jobs=intents).model_dump_json())
        return list(map(self._append_job, intents))

    def update_job(self, job: JobRecord, **changes: Any) -> None:
        progress = job.progress.model_copy(update=changes)
        text = progress.model_dump_json(exclude_defaults=True)
        self._write_file(self._get_path("state", job.number), text)
        self._set_progress(job, progress)

    def save_counts(self, job: JobRecord, histograms: Iterable[tuple[str, str]]) -> None:
        lines = (_COUNTS_LINE.dump_json(pair) + b"\n" for pair in histograms)
        self._write_file(self._get_path("counts", job.number, "jsonl"), b"".join(lines))

    def load_histograms(self, circuit_ids: Collection[str]) -> Histograms:
        """Adds up the counts of each circuit over its finished jobs."""
        parts = collections.defaultdict(list)
        for job in self.list_finished_jobs(circuit_ids):
            path, line_count = self._get_path("counts", job.number, "jsonl"), 0
            with path.open("rb") as lines, contextlib.suppress(pydantic.ValidationError):
                for circuit_id, histogram in map(_COUNTS_LINE.validate_json, lines):
                    line_count += 1
                    if circuit_id in circuit_ids:
                        parts[circuit_id].append(histogram)
            if line_count != len(job.list_finished_circuits()):
                raise InputError(
                    f"{path} is corrupt at line {line_count + 1}. Restore it, or set the job's "
                    f"state to submitted in {self._get_path('state', job.number)} to refetch it."
                )
        return {circuit_id: add_histograms(texts) for circuit_id, texts in parts.items()}

    def _append_job(self, intent: JobIntent) -> JobRecord:
        self.jobs.append(JobRecord(len(self.jobs) + 1, intent, JobProgress()))
        return self.jobs[-1]

    def _set_progress(self, job: JobRecord, progress: JobProgress) -> None:
        was_open, job.progress = job.is_open, progress
        for circuit_id, shots in job.list_finished_circuits() if was_open else ():
            self.finished_shots[circuit_id] += shots
            self._finished_jobs[circuit_id].append(job)

    def _get_path(self, kind: str, number: int, suffix: str = "json") -> Path:
        return self.directory / f"{kind}-{number:05}.{suffix}"

    def _write_file(self, path: Path, content: str | bytes) -> None:
        write_atomically(path, content)
        if os.name == "posix":  # After a power failure, a lost intent would be paid for twice.
            descriptor = os.open(self.directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def summarize_run(store: JobStore) -> RunSummary:
    run = store.run
    assert run is not None
    jobs = [
        JobSummary(
            id=job.progress.id,
            state=job.progress.state,
            reason=job.progress.reason,
            circuit_count=len(job.list_circuits()),
            shots=sum(shots for _, shots in job.list_circuits()),
            seconds=job.seconds,
            usd=job.usd,
            is_metered=job.progress.seconds is not None,
        )
        for job in store.jobs
        if job.progress.id
    ]
    return RunSummary(
        provider=run.provider,
        device_id=run.device_id,
        calibration_date=run.calibration_date,
        jobs=jobs,
    )
