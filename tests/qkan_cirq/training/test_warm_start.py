import attrs
import numpy as np
import pytest

from noise_models.errors import InputError
from qkan_cirq import Architecture, Network, Scheme, Settings, train

DATA = np.random.default_rng(0).uniform(-1, 1, (60, 2))
TARGETS = np.polynomial.chebyshev.chebval(DATA[:, 0], [0, 1, 0, 0, 0.5])
SPARSE = Network([[[[0.0, 0.9, 0.0], [0.0, 0.0, 0.0]]]])
SETTINGS = Settings(steps=150, weight_decay=0)


def test_raised_degree_starts_as_the_same_function():
    start = Network.random([2, 3, 1], 2, seed=0)
    result = train(start, DATA, TARGETS, degree=5, shots=0, settings=Settings(steps=1))
    assert result.network.degree == 5
    assert result.losses[0] == pytest.approx(np.mean((start.predict(DATA)[:, 0] - TARGETS) ** 2))
    assert not any("keep_zeros" in note for note in result.notes)


def test_keep_zeros_trains_new_orders_of_live_edges_only():
    settings = attrs.evolve(SETTINGS, keep_zeros=True)
    result = train(SPARSE, DATA, TARGETS, degree=4, shots=0, settings=settings)
    assert np.argwhere(result.network.coefficients[0][0]).tolist() == [[0, 1], [0, 3], [0, 4]]
    assert result.loss < 1e-3
    assert not any("keep_zeros" in note for note in result.notes)


def test_zeros_are_trained_by_default_with_a_note():
    result = train(SPARSE, DATA, TARGETS, shots=0, settings=SETTINGS)
    assert result.network.coefficients[0].all()
    assert any("3 zero term" in note for note in result.notes)


@pytest.mark.parametrize(("keep_zeros", "edge_count"), [(True, 1), (False, 2)])
def test_only_trainable_edges_are_executed(keep_zeros, edge_count):
    settings = attrs.evolve(SETTINGS, steps=2, keep_zeros=keep_zeros)
    result = train(SPARSE, DATA, TARGETS, scheme=Scheme(strategy="sequential"), settings=settings)
    assert result.cost.executions == 2 * len(DATA) * edge_count


def test_binary_input_gains_no_higher_orders():
    data = np.column_stack([DATA[:, 0], np.sign(DATA[:, 1])])
    result = train(Network.random([2, 1], 1, seed=0), data, TARGETS, degree=3, shots=0)
    assert (result.network.coefficients[0][0, :, 2:] != 0).tolist() == [[True] * 2, [False] * 2]


def test_checkpoint_resumes_only_with_its_degree(tmp_path):
    def interrupt(step_count, loss):
        if step_count == 5:
            raise KeyboardInterrupt

    arguments = SPARSE, DATA, TARGETS
    options = {"shots": 0, "seed": 0, "settings": Settings(steps=20, keep_zeros=True)}
    expected = train(*arguments, degree=4, **options).network.coefficients[0]
    options["checkpoint"] = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        train(*arguments, degree=4, progress=interrupt, **options)
    with pytest.raises(InputError, match="degree 4 and not 2"):
        train(*arguments, **options)
    assert np.array_equal(train(*arguments, degree=4, **options).network.coefficients[0], expected)


@pytest.mark.parametrize(("model", "degree"), [(SPARSE, 1), (SPARSE, 2.5), (Architecture(), 4)])
def test_invalid_degree_is_rejected(model, degree):
    with pytest.raises(InputError, match="`degree`"):
        train(model, DATA, TARGETS, degree=degree, shots=0)
