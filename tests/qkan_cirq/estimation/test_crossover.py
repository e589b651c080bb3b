import pytest

import qkan_cirq
from resource_estimator import Timing, load_device
from tests.helpers.estimation import NOISY_DEVICE


@pytest.mark.slow
def test_noise_dominated_merged_has_no_crossover():
    device = load_device(None).with_noise(error_2q=0.02)
    options = {"readout": "hadamard", "prep": "mottonen", "pack": 1, "shots": 1000}
    result = qkan_cirq.estimate(shape=[32, 1], degree=3, device=device, **options)
    merged = result.rows[0]
    assert merged.is_noise_dominated
    assert result.recommended.scheme.strategy != "merged"
    assert result.comparisons[0].crossover is None


def test_merged_and_sequential_take_equal_time_at_crossover_latency():
    def find_crossover(latency_ns):
        options = {"readout": "hadamard", "prep": "mottonen", "device": NOISY_DEVICE}
        options |= {"pack": 1, "mitigate": False}
        timing = Timing(latency_ns=latency_ns)
        result = qkan_cirq.estimate(shape=[3, 3, 1], degree=2, timing=timing, **options)
        return result.comparisons[0].crossover

    latency_ns = find_crossover(1e6).latency_ns
    crossover = find_crossover(latency_ns)
    assert latency_ns > 0
    assert crossover.merged_cost.seconds == pytest.approx(crossover.sequential_cost.seconds)
