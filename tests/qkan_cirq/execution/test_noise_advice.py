import json

import attrs
import numpy as np
import pytest

from qkan_cirq import Network, Scheme, diagnose_noise, save_model, simulate
from resource_estimator import load_device

NETWORK = Network.random([4, 1], 3, seed=0)
DATA = np.random.default_rng(0).uniform(-1, 1, (64, 4))
DEVICE = load_device("line:8").with_noise(error_2q=0.03)
OUTPUT_STD = NETWORK.predict(DATA).std()


@pytest.fixture(scope="module")
def noisy_result():
    return simulate(NETWORK, DATA, device=DEVICE, scheme=Scheme(), shots=2000, seed=0)


def test_advice_holds_at_equal_total_shots(noisy_result):
    advice = diagnose_noise(noisy_result)
    assert advice.relative_error == pytest.approx(noisy_result.rms_error / OUTPUT_STD)
    assert advice.is_dominant and not advice.is_shot_noise
    options = {"scheme": advice.scheme, "shots_per_row": advice.shots_per_row}
    followed = simulate(NETWORK, DATA, device=DEVICE, seed=9, **options)
    assert followed.total_shots == pytest.approx(noisy_result.total_shots, rel=0.02)
    assert followed.rms_error / OUTPUT_STD == pytest.approx(advice.expected_relative_error, rel=0.3)
    assert followed.rms_error < noisy_result.rms_error / 3


@pytest.mark.parametrize("row_count", [1, 64])
def test_small_error_gives_no_advice(row_count):
    assert diagnose_noise(simulate(NETWORK, DATA[:row_count], seed=0)) is None


def test_no_scheme_is_named_if_none_is_better():
    result = simulate(NETWORK, DATA, device=DEVICE, scheme=Scheme(strategy="rotation"), shots=1)
    advice = diagnose_noise(result)
    assert (advice.is_shot_noise, advice.scheme, advice.options) == (True, None, None)


def test_no_scheme_is_named_if_the_calibration_does_not_explain_the_error(noisy_result):
    config = attrs.evolve(noisy_result.config, device=load_device("line:8"))
    advice = diagnose_noise(attrs.evolve(noisy_result, config=config))
    assert advice.is_dominant and advice.scheme is None


def test_commands_start_with_options_that_lower_the_error(command, tmp_path):
    model, data = tmp_path / "model.json", tmp_path / "data.csv"
    save_model(NETWORK, model)
    np.savetxt(data, DATA[:8], delimiter=",", header="x1,x2,x3,x4", comments="")
    common = model, data, "--device", "line:8", "--error-2q", 0.03, "--seed", 0

    def get_report(*arguments):
        return json.loads(command(*arguments, "--format", "json")[1])

    chosen = *common, "--strategy", "merged"
    report = get_report("simulate", *chosen)
    advice = report["advice"]
    followed = get_report("simulate", *common, *advice["options"].split())
    assert followed["advice"] is None and followed["rms_error"] < report["rms_error"] / 3
    assert command("simulate", *chosen)[1].split("\n\n")[1].split() == advice["message"].split()
    assert advice["message"] in command("simulate", *chosen, "--format", "csv")[2]
    run = get_report("run", *chosen, "--provider", "local", "--out", tmp_path / "run")
    assert run["advice"]["options"] == advice["options"]
    assert get_report("decode", tmp_path / "run")["advice"] == run["advice"]
