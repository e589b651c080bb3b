"""Translation of a program to native gates, respecting the direction of each coupler."""

import functools
from collections.abc import Sequence

import attrs
import cirq
import numpy as np
import sympy

from resource_estimator.compiler.ir import Program, Run
from resource_estimator.compiler.synthesis import one_qubit, two_qubit
from resource_estimator.compiler.synthesis.angle import Angle
from resource_estimator.compiler.synthesis.one_qubit import GateKind, NativeGate, Successor
from resource_estimator.compiler.synthesis.rotations import AnyRotation
from resource_estimator.gates import NativeGates, TwoQubitGate

type Wires = tuple[int, ...]


@attrs.frozen(eq=False)
class NativeProgram:
    """Instructions in time order, as parallel lists.

    The terms of the angles of `gates[i]` are indices into `expressions[i]`, so that runs that
    differ only in their symbols are synthesized once.
    """

    wire_count: int
    measured_wires: list[int]
    gates: list[NativeGate] = attrs.Factory(list)
    wires: list[Wires] = attrs.Factory(list)
    expressions: list[tuple[sympy.Expr, ...]] = attrs.Factory(list)

    def append_gates(
        self, gates: Sequence[NativeGate], wires: Wires, expressions: tuple[sympy.Expr, ...] = ()
    ) -> None:
        self.gates.extend(gates)
        self.wires.extend([wires] * len(gates))
        self.expressions.extend([expressions] * len(gates))

    @staticmethod
    def from_registers(registers: Sequence[NativeProgram]) -> NativeProgram:
        """Concatenates programs, giving each the next `wire_count` wires."""
        if len(registers) == 1:
            return registers[0]
        result, offset = NativeProgram(sum(r.wire_count for r in registers), []), 0
        for register in registers:
            shifted = {wires: tuple(w + offset for w in wires) for wires in set(register.wires)}
            result.measured_wires.extend(wire + offset for wire in register.measured_wires)
            result.gates.extend(register.gates)
            result.wires.extend(map(shifted.__getitem__, register.wires))
            result.expressions.extend(register.expressions)
            offset += register.wire_count
        return result


# Placement scores one program on many sets of sites, usually with the same coupler directions.
@functools.lru_cache(maxsize=8)
def translate_program(
    program: Program, gates: NativeGates, reversed_pairs: frozenset[Wires]
) -> NativeProgram:
    """`reversed_pairs` are the pairs of wires whose entangler runs only from second to first."""
    result = NativeProgram(program.wire_count, list(program.measured_wires))
    pending: list[Run] = [[] for _ in range(program.wire_count)]

    def flush_wire(wire: int, successor: Successor) -> None:
        rotations: list[AnyRotation] = []
        indices: dict[sympy.Expr, int] = {}

        def emit_run(successor: Successor) -> Angle:
            run, deferred = one_qubit.synthesize_run(tuple(rotations), gates.one_qubit, successor)
            result.append_gates(run, (wire,), tuple(indices))
            return deferred

        for gate in pending[wire]:
            if isinstance(gate, Angle) and gate.terms:
                terms = [(indices.setdefault(e, len(indices)), c) for e, c in gate.terms]
                rotations.append(Angle(gate.constant, tuple(terms)))
            elif isinstance(gate, tuple):
                rotations.append(gate)
            else:
                rotations = [emit_run(Successor.COMMUTES_WITH_Z)]
                result.append_gates([one_qubit.synthesize_wait(gate)], (wire,))
        pending[wire] = [emit_run(successor).substitute_terms(tuple(indices))]

    entangler, (successor_a, successor_b) = _describe_entangler(gates.two_qubit)
    for a, b, unitary, run_a, run_b in program.blocks:
        pending[a] += run_a
        pending[b] += run_b
        if (a, b) in reversed_pairs:
            a, b, unitary = b, a, two_qubit.reverse_qubits(unitary)
        for index, layer in enumerate(two_qubit.synthesize_unitary(unitary, gates.two_qubit)):
            if index:
                flush_wire(a, successor_a)
                flush_wire(b, successor_b)
                result.append_gates([entangler], (a, b))
            pending[a].append(layer[0])
            pending[b].append(layer[1])
    for wire, run in enumerate(program.final_runs):
        pending[wire] += run
        is_measured = wire in program.measured_wires
        flush_wire(wire, Successor.MEASUREMENT if is_measured else Successor.ARBITRARY)
    return result


@functools.cache
def _describe_entangler(entangler: TwoQubitGate) -> tuple[NativeGate, list[Successor]]:
    """Also returns, for each of its qubits, whether the entangler commutes with Z on that qubit."""
    matrix = cirq.unitary(entangler.gate)
    return NativeGate(GateKind.ENTANGLER, functools.partial(getattr, entangler, "gate")), [
        Successor.COMMUTES_WITH_Z if cirq.commutes(matrix, np.diag(z)) else Successor.ARBITRARY
        for z in ([1, 1, -1, -1], [1, -1, 1, -1])
    ]
