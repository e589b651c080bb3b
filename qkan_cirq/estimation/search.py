"""A best-first search over schemes, which forecasts only those that can still win.

A family is a scheme without its `pack`. Its `Surrogate` starts optimistic, and each step refines
the best prediction: by the true bill, then by a forecast of one register, then by a full forecast.
"""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.chip_filling import MAX_QUBIT_COUNT
from qkan_cirq.estimation.candidates import Advice, solve_goal
from qkan_cirq.estimation.goal import Goal
from qkan_cirq.estimation.problem import Problem
from qkan_cirq.estimation.surrogate import Prediction, Surrogate, compute_ideal_variances
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.scheme import Prep, Readout, Scheme, Strategy

# The search stops when no prediction beats the best forecast by this much.
_MIN_GAIN = math.log(1.04)
# A large circuit is slow to forecast, so each register adds this, and twice as much with twirls.
_MIN_GAIN_PER_REGISTER = 0.001
# Each of compact preparation, the offset readout and mitigation must gain this much.
_COMPLEXITY_PENALTY = math.log(1.03)
_MAX_PROBE_COUNT = 12
_MAX_FINALIST_COUNT = 16
_PACK_RATIO = 1.1
# Wider states are slow to forecast, and on a noisy device their bias exceeds that of a group.
_MAX_NOISY_STATE_WIDTH = 6
_MAX_NOISELESS_STATE_WIDTH = 10
# Compact preparation is assumed to keep at least this fraction of the depth and the noise.
_COMPACT_FRACTION = 0.65
# Each pack has its own placement, so it may have only this fraction of its neighbors' excess noise.
# The differences average out over more registers than the second constant.
_NEIGHBOR_FRACTION = 0.5
_IRREGULAR_PACK = 10
_IRREGULAR_DEGRADATION = 1.25
# An optimistic fraction, for a quantity that is inferred from a similar family.
_INHERITED_FRACTION = 0.5


def search_advice(problem: Problem) -> Advice | None:
    """Returns the best eligible plan on one device; `None` if none fits and has a forecast."""

    def search_stage(goal: Goal) -> Advice | None:
        if not problem.has_shots_by_execution:
            return _Search(problem, goal).find_advice()
        candidates = problem.list_candidates()  # The list applies to the requested circuits only.
        return select_best([c.compute_advice(goal) for c in candidates if c.is_eligible], goal)

    advice = solve_goal(problem.goal, search_stage)
    return advice and attrs.evolve(advice, goal=problem.goal)


def select_best(advices: Sequence[Advice | None], goal: Goal) -> Advice | None:
    """Compares times if some devices have no price."""
    found = [advice for advice in advices if advice]
    found = [a for a in found if a.goal.is_within_budget(a.cost)] or found  # With its reserve.
    is_priced = goal.has_budget or all(advice.cost.usd for advice in found)
    return solve_goal(
        goal,
        lambda stage: min(found, key=lambda a: _score_advice(a, stage, is_priced), default=None),
    )


def _score_advice(advice: Advice, goal: Goal, is_priced: bool = True) -> float:
    cost = advice.cost if is_priced else attrs.evolve(advice.cost, usd=None)
    expense = 1.0 if advice.shots == (0,) else goal.compute_expense(cost)
    score = goal.compute_score(goal.compute_loss(advice.error), expense)
    return float(score) + _compute_penalty(advice.candidate.scheme, advice.mitigate)


def _compute_penalty(scheme: Scheme, mitigate: bool) -> float:
    choices = scheme.prep is Prep.COMPACT, scheme.readout is Readout.OFFSET, mitigate
    return _COMPLEXITY_PENALTY * sum(choices)


@attrs.define(kw_only=True, eq=False)
class _Family:
    """A scheme at all its packs.

    Attributes:
        plan: With one register per execution.
        variances: `[layer]`, of `plan` without noise.
        is_open: `[pack]`, whether it may still be forecast.
        inflation: From the forecast of one register; `None` before it.
        fidelity: Of that register.
        min_losses: By pack, the loss at infinite shots.
        degradations: By qubit count, the inflation over that of one register. A larger circuit
            must use worse qubits.
    """

    scheme: Scheme
    mitigate: bool
    plan: NetworkPlan
    variances: Floats
    surrogate: Surrogate
    is_open: np.ndarray
    inflation: float | None = None
    fidelity: float = 1.0
    min_losses: dict[int, float] = attrs.field(factory=dict)
    degradations: dict[int, float] = attrs.field(factory=dict)

    @property
    def is_probed(self) -> bool:
        return self.inflation is not None

    @property
    def width(self) -> int:
        return max(layer.encoding.readout.width for layer in self.plan.layers)

    def get_scheme(self, pack: int, may_be_parallel: bool) -> Scheme:
        term_count = max(layer.encoding.term_count for layer in self.plan.layers)
        if self.scheme.strategy is Strategy.SEQUENTIAL and may_be_parallel and pack >= term_count:
            return attrs.evolve(self.scheme, strategy=Strategy.PARALLEL)
        is_default = pack == 1 and not self.scheme.strategy.fills_chip
        return attrs.evolve(self.scheme, pack=None if is_default else pack)


class _Finalist(NamedTuple):
    score: float
    advice: Advice
    family: _Family
    pack: int


class _Search:
    def __init__(self, problem: Problem, goal: Goal) -> None:
        self._problem, self._goal = problem, goal
        self._families = list(_list_families(problem, goal))
        self._finalists: list[_Finalist] = []
        self._probe_count = 0

    def find_advice(self) -> Advice | None:
        predictions: dict[_Family, Prediction] = {}
        while self._families and len(self._finalists) < _MAX_FINALIST_COUNT:
            for family in self._families:
                if family not in predictions:
                    predictions[family] = self._predict_scores(family)
            family = min(self._families, key=lambda f: predictions[f].score.min())
            prediction = predictions.pop(family)
            option = int(prediction.score.argmin())
            best_score = min((each.score for each in self._finalists), default=math.inf)
            if not prediction.score[option] < best_score - _MIN_GAIN * family.is_probed:
                break
            if not family.surrogate.is_priced[option]:
                family.surrogate.price_option(option, prediction.shots)
                continue
            predictions.clear()
            if family.is_probed:
                self._evaluate_finalist(family, option)
            else:
                self._probe_register(family, option)
        if not self._finalists:
            return None
        for refine in self._evaluate_neighbors, self._evaluate_compact_twin:
            refine(min(self._finalists, key=operator.attrgetter("score")))
        return min(self._finalists, key=operator.attrgetter("score")).advice

    def _evaluate_neighbors(self, best: _Finalist) -> None:
        """Where a few poor qubits matter, no model predicts the placement of an adjacent pack."""
        degradation = best.family.degradations.get(best.pack * best.family.width, 1.0)
        if best.pack > _IRREGULAR_PACK or degradation < _IRREGULAR_DEGRADATION:
            return
        for family in self._families:
            is_twin = family.variances is best.family.variances and family.is_probed
            if is_twin and family.mitigate == best.family.mitigate:
                for option in np.flatnonzero(abs(family.surrogate.packs - best.pack) <= 1).tolist():
                    if family.is_open[option]:
                        self._evaluate_finalist(family, option)

    def _evaluate_compact_twin(self, best: _Finalist) -> None:
        """The surrogate misses a job that `best` saves by its shots, so only its ratio is used."""
        surrogate = best.family.surrogate
        option = surrogate.packs.tolist().index(best.pack)
        for family in self._families:
            is_twin = family.variances is best.family.variances and _is_shorter(family, best.family)
            if is_twin and family.mitigate == best.family.mitigate and family.is_open[option]:
                score, twin_score = (
                    surrogate.predict_scores(*self._predict_parameters(each)).score[option]
                    for each in (best.family, family)
                )
                if twin_score + _COMPLEXITY_PENALTY + _MIN_GAIN < score:
                    self._evaluate_finalist(family, option)

    def _predict_parameters(self, family: _Family) -> tuple[Floats, Floats]:
        """Returns the inflation and the infinite-shot loss, each `[pack]`."""
        packs = family.surrogate.packs
        fractions = _get_neighbor_fractions(packs)
        if family.inflation is None:
            inflation, min_loss = self._infer_parameters(family)
            min_losses = np.full(len(packs), min_loss)
        else:
            inflation, min_losses = family.inflation, _interpolate_values(packs, family.min_losses)
            min_losses -= (1 - fractions) * (min_losses - min_losses.min())
        degradations = _interpolate_values(packs * family.width, self._collect_degradations(family))
        return inflation * np.minimum(degradations, degradations**fractions), min_losses

    def _predict_scores(self, family: _Family) -> Prediction:
        prediction = family.surrogate.predict_scores(*self._predict_parameters(family))
        score = prediction.score + _compute_penalty(family.scheme, family.mitigate)
        if self._finalists:
            is_twirled = family.plan.config.transforms.twirl_count > 1
            score += _MIN_GAIN_PER_REGISTER * (1 + is_twirled) * family.surrogate.packs
        if not family.is_probed:
            score += _MIN_GAIN if self._probe_count < _MAX_PROBE_COUNT else math.inf
        return prediction._replace(score=np.where(family.is_open, score, np.inf))

    def _collect_degradations(self, family: _Family) -> dict[int, float]:
        """Adds those of similar families to its own, since they use the same qubits."""
        inherited: dict[int, float] = {}
        for other in self._families:
            if other.degradations and other.scheme.strategy is family.scheme.strategy:
                exponent = _COMPACT_FRACTION if _is_shorter(family, other) else 1.0
                for count, value in other.degradations.items():
                    power = exponent * float(_get_neighbor_fractions(count / other.width))
                    inherited[count] = min(inherited.get(count, math.inf), value**power)
        return inherited | {family.width: 1.0} | family.degradations

    def _infer_parameters(self, family: _Family) -> tuple[float, float]:
        """Returns an optimistic inflation and infinite-shot loss for a family without a probe."""
        probed = {f: f.inflation for f in self._families if f.inflation is not None}
        if family.scheme.strategy.fills_chip:
            # Mitigation removes bias but no variance.
            twins = [
                inflation * f.fidelity ** (2 * (1 - _COMPACT_FRACTION) * _is_shorter(family, f))
                for f, inflation in probed.items()
                if f.scheme.strategy.fills_chip
            ]
            if twins:
                return min(twins), 0.0
        inflation = min(1 / (self._goal.precision or 1.0), 1e100) ** 2
        if self._goal.agreement and probed:
            inflation = _INHERITED_FRACTION * min(k * f.fidelity**2 for f, k in probed.items())
        narrower = [
            f.min_losses[1]
            for f in probed
            if f.plan.config.mitigation == family.plan.config.mitigation and f.width <= family.width
        ]
        return inflation, _INHERITED_FRACTION * max(narrower, default=0.0)

    def _probe_register(self, family: _Family, option: int) -> None:
        candidate = self._problem.get_probe(family.get_scheme(1, False), family.mitigate)
        if candidate is None or (forecast := candidate.forecast) is None:
            family.is_open[:] = False
            return
        self._probe_count += 1
        layers = candidate.plan.layers
        registers = [p.get_templates()[0].resources if p.execution_count else None for p in layers]
        inflation = self._infer_parameters(family)[0]
        family.min_losses[1] = min_loss = self._goal.compute_loss(forecast.limit)
        family.fidelity = min((each.fidelity for each in registers if each), default=1.0)
        # The loss is not exactly affine, so it is measured at the best pack's layer variances.
        for _ in range(3 if self._goal.agreement else 1):
            family.inflation = inflation
            shots = self._predict_scores(family).shots[option]
            variances = family.surrogate.variances[option]
            if shots.any() and variances.any():
                scale = np.divide(family.variances, variances, where=variances > 0, out=0 * shots)
                error = forecast.compute_error(list(shots * np.maximum(scale, 1)))
                excess = self._goal.compute_loss(error) ** 2 - min_loss**2
                inflation = max(excess / np.sum(variances / shots), inflation / 1e3)
        family.inflation = inflation
        for other in self._families:
            if other is family or (not other.is_probed and other.variances is family.variances):
                depth_factor = _COMPACT_FRACTION if _is_shorter(other, family) else 1.0
                other.surrogate.set_registers(registers, depth_factor)

    def _evaluate_finalist(self, family: _Family, option: int) -> None:
        problem, goal, packs = self._problem, self._goal, family.surrogate.packs
        pack, family.is_open[option] = int(packs[option]), False
        scheme = family.get_scheme(pack, problem.allows_parallel(pack))
        candidate = problem.get_candidate(scheme, family.mitigate)
        if (
            candidate is None
            or candidate.forecast is None
            or not (advice := candidate.compute_advice(goal))
        ):
            if problem.shots_per_row is None:  # Otherwise, fewer executions can fit the total.
                family.is_open[packs > pack] = False
            return
        self._finalists.append(_Finalist(_score_advice(advice, goal), advice, family, pack))
        family.min_losses[pack] = min_loss = goal.compute_loss(candidate.forecast.limit)
        variance = _sum_variances(advice, family.surrogate.variances[option])
        excess = goal.compute_loss(advice.error) ** 2 - min_loss**2
        # Beside a large bias, the excess is too small to measure.
        if pack > 1 and family.inflation and variance and excess > min_loss**2 / 4:
            family.degradations[pack * family.width] = excess / variance / family.inflation


def _get_neighbor_fractions(packs: ArrayLike) -> Floats:
    return 1 - (1 - _NEIGHBOR_FRACTION) * np.minimum(np.divide(_IRREGULAR_PACK, packs), 1)


def _is_shorter(family: _Family, other: _Family) -> bool:
    return family.scheme.prep is Prep.COMPACT and other.scheme.prep is Prep.MOTTONEN


def _sum_variances(advice: Advice, variances: Floats) -> float:
    """Returns the noiseless variance at each layer's mean shots; 0 at infinite shots."""
    shots = advice.candidate.expand_shots(advice.shots)
    return sum(v / each.mean() for v, each in zip(variances, shots, strict=True) if each.any())


def _interpolate_values(points: np.ndarray, values_by_point: dict[int, float]) -> Floats:
    """A value rises mostly just below the next known point, since the worst qubits come last."""
    if len(values_by_point) == 1:
        return np.full(len(points), min(values_by_point.values()))
    known, values = np.array(sorted(values_by_point.items())).T
    fractions, indices = np.modf(np.interp(points, known, np.arange(len(known))))
    lower, upper = (values.take(indices.astype(int) + i, mode="clip") for i in (0, 1))
    return lower + (upper - lower) * np.where(upper > lower, fractions**3, fractions)


def _list_families(problem: Problem, goal: Goal) -> Iterator[_Family]:
    """Lists the device's default strategy first, since ties go to the earlier family."""
    device, sample = problem.cost_model.device, problem.sample
    is_noiseless = device.calibration.is_noiseless
    bases = sorted(_list_base_schemes(problem), key=lambda s: s.strategy.fills_chip == is_noiseless)
    for base in bases:
        config = problem.build_config(attrs.evolve(base, pack=1), mitigate=False)
        unit_config = attrs.evolve(config, shots=(1,), shots_per_row=None)
        plan = plan_network(sample.network, unit_config, problem.row_count)
        if not (packs := _list_packs(problem, plan)):
            continue
        variances = compute_ideal_variances(plan, sample)
        preps = [Prep(problem.options["prep"])] if "prep" in problem.options else list(Prep)
        mitigations = {}
        for mitigate in (True, False) if problem.mitigate is None else (problem.mitigate,):
            if not (mitigate and is_noiseless and problem.mitigate is None):
                # If the scheme implies mitigation, `False` replaces `True`.
                mitigations[problem.build_config(base, mitigate).mitigation] = mitigate
        for (mitigation, mitigate), prep in itertools.product(reversed(mitigations.items()), preps):
            variant = attrs.evolve(config, mitigation=mitigation)
            layers = (attrs.evolve(p, transforms=variant.transforms) for p in plan.layers)
            family_plan = attrs.evolve(plan, config=variant, layers=tuple(layers))
            yield _Family(
                scheme=attrs.evolve(base, prep=prep),
                mitigate=mitigate,
                plan=family_plan,
                variances=variances,
                surrogate=Surrogate(family_plan, variances, packs, problem.cost_model, goal),
                is_open=np.ones(len(packs), dtype=bool),
            )


def _list_base_schemes(problem: Problem) -> Iterator[Scheme]:
    """Lists strategies, readouts and groups. Parallel is sequential at its largest pack."""
    network, device = problem.sample.network, problem.cost_model.device
    max_width = _MAX_NOISY_STATE_WIDTH
    if device.calibration.is_noiseless:
        max_width = _MAX_NOISELESS_STATE_WIDTH
    # For each width of a state, the largest group that it holds.
    sizes = {max(1, 2**width // (network.degree + 1)) for width in range(max_width + 1)}
    groups = [size if size < max(network.shape[:-1]) else None for size in sorted(sizes)[::-1]]
    if "group" in problem.options:
        groups = [problem.options["group"]]
    schemes: dict[Scheme, None] = {}
    # Without noise or a limit on qubits, a larger balanced circuit is always better.
    is_bounded = len(device.indices) <= MAX_QUBIT_COUNT or not device.calibration.is_noiseless
    for scheme in problem.list_schemes(can_fill_chip=is_bounded):
        if scheme.strategy.is_baseline or scheme.readout.classical_sign:
            continue
        strategy = Strategy.SEQUENTIAL if scheme.strategy is Strategy.PARALLEL else scheme.strategy
        for group in groups if strategy is Strategy.MERGED else [None]:
            schemes[Scheme(strategy=strategy, readout=scheme.readout, group=group)] = None
    return iter(schemes)


def _list_packs(problem: Problem, plan: NetworkPlan) -> list[int]:
    """Lists those that fit by qubit count, thinned to a geometric sequence."""
    term_counts = [layer.encoding.term_count for layer in plan.layers]
    width = max(layer.encoding.readout.width for layer in plan.layers)
    qubit_count = len(problem.cost_model.device.indices)
    if width > qubit_count:
        return []
    if problem.options.get("strategy") == Strategy.PARALLEL:
        return [max(term_counts)]
    if "pack" in problem.options:
        return [int(problem.options["pack"])]
    limit = max(1, min(qubit_count, MAX_QUBIT_COUNT) // width)
    # The smallest packs with which some layer needs one execution less.
    packs = {1} | {p for p in range(2, limit + 1) for n in term_counts if -n // p != -n // (p - 1)}
    if plan.config.scheme.strategy.fills_chip:
        steps = range(math.ceil(math.log(limit, _PACK_RATIO)))
        packs |= {round(limit / _PACK_RATIO**step) for step in steps}
    return sorted(packs)
