import json

import attrs
import numpy as np
import pandas as pd
import pytest

import qkan_cirq
from qkan_cirq import Architecture, Settings, load_dataset
from tests.helpers.tables import sample_cargo_table

FRAME = sample_cargo_table()
DATA, PRICES = FRAME.drop(columns="price"), FRAME["price"]
NUMBERS = np.random.default_rng(0).uniform(1, 9, 100).round(2).tolist()


def train(data, targets, model=None, **options):
    settings = Settings(steps=2, weight_decay=0)
    model = model or Architecture()
    return qkan_cirq.train(model, data, targets, settings=settings, shots=0, seed=0, **options)


def test_inputs_match_an_encoding_by_pandas():
    network, rows = train(DATA, PRICES).network, FRAME.dropna(subset="price")
    expected = pd.get_dummies(
        rows.fillna({"deck": "(missing)"}), prefix_sep="=", columns=["port", "deck"]
    )
    expected = expected.fillna({"age": rows["age"].quantile(0.5, interpolation="lower")})
    names = [feature.name for feature in network.encoded_features]
    assert names[:5] == ["port=Kiel", "port=Tromsø", "mass", "cooled", "age"] and len(names) == 7
    values = expected[names].to_numpy(float)
    scaled = 2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1
    assert network.preprocess_data(rows) == pytest.approx(scaled)
    assert network.count_filled(rows) == rows[["age", "deck"]].isna().sum().to_dict()


def test_data_frame_dataset_and_object_array_give_the_same_model():
    dataset = load_dataset(FRAME, "price")
    expected = train(DATA, PRICES).network.predict(DATA)
    assert np.array_equal(
        train(DATA.convert_dtypes(), PRICES.convert_dtypes()).network.predict(DATA), expected
    )
    network = train(dataset.data, dataset.targets).network
    assert np.array_equal(network.predict(DATA[list(dataset.features)].to_numpy()), expected)


def test_fill_values_come_from_training_rows_alone():
    data = pd.DataFrame({"x": [1, 2, np.nan, 3, 100, 100]})
    validation = pd.DataFrame({"x": [50.0] * 9}), np.ones(9)
    result = train(data, [1, 2, 3, 4, np.nan, np.nan], validation=validation)
    assert result.network.fill_values == {0: 2.0}
    assert "Dropped 2 row(s) without a target." in result.notes


@pytest.mark.parametrize(
    "cells",
    [
        [*NUMBERS[:99], "4.1x"],
        [*NUMBERS[:40], *["unknown"] * 60],
        [*[0, 1, 2] * 33, "l"],
        [*["TRUE", "FALSE"] * 49, "TRUE", "TRU"],
        [*NUMBERS[:99], "TRUE"],
        [*NUMBERS[:99], "1,234.5"],
    ],
)
def test_word_in_a_numeric_column_is_located(cells):
    row = 40 if cells[-1] == "unknown" else 99
    with pytest.raises(ValueError, match=rf"data\['x'\]\[{row}\]: '{cells[-1]}'"):
        train(pd.DataFrame({"x": cells}), NUMBERS)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "0", "1", "3+"] * 25, ["x=1", "x=3+"]),
        (pd.Categorical([5, 5, 7, 9] * 25), ["x=7", "x=9"]),
        (["AA", "AA", "Aa", "aa"] * 25, ["x=Aa", "x=aa"]),
        (["EU", "EU", "NA", "SA"] * 25, ["x=(missing)", "x=SA"]),
        (["f"] * 60 + ["m"] * 38 + ["rare", "?"], ["x=m"]),
        (["true", "FALSE", "", "1"] * 25, ["x"]),
        (["2024-01-05", "2024-01-06"] * 50, []),
        (["5 Jan 2024", "06-Feb-24", "March 7, 2024", "2024-01-05T10:00"] * 25, []),
        (["same"] * 100, []),
        ([None] * 100, []),
    ],
)
def test_column_is_encoded_by_its_content(cells, expected):
    network = train(pd.DataFrame({"x": cells, "z": NUMBERS}), NUMBERS).network
    assert [feature.name for feature in network.encoded_features] == [*expected, "z"]


def test_rare_spelling_joins_its_level():
    data = pd.DataFrame({"x": ["f"] * 60 + ["m"] * 39 + [" M"]})
    assert train(data, NUMBERS).network.preprocess_data(data)[-1].tolist() == [1]


def test_every_category_keeps_a_training_row():
    frame = pd.DataFrame({"x": [*"abcdefgh", *"yz" * 46], "y": NUMBERS})
    training, held_out = load_dataset(frame, "y").split(0.8)
    assert set(training.data[:, 0]) == set(frame["x"]) and len(held_out.data) >= 70


def test_saved_rows_are_no_formulas_and_read_back(tmp_path):
    frame = pd.DataFrame({"=x": ["=1+1", "-b", "-"] * 4, "y": -np.array(NUMBERS[:12])})
    (dataset := load_dataset(frame, "y")).save_rows(tmp_path / "rows.csv")
    lines = (tmp_path / "rows.csv").read_text().splitlines()
    assert lines[:2] == ["'=x,y", f"'=1+1,{-NUMBERS[0]}"]
    loaded = load_dataset(tmp_path / "rows.csv", "y", features=["=x"])
    assert loaded.data.tolist() == dataset.data.tolist()


@pytest.mark.parametrize("classes", [(3, 10, 20), (False, True), (0.5, 1.0)])
def test_labels_keep_their_type_through_a_file(tmp_path, classes):
    labels = np.resize(classes, 12)
    network = train(labels[:, None], labels, Architecture(task="classify")).network
    qkan_cirq.save_model(network, tmp_path / "model.json")
    network = qkan_cirq.load_model(tmp_path / "model.json")
    assert list(map(repr, network.labels)) == list(map(repr, classes))
    result = qkan_cirq.simulate(network, labels[:, None], shots=0, targets=labels)
    assert result.scores[0]["accuracy"] == np.mean(result.classes == labels) > 0
    pd.DataFrame({"x1": labels, "y": labels}).to_csv(tmp_path / "rows.csv", index=False)
    dataset = load_dataset(tmp_path / "rows.csv", "y", network=network)
    assert dataset.targets.dtype == labels.dtype and np.array_equal(dataset.targets, labels)


def test_checkpoint_carries_the_encoding(tmp_path):
    def interrupt(step_count, loss):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(DATA, PRICES, checkpoint=tmp_path / "run", progress=interrupt)
    resumed = train(DATA, PRICES, checkpoint=tmp_path / "run").network
    assert np.array_equal(resumed.predict(DATA), train(DATA, PRICES).network.predict(DATA))


def test_estimators_take_the_raw_frame():
    options = {"steps": 150, "weight_decay": 0, "random_state": 0}
    known = PRICES.notna()
    regressor = qkan_cirq.QKANRegressor(**options).fit(DATA, PRICES)
    assert regressor.score(DATA[known], PRICES[known]) > 0.9
    labels = pd.Series(np.where(PRICES > 5, "high", "low")).where(known)
    array = DATA[["port", "mass", "cooled", "age"]].to_numpy()
    classifier = qkan_cirq.QKANClassifier(**options).fit(array, labels)
    assert classifier.score(array[known], labels[known]) > 0.9


def test_dropping_inputs_drops_their_columns():
    network = train(DATA, PRICES).network
    dropped, layer = [0, 2, 5, 6], network.coefficients[0].copy()
    layer[:, dropped, 1:] = 0
    expected = attrs.evolve(network, coefficients=[layer, network.coefficients[1]]).predict(DATA)
    smaller = network.drop_inputs(dropped)
    assert smaller.features == ("port", "cooled", "age")
    assert smaller.predict(DATA[["age", "port", "cooled"]]) == pytest.approx(expected)


def test_nullable_integer_labels_stay_integers():
    labels = (PRICES > 5).astype("Int64").mask(PRICES.isna())
    network = train(DATA, labels, Architecture(task="classify")).network
    assert list(map(repr, network.labels)) == ["0", "1"]


def test_parquet_columns_of_other_types_are_left_out(tmp_path):
    rows = np.arange(len(FRAME))
    extra = {
        "image": [bytes([255, row]) for row in rows],
        "tags": [[row, 1] for row in rows],
        "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(rows % 3, "D"),
    }
    FRAME.assign(**extra).to_parquet(tmp_path / "rows.parquet")
    dataset = load_dataset(tmp_path / "rows.parquet", "price")
    assert dataset.features == load_dataset(FRAME, "price").features


def test_two_valued_inputs_have_only_a_linear_term():
    layer = train(DATA, PRICES).network.coefficients[0]
    assert np.count_nonzero(layer[0, :, 1:], axis=1).tolist() == [1, 1, 3, 1, 3, 1, 1]


def test_model_of_a_table_without_gaps_rejects_them(tmp_path):
    network = train(np.array(NUMBERS)[:, None], NUMBERS).network
    with pytest.raises(ValueError, match="finite"):
        network.predict([[np.nan]])
    qkan_cirq.save_model(network, tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 1


def test_none_has_one_encoding_in_a_file_and_in_pandas(tmp_path):
    path = tmp_path / "rows.csv"
    frame = pd.DataFrame({"x": ["a", "a", "None", "b"] * 25, "z": [np.nan, *NUMBERS[1:]]})
    frame.to_csv(path, index=False)
    for data in frame, pd.read_csv(path):
        network = train(data, NUMBERS).network
        inputs = network.preprocess_data(qkan_cirq.load_data(path, network))
        assert np.array_equal(inputs, network.preprocess_data(pd.read_csv(path)))
        assert inputs[:4, 0].tolist() == [-1, -1, 1, -1]


def test_dataset_keeps_numeric_categories():
    frame = pd.DataFrame({"x": pd.Categorical([5, 5, 7, 9] * 25), "y": NUMBERS})
    dataset = load_dataset(frame, "y")
    assert train(dataset.data, dataset.targets).network.categories[0].indicators == ("7", "9")


def test_known_category_is_no_summary_label(tmp_path):
    network = train(pd.DataFrame({"x": ["Good", "Average"] * 50}), NUMBERS).network
    (tmp_path / "rows.csv").write_text("x\nGood\nAverage\n")
    assert qkan_cirq.load_data(tmp_path / "rows.csv", network).tolist() == [["Good"], ["Average"]]
