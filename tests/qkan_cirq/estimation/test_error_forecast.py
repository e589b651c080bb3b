import attrs
import numpy as np
import pytest

import qkan_cirq
from qkan_cirq.estimation.input_sample import InputSample
from tests.helpers.estimation import MERGED, NOISY_DEVICE, simulate_rms_error
from tests.helpers.networks import sample_rows

PAPER_STRATEGIES = ("merged", "sequential", "parallel")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "device", "options"),
    [
        *(([2, 2, 1], "willow", {"strategy": strategy}) for strategy in PAPER_STRATEGIES),
        ([3, 4, 3, 2], NOISY_DEVICE, {"group": 2, "pack": 3, "strategy": "merged"}),
        ([3, 3, 1], None, {}),
    ],
)
def test_forecast_matches_sampled_simulation(shape, device, options):
    result = qkan_cirq.estimate(shape=shape, degree=3, device=device, prep="mottonen", **options)
    for candidate in result.rows:
        expected = simulate_rms_error(result, candidate, shots=1000)
        assert candidate.at_shots.error.total == pytest.approx(expected, rel=0.12), candidate


@pytest.mark.parametrize(("strategy", "fan_in"), [("merged", 3), ("sequential", 60)])
def test_forecast_includes_calibration_noise(strategy, fan_in):
    # Over 60 edges, the shared calibration error exceeds their independent errors.
    options = MERGED | {"strategy": strategy, "device": NOISY_DEVICE, "mitigate": True}
    result = qkan_cirq.estimate(shape=[fan_in, 1], degree=2, **options)
    expected = simulate_rms_error(result, result.rows[0], run_count=60, shots=1000)
    assert result.rows[0].at_shots.error.total == pytest.approx(expected, rel=0.15)


def test_bias_matches_infinite_shot_simulation():
    network, data = qkan_cirq.Network.random([3, 2, 2], 2, bound=0.4, seed=1), sample_rows(9, 3, 1)
    options = {"device": NOISY_DEVICE, "shots": 0}
    for candidate in qkan_cirq.estimate(network, data, prep="mottonen", **options).rows:
        bias = qkan_cirq.simulate(network, data, scheme=candidate.scheme, **options).rms_error
        assert attrs.astuple(candidate.at_shots.error)[:3] == pytest.approx((0, bias, bias))


@pytest.mark.parametrize(("readout", "shots"), [("hadamard", 6), ("offset", 16), ("overlap", 16)])
def test_forecast_holds_for_small_counts(readout, shots):
    options = MERGED | {"readout": readout}
    result = qkan_cirq.estimate(shape=[4, 1], degree=3, shots=shots, **options)
    expected = simulate_rms_error(result, result.rows[0], shots=shots)
    assert result.rows[0].at_shots.error.total == pytest.approx(expected, rel=0.25)


def test_sensitivities_match_finite_differences():
    network = qkan_cirq.Network.random([2, 3, 2], 3, bound=0.4, seed=2)
    inputs, step = np.array([[0.3, -0.6]]), 1e-6
    hidden, _ = InputSample(network=network, inputs=inputs, output_std=0).sensitivities
    for node in range(3):
        perturbed = network.coefficients[0].copy()
        perturbed[node, 0, 0] += step  # T_0 is 1, so the node's sum changes by `step`.
        outputs = qkan_cirq.Network([perturbed, network.coefficients[1]]).predict(inputs)
        expected = np.mean(((outputs - network.predict(inputs)) / step) ** 2)
        assert hidden[0, node] == pytest.approx(expected, rel=1e-4)
