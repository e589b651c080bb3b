"""Array types, and validation of real-valued arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError

Floats = NDArray[np.float64]


def as_finite_array(values: ArrayLike, name: str) -> Floats:
    """Converts to float64. The error names the first NaN, infinite or complex entry of `name`."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The lists in {name} differ in length.") from None
    if array.dtype.kind not in "biufc":
        try:
            array = array.astype(np.complex128)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{name} must hold finite real numbers: {error}.") from None
    is_valid = np.isfinite(array)
    if np.iscomplexobj(array):
        is_valid &= array.imag == 0
    if not is_valid.all():
        index = np.argwhere(~is_valid)[0]
        subscript, entry = "".join(f"[{i}]" for i in index), array[tuple(index)]
        value = entry if entry.imag and np.isfinite(entry) else entry.real
        raise InputError(f"{name}{subscript} is {value}; it must be a finite real number.")
    return np.asarray(array.real, dtype=np.float64)
