"""The latency at which merged is faster than sequential."""

from collections.abc import Sequence

import attrs

from qkan_cirq.estimation.candidates import Candidate
from qkan_cirq.estimation.goal import SATURATION_FACTOR, Goal
from qkan_cirq.scheme import Strategy
from resource_estimator.costs.cost_model import Cost


@attrs.frozen(kw_only=True)
class Crossover:
    """The best merged and sequential candidates, and their forward passes at the same error.

    Attributes:
        error: The precision if both meet it; otherwise the larger error at equal shots.
        latency_ns: The latency above which merged is faster; `None` if it saves no submissions.
    """

    merged: Candidate
    sequential: Candidate
    error: float
    merged_cost: Cost
    sequential_cost: Cost
    latency_ns: float | None


def find_crossover(candidates: Sequence[Candidate], precision: float | None) -> Crossover | None:
    """`None` if either strategy is absent or noise-dominated, or the shots are infinite."""
    leaders, errors = [], []
    for strategy in Strategy.MERGED, Strategy.SEQUENTIAL:
        errors_by_candidate = {
            c: outcome.error.total
            for c in candidates
            if c.scheme.strategy is strategy and c.is_eligible and c.forecast
            if not c.is_noise_dominated
            and (outcome := c.at_equal_shots)
            and outcome.amortized_shots
        }
        if not errors_by_candidate:
            return None
        leaders.append(leader := min(errors_by_candidate, key=errors_by_candidate.__getitem__))
        errors.append(errors_by_candidate[leader])
    bias = max(c.forecast.bias for c in leaders if c.forecast)
    error = precision if precision and precision > bias else max(*errors, SATURATION_FACTOR * bias)
    advices = [c.compute_advice(Goal(precision=error)) for c in leaders if error]
    costs = [advice.outcome.forward_pass for advice in advices if advice]
    if not costs:
        return None
    return Crossover(
        merged=leaders[0],
        sequential=leaders[1],
        error=error,
        merged_cost=costs[0],
        sequential_cost=costs[1],
        latency_ns=leaders[0].cost_model.compute_break_even_latency_ns(*costs),
    )
