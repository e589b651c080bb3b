import attrs
import numpy as np
import pytest

from qkan_cirq import Network, Scheme, simulate
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.inference import measure_outputs
from qkan_cirq.mitigation.error_suppression import TWIRL_COUNT
from qkan_cirq.mitigation.linear_response import CALIBRATION_CIRCUIT_COUNT
from resource_estimator import load_device
from tests.helpers.networks import SMALL_NETWORK, sample_rows


@pytest.mark.parametrize("readout", ["hadamard", "offset", "overlap", "swap"])
def test_mitigation_removes_readout_error_entirely(readout):
    device = load_device("line:9").with_noise(readout_error=(0.02, 0.08))
    options = {"device": device, "scheme": Scheme(readout=readout), "shots": 0}
    assert simulate(SMALL_NETWORK, sample_rows(5), **options).rms_error > 1e-3
    assert simulate(SMALL_NETWORK, sample_rows(5), mitigate=True, **options).rms_error < 1e-9


@pytest.mark.parametrize("strategy", ["merged", "parallel"])
def test_mitigation_reduces_the_bias_on_willow_and_counts_its_executions(strategy):
    options = {"device": "willow", "scheme": Scheme(strategy=strategy), "shots": 0}
    plain = simulate(SMALL_NETWORK, sample_rows(30), **options)
    mitigated = simulate(SMALL_NETWORK, sample_rows(30), mitigate=True, **options)
    assert mitigated.rms_error < plain.rms_error / 2
    assert mitigated.calibration_executions / TWIRL_COUNT in (
        CALIBRATION_CIRCUIT_COUNT,
        2 * CALIBRATION_CIRCUIT_COUNT,
    )
    assert mitigated.executions - mitigated.calibration_executions == TWIRL_COUNT * plain.executions


@pytest.mark.parametrize(
    ("device", "readout"),
    [("willow", "swap"), ("weber", "swap"), ("weber", "hadamard"), ("rainbow", "overlap")],
)
def test_mitigation_halves_the_bias_from_coherent_errors(device, readout):
    network = Network.random([2, 4], 3, seed=0)
    data = np.random.default_rng(0).uniform(-1, 1, (8, 2))
    scheme = Scheme(strategy="sequential", readout=readout)
    plain, mitigated = (
        simulate(network, data, device=device, scheme=scheme, shots=0, mitigate=mitigate).rms_error
        for mitigate in (False, True)
    )
    assert mitigated < plain / 2


@pytest.mark.parametrize(
    ("shots", "twirl_count", "twirl_shots"), [(1, 1, 1), (12, 6, 2), (1001, 8, 125)]
)
def test_twirls_share_the_shots_of_an_execution(shots, twirl_count, twirl_shots):
    options = {"device": "line:9", "scheme": Scheme(), "shots": shots, "seed": 0}
    plain = simulate(SMALL_NETWORK, sample_rows(2), **options)
    mitigated = simulate(SMALL_NETWORK, sample_rows(2), mitigate=True, **options)
    circuit_count = mitigated.executions - mitigated.calibration_executions
    assert circuit_count == twirl_count * plain.executions
    assert mitigated.total_shots - mitigated.calibration_shots == circuit_count * twirl_shots


def test_twirled_result_of_a_row_is_independent_of_other_rows():
    options = {"device": "weber", "scheme": Scheme(), "shots": 0, "mitigate": True}
    data = sample_rows(3)
    expected = simulate(SMALL_NETWORK, data, **options).predictions[2:]
    assert simulate(SMALL_NETWORK, data[2:], **options).predictions == pytest.approx(expected)


@pytest.mark.parametrize(
    ("device", "mitigate", "twirl_count"),
    [("ibm_fez", False, 1), ("ibm_fez", True, TWIRL_COUNT), ("ibm_sherbrooke", False, 32)],
)
def test_balanced_is_twirled_on_request_or_under_strong_zz(device, mitigate, twirl_count):
    options = {"device": device, "scheme": Scheme(strategy="balanced"), "mitigate": mitigate}
    assert ExecutionConfig.from_options(**options).transforms.twirl_count == twirl_count


@pytest.mark.parametrize("strategy", ["merged", "sequential"])
@pytest.mark.parametrize("readout", ["hadamard", "overlap", "swap"])
def test_mitigation_leaves_a_noiseless_single_entry_exact(strategy, readout):
    scheme = Scheme(strategy=strategy, readout=readout)
    result = simulate(Network([[[[-0.7]]]]), [[0.2]], scheme=scheme, shots=0, mitigate=True)
    assert result.predictions.item() == pytest.approx(-0.7)


def test_low_gain_falls_back_to_readout_correction_and_keeps_the_result():
    device = load_device("line:9").with_noise(error_2q=0.5)
    result = simulate(
        SMALL_NETWORK, sample_rows(1), device=device, scheme=Scheme(), shots=0, mitigate=True
    )
    assert np.abs(result.predictions).max() < 1
    assert any("below the minimum" in note for note in result.notes)


@pytest.mark.slow
def test_default_halves_the_bias_of_calibration_alone_under_strong_zz():
    scheme = Scheme(strategy="balanced", pack=4)
    config = ExecutionConfig.from_options(device="ibm_sherbrooke", scheme=scheme, shots=0)
    default, untwirled = (
        measure_outputs(SMALL_NETWORK, sample_rows(10), each, SimulatorBackend()).rms_error
        for each in (config, attrs.evolve(config, mitigation=config.mitigation[-2:]))
    )
    assert default < untwirled / 2
