import math

import numpy as np
import pytest

from qkan_cirq import normalized


@pytest.mark.parametrize("scale", [1, -1, 1e-200, 1e200, 2.0**-1074])
def test_extreme_scales_give_the_same_state(scale):
    state, norm = normalized([3 * scale, 4 * scale])
    np.testing.assert_allclose(state, np.sign(scale) * np.array([0.6, 0.8]), rtol=1e-15)
    np.testing.assert_allclose(norm, 5 * abs(scale), rtol=1e-15)


def test_batch_is_padded_without_mutating_input():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2, 3, 5)) * 10.0 ** rng.integers(-250, 250, size=(2, 3, 1))
    original = vectors.copy()
    states, norms = normalized(vectors, width=4)
    assert states.shape == (2, 3, 16)
    assert not states[..., 5:].any()
    np.testing.assert_array_equal(vectors, original)
    np.testing.assert_allclose(norms, [[math.hypot(*v) for v in row] for row in vectors])
    np.testing.assert_allclose(states[..., :5] * norms[..., None], vectors)


def test_zero_vector_becomes_the_zero_state():
    states, norms = normalized([[0, 0, 0], [0, -2, 0]])
    assert states.tolist() == [[1, 0, 0, 0], [0, -1, 0, 0]]
    assert norms.tolist() == [0, 2]


def test_single_entry_takes_one_qubit():
    state, norm = normalized([-3])
    assert (state.tolist(), norm) == ([-1, 0], 3)


def test_complex_dtype_with_real_values_is_accepted():
    assert normalized(np.array([0, -2], dtype=complex))[0].tolist() == [0, -1]


@pytest.mark.parametrize(
    ("vectors", "width", "message"),
    [
        ([1, np.nan], None, r"vectors\[1\] is nan"),
        ([[1, 2], [-np.inf, 0]], None, r"\[1\]\[0\] is -inf"),
        ([1, 2, 3 + 1j], None, r"vectors\[2\] is \(3\+1j\)"),
        ([1, "many"], None, "finite real numbers"),
        ([], None, "at least one entry"),
        ([1, 2, 3], 1, "`width` must be >= 2 for 3 entries, got 1"),
        ([1.7e308, 1.7e308], None, "overflow the norm"),
    ],
)
def test_invalid_vectors_raise_value_error(vectors, width, message):
    with pytest.raises(ValueError, match=message):
        normalized(vectors, width)
