"""A provider's job limits, overheads and prices."""

from typing import Any, Literal

import attrs

type Provider = Literal["ibm", "braket", "google"]

# docs/reports.md gives the source of each value.
_PROVIDER_RULES: dict[Provider, dict[str, Any]] = {
    "ibm": {
        "max_shots_per_job": 10_000_000,
        "requires_equal_shots": True,
        "job_overhead_ns": 2e9,
        "latency_ns": 0.0,
        "usd_per_second": 1.6,
        "rates_date": "2026-09",
    },
    "braket": {
        "max_circuits_per_job": 1,  # A device with program sets states its own limits.
        "requires_equal_shots": True,
        "usd_per_job": 0.3,
        "rates_date": "2027-01",
    },
    "google": {
        "max_shots_per_job": 5_000_000,
        "max_circuits_per_job": 1000,  # Keeps a sweep of 2,000 symbols below the limit of 10 MB.
        "requires_equal_shots": True,
        "requires_single_template": True,
        "job_overhead_ns": 1.5e9,
        "latency_ns": 0.0,
        "rates_date": "2021",
    },
}


@attrs.frozen(kw_only=True)
class Service:
    """A provider's limits, overheads and prices. `None` means unknown or unlimited.

    Attributes:
        provider: Whose rules the values start from. "google" also selects Google's time model.
        min_shots: A circuit with fewer shots is sent with this many.
        max_shots: A circuit with more shots is sent several times.
        max_shots_per_job: The limit on the total shots of one job.
        max_circuits_per_job: The limit on the bound circuits of one job.
        requires_equal_shots: Whether all circuits of a job must have the same shots.
        requires_single_template: Whether a job is one sweep of one parameterized circuit.
        job_overhead_ns: Time per job.
        latency_ns: Time per circuit sent.
        repetition_delay_ns: Time after each shot.
        usd_per_job: Fee per job, which Braket calls a task.
        usd_per_execution: Fee per circuit sent.
        usd_per_shot: Price per shot.
        usd_per_second: Price per second, overheads included.
        rates_date: The date of the rates, as `YYYY`, `YYYY-MM` or `YYYY-MM-DD`.
    """

    provider: Provider | None = None
    min_shots: int | None = None
    max_shots: int | None = None
    max_shots_per_job: int | None = None
    max_circuits_per_job: int | None = None
    requires_equal_shots: bool = False
    requires_single_template: bool = False
    job_overhead_ns: float | None = None
    latency_ns: float | None = None
    repetition_delay_ns: float | None = None
    usd_per_job: float | None = None
    usd_per_execution: float | None = None
    usd_per_shot: float | None = None
    usd_per_second: float | None = None
    rates_date: str | None = None

    @classmethod
    def from_provider(cls, provider: Provider | None, **overrides: Any) -> Service:
        """Returns the provider's published rules, with the `overrides` that are not `None`."""
        rules = _PROVIDER_RULES[provider] if provider else {}
        return cls(provider=provider, **rules).override(**overrides)

    def override(self, **values: Any) -> Service:
        """Returns a copy with those of `values` that are not `None`."""
        return attrs.evolve(self, **{k: v for k, v in values.items() if v is not None})
