import numpy as np
import pytest

from qkan_cirq import Architecture, Network, Settings, train

DATA = np.random.default_rng(0).uniform(-1, 1, (800, 2))
TARGETS = DATA[:, 0] * DATA[:, 1]


def compute_test_error(targets, **options):
    network = train(Architecture(), DATA[:400], targets[:400], shots=0, seed=0, **options).network
    return np.std(network.predict(DATA[400:])[:, 0] - TARGETS[400:]) / TARGETS.std()


def test_exact_training_converges():
    assert compute_test_error(TARGETS) < 0.006
    assert compute_test_error(TARGETS, settings=Settings(refine=False)) > 0.015


def test_gain_from_overfitting_is_rejected():
    noisy = TARGETS + np.random.default_rng(1).normal(0, 0.3, len(DATA))
    unrefined = compute_test_error(noisy, settings=Settings(refine=False, weight_decay=0))
    assert compute_test_error(noisy, settings=Settings(weight_decay=0)) == unrefined


def test_frozen_zeros_stay_zero():
    start = Network([[[[0.0, 0.5, 0.0], [0.0, 0.0, 0.1]]]])
    settings = Settings(keep_zeros=True, learning_rate=1e-5, smoothing=0)
    targets = 3 * DATA[:, 0] + DATA[:, 1] ** 2
    network = train(start, DATA, targets, shots=0, settings=settings, seed=0).network
    assert np.argwhere(network.coefficients[0][0]).tolist() == [[0, 1], [1, 2]]
    assert network.predict(DATA)[:, 0] == pytest.approx(targets, abs=1e-3)
