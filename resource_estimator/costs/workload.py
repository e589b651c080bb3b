"""Resource and cost estimates for arbitrary Cirq circuits on a device."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import attrs
import cirq

from noise_models.errors import InputError
from resource_estimator.compiler.pipeline import CompiledCircuit, compile_for
from resource_estimator.costs.cost_model import CircuitLoad, Cost, CostModel, Prices, Timing
from resource_estimator.devices.registry import DeviceSpec, load_device


def _validate_count(task: Task, field: attrs.Attribute[Any], value: object) -> None:
    if not (isinstance(value, Real) and float(value) >= 1 and value % 1 == 0):
        raise InputError(
            f"`{field.name}` of task {task.label!r} must be an integer >= 1, got {value!r}."
        )


@attrs.frozen
class Task:
    """A circuit and the number of times that it runs.

    Attributes:
        label: Name of the task in reports.
        circuit: Any circuit that `compile_for` accepts. May contain symbols.
        executions: Number of executions, for example one per set of parameter values.
        shots: Number of shots per execution.
    """

    label: str
    circuit: cirq.AbstractCircuit
    executions: int = attrs.field(default=1, validator=_validate_count)
    shots: int = attrs.field(default=1000, validator=_validate_count)


@attrs.frozen
class TaskEstimate:
    """A `task`, its `compiled` circuit, and the `cost` of all its executions."""

    task: Task
    compiled: CompiledCircuit
    cost: Cost


@attrs.frozen
class WorkloadEstimate:
    """The estimates of a workload, whose `total` is their summed cost.

    Attributes:
        cost_model: The device, overheads and rates used.
        tasks: An estimate for each task, in input order.
        is_optimized: Whether the circuits were compiled with `optimize=True`.
    """

    cost_model: CostModel
    tasks: tuple[TaskEstimate, ...]
    is_optimized: bool = False

    @property
    def total(self) -> Cost:
        return sum((task.cost for task in self.tasks), Cost())


def estimate_workload(
    tasks: Iterable[Task],
    device: DeviceSpec = None,
    *,
    timing: Timing | None = None,
    prices: Prices | None = None,
    optimize: bool = False,
) -> WorkloadEstimate:
    """Compiles each task's circuit once and estimates the cost of its executions.

    The executions of a task share jobs; different tasks do not.

    Args:
        tasks: At least one task.
        device: The target device, in any form that `load_device` accepts.
        timing: Overrides the provider's overheads.
        prices: Overrides the provider's rates.
        optimize: If True, minimizes each circuit's two-qubit gate count, as in `compile_for`.

    Returns:
        The compiled circuit and the cost of each task, and their total.

    Raises:
        DoesNotFitError: The device has too few usable, connected qubits for a circuit.
        InputError: `tasks` is empty, or a circuit has an unsupported operation.
    """
    cost_model = CostModel(load_device(device), timing or Timing(), prices or Prices())
    estimates = []
    for task in tasks:
        compiled = compile_for(cost_model.device, task.circuit, optimize=optimize)
        cost = cost_model.estimate_cost(
            [CircuitLoad(compiled.resources, task.shots, task.executions)]
        )
        estimates.append(TaskEstimate(task, compiled, cost))
    if not estimates:
        raise InputError("`tasks` must contain at least one Task, got none.")
    return WorkloadEstimate(cost_model, tuple(estimates), optimize)
