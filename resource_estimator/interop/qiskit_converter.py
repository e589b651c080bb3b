"""Converts a native circuit to Qiskit, which is an optional dependency."""

import functools
import math
from collections.abc import Callable

import cirq
from qiskit.circuit import Gate, Parameter, QuantumCircuit, library

from resource_estimator.interop.native_circuit import NativeCircuit

_GATES: dict[str, Callable[..., Gate]] = {
    "rx": library.RXGate,
    "ry": library.RYGate,
    "rz": library.RZGate,
    "u3": library.UGate,
    "sx": library.SXGate,
    "x": library.XGate,
    "prx": library.RGate,
    "gpi": functools.partial(library.RGate, math.pi),
    "gpi2": functools.partial(library.RGate, math.pi / 2),
    "cz": library.CZGate,
    "cx": library.CXGate,
    "ecr": library.ECRGate,
    "zz": library.RZZGate,
    "ms": lambda *angles: library.RXXGate(angles[-1]),  # Its two phases are always 0.
    # As matrices, because Aer takes neither by name.
    "iswap": lambda: library.UnitaryGate(cirq.unitary(cirq.ISWAP)),
    "sqrt_iswap": lambda: library.UnitaryGate(cirq.unitary(cirq.SQRT_ISWAP)),
}


@functools.lru_cache(maxsize=32)
def convert_to_qiskit(native: NativeCircuit) -> QuantumCircuit:
    """Returns a circuit with a parameter for each input, and the classical register `c`."""
    circuit = QuantumCircuit(native.qubits[-1] + 1, len(native.measured_qubits))
    instructions = native.bind_inputs(map(Parameter, native.input_names))
    for index, (name, angles, qubits) in enumerate(instructions):
        if index in native.barrier_indices:
            circuit.barrier(native.qubits)
        circuit.append(_GATES[name](*angles), qubits)
    circuit.measure(native.measured_qubits, circuit.clbits)
    return circuit
