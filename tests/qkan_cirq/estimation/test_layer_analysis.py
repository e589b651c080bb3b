import json

import attrs
import numpy as np
import pytest

import qkan_cirq
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.estimation.input_sample import build_typical_network, sample_inputs
from qkan_cirq.estimation.layer_analysis import analyze_network
from qkan_cirq.estimation.signal_models import is_sample_sufficient
from qkan_cirq.estimation.time_budget import ForecastMethod
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import plan_network
from tests.helpers.estimation import MERGED, NOISY_DEVICE, simulate_rms_error


def test_extrapolation_matches_full_simulation(monkeypatch):
    rng = np.random.default_rng(0)
    sample = sample_inputs(build_typical_network([8, 6, 4], 3, rng), None, rng).subsample_rows(32)
    config = ExecutionConfig.from_options(device="ibm_torino", scheme=qkan_cirq.Scheme())
    plan = plan_network(sample.network, config)
    simulated = analyze_network(plan, sample, ForecastMethod.SIMULATED)
    expected = simulated.forecast.compute_error(plan.shots)
    # This selects the smallest subset of circuits.
    monkeypatch.setattr("qkan_cirq.estimation.time_budget._TARGET_SECONDS_PER_SCHEME", 1e-6)
    extrapolated = analyze_network(plan, sample, ForecastMethod.EXTRAPOLATED)
    error = extrapolated.forecast.compute_error(plan.shots)
    assert error != expected
    assert attrs.astuple(error)[:3] == pytest.approx(attrs.astuple(expected)[:3], rel=0.1)


def limit_term_count(monkeypatch, term_count):
    """Gives a narrow register the sample size of a wide one."""
    name = "qkan_cirq.estimation.time_budget._estimate_term_seconds"
    monkeypatch.setattr(name, lambda layer: 16 / term_count)


@pytest.mark.parametrize(
    ("device", "readout", "mitigate", "term_count"),
    [
        ("willow", "hadamard", False, 30),
        ("ibm_torino", "offset", False, 5),
        ("ibm_torino", "overlap", False, 30),
        ("willow", "hadamard", True, 70),
    ],
)
def test_small_sample_forecasts_bias_within_factor(
    device, readout, mitigate, term_count, monkeypatch
):
    limit_term_count(monkeypatch, term_count)
    options = MERGED | {"device": device, "readout": readout, "mitigate": mitigate}
    result = qkan_cirq.estimate(shape=[7, 5], degree=3, **options)
    (candidate,) = result.rows
    assert candidate.analysis.method is ForecastMethod.EXTRAPOLATED
    bias = simulate_rms_error(result, candidate, row_count=100, shots=0)
    assert 1 / 1.5 < candidate.at_shots.error.bias / bias < 1.5


@pytest.mark.parametrize(("residual_std", "expected"), [(0.001, True), (0.1, False)])
def test_four_terms_suffice_only_if_the_error_is_linear(residual_std, expected):
    ideal = np.array([-0.3, -0.1, 0.1, 0.3])
    signals = 0.9 * ideal + 0.05 + residual_std * np.array([1, -1, -1, 1])
    assert is_sample_sufficient(signals, ideal) is expected


def test_forecast_is_withheld_for_calibrated_sums_of_several_terms(monkeypatch):
    limit_term_count(monkeypatch, 70)
    result = qkan_cirq.estimate(
        shape=[4, 5], degree=1, device=NOISY_DEVICE, group=2, mitigate=True, **MERGED
    )
    assert result.rows[0].analysis.method is ForecastMethod.UNAVAILABLE


@pytest.mark.slow
@pytest.mark.parametrize(("mitigate", "size", "width"), [(False, 300, 12), (True, 100, 10)])
def test_very_wide_register_has_costs_but_no_error(mitigate, size, width, monkeypatch):
    # The engine rejects a register beyond its limit, and is slow to compile one near it.
    get_program = SimulatorBackend._get_program

    def get_narrow_program(backend, template, shots):
        assert template.readout.width < width  # The sequential reference is narrow.
        return get_program(backend, template, shots)

    monkeypatch.setattr(SimulatorBackend, "_get_program", get_narrow_program)
    options = MERGED | {"device": NOISY_DEVICE, "mitigate": mitigate, "precision": 0.1}
    result = qkan_cirq.estimate(shape=[size, 1], degree=3, group=size, **options)
    assert result.recommended is None
    assert np.isnan(result.rows[0].at_shots.error.bias)
    (record,) = json.loads(qkan_cirq.estimate_report(result, "json"))["rows"]
    assert (record["error_method"], record["fits"], record["qubits"]) == (
        "unavailable",
        True,
        width,
    )
    assert record["bias"] is record["error_at_equal_shots"] is record["advised_shots"] is None
    assert record["seconds"] > 0
    for format in ("table", "csv", "md"):
        assert "nan" not in qkan_cirq.estimate_report(result, format)


def test_low_calibration_gain_falls_back_as_in_simulation():
    network, data = qkan_cirq.Network.random([4, 1], 3, seed=0), np.full((1, 4), 0.3)
    options = {"device": NOISY_DEVICE.with_noise(error_2q=0.4), "mitigate": True, "shots": 0}
    (candidate,) = qkan_cirq.estimate(network, data, **options, **MERGED).rows
    run = qkan_cirq.simulate(network, data, scheme=candidate.scheme, **options)
    assert candidate.reason in run.notes
    assert candidate.at_shots.error.bias == pytest.approx(run.rms_error)
