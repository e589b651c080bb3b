"""Compares the Willow model with that of cirq_google. docs/noise.md lists the differences."""

import attrs
import cirq
import cirq_google
import networkx as nx
import numpy as np
import pytest

from noise_models import DeviceNoiseModel
from resource_estimator import load_device
from tests.helpers.noise import simulate_probabilities

PROPERTIES = cirq_google.engine.load_device_noise_properties("willow_pink")


@pytest.fixture(scope="module")
def google_noise():
    return cirq_google.NoiseModelFromGoogleNoiseProperties(PROPERTIES)


@pytest.fixture(scope="module")
def willow():
    return load_device("willow")


@pytest.fixture(scope="module")
def cycle_calibration(willow):
    """The Willow calibration with the error of a whole benchmarking cycle on each CZ."""
    couplers = {
        pair: attrs.evolve(
            coupler,
            gate_error=0.8 * PROPERTIES.gate_pauli_errors[cirq.OpIdentifier(cirq.CZPowGate, *pair)],
        )
        for pair, coupler in willow.calibration.couplers.items()
    }
    return attrs.evolve(willow.calibration, couplers=couplers)


def build_random_circuit(willow, seed):
    """Pulses, virtual Z rotations, CZs in both directions and idle time on four qubits."""
    rng = np.random.default_rng(seed)
    start = sorted(willow.indices)[rng.integers(len(willow.indices))]
    qubits = list(nx.bfs_tree(willow.graph, start))[:4]
    pairs = list(willow.graph.subgraph(qubits).edges)
    circuit = cirq.Circuit()
    for _ in range(8):
        circuit += cirq.Moment(
            cirq.PhasedXZGate(x_exponent=x, z_exponent=z, axis_phase_exponent=a).on(qubit)
            for qubit, (x, z, a) in zip(qubits, rng.random((4, 3)), strict=True)
        )
        circuit += cirq.Moment(cirq.CZ(*rng.permutation(pairs[rng.integers(len(pairs))])))
        circuit += cirq.Moment(cirq.Z(qubits[0]) ** rng.random())
    circuit += cirq.Moment(cirq.wait(qubits[1], nanos=200))
    return circuit + cirq.Circuit(cirq.measure(*qubits))


@pytest.mark.parametrize("seed", range(6))
def test_models_agree_except_for_the_cycle_correction(
    google_noise, willow, cycle_calibration, seed
):
    circuit = build_random_circuit(willow, seed)
    expected = simulate_probabilities(circuit.with_noise(google_noise))

    def compute_distance(noise):
        return np.abs(simulate_probabilities(circuit.with_noise(noise)) - expected).sum() / 2

    assert compute_distance(cirq.NO_NOISE) > 0.02
    # Google subtracts errors to first order, which leaves a few parts in a million per gate.
    assert compute_distance(DeviceNoiseModel(cycle_calibration)) < 1e-4
    assert compute_distance(DeviceNoiseModel(willow.calibration)) < 5e-3


def test_non_native_gates_are_depolarized_unlike_in_cirq_google(google_noise, willow):
    circuit = cirq.Circuit(cirq.CNOT(*min(willow.couplers)))

    def is_depolarized(noise):
        gates = (op.gate for op in circuit.with_noise(noise).all_operations())
        return any(isinstance(gate, cirq.DepolarizingChannel) for gate in gates)

    assert is_depolarized(DeviceNoiseModel(willow.calibration.overridden(error_2q=0.01)))
    assert not is_depolarized(google_noise)
