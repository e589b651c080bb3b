import cirq
import pytest

from noise_models import DeviceNoiseModel
from qkan_cirq import Scheme, error_budget, simulate
from resource_estimator import compile_for, load_device
from resource_estimator.devices.stored_device import StoredDevice
from tests.helpers.devices import load_content
from tests.helpers.networks import SMALL_NETWORK, sample_rows
from tests.helpers.noise import simulate_probabilities

Q = cirq.LineQubit.range(8)
LINE_FILE = {
    "format": "qkan-cirq-device",
    "version": 1,
    "qubits": 8,
    "couplers": [[index, index + 1] for index in range(7)],
}


@pytest.mark.parametrize(
    ("name", "neighbor", "factor"),
    [
        ("line:8", cirq.CZ(Q[2], Q[3]), 3),
        ("line:8", cirq.CZ(Q[3], Q[4]), 1),
        ("line:8", cirq.X(Q[2]), 1),
        ("full:8", cirq.CZ(Q[5], Q[7]), 3),
    ],
)
def test_factor_applies_only_next_to_another_entangler(name, neighbor, factor):
    device = load_device(name).with_noise(error_2q=0.01, crosstalk=3)
    device = StoredDevice.model_validate_json(
        StoredDevice.from_device(device).model_dump_json()
    ).to_device()
    circuit = cirq.Circuit(cirq.Moment(cirq.CZ(Q[0], Q[1]), neighbor))
    # Under depolarizing noise, every state's infidelity is the average one.
    probabilities = simulate_probabilities(circuit.with_noise(DeviceNoiseModel(device)), Q[:2])
    assert 1 - probabilities[0] == pytest.approx(0.01 * factor)


def test_fidelity_includes_simultaneous_gates_and_zz():
    circuit = cirq.Circuit(cirq.CZ(Q[0], Q[1]), cirq.CZ(Q[2], Q[3]))
    device = load_device("line:4").with_noise(error_2q=0.01, crosstalk=2)
    assert compile_for(device, circuit).resources.fidelity == pytest.approx((1 - 1.25 * 0.02) ** 2)

    device = load_content(LINE_FILE | {"coupler_defaults": {"zz_khz": 100}})
    circuit = cirq.Circuit(cirq.H.on_each(Q[:2]), cirq.wait(*Q[:2], nanos=1000))
    error = cirq.unitary(cirq.CZ**0.2)
    fidelity = compile_for(device, circuit, keep_qubits=True).resources.fidelity
    assert fidelity == pytest.approx(abs(error.trace() / 4) ** 2)
    assert device.with_noise(crosstalk=1).calibration.is_noiseless


@pytest.mark.parametrize(("crosstalk", "are_adjacent"), [(1, True), (4, False)])
def test_placement_separates_registers_under_crosstalk(crosstalk, are_adjacent):
    errors = [0.010, 0.02, 0.011, 0.02, 0.02, 0.02, 0.012]
    couplers = [{"qubits": [i, i + 1], "gate_error": error} for i, error in enumerate(errors)]
    device = load_content(LINE_FILE | {"couplers": couplers}).with_noise(crosstalk=crosstalk)
    compiled = compile_for(device, cirq.Circuit(cirq.CZ(Q[0], Q[1]), cirq.CZ(Q[2], Q[3])))
    indices = sorted(qubit.x for qubit in compiled.placement.values())
    assert indices == ([0, 1, 2, 3] if are_adjacent else [0, 1, 6, 7])


@pytest.mark.parametrize("name", ["grid:2x3", "full:12"])
def test_budget_includes_crosstalk_between_registers(name):
    isolated = load_device(name).with_noise(error_2q=0.003)
    options = {"scheme": Scheme(strategy="sequential", pack=2), "shots": 0}
    device, data = isolated.with_noise(crosstalk=3), sample_rows(5)
    budget = error_budget(SMALL_NETWORK, data, device=device, **options)
    baseline = simulate(SMALL_NETWORK, data, device=isolated, **options).rms_error
    assert budget.two_qubit_gates == pytest.approx(baseline)
    assert budget.crosstalk > 0.2 * baseline
    assert budget.device == pytest.approx(baseline + budget.crosstalk, rel=0.1)


@pytest.mark.parametrize(
    "override",
    [{"crosstalk": 0.5}, {"crosstalk": float("nan")}, {"drift": 30}, {"drift_seed": -1}],
)
def test_invalid_override_names_its_parameter(override):
    with pytest.raises(ValueError, match=f"`{next(iter(override))}`"):
        load_device("line:3").with_noise(**override)
