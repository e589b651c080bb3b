import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resource_estimator import load_device
from tests.helpers.devices import (
    FIXTURES,
    HYPOTHESIS_SETTINGS,
    QUBITS,
    assert_valid_or_rejected,
    get_pairs,
    get_record,
    load_content,
    mutate_entry,
)

DEVICE_FILE = json.loads((FIXTURES / "device_v1.json").read_text())


def test_version_1_file():
    device = load_device(FIXTURES / "device_v1.json")
    assert (device.name, len(device.couplers), device.notes) == ("my_device", 20, ())
    default, overridden = device.calibration.qubit(QUBITS[0]), device.calibration.qubit(QUBITS[7])
    assert (default.t1_ns, default.readout_error) == (90e3, (0.008, 0.02))
    assert (overridden.t1_ns, overridden.t2_ns, overridden.readout_error) == (
        45e3,
        70e3,
        (0.04, 0.04),
    )
    assert device.calibration.coupler(QUBITS[7], QUBITS[3]).gate_error == 0.02
    assert device.calibration.coupler(QUBITS[7], QUBITS[3]).gate_ns == 60
    assert device.service.max_shots == 50000


def test_short_forms():
    header = {"format": "qkan-cirq-device", "version": 1, "qubits": 3}
    complete = load_content(
        header | {"couplers": "all", "two_qubit_gate": "MS"}, encoding="utf-8-sig"
    )
    assert (complete.name, complete.couplers) == ("chip", None)
    assert complete.gates.two_qubit == "ms"
    assert complete.calibration.is_noiseless
    mixed = load_content(header | {"couplers": [[0, 1], {"qubits": [1, 2], "one_way": True}]})
    assert get_pairs(mixed) == {(0, 1), (1, 0), (1, 2)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DEVICE_FILE | {"version": 2, "new": 1}, "version: "),
        (DEVICE_FILE | {"format": "qkan-cirq-model"}, "format: "),
        (DEVICE_FILE | {"qubit_defaults": {"T1": 50}}, "qubit_defaults.T1"),
        (DEVICE_FILE | {"qubit_defaults": {"gate_error": float("nan")}}, "finite"),
        (DEVICE_FILE | {"qubit_defaults": {"t1_us": "50"}}, "found '50'"),
        (DEVICE_FILE | {"two_qubit_gate": "syc"}, "'cz'"),
        (DEVICE_FILE | {"qubits": 10**12}, "at most 10000"),
        (DEVICE_FILE | {"qubits": [0, 0]}, "qubit 0 twice"),
        (DEVICE_FILE | {"couplers": [[0, 1], [0, 1]]}, "coupler 0-1 twice"),
        (DEVICE_FILE | {"couplers": [[0, 8]]}, "coupler 0-8"),
        (DEVICE_FILE | {"couplers": None}, '"all"'),
        ({"paradigm": {"qubitCount": 256}}, "nativeGateSet"),
        ('{"format": 1, "format": 2}', "duplicate key"),
        ('{\n"format": 1,\n}', "trailing comma.* line 2"),
        pytest.param("[" * 10**5, "Invalid JSON", id="deep"),
        ([], "not a device file"),
    ],
)
def test_bad_json_files(content, message):
    with pytest.raises(ValueError, match=message):
        load_content(content)


@pytest.mark.slow
@HYPOTHESIS_SETTINGS
@given(st.data())
def test_mutated_file_is_valid_or_rejected(data):
    assert_valid_or_rejected(mutate_entry(DEVICE_FILE, data))


def test_integers_may_be_written_as_floats():
    content = json.loads(json.dumps(DEVICE_FILE), parse_int=float)
    assert get_record(load_content(content)) == get_record(load_content(DEVICE_FILE))
    assert len(load_content(content | {"qubits": 8.0}).indices) == 8
    with pytest.raises(ValueError, match=r"valid integer \(found 0\.5"):
        load_content(content | {"qubits": [0.5]})


def test_name_is_normalized_to_nfc():
    assert load_content(DEVICE_FILE | {"name": "cafe\u0301"}).name == "caf\u00e9"
