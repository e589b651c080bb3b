import io
import json
import sys

import pytest

from qkan_cirq import save_model
from qkan_cirq.backends.local import LocalProvider
from tests.helpers.export import NETWORK


@pytest.fixture
def run(command, tmp_path):
    save_model(NETWORK, tmp_path / "model.json")
    (tmp_path / "data.csv").write_text(",".join(NETWORK.features) + "\n0.3,-0.8\n")
    files = tmp_path / "model.json", tmp_path / "data.csv", "--out", tmp_path / "run"
    return lambda *options: command("run", *files, "--provider", "local", *options)


def test_run_prints_the_estimate_and_the_keys_of_decode(run, command, tmp_path):
    status, output, errors = run("--max-time", "1min", "--format", "json")
    assert (status, errors.split()[0]) == (0, "Estimate:")
    assert command("decode", tmp_path / "run", "--format", "json")[1] == output
    report = json.loads(output)
    assert report["job_ids"] == ["local-1", "local-2"]
    assert report["usage"]["shots"] == report["total_shots"] == 3000


def test_estimate_above_the_cap_gives_status_2(run, tmp_path):
    status, _, errors = run("--usd-per-job", "1", "--max-cost", "1.5")
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert "--max-cost of at least 2.00" in errors


def test_interrupt_leaves_the_job_for_cancel(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(LocalProvider, "get_status", interrupt)
        status, _, errors = run()
    assert (status, "--cancel" in errors) == (130, True)
    assert json.loads(run("--cancel", "--format", "json")[1])["jobs"][0]["state"] == "cancelled"


@pytest.mark.parametrize(
    ("is_terminal", "answer", "expected"), [(0, "y", 2), (1, "n", 2), (1, "y", 0)]
)
def test_paid_run_without_a_cap_asks_only_at_a_terminal(
    is_terminal, answer, expected, run, monkeypatch, tmp_path
):
    monkeypatch.setattr(LocalProvider, "is_paid", True)
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{answer}\n"))
    sys.stdin.isatty = lambda: is_terminal
    assert (run()[0], (tmp_path / "run").exists()) == (expected, expected == 0)


def test_missing_extra_is_named(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "qkan_cirq.backends.braket", raising=False)
    monkeypatch.setitem(sys.modules, "boto3", None)
    status, _, errors = run("--provider", "braket", "--device", "x")
    assert (status, ".[braket]" in errors) == (2, True)


def test_train_submits_and_resumes(command, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"{i / 7},{i * i}\n" for i in range(10)))
    arguments = ["train", tmp_path / "data.csv", "--target", "y", "--out", tmp_path / "model.json"]
    arguments += ["--steps", 1, "--shots", 50, "--provider", "local", "--format", "json"]
    first = json.loads(command(*arguments, "--no-wait")[1])
    assert [job["state"] for job in first["jobs"]] == ["submitted"]
    assert not (tmp_path / "model.json").exists()
    report = json.loads(command(*arguments)[1])
    assert (report["engine"], report["device"]) == ("local", "all-to-all")
    assert report["usage"]["shots"] == sum(cost["shots"] for cost in report["costs"].values())


@pytest.mark.parametrize(
    "noise", [("--error-2q", "0.02"), ("--error-2q", "0.01", "--drift", "0.3")]
)
def test_other_noise_options_are_rejected_and_omitted_ones_are_stored(noise, run):
    options = "--device", "line:9", "--strategy", "merged", "--no-wait"
    assert run(*options, "--error-2q", "0.01")[0] == 0
    status, _, errors = run(*options, *noise)
    assert (status, "another calibration" in errors) == (2, True)
    assert run(*options)[0] == 0


def test_cancel_names_the_missing_directory(run, tmp_path):
    status, _, errors = run("--cancel")
    assert (status, f"{tmp_path / 'run' / 'jobs'}," in errors) == (2, True)
