"""`balanced` and the `rotation` baseline in an estimate."""

import csv
import io
import json

import attrs
import numpy as np
import pytest

import qkan_cirq
from resource_estimator import load_device
from tests.helpers.estimation import simulate_rms_error
from tests.helpers.networks import SMALL_NETWORK, sample_rows

NOISE = {"error_2q": 0.005, "readout_error": (0.01, 0.03)}
FIVE_QUBITS = load_device("line:5").with_noise(**NOISE)
GRID = load_device("grid:3x4").with_noise(**NOISE)


@pytest.fixture(scope="module")
def result():
    return qkan_cirq.estimate(
        SMALL_NETWORK, sample_rows(20), device=GRID, prep="mottonen", shots_per_row=1000
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strategy", "device", "row_count", "run_count"),
    [
        ("balanced", "willow", 100, 4),
        ("balanced", GRID, 1, 150),
        ("balanced", FIVE_QUBITS, 30, 40),
        ("balanced", None, 1000, 1),
        ("rotation", GRID, 30, 40),
    ],
)
def test_forecast_matches_sampled_simulation(strategy, device, row_count, run_count):
    options = {"strategy": strategy, "prep": "mottonen", "device": device, "rows": row_count}
    options["mitigate"] = False
    result = qkan_cirq.estimate(shape=[3, 3, 2], degree=3, shots_per_row=1000, **options)
    (candidate,) = result.rows
    expected = simulate_rms_error(
        result, candidate, run_count, row_count * run_count, shots_per_row=1000
    )
    assert candidate.at_shots.error.total == pytest.approx(expected, rel=0.12)


def test_advised_shots_meet_precision():
    options = {"strategy": "balanced", "prep": "mottonen", "device": GRID, "rows": 100}
    result = qkan_cirq.estimate(shape=[3, 3, 2], degree=3, precision=0.05, **options)
    best = result.recommended
    error = simulate_rms_error(result, best, 10, 1000, shots=best.advised_shots)
    assert error == pytest.approx(0.05, rel=0.08)


def test_recommended_usage_and_calibration_match_simulation(result):
    best = result.recommended
    run = qkan_cirq.simulate(SMALL_NETWORK, sample_rows(20), device=GRID, shots_per_row=1000)
    assert best.scheme == attrs.evolve(run.scheme, pack=4)
    assert best.options == "--strategy balanced --readout hadamard --prep mottonen --pack 4"
    calibration, total = best.at_shots.calibration, best.at_shots.compute_total_cost(20)
    assert calibration.executions == run.calibration_executions
    assert calibration.shots == run.calibration_shots > 0
    assert (total.executions, total.shots) == (run.executions, run.total_shots)


def test_calibration_is_part_of_the_equal_total(result):
    outcomes = {c.scheme.strategy: c.at_equal_shots for c in result.rows if c.fits}
    assert {"merged", "balanced", "rotation"} <= set(outcomes)
    assert outcomes["balanced"].forward_pass.shots < 900
    for outcome in outcomes.values():
        assert outcome.compute_total_cost(20).shots == pytest.approx(20 * 1000, rel=0.002)


def test_baseline_is_not_recommended_even_with_the_lowest_error(result):
    assert min(result.rows, key=lambda c: c.at_shots.error.total if c.fits else np.inf).is_baseline
    assert result.recommended.scheme.strategy == "balanced"
    assert qkan_cirq.estimate(SMALL_NETWORK, device=GRID, strategy="rotation").recommended is None


@pytest.mark.parametrize("format", ["table", "md", "html"])
def test_baseline_is_labeled_in_text(result, format):
    text = " ".join(qkan_cirq.estimate_report(result, format).split())
    assert "rotation†" in text
    assert "† The rotation strategy is a baseline without entanglement" in text


def test_baseline_is_labeled_in_json_and_csv(result):
    records = json.loads(qkan_cirq.estimate_report(result, "json"))["rows"]
    records += csv.DictReader(io.StringIO(qkan_cirq.estimate_report(result, "csv")))
    labeled = [r["strategy"] for r in records if r["role"] == "baseline without entanglement"]
    assert labeled == ["rotation"] * 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("strategy", [None, "balanced"])
@pytest.mark.parametrize(
    ("coefficients", "execution_count"),
    [
        ([np.full((2, 2, 1), 0.3), np.full((1, 2, 1), -0.5)], 0),
        ([np.zeros((2, 2, 3)), np.zeros((1, 2, 3))], 0),
        ([np.zeros((1, 2, 2)), [[[0.1, 0.5]]]], 1),
    ],
)
def test_constant_layers_need_no_executions(coefficients, execution_count, strategy):
    options = {"device": GRID, "strategy": strategy, "prep": "mottonen", "precision": 0.1}
    result = qkan_cirq.estimate(qkan_cirq.Network(coefficients), **options)
    records = json.loads(qkan_cirq.estimate_report(result, "json"))["rows"]
    (record,) = (r for r in records if r["strategy"] == "balanced")
    assert record["executions"] == execution_count
    assert record["at_advised_shots"]["error"]["total"] <= 0.1 * execution_count
    assert (record["calibration_shots"] > 0) == (execution_count > 0)


def test_html_report_of_network_without_executions():
    result = qkan_cirq.estimate(shape=[2, 1], degree=0, device=GRID, prep="mottonen", budget=True)
    assert "It runs no circuit" in qkan_cirq.estimate_report(result, "html")


def test_device_without_room_for_a_register_does_not_affect_another():
    devices = [load_device("line:2").with_noise(**NOISE), FIVE_QUBITS]
    result = qkan_cirq.estimate(SMALL_NETWORK, device=devices, strategy="balanced", prep="mottonen")
    assert [(c.fits, c.qubits, c.scheme.pack) for c in result.rows] == [
        (False, 3, None),
        (True, 3, 1),
    ]
    assert result.equal_shots >= 1000 * result.recommended.plan.execution_count


@pytest.mark.slow
def test_784_inputs_on_five_qubits():
    options = {
        "device": FIVE_QUBITS,
        "prep": "mottonen",
        "shots_per_row": 100_000,
        "mitigate": False,
    }
    result = qkan_cirq.estimate(shape=[784, 2], degree=3, **options)
    best = result.recommended
    assert (best.scheme.strategy, best.qubits) == ("balanced", 3)
    expected = simulate_rms_error(result, best, 4, 120, shots_per_row=100_000)
    assert best.at_shots.error.total == pytest.approx(expected, rel=0.2)
