"""Stored ids, seeds, keys and numbers equal those of the first release."""

import json

import attrs
import pytest

from qkan_cirq.execution import config, inference
from qkan_cirq.execution.planning import plan_network
from qkan_cirq.mitigation.pipeline import VERSION_1_STAGE_NAMES, get_stages
from resource_estimator import load_device
from resource_estimator.devices import registry
from tests.compatibility.scenarios import SCENARIOS, SNAPSHOTS


def list_differences(actual, expected, path=""):
    """Compares JSON data. `actual` may have additional keys, and a value where `None` was."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                yield from list_differences(actual[key], value, f"{path}/{key}")
            else:
                yield f"{path}/{key} is missing"
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from list_differences(*pair, f"{path}/{index}")
    elif isinstance(expected, float):
        if actual != pytest.approx(expected, rel=1e-6, abs=1e-6):
            yield f"{path} is {actual!r}, expected {expected!r}"
    elif expected is not None and actual != expected:
        yield f"{path} is {actual!r}, expected {expected!r}"


@pytest.mark.parametrize(
    ("group", "name"),
    [
        pytest.param(group, name, marks=[pytest.mark.slow] if group == "reproduce" else [])
        for group, scenarios in SCENARIOS.items()
        for name in scenarios
    ],
)
def test_scenario_matches_snapshot(group, name, tmp_path, monkeypatch):
    if name == "merged-mitigated-torino":
        # Corrected errors select other qubits, so this pins the circuits for the release's values.
        device = load_device("ibm_torino").without_corrections()
        monkeypatch.setattr(registry, "_load_named_device", lambda name: device)
    # New runs twirl. These pin the release's stages, with which its stored files continue.
    stages = get_stages(VERSION_1_STAGE_NAMES)
    if "mitigated" in name:
        monkeypatch.setattr(config, "select_mitigation", lambda *arguments: stages)
    if (group, name) == ("checkpoint", "shots"):
        # Only the finished model's scores are a new run. Training must restore its own stages.
        def plan_released_stages(weights, options, row_count):
            return plan_network(weights, attrs.evolve(options, mitigation=stages), row_count)

        monkeypatch.setattr(inference, "plan_network", plan_released_stages)
    expected = json.loads((SNAPSHOTS / f"{group}.json").read_text(encoding="utf-8"))[name]
    actual = json.loads(json.dumps(SCENARIOS[group][name](tmp_path)))
    differences = list(list_differences(actual, expected))
    assert not differences, "\n".join(differences[:20])


@pytest.mark.parametrize("actual", [{}, {"a": [1.001, "x"]}, {"a": [1.0, "y"]}, {"a": [1.0]}])
def test_comparison_detects_changes(actual):
    assert len(list(list_differences(actual, {"a": [1.0, "x"]}))) == 1
