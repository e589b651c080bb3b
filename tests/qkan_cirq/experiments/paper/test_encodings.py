import numpy as np
import pytest

from qkan_cirq import Network, Scheme
from qkan_cirq.experiments.paper import encodings
from qkan_cirq.experiments.paper.protocol import FULL_SCOPE
from qkan_cirq.experiments.trial_log import TrialRecord
from resource_estimator import load_device

NETWORK = Network.random([2, 2, 1], 2, bound=0.4, seed=0)
DATA = np.random.default_rng(0).uniform(-1, 1, (25, 2))
DEVICE = load_device("full:9").with_noise(error_2q=0.003, readout_error=0.01)


@pytest.mark.parametrize("label", encodings.VARIANTS)
def test_budget_includes_calibration(label):
    options = encodings.VARIANTS[label]
    result = encodings.measure_at_budget(NETWORK, DATA, 5000, 0, device=DEVICE, **options)
    assert result.shots == pytest.approx(5000, rel=0.01)
    # The default repetition delay of 250 us dominates the time.
    assert result.seconds == pytest.approx(5000 * 250e-6, rel=0.1)


def test_error_scales_with_inverse_square_root_of_budget():
    data = np.tile(DATA, (20, 1))
    low, high = (
        encodings.measure_at_budget(NETWORK, data, budget, 0, scheme=Scheme()).error
        for budget in (10**4, 10**6)
    )
    assert low / high == pytest.approx(10, rel=0.2)


def test_relative_error_ignores_the_offset_between_outputs():
    exact = np.array([[-2.0, 98.0], [2.0, 102.0]])
    assert encodings.compute_relative_error(exact + 0.5, exact) == pytest.approx(0.25)


def test_table_has_the_geometric_mean_over_seeds():
    def get_record(trial):
        curve = [[0.1 * 4.0 ** (trial.seed % 2), shots, 2.0] for shots in trial.shot_budgets]
        outcome = dict.fromkeys(encodings.VARIANTS, curve)
        return TrialRecord(key="", trial={}, outcome=outcome, cpu_seconds=0)

    table = encodings.build_experiment(FULL_SCOPE).analyze(get_record).tables["encodings"]
    assert {tuple(row[2:5]) for row in table.rows} == {
        (shots, 2.0, 0.2) for shots in encodings.SHOT_BUDGETS
    }
    assert all(row[5] < 0.2 < row[6] for row in table.rows)
