import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval

from qkan_cirq import Network
from qkan_cirq.model.preprocessing import FeatureTransform, Projection


def test_forward_pass_matches_edge_by_edge_sums():
    layers = Network.random([3, 5, 2, 2], 4, seed=1).coefficients
    network = Network(layers, scale=[2, -3], shift=[1, 0.5], input_range=[[0, 10], [-4, 4], [1, 2]])
    data = np.random.default_rng(2).uniform([0, -4, 1], [10, 4, 2], (7, 3))
    values = ((data - [5, 0, 1.5]) / [5, 4, 0.5]).T
    for layer in layers:
        sums = np.array([sum(map(chebval, values, node, strict=True)) for node in layer])
        values = np.tanh(sums)
    assert network.predict(data) == pytest.approx(sums.T * [2, -3] + [1, 0.5], abs=1e-12)


def test_range_end_points_are_exact():
    network = Network([[[[0, 0, 0, 1]]]])
    at_end, near_end, at_start = network.predict([[1], [1 - 1e-7], [-1]])[:, 0]
    assert (at_end, at_start) == (1, -1)
    assert (at_end - near_end) / 1e-7 == pytest.approx(9, rel=1e-5)


def test_values_outside_the_range_are_clipped_and_counted():
    network = Network([np.ones((1, 2, 2))], input_range=[[0, 2], [0, 2]])
    data = [[-1, 0], [2, 1e308], [0.5, 1]]
    inputs, clipped = network.preprocess_data(data), sum(network.count_clipped(data).values())
    assert inputs.tolist() == [[-1, -1], [1, 1], [-0.5, 0]]
    assert clipped == 2
    assert network.count_clipped([[-1, 0], [3, 5], [1, 1]]) == {"x1": 2, "x2": 1}


def test_constant_feature_maps_to_zero():
    network = Network([[[[0.5, 1.0]]]], input_range=[[3, 3]])
    assert network.predict([[3], [7]]).tolist() == [[0.5], [0.5]]


def test_projection_precedes_input_range():
    projection = Projection(np.array([1.0, 2.0]), np.array([[0.5, -0.25]]))
    network = Network([[[[0, 1]]]], projection=projection, input_range=[[-2, 2]])
    assert network.predict([[3, 4]]).item() == pytest.approx(0.25)


def test_classes_use_argmax_or_sign():
    multiclass = Network([np.ones((3, 1, 1))], labels=["a", "b", "c"])
    assert multiclass.classes(np.array([[0, 2, 1], [3, 2, 1]])) == ["b", "a"]
    binary = Network([np.ones((1, 1, 1))], labels=["no", "yes"])
    assert binary.classes(np.array([[-0.1], [0.1]])) == ["no", "yes"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[0, 1], [np.nan, 0]], r"data\[1\]\[0\] is nan"),
        ([[0, 1j]], "is 1j"),
        ([[0, 1, 2]], "2 features"),
        (np.zeros((0, 2)), "one or more rows"),
        ([["a", "b"]], "finite real numbers"),
    ],
)
def test_invalid_data_raises_with_cause(data, message):
    with pytest.raises(ValueError, match=message):
        Network.random([2, 1], 1).predict(data)


def test_duplicate_labels_raise():
    with pytest.raises(ValueError, match="labels has the duplicate name 'a'"):
        Network([[[[0.0, 1.0]]]], labels=["a", "a"])


def test_clipping_before_projection_is_counted_by_feature():
    network = Network(
        [[[[0, 1]]]],
        features=["u", "v"],
        transforms={1: FeatureTransform(0, 1)},
        projection=Projection(np.zeros(2), np.array([[1.0, 0.5]])),
    )
    data = [[0, 9999], [0, -5], [3, 0]]
    assert network.predict(data)[:, 0].tolist() == [0.5, 0, 1]
    assert network.count_clipped(data) == {"v": 2, "component 1": 1}
