import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qkan_cirq
from qkan_cirq.training.trainer import Trainer

FAST_OPTIONS = ("--shots", 0, "--steps", 150, "--seed", 0)


@pytest.fixture(autouse=True)
def iris(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = load_iris(as_frame=True)
    frame = source.data.set_axis(["a", "b", "c", "d"], axis=1)
    frame["species"] = source.target_names[source.target]
    frame.to_csv("iris.csv", index=False)
    return frame


@pytest.fixture
def run_train(command):
    def run_command(*options, target="species", data="iris.csv", out="model.json"):
        return command("train", data, "--target", target, "--out", out, *options)

    return run_command


def test_pca_classifier_accepts_raw_csv(run_train, command, iris):
    status, out, _ = run_train(*FAST_OPTIONS, "--pca", 2, "--plot", "plot.png", "--format", "json")
    report = json.loads(out)
    assert (status, report["shape"], report["held_out_rows"]) == (0, [2, 4, 3], 30)
    assert report["scores"][0]["accuracy"] > 0.85
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert not Path("model.json.checkpoint").exists()
    _, out, _ = command("simulate", "model.json", "iris.csv", "--seed", 0, "--format", "json")
    assert np.mean(json.loads(out)["classes"] == iris.species) > 0.85
    assert command("export", "model.json", "iris.csv", "--out", "qasm", "--parameterized")[0] == 0


def test_binary_classifier_has_one_output(run_train, iris):
    iris[50:].to_csv("two.csv", index=False)
    report = json.loads(run_train(*FAST_OPTIONS, "--format", "json", data="two.csv")[1])
    assert (report["shape"][-1], report["labels"]) == (1, ["versicolor", "virginica"])
    assert report["scores"][0]["accuracy"] > 0.8


def test_regression_on_a_device_reports_measured_scores_and_costs(run_train):
    options = "--ignore species --hidden 2 --degree 1 --steps 200 --batch-size 10 --device willow"
    options += " --strategy merged"
    report = json.loads(run_train(*options.split(), "--seed", 0, "--format", "json", target="d")[1])
    measured, exact, baseline = (score["mse"] for score in report["scores"])
    assert measured != exact and measured < baseline / 4
    assert (report["executions"], report["total_shots"]) == (200 * 10 * 3, 200 * 10 * 3000)


def test_warm_start_keeps_architecture(run_train):
    first = json.loads(run_train(*FAST_OPTIONS, "--hidden", 3, "--format", "json")[1])
    second = json.loads(
        run_train(*FAST_OPTIONS, "--start", "model.json", "--format", "json", out="b.json")[1]
    )
    assert second["shape"] == [4, 3, 3] and second["losses"][0] < first["losses"][0] / 3
    start = "--start", "model.json"
    assert "has hidden (3,), not (5,)" in run_train(*start, "--hidden", 5, out="c.json")[2]
    assert "at least the model's 3, got 2" in run_train(*start, "--degree", 2, out="c.json")[2]
    assert run_train(*FAST_OPTIONS, *start, "--degree", 5, "--keep-zeros", out="c.json")[0] == 0
    assert qkan_cirq.load_model("c.json").coefficients[0][:, :, 5].all()


def test_same_command_resumes_after_interrupt(run_train, monkeypatch):
    take_step = Trainer.take_step

    def interrupt_at_step_70(trainer, state, optimizer):
        if state.adam.step_count == 70:
            raise KeyboardInterrupt
        return take_step(trainer, state, optimizer)

    run_train(*FAST_OPTIONS, out="uninterrupted.json")
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "take_step", interrupt_at_step_70)
        status, _, err = run_train(*FAST_OPTIONS)
    assert status == 130 and "resumes from model.json.checkpoint" in err
    assert "Resuming" in run_train(*FAST_OPTIONS)[2]
    assert Path("model.json").read_text() == Path("uninterrupted.json").read_text()


def test_full_disk_preserves_existing_model(run_train, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    run_train(*FAST_OPTIONS)
    before = Path("model.json").read_bytes()
    monkeypatch.setattr("os.fsync", raise_disk_full)
    status, _, err = run_train(*FAST_OPTIONS, "--degree", 2, "--overwrite")
    assert (status, Path("model.json").read_bytes()) == (2, before)
    assert "No space left" in err
    assert sorted(path.name for path in Path().iterdir()) == ["iris.csv", "model.json"]


def test_spreadsheet_dialect_gives_same_model(run_train, iris):
    text = "Iris measurements\n\n" + iris.to_csv(index=False, sep=";", decimal=",") + ";;;;\n"
    Path("saved.csv").write_text(text, encoding="utf-8-sig", newline="\r\n")
    run_train(*FAST_OPTIONS)
    assert run_train(*FAST_OPTIONS, data="saved.csv", target="Species", out="saved.json")[0] == 0
    assert Path("saved.json").read_text() == Path("model.json").read_text()


def test_row_counter_is_rejected(run_train, iris):
    iris.to_csv("numbered.csv", index_label="n")
    status, _, err = run_train(*FAST_OPTIONS, data="numbered.csv")
    assert status == 2 and "--ignore to 'n'" in err
    assert run_train(*FAST_OPTIONS, "--ignore", "n", data="numbered.csv")[0] == 0


def test_row_without_label_is_dropped_and_counted(run_train, iris):
    iris.loc[5, "species"] = "NA"
    iris.to_csv("iris.csv", index=False)
    report = json.loads(run_train(*FAST_OPTIONS, "--format", "json")[1])
    assert report["training_rows"] + report["held_out_rows"] == 149 and len(report["labels"]) == 3
    assert "Dropped 1 row(s) without a target." in report["notes"]


def test_markup_in_names_and_labels_is_escaped(run_train, command, iris):
    labels = {"setosa": "<script>x</script>", "versicolor": "=1+1", "virginica": "a\n| $b^$"}
    names = {"a": "<script>", "b": "x;\nh q[0];", "species": "=cmd()"}
    iris.replace({"species": labels}).rename(columns=names).to_csv("iris.csv", index=False)
    assert "<script" not in run_train(*FAST_OPTIONS, "--format", "html", target="=cmd()")[1]
    assert sorted(qkan_cirq.load_model("model.json").labels) == sorted(labels.values())

    def run_simulate(format):
        return command("simulate", "model.json", "iris.csv", "--format", format)[1]

    cells = [cell for row in csv.reader(io.StringIO(run_simulate("csv"))) for cell in row]
    assert any("1+1" in cell for cell in cells) and not any(c.startswith("=") for c in cells)
    assert "<script" not in run_simulate("html")
    markdown = run_simulate("md")
    assert "<script" not in markdown.replace("\\<", "") and "\n| $b" not in markdown
    command("export", "model.json", "iris.csv", "--out", "qasm", "--parameterized")
    (program,) = Path("qasm/layer0").glob("*.qasm")
    assert "script" not in program.read_text() and "h q[0]" not in program.read_text()


@pytest.mark.parametrize(
    ("cell", "options", "expected_texts"),
    [
        ("3.1.", [], ["line 7", "'b'"]),
        ("31 mm", [], ["line 7", "'b'"]),
        ("tall", [], ["line 7", "'b'", "tall"]),
        ("1", ["--learning-rate", "1e5"], ["diverged", "--learning-rate"]),
        ("1", ["--task", "regress"], ["species", "setosa"]),
        ("1", ["--ignore", "e"], ["'e'"]),
        ("1", ["--holdout", "1"], ["--holdout"]),
        ("1", ["--steps", "0"], ["--steps"]),
        ("1", ["--degree", "-1"], ["--degree"]),
        ("1", ["--plot", "plot.jpg"], ["--plot"]),
        ("1", ["--plot", "missing/plot.png"], ["--plot", "existing directory"]),
    ],
)
def test_invalid_input_reports_cause_and_writes_nothing(
    run_train, iris, cell, options, expected_texts
):
    iris.astype({"b": str}).mask(np.eye(150, 5, -4, bool) & (iris.columns == "b"), cell).to_csv(
        "iris.csv", index=False
    )
    status, out, err = run_train(*FAST_OPTIONS, *options)
    assert (status, out, [text for text in expected_texts if text not in err]) == (2, "", [])
    assert [path.name for path in Path().iterdir()] == ["iris.csv"]


def test_existing_file_requires_overwrite(run_train):
    Path("model.json").write_text("mine")
    assert "--overwrite" in run_train(*FAST_OPTIONS)[2]
    assert "different files" in run_train(*FAST_OPTIONS, "--overwrite", out="iris.csv")[2]
    assert Path("model.json").read_text() == "mine"


def test_second_run_to_same_output_is_rejected_at_start(run_train, monkeypatch):
    take_step, second_runs = Trainer.take_step, []

    def start_second_run(trainer, state, optimizer):
        monkeypatch.setattr(Trainer, "take_step", take_step)
        second_runs.append(run_train(*FAST_OPTIONS, "--degree", 2, "--overwrite"))
        return take_step(trainer, state, optimizer)

    monkeypatch.setattr(Trainer, "take_step", start_second_run)
    assert run_train(*FAST_OPTIONS)[0] == 0
    ((status, _, err),) = second_runs
    assert status == 2 and "Another run is writing model.json" in err
    assert qkan_cirq.load_model("model.json").degree == 3
    assert sorted(path.name for path in Path().iterdir()) == ["iris.csv", "model.json"]


def test_clipped_cells_are_reported_by_column(run_train, iris):
    iris.loc[::10, "c"] = -999
    iris.to_csv("iris.csv", index=False)
    report = json.loads(run_train(*FAST_OPTIONS, "--format", "json")[1])
    assert sum(map(int, re.findall(r"(\d+) in 'c'", " ".join(report["notes"])))) >= 15
    assert report["scores"][0]["accuracy"] > 0.85


def test_shots_per_row_sets_total_of_each_forward_pass(run_train):
    options = "--steps 3 --batch-size 5 --shots-per-row 700 --seed 0 --format json"
    assert json.loads(run_train(*options.split())[1])["total_shots"] == 3 * 5 * 700


def test_note_on_integer_target_names_flag(run_train, iris):
    iris.assign(species=load_iris().target).to_csv("iris.csv", index=False)
    assert (
        "--task classify" in json.loads(run_train(*FAST_OPTIONS, "--format", "json")[1])["notes"][0]
    )
