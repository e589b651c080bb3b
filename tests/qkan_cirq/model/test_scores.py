import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

from noise_models.errors import InputError
from qkan_cirq import Network, simulate

WEIGHTS = Network.random([2, 2], 2, seed=1).coefficients
REGRESSOR, CLASSIFIER = Network(WEIGHTS), Network(WEIGHTS, labels=["0", "1"])
RNG = np.random.default_rng(0)
DATA = RNG.uniform(-1, 1, (30, 2))
NUMBERS = REGRESSOR.predict(DATA) + RNG.normal(0, 0.2, (30, 2))
LABELS = NUMBERS.argmax(axis=1)


def test_r2_of_each_output_matches_scikit_learn():
    targets = pd.DataFrame(NUMBERS, columns=["u", "v"])
    result = simulate(REGRESSOR, DATA, targets=targets, shots=50, seed=0)
    assert {(score["target"], score["outputs"]): score["r2"] for score in result.scores} == {
        (target, name): pytest.approx(r2_score(NUMBERS[:, index], outputs[:, index]))
        for index, target in enumerate("uv")
        for name, outputs in [("measured", result.predictions), ("exact", result.ideal)]
    }
    assert result.agreement is result.ideal_classes is None


@pytest.mark.parametrize("dtype", [float, "Int64", object])
def test_accuracy_omits_rows_without_a_label(dtype):
    targets = pd.Series([None, *LABELS[1:].tolist()], dtype=dtype, name="kind")
    result = simulate(CLASSIFIER, DATA, targets=targets, shots=5, seed=0)
    measured, exact = result.predictions.argmax(axis=1), REGRESSOR.predict(DATA).argmax(axis=1)
    assert result.ideal_classes == list(map(str, exact))
    assert result.agreement == accuracy_score(exact, measured) < 1
    assert result.scores == [
        {"target": "kind", "outputs": name, "accuracy": accuracy_score(LABELS[1:], classes[1:])}
        for name, classes in [("measured", measured), ("exact", exact)]
    ]
    assert len(result.notes) == 1


@pytest.mark.parametrize(
    ("network", "targets", "message"),
    [
        (REGRESSOR, NUMBERS[:, 0], r"2 column\(s\) of 30 rows"),
        (REGRESSOR, NUMBERS[1:], r"2 column\(s\) of 30 rows"),
        (REGRESSOR, np.full((30, 2), "high"), "finite real numbers"),
        (CLASSIFIER, [None] * 30, "no value"),
        (CLASSIFIER, ["cat"] * 30, "'cat'"),
    ],
)
def test_invalid_targets_are_rejected(network, targets, message):
    with pytest.raises(InputError, match=message):
        simulate(network, DATA, targets=targets)


def test_regressor_of_zeros_and_ones_has_an_accuracy():
    network = Network([WEIGHTS[0][:1]])
    score = simulate(network, DATA, targets=LABELS, shots=0).scores[1]
    assert score["accuracy"] == accuracy_score(LABELS, network.predict(DATA) > 0.5)
    assert score["r2"] == pytest.approx(r2_score(LABELS, network.predict(DATA)))
