import numpy as np
import pytest

import qkan_cirq
from qkan_cirq.experiments.paper import published
from qkan_cirq.experiments.paper.protocol import BatchTrainer, Model
from qkan_cirq.experiments.paper.regression import Condition, RegressionTrial
from qkan_cirq.experiments.tasks import CONFIGURATIONS, Configuration, sample_regression_task
from qkan_cirq.training.config import PAPER_PROTOCOL


def build_trainer(configuration):
    points, values = sample_regression_task(configuration.width)
    return BatchTrainer(configuration, points, values[:, None])


@pytest.mark.parametrize("configuration", CONFIGURATIONS[::3], ids=str)
def test_chain_rule_matches_central_differences_without_noise(configuration):
    trainer = build_trainer(configuration)
    start = trainer.initialize_parameters(Model.ORIGINAL, [(0,), (1,)])
    _, by_chain_rule = trainer.run_adam(start, trainer.exact_objective)
    _, by_differences = trainer.run_adam(start, trainer.exact_objective, "central")
    assert by_chain_rule == pytest.approx(by_differences, rel=1e-4)


def test_batched_training_matches_train():
    condition = Condition(name="ideal", models=tuple(Model))
    losses = RegressionTrial(Configuration(2, 3), condition, seed_count=2).compute_outcome()
    network = qkan_cirq.Network.random((2, 2, 1), 3, seed=np.random.default_rng([0, 1]))
    for model in ("Original", "Red-T"):
        result = qkan_cirq.train(
            network, *sample_regression_task(2), settings=PAPER_PROTOCOL, shots=0
        )
        assert losses[model][1] == pytest.approx([*result.losses, result.loss], rel=1e-4)
        network = result.network
    assert losses["Red-T'"] == losses["Red-T"]
    assert losses["Red-I"][1][0] != losses["Original"][1][0]


def test_published_tables_are_consistent():
    for pair, stars in published.TABLE_2_TESTS.items():
        counts = [stars.count(level) for level in ("***", "**", "*", "n.s.")]
        assert published.TABLE_3[pair][0] == " / ".join(map(str, counts))
