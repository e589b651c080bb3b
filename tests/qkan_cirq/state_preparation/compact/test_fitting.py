import numba
import numpy as np

from qkan_cirq.state_preparation.candidates import list_preparation_candidates
from tests.helpers.state_preparation import (
    normalize_vectors,
    sample_merged_vectors,
    simulate_preparation,
)


def test_angles_do_not_depend_on_the_thread_count(monkeypatch):
    states = normalize_vectors(sample_merged_vectors(np.random.default_rng(5), 300, 16, 4))
    fits = []
    for thread_count in (1, 3):
        monkeypatch.setattr(
            numba, "get_num_threads", lambda thread_count=thread_count: thread_count
        )
        fits.append(list_preparation_candidates("compact", 4)[0].fit(states))
    np.testing.assert_array_equal(fits[0].angles, fits[1].angles)
    np.testing.assert_array_equal(fits[0].converged, fits[1].converged)


def test_warm_start_reuses_earlier_solution_of_either_sign():
    # Cold starts would converge to other solutions, or differ in the last digits.
    candidate = list_preparation_candidates("compact", 4)[0]
    early = normalize_vectors(np.random.default_rng(6).normal(size=(16, 16)))
    angles = candidate.fit(np.vstack([early, -early[::-1]])).angles
    np.testing.assert_allclose(angles[16:, 1:], angles[15::-1, 1:], atol=1e-9)
    np.testing.assert_allclose(simulate_preparation(candidate, angles[-1]), -early[0], atol=1e-11)
