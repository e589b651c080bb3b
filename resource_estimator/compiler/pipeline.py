"""The compiler's entry point: lowering, placement, routing, translation and scheduling."""

import contextlib
import functools
import gc
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs
import cirq

from noise_models.errors import InputError
from resource_estimator.compiler.ir import PlacedProgram, Program
from resource_estimator.compiler.lowering import LoweredCircuit
from resource_estimator.compiler.optimization import elide_swaps, optimize_program
from resource_estimator.compiler.placed_schedule import PlacedSchedule
from resource_estimator.compiler.placement.placer import place_program
from resource_estimator.compiler.synthesis.two_qubit import count_entanglers
from resource_estimator.compiler.target import build_target
from resource_estimator.devices.device import Device
from resource_estimator.devices.registry import DeviceSpec, load_device
from resource_estimator.gates import TwoQubitGate
from resource_estimator.resources import Resources

_logger = logging.getLogger(__name__)


@contextlib.contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The passes allocate many acyclic containers, and scanning them takes 40% of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@attrs.frozen(kw_only=True, eq=False)
class CompiledCircuit:
    """A circuit that `device` can execute without further compilation.

    Attributes:
        circuit: Native gates on the device's qubits, with all measurements in the last moment.
        device: The target device.
        resources: Gate counts, duration and estimated fidelity of one shot.
        swaps: Number of swaps that routing inserted, including those merged with another gate.
        placement: Maps each input qubit to the device qubit that holds it at the start.
        final_placement: Maps each input qubit to the device qubit that holds it at the end.
    """

    _circuit: cirq.FrozenCircuit | Callable[[], cirq.FrozenCircuit] = attrs.field(repr=False)
    device: Device
    resources: Resources
    swaps: int
    placement: Mapping[cirq.Qid, cirq.Qid]
    final_placement: Mapping[cirq.Qid, cirq.Qid]

    @functools.cached_property
    def circuit(self) -> cirq.FrozenCircuit:
        """Built on first use, because estimates need only `resources`."""
        with _pause_garbage_collection():
            return self._circuit() if callable(self._circuit) else self._circuit


@_pause_garbage_collection()
def compile_for(
    device: DeviceSpec,
    circuit: cirq.AbstractCircuit,
    *,
    keep_qubits: bool = False,
    optimize: bool = False,
) -> CompiledCircuit:
    """Places, routes, translates and schedules a circuit for a device.

    Args:
        device: The target device, in any form that `load_device` accepts.
        circuit: Unitary gates of any size, waits and terminal measurements. May contain symbols.
        keep_qubits: If True, `circuit` is on the device's qubits, which are its initial placement.
        optimize: If True, minimizes the two-qubit gate count: cancels, merges and resynthesizes
            gates, replaces swaps by relabeling, and omits phases that no measurement detects.

    Returns:
        An equivalent circuit, up to a global phase and the permutation from `placement` to
        `final_placement`. Gate sets without `rz` omit Z rotations directly before a measurement.

    Raises:
        DoesNotFitError: The device has too few usable, connected qubits.
        InputError: `circuit` has an unsupported operation, or `keep_qubits` an unusable qubit.
    """
    device, lowered = load_device(device), LoweredCircuit(circuit)
    _logger.debug("Compiling %d qubits for %s.", len(lowered.qubits), device.name)
    target = build_target(device, lowered.qubits, keep_qubits)
    variants, entangler = [], device.gates.two_qubit
    for program, final_wires in _generate_programs(circuit, lowered, entangler, optimize):
        registers = place_program(program, lowered.qubits, target, keep_qubits, optimize)
        routed = [placed for _, placed in registers]
        if optimize:  # Routing makes further blocks adjacent.
            routed = [
                attrs.evolve(p, program=optimize_program(p.program, entangler)) for p in routed
            ]
        schedule = PlacedSchedule.from_registers(routed, target)
        swap_count = sum(placed.swap_count for placed in routed)
        variants.append(_Variant(program, final_wires, registers, schedule, swap_count))
        if not variants[0].swap_count:
            break
    best = min(
        variants,
        key=lambda v: (optimize and v.schedule.count_entanglers(), v.schedule.compute_sort_key()),
    )
    starts, ends = {}, {}
    for wires, placed in best.registers:
        for wire, start, end in zip(wires, placed.initial_layout, placed.final_layout, strict=True):
            starts[wire], ends[wire] = (target.qubits[placed.sites[i]] for i in (start, end))
    final_placement = {lowered.qubits[wire]: ends[best.final_wires[wire]] for wire in starts}
    measurements = [op.transform_qubits(final_placement) for op in lowered.measurements]
    blocks = variants[0].program.blocks
    cnot_count = sum(count_entanglers(block.unitary, TwoQubitGate.CX) for block in blocks)
    return CompiledCircuit(
        circuit=functools.partial(best.schedule.build_circuit, measurements),
        device=device,
        resources=best.schedule.count_resources(cnot_count),
        swaps=best.swap_count,
        placement={lowered.qubits[wire]: qubit for wire, qubit in starts.items()},
        final_placement=final_placement,
    )


@cirq.transformer
@attrs.frozen
class CompileFor:
    """`compile_for` as a Cirq transformer: `CompileFor(device)(circuit)` returns a `cirq.Circuit`.

    Attributes:
        device: The target device.
        keep_qubits: If True, the circuit's qubits are its initial placement.
        optimize: If True, minimizes the two-qubit gate count.
    """

    device: Device
    keep_qubits: bool = False
    optimize: bool = False

    def __call__(
        self, circuit: cirq.AbstractCircuit, *, context: cirq.TransformerContext | None = None
    ) -> cirq.Circuit:
        if context and context.tags_to_ignore:
            raise InputError(
                f"`tags_to_ignore` must be empty, got {context.tags_to_ignore!r}: every operation "
                "has to be mapped to the device's qubits."
            )
        options = {"keep_qubits": self.keep_qubits, "optimize": self.optimize}
        return compile_for(self.device, circuit, **options).circuit.unfreeze()


class _Variant(NamedTuple):
    """One of several equivalent programs. The input's wire `w` ends on its `final_wires[w]`."""

    program: Program
    final_wires: Sequence[int]
    registers: list[tuple[Sequence[int], PlacedProgram]]  # With the wires of each.
    schedule: PlacedSchedule
    swap_count: int


def _generate_programs(
    circuit: cirq.AbstractCircuit, lowered: LoweredCircuit, entangler: TwoQubitGate, optimize: bool
) -> Iterator[tuple[Program, Sequence[int]]]:
    """Yields programs with their final wires. The first has the fewest gates before routing."""
    wires = range(len(lowered.qubits))
    if optimize:
        merged = optimize_program(lowered.program, entangler)
        relabeled, final_wires = elide_swaps(merged, entangler)
        if relabeled.build_structure_key() != merged.build_structure_key():
            yield optimize_program(relabeled, entangler), final_wires
        if len(merged.blocks) < len(lowered.program.blocks):
            yield merged, wires
    yield lowered.program, wires
    if lowered.has_repeated_cswap_control:
        yield LoweredCircuit(circuit, alternate_cswaps=True).program, wires
