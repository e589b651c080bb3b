import functools

import cirq
import numpy as np
import pytest

from noise_models import correct_readout

ERRORS = [(0.01, 0.2), (0.0, 0.0), (0.3, 0.05)]
CONFUSION = functools.reduce(np.kron, [[[1 - a, b], [a, 1 - b]] for a, b in ERRORS])


def test_correction_inverts_the_full_confusion_matrix():
    ideal = np.random.default_rng(0).dirichlet(np.ones(8), size=5)
    assert correct_readout(ideal @ CONFUSION.T, ERRORS) == pytest.approx(ideal)


def test_transpose_maps_weights_to_raw_outcomes():
    weights = np.random.default_rng(1).normal(size=(2, 8))
    expected = weights @ np.linalg.inv(CONFUSION)
    assert correct_readout(weights, ERRORS, transpose=True) == pytest.approx(expected)


def test_raw_counts_keep_their_total_and_are_not_clipped():
    assert correct_readout([100, 900], [(0.0, 0.2)]) == pytest.approx([-125, 1125])


def test_twenty_qubits_need_no_full_matrix():
    raw = functools.reduce(np.kron, [np.array([0.9, 0.1])] * 20)
    assert correct_readout(raw, [(0.1, 0.2)] * 20)[0] == pytest.approx(1)


@pytest.mark.parametrize("error", [(0.5, 0.5), (0.7, 0.6), (-0.1, 0.0), (np.nan, 0.0)])
def test_noninvertible_readout_error_names_its_qubit(error):
    with pytest.raises(ValueError, match="qubit 1"):
        correct_readout(np.ones(4), [(0.0, 0.0), error])


def test_outcome_count_must_match_qubit_count():
    with pytest.raises(ValueError, match="8 outcomes"):
        correct_readout(np.ones((2, 4)), ERRORS)


def test_cirq_histogram_is_corrected_like_dense_counts():
    bits = np.array([[0, 0, 1]] * 5 + [[1, 1, 0]] * 3)
    histogram = cirq.ResultDict(measurements={"m": bits}).histogram(key="m")
    expected = np.linalg.solve(CONFUSION, [0, 5, 0, 0, 0, 0, 3, 0])
    assert correct_readout(histogram, ERRORS) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("frequencies", "errors", "message"),
    [
        ({"001": 5}, ERRORS, "`frequencies`.*key '001'"),
        ({8: 5}, ERRORS, "key 8"),
        ({-1: 5}, ERRORS, "key -1"),
        ({(0, 1): 5}, ERRORS, r"key \(0, 1\)"),
        ({0: 5}, [(0.0, 0.0)] * 40, "limited to 26 qubits"),
        (cirq.ResultDict(measurements={}), ERRORS, "`frequencies`.*array or a histogram"),
        ([1, 2], (0.01, 0.02), "`errors`.*got 0.01"),
        ([1, 2], 0.01, "`errors`.*got 0.01"),
    ],
)
def test_invalid_arguments_name_the_parameter(frequencies, errors, message):
    with pytest.raises(ValueError, match=message):
        correct_readout(frequencies, errors)
