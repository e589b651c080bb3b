"""The base of the Cirq and Qiskit backends: splits a batch into jobs, and merges the counts."""

import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import (
    CircuitBatch,
    CircuitGroup,
    CountsBatch,
    InProcessBackend,
    count_register_outcomes,
)
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.readouts.decoder import RegisterCounts
from resource_estimator.costs.batching import split_into_jobs
from resource_estimator.devices.service import Service
from resource_estimator.interop.native_circuit import build_native_circuit

# `[shot, classical bit]`
type Bits = NDArray[np.integer]
# For each sweep, the bits of each of its circuits.
type Samples = Iterable[Iterable[Bits]]


class Sweep(NamedTuple):
    """Circuits of one group, each run with the same shots."""

    group: CircuitGroup
    circuit_indices: NDArray[np.intp]
    shots: int

    @property
    def angles(self) -> Floats:
        return self.group.angles[self.circuit_indices]


class SamplerBackend(InProcessBackend):
    """Sends a batch in the jobs that the cost model prices."""

    _SAMPLER_TYPE_NAME: ClassVar[str]

    def __init__(self, sampler: Any, *, shots_per_batch: int | None = None) -> None:
        super().__init__()
        if not self._accepts_sampler(sampler):
            raise InputError(
                f"`sampler` of {type(self).__name__} must be a {self._SAMPLER_TYPE_NAME} instance, "
                f"got {type(sampler).__name__}. Use CirqBackend for Cirq's samplers, and "
                "QiskitBackend for Qiskit's."
            )
        self._sampler = sampler
        self._shots_per_batch = shots_per_batch

    @property
    def name(self) -> str:
        sampler_type = type(self._sampler)
        return f"{sampler_type.__module__.partition('.')[0]}.{sampler_type.__name__}"

    def validate_template(self, template: CircuitTemplate, shots: int) -> None:
        if not shots:
            raise InputError(
                "A sampler requires `shots` >= 1, got 0. Use simulate for infinite shots."
            )

    @abc.abstractmethod
    def _accepts_sampler(self, sampler: object) -> bool: ...

    @abc.abstractmethod
    def start_job(self, sweeps: Sequence[Sweep]) -> Callable[[], Samples]:
        """Submits `sweeps`, and returns a function that waits for the samples."""

    def start_batch(self, batch: CircuitBatch) -> Callable[[], CountsBatch]:
        jobs = [(sweeps, self.start_job(sweeps)) for sweeps in self._split_into_jobs(batch)]

        def collect_counts() -> CountsBatch:
            totals = {group: _build_empty_counts(group) for group in batch}
            while jobs:  # A job is released once counted, which bounds the memory of its samples.
                sweeps, wait_for_samples = jobs.pop(0)
                for sweep, samples in zip(sweeps, wait_for_samples(), strict=True):
                    _add_samples(totals[sweep.group], sweep, samples)
            return list(totals.values())

        return collect_counts

    def _split_into_jobs(self, batch: CircuitBatch) -> Iterator[list[Sweep]]:
        service = batch[0].template.device.service if batch else Service()
        if self.name.startswith("qiskit_ibm_runtime"):  # It may run a device from another source.
            service = service.override(requires_equal_shots=True)
        for job in split_into_jobs(service, [g.shots for g in batch], self._shots_per_batch):
            yield [Sweep(batch[group_index], indices, shots) for group_index, indices, shots in job]


def _build_empty_counts(group: CircuitGroup) -> RegisterCounts:
    template = group.template
    shape = template.register_count, len(group.shots), 1 << template.readout.measured_width
    return RegisterCounts(np.zeros(shape), np.zeros_like(group.shots))


def _add_samples(totals: RegisterCounts, sweep: Sweep, samples: Iterable[Bits]) -> None:
    """Counts one circuit at a time, because a job's unpacked bits can take gigabytes."""
    register_bits, returned_count = build_native_circuit(sweep.group.template).bits, 0
    for index, bits in zip(sweep.circuit_indices, filter(len, samples), strict=False):
        result = count_register_outcomes(bits, None, np.zeros(len(bits), np.intp), register_bits)
        totals.counts[:, index] += result.counts[:, 0]
        totals.shots[index] += len(bits)
        returned_count += 1
    if returned_count != len(sweep.circuit_indices):
        raise InputError(
            f"The sampler returned shots for {returned_count} circuits; "
            f"{len(sweep.circuit_indices)} were submitted."
        )
