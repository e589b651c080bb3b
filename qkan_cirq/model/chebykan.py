"""Imports the weights of ChebyKAN (https://github.com/SynodicMonth/ChebyKAN), without PyTorch."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array
from qkan_cirq.model.network import Network
from qkan_cirq.model.preprocessing import TanhTransform

_COEFFICIENTS = "cheby_coeffs"


def import_chebykan(
    state_dict: Mapping[str, ArrayLike],
    *,
    layers: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
) -> Network:
    """Converts a chain of `ChebyKANLayer`s to a network with the same outputs.

    Each input passes through `tanh`, and layers of a lower degree are padded with zeros. A
    `state_dict` does not record operations without parameters, such as ReLU or a skip connection,
    so compare a few predictions.

    Args:
        state_dict: An array or CPU tensor `[input, node, k]` for each `NAME.cheby_coeffs`, and
            optionally the buffers `NAME.arange`. The result of `numpy.load` on an `.npz` is one.
        layers: Each layer's `NAME`, in the order of the forward pass. By default, names that differ
            only in their numbers are in numeric order, and others in the order of `state_dict`.
        features: Names of the data columns, by default `x1`, `x2`, ...
        labels: A classifier's classes; see `Network`.

    Raises:
        InputError: If there is any other entry, such as a LayerNorm's, or if the layers do not form
            a chain.
    """
    if not isinstance(state_dict, Mapping):
        raise InputError(
            f"`state_dict` must map names to arrays, got {type(state_dict).__name__}. "
            "Pass model.state_dict()."
        )
    keys = {str(key).rpartition(".")[::2]: key for key in state_dict}
    names = [name for name, attribute in keys if attribute == _COEFFICIENTS]
    supported = {(name, attribute) for name in names for attribute in (_COEFFICIENTS, "arange")}
    if unsupported := [
        _describe_entry(state_dict, keys, *each) for each in keys if each not in supported
    ]:
        raise InputError(
            f"`state_dict` has entries that a Chebyshev network cannot represent: "
            f"{', '.join(unsupported):.600}. Only {_COEFFICIENTS!r} and 'arange' are supported."
        )
    if not names:
        raise InputError(f"`state_dict` must have a {_COEFFICIENTS!r} entry, but it is empty.")
    if layers is None:
        layers = _sort_names(names)
    elif set(layers) != set(names):
        raise InputError(f"`layers` must list each of {names}, got {layers!r}.")

    arrays: list[Floats] = []
    for index, name in enumerate(layers):
        key = keys[name, _COEFFICIENTS]
        array = _convert_entry(state_dict, key)
        if array.ndim != 3 or not array.size:
            raise InputError(
                f"{key!r} must be indexed [input, node, k], got shape {list(array.shape)}."
            )
        if index and len(array) != len(arrays[-1]):
            raise InputError(
                f"Layer {name!r} has {len(array)} inputs, but {layers[index - 1]!r} before it has "
                f"{len(arrays[-1])} nodes. Specify the order of the forward pass with `layers`."
            )
        buffer, orders = keys.get((name, "arange")), range(array.shape[2])
        if buffer and not np.array_equal(_convert_entry(state_dict, buffer), orders):
            raise InputError(f"{buffer!r} must hold the orders 0 to {orders[-1]}.")
        arrays.append(array.swapaxes(0, 1))
    order_count = max(array.shape[2] for array in arrays)
    return Network(
        [np.pad(array, [(0, 0), (0, 0), (0, order_count - array.shape[2])]) for array in arrays],
        transforms=dict.fromkeys(range(arrays[0].shape[1]), TanhTransform()),
        features=features,
        labels=labels,
    )


def _sort_names(names: list[str]) -> list[str]:
    """Some formats, such as safetensors, sort keys as text, which puts layer 10 before layer 2."""
    patterns = [re.sub(r"\d+", "0", name) for name in names]
    groups: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: list(map(int, re.findall(r"\d+", name)))):
        groups.setdefault(patterns[names.index(name)], []).append(name)
    return [groups[pattern].pop(0) for pattern in patterns]


def _convert_entry(state_dict: Mapping[str, ArrayLike], key: str) -> Floats:
    try:
        return as_finite_array(state_dict[key], repr(key))
    except (TypeError, RuntimeError) as error:  # A tensor on a GPU, in bfloat16 or with a gradient.
        raise InputError(f"{key!r} is not an array: {error}") from None


def _describe_entry(
    state_dict: Mapping[str, ArrayLike],
    keys: Mapping[tuple[str, str], str],
    name: str,
    attribute: str,
) -> str:
    """Quotes the key, with the PyTorch module that its module's entries suggest."""
    key = keys[name, attribute]
    if (name, "running_mean") in keys:
        return f"{key!r} (BatchNorm)"
    if weight := keys.get((name, "weight")):
        kinds = {1: "LayerNorm or another normalization", 2: "Linear"}
        return f"{key!r} ({kinds.get(np.ndim(state_dict[weight]), 'a convolution')})"
    return repr(key)
