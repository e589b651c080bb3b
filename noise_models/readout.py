"""Readout error correction for simulated or measured outcome frequencies."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.channels import is_invertible_readout
from noise_models.errors import InputError

MAX_OUTCOME_BITS = 26  # A dense table of this many bits takes 512 MB.


def correct_readout(
    frequencies: ArrayLike | Mapping[int, float],
    errors: Sequence[tuple[float, float]],
    *,
    transpose: bool = False,
) -> NDArray[np.float64]:
    """Inverts the confusion matrix of each measured qubit.

    Args:
        frequencies: Frequencies or counts `[..., outcome]`, or a histogram with integer keys as
            from `cirq.Result.histogram`. The first qubit is the most significant bit.
        errors: P(1 given 0) and P(0 given 1) for each measured qubit, in order.
        transpose: Applies the transposed map, which converts weights on corrected outcomes to
            weights on raw ones: `w @ correct(f) == correct(w, transpose=True) @ f`.

    Returns:
        Unbiased estimates `[..., outcome]` with the same sums. Entries may be negative.

    Raises:
        InputError: A confusion matrix is not invertible, or the outcomes do not match `errors`.
    """
    inverses = []
    for index, error in enumerate(errors if isinstance(errors, Iterable) else [errors]):
        if not is_invertible_readout(error):
            raise InputError(
                "`errors` must hold a pair of probabilities with a sum less than 1 for each "
                f"measured qubit, got {error!r:.80} for qubit {index}."
            )
        inverse = np.linalg.inv([[1 - error[0], error[1]], [error[0], 1 - error[1]]])
        inverses.append(inverse.T if transpose else inverse)
    return apply_bit_matrices(_convert_frequencies(frequencies, len(inverses)), inverses)


def apply_bit_matrices(table: NDArray[np.float64], matrices: Sequence[NDArray]) -> NDArray:
    """Applies one matrix `[new bit, old bit]` to each bit of `table[..., outcome]`."""
    result = table
    for shift, matrix in enumerate(reversed(matrices)):
        result = np.tensordot(matrix, result.reshape(-1, 2, 2**shift), (1, 1)).swapaxes(0, 1)
    return result.reshape(table.shape)


def _convert_frequencies(frequencies: object, qubit_count: int) -> NDArray[np.float64]:
    size = 2**qubit_count
    expected = f"`frequencies` must have {size} outcomes for the {qubit_count} qubits in `errors`"
    try:
        if not isinstance(frequencies, Mapping):
            table = np.array(frequencies, dtype=np.float64)
        elif qubit_count > MAX_OUTCOME_BITS:
            raise InputError(f"a histogram is limited to {MAX_OUTCOME_BITS} qubits")
        else:
            table = np.zeros(size)
            for key, count in frequencies.items():
                # Bit strings are rejected because their bit order depends on the framework.
                if not isinstance(key, int | np.integer) or not 0 <= key < size:
                    raise InputError(f"histogram key {key!r} is not an integer in [0, {size})")
                table[int(key)] = count
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}, as an array or a histogram: {error}.") from None
    if table.shape[-1:] != (size,):
        raise InputError(f"{expected} on its last axis, got shape {table.shape}.")
    return table
