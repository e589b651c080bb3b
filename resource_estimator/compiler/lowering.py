"""Lowering of a Cirq circuit to constant two-qubit gates and one-qubit rotations."""

import collections
import functools
from typing import Any

import cirq
import numpy as np

from noise_models.errors import InputError
from resource_estimator.compiler.ir import Block, Program, Run
from resource_estimator.compiler.synthesis.angle import Angle
from resource_estimator.compiler.synthesis.decomposition import decompose_operation
from resource_estimator.compiler.synthesis.rotations import Rotation, build_axis_rotation
from resource_estimator.compiler.synthesis.two_qubit import Unitary, serialize_unitary

_AXES = {cirq.YPowGate: "y", cirq.ZPowGate: "z", cirq.XPowGate: "x"}
_KINDS = {**_AXES, cirq.MeasurementGate: "measurement", cirq.WaitGate: "wait"}


@functools.cache  # Cirq's gates are abstract classes, for which `isinstance` is slow.
def _classify_gate_type(gate_type: type) -> str | None:
    return next((kind for base, kind in _KINDS.items() if issubclass(gate_type, base)), None)


class LoweredCircuit:
    """A circuit's `program`, the qubit of each wire (`qubits`), and its `measurements`.

    `alternate_cswaps` exchanges the targets of every second CSWAP on a control. The unitary is
    the same, but the CNOTs differ and need fewer swaps on some topologies.
    """

    def __init__(self, circuit: cirq.AbstractCircuit, alternate_cswaps: bool = False) -> None:
        self.measurements: list[cirq.Operation] = []
        self._alternate_cswaps = alternate_cswaps
        self._cswap_counts = collections.Counter[int]()
        self._wires: dict[cirq.Qid, int] = {}
        self._runs: list[Run] = []
        self._blocks: list[Block] = []
        self._measured_wires: set[int] = set()
        self._finished_wires: set[int] = set()  # Also the unread wires of a Pauli measurement.
        # Keyed by id, as some gates are unhashable. The stored reference prevents reuse of the id.
        self._constants: dict[int, tuple[cirq.Gate, Rotation | Unitary | None]] = {}
        for qubit in sorted(circuit.all_qubits()):
            self._get_wire(qubit)
        for op in circuit.all_operations():
            self._add_operation(op)
        self.program = Program(self._blocks, self._runs, frozenset(self._measured_wires))
        self.qubits = list(self._wires)
        self.has_repeated_cswap_control = any(n > 1 for n in self._cswap_counts.values())

    def _get_wire(self, qubit: cirq.Qid) -> int:
        wire = self._wires.setdefault(qubit, len(self._wires))
        if wire == len(self._runs):
            if qubit.dimension != 2:
                raise InputError(f"Qubits in `circuit` must have dimension 2, got {qubit}.")
            self._runs.append([])
        return wire

    def _add_operation(self, op: cirq.Operation) -> None:
        wires = [self._get_wire(qubit) for qubit in op.qubits]
        gate: Any = op.gate
        kind, runs = _classify_gate_type(gate.__class__), self._runs
        if not self._finished_wires.isdisjoint(wires):
            raise InputError(
                f"Measurements in `circuit` must be terminal, but {op} acts on a measured qubit. "
                "Apply cirq.defer_measurements first."
            )
        if kind == "measurement":
            self._measured_wires.update(wires)
            self._finished_wires.update(wires)
            self.measurements.append(op)
        elif kind == "wait":
            if cirq.is_parameterized(gate):
                raise InputError(f"{op} in `circuit` has a symbolic duration. Resolve it first.")
            for wire in wires:
                runs[wire].append(gate)
        elif kind:
            runs[wires[0]] += build_axis_rotation(kind, Angle.from_cirq(gate.exponent))
        elif isinstance(constant := self._get_constant(gate), Rotation):
            runs[wires[0]].append(constant)
        elif constant:
            a, b = wires
            self._blocks.append(Block(a, b, constant, runs[a], runs[b]))
            runs[a], runs[b] = [], []
        elif wires:
            if isinstance(gate, cirq.CSwapGate):
                self._cswap_counts[wires[0]] += 1
                if self._alternate_cswaps and self._cswap_counts[wires[0]] % 2 == 0:
                    op = gate.on(op.qubits[0], op.qubits[2], op.qubits[1])
            for sub_op in cirq.flatten_to_ops(decompose_operation(op.untagged)):
                self._add_operation(sub_op)
            if isinstance(gate, cirq.PauliMeasurementGate):
                self._finished_wires.update(wires)

    def _get_constant(self, gate: cirq.Gate | None) -> Rotation | Unitary | None:
        """Returns the unitary of a constant gate on one or two qubits, and otherwise None."""
        if gate is None:
            return None
        if id(gate) not in self._constants:
            matrix = cirq.unitary(gate, None) if gate.num_qubits() in (1, 2) else None
            if matrix is not None and not np.isfinite(matrix).all():
                raise InputError(f"Gate angles in `circuit` must be finite, got {gate}.")
            convert = Rotation.from_matrix if gate.num_qubits() == 1 else serialize_unitary
            self._constants[id(gate)] = gate, None if matrix is None else convert(matrix)
        return self._constants[id(gate)][1]
