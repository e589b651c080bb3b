"""The fast Walsh-Hadamard transform."""

import numpy as np


def apply_hadamard_transform(values: np.ndarray) -> None:
    """Transforms contiguous `values[row, batch]` in place. The row count is a power of 2."""
    for bit in range(len(values).bit_length() - 1):
        pairs = values.reshape(len(values) >> (bit + 1), 2, values.shape[1] << bit)
        difference = pairs[:, 0] - pairs[:, 1]
        pairs[:, 0] += pairs[:, 1]
        pairs[:, 1] = difference
