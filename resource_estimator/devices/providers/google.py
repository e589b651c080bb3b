"""Loads Google's processors from the calibrations that `cirq_google` ships."""

import datetime
from typing import Any

import cirq

from resource_estimator.devices import assembly
from resource_estimator.devices.device import Device, Note
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate

# For each name: Google's processor id, the two-qubit gate, and the type that keys its calibration.
PROCESSORS: dict[str, tuple[str, TwoQubitGate, type[cirq.Gate]]] = {
    "willow": ("willow_pink", TwoQubitGate.CZ, cirq.CZPowGate),
    "weber": ("weber", TwoQubitGate.SQRT_ISWAP, cirq.ISwapPowGate),
    "rainbow": ("rainbow", TwoQubitGate.SQRT_ISWAP, cirq.ISwapPowGate),
}
_CYCLE_NOTE = Note(
    "Google reports two-qubit errors per benchmarking cycle; "
    "the errors of the cycle's two one-qubit gates are subtracted.",
    "error_2q",
)


def load_processor(name: str) -> Device:
    """Loads one of `PROCESSORS`. Its `GridQubit`s are indexed in sorted order."""
    import cirq_google  # Deferred, because it takes half a second.

    processor_id = PROCESSORS[name][0]
    # This is also the source of durations: the older devices' metadata has a 4 ms measurement.
    noise = cirq_google.engine.load_device_noise_properties(processor_id)
    timestamp_ms = cirq_google.engine.load_median_device_calibration(processor_id).timestamp
    return convert_noise_properties(name, noise, timestamp_ms)


def convert_noise_properties(name: str, noise: Any, timestamp_ms: int) -> Device:
    """Converts `GoogleNoiseProperties`. A processor that is not in `PROCESSORS` runs CZ."""
    _, two_qubit_gate, gate_type = PROCESSORS.get(name, PROCESSORS["willow"])
    indices = {qubit: index for index, qubit in enumerate(noise.qubits)}
    errors_1q = {
        q: noise.gate_pauli_errors[cirq.OpIdentifier(cirq.PhasedXZGate, q)] for q in indices
    }
    qubits = {
        index: assembly.QubitRecord(
            gate_error=_convert_pauli_error(errors_1q[qubit], dimension=2),
            gate_ns=noise.gate_times_ns[cirq.PhasedXZGate],
            t1_ns=noise.t1_ns[qubit],
            t2_ns=1 / (0.5 / noise.t1_ns[qubit] + 1 / noise.tphi_ns[qubit]),
            readout_error=(noise.readout_errors[qubit][0], noise.readout_errors[qubit][1]),
            readout_ns=noise.gate_times_ns[cirq.MeasurementGate],
        )
        for qubit, index in indices.items()
    }
    couplers = {}
    for operation, cycle_error in noise.gate_pauli_errors.items():
        if operation.gate_type is gate_type and operation.qubits[0] < operation.qubits[1]:
            a, b = operation.qubits
            fidelity = (1 - cycle_error) / ((1 - errors_1q[a]) * (1 - errors_1q[b]))
            couplers[indices[a], indices[b]] = assembly.CouplerRecord(
                gate_error=_convert_pauli_error(max(0.0, 1 - fidelity), dimension=4),
                gate_ns=noise.gate_times_ns[gate_type],
                coherent_error=noise.fsim_errors.get(operation),
            )
    gates = NativeGates(OneQubitGates.PHASED_XZ, two_qubit_gate)
    couplers = assembly.symmetrize_couplers(couplers)
    return assembly.assemble_device(
        name,
        gates,
        qubits,
        couplers,
        service=Service.from_provider("google"),
        notes=[_CYCLE_NOTE],
        calibration_date=datetime.datetime.fromtimestamp(timestamp_ms / 1000, datetime.UTC).date(),
        get_qubit=noise.qubits.__getitem__,
    )


def _convert_pauli_error(pauli_error: float, dimension: int) -> float:
    """Converts a Pauli error to an average infidelity."""
    return pauli_error * dimension / (dimension + 1)
