import contextlib
import csv
import functools
import importlib.metadata
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import qkan_cirq

EXAMPLES = Path(__file__).parents[3] / "examples"
MODEL, DATA = str(EXAMPLES / "model.json"), str(EXAMPLES / "data.csv")


@pytest.fixture
def simulate(command):
    return functools.partial(command, "simulate")


def test_json_has_predictions_ideal_values_and_errors(simulate):
    status, out, _ = simulate(MODEL, DATA, "--device", "willow", "--seed", 1, "--format", "json")
    result = json.loads(out)
    network = qkan_cirq.load_model(MODEL)
    data = np.loadtxt(DATA, delimiter=",", skiprows=1)[:, :4]
    assert (status, result["engine"], result["sign"]) == (0, "exact", "measured")
    assert result["ideal"] == pytest.approx(network.predict(data))
    expected = qkan_cirq.simulate(network, data, device="willow", seed=1)
    assert result["predictions"] == expected.predictions.tolist()
    assert result["stderr"] == expected.stderr.tolist()


def test_noise_options_override_calibration(simulate):
    from resource_estimator.devices.registry import load_device

    noise = "--error-1q 1e-3 --error-2q 0.004 --readout-error 0.01,0.03 --t1 0.07ms --t2 50us"
    _, out, _ = simulate(MODEL, DATA, *noise.split(), "--shots", 0, "--format", "json")
    device = load_device().with_noise(
        error_1q=1e-3, error_2q=0.004, readout_error=(0.01, 0.03), t1_ns=70e3, t2_ns=50e3
    )
    network = qkan_cirq.load_model(MODEL)
    expected = qkan_cirq.simulate(
        network, qkan_cirq.load_data(DATA, network), device=device, shots=0
    )
    assert json.loads(out)["predictions"] == pytest.approx(expected.predictions)


@pytest.mark.parametrize("format", ["table", "json", "csv", "md", "html"])
def test_every_format_labels_a_classical_sign(simulate, format):
    _, out, _ = simulate(MODEL, DATA, "--readout", "overlap", "--format", format)
    assert "classical" in out


def test_columns_are_matched_by_name(simulate, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("Patients\n\nS5;note;BP;s3; bmi\n4,8598;first;101;38;32,1\n")
    _, out, _ = simulate(MODEL, path, "--shots", 0, "--format", "csv")
    (row,) = csv.DictReader(io.StringIO(out))
    expected = qkan_cirq.load_model(MODEL).predict([32.1, 101, 38, 4.8598]).item()
    assert float(row["prediction"]) == pytest.approx(expected)


def test_partial_write_to_unbuffered_stdout_fails(tmp_path):
    line = 'ulimit -f 1; "$0" -u -m qkan_cirq simulate "$1" "$2" --format html > out.html'
    process = subprocess.run(
        ["sh", "-c", line, sys.executable, MODEL, DATA], cwd=tmp_path, capture_output=True
    )
    assert (process.returncode, (tmp_path / "out.html").stat().st_size) == (2, 512)


def test_version_matches_package_metadata(command):
    assert command("--version")[:2] == (0, f"qkan-cirq {importlib.metadata.version('qkan-cirq')}\n")


def test_budget_flag_adds_error_budget(simulate):
    _, out, _ = simulate(MODEL, DATA, "--readout-error", 0.02, "--budget", "--format", "json")
    budget = json.loads(out)["error_budget"]
    assert budget["readout"] == pytest.approx(budget["device"])
    assert budget["shots"] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([DATA, DATA], "not a valid model file"),
        ([MODEL, "absent.csv"], "absent.csv"),
        ([MODEL, DATA, "--device", "wilow"], "willow"),
        ([MODEL, DATA, "--device", "line:3"], "requires 6 qubits"),
        ([MODEL, DATA, "--strategy", "sequential", "--readout", "offset"], "merged"),
        ([MODEL, DATA, "--t1", "70"], "unit"),
        ([MODEL, DATA, "--t1", "10us", "--t2", "50us"], "--t2 must be at most 2*T1"),
        ([MODEL, DATA, "--error-2q", "nan"], "nan"),
        ([MODEL, DATA, "--readout-error", "0,02"], "decimal point"),
        ([MODEL, DATA, "--shots", "-5"], "--shots"),
        ([MODEL, DATA, "--shots", "10,000"], "commas"),
        ([MODEL, DATA, "--device", "willow", "--engine", "qsim", "--shots", "0"], "exact"),
    ],
)
def test_invalid_input_prints_one_message_and_status_2(simulate, arguments, cause):
    status, out, err = simulate(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("text", "cause"), [("bmi,bp,s3\n1,2,3\n", "s5"), ("bmi,bp,s3,s5\n1,NaN,3,4\n", "bp")]
)
def test_invalid_data_error_names_column(simulate, tmp_path, text, cause):
    (tmp_path / "data.csv").write_text(text)
    status, _, err = simulate(MODEL, tmp_path / "data.csv")
    assert status == 2
    assert cause in err


@pytest.mark.parametrize("arguments", [["--help"], ["simulate", "--help"], ["simulate"]])
def test_help_and_usage_errors_do_not_import_cirq(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "qkan_cirq", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "Usage: qkan-cirq" in process.stdout + process.stderr
    assert not {"cirq", "numpy"} & {
        line.split("|")[-1].strip() for line in process.stderr.split("\n")
    }


@pytest.mark.parametrize("options", [("--strategy", "balanced"), ("--mitigate",)])
def test_progress_total_includes_calibration_and_twirls(command, monkeypatch, options):
    bar = mock.MagicMock()
    monkeypatch.setattr(
        "qkan_cirq.cli.simulate.open_progress_bar", lambda *_, **__: contextlib.nullcontext(bar)
    )
    command("simulate", MODEL, DATA, "--device", "line:6", "--error-2q", 0.001, *options)
    assert bar.total == sum(call.args[0] for call in bar.update.call_args_list) > 0


@pytest.mark.slow
def test_large_input_prints_progress_line_before_importing_cirq(tmp_path):
    path = tmp_path / "data.csv"
    rows = np.random.default_rng(0).uniform(size=(2000, 4))
    np.savetxt(path, rows, delimiter=",", header="bmi,bp,s3,s5", comments="")
    command = [sys.executable, "-X", "importtime", "-m", "qkan_cirq", "simulate", MODEL, path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        first_line = next(line for line in process.stderr if re.search(rb" circuits| cirq\b", line))
        process.kill()
    assert first_line.startswith(b"0 circuits")
