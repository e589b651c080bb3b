"""Named columns are matched to a network's features by name."""

import cirq
import numpy as np
import pandas as pd
import pytest

import qkan_cirq
from qkan_cirq import Network

COEFFICIENTS = Network.random([3, 1], 1, seed=0).coefficients
NETWORK = Network(COEFFICIENTS, features=["mass", "größe", "age"])
VALUES = np.random.default_rng(0).uniform(-1, 1, (4, 3))
FRAME = pd.DataFrame(VALUES, columns=NETWORK.features)
REORDERED = FRAME[["age", "mass", "größe"]]


@pytest.mark.parametrize(
    "table",
    [
        REORDERED,
        REORDERED.assign(comment="text"),
        REORDERED.set_axis([" AGE", "Mass", "gro\u0308ße"], axis=1),
        REORDERED.to_dict("list"),
        REORDERED.to_records(index=False),
        pd.DataFrame(VALUES),
    ],
    ids=["reordered", "extra", "respelled", "mapping", "records", "unnamed"],
)
def test_predict_matches_columns_by_name(table):
    assert np.array_equal(NETWORK.predict(table), NETWORK.predict(VALUES))


@pytest.mark.parametrize("labels", [[2019, 2020, 2021], [2, 0, 1]])
def test_integer_labels_are_names(labels):
    frame = pd.DataFrame(VALUES, columns=labels)
    settings = qkan_cirq.Settings(steps=1)
    model = qkan_cirq.Architecture()
    network = qkan_cirq.train(model, frame, VALUES[:, 0], settings=settings, shots=0).network
    assert network.features == tuple(map(str, labels))
    for order in sorted(labels), labels[::-1]:
        assert np.array_equal(network.select_features(frame[order]), VALUES)


def test_series_is_one_row():
    assert np.array_equal(NETWORK.predict(REORDERED.iloc[2]), NETWORK.predict(VALUES[2]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.rename(columns={"age": "years"}), "no column 'age'"),
        (FRAME.set_axis(["a", "b", "c"], axis=1), "no column 'mass'"),
        (FRAME[["mass", "größe", "age", "age"]], "2 columns named 'age'"),
        (FRAME.assign(age=[0, 1, np.nan, 0]), r"data\['age'\]\[2\] is empty"),
    ],
)
def test_invalid_column_raises_with_its_name(table, message):
    with pytest.raises(ValueError, match=message):
        NETWORK.predict(table)


def test_default_names_fall_back_to_position_only_without_any_match():
    network = Network(COEFFICIENTS)
    assert np.array_equal(network.select_features(FRAME), VALUES)
    reversed_frame = FRAME.set_axis(["x3", "x2", "x1"], axis=1)
    assert np.array_equal(network.select_features(reversed_frame), VALUES[:, ::-1])
    with pytest.raises(ValueError, match="'x3'"):
        network.select_features(FRAME.set_axis(["x1", "x2", "y"], axis=1))


def test_simulate_and_run_match_columns_by_name():
    expected = NETWORK.predict(VALUES)
    assert qkan_cirq.simulate(NETWORK, REORDERED, shots=0).predictions == pytest.approx(expected)
    from_frame, from_array = (
        qkan_cirq.run(NETWORK, data, qkan_cirq.CirqBackend(cirq.Simulator(seed=0)), shots=200)
        for data in (REORDERED, VALUES)
    )
    assert np.array_equal(from_frame.predictions, from_array.predictions)


def test_exported_circuits_match_columns_by_name(tmp_path):
    def export_programs(data, directory):
        qkan_cirq.export_circuits(NETWORK, data, directory)
        return [path.read_text() for path in sorted(directory.rglob("*.qasm"))]

    programs = export_programs(REORDERED, tmp_path / "frame")
    assert len(programs) == 4 and programs == export_programs(VALUES, tmp_path / "array")
