"""The shots with which one scheme best serves a goal."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.estimation.error_forecast import ErrorForecast, ShotAllocation, replace_shots
from qkan_cirq.estimation.goal import Goal
from qkan_cirq.execution.config import ExecutionConfig
from resource_estimator.costs.cost_model import Cost, CostModel

MAX_ADVISED_SHOTS = 10**12

# A longer list is impractical on a command line, so shots are then listed by layer.
_MAX_LISTED_EXECUTION_COUNT = 32
_MIN_GAIN = 1.02
_ALIGNMENT_ITERATION_COUNT = 80
_ALIGNMENT_PERIOD = 10
_MAX_DISCARDED_FRACTION = 0.03  # Of an execution's shots, when they are split among twirls.
# With fewer shots, an estimator's noise is too far from normal for the forecast.
_MIN_SHOTS = 16
_MIN_LINEAR_SHOTS = 4
# Sensitivities hold to first order only, so each execution gets this fraction of the mean shots.
_MIN_WEIGHT = 0.02
_INITIAL_SHOTS = 1000
_MAX_STEP_COUNT = 4  # Then the root is bisected.
_LOG_TOLERANCE = 0.01

# Maps the shots of the largest execution to those of each layer, a scalar or `[execution]`.
type _ShotBuilder = Callable[[float], list[Floats]]


def get_min_shots(config: ExecutionConfig) -> int:
    """Returns the fewest shots that are advised. Each twirl gets the provider's minimum."""
    min_shots = _MIN_LINEAR_SHOTS if config.scheme.strategy.fills_chip else _MIN_SHOTS
    return max(min_shots, config.transforms.twirl_count * (config.device.service.min_shots or 1))


def compute_shot_weights(variances: Floats, rates: Floats) -> Floats:
    """Returns the ratios of shots that minimize `variances / shots` for a sum of `rates * shots`.

    The last axis is summed over. The result has a maximum of 1 along it.
    """
    rates = np.maximum(rates, 1e-100)
    weights = np.sqrt(variances / rates)
    mean = np.sum(weights * rates, axis=-1, keepdims=True) / rates.sum(axis=-1, keepdims=True)
    weights = np.maximum(weights, np.maximum(_MIN_WEIGHT * mean, 1e-100))
    return weights / weights.max(axis=-1, keepdims=True)


def round_shots(shots: float, config: ExecutionConfig) -> int:
    """Rounds up to three significant digits, and to equal parts for the twirls."""
    unit = math.lcm(10 ** max(0, int(math.log10(shots)) - 2), config.transforms.twirl_count)
    return math.ceil(shots / unit - 1e-9) * unit


@attrs.frozen(eq=False)
class ShotOptimizer:
    """Scales the first-order optimal ratios of shots, on the full forecast and the true cost."""

    forecast: ErrorForecast
    cost_model: CostModel
    goal: Goal
    compute_cost: Callable[[ShotAllocation], Cost]

    def optimize_shots(self) -> tuple[int, ...]:
        """Returns a `shots` argument for `simulate`: the closest one, if the goal is infeasible."""
        plan = self.forecast.plan
        if not plan.execution_count:
            return (get_min_shots(plan.config),)
        variances, rates = self.forecast.compute_execution_variances(), self._list_shot_rates()
        totals = [np.array([each.sum() for each in values]) for values in (variances, rates)]
        by_layer = list(compute_shot_weights(*totals))
        shots = self._scale_shots(functools.partial(self._round_weights, by_layer))
        variance, expense = np.sum(totals[0] / shots) or 1.0, self._compute_expense(shots)
        alternatives: list[_ShotBuilder] = [
            lambda scale: self._align_calibration(self._round_weights(by_layer, scale))
        ]
        # A list with as many entries as there are layers is always read by layer.
        if len(plan.layers) < plan.execution_count <= _MAX_LISTED_EXECUTION_COUNT:
            flat = compute_shot_weights(np.hstack(variances), np.hstack(rates))
            weights = np.split(flat, np.cumsum(list(map(len, rates)))[:-1])
            alternatives.append(functools.partial(self._round_weights, weights))
        allocations, scale = [shots], np.max(shots)
        for build_shots in alternatives:
            # The forecast is slow, so the first-order variance screens each alternative.
            pairs = zip(variances, build_shots(scale), strict=True)
            ratio = sum(np.sum(each / count) for each, count in pairs) / variance
            if _MIN_GAIN * self._compute_expense(build_shots(scale * ratio)) < expense:
                allocations.append(self._scale_shots(build_shots))
        if len(allocations) > 1:
            shots = min(allocations, key=self._compute_score)
        listed = tuple(map(int, np.hstack(shots)))
        return listed[:1] if len(set(listed)) == 1 else listed

    def _align_calibration(self, shots: list[Floats]) -> list[Floats]:
        """Gives the first layer the shots of its calibration circuits, so that they share a job."""
        plan, first = self.forecast.plan, float(shots[0])
        aligned: list[Any] = list(shots)
        config, twirl_count = plan.config, plan.config.transforms.twirl_count
        if len(shots) == 1 or not self.cost_model.service.requires_equal_shots:
            return shots
        for iteration in range(1, _ALIGNMENT_ITERATION_COUNT):
            count = int(replace_shots(plan, aligned).calibration_shots.max(initial=0))
            if not max(get_min_shots(config), first / 4) <= count <= 4 * first:
                break
            if count == aligned[0] and count % twirl_count <= _MAX_DISCARDED_FRACTION * count:
                return aligned
            # Calibration shots are a sawtooth function, which has no fixed point for some totals.
            if count == aligned[0] or iteration % _ALIGNMENT_PERIOD == 0:
                aligned[-1] = round_shots(_MIN_GAIN * float(aligned[-1]), config)
            aligned[0] = count
        return shots

    def _list_shot_rates(self) -> list[Floats]:
        """Returns the expense `[execution]` of one more shot, for each layer."""
        rates = []
        for layer in self.forecast.plan.layers:
            counts = layer.execution_counts_by_size
            templates = (layer.get_templates(size)[0] for size in counts)
            costs = (self.cost_model.estimate_rates(t.resources).per_shot for t in templates)
            by_size = np.fromiter(map(self.goal.compute_expense, costs), float)
            rates.append(by_size.repeat(np.fromiter(counts.values(), int)))
        return rates

    def _scale_shots(self, build_shots: _ShotBuilder) -> list[Floats]:
        forecast, goal = self.forecast, self.goal
        low, high = math.log(get_min_shots(forecast.plan.config)), math.log(MAX_ADVISED_SHOTS)
        start = math.log(_INITIAL_SHOTS)
        if goal.has_budget:
            start = high = self._find_budget_limit(build_shots, low, high)
        min_loss = goal.compute_loss(forecast.limit)
        target = float(goal.compute_target_loss(min_loss))

        compute_loss = functools.cache(
            lambda shots: goal.compute_loss(forecast.compute_error(shots))
        )

        def compute_log_excess(log_shots: float) -> float:
            shots = tuple(tuple(np.ravel(each)) for each in build_shots(math.exp(log_shots)))
            excess = compute_loss(shots) ** 2 - min_loss**2
            allowed = max(target**2 - min_loss**2, 1e-300)
            return math.log(max(excess, 1e-4 * allowed)) - math.log(allowed)

        log_shots = _find_root(compute_log_excess, start, low, high) if target else high
        return build_shots(math.exp(log_shots))

    def _find_budget_limit(self, build_shots: _ShotBuilder, low: float, high: float) -> float:
        """Bisects on rounded shots, since the cost is a step function."""
        while high - low > _LOG_TOLERANCE:
            middle = (low + high) / 2
            is_affordable = self._compute_expense(build_shots(math.exp(middle))) <= 1
            low, high = (middle, high) if is_affordable else (low, middle)
        return low

    def _round_weights(self, weights: list[Floats], scale: float) -> list[Floats]:
        config = self.forecast.plan.config
        limits = get_min_shots(config), MAX_ADVISED_SHOTS
        round_each = np.vectorize(lambda shots: round_shots(shots, config), otypes=[np.int64])
        return [round_each(np.clip(each * scale, *limits)) for each in weights]

    def _compute_score(self, shots: ShotAllocation) -> float:
        loss = self.goal.compute_loss(self.forecast.compute_error(shots))
        return float(self.goal.compute_score(loss, self._compute_expense(shots)))

    def _compute_expense(self, shots: ShotAllocation) -> float:
        return self.goal.compute_expense(self.compute_cost(shots))


def _find_root(function: Callable[[float], float], start: float, low: float, high: float) -> float:
    """Returns the first point in `[low, high]` where a step function is at most 0; else `high`.

    Each step assumes a slope of -1, which the logarithms of variance and shots nearly have.
    """
    point, is_low_tested, is_high_tested = min(max(start, low), high), False, False
    for iteration in itertools.count():
        if (value := function(point)) > 0:
            low, is_low_tested = point, True
        else:
            high, is_high_tested = point, True
        if high - low <= _LOG_TOLERANCE or -_LOG_TOLERANCE <= value <= 0:
            break
        point = min(max(point + value + _LOG_TOLERANCE / 2, low), high)
        is_repeated = (point == low and is_low_tested) or (point == high and is_high_tested)
        if is_repeated or iteration >= _MAX_STEP_COUNT:
            point = (low + high) / 2
    return high
