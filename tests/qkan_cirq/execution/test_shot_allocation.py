import numpy as np
import pytest

from qkan_cirq import Scheme, simulate
from qkan_cirq.execution.shot_allocation import allocate_shots
from tests.helpers.networks import SMALL_NETWORK, sample_rows


def test_shots_can_differ_by_layer_and_by_execution():
    assert simulate(SMALL_NETWORK, sample_rows(2), shots=[10, 300]).total_shots == 2 * 320
    assert simulate(SMALL_NETWORK, sample_rows(2), shots=[10, 20, 300]).total_shots == 2 * 330
    with pytest.raises(ValueError, match="each of the 3 executions"):
        simulate(SMALL_NETWORK, sample_rows(2), shots=[1, 2, 3, 4])
    with pytest.raises(ValueError, match="`shots` must be an integer"):
        simulate(SMALL_NETWORK, sample_rows(2), shots=-1)


@pytest.mark.parametrize("seed", range(20))
def test_allocation_spends_the_total_and_is_near_the_continuous_optimum(seed):
    rng = np.random.default_rng(seed)
    counts, variances = rng.integers(1, 30, 3), rng.uniform(0.1, 10, 3)
    total = int(rng.integers(1000, 5000))
    shots = allocate_shots(total, variances, counts, 1)
    assert sum(layer.sum() for layer in shots) == total
    achieved = sum(v * np.mean(1 / layer) for v, layer in zip(variances, shots, strict=True))
    assert achieved < 1.02 * np.sqrt(variances * counts).sum() ** 2 / total


def test_executions_of_a_layer_get_equal_shots_where_a_small_shift_allows_it():
    first, last = allocate_shots(1000, [1.0, 1.3], [3, 2], 1)
    assert (first.tolist(), last.tolist()) == ([172] * 3, [242] * 2)


@pytest.mark.parametrize("strategy", ["merged", "sequential", "parallel"])
def test_shots_per_row_is_the_total_of_a_forward_pass(strategy):
    scheme = Scheme(strategy=strategy)
    assert (
        simulate(SMALL_NETWORK, sample_rows(3), scheme=scheme, shots_per_row=101).total_shots == 303
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots_per_row": 2}, "at least 3"),
        ({"shots_per_row": 0}, "`shots_per_row` must be an integer"),
        ({"shots_per_row": 10, "shots": 10}, "mutually exclusive"),
        ({"shots": "100"}, "`shots` must be an integer"),
        ({"shots": []}, "`shots` must be an integer"),
    ],
)
def test_invalid_shots_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        simulate(SMALL_NETWORK, sample_rows(1), **options)
