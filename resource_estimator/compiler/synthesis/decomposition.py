"""Decomposition of composite gates: Cirq's, unless it is inefficient or rejects symbols."""

import cmath
import itertools
from collections.abc import Iterator, Sequence

import cirq
import sympy

from noise_models.errors import InputError

_CONTROLLED_Y = cirq.Y.controlled()
_MAX_GRAY_CODE_CONTROLS = 4  # With more, splitting the controls needs fewer CNOTs.
_TARGET_GATES = {
    cirq.CXPowGate: cirq.X,
    cirq.CCXPowGate: cirq.X,
    cirq.CZPowGate: cirq.Z,
    cirq.CCZPowGate: cirq.Z,
}


def decompose_operation(op: cirq.Operation) -> cirq.OP_TREE:
    """Decomposes `op` by one level."""
    match op.gate:
        case cirq.CSwapGate():
            return _decompose_cswap(*op.qubits)
        case cirq.CZPowGate(exponent=exponent) | cirq.CCZPowGate(exponent=exponent):
            return _decompose_controlled_z(exponent, op.qubits)
        case cirq.IdentityGate():
            return []
        case cirq.PauliMeasurementGate():
            # The measurement is terminal, so the basis change need not be undone.
            ops = cirq.decompose_once(op)
            return ops[: 1 + [*map(cirq.is_measurement, ops)].index(True)]
        case cirq.ControlledGate() as gate:
            if (tree := _decompose_controlled_gate(gate, op.qubits)) is not None:
                return tree
    if (tree := cirq.decompose_once(op, None)) is not None:
        return tree
    if (matrix := cirq.unitary(op, None)) is not None:
        return cirq.quantum_shannon_decomposition(list(op.qubits), matrix)
    raise InputError(
        f"`circuit` must contain only unitary gates, waits and terminal measurements, got {op}. "
        "Remove noise, resets and classical control, and resolve the symbols of gates that have "
        "no decomposition."
    )


def _decompose_controlled_z(
    exponent: cirq.TParamVal, qubits: Sequence[cirq.Qid]
) -> Iterator[cirq.Operation]:
    """Yields a multi-controlled `Z**exponent`, as a controlled `rz` on each qubit."""
    for count in range(len(qubits), 1, -1):
        yield from _decompose_controlled_rz(exponent / 2 ** (len(qubits) - count), qubits[:count])
    yield cirq.Z(qubits[0]) ** (exponent / 2 ** (len(qubits) - 1))


def _decompose_controlled_rz(
    half_turns: cirq.TParamVal, qubits: Sequence[cirq.Qid]
) -> Iterator[cirq.Operation]:
    """Yields `rz` on the last qubit, controlled by the others, without ancillas."""
    *controls, target = qubits
    if (count := len(controls)) <= _MAX_GRAY_CODE_CONTROLS:
        angle = half_turns / 2**count
        for step in range(1, 2**count + 1):
            changed_bit = min((step & -step).bit_length(), count)
            yield cirq.CNOT(controls[-changed_bit], target)
            yield cirq.Z(target) ** (-angle if step % 2 else angle)
        return
    # Each half of the controls flips the target twice. The quarters add up only if both flip it.
    halves = (1, controls[: count // 2]), (-1, controls[count // 2 :])
    for flip_sign, (sign, half) in itertools.product((1, -1), halves):
        yield from (cirq.Z(target) ** (sign * half_turns / 4), cirq.H(target))
        yield from _decompose_controlled_rz(flip_sign, [*half, target])
        yield cirq.H(target)


def _decompose_cswap(control: cirq.Qid, a: cirq.Qid, b: cirq.Qid) -> Iterator[cirq.Operation]:
    """Yields CNOT, Toffoli, CNOT with the first two CNOTs merged, for a total of 7."""
    _, *ccz_ops = _decompose_controlled_z(1, (control, a, b))
    yield from (_CONTROLLED_Y(b, a), cirq.S(b), cirq.H(b), *ccz_ops, cirq.H(b), cirq.CNOT(b, a))


def _decompose_controlled_gate(
    gate: cirq.ControlledGate, qubits: Sequence[cirq.Qid]
) -> cirq.OP_TREE | None:
    """Conjugates the gate whose control values are all 1 with X gates."""
    controls, products = list(qubits[: gate.num_controls()]), list(gate.control_values.expand())
    if isinstance(gate.control_values, cirq.ProductOfSums):  # A control of (0, 1) has no effect.
        values = {
            q: v[0] for q, v in zip(controls, gate.control_values, strict=True) if len(v) == 1
        }
        controls, products = list(values), [tuple(values.values())]
    sub_op = gate.sub_gate.on(*qubits[gate.num_controls() :])
    if (body := _add_controls(sub_op, controls) if controls else sub_op) is None:
        return None
    ops: list[cirq.OP_TREE] = []
    for product in products:
        flips = [cirq.X(qubit) for qubit, value in zip(controls, product, strict=True) if not value]
        ops += [flips, body, flips]
    return ops


def _add_controls(op: cirq.Operation, controls: Sequence[cirq.Qid]) -> cirq.OP_TREE | None:
    """Returns None unless `op` is a phase, a one-qubit gate, a swap, or a controlled one."""
    qubits = [*controls, *op.qubits]

    def build_phase(half_turns: cirq.TParamVal) -> list[cirq.Operation]:
        return [] if half_turns == 0 else [*_decompose_controlled_z(half_turns, controls)]

    match gate := op.gate:
        case cirq.GlobalPhaseGate(coefficient=sympy.Pow(args=(base, power))) if base.is_number:
            return build_phase(cmath.phase(base) / cmath.pi * power)
        case cirq.GlobalPhaseGate() if not cirq.is_parameterized(gate):
            return build_phase(cmath.phase(gate.coefficient) / cmath.pi)
        case cirq.CSwapGate():
            return _add_controls(cirq.SWAP(*qubits[-2:]), qubits[:-2])
        case cirq.SwapPowGate(exponent=1, global_shift=0) if len(controls) == 1:
            return cirq.CSWAP(*qubits)
        case cirq.SwapPowGate(exponent=exponent, global_shift=0):
            cnot = cirq.CNOT(qubits[-1], qubits[-2])
            return [cnot, _add_controls(cirq.X(qubits[-1]) ** exponent, qubits[:-1]) or [], cnot]
        case cirq.EigenGate(exponent=exponent, global_shift=0) if type(gate) in _TARGET_GATES:
            return _add_controls(_TARGET_GATES[type(gate)](qubits[-1]) ** exponent, qubits[:-1])
        case cirq.XPowGate() | cirq.YPowGate() | cirq.ZPowGate():
            to_z_basis = cirq.H if isinstance(gate, cirq.XPowGate) else cirq.X**0.5
            prefix = [] if isinstance(gate, cirq.ZPowGate) else [to_z_basis(qubits[-1])]
            rotation, phase = gate.exponent, gate.exponent * (gate.global_shift + 0.5)
        case _ if len(op.qubits) == 1 and cirq.has_unitary(op):
            eigenvalues, basis = cirq.unitary_eig(cirq.unitary(op))
            first, second = (cmath.phase(value) / cmath.pi for value in eigenvalues)
            prefix = [cirq.MatrixGate(basis.conj().T).on(qubits[-1])]
            rotation, phase = second - first, (first + second) / 2
        case _:
            return None
    rz_ops = [*_decompose_controlled_rz(rotation, qubits)]
    return [prefix, rz_ops, cirq.inverse(prefix), build_phase(phase)]
