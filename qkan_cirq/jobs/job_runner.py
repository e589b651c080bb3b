"""Obtains counts from a provider such that an interruption at any step loses no paid shot."""

import collections
import contextlib
import datetime
import functools
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import filelock
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.backends.base import CircuitGroup
from qkan_cirq.backends.provider import Job, Provider, ProviderError
from qkan_cirq.backends.sampler import Sweep
from qkan_cirq.jobs.budget import (
    Budget,
    Confirm,
    estimate_batch_cost,
    sum_costs,
    sum_max_costs,
    validate_cap,
)
from qkan_cirq.jobs.counts_store import count_bitstrings
from qkan_cirq.jobs.job_store import JobIntent, JobRecord, JobStore, RunRecord, summarize_run
from qkan_cirq.jobs.summary import JobsPendingError
from resource_estimator.costs.batching import split_into_jobs
from resource_estimator.costs.cost_model import Cost, CostModel, Prices
from resource_estimator.devices.device import Device
from resource_estimator.devices.stored_device import StoredDevice
from resource_estimator.reporting.formatting import format_count, format_duration

logger = logging.getLogger(__name__)

# Each group with the ids of its circuits.
type NamedGroups = Sequence[tuple[Sequence[str], CircuitGroup]]

_MAX_FAILED_POLL_COUNT = 5
_REPORT_INTERVAL_SECONDS = 60


@attrs.frozen(eq=False)
class Workload:
    """Circuits that can run at the same time.

    Attributes:
        shots: By circuit id, the total that the jobs must reach.
        load_groups: Called only if circuits are needed, since collecting counts compiles nothing.
        estimate_later_cost: Given the cost of the jobs to submit, that of the rest of the run.
    """

    shots: Mapping[str, int]
    load_groups: Callable[[], NamedGroups]
    estimate_later_cost: Callable[[Cost], Cost]

    @functools.cached_property
    def locations(self) -> dict[str, tuple[CircuitGroup, int]]:
        groups = self.load_groups()
        return {key: (group, index) for ids, group in groups for index, key in enumerate(ids)}

    def build_sweeps(self, intent: JobIntent) -> list[Sweep]:
        locations = self.locations
        return [
            Sweep(locations[ids[0]][0], np.array([locations[key][1] for key in ids]), shots)
            for ids, shots in intent.entries
        ]


@attrs.frozen(kw_only=True)
class JobOptions:
    """The arguments that `run_on_provider` and `train` share."""

    max_cost: float | None
    max_time: float | None
    prices: Prices | None
    confirm: Confirm
    wait: bool


class JobRunner:
    """Runs workloads on `provider`, and keeps their jobs in `directory`.

    Attributes:
        device: The one to compile for. Its calibration is that of the run's start.
    """

    def __init__(
        self,
        directory: Path,
        provider: Provider,
        options: JobOptions,
        seed: int | np.random.Generator | None,
        stored_device: StoredDevice | None = None,
    ) -> None:
        cap = validate_cap(options.max_cost, options.max_time)
        self.provider, self.store, self._wait = provider, JobStore(directory), options.wait
        entropy, run = int(np.random.default_rng(seed).integers(2**53)), self.store.run
        prices = attrs.asdict(options.prices or Prices(), filter=lambda _, rate: rate is not None)
        if run and (self.store.jobs or run.provider == provider.name):
            cap = run.cap.model_copy(update=cap.model_dump(exclude_none=True))
            prices = run.prices | prices
        if run := run if self.store.jobs else None:
            _check_provider(directory, run, provider)
            if seed is not None and entropy != run.entropy and not provider.is_paid:
                raise InputError(f"The run in {directory} has another `seed`. Repeat or omit it.")
        self.device = _load_device(provider, run.device if run else stored_device, prices)
        run = run or RunRecord(
            format="qkan-cirq-run",
            version=1,
            provider=provider.name,
            device_id=provider.device_id,
            calibration_date=self.device.calibration_date,
            entropy=entropy,
            device=StoredDevice.from_device(self.device),
        )
        run = run.model_copy(update={"cap": cap, "prices": prices})
        self.budget = Budget(run, provider, options.confirm)

    @contextlib.contextmanager
    def open_store(self) -> Iterator[None]:
        """Creates and locks the directory, as `run_workload` requires."""
        directory = self.store.directory
        with _lock_directory(directory):
            job_count, self.store = len(self.store.jobs), JobStore(directory)
            if self.store.jobs and not job_count:
                raise InputError(f"Another process has started a run in {directory}. Try again.")
            self.store.save_run(self.budget.run)
            yield

    def run_workload(self, workload: Workload) -> None:
        """Returns once the store has all of the workload's shots."""
        store, has_failed = self.store, False
        if self._is_complete(workload):
            return
        collector = _Collector(store, self.provider, workload)
        collector.recover_jobs()
        collector.poll_jobs()
        while not self._is_complete(workload):
            self._submit_jobs(workload)
            if not self._wait:
                raise JobsPendingError(summarize_run(store))
            failures = collector.wait_for_jobs()
            # One more attempt covers a transient fault. Others would only use up the cap.
            if failures and (has_failed or any(j.progress.state == "cancelled" for j in failures)):
                raise ProviderError(
                    f"{_describe_failure(failures[-1])} All other counts are stored. Repeat the "
                    "command to send only the missing circuits."
                )
            has_failed |= bool(failures)

    def update_usage(self) -> None:
        """Stores the metered time of jobs, which a provider may report some time after the end."""
        for job in self.store.jobs if self.provider.takes_time_limit else ():
            if job.progress.id and not job.is_open and job.progress.seconds is None:
                with self.provider.translate_errors(f"read the usage of job {job.progress.id}"):
                    seconds = self.provider.fetch_seconds(_build_job(self.store, job))
                if seconds is not None:
                    self.store.update_job(job, seconds=seconds)

    def _is_complete(self, workload: Workload) -> bool:
        has_open_job = not self.store.get_open_circuit_ids().isdisjoint(workload.shots)
        return not (has_open_job or self._find_missing_shots(workload))

    def _find_missing_shots(self, workload: Workload) -> dict[str, int]:
        finished = self.store.finished_shots
        return {key: n - finished[key] for key, n in workload.shots.items() if n > finished[key]}

    def _submit_jobs(self, workload: Workload) -> None:
        """Submits the stored intents or, if no job is open, new ones for the missing shots."""
        store, provider = self.store, self.provider
        planned = store.list_jobs("planned", "submitting")
        if not planned and store.list_open_jobs():
            return
        self.update_usage()
        sent = [job for job in store.jobs if job.progress.id]
        batch = [] if planned else self._select_missing_circuits(workload)
        cost = sum_costs(planned) + estimate_batch_cost([group for _, group in batch])
        later = workload.estimate_later_cost(cost)
        self.budget.authorize_cost(sum_costs(sent), cost + later)
        store.save_run(self.budget.run)
        planned = planned or store.add_jobs(list(self._plan_jobs(batch)))
        limits = self.budget.allot_seconds(planned, sum_max_costs(sent), later)
        for job, max_seconds in zip(planned, limits, strict=True):
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            store.update_job(job, state="submitting", submitted_at=now, max_seconds=max_seconds)
            with provider.translate_errors("submit a job"):
                job_id = provider.submit_job(_build_job(store, job, workload), max_seconds)
            store.update_job(job, state="submitted", id=job_id)

    def _select_missing_circuits(self, workload: Workload) -> NamedGroups:
        missing = self._find_missing_shots(workload)
        ids_by_group = collections.defaultdict(list)
        for key, (group, _) in workload.locations.items():
            if key in missing:
                ids_by_group[group].append(key)
        return [
            (ids, attrs.evolve(group, shots=np.array([missing[key] for key in ids])))
            for group, ids in ids_by_group.items()
        ]

    def _plan_jobs(self, batch: NamedGroups) -> Iterator[JobIntent]:
        ids, groups = zip(*batch, strict=True)
        cost_model = CostModel(self.device)
        for entries in split_into_jobs(self.device.service, [group.shots for group in groups]):
            cost = cost_model.estimate_job_cost(
                (groups[i].template.resources, len(indices), shots) for i, indices, shots in entries
            )
            yield JobIntent(
                entries=[([ids[i][j] for j in indices], shots) for i, indices, shots in entries],
                seconds=cost.seconds,
                usd=cost.usd,
            )


@attrs.frozen
class _Collector:
    """Follows the jobs that a provider has accepted. It never submits one."""

    store: JobStore
    provider: Provider
    workload: Workload | None = None

    def recover_jobs(self) -> None:
        """Finds the ids of interrupted submissions, and drops jobs that can no longer run."""
        for job in self.store.list_open_jobs():
            if job.progress.state == "submitting":
                with self.provider.translate_errors("look up an interrupted submission"):
                    job_id = self.provider.find_job(_build_job(self.store, job))
                if job_id:
                    self.store.update_job(job, state="submitted", id=job_id)
            shots = self.workload.shots if self.workload else {}
            needs_circuits = not (job.progress.id and self.provider.is_paid)
            if needs_circuits and any(key not in shots for key, _ in job.list_circuits()):
                self.store.update_job(job, state="cancelled", seconds=0.0)

    def poll_jobs(self) -> collections.Counter[str]:
        """Stores the outcome of each job that has ended, and counts the others by status."""
        statuses, fetch_errors = collections.Counter[str](), []
        for job in self.store.list_jobs("submitted"):
            with self.provider.translate_errors(f"read the status of job {job.progress.id}"):
                state, detail = self.provider.get_status(_build_job(self.store, job))
            if state == "pending":
                statuses[detail] += 1
                continue
            if state == "finished":
                try:
                    self._store_counts(job)
                except ProviderError as error:  # The other jobs' counts are still stored.
                    fetch_errors.append(error)
                    continue
            else:
                self.store.update_job(job, state=state, reason=detail)
            if _has_failed(job):
                logger.warning("%s", _describe_failure(job))
        if fetch_errors:
            raise fetch_errors[0]
        return statuses

    def wait_for_jobs(self) -> list[JobRecord]:
        """Returns those of the open jobs that ended without all of their counts."""
        jobs, start = self.store.list_open_jobs(), time.monotonic()
        failed_poll_count, reported, report_time = 0, None, start
        while True:
            try:
                statuses, failed_poll_count = self.poll_jobs(), 0
            except ProviderError as error:
                failed_poll_count += 1
                if failed_poll_count == _MAX_FAILED_POLL_COUNT:
                    raise
                logger.warning("%s (retrying)", error)
            else:
                if not statuses:
                    return list(filter(_has_failed, jobs))
                now = time.monotonic()
                if statuses != reported or now > report_time + _REPORT_INTERVAL_SECONDS:
                    reported, report_time = statuses, now
                    logger.info(
                        "Waiting for %s: %d of %s done, %s.",
                        format_duration(round(now - start)),
                        len(jobs) - statuses.total(),
                        format_count(len(jobs), "job"),
                        ", ".join(f"{count} {status}" for status, count in statuses.items()),
                    )
            time.sleep(self.provider.poll_interval_seconds * 2**failed_poll_count)

    def _store_counts(self, job: JobRecord) -> None:
        histograms, reasons = {}, {}
        with self.provider.translate_errors(f"fetch the counts of job {job.progress.id}"):
            samples = self.provider.fetch_samples(_build_job(self.store, job, self.workload))
            for index, bits in enumerate(samples):
                if isinstance(bits, str) or not len(bits):
                    reasons[index] = bits if isinstance(bits, str) else "No shots were returned."
                else:
                    histograms[index] = count_bitstrings(bits)
        circuits, result_count = job.list_circuits(), len(histograms) + len(reasons)
        if result_count != len(circuits):
            raise ProviderError(
                f"Job {job.progress.id} has {result_count} results for {len(circuits)} circuits."
            )
        self.store.save_counts(job, ((circuits[i][0], text) for i, text in histograms.items()))
        reason = " ".join(dict.fromkeys(reasons.values()))
        self.store.update_job(job, state="finished", missing=list(reasons), reason=reason)


def cancel_open_jobs(directory: Path, provider: Provider) -> None:
    """Cancels the jobs that have not ended, and stores the counts of those that have."""
    run = JobStore(directory).run
    if run is None:
        raise InputError(f"No run has started in {directory}, so there is no job to cancel.")
    _check_provider(directory, run, provider)
    with _lock_directory(directory):
        collector = _Collector(JobStore(directory), provider)
        try:
            collector.recover_jobs()
        finally:  # This writes and fetches nothing, so a full disk does not prevent it.
            for record in collector.store.list_jobs("submitted"):
                job = _build_job(collector.store, record)
                try:
                    with provider.translate_errors(f"cancel job {job.id}"):
                        if provider.get_status(job).state == "pending":
                            provider.cancel_job(job)
                except ProviderError as error:  # It may have just ended.
                    logger.warning("%s", error)
        collector.poll_jobs()


def _load_device(provider: Provider, stored: StoredDevice | None, prices: dict[str, Any]) -> Device:
    """Returns the device with its current limits and prices, and any `stored` calibration."""
    with provider.translate_errors("read the calibration"):
        current = provider.load_device()
    device, record, date = current, StoredDevice.from_device(current), current.calibration_date
    if stored is not None and stored != record:
        # A device file is named by its stem, and Google's `willow` is `willow_pink`.
        short_name, long_name = sorted(name.casefold() for name in (stored.name, current.name))
        if not re.match(f"{re.escape(short_name)}(?![a-z0-9])", long_name):
            raise InputError(
                f"The circuits are compiled for {stored.name}, but `device` is {current.name}. "
                "Set the same device, or start in a new directory."
            )
        if provider.has_explicit_calibration:
            raise InputError(
                "The directory stores another calibration than `device` has. Name the device "
                "without noise overrides to keep the stored one, or start in a new directory."
            )
        logger.warning("The calibration differs from the stored one, which the run keeps.")
        device, date = stored.to_device(), None
    elif provider.is_paid:  # Circuits must compile alike after the next calibration.
        device = record.to_device()
    service = current.service.override(**prices)
    if device is current and not prices:  # Compiled templates are cached by its identity.
        return device
    return attrs.evolve(device, service=service, notes=current.notes, calibration_date=date)


def _build_job(store: JobStore, job: JobRecord, workload: Workload | None = None) -> Job:
    entropy = store.run.entropy if store.run else 0
    return Job(
        token=job.intent.token,
        id=job.progress.id or "",
        seed=(entropy, job.number),
        load_sweeps=lambda: workload.build_sweeps(job.intent) if workload else [],
    )


def _has_failed(job: JobRecord) -> bool:
    return job.progress.state != "finished" or bool(job.progress.missing)


def _describe_failure(job: JobRecord) -> str:
    progress = job.progress
    outcome = "was cancelled" if progress.state == "cancelled" else "failed"
    if progress.missing:
        outcome += f" for {len(progress.missing)} of {len(job.list_circuits())} circuits"
    reason = f": {progress.reason!r}" if progress.reason else ""
    return f"Job {progress.id} {outcome}{reason}."


def _check_provider(directory: Path, run: RunRecord, provider: Provider) -> None:
    if (run.provider, run.device_id) != (provider.name, provider.device_id):
        raise InputError(
            f"The jobs in {directory} have `provider='{run.provider}'` and "
            f"`device='{run.device_id}'`. Repeat those, or start in a new directory."
        )


@contextlib.contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    directory.mkdir(exist_ok=True)
    try:
        lock = filelock.FileLock(directory / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is running the jobs in {directory}.") from None
    with lock:
        for path in directory.glob(".*.tmp"):  # Left by a kill, and as large as a job's counts.
            path.unlink()
        yield
