"""Runs the batches of a training run as stored jobs, which a resumed run does not pay for again."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Self

import attrs
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.backends.base import (
    CircuitBatch,
    CircuitGroup,
    CountsBatch,
    InProcessBackend,
    WidthLimited,
    count_register_outcomes,
)
from qkan_cirq.backends.provider import Provider, ProviderError
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.execution.usage import Usage
from qkan_cirq.jobs.budget import estimate_batch_cost, sum_costs
from qkan_cirq.jobs.counts_store import parse_histograms
from qkan_cirq.jobs.job_runner import JobOptions, JobRunner, Workload
from qkan_cirq.jobs.job_store import JobStore, get_training_jobs_directory, summarize_run
from qkan_cirq.jobs.providers import open_provider
from qkan_cirq.readouts.decoder import RegisterCounts
from qkan_cirq.training.checkpoint import RandomStream, hash_arrays
from qkan_cirq.training.result import Training
from resource_estimator.costs.cost_model import Cost
from resource_estimator.devices.device import Device
from resource_estimator.devices.registry import DeviceSpec
from resource_estimator.interop.native_circuit import build_native_circuit
from resource_estimator.io.files import StrPath

_CALIBRATION_PREFIX = "calibration"


class JobBackend(InProcessBackend):
    """Names each circuit by its step and content, so a repeated step finds its counts stored."""

    def __init__(self, runner: JobRunner) -> None:
        super().__init__()
        self.runner, self.name, self._total_cost = runner, runner.provider.name, Cost()
        self.select_stream(RandomStream.SHOTS, 0)

    @classmethod
    def from_options(
        cls,
        checkpoint: StrPath,
        provider: str | Provider,
        device: DeviceSpec,
        engine: str,
        options: JobOptions,
        seed: int,
    ) -> Self:
        directory = get_training_jobs_directory(checkpoint)
        if not Path(checkpoint).exists() and JobStore(directory).jobs:
            raise InputError(
                f"{directory} holds the jobs and counts of an earlier run. Move or delete it."
            )
        return cls(JobRunner(directory, open_provider(provider, device, engine), options, seed))

    def authorize_run(self, total_cost: Cost) -> None:
        """A new run is refused before it writes any file. Later, each submission is checked."""
        self._total_cost = total_cost
        if not self.runner.store.jobs:
            self.runner.budget.authorize_cost(Cost(), total_cost)

    def select_stream(self, stream: RandomStream, step: int) -> None:
        self._prefix, self._batch_count = f"s{stream.value}-{step}", 0

    def validate_width(self, qubit_count: int, device: Device, shots: int) -> None:
        if isinstance(self.runner.provider, WidthLimited):
            self.runner.provider.validate_width(qubit_count, device, shots)

    def validate_template(self, template: CircuitTemplate, shots: int) -> None:
        if not shots:
            raise InputError("With `provider`, `shots` must be at least 1, got 0.")

    def start_batch(self, batch: CircuitBatch) -> Callable[[], CountsBatch]:
        self._batch_count += 1
        groups = [(self._list_circuit_ids(group), group) for group in batch]
        shots = {k: n for ids, g in groups for k, n in zip(ids, g.shots.tolist(), strict=True)}
        self.runner.run_workload(Workload(shots, lambda: groups, self._estimate_later_cost))
        histograms, counts = self.runner.store.load_histograms(shots), []
        for ids, group in groups:
            circuit = build_native_circuit(group.template)
            texts = [histograms[key] for key in ids]
            outcomes = parse_histograms(texts, len(circuit.measured_qubits))
            counts.append(count_register_outcomes(*outcomes, circuit.bits))
        return lambda: counts

    def attach_usage(self, result: Training) -> Training:
        """Adds the jobs, and counts each calibration once, however often the run was resumed."""
        with contextlib.suppress(ProviderError):  # The estimate then applies.
            self.runner.update_usage()
        store = self.runner.store
        shots = [
            n for key, n in store.finished_shots.items() if key.startswith(_CALIBRATION_PREFIX)
        ]
        usage = Usage(len(shots), sum(shots))
        return attrs.evolve(result, calibration_cost=usage, run=summarize_run(store))

    def _list_circuit_ids(self, group: CircuitGroup) -> list[str]:
        scope = (
            _CALIBRATION_PREFIX if group.is_calibration else f"{self._prefix}-{self._batch_count}"
        )
        digest = hash_arrays(_hash_template(group.template), group.angles)[1:]
        return [f"{scope}-{digest}-{index}" for index in range(len(group.shots))]

    def _estimate_later_cost(self, cost: Cost) -> Cost:
        jobs = self.runner.store.list_jobs("submitted", "finished")
        earlier_seconds = sum_costs(job.intent for job in jobs).seconds + cost.seconds
        return self._total_cost * max(0, 1 - earlier_seconds / (self._total_cost.seconds or 1))


class CostRecorder(InProcessBackend):
    """Prices batches without running them. Its counts are uniform, and only keep a pass going."""

    name = "estimate"

    def __init__(self) -> None:
        super().__init__()
        self.calibration_cost = self._data_cost = Cost()

    def validate_template(self, template: CircuitTemplate, shots: int) -> None:
        pass

    def start_batch(self, batch: CircuitBatch) -> Callable[[], CountsBatch]:
        self.calibration_cost += estimate_batch_cost([g for g in batch if g.is_calibration])
        self._data_cost += estimate_batch_cost([g for g in batch if not g.is_calibration])
        return lambda: list(map(_build_uniform_counts, batch))

    def pop_data_cost(self) -> Cost:
        """Returns the cost of the data circuits since the last call."""
        cost, self._data_cost = self._data_cost, Cost()
        return cost


def _build_uniform_counts(group: CircuitGroup) -> RegisterCounts:
    outcome_count = 1 << group.template.readout.measured_width
    shape = group.template.register_count, len(group.shots), outcome_count
    return RegisterCounts(np.broadcast_to(group.shots[:, None] / outcome_count, shape), group.shots)


@functools.lru_cache(maxsize=256)
def _hash_template(template: CircuitTemplate) -> str:
    circuit = build_native_circuit(template)
    return hash_arrays(repr([*map(tuple, circuit.instructions), circuit.measured_qubits]))
