"""Tables as they are published go through every command in raw form."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qkan_cirq
from tests.helpers.tables import sample_cargo_table

FRAME = sample_cargo_table()
WRITERS = {
    "cp1252.csv": lambda path: FRAME.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252", na_rep="NA"
    ),
    "utf16.txt": lambda path: FRAME.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "spaces.dat": lambda path: FRAME.to_csv(path, index=False, sep=" ", na_rep="?"),
    "cargo.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2),
    "cargo.parquet": FRAME.to_parquet,
}


@pytest.fixture
def run_train(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("cargo.csv", index=False)

    def run_train(*options, data="cargo.csv", steps="2"):
        status, out, err = command(
            *("train", data, "--target", "price", "--out", "model.json", "--overwrite"),
            *("--shots", "0", "--seed", "0", "--steps", steps, "--weight-decay", "0"),
            *("--format", "json", *options),
        )
        assert status == 0, err
        return json.loads(out)

    return run_train


def test_raw_table_trains_and_its_held_out_rows_reproduce_the_score(run_train, command):
    report = run_train("--holdout-out", "held.csv", steps="400")
    assert report["features"] == ["port", "mass", "cooled", "age", "deck"]
    assert (report["training_rows"], report["held_out_rows"]) == (190, 47)
    assert report["scores"][0]["r2"] > 0.98
    notes = " ".join(report["notes"])
    for expected in "'sender' (free text)", "'ticket' (free text)", "'ShipmentId'", "Dropped 3":
        assert expected in notes
    held_out = pd.read_csv("held.csv")
    expected = pd.read_csv("cargo.csv").iloc[held_out["ShipmentId"] - 1].reset_index(drop=True)
    pd.testing.assert_frame_equal(held_out, expected)
    options = "--target", "price", "--shots", "0", "--format", "json"
    result = json.loads(command("simulate", "model.json", "held.csv", *options)[1])
    assert result["scores"][0]["r2"] == pytest.approx(report["scores"][0]["r2"])


def test_every_file_format_gives_the_same_model(run_train):
    run_train()
    expected, network = Path("model.json").read_text(), qkan_cirq.load_model("model.json")
    outputs = network.predict(qkan_cirq.load_dataset("cargo.csv", "price").split(0.2)[1].data)
    for name, write in WRITERS.items():
        write(name)
        run_train("--holdout-out", "held.csv", data=name)
        assert Path("model.json").read_text() == expected, name
        held_out = qkan_cirq.load_data("held.csv", network)
        assert np.array_equal(network.predict(held_out), outputs), name


@pytest.mark.parametrize(("column", "cell"), [("port", "Kiell"), ("mass", "1.2x")])
def test_unseen_category_or_typo_is_located(run_train, command, column, cell):
    run_train()
    frame = FRAME.astype({column: object})
    frame.loc[3, column] = cell
    frame.to_csv("new.csv", index=False)
    status, _, err = command("simulate", "model.json", "new.csv")
    assert status == 2 and f"line 5, column {column!r}: {cell!r}" in err


def test_run_stores_and_resumes_raw_rows(run_train, command):
    run_train("--hidden", "0", "--degree", "1")
    rows = FRAME[FRAME["age"].isna()][:2]
    rows.to_csv("rows.csv", index=False)
    options = "--provider", "local", "--out", "run", "--shots", "100", "--format", "json"
    first, second = (command("run", "model.json", "rows.csv", *options) for _ in range(2))
    assert (first[0], second[0]) == (0, 0), first[2]
    expected = qkan_cirq.load_model("model.json").predict(rows)
    assert json.loads(second[1])["ideal"] == pytest.approx(expected)
    assert "2 in 'age'" in second[1]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.slow
def test_chinese_names_give_at_most_one_note(run_train):
    FRAME[["mass", "price"]].rename(columns={"mass": "质量"}).to_csv("zh.csv", index=False)
    report = run_train("--plot", "plot.png", "--hidden", "0", data="zh.csv")
    assert sum("font" in note for note in report["notes"]) <= 1
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
