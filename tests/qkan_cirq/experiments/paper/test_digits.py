import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from qkan_cirq.experiments.paper.digits import DigitTrial, split_digits


def test_splits_share_test_rows_disjoint_from_training_rows():
    (first, test), (second, same_test) = (split_digits(10, 4, split) for split in (0, 1))
    assert (len(first.inputs), len(test.inputs)) == (100, 50)
    assert np.array_equal(test.inputs, same_test.inputs)
    assert not np.array_equal(first.inputs, second.inputs)
    assert not set(map(tuple, first.inputs)) & set(map(tuple, test.inputs))


def test_published_explained_variances_use_all_images():
    fractions = PCA(6).fit(load_digits().data).explained_variance_ratio_.cumsum()
    assert fractions[4:].round(3).tolist() == [0.545, 0.594]


@pytest.mark.parametrize("model", ["Red-T", "LinearSVC", "Logistic"])
@pytest.mark.parametrize(("class_count", "min_accuracy"), [(2, 0.9), (10, 0.4)])
def test_digit_models_learn(model, class_count, min_accuracy):
    outcome = DigitTrial(class_count, width=4, model=model, split_index=0).compute_outcome()
    counts = np.bincount(split_digits(class_count, 4, 0)[1].digits)
    assert outcome["accuracy"] > min_accuracy
    assert np.average(outcome["by_digit"], weights=counts) == pytest.approx(outcome["accuracy"])
