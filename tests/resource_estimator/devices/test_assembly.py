import math

import pytest

from resource_estimator.devices.assembly import CouplerRecord, QubitRecord
from tests.helpers.devices import QUBITS, assemble_line, find_notes, get_record


def test_t2_is_clipped_with_one_note():
    device = assemble_line([QubitRecord(t1_ns=50e3, t2_ns=120e3)] * 3)
    for result in (device, device.with_noise().with_noise(error_2q=0.01)):
        assert result.calibration.qubit(QUBITS[0]).t2_ns == 100e3
        assert len(find_notes("2*T1", result)) == 1


def test_error_below_the_relaxation_limit_is_raised_and_reported():
    device = assemble_line([QubitRecord(t1_ns=100e3, t2_ns=20e3, gate_ns=50, gate_error=2e-4)] * 2)
    assert device.calibration.qubit(QUBITS[0]).gate_error == pytest.approx(9.2e-4, rel=0.01)
    assert find_notes("9.2e-04", device)


@pytest.mark.parametrize("invalid", [None, math.nan, 0.0, -5.0])
def test_invalid_value_is_imputed_with_median(invalid):
    device = assemble_line([QubitRecord(t1_ns=t1) for t1 in (1e4, invalid, 2e4, 9e4)])
    assert device.calibration.qubit(QUBITS[1]).t1_ns == 2e4
    assert find_notes("qubit 1", device)


def test_dead_couplers_are_excluded_until_none_remains():
    dead = CouplerRecord(gate_error=1)
    device = assemble_line([QubitRecord()] * 3, {(0, 1): dead, (1, 2): CouplerRecord()})
    assert device.couplers == {(QUBITS[1], QUBITS[2])}
    assert (get_record(device)["qubits"], get_record(device)["usable_qubits"]) == (3, 2)
    with pytest.raises(ValueError, match="no working coupler"):
        assemble_line([QubitRecord()] * 2, {(0, 1): dead})
