import numpy as np
import pytest

import qkan_cirq
from qkan_cirq import Network, Scheme, Settings, simulate
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import plan_network
from tests.helpers.networks import compute_reference_outputs

DATA = np.random.default_rng(0).uniform(-1, 1, (3, 5))
SCHEMES = [
    Scheme(),
    Scheme(group=2, pack=2),
    Scheme(readout="offset"),
    Scheme(readout="overlap"),
    Scheme(strategy="sequential"),
    Scheme(strategy="parallel", readout="swap"),
    Scheme(strategy="balanced", pack=2),
    Scheme(strategy="rotation", pack=2),
]


def build_sparse_network():
    """Hidden node 2 is constant, and no output depends on hidden node 3."""
    hidden, last = np.zeros((4, 5, 4)), np.zeros((1, 4, 4))
    hidden[0, 0, [0, 1]], hidden[0, 2, 3], hidden[0, 4, 2] = (0.2, -0.5), 0.3, -0.4
    hidden[1, 1, 0], hidden[1, 2, [1, 3]] = 0.6, (0.7, -0.2)
    hidden[2, :, 0], hidden[3] = 0.1, 0.3
    last[0, 0, 1], last[0, 1, 2], last[0, 2, 3], last[0, 3, 0] = -0.8, 0.5, 0.4, -0.9
    return Network([hidden, last])


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.options)
def test_sparse_networks_match_numpy(scheme):
    rng, dense = np.random.default_rng(1), Network.random([5, 3, 2, 2], 3, bound=0.5, seed=0)
    networks = [
        Network(layer * (rng.random(layer.shape) < density) for layer in dense.coefficients)
        for density in (0, 0.1, 0.4)
    ]
    for network in [build_sparse_network(), *networks]:
        predictions = simulate(network, DATA, scheme=scheme, shots=0).predictions
        assert predictions == pytest.approx(compute_reference_outputs(network, DATA), abs=1e-9)


@pytest.mark.parametrize(
    ("scheme", "term_counts", "execution_count", "data_widths"),
    [
        (Scheme(), [2, 1], 3, [2, 2]),
        (Scheme(group=2), [3, 2], 5, [2, 1]),
        (Scheme(readout="offset"), [2, 1], 3, [4, 4]),
        (Scheme(strategy="sequential"), [4, 3], 7, [1, 1]),
        (Scheme(strategy="parallel"), [4, 3], 2, [1, 1]),
        (Scheme(strategy="balanced", pack=1), [2, 2], 4, [2, 2]),
        (Scheme(strategy="rotation", pack=1), [7, 5], 12, [1, 1]),
    ],
)
def test_zeros_take_no_entries_or_executions(scheme, term_counts, execution_count, data_widths):
    plan = plan_network(build_sparse_network(), ExecutionConfig.from_options(scheme=scheme))
    assert [layer.encoding.term_count for layer in plan.layers] == term_counts
    assert plan.execution_count == execution_count
    assert [layer.encoding.readout.data_width for layer in plan.layers] == data_widths


@pytest.mark.parametrize(
    ("strategy", "gradient"), [("merged", "chain"), ("sequential", "chain"), ("balanced", "shift")]
)
def test_training_under_shots_from_zero_weights(strategy, gradient):
    data = np.linspace(-1, 1, 8)[:, None]
    result = qkan_cirq.train(
        Network([np.zeros((1, 1, 2))]),
        data,
        data[:, 0],
        settings=Settings(steps=20, learning_rate=0.15, weight_decay=0, gradient=gradient),
        scheme=Scheme(strategy=strategy, pack=1),
        seed=0,
    )
    assert result.ideal_loss < 0.1 * data.var()
