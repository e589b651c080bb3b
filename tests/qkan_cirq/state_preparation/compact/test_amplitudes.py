import cirq
import numpy as np

from qkan_cirq.state_preparation.compact.amplitudes import compute_state
from qkan_cirq.state_preparation.compact.ansatz import Ansatz
from tests.helpers.state_preparation import (
    simulate_preparation,
)


def test_jacobian_matches_finite_differences_of_cirq_states():
    candidate = Ansatz(3, ((0, 1), (2, 0), (1, 2)), cirq.givens(0.7))
    angles = np.random.default_rng(3).normal(size=candidate.angle_count)
    state, jacobian = np.empty(8), np.empty((8, candidate.angle_count))
    compute_state(candidate.arrays, angles, state, jacobian)
    steps = 1e-5 * np.eye(len(angles))
    differences = [
        (simulate_preparation(candidate, angles + h) - simulate_preparation(candidate, angles - h))
        / 2e-5
        for h in steps
    ]
    np.testing.assert_allclose(state, simulate_preparation(candidate, angles), atol=1e-14)
    np.testing.assert_allclose(jacobian.T, differences, atol=1e-9)
