"""The sentences that precede an estimate's tables. Parameters are named in backticks."""

from collections.abc import Iterator

from qkan_cirq.estimation.candidates import Advice
from qkan_cirq.estimation.comparison import Comparison, Estimate
from qkan_cirq.reports.estimate.labels import format_name
from resource_estimator.reporting.formatting import (
    format_cost,
    format_count,
    format_duration,
    format_number,
    format_price,
)


def format_summary(result: Estimate) -> list[str]:
    if (advice := result.advice) is None:
        return [f"No recommendation. {_explain_absence(result)}"]
    cost, candidate = advice.cost, advice.candidate
    headline = f"Recommended on {candidate.device.name}: {format_name(candidate)}"
    if not cost.executions:
        return [f"{headline}. It runs no circuit: no weight multiplies an input."]
    answer = f"an RMS error of {format_number(advice.error.total)}"
    if advice.agreement is not None:
        answer += f" and {advice.agreement:.1%} agreement with the exact classes"
    headline += f", with {answer}" + ("." if cost.shots else " at infinite shots.")
    if cost.shots:
        price = "" if cost.usd is None else f", USD {format_price(cost.usd)}"
        headline += (
            f" For {format_count(result.row_count, 'row')} it takes "
            f"{format_duration(cost.seconds)}{price} and {format_count(cost.shots, 'shot')}."
        )
    std, scale = result.sample.output_std, ""
    if candidate.is_noise_dominated or (std and not result.goal.is_default):
        scale = f" The exact outputs have a standard deviation of {format_number(std)}"
        dominance = ", so this plan's bias dominates them at any number of shots"
        scale += dominance * candidate.is_noise_dominated + "."
    if advice.shortfall:
        return [advice.shortfall, headline + scale]
    return [headline, format_reason(result, advice) + scale]


def format_reason(result: Estimate, advice: Advice) -> str:
    """Explains why `advice` is recommended on its device."""
    reserve = advice.goal.describe_reserve(advice.cost)
    return advice.shortfall or f"It has {format_goal(result)}.{reserve}"


def format_goal(result: Estimate) -> str:
    goal = result.goal
    if goal.has_fixed_shots:
        return f"the lowest error with {format_shots(result)}"
    if goal.is_default:
        return "the lowest cost for the default precision, 5% of the outputs' standard deviation"
    targets, limits = [], []
    if goal.precision is not None:
        targets.append(f"an error of at most {format_number(goal.precision)}")
    if goal.agreement is not None:
        targets.append(f"{100 * goal.agreement:g}% agreement")
    if goal.max_cost is not None:
        limits.append(f"USD {format_price(goal.max_cost)}")
    if goal.max_time is not None:
        limits.append(format_duration(goal.max_time))
    objective = f"the lowest cost for {' and '.join(targets)}" if targets else "the lowest error"
    return f"{objective} within {' and '.join(limits)}" if limits else objective


def format_shots(result: Estimate) -> str:
    """Describes the requested shots, or else the default ones of the detailed tables."""
    config = result.featured.plan.config
    if config.shots is None:
        return f"{format_count(config.shots_per_row or 0, 'shot')} per row"
    if len(config.shots) > 1:
        return f"{':'.join(map(str, config.shots))} shots"
    shots = config.shots[0]
    return f"{format_count(shots, 'shot')} per execution" if shots else "infinite shots"


def format_details(result: Estimate) -> Iterator[str]:
    if (advice := result.advice) and advice.cost.shots:
        outcome = advice.outcome
        step = outcome.compute_total_cost(result.batch_size, has_calibration=False)
        costs = {
            "A forward pass of one row": outcome.forward_pass,
            f"A training step on {format_count(result.batch_size, 'row')}": step,
            "The data set": advice.cost,
            "Of that, calibration": outcome.calibration,
        }
        yield " ".join(f"{k} takes {format_cost(c)}." for k, c in costs.items() if c.executions)
    for comparison in result.comparisons:
        if text := _format_crossover(comparison):
            yield f"On {comparison.cost_model.device.name}, {text}"


def _explain_absence(result: Estimate) -> str:
    eligible = [candidate for candidate in result.rows if candidate.is_eligible]
    if any(candidate.fits for candidate in eligible):
        return "The registers are too wide for an error forecast. Set `group`."
    if eligible:
        # The narrowest, or of those within the device's size, the one with the fewest executions.
        closest = min(
            eligible, key=lambda c: (max(c.qubits, len(c.device.indices)), c.plan.execution_count)
        )
        return closest.reason or ""
    if result.rows[0].is_baseline:
        return "Rotation is the baseline without entanglement. Try `strategy='balanced'`."
    return "Every scheme takes a classical sign. Try `readout='hadamard'`."


def _format_crossover(comparison: Comparison) -> str | None:
    if (crossover := comparison.crossover) is None:
        is_dominated = [each.is_noise_dominated for each in comparison.references if each.forecast]
        if is_dominated[:2] == [True, False] and comparison.references[1].forecast:
            return "merged never overtakes sequential: noise dominates its outputs. Try `group`."
        return None
    if crossover.latency_ns is None:
        verdict = "merged saves no submissions over sequential, so latency does not favor it"
    elif crossover.latency_ns:
        latency = format_duration(crossover.latency_ns / 1e9)
        verdict = f"merged overtakes sequential at a latency of {latency}"
    else:
        verdict = "merged is faster than sequential at any latency"
    return (
        f"{verdict}. At {format_duration(comparison.cost_model.latency_ns / 1e9)}, a forward pass "
        f"with an error of {format_number(crossover.error)} takes "
        f"{format_duration(crossover.merged_cost.seconds)} with {format_name(crossover.merged)}, "
        f"and {format_duration(crossover.sequential_cost.seconds)} with "
        f"{format_name(crossover.sequential)}."
    )
