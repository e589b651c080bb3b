import copy
import datetime
import itertools
import math

import cirq
import pytest
from qiskit_ibm_runtime import fake_provider

from resource_estimator import load_device
from tests.helpers.devices import FIXTURES, QUBITS, find_notes, get_record, load_content
from tests.resource_estimator.devices.providers.test_braket import IQM


def test_boston_reproduces_its_published_layer_fidelity_and_zz():
    properties, device = fake_provider.FakeBoston().properties(), load_device("ibm_boston")
    values = {entry.name: entry.value for entry in properties.general}
    chain = next(q["qubits"] for q in properties.general_qlists if q["name"] == "lf_100")
    calibration, fidelity = device.calibration, 1.0
    for a, b in itertools.pairwise(map(cirq.LineQubit, chain)):
        fidelity *= 1 - 1.25 * calibration.effective_error(cirq.CZ(a, b), simultaneous=True)
        fidelity *= math.prod(1 - 1.5 * calibration.effective_error(cirq.X(q)) for q in (a, b))
    assert fidelity == pytest.approx(values["lf_100"], rel=0.005)
    assert calibration.coupler(*QUBITS[10:12]).zz_hz == pytest.approx(1e9 * values["zz_1011"])
    qubit = calibration.qubit(QUBITS[0])
    assert qubit.t2_ramsey_ns == pytest.approx(qubit.t2_ns / 2)
    assert get_record(device)["calibration_date"] == str(properties.last_update_date.date())


@pytest.mark.parametrize("name", ["willow", "ibm_marrakesh"])
def test_no_crosstalk_is_added_to_errors_that_already_include_it(name):
    assert not load_device(name).calibration.has_crosstalk


def test_iqm_has_both_coherence_times():
    content = IQM | {"provider": {"properties": {"one_qubit": {"1": {"T2_echo": 6e-5}}}}}
    device = load_content(content)
    first, second = map(device.calibration.qubit, QUBITS[1:3])
    assert (first.t2_ns, first.t2_ramsey_ns) == pytest.approx((60e3, 30e3))
    assert second.get_refocusable_rate() == 0
    assert device.with_noise(t2_ns=50e3).calibration.qubit(QUBITS[1]).get_refocusable_rate() == 0


def test_assumed_duration_does_not_raise_a_measured_error():
    content = copy.deepcopy(IQM)
    for qubit in content["standardized"]["oneQubitProperties"].values():
        qubit["T2"]["value"] = 1e-6
    device = load_content(content)
    operations = cirq.X(QUBITS[1]), cirq.CZ(*QUBITS[1:3])
    assert list(map(device.calibration.effective_error, operations)) == pytest.approx([0.002, 0.01])
    assert device.without_corrections().calibration.effective_error(operations[1]) > 0.02
    assert find_notes("shortened", device)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ibm_x_2026-04-17T10_00_00Z.csv", datetime.date(2026, 4, 17)), ("2026-99-99.csv", None)],
)
def test_table_takes_its_date_from_the_file_name(name, expected):
    text = (FIXTURES / "ibm_2026.csv").read_text(encoding="utf-8")
    assert load_content(text, name).calibration_date == expected


def test_device_file_sets_crosstalk_and_ramsey_t2():
    content = {
        "format": "qkan-cirq-device",
        "version": 1,
        "calibration_date": "2026-05-01",
        "qubits": 2,
        "couplers": [[0, 1]],
        "qubit_defaults": {"t2_us": 40, "t2_ramsey_us": 10, "crosstalk": 2},
        "coupler_defaults": {"crosstalk": 1.5, "zz_khz": -20},
    }
    device = load_content(content)
    keys = "calibration_date", "crosstalk_1q", "crosstalk_2q", "zz_hz"
    assert [get_record(device)[key] for key in keys] == ["2026-05-01", 2, 1.5, 20e3]
    assert device.calibration.qubit(QUBITS[0]).t2_ramsey_ns == 10e3
    with pytest.raises(ValueError, match="zz_khz"):
        load_content(content | {"couplers": "all"})
    with pytest.raises(ValueError, match="calibration_date"):
        load_content(content | {"calibration_date": 0})
