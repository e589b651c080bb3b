"""The default scheme's selection, accuracy and intervals."""

import functools

import attrs
import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from qkan_cirq import Architecture, Network, Scheme, run, simulate, train
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.estimation.run_cost import estimate_layer_costs
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import plan_network
from resource_estimator import load_device
from resource_estimator.costs.cost_model import CostModel
from tests.helpers.networks import SMALL_NETWORK, sample_rows

DATA, TARGETS = make_friedman1(400, n_features=6, random_state=3)


@functools.cache
def train_network():
    return train(Architecture(hidden=4), DATA[100:], TARGETS[100:], shots=0, seed=3).network


def compute_coverage(result):
    return np.mean(np.abs(result.predictions - result.ideal) < 1.96 * result.stderr)


@pytest.mark.parametrize(
    ("device", "strategy", "prep"),
    [
        (None, "merged", "mottonen"),
        ("line:9", "merged", "mottonen"),
        ("willow", "balanced", "mottonen"),
        ("ibm_manila", "balanced", "compact"),
        ("rainbow", "balanced", "compact"),
    ],
)
def test_default_scheme_by_device(device, strategy, prep):
    result = simulate(SMALL_NETWORK, sample_rows(1), device=device)
    assert result.scheme == Scheme(strategy=strategy, prep=prep)


def test_noisy_device_without_room_for_a_register_uses_the_paper_scheme():
    device = load_device("line:2").with_noise(error_2q=0.01)
    assert simulate(Network([[[[0.1, 0.5]]]]), [[0.3]], device=device).scheme == Scheme()


def test_willow_needs_100_times_fewer_shots_than_the_paper_scheme():
    options = {"device": "willow", "shots_per_row": 1000, "seed": 0}
    result = simulate(train_network(), DATA[:100], **options)
    paper = simulate(train_network(), DATA[:100], scheme=Scheme(), **options)
    assert result.rms_error < min(0.04 * result.ideal.std(), paper.rms_error / 10)
    assert result.total_shots - result.calibration_shots == 100_000
    assert 0 < result.calibration_shots <= 15_000


@pytest.mark.parametrize("device", ["ibm_manila", "rainbow", "full:11"])
def test_small_poor_and_all_to_all_devices_beat_the_paper_scheme(device):
    target = load_device(device)
    target = target.with_noise(error_2q=0.005) if target.calibration.is_noiseless else target
    options = {"device": target, "shots_per_row": 1000, "seed": 0}
    result = simulate(train_network(), DATA[:100], **options)
    paper = simulate(train_network(), DATA[:100], scheme=Scheme(group=4), **options)
    assert result.rms_error < paper.rms_error / 2
    assert compute_coverage(result) >= 0.9


@pytest.mark.parametrize("shots", [100, 100_000])
def test_intervals_cover_the_exact_value_whether_shots_or_bias_dominate(shots):
    result = simulate(train_network(), DATA, device="willow", shots=shots, seed=1)
    assert 0.9 <= compute_coverage(result) <= 0.995


@pytest.mark.parametrize("shots", [{}, {"shots_per_row": 1000}])
def test_calibration_shares_the_first_layers_job(shots):
    config = ExecutionConfig.from_options(device="ibm_fez", **shots)
    plan = plan_network(train_network(), config, row_count=40)
    assert len(plan.calibration_shots) >= 4
    assert [cost.jobs for cost in estimate_layer_costs(plan, CostModel(config.device), 40)] == [
        1,
        1,
    ]


def test_few_first_layer_shots_add_no_calibration_circuits_on_google():
    config = ExecutionConfig.from_options(device="willow", shots=[50, 200])
    shots = plan_network(train_network(), config, row_count=20).calibration_shots
    assert len(shots) == 4
    assert shots[0] > 50


def test_a_single_row_spends_at_most_half_its_shots_on_calibration():
    options = {"device": "willow", "shots_per_row": 1000}
    results = [simulate(train_network(), DATA[i], seed=i, **options) for i in range(30)]
    assert {result.calibration_shots for result in results} == {500}
    errors = np.array([result.rms_error for result in results])
    batch = simulate(train_network(), DATA[:300], seed=0, **options)
    assert np.sqrt(np.mean(errors**2)) < 1.4 * batch.rms_error


def test_calibration_measures_noise_that_the_device_does_not_state():
    stated = load_device("line:24").with_noise(error_2q=0.001)
    actual = stated.with_noise(error_2q=0.001, readout_error=(0.02, 0.06))

    class DriftedBackend(SimulatorBackend):
        def simulate_group(self, group):
            (template,) = templates.setdefault(
                group.template, [attrs.evolve(group.template, device=actual)]
            )
            return super().simulate_group(attrs.evolve(group, template=template))

    templates = {}
    result = run(train_network(), DATA[:50], DriftedBackend(), device=stated, shots=0)
    assert result.rms_error < 0.02 * result.ideal.std()


@pytest.mark.parametrize("strategy", ["balanced", "rotation"])
def test_qsim_agrees_with_the_exact_network(strategy):
    options = {"device": "willow", "scheme": Scheme(strategy=strategy, pack=6), "seed": 0}
    result = simulate(SMALL_NETWORK, sample_rows(2), engine="qsim", **options)
    assert result.engine == "qsim"
    assert np.all(np.abs(result.predictions - result.ideal) < 4 * result.stderr)
    assert any("baseline" in note for note in result.notes) == (strategy == "rotation")


def test_784_inputs():
    network = Network.random([784, 4, 2], 3, bound=0.02, seed=0)
    result = simulate(network, sample_rows(10, 784), device="willow", shots_per_row=1000, seed=0)
    assert np.all(np.abs(result.predictions - result.ideal) < 4 * result.stderr)
    assert result.rms_error < 0.3 * result.ideal.std()
