import pytest

from qkan_cirq import Scheme, error_budget, simulate
from resource_estimator import load_device
from tests.helpers.networks import SMALL_NETWORK, sample_rows


def test_budget_attributes_error_to_the_only_enabled_source():
    device = load_device("line:9").with_noise(error_2q=0.01)
    budget = error_budget(SMALL_NETWORK, sample_rows(400), device=device, scheme=Scheme())
    assert budget.two_qubit_gates == pytest.approx(budget.device)
    assert max(budget.one_qubit_gates, budget.relaxation, budget.readout) < 1e-9 < budget.device
    sampled = simulate(SMALL_NETWORK, sample_rows(400), device=device, scheme=Scheme(), seed=0)
    assert budget.total == pytest.approx(sampled.rms_error, rel=0.15)


def test_device_entry_is_the_infinite_shot_error():
    device = load_device("line:9").with_noise(error_2q=0.01, readout_error=0.02)
    budget = error_budget(SMALL_NETWORK, sample_rows(5), device=device, shots=100)
    expected = simulate(SMALL_NETWORK, sample_rows(5), device=device, shots=0).rms_error
    assert budget.device == pytest.approx(expected)


def test_mitigated_budget_has_no_gate_or_relaxation_error_under_readout_error_alone():
    device = load_device("line:9").with_noise(readout_error=(0.03, 0.07))
    budget = error_budget(
        SMALL_NETWORK, sample_rows(5), device=device, scheme=Scheme(), mitigate=True
    )
    assert max(budget.one_qubit_gates, budget.two_qubit_gates, budget.relaxation) < 1e-9
