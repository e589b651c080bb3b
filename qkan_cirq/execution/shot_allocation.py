"""The shots of each execution of a forward pass."""

import numbers
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError

DEFAULT_SHOTS = 1000
MAX_SHOTS = 10**15

type Shots = int | Sequence[int]
type LayerShots = list[NDArray[np.int64]]


def validate_shots(shots: Shots, parameter: str, minimum: int) -> tuple[int, ...]:
    values = np.atleast_1d(np.asarray(shots, dtype=object)).tolist()
    for value in values or [shots]:
        if (
            not isinstance(value, numbers.Real)
            or not minimum <= float(value) <= MAX_SHOTS
            or value % 1
        ):
            raise InputError(
                f"`{parameter}` must be an integer in [{minimum}, {MAX_SHOTS:.0e}], got {value!r}."
            )
    if any(values) and not all(values):
        raise InputError(f"`{parameter}` 0 means infinite shots, and cannot be part of a list.")
    return tuple(map(int, values))


def expand_shots(shots: Sequence[int], execution_counts: Sequence[int]) -> LayerShots:
    """Expands one number for all executions, for each layer or for each execution."""
    values = np.array(shots, dtype=np.int64)
    if len(values) in (1, len(execution_counts)):
        values = np.repeat(np.resize(values, len(execution_counts)), execution_counts)
    if len(values) != sum(execution_counts):
        raise InputError(
            f"`shots` has {len(shots)} entries. Give one for all, one for each of the "
            f"{len(execution_counts)} layers, or one for each of the {sum(execution_counts)} "
            "executions."
        )
    return np.split(values, np.cumsum(execution_counts)[:-1])


def allocate_shots(
    total: int, variances: ArrayLike, execution_counts: Sequence[int], min_shots: int
) -> LayerShots:
    """Splits `total` to minimize the output variance, evenly within each layer.

    Args:
        total: The shots of one forward pass.
        variances: `[layer]`, each layer's output variance at one shot per execution.
        execution_counts: `[layer]`.
        min_shots: The minimum for an execution.
    """
    counts = np.array(execution_counts)
    spare = total - min_shots * int(counts.sum())
    if spare < 0:
        raise InputError(
            f"`shots_per_row` must be at least {total - spare:,}, got {total:,}: a row has "
            f"{counts.sum():,} executions of at least {min_shots} shot(s) each."
        )
    weights = np.sqrt(np.nan_to_num(variances) * counts)
    weights = weights if weights.any() else counts.astype(float)
    shots = [np.full(count, min_shots, dtype=np.int64) for count in counts]
    # The layer with the fewest executions comes last, and absorbs the others' rounding.
    order = [index for index in np.argsort(-counts, kind="stable") if weights[index]]
    for position, index in enumerate(order):
        if index == order[-1]:
            shots[index] += (spare + np.arange(counts[index])) // counts[index]
            break
        fraction = weights[index] / weights[order[position:]].sum()
        optimum = fraction * (spare + min_shots * counts[order[position:]].sum()) / counts[index]
        extra = min(max(round(optimum) - min_shots, 0), spare // counts[index])
        if index == order[-2]:
            extra = _align_shots(extra, spare, int(counts[index]), int(counts[order[-1]]))
        shots[index] += extra
        spare -= extra * counts[index]
    return shots


def _align_shots(shots: int, spare: int, execution_count: int, last_count: int) -> int:
    """Moves `shots` by up to 5%, if the rest then divides evenly among the last layer's executions.

    Unequal shots within a layer need a second job on IBM and Braket.
    """
    radius = min(shots // 20, (spare // execution_count - shots) // 10, last_count)
    candidates = sorted(range(shots - radius, shots + radius + 1), key=lambda n: abs(n - shots))
    return next((n for n in candidates if (spare - n * execution_count) % last_count == 0), shots)
