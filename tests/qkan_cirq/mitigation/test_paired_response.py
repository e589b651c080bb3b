import numpy as np
import pytest

from qkan_cirq import Network, Scheme, simulate
from resource_estimator import load_device

NETWORK = Network.random([2, 1], 3, seed=1)
ROW = [[0.3, -0.6]]


@pytest.mark.parametrize("shots_per_row", [20, 100, 300])
def test_one_register_with_few_shots_beats_the_merged_scheme(shots_per_row):
    options = {"device": load_device("ibm_manila"), "shots_per_row": shots_per_row}
    balanced, merged = (
        [simulate(NETWORK, ROW, scheme=scheme, seed=seed, **options) for seed in range(40)]
        for scheme in (None, Scheme())
    )
    assert sum(run.rms_error**2 for run in balanced) < sum(run.rms_error**2 for run in merged)
    assert (balanced[0].calibration_shots == 0) == (shots_per_row == 20)


def test_standard_error_covers_an_attenuation_too_strong_to_correct():
    device = load_device("grid:2x3").with_noise(error_2q=0.7)
    result = simulate(Network.random([2, 2, 1], 3, bound=0.5, seed=0), ROW, device=device, seed=0)
    (note,) = [note for note in result.notes if "below the minimum" in note]
    assert "group" not in note
    assert 0.2 < np.abs(result.predictions - result.ideal).item() < 2 * result.stderr.item()
