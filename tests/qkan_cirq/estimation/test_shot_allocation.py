import attrs
import numpy as np
import pytest

import qkan_cirq
from tests.helpers.estimation import MERGED, NOISY_DEVICE, simulate_rms_error


def test_advised_shots_respect_provider_minimum():
    limited = attrs.evolve(NOISY_DEVICE, service=attrs.evolve(NOISY_DEVICE.service, min_shots=700))
    devices = [NOISY_DEVICE, limited]
    result = qkan_cirq.estimate(shape=[2, 1], degree=1, device=devices, precision=0.5, **MERGED)
    assert result.rows[0].advised_shots[0] < result.rows[1].advised_shots[0] == 700


@pytest.mark.parametrize("strategy", ["merged", "sequential"])
def test_advised_shots_meet_precision(strategy):
    options = MERGED | {"strategy": strategy, "device": NOISY_DEVICE}
    result = qkan_cirq.estimate(shape=[2, 3, 1], degree=3, precision=0.25, **options)
    best = result.recommended
    error = simulate_rms_error(result, best, shots=best.advised_shots)
    assert error == pytest.approx(0.25, rel=0.06)


def test_shot_allocation_is_proportional_to_sensitivity():
    hidden = np.tile([0.0, 0.3, 0.2], (2, 1, 1))
    network = qkan_cirq.Network([hidden, [[[0.0, 1.0, 0.0], [0.0, 0.1, 0.0]]]])
    best = qkan_cirq.estimate(network, precision=0.002, **MERGED).rows[0]
    assert best.advised_shots[0] / best.advised_shots[1] == pytest.approx(10, rel=0.03)
    uniform = best.evaluate_shots([sum(best.advised_shots) / 3] * 2)
    assert uniform.error.total > 1.1 * best.at_advised_shots.error.total


def test_precision_below_bias_is_reported_as_unreachable():
    options = MERGED | {"device": NOISY_DEVICE, "mitigate": False}
    result = qkan_cirq.estimate(shape=[2, 2, 1], degree=3, precision=1e-3, **options)
    assert result.recommended.advised_shots is None
    advice = result.advice
    assert not advice.is_goal_met
    assert "bias, no plan meets `precision` (0.001)" in advice.shortfall
    assert advice.error.total == pytest.approx(1.05 * advice.error.bias, rel=0.01)


def test_precision_slightly_above_bias_is_reachable():
    network, data = qkan_cirq.Network.random([2, 2, 1], 3, seed=0), np.tile([0.3, -0.5], (200, 1))
    options = {"device": NOISY_DEVICE, "scheme": qkan_cirq.Scheme()}
    precision = 1.04 * qkan_cirq.simulate(network, data[:1], shots=0, **options).rms_error
    result = qkan_cirq.estimate(network, data, device=NOISY_DEVICE, precision=precision, **MERGED)
    shots = result.rows[0].advised_shots
    assert qkan_cirq.simulate(network, data, shots=shots, seed=0, **options).rms_error < precision
