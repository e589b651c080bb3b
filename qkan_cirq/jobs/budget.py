"""Prices jobs, and decides whether they may be submitted."""

import logging
import math
from collections.abc import Callable, Iterable
from numbers import Real

from noise_models.errors import InputError
from qkan_cirq.backends.base import CircuitBatch
from qkan_cirq.backends.provider import Provider, ProviderError
from qkan_cirq.jobs.job_store import JobIntent, JobRecord, Limits, RunRecord
from resource_estimator.costs.cost_model import CircuitLoad, Cost, CostModel
from resource_estimator.reporting.formatting import format_count, format_duration

logger = logging.getLogger(__name__)

type Confirm = Callable[[str], bool] | None

# IBM stops a job at its limit and bills it, so a confirmed limit must exceed the estimate.
_CONFIRMED_FACTOR = 1.5
_MAX_JOB_COUNT = 100_000


def validate_cap(max_cost: float | None, max_time: float | None) -> Limits:
    for name, value in ("max_cost", max_cost), ("max_time", max_time):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"`{name}` must be a finite number >= 0, got {value!r}.")
    return Limits(usd=max_cost, seconds=max_time)


def estimate_batch_cost(batch: CircuitBatch) -> Cost:
    loads = [CircuitLoad(group.template.resources, group.shots) for group in batch]
    return CostModel(batch[0].template.device).estimate_cost(loads) if batch else Cost()


def sum_costs(jobs: Iterable[JobRecord | JobIntent]) -> Cost:
    jobs = list(jobs)
    prices = [job.usd for job in jobs if job.usd is not None]
    seconds = sum(job.seconds for job in jobs)
    return Cost(jobs=len(jobs), seconds=seconds, usd=sum(prices) if prices else None)


def sum_max_costs(jobs: Iterable[JobRecord]) -> Cost:
    """Counts a job at its time limit until the provider has reported its usage."""
    total = Cost()
    for job in jobs:
        limit = job.progress.max_seconds if job.progress.seconds is None else None
        total += Cost(seconds=job.seconds, usd=job.usd) * (limit / job.seconds if limit else 1)
    return total


def _format_usage(seconds: float, usd: float | None) -> str:
    return format_duration(seconds) + ("" if usd is None else f" and {usd:,.2f} USD")


class Budget:
    """Holds the total of a run's jobs below the limits in `run`, which a confirmation replaces."""

    def __init__(self, run: RunRecord, provider: Provider, confirm: Confirm) -> None:
        self.run, self._provider, self._confirm = run, provider, confirm
        self._is_announced = False

    def authorize_cost(self, spent: Cost, remaining: Cost) -> None:
        """Raises `InputError` unless the run may add `remaining` to `spent`."""
        estimate = (
            f"{_format_usage(remaining.seconds, remaining.usd)} in "
            f"{format_count(remaining.jobs, 'job')} on {self.run.device_id}"
        )
        if spent.jobs:
            estimate += f", after {_format_usage(spent.seconds, spent.usd)} for earlier jobs"
        total, cap = spent + remaining + self._get_rounding_margin(remaining), self.run.cap
        if not self._is_announced:
            self._is_announced = True
            suffix = "" if self._provider.is_paid else " It is simulated, and nothing is charged."
            logger.info("Estimate: %s.%s", estimate, suffix)
            if cap.usd is not None and total.usd is None:
                logger.warning("The device has no published price, so only a time cap applies.")
        if remaining.jobs > _MAX_JOB_COUNT:
            raise InputError(
                f"The run needs {estimate}; the limit is {_MAX_JOB_COUNT:,} jobs. Reduce `shots` "
                "or the rows."
            )
        if excess := _describe_excess(total, cap):
            raise InputError(
                f"The run needs {estimate}. {excess} Raise that cap, or reduce `shots` or the rows."
            )
        if not self._provider.is_paid or self._get_limits(total) is cap:
            return
        if self.run.confirmed.seconds is None or _describe_excess(total, self.run.confirmed):
            allowed = total + remaining * (_CONFIRMED_FACTOR - 1)
            limit = _format_usage(allowed.seconds, allowed.usd)
            question = f"Submit {estimate}, up to a total of {limit}?"
            if not (self._confirm and self._confirm(question)):
                options = "`max_time`" if total.usd is None else "`max_cost` or `max_time`"
                raise InputError(f"The run needs {estimate}. To allow that, set {options}.")
            confirmed = Limits(usd=allowed.usd, seconds=allowed.seconds)
            self.run = self.run.model_copy(update={"confirmed": confirmed})

    def allot_seconds(self, planned: list[JobRecord], other: Cost, later: Cost) -> list[int | None]:
        """Divides what `other` and `later` jobs leave of the limits among the `planned` jobs."""
        cost = sum_costs(planned)
        total = other + cost + later + self._get_rounding_margin(later)
        limits = self._get_limits(total)
        slacks = [] if limits.seconds is None else [limits.seconds - total.seconds]
        if limits.usd is not None and total.usd and cost.usd:
            slacks.append((limits.usd - total.usd) * cost.seconds / cost.usd)
        if not (self._provider.takes_time_limit and slacks):
            return [None] * len(planned)
        minimums = [math.ceil(job.seconds) for job in planned]
        if _describe_excess(other + cost * (sum(minimums) / cost.seconds), limits):
            raise ProviderError(
                "The provider has not reported the usage of all earlier jobs, which may be up to "
                f"{_format_usage(other.seconds, other.usd)}. Repeat the command once it has, or "
                "raise `max_cost` or `max_time`."
            )
        # Later jobs keep a share, because these may be unmetered when they are submitted.
        share = max(0.5, cost.seconds / (cost.seconds + later.seconds))
        slack = share * max(0, min(slacks) + cost.seconds - sum(minimums))
        return [minimum + int(slack * minimum / sum(minimums)) for minimum in minimums]

    def _get_limits(self, total: Cost) -> Limits:
        cap = self.run.cap
        is_effective = cap.seconds is not None or None not in (cap.usd, total.usd)
        return cap if is_effective else self.run.confirmed

    def _get_rounding_margin(self, cost: Cost) -> Cost:
        """A job's time limit is its estimate, rounded up to whole seconds."""
        if not (self._provider.takes_time_limit and cost.seconds):
            return Cost()
        return Cost(seconds=cost.jobs, usd=cost.usd and cost.usd * cost.jobs / cost.seconds)


def _describe_excess(total: Cost, limits: Limits) -> str:
    for name, amount, limit, unit in (
        ("max_cost", total.usd, limits.usd, "USD"),
        ("max_time", total.seconds, limits.seconds, "s"),
    ):
        if amount is not None and limit is not None and amount > limit * (1 + 1e-9):
            required = math.ceil(amount * 100) / 100
            return f"That requires `{name}` of at least {required:.2f} {unit}, got {limit:g}."
    return ""
