import cirq
import numpy as np
import pytest

from resource_estimator import compile_for
from tests.helpers.compiler import QUBITS, A, B, C, S, assert_equivalent

RANDOM_GATE = cirq.MatrixGate(cirq.testing.random_unitary(2, random_state=0))


@pytest.mark.parametrize(
    ("gate", "control_values", "cnot_count"),
    [
        (cirq.SWAP, [1], 7),
        (cirq.SWAP, [0], 7),
        (cirq.SWAP, [(0, 1), 0], 7),
        (cirq.SWAP, [0, 1], 16),
        (cirq.SWAP**S, [0], 8),
        (cirq.CSWAP, [0], 16),
        (cirq.CNOT, [0], 6),
        (cirq.CZ**0.3, [0], 6),
        (cirq.CCX, [0], 14),
        (cirq.CCZ**S, [0], 14),
        (cirq.X, [0, 1], 6),
        (cirq.X, [1] * 4, 30),
        (cirq.X, [1] * 5, 54),
        (cirq.X, cirq.SumOfProducts([[0, 1], [1, 0]]), 12),
        (cirq.Y, [1, 0, 1], 14),
        (cirq.H, [1, 1, 0], 14),
        (RANDOM_GATE, [0, 1], 6),
        (cirq.ry(0.4), [1, 1, 1], 8),
        (cirq.ry(S), [1] * 6, 32),
        (cirq.GlobalPhaseGate(1j), [1, 0, 1], 6),
    ],
)
def test_controlled_gate_is_equivalent_and_short(gate, control_values, cnot_count):
    controlled = cirq.ControlledGate(gate, control_values=control_values)
    circuit = cirq.Circuit(controlled.on(*QUBITS[: controlled.num_qubits()]))
    compiled = compile_for(None, circuit)
    assert compiled.resources.two_qubit_gates == cnot_count
    assert_equivalent(circuit, compiled)


def test_recursively_split_controls_are_equivalent():
    circuit = cirq.Circuit(cirq.rx(0.7).on(QUBITS[9]).controlled_by(*QUBITS[:9]))
    compiled = compile_for(None, circuit)
    state = cirq.testing.random_superposition(2**10, random_state=0)
    actual, expected = (
        cirq.final_state_vector(c, initial_state=state, dtype=np.complex128)
        for c in (compiled.circuit, circuit)
    )
    cirq.testing.assert_allclose_up_to_global_phase(actual, expected, atol=1e-10)
    assert compiled.resources.two_qubit_gates == 80


@pytest.mark.parametrize(
    ("observable", "bit"),
    [
        (cirq.X(A) * cirq.X(B) * cirq.X(C), 0),
        (cirq.X(A) * cirq.Y(B) * cirq.Y(C), 1),
        (-cirq.Z(A) * cirq.Z(C), 1),
    ],
)
@pytest.mark.parametrize("optimize", [False, True])
def test_pauli_measurement_returns_the_eigenvalue_of_a_ghz_state(observable, bit, optimize):
    circuit = cirq.Circuit(cirq.H(A), cirq.CNOT(A, B), cirq.CNOT(B, C))
    circuit.append(cirq.measure_single_paulistring(observable, key="parity"))
    compiled = compile_for("line:3", circuit, optimize=optimize)
    compiled.device.validate_circuit(compiled.circuit)
    result = cirq.Simulator(seed=0).run(compiled.circuit, repetitions=50)
    assert result.histogram(key="parity") == {bit: 50}


def test_pauli_terms_are_measured_separately():
    terms = cirq.measure_paulistring_terms(cirq.X(A) * cirq.Y(B), key_func=lambda q: f"k{q.x}")
    circuit = cirq.Circuit(cirq.H.on_each(A, B), cirq.S(B) ** -1, terms)
    result = cirq.Simulator(seed=0).run(compile_for(None, circuit).circuit, repetitions=50)
    assert (result.histogram(key="k0"), result.histogram(key="k1")) == ({0: 50}, {1: 50})
