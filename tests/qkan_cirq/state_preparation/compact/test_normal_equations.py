import numpy as np
import pytest

from qkan_cirq.state_preparation.compact.normal_equations import factorize_gram, solve_factorized


@pytest.mark.parametrize(("decade_count", "damping"), [(1, 1e-2), (10, 1e-18)])
def test_damped_step_matches_svd_solution(decade_count, damping):
    rng = np.random.default_rng(4)
    left, _, right = np.linalg.svd(rng.normal(size=(16, 19)), full_matrices=False)
    singular = np.logspace(0, -decade_count, 16)
    jacobian, vector, factor = left * singular @ right, rng.normal(size=16), np.empty((16, 16))
    expected = (vector @ left) * singular / (singular**2 + damping) @ right
    factorize_gram(jacobian, damping, factor)
    solve_factorized(factor, vector)
    assert np.linalg.norm(vector @ jacobian - expected) < 1e-5 * np.linalg.norm(expected)
