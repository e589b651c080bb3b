"""The backend that simulates each template's compiled circuit under its device's noise."""

from collections.abc import Callable, Iterable

import numpy as np

from noise_models.models.device_noise_model import DeviceNoiseModel, NoiseSource
from noise_models.simulators.base import Program
from noise_models.simulators.exact.engine import RegisterWidthError
from noise_models.simulators.exact.representations import AMPLITUDES, PAULIS
from noise_models.simulators.factory import make_engine
from noise_models.simulators.trajectory.engine import MAX_QUBITS
from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CircuitBatch, CircuitGroup, CountsBatch, InProcessBackend
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.readouts.decoder import RegisterCounts
from resource_estimator.devices.device import Device

# Steps between progress reports take about a second. Their size is independent of the machine,
# because it determines the order of random draws.
_QSIM_CIRCUITS_PER_STEP = 8
_MIN_EXACT_CIRCUITS_PER_STEP = 32
_EXACT_OPERATIONS_PER_STEP = 1 << 32


class SimulatorBackend(InProcessBackend):
    """Simulates gate by gate.

    Args:
        engine: `auto`, `qsim` or `exact`.
        seed: The source of the shots' randomness.
        sample: If false, returns the expected counts, whose standard errors are a forecast.
        sources: The enabled kinds of noise.
        progress: Called with the number of executions that have just finished.
    """

    def __init__(
        self,
        engine: str = "auto",
        *,
        seed: int | np.random.Generator | None = None,
        sample: bool = True,
        sources: Iterable[NoiseSource] = NoiseSource,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        super().__init__()
        make_engine(engine)  # Rejects an unknown name even if no circuit runs.
        self._engine = engine
        self.rng = np.random.default_rng(seed)
        self._sample = sample
        self._sources = frozenset(sources)
        self._progress = progress or (lambda execution_count: None)
        self._programs: dict[CircuitTemplate, Program] = {}

    @property
    def name(self) -> str:
        return "+".join(sorted({p.engine for p in self._programs.values()})) or self._engine

    def validate_width(self, qubit_count: int, device: Device, shots: int) -> None:
        """Applies the engines' limits before compiling. The engines enforce them in any case."""
        if qubit_count <= PAULIS.max_qubits:
            return
        is_mixed = self._sources == set(NoiseSource) and device.calibration.has_incoherent_gates
        limit, subject = MAX_QUBITS, "the qsim engine"
        remedy = "Set a smaller `group`, or `strategy='balanced'`."
        if is_mixed and (self._engine == "exact" or not (shots and self._sample)):
            limit, subject = PAULIS.max_qubits, "the exact engine, with gate noise,"
            remedy += f" The qsim engine supports {MAX_QUBITS}, with `shots` above 0."
        elif self._engine == "exact":
            limit, subject = AMPLITUDES.max_qubits, "the exact engine"
        if qubit_count > limit:
            raise RegisterWidthError(
                f"A register has {qubit_count} qubits; {subject} supports {limit}. {remedy}"
            )

    def validate_template(self, template: CircuitTemplate, shots: int) -> None:
        self._get_program(template.repeated_unit, shots)

    def start_batch(self, batch: CircuitBatch) -> Callable[[], CountsBatch]:
        results = [self.simulate_group(group) for group in batch]
        return lambda: results

    def simulate_group(self, group: CircuitGroup) -> RegisterCounts:
        template, unit = group.template, group.template.repeated_unit
        shape = template.register_count, len(group.shots), 1 << template.readout.measured_width
        counts = np.empty(shape)
        for shots in np.unique(group.shots).tolist():
            program = self._get_program(unit, shots)
            indices = np.flatnonzero(group.shots == shots)
            step = _QSIM_CIRCUITS_PER_STEP if program.engine == "qsim" else _get_step_size(template)
            for start in range(0, len(indices), step):
                chunk = indices[start : start + step]
                values = group.angles[chunk].reshape(-1, len(unit.symbols))
                tables = self._run_program(program, values, shots)
                if unit is template:
                    for register_counts, key in zip(counts, unit.keys, strict=True):
                        register_counts[chunk] = tables[key]
                else:
                    by_circuit = tables[unit.keys[0]].reshape(len(chunk), len(counts), -1)
                    counts[:, chunk] = by_circuit.swapaxes(0, 1)
                self._progress(len(chunk))
        return RegisterCounts(counts, group.shots)

    def _run_program(self, program: Program, values: Floats, shots: int) -> dict[str, np.ndarray]:
        if shots and self._sample:
            return program.counts(values, shots, self.rng)
        return {key: table * (shots or 1) for key, table in program.probabilities(values).items()}

    def _get_program(self, template: CircuitTemplate, shots: int) -> Program:
        if template not in self._programs:
            calibration = template.device.calibration
            noise = (
                None if calibration.is_noiseless else DeviceNoiseModel(calibration, self._sources)
            )
            engine = make_engine(self._engine, noise, shots=shots if self._sample else 0)
            self._programs[template] = engine.compile(template.compiled.circuit, template.symbols)
        return self._programs[template]


def _get_step_size(template: CircuitTemplate) -> int:
    base = 2 if template.device.calibration.is_noiseless else 4
    operation_count = base**template.readout.width * (template.resources.two_qubit_gates + 1)
    return max(_MIN_EXACT_CIRCUITS_PER_STEP, _EXACT_OPERATIONS_PER_STEP // operation_count)
