"""A scheme on a device, with its cost and error for any shot allocation."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, final

import attrs
import numpy as np

from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.estimation.error_forecast import (
    ErrorForecast,
    OutputError,
    ShotAllocation,
    replace_shots,
)
from qkan_cirq.estimation.fault_tolerance import FaultTolerantResources, estimate_plan_resources
from qkan_cirq.estimation.goal import Goal
from qkan_cirq.estimation.input_sample import InputSample
from qkan_cirq.estimation.layer_analysis import NetworkAnalysis
from qkan_cirq.estimation.run_cost import estimate_layer_costs
from qkan_cirq.estimation.shot_allocation import ShotOptimizer, get_min_shots, round_shots
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.execution.shot_allocation import LayerShots, expand_shots
from qkan_cirq.scheme import Scheme
from resource_estimator.costs.cost_model import Cost, CostModel
from resource_estimator.devices.device import Device

_NOISE_DOMINATED_FRACTION = 0.9
_SCALING_ITERATION_COUNT = 12
_CURVE_FACTORS = 10 ** (np.arange(-6, 9) / 4)


@final
@attrs.frozen(kw_only=True, eq=False)
class Outcome:
    """Estimated cost and RMS output error for a shot allocation.

    Attributes:
        error: The forecast error.
        amortized_shots: The shots per row of the data set, calibration included.
        row_count: The size of the data set.
    """

    error: OutputError
    amortized_shots: float
    row_count: int
    _estimate_layer_costs: Callable[..., list[Cost]] = attrs.field(repr=False)

    @functools.cached_property
    def layers(self) -> tuple[Cost, ...]:
        """The cost of each layer for one row that runs alone, without calibration."""
        return tuple(self._estimate_layer_costs(1, has_calibration=False))

    @property
    def forward_pass(self) -> Cost:
        """The sum of `layers`."""
        return sum(self.layers, Cost())

    @functools.cached_property
    def calibration(self) -> Cost:
        """What the calibration circuits, which run once, add to the cost of the data set."""
        data_cost = self.compute_total_cost(self.row_count, has_calibration=False)
        return self.compute_total_cost(self.row_count) + data_cost * -1

    def compute_total_cost(self, row_count: int, *, has_calibration: bool = True) -> Cost:
        """Returns the cost of one run on `row_count` rows, which share their jobs."""
        return sum(self._estimate_layer_costs(row_count, has_calibration=has_calibration), Cost())


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Candidate:
    """One scheme on one device. If it does not fit, its analysis and outcomes are `None`.

    Attributes:
        plan: Its encodings and the requested shots.
        cost_model: The device's timing and prices.
        sample: The weights and input rows.
        goal: What `advice` optimizes.
        analysis: Its compiled circuits and error forecast.
        reason: Why it does not fit, or why its calibration cannot be applied.
    """

    plan: NetworkPlan
    cost_model: CostModel
    sample: InputSample
    goal: Goal
    analysis: NetworkAnalysis | None
    reason: str | None
    _get_equal_shots: Callable[[], int]
    _advices: dict[Goal, Advice] = attrs.field(factory=dict, init=False)

    def __repr__(self) -> str:
        return f"Candidate(device={self.device.name!r}, options={self.options!r}, fits={self.fits})"

    @property
    def scheme(self) -> Scheme:
        return self.plan.config.scheme

    @property
    def device(self) -> Device:
        return self.cost_model.device

    @property
    def min_shots(self) -> int:
        """The provider's minimum for an execution."""
        return self.device.service.min_shots or 1

    @property
    def mitigate(self) -> bool:
        """Whether it has more mitigation than its scheme implies on the device."""
        implied = ExecutionConfig.from_options(device=self.device, scheme=self.scheme).mitigation
        return self.plan.config.mitigation != implied

    @property
    def options(self) -> str:
        """The command-line options that select its circuits."""
        return self.scheme.options + (" --mitigate" if self.mitigate else "")

    @property
    def fits(self) -> bool:
        return self.analysis is not None

    @property
    def is_baseline(self) -> bool:
        """Whether it is the baseline without entanglement."""
        return self.scheme.strategy.is_baseline

    @property
    def is_eligible(self) -> bool:
        """Whether its scheme may be recommended."""
        return not (self.is_baseline or self.scheme.readout.classical_sign)

    @property
    def is_noise_dominated(self) -> bool:
        """Whether its bias is about that of outputs that are independent of the inputs."""
        if (forecast := self.forecast) is None:
            return False
        return forecast.bias >= _NOISE_DOMINATED_FRACTION * forecast.sample.output_std > 0

    @property
    def forecast(self) -> ErrorForecast | None:
        """`None` if it does not fit, or its registers are too wide for a reliable forecast."""
        return self.analysis.forecast if self.analysis else None

    @functools.cached_property
    def templates(self) -> list[CircuitTemplate]:
        """The distinct templates of all layers."""
        layers = self.analysis.templates if self.analysis else []
        return list(dict.fromkeys(template for layer in layers for template in layer))

    @property
    def largest_template(self) -> CircuitTemplate | None:
        return find_largest_template(self.templates)

    @functools.cached_property
    def fault_tolerant_resources(self) -> FaultTolerantResources | None:
        """At the advised shots, or else the requested ones; `None` if it does not fit."""
        plan, network, row = (self.advice or self).plan, self.sample.network, self.sample.inputs[:1]
        return estimate_plan_resources(plan, network, row) if self.fits else None

    @property
    def qubits(self) -> int:
        """The qubit count of its largest circuit; a lower bound if it does not fit."""
        if self.fits:
            return max((template.resources.qubits for template in self.templates), default=0)
        return max(p.encoding.readout.width * p.register_count for p in self.plan.layers)

    @functools.cached_property
    def at_shots(self) -> Outcome | None:
        """The outcome of the requested shots, or else of the default shots of `simulate`."""
        return self.evaluate_shots(self.plan.shots)

    @functools.cached_property
    def at_equal_shots(self) -> Outcome | None:
        """The outcome of `Estimate.equal_shots`."""
        return self.evaluate_shots(self.distribute_shots(self._get_equal_shots()))

    @functools.cached_property
    def advice(self) -> "Advice | None":  # noqa: UP037 - attrs evaluates this annotation.
        """Its best shots for the goal; `None` without a forecast."""
        advice = solve_goal(self.goal, self.compute_advice)
        return advice and attrs.evolve(advice, goal=self.goal)

    @property
    def advised_shots(self) -> list[int] | None:
        """The `shots` argument that meets the goal, if there is one and the shots are not fixed."""
        if self.goal.has_fixed_shots or not (self.advice and self.advice.is_goal_met):
            return None
        return list(self.advice.shots or ())

    @property
    def at_advised_shots(self) -> Outcome | None:
        """The outcome of `advised_shots`."""
        return self.advice.outcome if self.advised_shots and self.advice else None

    def compute_advice(self, goal: Goal) -> Advice | None:
        """Returns its best shots for a stage of `solve_goal`; `None` without a forecast."""
        if self.forecast and goal not in self._advices:
            shots, allocation = self.plan.config.shots, self.plan.shots
            if not goal.has_fixed_shots:
                optimizer = ShotOptimizer(self.forecast, self.cost_model, goal, self.compute_cost)
                shots = optimizer.optimize_shots()
                allocation = self.expand_shots(shots)
            if outcome := self.evaluate_shots(allocation):
                self._advices[goal] = Advice(
                    candidate=self, goal=goal, shots=shots, outcome=outcome
                )
        return self._advices.get(goal)

    def expand_shots(self, shots: Sequence[int] | None) -> LayerShots:
        """Returns each layer's `[execution]` for a `shots` argument; for `None`, as planned."""
        counts = [layer.execution_count for layer in self.plan.layers]
        return self.plan.shots if shots is None else expand_shots(shots, counts)

    def compute_cost(self, shots: ShotAllocation) -> Cost:
        plan, templates = replace_shots(self.plan, shots), self.analysis and self.analysis.templates
        costs = estimate_layer_costs(plan, self.cost_model, plan.row_count, templates=templates)
        return sum(costs, Cost())

    def evaluate_shots(self, shots: ShotAllocation) -> Outcome | None:
        """Returns the outcome of `shots`; `None` if the scheme does not fit."""
        if self.analysis is None:
            return None
        plan, templates = replace_shots(self.plan, shots), self.analysis.templates
        error = OutputError(shot_noise=math.nan, bias=math.nan, total=math.nan)
        if self.forecast:
            error = self.forecast.compute_error(self._raise_to_minimum(shots))
        return Outcome(
            error=error,
            amortized_shots=self.compute_amortized_shots(shots),
            row_count=plan.row_count,
            estimate_layer_costs=functools.partial(
                estimate_layer_costs, plan, self.cost_model, templates=templates
            ),
        )

    def compute_amortized_shots(self, shots: ShotAllocation) -> float:
        """Returns the shots per row of the data set, calibration included."""
        plan = replace_shots(self.plan, shots)
        data_shots = np.hstack(self._raise_to_minimum(plan.shots)).sum(dtype=float)
        if not self.templates:  # Calibration cannot be planned for circuits that do not fit.
            return float(data_shots)
        calibration_shots = len(self.templates) * plan.calibration_shots.sum(dtype=float)
        return float(data_shots + calibration_shots / plan.row_count)

    def _raise_to_minimum(self, shots: ShotAllocation) -> ShotAllocation:
        """Returns the shots that are sent. Infinite shots, 0, stay 0."""
        return [np.maximum(each, self.min_shots * np.sign(each)) for each in shots]

    def distribute_shots(self, total: float) -> ShotAllocation:
        """Splits `total` amortized shots evenly, or as planned if `shots_per_row` is set."""
        if not total or not self.plan.execution_count:
            return [0] * len(self.plan.layers)
        shots: ShotAllocation = self.plan.shots
        if self.plan.config.shots_per_row is None:
            shots = [total / self.plan.execution_count] * len(shots)
        # Calibration shots can be a nonlinear function of the data shots.
        for _ in range(_SCALING_ITERATION_COUNT):
            scale = total / self.compute_amortized_shots(shots)
            shots = [np.maximum(np.multiply(layer_shots, scale), 1.0) for layer_shots in shots]
        return shots


class CurvePoint(NamedTuple):
    """The RMS error, the agreement and the data set's cost for a `shots` argument."""

    shots: tuple[int, ...]
    error: float
    agreement: float | None
    cost: Cost


@final
@attrs.frozen(kw_only=True, eq=False)
class Advice:
    """A scheme with its shots. All its figures are for those shots.

    Attributes:
        candidate: The scheme, its device and its circuits.
        goal: What the shots were chosen for.
        shots: The `shots` argument; `None` if the caller has fixed `shots_per_row`.
        outcome: The costs of a forward pass, of each layer and of calibration.
    """

    candidate: Candidate
    goal: Goal
    shots: tuple[int, ...] | None
    outcome: Outcome = attrs.field(repr=False)

    @property
    def mitigate(self) -> bool:
        """The `mitigate` argument."""
        return self.candidate.mitigate

    @property
    def options(self) -> str:
        """The options that `simulate`, `export` and `run` take, apart from the device."""
        if self.shots is None:
            shots_per_row = self.candidate.plan.config.shots_per_row
            return f"{self.candidate.options} --shots-per-row {shots_per_row}"
        return f"{self.candidate.options} --shots {':'.join(map(str, self.shots))}"

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that `simulate`, `export_circuits` and `run` take."""
        config = self.candidate.plan.config
        shots = {"shots": self.shots} if self.shots else {"shots_per_row": config.shots_per_row}
        return {"device": config.device, "scheme": config.scheme, "mitigate": self.mitigate} | shots

    @property
    def plan(self) -> NetworkPlan:
        """The candidate's plan with these shots."""
        return replace_shots(self.candidate.plan, self.candidate.expand_shots(self.shots))

    @property
    def error(self) -> OutputError:
        """The forecast RMS error of the outputs."""
        return self.outcome.error

    @property
    def agreement(self) -> float | None:
        """For a classifier, the forecast fraction of classes that equal the exact model's."""
        return self.error.agreement

    @functools.cached_property
    def cost(self) -> Cost:
        """The cost of the data set, calibration included."""
        return self.outcome.compute_total_cost(self.outcome.row_count)

    @property
    def is_goal_met(self) -> bool:
        """Whether it meets the target and the budget. Otherwise it is the closest plan."""
        return self.shortfall is None

    @property
    def shortfall(self) -> str | None:
        """If the goal is not met, a statement of why, and of what this plan achieves instead."""
        forecast = self.candidate.forecast
        return forecast and self.goal.describe_shortfall(self.error, forecast.limit, self.cost)

    def compute_curve(self) -> list[CurvePoint]:
        """Returns the error and cost at 1/30 to 100 times the shots, unless those are infinite."""
        candidate, config = self.candidate, self.candidate.plan.config
        if self.shots == (0,) or not candidate.plan.execution_count:
            return []
        base = self.shots or [each.max(initial=1) for each in candidate.plan.shots]
        floor, points = min(get_min_shots(config), *base), {}
        for factor in _CURVE_FACTORS:
            shots = tuple(round_shots(max(n * factor, floor), config) for n in base)
            shots = tuple(map(int, base)) if factor == 1 else shots
            if outcome := candidate.evaluate_shots(candidate.expand_shots(shots)):
                error, cost = outcome.error, outcome.compute_total_cost(outcome.row_count)
                points[shots] = CurvePoint(shots, error.total, error.agreement, cost)
        return list(points.values())


def solve_goal(goal: Goal, solve: Callable[[Goal], Advice | None]) -> Advice | None:
    """Solves for the target alone, and again with the budget only if that plan exceeds it."""
    if goal.has_target and goal.has_budget:
        advice = solve(attrs.evolve(goal, max_cost=None, max_time=None))
        if advice is None or goal.is_within_budget(advice.cost):
            return advice
    return solve(goal)


def find_largest_template(templates: Iterable[CircuitTemplate]) -> CircuitTemplate | None:
    return max(
        templates,
        key=lambda t: (t.resources.qubits, t.resources.two_qubit_gates, t.resources.depth),
        default=None,
    )
