"""The integer allocation of registers to nodes, and of slots to products."""

import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats

_BISECTION_STEP_COUNT = 24
_MIN_RELATIVE_WEIGHT = 1e-9


def apportion(
    weights: Floats, totals: NDArray[np.intp], minimum: NDArray[np.intp], maximum: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Returns counts `[group, item]` that nearly minimize `sum(weights**2 / counts)` in each group.

    Args:
        weights: `[group, item]`, non-negative.
        totals: `[group]`, the sum of the counts, unless `maximum` allows less.
        minimum: `[group, item]`. Its sums must not exceed `totals`.
        maximum: `[group, item]`.
    """
    largest = weights.max(axis=1, keepdims=True)
    weights = np.maximum(weights / np.where(largest > 0, largest, 1.0), _MIN_RELATIVE_WEIGHT)
    # The continuous optimum is proportional to the weights, within the bounds.
    low, high = np.zeros_like(largest), np.log(totals[:, None] / _MIN_RELATIVE_WEIGHT + 1)
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        sums = np.clip(weights * np.expm1(middle), minimum, maximum).sum(axis=1, keepdims=True)
        fits = sums <= totals[:, None]
        low, high = np.where(fits, middle, low), np.where(fits, high, middle)
    counts = np.clip(weights * np.expm1(low), minimum, maximum).astype(np.intp)
    # The remainder goes to the largest reductions of the objective.
    reductions = np.where(counts < maximum, weights**2 / np.maximum(counts * (counts + 1), 1), -1)
    ranks = np.argsort(np.argsort(-reductions, axis=1, kind="stable"), axis=1)
    return counts + ((ranks < (totals - counts.sum(axis=1))[:, None]) & (counts < maximum))
