"""A closed-form model of a scheme's loss and expense at every `pack`, which compiles nothing."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.estimation.goal import Goal
from qkan_cirq.estimation.input_sample import InputSample
from qkan_cirq.estimation.run_cost import estimate_layer_costs
from qkan_cirq.estimation.shot_allocation import (
    MAX_ADVISED_SHOTS,
    compute_shot_weights,
    get_min_shots,
    round_shots,
)
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.model.forward import list_layer_inputs
from qkan_cirq.readouts.base import ReadoutCircuit
from resource_estimator.costs.cost_model import Cost, CostModel
from resource_estimator.devices.device import Device
from resource_estimator.resources import Resources


class Prediction(NamedTuple):
    """`shots` is `[pack, layer]`, and the others are `[pack]`. `variance` is noiseless."""

    shots: Floats
    variance: Floats
    score: Floats


def compute_ideal_variances(plan: NetworkPlan, sample: InputSample) -> Floats:
    """Returns each layer's part of the noiseless output variance at one shot per execution."""
    coefficients, variances = sample.network.coefficients, []
    layer_inputs = list_layer_inputs(coefficients, sample.inputs)
    for index, layer in enumerate(plan.layers):
        by_term = layer.encoding.compute_term_variances(coefficients[index], layer_inputs[index])
        weights = sample.sensitivities[index][:, layer.encoding.node_indices]
        variances.append(np.vdot(by_term, weights) / len(sample.inputs))
    return np.array(variances)


class Surrogate:
    """The squared loss is `min_loss**2 + inflation * variance`, and the expense is affine in shots.

    Args:
        plan: With one register per execution.
        variances: `compute_ideal_variances` of `plan`.
    """

    def __init__(
        self,
        plan: NetworkPlan,
        variances: Floats,
        packs: Sequence[int],
        cost_model: CostModel,
        goal: Goal,
    ) -> None:
        self._plan, self._cost_model, self._goal = plan, cost_model, goal
        self._min_shots = get_min_shots(plan.config)
        self.packs = np.array(packs)
        term_counts = np.array([layer.encoding.term_count for layer in plan.layers])
        self._execution_counts = -(-term_counts // self.packs[:, None])
        self._term_counts = np.broadcast_to(term_counts, self._execution_counts.shape)
        if plan.config.scheme.strategy.fills_chip:  # It spreads a layer over whole executions.
            self._term_counts = self._execution_counts * self.packs[:, None]
        self.variances = variances * term_counts / np.maximum(self._term_counts, 1)
        self.set_registers([None] * len(plan.layers))

    def set_registers(self, registers: Sequence[Resources | None], depth_factor: float = 1) -> None:
        """Prices each layer's register as compiled. Without one, its gates take no time."""
        self._registers, self._depth_factor, plan = registers, depth_factor, self._plan
        rates = np.zeros((3, *self._term_counts.shape))
        for (option, index), term_count in np.ndenumerate(self._term_counts):
            size = int(min(self.packs[option], term_count))
            resources = self._sketch_template(index, size).resources
            rates[:, option, index] = _list_rates(self._cost_model, self._goal, resources)
        circuit_counts = plan.row_count * self._execution_counts
        service, twirl_count = self._cost_model.service, plan.config.transforms.twirl_count
        job_counts = np.ceil(circuit_counts * twirl_count / (service.max_circuits_per_job or 1e18))
        self._overheads = np.sum(rates[0] * job_counts + rates[1] * circuit_counts * twirl_count, 1)
        self._shot_rates = rates[2] * circuit_counts
        self._weights = compute_shot_weights(self.variances, self._shot_rates)
        # The true expense over the affine one, which omits calibration and further jobs.
        self._corrections = np.ones(len(self.packs))
        self.is_priced = np.zeros(len(self.packs), dtype=bool)

    def predict_scores(self, inflation: Floats, min_loss: Floats) -> Prediction:
        """Both arguments are `[pack]`."""
        goal, config = self._goal, self._plan.config
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if not goal.has_fixed_shots:
                shots = self._optimize_shots(inflation, min_loss)
            elif config.shots_per_row is None:
                shots = np.broadcast_to(np.array(config.shots, dtype=float), self.variances.shape)
            else:
                weights = compute_shot_weights(self.variances, 1.0 * self._execution_counts)
                totals = np.sum(weights * self._execution_counts, axis=1, keepdims=True)
                shots = np.clip(weights * config.shots_per_row / totals, 1, config.shots_per_row)
            variance = np.sum(self.variances / np.where(shots, shots, np.inf), axis=1)
            loss = np.sqrt(min_loss**2 + inflation * variance)
        expense = self._corrections * self._compute_affine_expense(shots) if shots.any() else 1.0
        return Prediction(shots, variance, goal.compute_score(loss, expense))

    def price_option(self, option: int, shots: Floats) -> None:
        """Corrects the expense by the provider's true bill for `shots[pack, layer]`."""
        self.is_priced[option] = True
        if not (shots.any() and (affine := self._compute_affine_expense(shots)[option])):
            return
        plan, pack, layers, layer_shots = self._plan, int(self.packs[option]), [], []
        for index, layer in enumerate(plan.layers):
            full_count, remainder = divmod(int(self._term_counts[option, index]), pack)
            counts = {size: n for size, n in ((pack, full_count), (remainder, 1)) if size and n}
            sketches = {size: self._sketch_template(index, size) for size in counts}
            fields = attrs.asdict(layer, recurse=False)
            layers.append(_LayerSketch(**fields, counts=counts, sketches=sketches))
            rounded = round_shots(shots[option, index], plan.config)
            layer_shots.append(np.full(sum(counts.values()), rounded))
        sketch = attrs.evolve(plan, layers=tuple(layers), shots=layer_shots)
        cost = sum(estimate_layer_costs(sketch, self._cost_model, plan.row_count), Cost())
        self._corrections[option] = self._goal.compute_expense(cost) / affine

    def _optimize_shots(self, inflation: Floats, min_loss: Floats) -> Floats:
        goal, weights = self._goal, self._weights
        allowed = goal.compute_target_loss(min_loss) ** 2 - min_loss**2
        scale = np.nan_to_num(inflation * np.sum(self.variances / weights, axis=1) / allowed)
        if goal.has_budget:
            spare = 0.999 / self._corrections - self._overheads
            limit = spare / np.sum(weights * self._shot_rates, axis=1)
            # Layers that the minimum raises leave less for the others.
            is_raised = weights * limit[:, None] < self._min_shots
            spare -= self._min_shots * np.sum(self._shot_rates * is_raised, axis=1)
            limit = np.fmin(limit, spare / np.sum(weights * self._shot_rates * ~is_raised, axis=1))
            scale = np.fmin(scale, limit)
        return np.clip(weights * scale[:, None], self._min_shots, MAX_ADVISED_SHOTS)

    def _compute_affine_expense(self, shots: Floats) -> Floats:
        return self._overheads + np.sum(self._shot_rates * shots, axis=1)

    def _sketch_template(self, index: int, register_count: int) -> _TemplateSketch:
        readout = self._plan.layers[index].encoding.readout
        resources = _scale_resources(
            self._registers[index], readout.width, register_count, self._depth_factor
        )
        return _TemplateSketch(readout, self._cost_model.device, register_count, resources)


class _TemplateSketch(NamedTuple):
    """The attributes of a `CircuitTemplate` on which costs and calibration shots depend."""

    readout: ReadoutCircuit
    device: Device
    register_count: int
    resources: Resources


@attrs.frozen(kw_only=True, eq=False)
class _LayerSketch(LayerPlan):
    counts: dict[int, int]
    sketches: dict[int, _TemplateSketch]

    @property
    def execution_counts_by_size(self) -> dict[int, int]:
        return self.counts

    @property
    def execution_count(self) -> int:
        return sum(self.counts.values())

    def get_templates(self, register_count: int | None = None) -> tuple[Any, ...]:
        return (self.sketches[register_count or max(self.counts)],)


@functools.lru_cache(maxsize=1024)
def _scale_resources(
    register: Resources | None, width: int, count: int, depth_factor: float
) -> Resources:
    return Resources(
        qubits=width * count,
        cnots=0,
        two_qubit_gates=0,
        one_qubit_gates=0,
        depth=round(depth_factor * register.depth) if register else 0,
        duration_ns=depth_factor * register.duration_ns if register else 0.0,
        fidelity=math.pow(register.fidelity, count) if register else 1.0,
    )


@functools.lru_cache(maxsize=1024)
def _list_rates(cost_model: CostModel, goal: Goal, resources: Resources) -> list[float]:
    return list(map(goal.compute_expense, cost_model.estimate_rates(resources)))
