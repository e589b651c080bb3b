"""Cirq gates from angles."""

import math
from typing import Any

import cirq

from resource_estimator.compiler.synthesis.angle import Angle


def build_rotation(gate_type: Any, angle: Angle) -> cirq.Gate:
    """`gate_type` is `cirq.Rx`, `cirq.Ry` or `cirq.Rz`."""
    return gate_type(rads=angle.to_cirq(math.pi))


def build_x_power(angle: Angle) -> cirq.Gate:
    return cirq.X ** angle.to_cirq()


def build_phased_x(angle: Angle, phase: Angle) -> cirq.Gate:
    exponent, phase_exponent = angle.to_cirq(), phase.to_cirq()
    if phase.terms:
        # The constructor takes 20 ms to prove that a symbolic phase is not a constant.
        gate = cirq.PhasedXPowGate(exponent=exponent, phase_exponent=0.0)
        gate._phase_exponent = phase_exponent
        if gate.phase_exponent is phase_exponent:
            return gate
    return cirq.PhasedXPowGate(exponent=exponent, phase_exponent=phase_exponent)


def build_phased_xz(x: Angle, z: Angle, phase: Angle) -> cirq.Gate:
    return cirq.PhasedXZGate(
        x_exponent=x.to_cirq(), z_exponent=z.to_cirq(), axis_phase_exponent=phase.to_cirq()
    )
