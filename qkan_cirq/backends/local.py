"""The provider that rehearses a run on the built-in noisy simulation."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from qkan_cirq.backends.provider import Job, JobStatus, Provider
from qkan_cirq.backends.sampler import Bits
from qkan_cirq.backends.simulator import SimulatorBackend
from resource_estimator.devices.device import Device
from resource_estimator.devices.registry import DeviceSpec, load_device
from resource_estimator.interop.native_circuit import build_native_circuit


class LocalProvider(Provider):
    """Simulates a job when its samples are fetched, so a job needs no state of its own."""

    name = "local"
    is_paid = False

    def __init__(
        self,
        device: DeviceSpec = None,
        engine: str = "auto",
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self._device = load_device(device)
        self.has_explicit_calibration = isinstance(device, Device)
        self.device_id = self._device.name
        self._simulator = SimulatorBackend(engine, progress=progress)

    def load_device(self) -> Device:
        return self._device

    def validate_width(self, qubit_count: int, device: Device, shots: int) -> None:
        self._simulator.validate_width(qubit_count, device, shots)

    def submit_job(self, job: Job, max_seconds: int | None) -> str:
        for sweep in job.load_sweeps():
            self._simulator.validate_template(sweep.group.template, sweep.shots)
        return f"local-{job.seed[1]}"

    def find_job(self, job: Job) -> None:
        return None

    def get_status(self, job: Job) -> JobStatus:
        return JobStatus("finished")

    def cancel_job(self, job: Job) -> None:
        """No job is ever pending."""

    def fetch_samples(self, job: Job) -> Iterator[Bits]:
        rng = np.random.default_rng(job.seed)
        self._simulator.rng = rng
        for sweep in job.load_sweeps():
            shots = np.full(len(sweep.circuit_indices), sweep.shots)
            group = attrs.evolve(sweep.group, angles=sweep.angles, shots=shots)
            register_bits = np.array(build_native_circuit(group.template).bits)
            outcomes = np.arange(1 << register_bits.shape[1])
            shifts = np.arange(register_bits.shape[1])[::-1]
            outcome_bits = (outcomes[:, None] >> shifts & 1).astype(np.uint8)
            counts = self._simulator.simulate_group(group).counts.astype(np.int64)
            for circuit_counts in counts.swapaxes(0, 1):
                bits = np.empty((sweep.shots, register_bits.size), np.uint8)
                # Registers are independent, so their shots are paired at random.
                for columns, register_counts in zip(register_bits, circuit_counts, strict=True):
                    samples = rng.permutation(outcomes.repeat(register_counts))
                    bits[:, columns] = outcome_bits[samples]
                yield bits
