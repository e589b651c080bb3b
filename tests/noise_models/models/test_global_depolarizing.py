import cirq
import numpy as np
import pytest

from noise_models import WholeRegisterDepolarizing

Q = cirq.LineQubit.range(8)


def simulate_final_state(circuit, initial=0):
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    return simulator.simulate(circuit, initial_state=initial).final_density_matrix


def test_wide_register_is_mixed_with_the_identity():
    state = cirq.testing.random_superposition(256, random_state=0)
    rho = simulate_final_state(cirq.Circuit(WholeRegisterDepolarizing(0.3).on(*Q)), state)
    assert rho == pytest.approx(0.7 * np.outer(state, state.conj()) + 0.3 * np.eye(256) / 256)


def test_partial_trace_matches_kraus_operators_on_a_subsystem():
    rho = cirq.testing.random_density_matrix(8, random_state=1)
    op = WholeRegisterDepolarizing(0.4).on(Q[2], Q[0])
    as_kraus = cirq.KrausChannel(cirq.kraus(op)).on(*op.qubits)
    actual, expected = (
        simulate_final_state(cirq.Circuit(cirq.I(Q[1]), channel), rho) for channel in (op, as_kraus)
    )
    assert actual == pytest.approx(expected)
    assert actual != pytest.approx(rho)


def test_mix_matches_the_channel_in_mid_circuit():
    noise = WholeRegisterDepolarizing(0.25)
    gates = [cirq.MatrixGate(cirq.testing.random_unitary(8, random_state=s)) for s in (0, 1)]
    first, second = (gate.on(*Q[:3]) for gate in gates)
    ideal, noisy = (
        np.diag(simulate_final_state(cirq.Circuit(first, middle, second)))
        .real.reshape(4, 2)
        .sum(axis=1)
        for middle in ([], noise.on(*Q[:3]))
    )
    assert noise.mix([ideal, ideal]) == pytest.approx(np.array([noisy, noisy]))


@pytest.mark.parametrize("p", [-0.1, 1.5, np.nan])
def test_invalid_probability_is_rejected(p):
    with pytest.raises(ValueError, match="between 0 and 1"):
        WholeRegisterDepolarizing(p)
