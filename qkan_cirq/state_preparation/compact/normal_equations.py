"""Solver of `(J J^T + damping I) x = b` for the small matrices of one fit.

BLAS is avoided: its threads would compete with the fitter's and change the rounding.
A factor is lower triangular, and holds the reciprocals of its diagonal.
"""

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.compact.kernel import inlined, subroutine

# Damping below this value is lost to rounding in J J^T.
_MIN_CHOLESKY_DAMPING = 1e-14


@subroutine
def _dot_four_rows(rows: Floats, top: int, other: int, count: int) -> tuple[float, ...]:
    """Multiplies the four rows from `top` by row `other`, over the first `count` columns."""
    a = b = c = d = 0.0
    for column in range(np.uint64(count)):
        entry = rows[other, column]
        a += entry * rows[top, column]
        b += entry * rows[top + 1, column]
        c += entry * rows[top + 2, column]
        d += entry * rows[top + 3, column]
    return a, b, c, d


@subroutine
def _factorize_cholesky(jacobian: Floats, damping: float, factor: Floats) -> None:
    for top in range(0, len(factor), 4):
        for column in range(top + 4):
            gram = _dot_four_rows(jacobian, top, column, jacobian.shape[1])
            eliminated = _dot_four_rows(factor, top, column, column)
            for offset in range(4):
                remainder = gram[offset] - eliminated[offset]
                if top + offset == column:
                    factor[column, column] = 1 / np.sqrt(max(remainder, 0.0) + damping)
                elif top + offset > column:
                    factor[top + offset, column] = remainder * factor[column, column]


@subroutine
def _factorize_gram_schmidt(jacobian: Floats, damping: float, factor: Floats) -> None:
    """Orthogonalizes the rows of `[J, sqrt(damping) I]`: slower, with twice the precision."""
    size, angle_count = jacobian.shape
    rows = np.empty((size, angle_count + size))
    for row in range(size):
        for k in range(angle_count + size):
            rows[row, k] = jacobian[row, k] if k < angle_count else 0.0
        rows[row, angle_count + row] = np.sqrt(damping)
        for column in range(row + 1):
            count = np.uint64(angle_count + column + 1)
            dot = 0.0
            for k in range(count):
                dot += rows[row, k] * rows[column, k]
            if column == row:
                factor[row, row] = 1 / np.sqrt(dot)
            else:
                factor[row, column] = dot * factor[column, column]
                projection = factor[row, column] * factor[column, column]
                for k in range(count):
                    rows[row, k] -= projection * rows[column, k]


@inlined
def factorize_gram(jacobian: Floats, damping: float, factor: Floats) -> None:
    """Fills `factor`. The row count of `jacobian` must be a multiple of 4."""
    if damping < _MIN_CHOLESKY_DAMPING:
        _factorize_gram_schmidt(jacobian, damping, factor)
    else:
        _factorize_cholesky(jacobian, damping, factor)


@subroutine
def solve_factorized(factor: Floats, vector: Floats) -> None:
    """Overwrites the right-hand side `vector` with the solution."""
    for row in range(len(vector)):
        remainder = vector[row]
        for k in range(row):
            remainder -= factor[row, k] * vector[k]
        vector[row] = remainder * factor[row, row]
    for row in range(len(vector) - 1, -1, -1):
        solution = vector[row] * factor[row, row]
        vector[row] = solution
        for k in range(np.uint64(row)):
            vector[k] -= solution * factor[row, k]
