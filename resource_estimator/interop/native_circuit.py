"""A compiled circuit in vendors' terms: named gates on indexed qubits, and classical bits."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import attrs
import cirq
import numpy as np
import sympy
from numpy.typing import NDArray

from noise_models.errors import InputError
from noise_models.parameter_table import AngleTable
from resource_estimator.compiler.pipeline import CompiledCircuit
from resource_estimator.devices.device import Device
from resource_estimator.gates import TWO_QUBIT_TABLE, NativeGates, OneQubitGates

# Marks a gate whose position in time matters, such as an echo pulse.
TIMED_TAG = "timed"


class CompiledTemplate(Protocol):
    """A parameterized circuit compiled for `device`, with the order of its symbols and keys."""

    @property
    def compiled(self) -> CompiledCircuit: ...
    @property
    def device(self) -> Device: ...
    @property
    def symbols(self) -> Sequence[sympy.Symbol]: ...
    @property
    def keys(self) -> Sequence[str]: ...
    def __hash__(self) -> int: ...


class Instruction(NamedTuple):
    """One gate. Each angle is in radians, or None if it is an input of the circuit."""

    name: str
    angles: tuple[float | None, ...]
    qubits: tuple[int, ...]


@attrs.frozen(kw_only=True, eq=False)
class NativeCircuit:
    """One instruction for each compiled gate, followed by measurements.

    Attributes:
        measured_qubits: `[classical bit]`, the qubit that it reads. They ascend, so that
            frameworks that order results by qubit agree with those that order them by bit.
        bits: `[measurement key, bit]`, classical bit indices, most significant first.
        barrier_indices: The instructions that follow a barrier on all qubits. Barriers enclose
            each moment that has a gate with `TIMED_TAG`.
    """

    instructions: list[Instruction]
    measured_qubits: list[int]
    bits: list[list[int]]
    gates: NativeGates
    barrier_indices: frozenset[int]
    _half_turns: AngleTable

    @functools.cached_property
    def qubits(self) -> list[int]:
        return sorted(set(self.measured_qubits).union(*(i.qubits for i in self.instructions)))

    @property
    def input_names(self) -> list[str]:
        return list_input_names(len(self._half_turns))

    def compute_inputs(self, angles: NDArray[np.float64]) -> NDArray[np.float64]:
        """Returns radians `[execution, input]` for the template's angles `[execution, symbol]`."""
        return self._half_turns.evaluate(angles) * math.pi

    def bind_inputs[Input](
        self, inputs: Iterable[Input]
    ) -> Iterator[tuple[str, list[Input | float], tuple[int, ...]]]:
        """Yields the instructions with consecutive `inputs` as their variable angles."""
        remaining = iter(inputs)
        for name, angles, qubits in self.instructions:
            yield name, [next(remaining) if angle is None else angle for angle in angles], qubits


def list_input_names(count: int) -> list[str]:
    """Returns zero-padded names, since Qiskit binds parameters in lexicographic order."""
    return [f"a{index:0{len(str(count - 1))}}" for index in range(count)]


@functools.lru_cache(maxsize=32)
def build_native_circuit(template: CompiledTemplate) -> NativeCircuit:
    indices, gates = template.device.indices, template.device.gates
    instructions, qubits_by_key = [], {}
    expressions: list[cirq.TParamVal] = []
    for operation in template.compiled.circuit.all_operations():
        qubits = tuple(indices[qubit] for qubit in operation.qubits)
        if isinstance(operation.gate, cirq.MeasurementGate):
            qubits_by_key[operation.gate.key] = qubits
            continue
        name, half_turns = _translate_gate(operation.gate, gates)
        expressions += filter(_is_symbolic, half_turns)
        radians = tuple(None if _is_symbolic(t) else float(t) * math.pi for t in half_turns)
        instructions.append(Instruction(name, radians, qubits))
    measured_qubits = sorted(qubit for qubits in qubits_by_key.values() for qubit in qubits)
    bit_indices = {qubit: bit for bit, qubit in enumerate(measured_qubits)}
    return NativeCircuit(
        instructions=instructions,
        measured_qubits=measured_qubits,
        bits=[[bit_indices[qubit] for qubit in qubits_by_key[key]] for key in template.keys],
        gates=gates,
        barrier_indices=frozenset(_list_barrier_indices(template.compiled.circuit)),
        half_turns=AngleTable(expressions, template.symbols),
    )


def _list_barrier_indices(circuit: cirq.AbstractCircuit) -> Iterator[int]:
    start = 0
    for moment in circuit:
        if any(TIMED_TAG in op.tags for op in moment):
            yield from (start, start + len(moment))
        start += len(moment)


def _is_symbolic(angle: cirq.TParamVal) -> bool:
    return isinstance(angle, sympy.Expr) and not angle.is_number


def _translate_gate(
    gate: cirq.Gate | None, gates: NativeGates
) -> tuple[str, tuple[cirq.TParamVal, ...]]:
    """Returns the vendor's name and angles, in half turns, of a native gate."""
    match gate:
        case cirq.ZPowGate():
            return "rz", (gate.exponent,)
        case cirq.YPowGate():
            return "ry", (gate.exponent,)
        case cirq.XPowGate() if gates.one_qubit is OneQubitGates.RZ_SX:
            return "x" if gate.exponent == 1 else "sx", ()
        case cirq.XPowGate():
            return "rx", (gate.exponent,)
        case cirq.PhasedXPowGate() if gates.one_qubit is OneQubitGates.GPI:
            return "gpi" if gate.exponent == 1 else "gpi2", (gate.phase_exponent,)
        case cirq.PhasedXPowGate():
            return "prx", (gate.exponent, gate.phase_exponent)
        case cirq.PhasedXZGate(axis_phase_exponent=axis):
            # The same gate in other coordinates, and the name that Cirq gives it in OpenQASM.
            return "u3", (gate.x_exponent, gate.z_exponent + axis - 0.5, 0.5 - axis)
    if gate != gates.two_qubit.gate:
        raise InputError(f"{gate} is not a native gate, so it has no name in OpenQASM.")
    return gates.two_qubit.value, TWO_QUBIT_TABLE[gates.two_qubit].qasm_half_turns
