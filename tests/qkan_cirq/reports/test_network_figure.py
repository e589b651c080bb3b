import attrs
import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval

from qkan_cirq import Network, plot_network
from qkan_cirq.model.preprocessing import FeatureTransform


def list_curves(figure):
    return [line for line in figure.axes[0].lines if line.get_gid() == "edge"]


def normalize(values):
    return (values - values.min()) / np.ptp(values)


def test_unpruned_edge_is_plotted_in_raw_feature_units():
    coefficients, transform = [0.1, 0.5, -0.3], FeatureTransform(-20, 20, 1, 2)
    network = Network(
        [[[coefficients, [1, 0, 0]]]], input_range=[[-2, 2]] * 2, transforms={0: transform}
    )
    (curve,) = list_curves(plot_network(network))
    x, y = map(normalize, curve.get_data())
    raw = 1 + 2 * np.sinh(2) * (2 * x - 1)
    assert y == pytest.approx(normalize(chebval(np.arcsinh((raw - 1) / 2) / 2, coefficients)))


def test_large_network_shows_its_strongest_edges():
    first, second = Network.random([100, 30, 3], 2, bound=0.01, seed=0).coefficients
    figure = plot_network(Network([first * np.where(np.arange(100) == 76, 50, 1)[:, None], second]))
    assert len(list_curves(figure)) <= 128
    assert "x77\n-1 to 1" in [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize("degree", [0, 2])
def test_names_are_not_parsed_as_mathtext(degree):
    network = attrs.evolve(
        Network.random([1, 2, 1], degree, seed=0), features=[r"$\bad{$"], target_names=["$^$"]
    )
    figure = plot_network(network)
    figure.draw_without_rendering()
    assert len(list_curves(figure)) == (4 if degree else 0)
