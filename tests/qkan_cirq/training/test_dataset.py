import numpy as np
import pandas as pd
import pytest

import qkan_cirq
from qkan_cirq import Architecture, Settings, load_dataset, train

ROW_COUNT = 80
RNG = np.random.default_rng(0)
SPARSE_IDS = np.random.default_rng(1).choice(10**6, ROW_COUNT, replace=False)


@pytest.fixture
def write_table(tmp_path):
    def write_with_column(name, values):
        columns = {name: values, "x": np.sin(range(ROW_COUNT)), "y": np.repeat(["a", "b"], 40)}
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return write_with_column


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Obs", np.arange(ROW_COUNT)),
        ("serial", 842_000 + 10 * np.arange(ROW_COUNT)),
        ("Case Number", np.cumsum(RNG.integers(1, 5000, ROW_COUNT))),
        ("PatientId", RNG.integers(10**8, size=ROW_COUNT)),
        ("sample_id", np.maximum(np.arange(ROW_COUNT), 2)),
        *((name, SPARSE_IDS) for name in ["userid", "patient_no", "id_number", "index", "No."]),
    ],
)
def test_named_row_id_is_left_out_unless_listed(write_table, name, values):
    path = write_table(name, values)
    dataset = load_dataset(path, "y")
    assert (dataset.features, dataset.notes) == (("x",), (f"Columns left out: {name!r} (row ID).",))
    assert load_dataset(path, "y", features=[name, "x"]).data[:, 0].tolist() == values.tolist()


@pytest.mark.parametrize(
    "values",
    [
        np.arange(ROW_COUNT),
        np.delete(np.arange(ROW_COUNT + 2), [7, 30]),
        np.arange(ROW_COUNT)[::-1],
        1000 + RNG.permutation(2 * ROW_COUNT)[:ROW_COUNT],
        np.maximum(np.arange(ROW_COUNT), 1),
    ],
)
def test_row_counter_is_rejected_unless_listed(write_table, values):
    path = write_table(name := "n", values)
    with pytest.raises(ValueError, match=f"'{name}'.*row ID"):
        load_dataset(path, "y")
    assert load_dataset(path, "y", ignore=[name]).features == ("x",)
    assert load_dataset(path, "y", features=[name, "x"]).data[:, 0].tolist() == values.tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", np.sort(RNG.integers(18, 90, ROW_COUNT))),
        ("paid", RNG.integers(10**6, size=ROW_COUNT)),
        ("time", np.linspace(0, 1, ROW_COUNT)),
        ("population", np.sort(SPARSE_IDS)),
        ("rpm", 1000 + 50 * np.arange(ROW_COUNT)),
        ("temperature", 20 + 2 * np.arange(ROW_COUNT)),
        *((name, SPARSE_IDS) for name in ["price_index", "reynolds_number", "no_of_visits"]),
        ("Year", 1950 + np.arange(ROW_COUNT)),
        ("hour", np.arange(ROW_COUNT) % 24),
        ("store_id", np.arange(ROW_COUNT) // 10),
    ],
)
def test_measurement_is_not_a_row_id(write_table, name, values):
    assert load_dataset(write_table(name, values), "y").features == (name, "x")


def test_row_id_in_a_data_frame_is_left_out_unless_listed():
    frame = pd.DataFrame({"userid": SPARSE_IDS, "x": np.sin(range(ROW_COUNT))})
    arguments, options = (frame, frame["x"]), {"settings": Settings(steps=1), "shots": 0}
    assert train(Architecture(), *arguments, **options).network.features == ("x",)
    with pytest.raises(ValueError, match=r"'n'.*row ID"):
        train(Architecture(), frame.assign(n=range(ROW_COUNT)), frame["x"], **options)
    result = train(Architecture(features=frame.columns), *arguments, **options)
    assert result.network.features == ("userid", "x")


def test_na_among_two_letter_labels_is_ambiguous():
    frame = pd.DataFrame({"x": np.sin(range(9)), "y": ["EU", "AS", "NA"] * 3})
    with pytest.raises(ValueError, match=r"data\['y'\]\[2\]: 'NA' may be a gap"):
        load_dataset(frame, "y")
    assert len(load_dataset(frame.replace("EU", "Europe"), "y").data) == 6


def test_a_gap_keeps_a_training_row():
    for row in range(5):
        frame = pd.DataFrame({"x": np.sin(range(5)), "y": np.cos(range(5))})
        frame.loc[row, "x"] = np.nan
        assert row in load_dataset(frame, "y").split(0.4)[0].row_indices


def test_targets_in_another_order_are_matched_to_the_outputs_by_name(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,Speed,torque\n0.1,5,70\n0.4,6,20\n0.2,9,30\n")
    network = qkan_cirq.Network(
        [np.ones((2, 1, 2))], features=["x"], target_names=["speed", "torque"]
    )
    dataset = qkan_cirq.load_dataset(path, ["torque", "speed"], network=network)
    assert dataset.targets.tolist() == [[5, 70], [6, 20], [9, 30]]
    assert list(qkan_cirq.load_targets(path, network, ["torque", "speed"])) == ["Speed", "torque"]

    frame = pd.read_csv(path)
    options = {"settings": qkan_cirq.Settings(steps=2), "shots": 0, "seed": 0}
    results = [
        (
            qkan_cirq.train(network, frame, frame[names], **options).network.predict(frame),
            qkan_cirq.simulate(network, frame, targets=frame[names], shots=0).scores,
        )
        for names in (["Speed", "torque"], ["torque", "Speed"])
    ]
    np.testing.assert_equal(*results)
