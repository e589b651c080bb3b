"""Conversion of real vectors to amplitude states."""

import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array


def get_min_width(length: int) -> int:
    """Returns the minimum number of qubits, at least 1, that holds `length` amplitudes."""
    return max(1, (length - 1).bit_length())


def normalized(vectors: ArrayLike, width: int | None = None) -> tuple[Floats, Floats]:
    """Zero-pads real vectors and scales them to unit norm.

    Args:
        vectors: Finite real numbers `[..., length]`.
        width: Number of qubits. Defaults to the minimum that holds `length` amplitudes.

    Returns:
        States `[..., 2**width]` and Euclidean norms `[...]`. A zero vector gives |0...0> and 0.

    Raises:
        InputError: An entry is complex or not finite, a norm overflows, or `width` is too small.
    """
    values = as_finite_array(vectors, "vectors")
    if values.ndim == 0 or values.shape[-1] == 0:
        raise InputError(f"`vectors` must have at least one entry each, got shape {values.shape}.")
    length = values.shape[-1]
    min_width = get_min_width(length)
    width = min_width if width is None else width
    if width < min_width:
        raise InputError(f"`width` must be >= {min_width} for {length} entries, got {width}.")

    # Dividing by the largest magnitude first prevents overflow and underflow of the squares.
    scales = np.abs(values).max(axis=-1, keepdims=True)
    is_zero = scales == 0
    states = np.zeros((*values.shape[:-1], 1 << width))
    unpadded = states[..., :length]
    np.divide(values, np.where(is_zero, 1.0, scales), out=unpadded)
    unpadded[..., :1] += is_zero
    scaled_norms = np.sqrt(np.vecdot(unpadded, unpadded))[..., np.newaxis]
    unpadded /= scaled_norms
    with np.errstate(over="ignore"):
        norms = (scales * scaled_norms)[..., 0]
    if np.isinf(norms).any():
        raise InputError(f"Entries up to {scales.max():.3g} overflow the norm. Rescale `vectors`.")
    return states, norms


def validate_vector(vector: ArrayLike, name: str) -> Floats:
    """Converts the parameter `name` to a one-dimensional, finite, nonzero float array."""
    values = as_finite_array(vector, name)
    if values.ndim != 1:
        raise InputError(f"`{name}` must be one-dimensional, got shape {values.shape}.")
    if not values.any():
        raise InputError(f"`{name}` must have a nonzero entry, got {len(values)} zeros.")
    return values
