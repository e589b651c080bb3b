import json

import cirq
import numpy as np
import pytest
import qiskit.qasm2
import sympy
from qiskit.quantum_info import Statevector

from qkan_cirq import MottonenGate, json_resolver

T = sympy.Symbol("t")
GATES = [
    MottonenGate([-2]),
    MottonenGate([3, -4]),
    MottonenGate([1, -2, 3]),
    MottonenGate(np.array([-1, 0, 0.5, 2, -3, 1e-3]), inverted=True),
    MottonenGate([T, 1, 2 * T]),
]


@pytest.mark.parametrize("gate", GATES, ids=repr)
def test_implements_cirq_protocols(gate):
    cirq.testing.assert_implements_consistent_protocols(
        gate,
        setup_code="import cirq, qkan_cirq, sympy",
        ignore_decompose_to_default_gateset=cirq.is_parameterized(gate),
    )
    cirq.testing.assert_json_roundtrip_works(
        gate, resolvers=[json_resolver, *cirq.DEFAULT_RESOLVERS]
    )


@pytest.mark.parametrize(
    ("amplitudes", "expected"),
    [
        ([-1, -2, -3, -4], -np.arange(1, 5) / np.sqrt(30)),
        ([0, 0, 3, 4], [0, 0, 0.6, 0.8]),
        ([0, -3, 4], [0, -0.6, 0.8, 0]),
        ([-7], [-1, 0]),
        ([3e-200, 4e-200], [0.6, 0.8]),
        ([3e200, 4e200], [0.6, 0.8]),
        ([1, 1e-310, 0, 0], [1, 0, 0, 0]),
    ],
)
def test_first_column_is_the_signed_state(amplitudes, expected):
    np.testing.assert_allclose(cirq.unitary(MottonenGate(amplitudes))[:, 0], expected, atol=1e-15)


def test_first_qubit_is_most_significant():
    a, b = cirq.NamedQubit.range(2, prefix="q")
    circuit = cirq.Circuit(MottonenGate([0, 3, 0, -4]).on(b, a))
    np.testing.assert_allclose(circuit.final_state_vector(), [0, 0, 0.6, -0.8], atol=1e-15)


def test_inverse_is_the_transpose():
    gate = MottonenGate([1, -2, 3, 0, 5])
    np.testing.assert_allclose(cirq.unitary(cirq.inverse(gate)), cirq.unitary(gate).T, atol=1e-15)
    assert cirq.inverse(cirq.inverse(gate)) == gate
    assert cirq.pow(gate, 0.5, default=None) is None


def test_compares_by_value_and_copies_input():
    source = np.array([1.0, 2.0])
    gate = MottonenGate(source)
    source[0] = 5
    groups = cirq.testing.EqualsTester()
    groups.add_equality_group(gate, MottonenGate([1, 2]), MottonenGate([sympy.S.One, 2]))
    groups.add_equality_group(MottonenGate([-1, -2]))
    groups.add_equality_group(gate**-1)
    assert cirq.approx_eq(gate, MottonenGate([1, 2 + 1e-10]))
    assert not cirq.approx_eq(gate, MottonenGate([1, 2.1]))
    assert not cirq.approx_eq(gate, gate**-1)


def test_sweeps_over_a_symbolic_amplitude():
    circuit = cirq.Circuit(MottonenGate([T, 4]).on(cirq.q(0)))
    results = cirq.Simulator().simulate_sweep(circuit, cirq.Points("t", [-3, 0]))
    states = [result.final_state_vector for result in results]
    np.testing.assert_allclose(states, [[-0.6, 0.8], [0, 1]], atol=1e-6)


def test_json_matches_snapshot():
    gate = MottonenGate([3, T, -4], inverted=True)
    snapshot = {
        "cirq_type": "qkan_cirq.MottonenGate",
        "amplitudes": [3.0, {"cirq_type": "sympy.Symbol", "name": "t"}, -4.0],
        "inverted": True,
    }
    resolvers = [json_resolver, *cirq.DEFAULT_RESOLVERS]
    assert json.loads(cirq.to_json(gate)) == snapshot
    assert cirq.read_json(json_text=json.dumps(snapshot), resolvers=resolvers) == gate


def test_circuit_diagram():
    gate, qubits = MottonenGate([1, 2, 3]), cirq.LineQubit.range(2)
    cirq.testing.assert_has_diagram(
        cirq.Circuit(gate.on(*qubits), gate.on(*qubits[::-1]) ** -1),
        """
0: ───Möttönen───#2────────────
      │          │
1: ───#2─────────Möttönen^-1───
""",
    )


def test_qiskit_reads_the_qasm_as_the_same_state():
    vector = np.random.default_rng(0).normal(size=8)
    circuit = cirq.Circuit(MottonenGate(vector).on(*cirq.LineQubit.range(3)))
    loaded = qiskit.qasm2.loads(circuit.to_qasm())
    assert loaded.count_ops() == {"ry": 7, "cx": 4}
    state = Statevector(loaded).reverse_qargs().data
    np.testing.assert_allclose(state, vector / np.linalg.norm(vector), atol=1e-8)


@pytest.mark.parametrize(
    ("amplitudes", "message"),
    [
        ([], "`amplitudes`.*nonzero"),
        ([0, 0], "`amplitudes`.*nonzero"),
        ([[1, 2], [3, 4]], "one-dimensional"),
        ([T, np.nan], r"amplitudes\[1\] is nan"),
        ([1, 2, 1j], r"amplitudes\[2\] is 1j"),
    ],
)
def test_invalid_amplitudes_raise_value_error(amplitudes, message):
    with pytest.raises(ValueError, match=message):
        MottonenGate(amplitudes)
