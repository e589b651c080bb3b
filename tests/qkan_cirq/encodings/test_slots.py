"""The balanced and rotation encodings: exactness, and the rules that keep them honest."""

import cirq
import numpy as np
import pytest

from qkan_cirq import Network, Scheme, plan_layers, simulate
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import plan_network
from qkan_cirq.execution.requests import build_layer_request
from qkan_cirq.readouts.base import ReadoutCircuit
from qkan_cirq.readouts.pauli_z import PauliZMeasurement
from tests.helpers.networks import compute_reference_outputs, sample_rows

STRATEGIES = ["balanced", "rotation"]


def sample_sparse_network(seed):
    """Heavy-tailed weights, with a random fraction of zeros."""
    rng = np.random.default_rng(seed)
    shape, degree = rng.integers(1, 6, rng.integers(2, 5)), int(rng.integers(0, 5))
    layers = Network.random(shape.tolist(), degree, seed=rng).coefficients
    return Network(
        layer**3 * (rng.random(layer.shape) < rng.choice([0.1, 0.5, 1.0])) for layer in layers
    )


def build_plan(network, strategy="balanced", row_count=1, **options):
    scheme = Scheme(strategy=strategy, pack=5)
    return plan_network(network, ExecutionConfig.from_options(scheme=scheme, **options), row_count)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("seed", range(25))
def test_noiseless_outputs_match_chebval(strategy, seed):
    network = sample_sparse_network(seed)
    data = sample_rows(3, network.shape[0])
    result = simulate(network, data, scheme=Scheme(strategy=strategy, pack=5), shots=0)
    assert result.predictions == pytest.approx(compute_reference_outputs(network, data), abs=1e-9)


@pytest.mark.parametrize("seed", range(25))
def test_each_amplitude_is_a_fixed_fraction_of_one_product(seed):
    network = sample_sparse_network(seed)
    is_used = np.ones(network.shape[-1], dtype=bool)
    pairs = list(zip(build_plan(network).layers, network.coefficients, strict=True))
    for layer, coefficients in reversed(pairs):
        encoding = layer.encoding
        totals = np.zeros((len(coefficients), coefficients[0].size))
        cells = encoding.node_indices[:, None], encoding.product_indices
        np.add.at(totals, cells, encoding.fractions)
        expected = (coefficients != 0) & (np.arange(network.degree + 1) > 0)
        expected[~is_used] = False
        is_used = expected.any(axis=(0, 2))
        assert totals.reshape(coefficients.shape) == pytest.approx(expected.astype(float))
        for products, fractions in zip(encoding.product_indices, encoding.fractions, strict=True):
            assert np.bincount(products[fractions > 0]).max() <= len(products) / 4


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_circuits_of_a_row_do_not_depend_on_the_other_rows(strategy):
    network, data = Network.random([3, 2, 1], 3, seed=0), sample_rows(40, 3)

    def build_first_row_group(rows):
        plan = build_plan(network, strategy, len(rows), shots_per_row=999)
        (group,) = build_layer_request(plan, 0, network.coefficients[0], rows).batch
        count = plan.layers[0].execution_count
        return np.column_stack([group.angles, group.shots])[:count]

    assert build_first_row_group(data) == pytest.approx(build_first_row_group(data[:1]), abs=1e-12)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_data_terms_are_decoded_without_exact_overlaps(strategy, monkeypatch):
    monkeypatch.delattr(ReadoutCircuit, "compute_exact_overlaps")
    monkeypatch.delattr(PauliZMeasurement, "compute_exact_overlaps")
    scheme = Scheme(strategy=strategy, pack=2)
    result = simulate(Network([[[[1, -2, -3]]]]), [[1]], scheme=scheme, shots=0)
    assert result.predictions.item() == pytest.approx(-4)


def test_balanced_circuit_gives_the_sum_in_the_cirq_simulator():
    (plan,) = plan_layers([2, 1], 2, Scheme(strategy="balanced", pack=1), "line:3")
    network, inputs = Network.random([2, 1], 2, seed=3), sample_rows(1)
    (coefficients,) = network.coefficients
    terms = plan.encoding.terms(coefficients, inputs)
    (job,) = plan.jobs(terms)
    total = coefficients[..., 0].sum()
    for angles, factor in zip(job.angles, terms.factors, strict=True):
        circuit = cirq.drop_terminal_measurements(job.template.bind(angles))
        order = job.template.measured_qubits[0]
        probabilities = np.abs(circuit.final_state_vector(qubit_order=order)) ** 2
        total += factor * (probabilities[0] - probabilities[4])
    assert total == pytest.approx(compute_reference_outputs(network, inputs).item())


def test_zero_weights_and_constants_need_no_execution():
    constant = simulate(Network([[[[0.5], [-2.0]]]]), sample_rows(3), device="ibm_manila")
    assert (constant.executions, constant.total_shots) == (0, 0)
    assert constant.predictions.ravel() == pytest.approx([-1.5] * 3)
    dense = Network.random([4, 2], 3, seed=0)
    padded = Network([np.pad(dense.coefficients[0], [(0, 30), (0, 50), (0, 4)])])
    assert build_plan(padded).execution_count == build_plan(dense).execution_count


def test_hidden_nodes_without_outgoing_weights_need_no_register():
    first, last = (layer.copy() for layer in Network.random([3, 2, 1], 2, seed=0).coefficients)
    last[:, 0] = 0
    assert set(build_plan(Network([first, last])).layers[0].encoding.node_indices) == {1}
    assert build_plan(Network([first, 0 * last])).execution_count == 0


def test_registers_are_proportional_to_sensitivity():
    layer = np.ones((2, 2, 2))
    network = Network([layer], scale=[1, 9])
    config = ExecutionConfig.from_options(scheme=Scheme(strategy="balanced", pack=40))
    (plan,) = plan_network(network, config).layers
    assert np.bincount(plan.encoding.node_indices) == pytest.approx([8, 32], abs=2)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_noise_gradient_matches_finite_differences_of_the_standard_error(strategy):
    network, data = Network.random([6, 1], 3, seed=2), sample_rows(300, 6)
    (coefficients,) = network.coefficients
    scheme = Scheme(strategy=strategy, pack=2000)
    config = ExecutionConfig.from_options(scheme=scheme)
    direction = np.sign(coefficients) * (np.abs(coefficients) < 0.5)

    def compute_log_stderr(step):
        perturbed = Network([coefficients + step * direction])
        encoding = plan_network(perturbed, config).layers[0].encoding
        terms = encoding.terms(perturbed.coefficients[0], data)
        overlaps = encoding.readout.compute_exact_overlaps(terms.a, terms.b)
        variances = terms.factors**2 * encoding.readout.estimator.compute_ideal_variance(overlaps)
        return np.log(variances.sum()) / 2

    basis = np.polynomial.chebyshev.chebvander(data, 3)
    encoding = plan_network(network, config).layers[0].encoding
    gradient = encoding.compute_noise_gradient(coefficients, basis, np.full((300, 1), 1 / 300))
    expected = (compute_log_stderr(0.1) - compute_log_stderr(0)) / 0.1
    assert np.vdot(gradient, direction) == pytest.approx(expected, rel=0.2)
