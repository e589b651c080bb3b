"""The resources of a forward pass under error correction, from Microsoft's `qdk` estimator."""

import contextlib
import io
import math
import os
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import NamedTuple

import attrs
import cirq
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError, format_install_hint
from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.transformed_template import TemplateTransforms
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.layer_circuits import list_exact_requests, preprocess_row
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.execution.shot_allocation import Shots
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.scheme import Scheme
from qkan_cirq.validators import convert_integral_float, require_number, validate_count
from resource_estimator.devices.registry import DeviceSpec, load_device

# Multiples of this angle are Clifford or T gates, and need no synthesis.
_T_ANGLE = math.pi / 4


@attrs.frozen(kw_only=True)
class FaultTolerantMachine:
    """Gate-based qubits under a rotated surface code, with Litinski's magic-state factories.

    Attributes:
        error_rate: Of every physical gate and measurement; the factories require at most 1e-3.
        gate_ns: The duration of a physical gate.
        measurement_ns: The duration of a physical measurement.
        max_error: The error budget: the probability that one shot of one execution fails, from
            logical errors, distillation and rotation synthesis together.
    """

    error_rate: float = attrs.field(
        default=1e-3, validator=require_number("in (0, 0.001]", lambda value: 0 < value <= 1e-3)
    )
    gate_ns: int = attrs.field(
        default=50, converter=convert_integral_float, validator=validate_count
    )
    measurement_ns: int = attrs.field(
        default=100, converter=convert_integral_float, validator=validate_count
    )
    max_error: float = attrs.field(
        default=1e-3, validator=require_number("in (0, 1)", lambda value: 0 < value < 1)
    )


@attrs.frozen(kw_only=True)
class FaultTolerantResources:
    """One row's forward pass, on the smallest machine that runs each of its executions.

    Attributes:
        logical_qubits: The width of the widest circuit.
        layout_qubits: Its surface-code patches, including those for lattice surgery.
        physical_qubits: The size of the machine, including magic-state factories.
        code_distance: The largest that any execution uses.
        t_count: The T states for one shot of every execution.
        total_t_count: The T states for all shots.
        executions: The number of circuits.
        shots: Their total shots.
        seconds: The run time of all shots, one after another.
        machine: The assumed hardware and error budget.
    """

    logical_qubits: int
    layout_qubits: int
    physical_qubits: int
    code_distance: int
    t_count: int
    total_t_count: int
    executions: int
    shots: int
    seconds: float
    machine: FaultTolerantMachine

    @property
    def assumptions(self) -> str:
        """The assumptions behind the figures, as a note for reports."""
        machine = self.machine
        return (
            "Fault-tolerant figures are from Microsoft's qdk estimator, for a rotated surface code "
            f"with Litinski's T factories, a physical error rate of {machine.error_rate:g}, "
            f"{machine.gate_ns} ns gates, {machine.measurement_ns} ns measurements and a failure "
            f"probability of at most {machine.max_error:g} per shot. They cover the logical "
            "circuits of one row, with bound angles and without calibration or mitigation. "
            "Executions and shots run one after another, on the smallest machine that runs each."
        )

    def to_record(self) -> dict[str, float]:
        """Returns the keys and values under which reports hold the figures."""
        return {
            "logical_qubits": self.logical_qubits,
            "layout_qubits": self.layout_qubits,
            "physical_qubits": self.physical_qubits,
            "code_distance": self.code_distance,
            "t_count": self.t_count,
            "total_t_count": self.total_t_count,
            "executions": self.executions,
            "shots": self.shots,
            "seconds": self.seconds,
            "error_rate": self.machine.error_rate,
            "gate_ns": self.machine.gate_ns,
            "measurement_ns": self.machine.measurement_ns,
            "max_error": self.machine.max_error,
        }


class _Design(NamedTuple):
    """A point on the estimator's frontier of qubits against time, for one shot of one circuit."""

    physical_qubits: int
    runtime_ns: int
    layout_qubits: int
    code_distance: int
    t_count: int


def estimate_fault_tolerant(
    network: Network,
    row: ArrayLike | None = None,
    *,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    machine: FaultTolerantMachine | None = None,
) -> FaultTolerantResources:
    """Estimates one forward pass under error correction. It requires the extra `fault-tolerant`.

    The call turns off the telemetry of `qdk` for the rest of the process.

    Args:
        network: The model.
        row: `[feature]`, the row whose angles are bound; by default seeded uniform inputs. Later
            layers get exact hidden values.
        device: Sets only the default scheme, and the registers of one that fills the chip.
        scheme: As for `simulate`.
        shots: As for `simulate`. With 0, `total_t_count` and `seconds` are 0.
        shots_per_row: As for `simulate`.
        machine: The assumed hardware and error budget; by default `FaultTolerantMachine()`.

    Returns:
        The logical and physical qubits, the T count and the run time.

    Raises:
        ImportError: If `qdk` is not installed.
        InputError: If an argument is invalid, or no design meets the error budget.
    """
    validate_network(network)
    inputs = None if row is None else preprocess_row(network, row)
    config = ExecutionConfig.from_options(
        device=device, scheme=scheme, shots=shots, shots_per_row=shots_per_row
    )
    return estimate_plan_resources(plan_network(network, config), network, inputs, machine)


def estimate_plan_resources(
    plan: NetworkPlan,
    network: Network,
    inputs: Floats | None = None,
    machine: FaultTolerantMachine | None = None,
) -> FaultTolerantResources:
    """Keeps the plan's registers and shots. `inputs[1, input]` are preprocessed."""
    qre, machine = import_estimator(), machine or FaultTolerantMachine()
    if inputs is None:
        inputs = np.random.default_rng(0).uniform(-1, 1, (1, network.shape[0]))
    frontiers: dict[tuple[CircuitTemplate, bytes], list[_Design]] = {}
    executions = []
    for template, angles, shots in _list_executions(plan, network.coefficients, inputs):
        multiples = np.rint(angles / _T_ANGLE) + 0.0  # Adding 0.0 removes negative zeros.
        is_special = np.abs(angles - multiples * _T_ANGLE) < 1e-9
        # All other angles cost the same, so most executions share one estimate.
        key = template, np.where(is_special, multiples, np.inf).tobytes()
        if key not in frontiers:
            circuit = template.bind_logical(np.where(is_special, multiples * _T_ANGLE, angles))
            frontiers[key] = _estimate_frontier(qre, circuit, machine)
        executions.append((frontiers[key], shots))
    size = max((min(frontier).physical_qubits for frontier in frontiers.values()), default=0)
    designs = [
        (min((d for d in frontier if d.physical_qubits <= size), key=lambda d: d.runtime_ns), shots)
        for frontier, shots in executions
    ]
    return FaultTolerantResources(
        logical_qubits=max((t.readout.width * t.register_count for t, _ in frontiers), default=0),
        layout_qubits=max((design.layout_qubits for design, _ in designs), default=0),
        physical_qubits=size,
        code_distance=max((design.code_distance for design, _ in designs), default=0),
        t_count=sum(design.t_count for design, _ in designs),
        total_t_count=sum(design.t_count * shots for design, shots in designs),
        executions=len(designs),
        shots=sum(shots for _, shots in designs),
        seconds=sum(design.runtime_ns * shots for design, shots in designs) / 1e9,
        machine=machine,
    )


def import_estimator() -> ModuleType:
    """Returns `qdk.qre`, with telemetry off."""
    os.environ["QDK_PYTHON_TELEMETRY"] = "none"  # It overrides any variable that enables it.
    try:
        import qdk.qre.application
        import qdk.qre.models
        import qdk.telemetry
    except ModuleNotFoundError as error:
        raise ImportError(
            f"Fault-tolerant estimates need the module {error.name}. "
            + format_install_hint("fault-tolerant")
        ) from None
    qdk.telemetry.TELEMETRY_ENABLED = False  # The caller may have imported it earlier.
    return qdk.qre


def _list_executions(
    plan: NetworkPlan, coefficients: Sequence[Floats], inputs: Floats
) -> Iterator[tuple[CircuitTemplate, Floats, int]]:
    """Yields templates, angles and shots. A device's topology and noise no longer apply."""
    device = load_device(None)
    plan = attrs.evolve(
        plan,
        config=attrs.evolve(plan.config, mitigation=()),
        layers=tuple(
            attrs.evolve(layer, device=device, transforms=TemplateTransforms())
            for layer in plan.layers
        ),
    )
    for request in list_exact_requests(plan, coefficients, inputs):
        for group in request.batch:
            for angles, shots in zip(group.angles, group.shots.tolist(), strict=True):
                yield group.template, angles, shots


def _estimate_frontier(
    qre: ModuleType, circuit: cirq.Circuit, machine: FaultTolerantMachine
) -> list[_Design]:
    models, keys, instructions = qre.models, qre.property_keys, qre.instruction_ids
    architecture = models.GateBased(
        error_rate=machine.error_rate,
        gate_time=machine.gate_ns,
        measurement_time=machine.measurement_ns,
    )
    with contextlib.redirect_stdout(io.StringIO()):  # It prints a warning if it has no result.
        entries = qre.estimate(
            qre.application.CirqApplication(circuit),
            architecture,
            models.SurfaceCode.q() * models.Litinski19Factory.q(),
            max_error=machine.max_error,
            use_graph=False,  # The pruned search can miss the smallest design.
        )
    if not entries:
        raise InputError(
            f"qdk finds no design that runs a circuit of {len(circuit.all_qubits())} qubits within "
            f"`max_error` ({machine.max_error:g}). Raise it, or set a smaller `group` or `pack`."
        )
    return [
        _Design(
            physical_qubits=entry.qubits,
            runtime_ns=entry.runtime,
            layout_qubits=entry.properties[keys.LOGICAL_COMPUTE_QUBITS],
            code_distance=entry.source[instructions.LATTICE_SURGERY].instruction[keys.DISTANCE],
            t_count=sum(factory.states for factory in entry.factories.values()),
        )
        for entry in entries
    ]
