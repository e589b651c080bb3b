import json
import math

import cirq
import pytest
from cirq_google.engine.runtime_estimator import estimate_run_sweep_time

from resource_estimator import Prices, Resources, Timing, load_device
from resource_estimator.costs.cost_model import CircuitLoad, Cost, CostModel


def test_break_even_latency():
    compute_latency_ns = CostModel(
        load_device(None), Timing(latency_ns=1e9)
    ).compute_break_even_latency_ns
    baseline = Cost(submissions=10, seconds=10 + 2)
    assert compute_latency_ns(Cost(submissions=2, seconds=2 + 6), baseline) == 0.5e9
    assert compute_latency_ns(Cost(submissions=2, seconds=2 + 1), baseline) == 0
    assert compute_latency_ns(Cost(submissions=10, seconds=99), baseline) is None


@pytest.mark.parametrize("name", ["latency_ns", "repetition_delay_ns"])
@pytest.mark.parametrize("value", [-1, math.inf, math.nan, "1ms"])
def test_invalid_timing_is_rejected(name, value):
    with pytest.raises(ValueError, match=f"`{name}`.*got {value!r}"):
        Timing(**{name: value})


@pytest.mark.parametrize("value", [-1, math.inf, "1"])
def test_invalid_price_is_rejected(value):
    with pytest.raises(ValueError, match=f"`usd_per_second`.*got {value!r}"):
        Prices(usd_per_second=value)


def estimate_cost(device, shots, execution_count, qubits=3, depth=6):
    gate_counts = {"cnots": 2, "two_qubit_gates": 2, "one_qubit_gates": 4}
    resources = Resources(qubits=qubits, depth=depth, duration_ns=5e4, fidelity=1, **gate_counts)
    load = CircuitLoad(resources, shots, execution_count)
    return CostModel(load_device(device)).estimate_cost([load])


@pytest.mark.parametrize(("width", "depth", "count"), [(3, 20, 1), (30, 90, 4), (88, 40, 60)])
def test_google_time_matches_its_runtime_estimator(width, depth, count):
    circuit = cirq.Circuit([cirq.Moment(cirq.X.on_each(cirq.LineQubit.range(width)))] * depth)
    sweep = cirq.Linspace("t", 0, 1, count)
    expected = estimate_run_sweep_time(circuit, sweep, repetitions=2000)
    cost = estimate_cost("willow", 2000, count, width, depth)
    assert (cost.seconds, cost.usd) == (pytest.approx(expected), None)


def test_device_file_starts_from_provider_rules_and_overrides_them(tmp_path):
    service = {"provider": "IBM", "usd_per_second": 0.8, "rates_date": "2027-03"}
    content = {"format": "qkan-cirq-device", "version": 1, "qubits": 3, "couplers": "all"}
    (path := tmp_path / "chip.json").write_text(json.dumps(content | {"service": service}))
    cost = estimate_cost(path, 1000, 12_000)
    assert (cost.jobs, cost.seconds) == (2, pytest.approx(2 * 2 + 12e6 * 300e-6))
    assert cost.usd == pytest.approx(0.8 * cost.seconds)
    assert load_device(path).service.rates_date == "2027-03"


@pytest.mark.parametrize(
    ("program_set", "price", "expected_usd"),
    [
        (None, 0.01, 130 * (0.3 + 50 * 0.01)),
        ({"maximumExecutables": 40, "maximumTotalShots": 9000}, 0.01, 4 * 0.3 + 130 * 50 * 0.01),
        ({"maximumExecutables": 40, "maximumTotalShots": 500}, 0.01, 13 * 0.3 + 130 * 50 * 0.01),
        (None, None, None),
    ],
)
def test_braket_charges_each_task_and_the_minimum_shots(tmp_path, program_set, price, expected_usd):
    connectivity = {"fullyConnected": True}
    content = {
        "paradigm": {"qubitCount": 4, "nativeGateSet": ["prx", "cz"], "connectivity": connectivity},
        "action": {"braket.ir.openqasm.program_set": program_set} if program_set else {},
        "service": {
            "shotsRange": [50, 4000],
            "deviceCost": price and {"price": price, "unit": "shot"},
            "updatedAt": "2026-02-03T10:00:00+00:00",
        },
    }
    (path := tmp_path / "qpu.json").write_text(json.dumps(content))
    assert estimate_cost(path, 20, 130).usd == pytest.approx(expected_usd)
    assert load_device(path).service.rates_date == "2026-02-03"
