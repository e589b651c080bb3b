"""What the search optimizes, and the one score by which it compares plans."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.estimation.error_forecast import OutputError
from qkan_cirq.validators import require_number
from resource_estimator.costs.cost_model import Cost

# The precision without a goal, as a fraction of the exact outputs' standard deviation.
DEFAULT_RELATIVE_PRECISION = 0.05
# Shots stop at this multiple of the infinite-shot loss, since more would gain almost nothing.
SATURATION_FACTOR = 1.05

# The forecast has sampling error, so the target is slightly below the requested loss.
_SAFETY_FACTOR = 0.99
# Where the loss is minimized, twice the expense must lower it by 3.5%.
_EXPENSE_EXPONENT = 0.1
# Where no plan is within the budget, twice the loss must lower the expense by 7%.
_LOSS_EXPONENT = 0.1
_VIOLATION_PENALTY = 1e4
_MAX_LOSS = 1e130
_validate_positive = require_number("a finite number > 0", lambda value: value > 0)


@attrs.frozen(kw_only=True)
class Goal:
    """A target for the outputs, a budget for the data set, both, or neither if shots are fixed.

    Attributes:
        precision: The maximum RMS error, in the outputs' units.
        agreement: The minimum fraction of rows whose class equals the exact model's.
        max_cost: In US dollars.
        max_time: In seconds of device time.
        is_default: Whether nothing was requested, so that `precision` is the default.
        reserved_seconds: What each job takes from the budget, beyond its estimated time.
    """

    precision: float | None = attrs.field(default=None, validator=_validate_positive)
    agreement: float | None = attrs.field(
        default=None,
        validator=require_number("a fraction in (0, 1), such as 0.99", lambda v: 0 < v < 1),
    )
    max_cost: float | None = attrs.field(default=None, validator=_validate_positive)
    max_time: float | None = attrs.field(default=None, validator=_validate_positive)
    is_default: bool = False
    reserved_seconds: float = 0.0

    @property
    def has_target(self) -> bool:
        return self.precision is not None or self.agreement is not None

    @property
    def has_budget(self) -> bool:
        return self.max_cost is not None or self.max_time is not None

    @property
    def has_fixed_shots(self) -> bool:
        return not (self.has_target or self.has_budget)

    def compute_loss(self, error: OutputError) -> float:
        """Returns a value that is at most 1 if the target is met; without one, the RMS error."""
        losses = [] if self.precision is None else [error.total / self.precision]
        if self.agreement is not None and error.agreement is not None:
            losses.append((1 - error.agreement) / (1 - self.agreement))
        return min(max(losses, default=error.total), _MAX_LOSS)

    def compute_expense(self, cost: Cost) -> float:
        """Returns the fraction of the budget; without one, the price, or else the time."""
        limits = (cost.usd or 0.0, self.max_cost), (cost.seconds, self.max_time)
        factor = 1 + (cost.seconds and self.reserved_seconds * cost.jobs / cost.seconds)
        fractions = [factor * value / limit for value, limit in limits if limit]
        return max(fractions, default=cost.usd or cost.seconds)

    def is_within_budget(self, cost: Cost) -> bool:
        return not self.has_budget or self.compute_expense(cost) <= 1

    def describe_reserve(self, cost: Cost) -> str:
        seconds = self.has_budget * self.reserved_seconds * cost.jobs
        text = f" The budget also covers {seconds:,.0f} s for rounding up the jobs' time limits."
        return text if seconds else ""

    def describe_shortfall(self, error: OutputError, limit: OutputError, cost: Cost) -> str | None:
        """`None` if a plan meets the goal. `limit` is its error at infinite shots."""
        budget = _join_parameters(max_cost=self.max_cost, max_time=self.max_time)
        if not self.is_within_budget(cost):
            price = "" if cost.usd is None else f" and USD {cost.usd:,.2f}"
            return (
                f"No plan stays within {budget}. This is the closest, at "
                f"{cost.seconds:,.1f} s{price}.{self.describe_reserve(cost)} Raise the budget, or "
                "measure fewer rows."
            )
        if not self.has_target or self.compute_loss(error) <= 1:
            return None
        target = _join_parameters(precision=self.precision, agreement=self.agreement)
        target = f"the default precision ({self.precision:.3g})" if self.is_default else target
        cause = f"Within {budget}, no plan" if budget else "No feasible number of shots"
        if self.compute_loss(limit) > max(1, self.compute_loss(error) / 1.1):
            cause = "Because of the device's bias, no plan"
        result = f"an error of {error.total:.3g}"
        if self.agreement is not None:
            result = f"an agreement of {error.agreement:.4g} and {result}"
        return f"{cause} meets {target}. This is the closest, with {result}."

    def compute_target_loss(self, min_loss: ArrayLike) -> Floats:
        """Returns the loss at which to stop adding shots, given the loss at infinite shots."""
        min_loss = np.asarray(min_loss)
        is_reachable = (min_loss < 1) & (not self.has_budget)
        reachable = np.maximum(_SAFETY_FACTOR, (1 + min_loss) / 2)
        return np.where(is_reachable, reachable, SATURATION_FACTOR * min_loss)

    def compute_score(self, loss: ArrayLike, expense: ArrayLike) -> Floats:
        """Lower is better. A difference is the logarithm of a ratio of expenses or variances."""
        log_loss, log_expense = (np.log(np.maximum(each, 1e-100)) for each in (loss, expense))
        by_loss = 2 * log_loss + _EXPENSE_EXPONENT * log_expense
        if self.has_budget:
            by_expense = log_expense + _LOSS_EXPONENT * log_loss
            return np.where(log_expense <= 0, by_loss, by_expense + _VIOLATION_PENALTY)
        if self.has_target:
            return np.where(log_loss <= 0, log_expense, by_loss + _VIOLATION_PENALTY)
        return by_loss


def _join_parameters(**values: float | None) -> str:
    units = {"max_cost": " USD", "max_time": " s"}
    return " and ".join(f"`{k}` ({v:g}{units.get(k, '')})" for k, v in values.items() if v)
