"""Searches the schemes for a network on one or more devices, and compares them."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.estimation.candidates import Advice, Candidate
from qkan_cirq.estimation.crossover import Crossover, find_crossover
from qkan_cirq.estimation.goal import DEFAULT_RELATIVE_PRECISION, Goal
from qkan_cirq.estimation.input_sample import InputSample, build_typical_network, sample_inputs
from qkan_cirq.estimation.problem import Problem
from qkan_cirq.estimation.search import search_advice, select_best
from qkan_cirq.estimation.time_budget import ForecastMethod
from qkan_cirq.execution.error_budget import ErrorBudget, error_budget
from qkan_cirq.execution.shot_allocation import Shots, validate_shots
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.scheme import Scheme
from resource_estimator.costs.cost_model import CostModel, Prices, Timing
from resource_estimator.devices.device import Device
from resource_estimator.devices.registry import DeviceSpec, load_device
from resource_estimator.reporting.notebook import build_frame, create_html_repr

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_ROW_COUNT = 30  # The size of the paper's training sets.


@attrs.frozen(kw_only=True, eq=False)
class Comparison:
    """The results on one device.

    Attributes:
        advice: The best plan; `None` if no eligible scheme fits and has a forecast.
    """

    advice: Advice | None
    problem: Problem = attrs.field(repr=False)

    @property
    def cost_model(self) -> CostModel:
        return self.problem.cost_model

    @property
    def recommended(self) -> Candidate | None:
        return self.advice and self.advice.candidate

    @property
    def featured(self) -> Candidate:
        """The recommended candidate, or else the first that fits, or else the smallest."""
        return self.recommended or min(self.candidates, key=lambda c: 0 if c.fits else c.qubits)

    @functools.cached_property
    def references(self) -> list[Candidate]:
        """Merged and sequential without searched options, and any baseline."""
        return self.problem.list_references(self.recommended)

    @functools.cached_property
    def unmitigated_advice(self) -> Advice | None:
        """The best plan that needs no `mitigate` argument other than the caller's."""
        if self.problem.mitigate is None and self.advice and self.advice.mitigate:
            return search_advice(attrs.evolve(self.problem, mitigate=False))
        return self.advice

    @functools.cached_property
    def candidates(self) -> tuple[Candidate, ...]:
        """One for each strategy, readout and preparation, forecast on first access."""
        return tuple(self.problem.list_candidates(self.recommended))

    @functools.cached_property
    def crossover(self) -> Crossover | None:
        goal = self.problem.goal
        return find_crossover(self.candidates, None if goal.is_default else goal.precision)

    def is_recommended(self, candidate: Candidate) -> bool:
        """Whether it fits and has the advice's device, strategy, readout and preparation."""
        if not (self.recommended and candidate.fits and candidate.device is self.cost_model.device):
            return False
        best = self.recommended.scheme
        return attrs.evolve(candidate.scheme, group=None, pack=None) == attrs.evolve(
            best, group=None, pack=None
        )


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Estimate:
    """The result of `estimate`.

    Attributes:
        comparisons: One for each device.
        sample: The weights and input rows on which errors are forecast.
        has_model: Whether the weights were provided, and not drawn at random.
        has_data: Whether the inputs were provided, and not drawn at random.
        data_notes: The input values that were filled or clipped.
        goal: What the search optimized, with the default resolved.
        row_count: The size of the data set that is costed.
        batch_size: The number of rows in a training step.
        budget: The bias of `featured` by cause, if it was requested and can be simulated.
    """

    comparisons: tuple[Comparison, ...]
    sample: InputSample
    has_model: bool
    has_data: bool
    data_notes: list[str]
    goal: Goal
    row_count: int
    batch_size: int
    budget: ErrorBudget | None = None

    _repr_html_ = create_html_repr("qkan_cirq.reports.estimate.document:build_notebook_document")

    def to_frame(self) -> "pd.DataFrame":  # noqa: UP037 - inspect.signature evaluates it.
        """Returns the CSV report's table, with a row for each of `rows`."""
        return build_frame("qkan_cirq.reports.estimate.schema:build_csv_table", self)

    def __repr__(self) -> str:
        network = self.sample.network
        return (
            f"Estimate(shape={network.shape}, degree={network.degree}, "
            f"advice={self.advice and self.advice.options!r})"
        )

    @property
    def rows(self) -> list[Candidate]:
        """The candidates on all devices, in the order of the report's tables.

        They are forecast on first access, which takes longer than the search.
        """
        return [candidate for each in self.comparisons for candidate in each.candidates]

    @functools.cached_property
    def advice(self) -> Advice | None:
        """The best plan on any device; `None` if no eligible scheme fits and has a forecast."""
        return select_best([each.advice for each in self.comparisons], self.goal)

    @functools.cached_property
    def recommended(self) -> Candidate | None:
        """The candidate of `advice`, or if the search added mitigation, the best one without.

        Its `scheme` and `advised_shots` therefore suffice for `simulate`.
        """
        advice = select_best([each.unmitigated_advice for each in self.comparisons], self.goal)
        return advice and advice.candidate

    @property
    def precision(self) -> float | None:
        """The requested RMS error, in the outputs' units."""
        return None if self.goal.is_default else self.goal.precision

    @functools.cached_property
    def equal_shots(self) -> int:
        """The shots per row, calibration included, at which `rows` are compared; 0 is infinite.

        It is the first fitting row's total, raised to the minimum shots of any other.
        """
        rows = [candidate for candidate in self.rows if candidate.fits] or self.rows
        total = round(rows[0].compute_amortized_shots(rows[0].plan.shots))
        return total and max(total, *(c.plan.execution_count * c.min_shots for c in rows))

    @property
    def main_comparison(self) -> Comparison:
        """The results on the device of `advice`, or else on the first."""
        return next(each for each in self.comparisons if each.advice is self.advice)

    @property
    def featured(self) -> Candidate:
        """The candidate that reports show first: that of `advice`, if there is one."""
        return self.main_comparison.featured


def estimate(
    network: Network | None = None,
    data: ArrayLike | None = None,
    *,
    shape: Sequence[int] | None = None,
    degree: int | None = None,
    device: DeviceSpec | Sequence[DeviceSpec] = None,
    strategy: str | None = None,
    readout: str | None = None,
    prep: str | None = None,
    group: int | None = None,
    pack: int | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    precision: float | None = None,
    agreement: float | None = None,
    max_cost: float | None = None,
    max_time: float | None = None,
    mitigate: bool | None = None,
    timing: Timing | None = None,
    prices: Prices | None = None,
    rows: int | None = None,
    batch: int | None = None,
    budget: bool = False,
    seed: int | np.random.Generator = 0,
    progress: Callable[[int], object] | None = None,
) -> Estimate:
    """Searches for the scheme, mitigation and shots that best serve a goal, on each device.

    With `precision` or `agreement`, it minimizes the price of the data set, or its time if there
    is no price. With only `max_cost` or `max_time`, or only fixed shots, it minimizes the error.
    With none of them, `precision` is 5% of the exact outputs' standard deviation.

    Args:
        network: The model. Without one, `shape` and `degree` define random, typical weights.
        data: `[row, feature]`. By default, inputs are uniform over the model's range.
        shape: The input count, then the node count of each layer.
        degree: The Chebyshev degree of every edge.
        device: A device or a list of them; by default all-to-all and noiseless.
        strategy: As in `Scheme`. This and the next four are searched if they are `None`. A value
            also allows more time for the forecast of that strategy's wide registers.
        readout: As in `Scheme`.
        prep: As in `Scheme`.
        group: As in `Scheme`, for the strategies that accept it.
        pack: As in `Scheme`, for the strategies that accept it.
        shots: As for `simulate`. With a target or a budget, it applies only to `at_shots`.
        shots_per_row: Likewise.
        precision: The maximum RMS error, in the outputs' units.
        agreement: For a classifier, the minimum fraction of classes equal to the exact model's.
        max_cost: The maximum price of the data set in US dollars, calibration included.
        max_time: The maximum device time of the data set in seconds, calibration included.
        mitigate: As for `simulate`; searched if it is `None`.
        timing: Overrides each provider's overheads.
        prices: Overrides each provider's rates.
        rows: The size of the data set to cost; by default that of `data`, or 30.
        batch: The number of rows in a training step; by default all.
        budget: Also simulates each cause of the recommendation's bias, for the HTML report.
        seed: For typical weights and inputs, and for the sample of rows.
        progress: Called with 1 after each forecast.

    Returns:
        The advice and the alternatives. If the goal is infeasible, `advice` is the closest plan,
        and its `shortfall` says so. `estimate_report` renders the result.

    Raises:
        InputError: If an argument is invalid, or the variance of the outputs overflows.
    """
    goal = Goal(precision=precision, agreement=agreement, max_cost=max_cost, max_time=max_time)
    row_count = 0 if rows is None else validate_shots([rows], "rows", 1)[0]
    batch_size = 0 if batch is None else validate_shots([batch], "batch", 1)[0]
    rng = np.random.default_rng(seed)
    model = _resolve_network(network, shape, degree, rng)
    inputs = None if data is None else model.preprocess_data(data)
    row_count = row_count or (
        max(_DEFAULT_ROW_COUNT, batch_size) if inputs is None else len(inputs)
    )
    if agreement is not None and model.labels is None:
        raise InputError("`agreement` requires a classifier with labels. Set `precision` instead.")
    sample = sample_inputs(model, inputs, rng, is_for_agreement=agreement is not None)
    if goal.has_fixed_shots and shots is None and shots_per_row is None:
        # A single row has no spread, and a constant model has none on any inputs.
        std = sample.output_std or sample_inputs(model, None, rng).output_std or 1.0
        goal = Goal(precision=DEFAULT_RELATIVE_PRECISION * std, is_default=True)
    options = {"strategy": strategy, "readout": readout, "prep": prep, "group": group, "pack": pack}
    provided: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    scheme = Scheme(**provided)
    problems = [
        Problem(
            cost_model=CostModel(target, timing or Timing(), prices or Prices()),
            sample=sample,
            row_count=row_count,
            # `run` rounds the time limit of an IBM job up to whole seconds, within the same cap.
            goal=attrs.evolve(goal, reserved_seconds=float(target.service.provider == "ibm")),
            options={k: v for k, v in scheme.to_record().items() if k in provided},
            shots=shots,
            shots_per_row=shots_per_row,
            mitigate=mitigate,
            get_equal_shots=lambda: result.equal_shots,
            progress=progress,
        )
        for target in _load_devices(device)
    ]
    for cost_model in (problem.cost_model for problem in problems):
        if max_cost is not None and not cost_model.has_price:
            raise InputError(
                f"`max_cost` requires a price, and {cost_model.device.name} has none. Set "
                "`usd_per_second` or `usd_per_shot`, or `max_time` instead."
            )
    result: Estimate = Estimate(
        comparisons=tuple(Comparison(advice=search_advice(p), problem=p) for p in problems),
        sample=sample,
        has_model=network is not None,
        has_data=data is not None,
        data_notes=[] if data is None else model.format_data_notes(data),
        goal=goal,
        row_count=row_count,
        batch_size=min(batch_size or row_count, row_count),
    )
    _forecast_first_screen(result)
    return attrs.evolve(result, budget=_simulate_budget(result.featured)) if budget else result


def _forecast_first_screen(result: Estimate) -> None:
    """Fills the caches from which a report without details renders, with no simulation."""
    _ = result.main_comparison.references, [each.featured for each in result.comparisons]


def _resolve_network(
    network: object, shape: Sequence[int] | None, degree: int | None, rng: np.random.Generator
) -> Network:
    if network is not None and shape is None and degree is None:
        return validate_network(network)
    if network is None and shape is not None and degree is not None:
        return build_typical_network(shape, degree, rng)
    raise InputError("Provide either a model, or both `shape` and `degree`.")


def _load_devices(specs: Any) -> list[Device]:
    """Numbers the devices that share a name, such as two calibrations of one chip."""
    specs = specs if isinstance(specs, list | tuple) else [specs]
    devices, counts = [], collections.Counter[str]()
    for device in dict.fromkeys(map(load_device, specs or [None])):
        count = counts[device.name] = counts[device.name] + 1
        devices.append(
            attrs.evolve(device, name=f"{device.name} #{count}") if count > 1 else device
        )
    return devices


def _simulate_budget(candidate: Candidate) -> ErrorBudget | None:
    analysis, forecast = candidate.analysis, candidate.forecast
    if not (analysis and forecast and analysis.method is ForecastMethod.SIMULATED):
        return None
    sample, config = forecast.sample, forecast.plan.config
    return error_budget(
        sample.network,
        sample.inputs,
        device=config.device,
        scheme=config.scheme,
        shots=0,
        mitigate=config.mitigate,
    )
