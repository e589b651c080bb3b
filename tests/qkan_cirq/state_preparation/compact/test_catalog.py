import networkx as nx
import numpy as np
import pytest

from qkan_cirq.state_preparation.candidates import MAX_FITTED_WIDTH, list_preparation_candidates
from tests.helpers.state_preparation import (
    ENTANGLERS,
    count_entanglers,
    normalize_vectors,
    sample_merged_vectors,
    simulate_preparation,
)

SAMPLE_COUNTS = {3: 300, 4: 300, 5: 100, 6: 30, 7: 6, 8: 2}


def assert_fits_converge(candidate, states):
    fit = candidate.fit(states)
    assert fit.converged.mean() >= 0.99
    last = np.flatnonzero(fit.converged)[-1]
    assert np.linalg.norm(simulate_preparation(candidate, fit.angles[last]) - states[last]) < 2e-11


@pytest.mark.parametrize(
    ("width", "dense", "padded", "both"),
    [
        (3, 3, 3, 3),
        (4, 7, 6, 6),
        (5, 14, 12, 12),
        (6, 30, 24, 22),
        (7, 62, 48, 43),
        (8, 126, 97, 76),
    ],
)
def test_gate_counts_of_first_candidate(width, dense, padded, both):
    def count_gates(**structure):
        return count_entanglers(
            list_preparation_candidates("compact", width, coupling=nx.path_graph(8), **structure)[0]
        )

    size = 2**width
    assert count_gates() == count_gates(length=size * 3 // 4 + 1) == dense
    assert count_gates(length=size * 3 // 4) == count_gates(uniform_half=True) == padded
    assert count_gates(length=size * 7 // 8, uniform_half=True) == both


@pytest.mark.parametrize("entangler", ENTANGLERS)
@pytest.mark.parametrize("width", range(3, MAX_FITTED_WIDTH + 1))
@pytest.mark.parametrize(("fill_fraction", "term_count"), [(1, 4), (0.75, 3)])
def test_first_candidate_fits_random_and_merged_vectors(
    entangler, width, fill_fraction, term_count
):
    rng, count, length = (
        np.random.default_rng(width),
        SAMPLE_COUNTS[width] // 2,
        int(fill_fraction * 2**width),
    )
    vectors = [
        *rng.normal(size=(count, length)),
        *sample_merged_vectors(rng, count, length, term_count),
    ]
    candidate = list_preparation_candidates("compact", width, entangler=entangler, length=length)[0]
    assert_fits_converge(candidate, normalize_vectors(vectors, 2**width))


@pytest.mark.parametrize("width", range(3, MAX_FITTED_WIDTH + 1))
@pytest.mark.parametrize(("fill_fraction", "term_count"), [(1, 4), (0.75, 3)])
def test_first_candidate_fits_hadamard_test_states(width, fill_fraction, term_count):
    half = 2 ** (width - 1)
    length = int(fill_fraction * half)
    second = normalize_vectors(
        sample_merged_vectors(
            np.random.default_rng(width), SAMPLE_COUNTS[width], length, term_count
        ),
        half,
    )
    states = normalize_vectors(np.hstack([np.full_like(second, half**-0.5), second]))
    candidate = list_preparation_candidates(
        "compact", width, length=half + length, uniform_half=True
    )[0]
    assert_fits_converge(candidate, states)


def test_dense_ansatz_fits_states_that_violate_uniform_half():
    states = normalize_vectors(np.random.default_rng(2).normal(size=(3, 32)))
    first, second, *_ = list_preparation_candidates("compact", 5, uniform_half=True)
    assert not first.fit(states).converged.any()
    assert second.fit(states).converged.all()
