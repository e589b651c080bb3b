"""One-qubit algebra, up to a global phase. All angles are in half turns."""

import cmath
import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from resource_estimator.compiler.synthesis.angle import ANGLE_TOLERANCE, Angle, normalize_angle

type AnyRotation = Rotation | Angle  # An `Angle` denotes a Z rotation, which may be symbolic.


class Rotation(NamedTuple):
    """A constant gate, stored as the first column of its SU(2) matrix."""

    a: complex = 1
    b: complex = 0

    @staticmethod
    def from_matrix(unitary: np.ndarray) -> Rotation:
        (a, b), (c, d) = unitary.tolist()
        scale = cmath.sqrt(a * d - b * c)
        return Rotation(a / scale, c / scale)

    @staticmethod
    def from_axis(axis: str, angle: float) -> Rotation:
        cos, sin = math.cos(math.pi * angle / 2), math.sin(math.pi * angle / 2)
        if axis == "z":
            return Rotation(complex(cos, -sin), 0)
        return Rotation(cos, sin if axis == "y" else -1j * sin)

    def compose_with(self, successor: Rotation) -> Rotation:
        a, b = self
        c, d = successor
        return Rotation(c * a - d.conjugate() * b, d * a + c.conjugate() * b)

    def to_matrix(self) -> np.ndarray:
        return np.array([[self.a, -self.b.conjugate()], [self.b, self.a.conjugate()]], complex)

    def get_z_sign(self) -> int:
        """Returns 1 if this gate commutes with Z, -1 if it anticommutes, and otherwise 0."""
        return 1 if abs(self.b) < ANGLE_TOLERANCE else -1 if abs(self.a) < ANGLE_TOLERANCE else 0


_BASIS_CHANGES = {
    "x": (Rotation.from_axis("y", -0.5), Rotation.from_axis("y", 0.5)),
    "y": (Rotation.from_axis("x", 0.5), Rotation.from_axis("x", -0.5)),
}


@functools.lru_cache(maxsize=4096)
def _compute_zxz_angles(rotation: Rotation) -> tuple[float, float, float]:
    """Returns the angles in time order, with the X angle in [0, 1]."""
    total = -2 * cmath.phase(rotation.a) / math.pi
    difference = 2 * cmath.phase(1j * rotation.b) / math.pi
    if sign := rotation.get_z_sign():
        return (0.0, 0.0, total) if sign == 1 else (0.0, 1.0, difference)
    x = 2 * math.atan2(abs(rotation.b), abs(rotation.a)) / math.pi
    return (total - difference) / 2, normalize_angle(x), (total + difference) / 2


def build_axis_rotation(axis: str, angle: Angle) -> list[AnyRotation]:
    if not angle.terms:
        return [Rotation.from_axis(axis, angle.constant)]
    if axis == "z":
        return [angle]
    to_z_basis, from_z_basis = _BASIS_CHANGES[axis]
    return [to_z_basis, angle, from_z_basis]


class EulerForm(NamedTuple):
    """Alternating Z rotations and X pulses, in the time order `z[0], x[0], z[1], ..., z[-1]`."""

    z: list[Angle]
    x: list[Angle]

    @staticmethod
    def from_rotations(rotations: Iterable[AnyRotation]) -> EulerForm:
        """Builds the form with the minimum number of constant pulses."""
        constants, angles = _merge_rotations(rotations)
        z = [Angle()]
        x: list[Angle] = []
        for angle, constant in zip([Angle(), *angles], constants, strict=True):
            z_before, pulse, z_after = _compute_zxz_angles(constant)
            if pulse:
                z[-1] += angle + z_before
                x.append(Angle(pulse))
                z.append(Angle(z_after))
            else:
                z[-1] += angle + (z_before + z_after)
        return EulerForm(z, x)

    def merge_pulses(self) -> EulerForm:
        """Replaces each X(1/2) Z(t) X(1/2) with the equivalent Z(1/2) X(1 - t) Z(1/2)."""
        z = self.z[:1]
        x: list[Angle] = []
        for pulse, z_after in zip(self.x, self.z[1:], strict=True):
            if x and pulse.is_close(0.5) and x[-1].is_close(0.5):
                x[-1] = -z.pop() + 1
                z[-1] += 0.5
                z.append(z_after + 0.5)
            else:
                x.append(pulse)
                z.append(z_after)
        return EulerForm(z, x)

    def split_pulses(self) -> EulerForm:
        """Inverts `merge_pulses`, so that each pulse is a quarter turn or a half turn."""
        z = self.z[:1]
        x: list[Angle] = []
        for pulse, z_after in zip(self.x, self.z[1:], strict=True):
            if pulse.is_close(0.5) or pulse.is_close(1):
                x.append(pulse)
                z.append(z_after)
            else:
                z[-1] += -0.5
                x += [Angle(0.5), Angle(0.5)]
                z += [-pulse + 1, z_after + -0.5]
        if len(x) > 1 and z[0].is_close(1):
            # Negating the angle between the first two pulses eliminates the leading Z rotation.
            z[:3] = Angle(), -z[1], z[2] + 1
        return EulerForm(z, x)


def _merge_rotations(rotations: Iterable[AnyRotation]) -> tuple[list[Rotation], list[Angle]]:
    """Returns n + 1 constant gates and the n symbolic Z rotations that separate them."""
    constants = [Rotation()]
    angles: list[Angle] = []
    for rotation in rotations:
        if isinstance(rotation, Rotation):
            constants[-1] = constants[-1].compose_with(rotation)
            continue
        if angles and (sign := constants[-1].get_z_sign()):
            angles[-1] += rotation * sign
        else:
            angles.append(rotation)
            constants.append(Rotation())
        if not angles[-1].terms:
            suffix = Rotation.from_axis("z", angles.pop().constant).compose_with(constants.pop())
            constants[-1] = constants[-1].compose_with(suffix)
    # A half-turn pulse at either end commutes inward and merges with the adjacent constant.
    if angles and constants[0].get_z_sign() == -1:
        constants[:2] = Rotation(), constants[0].compose_with(constants[1])
        angles[0] = -angles[0]
    if angles and constants[-1].get_z_sign() == -1:
        constants[-2:] = constants[-2].compose_with(constants[-1]), Rotation()
        angles[-1] = -angles[-1]
    return constants, angles
