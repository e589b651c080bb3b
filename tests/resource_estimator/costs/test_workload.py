import json
import math

import attrs
import cirq
import pytest
import sympy

from resource_estimator import (
    DoesNotFitError,
    Task,
    Timing,
    estimate_workload,
    load_device,
    workload_report,
)
from resource_estimator.devices.service import Service
from tests.helpers.compiler import A, B, C

GHZ = cirq.Circuit(
    cirq.ry(sympy.Symbol("t")).on(A), cirq.CNOT(A, B), cirq.CNOT(B, C), cirq.measure(A, B, C)
)


def test_time_and_price_account_for_shot_limit():
    service = Service(
        repetition_delay_ns=1e5, max_shots=1000, usd_per_shot=0.01, usd_per_execution=0.3
    )
    device = attrs.evolve(load_device("line:3"), service=service)
    tasks = [Task("many", GHZ, executions=4, shots=2500), Task("few", GHZ, shots=1000)]
    result = estimate_workload(tasks, device, timing=Timing(latency_ns=2e9))
    total, duration_ns = result.total, result.tasks[0].compiled.resources.duration_ns
    assert (total.executions, total.submissions, total.shots, total.cnots) == (5, 13, 11_000, 10)
    assert total.usd == pytest.approx(13 * 0.3 + 110)
    assert total.seconds == pytest.approx(26 + 11_000 * (1e5 + duration_ns) / 1e9)
    assert "113.90 USD" in workload_report(result)


@pytest.mark.parametrize(("optimize", "gate_count"), [(False, 3), (True, 1)])
def test_report_states_whether_gates_were_optimized(optimize, gate_count):
    circuit = cirq.Circuit(cirq.CNOT(A, B), cirq.CNOT(A, C), cirq.CNOT(A, B))
    result = estimate_workload([Task("redundant", circuit)], optimize=optimize)
    report = json.loads(workload_report(result, "json"))
    assert (report["optimize"], report["tasks"][0]["two_qubit_gates"]) == (optimize, gate_count)


def test_report_has_null_price_and_notes_default_delay():
    result = estimate_workload([Task("ghz", GHZ)], "line:3")
    report = json.loads(workload_report(result, "json"))
    assert report["total"]["usd"] is None
    assert (report["tasks"][0]["qubits"], report["tasks"][0]["two_qubit_gates"]) == (3, 2)
    assert any("assumed repetition delay of 250 us" in note for note in report["notes"])


@pytest.mark.parametrize(("device", "image_count"), [(None, 1), ("line:3", 2), ("heavy-hex:30", 2)])
def test_html_report_escapes_labels(device, image_count):
    page = workload_report(estimate_workload([Task("<b>$x^$", GHZ)], device), "html")
    assert page.count("<img") == image_count
    assert "<b>" not in page


@pytest.mark.parametrize("name", ["executions", "shots"])
@pytest.mark.parametrize("value", [0, 1.5, math.inf, "3"])
def test_invalid_task_count_is_rejected(name, value):
    with pytest.raises(ValueError, match=f"`{name}`.*got {value!r}"):
        Task("ghz", GHZ, **{name: value})


def test_empty_workload_is_rejected():
    with pytest.raises(ValueError, match="`tasks`"):
        estimate_workload([])


def test_oversized_task_raises_does_not_fit():
    with pytest.raises(DoesNotFitError):
        estimate_workload([Task("ghz", GHZ)], "line:2")
