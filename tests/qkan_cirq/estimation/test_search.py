"""The advice against an exhaustive sweep, and against the commands that carry it out."""

import itertools
import json
import math
from unittest import mock

import attrs
import numpy as np
import pytest

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.jobs.budget import Budget, validate_cap
from resource_estimator import Prices, load_device
from resource_estimator.costs.cost_model import Cost
from resource_estimator.devices.service import Service
from tests.helpers.networks import sample_rows

NOISY_LINE = load_device("line:9").with_noise(error_2q=0.005, readout_error=(0.01, 0.03))
BRAKET_LINE = attrs.evolve(NOISY_LINE, service=Service.from_provider("braket", usd_per_shot=1e-3))
NETWORK = qkan_cirq.Network.random([2, 2, 1], 3, bound=0.4, seed=0)
CLASSIFIER = qkan_cirq.Network.random([2, 2, 3], 2, bound=0.6, seed=3)
CLASSIFIER = qkan_cirq.Network(CLASSIFIER.coefficients, labels=["a", "b", "c"])
DATA = sample_rows(100)


def find_advice(network=NETWORK, device=BRAKET_LINE, **options):
    return qkan_cirq.estimate(network, DATA, device=device, prep="mottonen", **options).advice


def simulate_advice(advice, network=NETWORK, run_count=8):
    runs = [qkan_cirq.simulate(network, DATA, seed=s, **advice.arguments) for s in range(run_count)]
    return math.sqrt(np.mean([run.rms_error**2 for run in runs])), runs


@pytest.mark.slow
def test_advice_is_within_ten_percent_of_exhaustive_sweep():
    bases = [{"strategy": "balanced"}, {"strategy": "sequential"}]
    bases += [{"strategy": "merged", "group": group} for group in (1, 2)]
    prices = []
    for base, pack, mitigate in itertools.product(bases, (1, 2, 3), (False, True)):
        options = base | {"readout": "hadamard", "pack": pack, "mitigate": mitigate}
        if (advice := find_advice(precision=0.03, **options)) and advice.is_goal_met:
            prices.append(advice.cost.usd)
    assert max(prices) > 3 * min(prices)
    assert find_advice(precision=0.03).cost.usd <= 1.1 * min(prices)


@pytest.mark.parametrize("goal", [{"precision": 0.03}, {"max_cost": 300}, {"shots_per_row": 900}])
def test_following_the_advice_gives_its_error_and_shots(goal):
    advice = find_advice(**goal)
    error, runs = simulate_advice(advice)
    assert advice.is_goal_met
    assert error == pytest.approx(advice.error.total, rel=0.1)
    assert (runs[0].executions, runs[0].total_shots) == (advice.cost.executions, advice.cost.shots)


def test_budget_and_precision_are_inverse_questions():
    cheapest = find_advice(precision=0.03)
    best = find_advice(max_cost=cheapest.cost.usd)
    assert 0.97 * cheapest.cost.usd < best.cost.usd <= cheapest.cost.usd
    assert best.error.total == pytest.approx(cheapest.error.total, rel=0.05)


def test_agreement_matches_simulated_classes():
    advice = find_advice(CLASSIFIER, agreement=0.9)
    _, runs = simulate_advice(advice, CLASSIFIER, run_count=16)
    agreement = np.mean([np.equal(run.classes, CLASSIFIER.classes(run.ideal)) for run in runs])
    assert advice.agreement == pytest.approx(0.902, abs=0.002)
    assert agreement == pytest.approx(advice.agreement, abs=0.02)


def test_pack_follows_the_time_model():
    """On Google's model, each qubit adds time to a job; on IBM's, it is free."""
    grid = load_device("grid:6x6").with_noise(error_2q=0.002)
    packs = {
        provider: find_advice(
            device=attrs.evolve(grid, service=Service.from_provider(provider)), strategy="balanced"
        ).candidate.scheme.pack
        for provider in ("google", "ibm")
    }
    assert packs["google"] < 6 < 10 < packs["ibm"]


@pytest.mark.parametrize("budget", [{"max_cost": 20}, {"max_time": 12}])
def test_plan_within_budget_passes_the_cap_of_an_ibm_run(budget):
    device = attrs.evolve(NOISY_LINE, service=Service.from_provider("ibm", usd_per_second=1.6))
    cost = find_advice(device=device, strategy="balanced", rows=30, **budget).cost
    run = mock.Mock(cap=validate_cap(budget.get("max_cost"), budget.get("max_time")))
    guard = Budget(run, mock.Mock(takes_time_limit=True, is_paid=True), confirm=None)
    guard.authorize_cost(Cost(), cost)
    with pytest.raises(InputError, match="Raise that cap"):
        guard.authorize_cost(Cost(), cost * 1.05)


def test_calibration_shares_a_job_where_that_is_cheaper():
    device = attrs.evolve(NOISY_LINE, service=Service.from_provider("ibm", job_overhead_ns=30e9))
    advice = find_advice(device=device, strategy="balanced", precision=0.015, rows=30)
    assert advice.is_goal_met
    assert advice.shots[0] == advice.plan.calibration_shots[0]
    assert advice.cost.jobs == len(NETWORK.coefficients)


def test_default_goal_is_a_twentieth_of_the_output_spread():
    advice = find_advice()
    assert advice.goal.is_default
    assert advice.error.total == pytest.approx(0.05 * NETWORK.predict(DATA).std(), rel=0.03)


def test_target_beyond_budget_gives_least_error_within_budget():
    advice = find_advice(precision=0.001, max_cost=300, mitigate=False)
    assert 290 < advice.cost.usd <= 300
    assert "Within `max_cost` (300 USD), no plan meets `precision` (0.001)" in advice.shortfall


def test_budget_below_fees_gives_closest_plan():
    advice = find_advice(max_cost=1, mitigate=False)
    assert advice.cost.usd < 1.3 * 0.3 * 2 * len(DATA)  # One task for each layer and row.
    assert "No plan stays within `max_cost` (1 USD)" in advice.shortfall


def test_recommended_needs_no_mitigation_that_the_caller_did_not_request():
    options = {"strategy": "sequential", "readout": "hadamard", "prep": "mottonen", "pack": 1}
    result = qkan_cirq.estimate(NETWORK, DATA, device=NOISY_LINE, precision=0.01, **options)
    assert result.advice.is_goal_met
    assert "--mitigate" in result.advice.options
    assert not result.recommended.mitigate
    assert result.recommended.advised_shots is None


def test_devices_are_compared_by_price_or_else_by_time():
    slow = attrs.evolve(NOISY_LINE, name="slow", service=Service(latency_ns=1e9, usd_per_shot=1e-9))
    assert find_advice(device=[BRAKET_LINE, slow]).candidate.device.name == "slow"
    assert find_advice(device=[slow, NOISY_LINE]).candidate.device.name == NOISY_LINE.name


def test_curve_contains_the_advice_and_trades_cost_for_error():
    advice = find_advice(precision=0.03)
    points = advice.compute_curve()
    assert (advice.shots, advice.error.total, None, advice.cost) in points
    assert np.all(np.diff([point.error for point in points]) < 0)
    assert np.all(np.diff([point.cost.shots for point in points]) > 0)


def test_commands_take_the_options_unchanged(command, tmp_path):
    model, data = tmp_path / "model.json", tmp_path / "data.csv"
    qkan_cirq.save_model(NETWORK, model)
    np.savetxt(data, DATA[:2], delimiter=",", header="x1,x2", comments="")
    common = model, data, "--device", "line:6", "--error-2q", 0.005, "--format", "json"
    advice = json.loads(command("estimate", *common, "--prep", "mottonen")[1])["recommendation"]
    common += tuple(advice["options"].split())
    local = "--provider", "local", "--out", tmp_path / "run"
    for arguments in ("simulate",), ("run", *local):
        report = json.loads(command(*arguments, *common)[1])
        assert report["total_shots"] == advice["total_shots"]
    assert command("export", *common, "--all-layers", "--out", tmp_path / "export")[0] == 0
    manifest = json.loads((tmp_path / "export" / "manifest.json").read_text())
    assert sum(circuit["shots"] for circuit in manifest["circuits"]) == advice["total_shots"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agreement": 0.9}, "requires a classifier"),
        ({"agreement": 99}, r"`agreement` must be a fraction in \(0, 1\)"),
        ({"max_cost": 5, "device": NOISY_LINE}, "`max_cost` requires a price"),
        ({"max_cost": 0, "prices": Prices(usd_per_shot=1)}, "`max_cost` must be"),
        ({"max_time": math.inf}, "`max_time` must be"),
    ],
)
def test_invalid_goal_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        find_advice(**options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("options", "is_goal_met"),
    [
        ({"precision": 1e-300}, False),
        ({"precision": 1e300}, True),
        ({"max_time": 1e300}, True),
        ({"max_time": 1e-300}, False),
        ({"shots": 0}, True),
        ({"shots": [50, 60, 70], "strategy": "merged"}, True),
    ],
)
def test_extreme_goal_has_finite_advice(options, is_goal_met):
    advice = find_advice(device=None, readout="hadamard", **options)
    assert advice.is_goal_met == is_goal_met
    assert math.isfinite(advice.error.total + advice.cost.seconds)
