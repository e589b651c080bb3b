import networkx as nx
import numpy as np
import pytest

from qkan_cirq import mottonen_for
from qkan_cirq.state_preparation.candidates import MAX_FITTED_WIDTH, list_preparation_candidates
from resource_estimator.gates import TwoQubitGate
from tests.helpers.state_preparation import (
    ENTANGLERS,
    count_entanglers,
    normalize_vectors,
    sample_product_vector,
    simulate_preparation,
)


def sample_sparse_vector(rng, width):
    return rng.normal(size=2**width) * (rng.permutation(2**width) <= rng.integers(width))


def sample_padded_vector(rng, width):
    return rng.normal(size=2**width) * (np.arange(2**width) <= rng.integers(2**width))


def sample_near_product_vector(rng, width):
    return sample_product_vector(rng, width) + rng.normal(size=2**width) * 10 ** rng.uniform(
        -12, -4
    )


def sample_log_uniform_vector(rng, width):
    return rng.normal(size=2**width) * 10 ** rng.uniform(-16, 0, 2**width)


def sample_decaying_vector(rng, width):
    return rng.normal(size=2**width) * np.logspace(0, -16, 2**width)


@pytest.mark.slow
@pytest.mark.parametrize("entangler", ENTANGLERS[:2])
@pytest.mark.parametrize(
    "sample_vector",
    [
        sample_sparse_vector,
        sample_padded_vector,
        sample_product_vector,
        sample_near_product_vector,
        sample_log_uniform_vector,
        sample_decaying_vector,
    ],
)
def test_ill_conditioned_vectors_are_prepared_within_tolerance(entangler, sample_vector):
    rng = np.random.default_rng(1)
    for width, count in {2: 4, 3: 6, 4: 8, 5: 4, 6: 1}.items():
        pending = normalize_vectors([sample_vector(rng, width) for _ in range(count)])
        for candidate in list_preparation_candidates("compact", width, entangler=entangler):
            fit = candidate.fit(pending)
            for angles, state in zip(
                fit.angles[fit.converged], pending[fit.converged], strict=True
            ):
                assert np.linalg.norm(simulate_preparation(candidate, angles) - state) < 2e-11
            pending = pending[~fit.converged]
        assert len(pending) == 0


@pytest.mark.parametrize("entangler", ENTANGLERS)
@pytest.mark.parametrize("width", range(1, MAX_FITTED_WIDTH + 1))
@pytest.mark.parametrize("coupling", [None, nx.grid_2d_graph(3, 3)])
def test_candidates_increase_in_cost_and_end_with_mottonen(entangler, width, coupling):
    *fitted, last = list_preparation_candidates(
        "compact", width, coupling=coupling, entangler=entangler
    )
    assert last == mottonen_for(width, coupling)
    costs = [
        *map(count_entanglers, fitted),
        count_entanglers(last) * (1 if entangler == TwoQubitGate.CZ else 2),
    ]
    assert costs == sorted(set(costs))
    assert fitted or width < 3


def test_mottonen_is_only_candidate_if_no_ansatz_applies():
    wide, star = MAX_FITTED_WIDTH + 1, nx.star_graph(6)
    assert list_preparation_candidates("compact", wide) == (mottonen_for(wide),)
    assert list_preparation_candidates("compact", 5, coupling=star) == (mottonen_for(5, star),)
    assert list_preparation_candidates("mottonen", 5, length=20) == (mottonen_for(5, None, 20),)
