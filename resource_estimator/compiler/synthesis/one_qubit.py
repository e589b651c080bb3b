"""Synthesis of a run of one-qubit gates from native gates."""

import enum
import functools
from collections.abc import Callable, Sequence

import attrs
import cirq
import sympy

from resource_estimator.compiler.synthesis import cirq_gates
from resource_estimator.compiler.synthesis.angle import Angle
from resource_estimator.compiler.synthesis.rotations import AnyRotation, EulerForm
from resource_estimator.gates import OneQubitGates

type _PhasedPulses = list[tuple[Angle, Angle]]  # (angle, phase)

# Each symbol of a deferred Z rotation appears in the phase of every subsequent pulse.
_MAX_DEFERRED_SYMBOLS = 4
_build_rx, _build_ry, _build_rz = (
    functools.partial(cirq_gates.build_rotation, kind) for kind in (cirq.Rx, cirq.Ry, cirq.Rz)
)


class GateKind(enum.IntEnum):
    VIRTUAL_Z = enum.auto()
    PULSE = enum.auto()
    ENTANGLER = enum.auto()
    WAIT = enum.auto()


@attrs.frozen(eq=False)
class NativeGate:
    """The gate `build_gate(*angles)`, built lazily because most placements are discarded."""

    kind: GateKind
    build_gate: Callable[..., cirq.Gate]
    angles: tuple[Angle, ...] = ()
    wait_ns: float = 0.0
    is_symbolic: bool = attrs.Factory(lambda self: any(a.terms for a in self.angles), True)

    def to_cirq(self, expressions: Sequence[sympy.Expr]) -> cirq.Gate:
        if not self.is_symbolic:
            return _build_constant_gate(self.build_gate, self.angles)
        return self.build_gate(*[angle.substitute_terms(expressions) for angle in self.angles])


@functools.lru_cache(maxsize=1024)
def _build_constant_gate(build_gate: Callable[..., cirq.Gate], angles: tuple) -> cirq.Gate:
    return build_gate(*angles)


class Successor(enum.IntEnum):
    """The operation after a run, which determines whether its final Z rotation is emitted."""

    ARBITRARY = enum.auto()
    COMMUTES_WITH_Z = enum.auto()
    MEASUREMENT = enum.auto()


@functools.lru_cache(maxsize=4096)
def synthesize_run(
    rotations: tuple[AnyRotation, ...], gates: OneQubitGates, successor: Successor
) -> tuple[list[NativeGate], Angle]:
    """Returns the shortest native sequence, and the Z rotation deferred past its end."""
    form = EulerForm.from_rotations(rotations)
    if gates in (OneQubitGates.ANY, OneQubitGates.PHASED_XZ):
        return _emit_general_gates(form.merge_pulses(), gates), Angle()
    form = form.merge_pulses() if gates is OneQubitGates.PRX else form.split_pulses()
    can_defer = successor is Successor.COMMUTES_WITH_Z
    if gates in (OneQubitGates.PRX, OneQubitGates.GPI):
        pulses, deferred = [], form.z[0]
        for x, z in zip(form.x, form.z[1:], strict=True):
            pulses.append((x, -deferred))
            deferred += z
        can_defer &= len(deferred.terms) <= _MAX_DEFERRED_SYMBOLS
        if not (can_defer or successor is Successor.MEASUREMENT or deferred.is_close(0)):
            pulses, deferred = _absorb_z(pulses, deferred), Angle()
        return [NativeGate(GateKind.PULSE, cirq_gates.build_phased_x, p) for p in pulses], deferred
    deferred = Angle()
    if can_defer and not form.z[-1].terms:
        deferred, form.z[-1] = form.z[-1], deferred
    result = _emit_virtual_z(form.z[0])
    build_x = cirq_gates.build_x_power if gates is OneQubitGates.RZ_SX else _build_rx
    for x, z in zip(form.x, form.z[1:], strict=True):
        result += [NativeGate(GateKind.PULSE, build_x, (x,)), *_emit_virtual_z(z)]
    return result, deferred


def synthesize_wait(wait: cirq.WaitGate) -> NativeGate:
    duration_ns = Angle.from_cirq(wait.duration.total_nanos()).constant
    build_gate = functools.partial(cirq.WaitGate, cirq.Duration(nanos=duration_ns))
    return NativeGate(GateKind.WAIT, build_gate, wait_ns=duration_ns)


def _emit_general_gates(form: EulerForm, gates: OneQubitGates) -> list[NativeGate]:
    if not form.x:
        return _emit_virtual_z(form.z[0])
    result = []
    trailing_zs = [Angle()] * (len(form.x) - 1) + form.z[-1:]
    for z_before, x, z_after in zip(form.z, form.x, trailing_zs, strict=False):
        z = z_before + z_after
        if gates is OneQubitGates.ANY and z.is_close(0) and (z_before * 2).is_close(1):
            y = x if z_after.is_close(0.5) else -x
            result.append(NativeGate(GateKind.PULSE, _build_ry, (y,)))
        else:
            result.append(NativeGate(GateKind.PULSE, cirq_gates.build_phased_xz, (x, z, -z_before)))
    return result


def _emit_virtual_z(z: Angle) -> list[NativeGate]:
    return [] if z.is_close(0) else [NativeGate(GateKind.VIRTUAL_Z, _build_rz, (z,))]


def _absorb_z(pulses: _PhasedPulses, z: Angle) -> _PhasedPulses:
    """Splits a half turn off the last pulse, because only a half turn can absorb a Z rotation."""
    x, phase = pulses[-1] if pulses else (Angle(), Angle())
    remainder = [] if x.is_close(1) else [(-x + 1, phase + 1)]
    return [*pulses[:-1], *remainder, (Angle(1.0), phase + z * 0.5)]
