import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebder, chebval

from qkan_cirq import Network
from qkan_cirq.model.derivatives import compute_jacobian
from tests.helpers.networks import sample_rows


@pytest.mark.parametrize("degree", [0, 1, 4])
def test_jacobian_matches_chebder(degree):
    (coefficients,) = Network.random([3, 2], degree, seed=1).coefficients
    inputs = sample_rows(5, 3)
    jacobian = compute_jacobian(coefficients, inputs)
    for node, index in np.ndindex(2, 3):
        expected = chebval(inputs[:, index], chebder(coefficients[node, index]))
        assert jacobian[index, :, node] == pytest.approx(expected)
