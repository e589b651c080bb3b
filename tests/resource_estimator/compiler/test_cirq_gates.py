"""Angles skip SymPy's evaluation, and their gates must equal those of evaluated expressions."""

import math

import cirq
import pytest
import sympy

from resource_estimator.compiler.synthesis.angle import Angle
from resource_estimator.compiler.synthesis.cirq_gates import build_phased_x, build_rotation
from tests.helpers.compiler import S, T

ANGLES_AND_RADIANS = [
    (Angle(0.0, ((S, 1 / math.pi),)), S),
    (Angle(0.0, ((S, -1 / math.pi),)), -S),
    (Angle(0.0, ((S, 0.5),)), math.pi / 2 * S),
    (Angle(0.5, ((S, 1 / math.pi),)), S + math.pi / 2),
    (Angle(-0.5, ((S, 2 / math.pi),)), 2 * S - math.pi / 2),
    (Angle(0.0, ((T, 1 / math.pi), (S, -1 / math.pi))), T - S),
    (Angle(0.0, ((sympy.sin(S), 1 / math.pi),)), sympy.sin(S)),
    (Angle(0.25), math.pi / 4),
]


@pytest.mark.parametrize("gate_type", [cirq.Rx, cirq.Ry, cirq.Rz])
@pytest.mark.parametrize(("angle", "radians"), ANGLES_AND_RADIANS)
def test_rotation_has_the_attributes_that_cirq_sets(gate_type, angle, radians):
    assert vars(build_rotation(gate_type, angle)) == vars(gate_type(rads=radians))


def test_phased_x_has_the_attributes_that_cirq_sets():
    actual = build_phased_x(Angle(0.5), Angle(0.25, ((S, -1.0),)))
    assert vars(actual) == vars(cirq.PhasedXPowGate(exponent=0.5, phase_exponent=0.25 - S))
