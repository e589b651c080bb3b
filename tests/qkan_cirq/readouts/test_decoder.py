import numpy as np
import pytest

from qkan_cirq import RegisterCounts
from qkan_cirq.readouts.decoder import Decoder
from qkan_cirq.readouts.estimators import Estimator


def test_ratio_estimator_is_finite_without_a_usable_shot():
    decoder = Decoder(estimator=Estimator.RATIO, measured_width=2)
    value, variance = decoder.estimate_overlaps(
        RegisterCounts(np.array([[[0, 1, 0, 1]]]), np.array([2]))
    )
    assert value == 0
    assert 0.1 < variance < 2


@pytest.mark.parametrize("estimator", Estimator)
def test_ideal_and_estimated_variances_match_multinomial_samples(estimator):
    overlap, shots, width = np.array(0.4), 4000, 2 if estimator.has_two_outcomes else 1
    probabilities = np.zeros(1 << width)
    probabilities[::2] = estimator.compute_ideal_probabilities(overlap)
    probabilities[-1] = 1 - probabilities.sum()
    counts = np.random.default_rng(0).multinomial(shots, probabilities, (1, 5000))
    decoder = Decoder(estimator=estimator, measured_width=width)
    value, variance = decoder.estimate_overlaps(RegisterCounts(counts, np.full(5000, shots)))
    assert value.mean() == pytest.approx(overlap, abs=2e-3)
    assert variance.mean() == pytest.approx(value.var(), rel=0.08)
    assert estimator.compute_ideal_variance(overlap) / shots == pytest.approx(value.var(), rel=0.08)
