import numpy as np
import pytest

from qkan_cirq.encodings.apportionment import apportion


@pytest.mark.parametrize("seed", range(30))
def test_objective_is_within_two_percent_of_the_greedy_optimum(seed):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 1.5, rng.integers(1, 40))
    total, cap = int(len(weights) * rng.uniform(1, 5)), int(rng.integers(2, 30))
    expected = np.ones(len(weights), dtype=int)
    for _ in range(min(total, cap * len(weights)) - len(weights)):
        expected[np.argmax(weights**2 / (expected * (expected + 1)) * (expected < cap))] += 1
    ones = np.ones((1, len(weights)), dtype=int)
    (counts,) = apportion(weights[None], np.array([total]), ones, cap * ones)
    assert counts.sum() == expected.sum()
    assert 1 <= counts.min() <= counts.max() <= cap
    assert np.sum(weights**2 / counts) <= 1.02 * np.sum(weights**2 / expected)
