"""Validation of a network's arrays and names."""

import collections
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array

MAX_DEGREE = 255
MAX_COEFFICIENT_COUNT = 20_000_000

type Label = str | bool | int | float


def check_network_size(shape: Sequence[int], degree: int) -> None:
    if len(shape) < 2 or min(shape) < 1:
        raise InputError(
            f"A shape must list two or more widths >= 1, such as 4,4,1; got {list(shape)}."
        )
    if not 0 <= degree <= MAX_DEGREE:
        raise InputError(f"`degree` must be between 0 and {MAX_DEGREE}, got {degree}.")
    count = sum(fan_in * width for fan_in, width in itertools.pairwise(shape)) * (degree + 1)
    if count > MAX_COEFFICIENT_COUNT:
        raise InputError(
            f"This network has {count:,} coefficients; the limit is {MAX_COEFFICIENT_COUNT:,}."
        )


def freeze_array(values: ArrayLike, name: str, **axes: int) -> Floats:
    """Returns a finite, read-only copy. `axes`, if given, name the required axis lengths."""
    array = as_finite_array(values, name).copy()
    if axes and array.shape != tuple(axes.values()):
        raise InputError(
            f"{name} must be indexed [{', '.join(axes)}] with shape {list(axes.values())}, "
            f"got {list(array.shape)}."
        )
    array.flags.writeable = False
    return array


def freeze_layers(coefficients: Iterable[ArrayLike]) -> tuple[Floats, ...]:
    layers = tuple(
        freeze_array(layer, f"coefficients[{i}]") for i, layer in enumerate(coefficients)
    )
    if not layers:
        raise InputError("coefficients holds no layer.")
    for i, layer in enumerate(layers):
        if layer.ndim != 3 or not layer.size:
            raise InputError(
                f"coefficients[{i}] must be indexed [node, input, k] with no empty axis, "
                f"got shape {list(layer.shape)}."
            )
        if i and layer.shape[1] != len(layers[i - 1]):
            raise InputError(
                f"The nodes of coefficients[{i}] have {layer.shape[1]} inputs each, "
                f"but the previous layer has {len(layers[i - 1])} nodes."
            )
        if layer.shape[2] != layers[0].shape[2]:
            raise InputError(
                f"coefficients[{i}] has degree {layer.shape[2] - 1}, but coefficients[0] has "
                f"degree {layers[0].shape[2] - 1}. Pad the shorter edges with zeros."
            )
    check_network_size([layers[0].shape[1], *map(len, layers)], layers[0].shape[2] - 1)
    return layers


def freeze_input_range(input_range: ArrayLike, input_count: int) -> Floats:
    bounds = freeze_array(input_range, "input_range", input=input_count, bound=2)
    for i, (low, high) in enumerate(bounds):
        if low > high:
            raise InputError(f"input_range[{i}] must have low <= high, got [{low}, {high}].")
    return bounds


def freeze_names[Name](names: Sequence[Name], field: str, expected_count: int) -> tuple[Name, ...]:
    if len(names) != expected_count:
        raise InputError(f"{field} must have {expected_count} names, got {len(names)}.")
    if duplicates := [name for name, count in collections.Counter(names).items() if count > 1]:
        raise InputError(f"{field} has the duplicate name {duplicates[0]!r}.")
    return tuple(name.item() if isinstance(name, np.generic) else name for name in names)


def sort_target_names[Name](names: Iterable[Name], expected: Sequence[str] | None) -> list[Name]:
    """Orders `names` as `expected` if they are the same but for case; otherwise keeps them."""
    names, order = list(names), [name.casefold() for name in expected or ()]
    if sorted(str(name).casefold() for name in names) != sorted(set(order)):
        return names
    return sorted(names, key=lambda name: order.index(str(name).casefold()))
