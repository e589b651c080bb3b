"""The paper's synthetic regression tasks (section 4.1)."""

from typing import NamedTuple

import numpy as np

from qkan_cirq.arrays import Floats

POINT_COUNT = 30


class Configuration(NamedTuple):
    """A network `[width, width, 1]` of one Chebyshev degree."""

    width: int
    degree: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.width, self.width, 1)

    def __str__(self) -> str:
        return f"[{self.width},{self.width},1] d={self.degree}"


CONFIGURATIONS = (
    *(Configuration(width, degree) for width in (2, 3, 4) for degree in (2, 3, 4)),
    Configuration(4, 5),
)


def _evaluate_target(points: Floats) -> Floats:
    """Evaluates the paper's f2, f3 or f4, depending on the column count of `points`."""
    sine = np.sin(points[:, 0] + points[:, 1])
    return sine if points.shape[1] == 2 else sine + np.cos(points[:, 2:].prod(axis=1))


def sample_regression_task(width: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Samples points `[row, input]` uniformly in [-1, 1], and targets `[row]` scaled to [-2, 2]."""
    points = np.random.default_rng(seed).uniform(-1, 1, (POINT_COUNT, width))
    values = _evaluate_target(points)
    return points, 4 * (values - values.min()) / np.ptp(values) - 2
