"""What a run reports about its jobs. Importing it does not load Cirq."""

import datetime
from collections.abc import Sequence

import attrs


@attrs.frozen(kw_only=True)
class JobSummary:
    """One job that a provider accepted.

    Attributes:
        id: The provider's id.
        state: `submitted`, `finished`, `failed` or `cancelled`.
        reason: The provider's reason if any of its circuits has no counts; otherwise empty.
        circuit_count: The circuits that were sent.
        shots: Their total shots.
        seconds: The device time: as metered, or else as estimated.
        usd: The price of that usage at the provider's published rates; None if it has none.
        is_metered: Whether the provider reported `seconds`.
    """

    id: str
    state: str
    reason: str
    circuit_count: int
    shots: int
    seconds: float
    usd: float | None
    is_metered: bool


@attrs.frozen(kw_only=True)
class RunSummary:
    """Where circuits ran, and what they used. Under `local`, usage is what the device would need.

    Attributes:
        provider: `local`, `ibm`, `braket` or `google`.
        device_id: The provider's name of the device.
        calibration_date: Of the calibration that the circuits were compiled for, if known.
        jobs: In the order of submission.
    """

    provider: str
    device_id: str
    calibration_date: datetime.date | None
    jobs: Sequence[JobSummary] = attrs.field(repr=lambda jobs: f"<{len(jobs)} jobs>")

    @property
    def seconds(self) -> float:
        """The device time of all jobs."""
        return sum(job.seconds for job in self.jobs)

    @property
    def usd(self) -> float | None:
        """The price of all jobs; None if the provider publishes none."""
        prices = [job.usd for job in self.jobs if job.usd is not None]
        return sum(prices) if prices else None


class JobsPendingError(Exception):
    """Jobs are in the provider's queue, and `wait` is false. The same call continues the run.

    Attributes:
        run: All jobs so far.
    """

    def __init__(self, run: RunSummary) -> None:
        super().__init__(f"Jobs are pending on {run.device_id}.")
        self.run = run
