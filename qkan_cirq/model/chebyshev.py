"""The Chebyshev basis, and the exact node sums of a layer."""

import numpy as np

from qkan_cirq.arrays import Floats

_BASIS_ENTRIES_PER_CHUNK = 1 << 18


def evaluate_chebyshev_basis(inputs: Floats, degree: int) -> Floats:
    """T_0 to T_degree of each input, along a new last axis."""
    inputs = np.atleast_1d(inputs)
    basis = np.empty((degree + 1, *inputs.shape))
    fill_chebyshev_basis(basis, inputs)
    return basis.transpose(*range(1, basis.ndim), 0)


def fill_chebyshev_basis(basis: Floats, inputs: Floats) -> None:
    """Writes `basis[k, ...]`, with the values of NumPy's `chebvander` in half of its time."""
    basis[0], basis[1:2] = 1.0, inputs
    doubled = 2 * basis[1:2]
    for k in range(2, len(basis)):
        np.multiply(basis[k - 1], doubled[0], out=basis[k])
        basis[k] -= basis[k - 2]


def compute_layer_sums(coefficients: Floats, inputs: Floats) -> Floats:
    """Exact node sums `[row, node]` for coefficients `[node, input, k]` and inputs in [-1, 1]."""
    weights = coefficients.reshape(len(coefficients), -1).T
    sums = np.empty((len(inputs), len(coefficients)))
    chunk_size = max(1, _BASIS_ENTRIES_PER_CHUNK // len(weights))
    for start in range(0, len(inputs), chunk_size):
        basis = evaluate_chebyshev_basis(
            inputs[start : start + chunk_size], coefficients.shape[2] - 1
        )
        sums[start : start + chunk_size] = basis.reshape(len(basis), -1) @ weights
    return sums
