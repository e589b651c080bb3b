import pytest


@pytest.fixture(autouse=True)
def defer_references(monkeypatch):
    """Few of these tests read the reference rows, so they are forecast only on access."""
    monkeypatch.setattr("qkan_cirq.estimation.comparison._forecast_first_screen", lambda _: None)
