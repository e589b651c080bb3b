import numpy as np
import pytest

from qkan_cirq import Architecture, Settings, train, training_figure


def test_figure_has_every_edge_and_the_losses():
    x = np.linspace(0, 1, 20)[:, None]
    result = train(Architecture(hidden=2), x, x**2, settings=Settings(steps=3), shots=0, seed=0)
    diagram, losses = training_figure(result).axes
    assert [line.get_gid() for line in diagram.lines].count("edge") == 4
    assert losses.lines[0].get_ydata() == pytest.approx(result.losses)


def test_other_argument_raises():
    with pytest.raises(ValueError, match="must be a Training"):
        training_figure("model.json")
