import sys

import pytest
from qiskit_ibm_runtime import fake_provider

from resource_estimator import load_device
from resource_estimator.devices.registry import list_devices
from resource_estimator.reporting.device_list import build_device_record


@pytest.mark.slow
def test_every_snapshot_loads_or_reports_the_cause():
    records = {entry.name: build_device_record(entry) for entry in list_devices()}
    assert len(records) > 60
    errors = {name: record["refusal"] for name, record in records.items() if record["refusal"]}
    assert errors.keys() == {"ibm_kyoto", "ibm_armonk"}
    assert "all 144 as dead" in errors["ibm_kyoto"]
    assert "no two-qubit gate" in errors["ibm_armonk"]
    assert records["ibm_kyoto"]["qubits"] == 127
    for name in records.keys() - errors.keys():
        record = records[name]
        assert 2 <= record["usable_qubits"] <= record["qubits"]
        assert 0 < record["error_1q"] < record["error_2q"] < 0.1
        assert 0 < record["readout_error"] < 0.2
        assert 1e4 < record["t1_ns"] < 1e6


@pytest.mark.parametrize("name", ["Torino", "Sherbrooke", "CairoV2"])
def test_snapshot_matches_qiskit(name):
    backend = getattr(fake_provider, f"Fake{name}")()
    target, properties = backend.target, backend.properties()
    device = load_device("IBM_" + name.removesuffix("V2"))
    calibration, gate = device.calibration, str(device.gates.two_qubit)
    usable = set(device.indices.values())
    assert {(a.x, b.x) for a, b in device.couplers} == {
        pair
        for pair, values in target[gate].items()
        if values.error < 1 and usable.issuperset(pair)
    }
    for a, b in device.couplers:
        coupler, reported = calibration.coupler(a, b), target[gate][a.x, b.x]
        floor = coupler.get_error_floor(calibration.qubit(a), calibration.qubit(b))
        first, second = (target["sx"][qubit.x,].error for qubit in (a, b))
        pulses = 1.2 * (first + second) - 1.8 * first * second
        assert coupler.gate_error == pytest.approx(max(reported.error - pulses, floor))
        assert coupler.gate_ns == pytest.approx(reported.duration * 1e9)
    for qubit, index in device.indices.items():
        values, reported = calibration.qubit(qubit), properties.qubit_property(index)
        assert values.t1_ns == pytest.approx(properties.t1(index) * 1e9)
        assert values.readout_error[1] == reported["prob_meas0_prep1"][0]
        assert values.gate_ns == pytest.approx(target["sx"][index,].duration * 1e9)
    assert device.service.repetition_delay_ns == 250e3

    from_backend = load_device(backend)
    assert (from_backend.couplers, from_backend.notes) == (device.couplers, device.notes)
    assert from_backend.calibration_date == device.calibration_date
    assert from_backend.service == device.service


def test_ecr_couplers_stay_one_way():
    couplers = load_device("ibm_sherbrooke").couplers
    assert not any((b, a) in couplers for a, b in couplers)


def test_missing_extra_raises_with_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "qiskit_ibm_runtime", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[ibm\]"'):
        load_device("ibm_lagos")
    assert [entry.name for entry in list_devices()] == ["willow", "weber", "rainbow"]
