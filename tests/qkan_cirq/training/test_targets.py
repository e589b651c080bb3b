import numpy as np
import pytest

from qkan_cirq import Architecture, Settings, train

COMPOSED, DECOMPOSED = "ros\u00e9", "rose\u0301"
DATA = np.repeat([[0.0], [1.0]], 4, axis=0)
OPTIONS = {"settings": Settings(steps=60, weight_decay=0), "shots": 0, "seed": 0}


@pytest.mark.parametrize("dtype", [str, object])
@pytest.mark.parametrize(
    ("spellings", "expected"),
    [([DECOMPOSED, COMPOSED], COMPOSED), ([DECOMPOSED, DECOMPOSED], DECOMPOSED)],
)
def test_unicode_spellings_are_one_class(spellings, expected, dtype):
    labels = np.array(spellings * 2 + ["white"] * 4, dtype)
    network = train(Architecture(), DATA, labels, **OPTIONS).network
    assert network.labels == (expected, "white")
    assert network.classes(network.predict(DATA)) == [expected] * 4 + ["white"] * 4


def test_warm_start_accepts_other_spelling_and_rejects_unknown_label():
    first = train(Architecture(), DATA, [DECOMPOSED] * 4 + ["white"] * 4, **OPTIONS)
    second = train(first.network, DATA, [COMPOSED] * 4 + ["white"] * 4, **OPTIONS)
    assert second.losses[0] == pytest.approx(first.loss)
    with pytest.raises(ValueError, match="'red' is not one of"):
        train(first.network, DATA, ["red"] * 4 + ["white"] * 4, **OPTIONS)
