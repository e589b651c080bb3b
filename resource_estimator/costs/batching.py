"""Splits circuits and shots into a provider's jobs, for pricing and for sending alike."""

import collections
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resource_estimator.devices.service import Service

# Without a provider's limit, this bounds the memory of a job's samples.
_DEFAULT_SHOTS_PER_JOB = 1_000_000


class JobEntry(NamedTuple):
    """Circuits of one group with equal `shots`: a PUB, a circuit binding or a sweep.

    An index recurs, here or in another entry, if the circuit's shots exceed the provider's limit.
    """

    group_index: int
    circuit_indices: NDArray[np.intp]
    shots: int


class EntrySize(NamedTuple):
    """A `JobEntry` with a count instead of indices."""

    group_index: int
    circuit_count: int
    shots: int


def split_into_jobs(
    service: Service, shots: Sequence[NDArray[np.integer]], shots_per_batch: int | None = None
) -> Iterator[list[JobEntry]]:
    """Yields the entries of each job, in a deterministic order.

    Args:
        service: The provider's limits.
        shots: For each group of circuits that share a template, the shots `[circuit]`. Circuits
            with 0 shots are not sent.
        shots_per_batch: A further limit on a job's total shots, which splits no circuit.
    """
    indices: dict[tuple[int, int], list[int]] = collections.defaultdict(list)
    for group_index, group_shots in enumerate(shots):
        for circuit_index, total in enumerate(group_shots.tolist()):
            for part_shots, count in split_shots(service, total).items() if total else ():
                indices[group_index, part_shots] += [circuit_index] * count
    pending = {key: np.array(values) for key, values in indices.items()}
    counts = {key: len(values) for key, values in indices.items()}
    for sizes, job_count in pack_jobs(service, counts, shots_per_batch):
        for _ in range(job_count):
            entries = []
            for group_index, circuit_count, entry_shots in sizes:
                key = group_index, entry_shots
                selected, pending[key] = np.split(pending[key], [circuit_count])
                entries.append(JobEntry(group_index, selected, entry_shots))
            yield entries


def split_shots(service: Service, shots: int) -> dict[int, int]:
    """Returns how often a circuit is sent with each shot count. Infinite shots, 0, stay 0."""
    if not shots:
        return {0: 1}
    limit = min(service.max_shots or shots, service.max_shots_per_job or shots)
    part_count, min_shots = -(-shots // limit), service.min_shots or 1
    quotient, remainder = divmod(shots, part_count)
    if quotient < min_shots:
        return {min_shots: part_count}
    return {quotient: part_count - remainder} | ({quotient + 1: remainder} if remainder else {})


def pack_jobs(
    service: Service,
    circuit_counts: Mapping[tuple[int, int], float],
    shots_per_batch: int | None = None,
) -> list[tuple[list[EntrySize], int]]:
    """Returns each distinct job and how often it is repeated, in time independent of the counts.

    `circuit_counts` is keyed by group index and shots, after `split_shots`. It may hold means.
    """
    limits = filter(None, (service.max_shots_per_job, shots_per_batch))
    max_shots = min(limits, default=_DEFAULT_SHOTS_PER_JOB)
    max_circuit_count = service.max_circuits_per_job or math.inf

    def count_free_circuits(job: list[EntrySize], shots: int) -> int:
        if job and (
            service.requires_single_template
            or (service.requires_equal_shots and job[0].shots != shots)
        ):
            return 0
        free_shots = max_shots - sum(entry.circuit_count * entry.shots for entry in job)
        free_count = max_circuit_count - sum(entry.circuit_count for entry in job)
        return int(max(min(free_count, free_shots // max(shots, 1)), 0 if job else 1))

    jobs: list[tuple[list[EntrySize], int]] = []
    job: list[EntrySize] = []
    residual = 0.0
    for group_index, shots in sorted(circuit_counts, key=lambda key: key[::-1]):
        residual += circuit_counts[group_index, shots]
        count = round(residual)
        residual -= count
        if job and (joined_count := min(count, count_free_circuits(job, shots))):
            job.append(EntrySize(group_index, joined_count, shots))
            count -= joined_count
        if count > 0:
            capacity = count_free_circuits([], shots)
            full_count, remainder = divmod(count - 1, capacity)
            jobs += [(job, 1), ([EntrySize(group_index, capacity, shots)], full_count)]
            job = [EntrySize(group_index, remainder + 1, shots)]
    return [(job, job_count) for job, job_count in [*jobs, (job, 1)] if job and job_count]
