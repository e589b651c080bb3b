import cirq
import numpy as np
import pytest

from noise_models import Calibration, DeviceNoiseModel
from qkan_cirq import Scheme, simulate
from resource_estimator import compile_for, load_device
from tests.helpers.networks import SMALL_NETWORK, sample_rows

QUBITS = cirq.LineQubit.range(2000)
CALIBRATION = Calibration().overridden(
    error_1q=1e-3, error_2q=1e-2, readout_error=0.02, t1_ns=1e5, t2_ns=5e4, drift=0.3
)


def test_rates_have_the_calibrated_mean_and_the_requested_deviation():
    drifted = DeviceNoiseModel(CALIBRATION).calibration
    entries = list(map(drifted.qubit, QUBITS))
    ratios = [
        [entry.gate_error / 1e-3 for entry in entries],
        [entry.readout_error[1] / 0.02 for entry in entries],
        [1e5 / entry.t1_ns for entry in entries],
        [drifted.coupler(QUBITS[0], qubit).gate_error / 1e-2 for qubit in QUBITS[1:]],
    ]
    for ratio in ratios:
        assert (np.mean(ratio), np.std(ratio)) == pytest.approx((1, 0.3), abs=0.03)
    assert all(entry.t2_ns <= 2 * entry.t1_ns for entry in entries)


def test_values_depend_on_the_seed_and_not_on_the_order_of_access():
    a, b = QUBITS[:2]
    first, second = (DeviceNoiseModel(CALIBRATION).calibration for _ in range(2))
    assert [first.qubit(a), first.qubit(b)] == [second.qubit(b), second.qubit(a)][::-1]
    assert first.coupler(a, b) == second.coupler(b, a)
    reseeded = DeviceNoiseModel(CALIBRATION.overridden(drift_seed=1)).calibration
    assert reseeded.qubit(a) != first.qubit(a)


def test_compilation_and_readout_correction_do_not_see_drift():
    device = load_device("line:9").with_noise(readout_error=(0.03, 0.07))
    drifted = device.with_noise(drift=0.3)
    circuit = cirq.Circuit(cirq.CZ(*QUBITS[:2]), cirq.measure(*QUBITS[:2]))
    expected, actual = compile_for(device, circuit), compile_for(drifted, circuit)
    assert (actual.circuit, actual.resources) == (expected.circuit, expected.resources)

    options = {"scheme": Scheme(), "shots": 0, "mitigate": True}
    errors = [
        simulate(SMALL_NETWORK, sample_rows(5), device=d, **options).rms_error
        for d in (device, drifted)
    ]
    assert errors[0] < 1e-9 < 1e-4 < errors[1]
