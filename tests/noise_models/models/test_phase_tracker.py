import math

import cirq
import numpy as np
import pytest
import scipy.linalg
import sympy

from noise_models import (
    Calibration,
    CouplerCalibration,
    DeviceNoiseModel,
    ExactEngine,
    QsimEngine,
    QubitCalibration,
)
from tests.helpers.noise import NO_SYMBOL_VALUES, simulate_density_matrix

A, B, C, D = QUBITS = cirq.LineQubit.range(4)
ZZ_HZ = 150e3


def build_chain_noise(**qubit_fields):
    coupler = CouplerCalibration(zz_hz=ZZ_HZ)
    qubits = dict.fromkeys(QUBITS, QubitCalibration(**qubit_fields))
    couplers = dict.fromkeys([(A, B), (B, C), (C, D)], coupler)
    return DeviceNoiseModel(Calibration(qubits=qubits, couplers=couplers))


def evolve_jointly(circuit, qubits):
    """Integrates the chain's ZZ Hamiltonian during waits. Gates are instantaneous."""
    bits = np.array(list(np.ndindex((2,) * len(qubits))))
    hamiltonian = np.diag(math.tau * ZZ_HZ * 1e-9 * (bits[:, 1:] * bits[:, :-1]).sum(axis=1))
    state = np.eye(len(bits))[0]
    for moment in circuit:
        gate = moment.operations[0].gate
        if isinstance(gate, cirq.WaitGate):
            state = scipy.linalg.expm(-1j * hamiltonian * gate.duration.total_nanos()) @ state
        else:
            state = cirq.Circuit(moment).unitary(qubit_order=qubits) @ state
    return np.outer(state, state.conj())


def build_moments(*steps):
    """A number is a wait in nanoseconds."""
    return cirq.Circuit(
        cirq.Moment(cirq.wait(A, nanos=step) if isinstance(step, int) else step) for step in steps
    )


def test_zz_within_a_register_matches_the_hamiltonian_on_both_engines():
    qubits = [A, B, C]
    circuit = build_moments(
        cirq.H.on_each(qubits),
        700,
        [cirq.CZ(A, B), cirq.ry(0.7).on(C)],
        400,
        [cirq.CNOT(B, C), cirq.X(A)],
        900,
        cirq.rx(1.1).on_each(qubits),
    )
    coupler = CouplerCalibration(zz_hz=ZZ_HZ, gate_ns=0)
    noise = DeviceNoiseModel(
        Calibration(
            default_qubit=QubitCalibration(gate_ns=0), couplers={(A, B): coupler, (B, C): coupler}
        )
    )
    expected = evolve_jointly(circuit, qubits)
    np.testing.assert_allclose(
        simulate_density_matrix(circuit.with_noise(noise)), expected, atol=1e-9
    )
    circuit.append(cirq.Moment(cirq.measure(qubits, key="m")))
    for engine in ExactEngine, QsimEngine:
        actual = engine(noise).compile(circuit, []).probabilities(NO_SYMBOL_VALUES)["m"][0]
        np.testing.assert_allclose(actual, expected.diagonal().real, atol=1e-5)


@pytest.mark.parametrize(
    "echo",
    [[], [cirq.X(A)], [cirq.Y(B)], [cirq.X(A), cirq.X(B)]],
    ids=["none", "first", "second", "both"],
)
def test_marginal_channel_equals_the_partial_trace_for_an_unbiased_neighbor(echo):
    circuit = build_moments(cirq.H.on_each(A, B), 3000, echo or [cirq.I(A)], 1100)
    noisy = circuit.with_noise(build_chain_noise())
    assert all(len(op.qubits) == 1 for op in noisy.all_operations())
    actual, expected = simulate_density_matrix(noisy), evolve_jointly(circuit, [A, B])
    for index in 0, 1:
        np.testing.assert_allclose(
            *(cirq.partial_trace(rho.reshape(2, 2, 2, 2), [index]) for rho in (actual, expected)),
            atol=1e-9,
        )


def test_separate_registers_approximate_their_joint_simulation():
    symbols = sympy.symbols("a:12")
    layers = [[cirq.ry(symbols[4 * i + q.x]).on(q) for q in QUBITS] for i in range(3)]
    entanglers = [cirq.CZ(A, B), cirq.CZ(C, D)]
    measurements = [cirq.measure(A, B, key="m"), cirq.measure(C, D, key="n")]
    circuit = build_moments(
        layers[0], entanglers, 300, layers[1], entanglers, 300, layers[2], measurements
    )
    # An identity that takes no time makes one register, in which all ZZ is exact.
    joined = cirq.Moment((cirq.CZ(B, C) ** 0).with_tags(cirq.VirtualTag())) + circuit
    values = np.random.default_rng(0).uniform(0, math.tau, (200, 12))

    def simulate(circuit, noise):
        return ExactEngine(noise).compile(circuit, symbols).probabilities(values)["m"]

    noise = build_chain_noise()
    joint, separate = simulate(joined, noise), simulate(circuit, noise)
    assert np.std(separate - joint) < 0.5 * np.std(simulate(circuit, None) - joint)
    assert np.abs((separate - joint).mean(axis=0)).max() < 2e-3


def test_neighbor_in_its_initial_state_shifts_nothing():
    circuit = build_moments([cirq.H(A), cirq.I(B)], 3000)
    assert circuit.with_noise(build_chain_noise()) == circuit


@pytest.mark.parametrize(
    ("steps", "unechoed_ns"),
    [
        ([4000], 4000),
        ([2000, [cirq.X(A)], 2000], 0),
        ([3000, [cirq.PhasedXPowGate(phase_exponent=0.3).on(A)], 1000], 2000),
        ([1000, [cirq.X(A)], 2000, [cirq.S(A)], [cirq.Y(A)], 1000], 0),
    ],
)
def test_echo_recovers_the_difference_between_ramsey_and_echo_t2(steps, unechoed_ns):
    noise = build_chain_noise(gate_ns=0, t2_ns=20e3, t2_ramsey_ns=5e3)
    rho = simulate_density_matrix(build_moments([cirq.H(A)], *steps).with_noise(noise))
    expected = math.exp(-(4000 - unechoed_ns) / 20e3 - unechoed_ns / 5e3)
    assert 2 * abs(rho[0, 1]) == pytest.approx(expected)
