import collections
import math

import cirq
import numpy as np
import pytest
import sympy

from resource_estimator import (
    compile_for,
    load_device,
)
from resource_estimator.gates import (
    NativeGates,
    OneQubitGates,
    TwoQubitGate,
)
from tests.helpers.compiler import (
    QUBITS,
    A,
    B,
    C,
    S,
    T,
    U,
    build_device,
    compile_operations,
)


def count_max_consecutive_pulses(circuit):
    pulse_counts, max_count = collections.Counter(), 0
    for op in circuit.all_operations():
        if len(op.qubits) == 2:
            for qubit in op.qubits:
                pulse_counts[qubit] = 0
        elif not isinstance(op.gate, cirq.ZPowGate):
            pulse_counts[op.qubits[0]] += 1
            max_count = max(max_count, pulse_counts[op.qubits[0]])
    return max_count


@pytest.mark.parametrize(
    ("one_qubit", "two_qubit", "max_pulse_count"),
    [
        ("any", "cz", 1),
        ("phased_xz", "cz", 1),
        ("phased_xz", "sqrt_iswap", 1),
        ("rz_sx", "cz", 2),
        ("rz_sx", "cx", 2),
        ("rz_sx", "ecr", 2),
        ("rz_rx", "iswap", 2),
        ("prx", "cz", 2),
        ("gpi", "zz", 3),
        ("gpi", "ms", 3),
    ],
)
def test_runs_are_merged_and_angles_are_affine(one_qubit, two_qubit, max_pulse_count):
    symbols = sympy.symbols("a:6")
    pairs = [(A, B), (C, B), (B, A), (A, B), (B, C), (A, C)]
    ops = [
        (cirq.H(a), cirq.ry(2 * symbol + 1)(b), cirq.X(b), cirq.CNOT(a, b))
        for symbol, (a, b) in zip(symbols, pairs, strict=True)
    ]
    circuit = compile_operations(ops, one_qubit=one_qubit, two_qubit=two_qubit).circuit
    assert count_max_consecutive_pulses(circuit) <= max_pulse_count
    assert cirq.parameter_symbols(circuit) == set(symbols)
    for op in circuit.all_operations():
        for name in ("exponent", "phase_exponent", "x_exponent", "z_exponent"):
            angle = sympy.sympify(getattr(op.gate, name, 0))
            assert angle.as_poly(*symbols).total_degree() <= 1


def test_real_circuit_compiles_to_ry_and_cz_on_generic_device():
    result = compile_operations(cirq.ry(S)(A), cirq.CNOT(A, B), cirq.ry(T)(B), cirq.CNOT(A, B))
    kinds = collections.Counter(type(op.gate) for op in result.circuit.all_operations())
    assert kinds == {cirq.Ry: 4, cirq.CZPowGate: 2}


@pytest.mark.parametrize(
    "entangler", [cirq.givens(np.pi / 4), cirq.SQRT_ISWAP, cirq.SQRT_ISWAP_INV]
)
def test_weber_uses_one_entangler_per_gate_and_one_pulse_per_run(entangler):
    general = cirq.PhasedXZGate(x_exponent=S, z_exponent=T, axis_phase_exponent=U)
    layer = [general(A), cirq.rz(T)(B), cirq.ry(S)(B), cirq.rz(U)(B)]
    result = compile_for(load_device("weber"), cirq.Circuit([layer, entangler(A, B)] * 3))
    assert result.resources.two_qubit_gates == 3
    assert count_max_consecutive_pulses(result.circuit) == 1


@pytest.mark.parametrize(
    ("gate", "counts"),
    [
        (cirq.CNOT, {"cz": 1, "ecr": 1, "ms": 1, "iswap": 2, "sqrt_iswap": 2}),
        (cirq.SWAP, {"cz": 3, "ecr": 3, "iswap": 3, "sqrt_iswap": 3}),
        (cirq.ISWAP, {"cz": 2, "iswap": 1, "sqrt_iswap": 2}),
        (cirq.CZ**0.3, {"cz": 2, "sqrt_iswap": 2}),
        (cirq.ry(S).controlled(), {"cz": 2}),
        (cirq.CCX, {"cz": 6}),
        (cirq.CSWAP, {"cz": 7, "ecr": 7}),
    ],
    ids=str,
)
def test_entangler_counts(gate, counts):
    op = gate.on(*(A, B, C)[: gate.num_qubits()])
    resources = {
        two_qubit: compile_operations(op, two_qubit=two_qubit).resources for two_qubit in counts
    }
    assert {two_qubit: r.two_qubit_gates for two_qubit, r in resources.items()} == counts
    assert {r.cnots for r in resources.values()} == {counts["cz"]}


def test_small_angles_are_not_rounded():
    (op,) = compile_operations(cirq.ry(1e-10)(A)).circuit.all_operations()
    assert op.gate.exponent * math.pi == pytest.approx(1e-10, rel=1e-12, abs=0)


@pytest.mark.parametrize("two_qubit", [TwoQubitGate.CX, TwoQubitGate.ECR])
@pytest.mark.parametrize("pair", [(2, 1), (2, 0)])
def test_directed_couplers_are_respected(two_qubit, pair):
    device = build_device(
        [(0, 1), (1, 0), (1, 2)], gates=NativeGates(OneQubitGates.RZ_SX, two_qubit)
    )
    circuit = cirq.Circuit(cirq.I.on_each(QUBITS[:3]), cirq.CNOT(QUBITS[pair[0]], QUBITS[pair[1]]))
    result = compile_for(device, circuit, keep_qubits=True)
    assert result.placement == {qubit: qubit for qubit in QUBITS[:3]}
    for op in result.circuit.all_operations():
        assert len(op.qubits) == 1 or op.qubits in device.couplers
    permutation = cirq.QubitPermutationGate(
        [result.final_placement[qubit].x for qubit in QUBITS[:3]]
    )
    cirq.testing.assert_allclose_up_to_global_phase(
        result.circuit.unitary(QUBITS[:3]),
        (circuit + permutation(*QUBITS[:3])).unitary(),
        atol=1e-12,
    )
