import numpy as np
import pytest
import scipy.linalg

from qkan_cirq.state_preparation.mottonen.angles import solve_walsh


@pytest.mark.parametrize("size", [1, 2, 3, 11, 16, 85, 127])
def test_walsh_solver_matches_the_dense_matrix(size):
    solution = np.random.default_rng(size).normal(size=(size, 3))
    values = scipy.linalg.hadamard(128)[:size, :size] @ solution
    solve_walsh(values)
    np.testing.assert_allclose(values, solution, atol=1e-12)
