import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from qkan_cirq import QKANClassifier, QKANRegressor


@pytest.mark.slow
@pytest.mark.parametrize("estimator_class", [QKANRegressor, QKANClassifier])
def test_check_estimator_passes(estimator_class):
    results = check_estimator(estimator_class(steps=100), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_grid_search_over_pipeline():
    iris = load_iris()
    pipeline = make_pipeline(StandardScaler(), QKANClassifier(steps=150, random_state=0))
    search = GridSearchCV(pipeline, {"qkanclassifier__degree": [0, 2]}, cv=3)
    search.fit(iris.data, iris.target_names[iris.target])
    assert search.best_params_ == {"qkanclassifier__degree": 2}
    assert search.best_score_ > 0.93


def test_predictions_are_measured_with_shots():
    frame = load_iris(as_frame=True).data
    model = QKANRegressor(2, 1, steps=60, shots=1000, random_state=0)
    model.fit(frame.iloc[:, :3], frame.iloc[:, 3])
    errors = model.predict(frame.iloc[:, :3]) - model.network_.predict(frame.iloc[:, :3])[:, 0]
    assert model.network_.features == tuple(frame.columns[:3])
    assert 1e-3 < np.std(errors) < 0.2


def test_data_frame_columns_are_matched_by_name():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    model = QKANClassifier(steps=100, random_state=0).fit(frame, labels)
    assert model.score(frame.iloc[:, ::-1], labels) == model.score(frame, labels) > 0.9
    with pytest.raises(ValueError, match="sepal length"):
        model.predict(frame.iloc[:, 1:].assign(other=0.0))


def test_unicode_spellings_are_one_class():
    data = np.repeat([[0.0], [1.0], [2.0]], 4, axis=0)
    labels = ["caf\u00e9", "cafe\u0301"] * 2 + ["tea"] * 4 + ["mate"] * 4
    model = QKANClassifier(steps=100, weight_decay=0, random_state=0).fit(data, labels)
    assert model.classes_.tolist() == list(model.network_.labels) == ["caf\u00e9", "mate", "tea"]
    assert model.score(data, labels) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("steps", 0), ("steps", "3"), ("learning_rate", -1), ("hidden", [2, 0]), ("degree", 1.5)],
)
def test_error_names_python_parameter_and_value(name, value):
    with pytest.raises(ValueError, match=f"^`{name}` must be") as error:
        QKANRegressor(**{name: value}).fit([[0], [1]], [0, 1])
    assert f"got {value!r}" in str(error.value)


def test_shots_per_row_applies_to_fit_and_predict():
    data = np.linspace(-1, 1, 8)[:, None]
    model = QKANRegressor(2, 1, steps=4, shots_per_row=900, random_state=0).fit(data, data[:, 0])
    assert model.training_.cost.shots == 4 * 8 * 900
    assert not np.allclose(model.predict(data), model.network_.predict(data)[:, 0])


def test_integer_column_labels_are_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(size=(9, 2)), columns=[2019, 2020])
    estimator = QKANRegressor(steps=1).fit(frame, frame[2019])
    assert np.array_equal(estimator.predict(frame[[2020, 2019]]), estimator.predict(frame))
