import cirq
import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval

from noise_models.errors import InputError
from qkan_cirq import Network, Scheme, build_circuits
from resource_estimator.devices.registry import load_device

NETWORK = Network(Network.random([2, 2, 1], 2, seed=3).coefficients, input_range=[(0, 10)] * 2)
ROW, INPUTS = [6.5, 1.0], [0.3, -0.8]
SCHEMES = [
    Scheme(),
    Scheme(readout="offset"),
    Scheme(strategy="sequential", readout="swap"),
    Scheme(strategy="sequential", pack=3),
    Scheme(strategy="parallel"),
    Scheme(strategy="balanced", pack=2),
    Scheme(strategy="rotation", pack=5),
]


def list_exact_sums():
    inputs = INPUTS
    for layer in NETWORK.coefficients:
        sums = [sum(map(chebval, inputs, node, strict=True)) for node in layer]
        yield sums
        inputs = np.tanh(sums)


def sample_layer(layer, repetitions):
    simulator = cirq.Simulator(seed=0)
    return [simulator.run(circuit, repetitions=repetitions + i) for i, circuit in enumerate(layer)]


@pytest.mark.parametrize("device", [None, "grid:4x4"])
@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.options)
def test_cirq_simulator_gives_the_node_sums(scheme, device):
    layers = build_circuits(NETWORK, ROW, scheme=scheme, device=device)
    for layer, expected in zip(layers, list_exact_sums(), strict=True):
        sums, stderr = layer.decode_results(sample_layer(layer, 10_000))
        assert np.all(stderr < 0.05)
        assert np.all(abs(sums - expected) < 4 * stderr)


def test_compiled_circuits_follow_the_topology_and_logical_ones_do_not():
    device = load_device("grid:3x3")
    (compiled, _), _ = build_circuits(NETWORK, ROW, device=device)
    (logical, _), _ = build_circuits(NETWORK, ROW, device=device, compiled=False)
    pairs = [op.qubits for op in compiled[:-1].all_operations() if len(op.qubits) == 2]
    assert pairs and all(a.is_adjacent(b) for a, b in pairs)
    assert all(isinstance(qubit, cirq.GridQubit) for qubit in compiled.all_qubits())
    assert sorted(logical.all_qubits()) == cirq.LineQubit.range(4)
    assert type(logical) is type(compiled) is cirq.Circuit


def test_noisy_device_adds_no_calibration_circuits():
    device, scheme = load_device("line:4").with_noise(error_2q=0.01), Scheme(strategy="balanced")
    noisy, noiseless = (
        build_circuits(NETWORK, ROW, device=each, scheme=scheme, compiled=False)
        for each in (device, "line:4")
    )
    assert list(map(list, noisy)) == list(map(list, noiseless))


def test_several_rows_are_rejected():
    with pytest.raises(InputError, match="`row` must be one row of data, got 2"):
        build_circuits(NETWORK, [ROW, ROW])


def test_results_of_other_circuits_are_rejected():
    first, _ = build_circuits(NETWORK, ROW)
    other, _ = build_circuits(NETWORK, ROW, scheme=Scheme(strategy="rotation", pack=1))
    with pytest.raises(InputError, match="each of the 2 circuits"):
        first.decode_results(sample_layer(first[:1], 1))
    with pytest.raises(InputError, match="4 bits"):
        first.decode_results(sample_layer(other[:2], 1))
