import math

import attrs
import cirq
import pytest
import sympy

from noise_models import Calibration, CouplerCalibration, QubitCalibration
from resource_estimator import load_device

A, B, C = cirq.LineQubit.range(3)
CALIBRATION = Calibration(
    qubits={A: QubitCalibration(gate_error=1e-3, gate_ns=30, t1_ns=8e4, t2_ns=6e4, readout_ns=700)},
    couplers={
        (B, A): CouplerCalibration(gate_error=0.01, gate_ns=60, coherent_error=cirq.CZ**0.02)
    },
)


def test_overrides_apply_to_listed_and_default_entries_only_for_provided_fields():
    changed = CALIBRATION.overridden(error_1q=0.002, readout_error=0.03)
    for qubit in (A, C):
        assert changed.qubit(qubit).gate_error == 0.002
        assert changed.qubit(qubit).readout_error == (0.03, 0.03)
    assert (changed.qubit(A).t2_ns, changed.qubit(A).gate_ns) == (6e4, 30)
    assert changed.coupler(A, B) == CALIBRATION.coupler(A, B)


def test_two_qubit_override_drops_coherent_error():
    changed = CALIBRATION.overridden(error_2q=0.0)
    assert changed.coupler(A, B) == CouplerCalibration(gate_ns=60)


def test_t1_override_sets_t2_to_its_limit_without_a_note():
    changed = Calibration().overridden(t1_ns=7e4)
    assert changed.qubit(A).t2_ns == 1.4e5
    assert changed.repaired()[1] == ()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"error_1q": 0.6}, "between 0 and 0.5"),
        ({"error_2q": -0.1}, "between 0 and 0.75"),
        ({"error_2q": math.nan}, "nan"),
        ({"readout_error": (0.6, 0.4)}, "less than 1"),
        ({"readout_error": (0.1, math.nan)}, "less than 1"),
        ({"t1_ns": 0}, "`t1_ns` .* got 0 ns"),
        ({"t2_ns": math.nan}, "`t2_ns` .* got nan"),
        ({"t1_ns": 5e4, "t2_ns": 1.2e5}, r"`t2_ns` .*\(100 us\), got 120 us"),
        ({"error_1q": "0.1"}, "`error_1q` .* got '0.1'"),
        ({"readout_error": "ab"}, "`readout_error`"),
        ({"t1_ns": "70us"}, "`t1_ns`"),
    ],
)
def test_invalid_override_is_rejected(override, message):
    with pytest.raises(ValueError, match=message):
        CALIBRATION.overridden(**override)


@pytest.mark.parametrize("name", ["error_1q", "error_2q", "readout_error", "t1_ns", "t2_ns"])
def test_any_override_makes_a_calibration_noisy(name):
    assert Calibration().overridden().is_noiseless
    assert not Calibration().overridden(**{name: 0.1}).is_noiseless


@pytest.mark.parametrize(
    ("op", "duration_ns", "error"),
    [
        (cirq.ry(sympy.Symbol("t"))(A), 30, 1e-3),
        (cirq.rz(sympy.Symbol("t"))(A), 0, 0),
        (cirq.PhasedXZGate(x_exponent=0, z_exponent=0.3, axis_phase_exponent=0)(A), 0, 0),
        (cirq.CZ(A, B), 60, 0.01),
        (cirq.CZ(B, C), 40, 0),
        (cirq.wait(A, B, C, micros=2), 2000, 0),
        (cirq.measure(A), 700, 0),
        (cirq.measure(A, B), 1000, 0),
        (cirq.depolarize(0.1)(A), 0, 0),
    ],
)
def test_duration_and_error_of_operations(op, duration_ns, error):
    assert (CALIBRATION.get_duration_ns(op), CALIBRATION.effective_error(op)) == (
        duration_ns,
        error,
    )


def test_t2_above_its_limit_is_clipped_with_one_note():
    qubit = QubitCalibration(t1_ns=5e4, t2_ns=1.2e5)
    repaired, (note,) = Calibration(qubits={A: qubit, B: qubit}).repaired()
    assert repaired.qubit(B).t2_ns == 1e5
    assert "120 us" in note and "100 us" in note
    assert repaired.repaired()[1] == ()


def test_error_below_the_floor_is_raised_and_reported():
    qubit = QubitCalibration(gate_error=2e-4, gate_ns=50, t1_ns=1e5, t2_ns=2e4)
    original = Calibration(qubits={A: qubit})
    repaired, (note,) = original.repaired()
    assert original.effective_error(cirq.X(A)) == pytest.approx(9.2e-4, rel=0.01)
    assert repaired.qubit(A).gate_error == original.effective_error(cirq.X(A))
    assert "9.2e-04" in note


def test_repairs_of_one_kind_are_counted_in_one_note():
    couplers = {
        (A, B): CouplerCalibration(gate_error=1e-5),
        (B, C): CouplerCalibration(gate_error=2e-5),
    }
    _, (note,) = Calibration(couplers=couplers).overridden(t1_ns=1e4).repaired()
    assert note.startswith("2 two-qubit gate errors")


@pytest.mark.parametrize("overrides", [{}, {"error_2q": 0.02}, {"t1_ns": 5e4}])
def test_effective_error_rejects_a_pair_without_a_coupler(overrides):
    calibration = load_device("ibm_guadalupe").with_noise(**overrides).calibration
    assert calibration.effective_error(cirq.CNOT(B, A)) > 1e-3
    with pytest.raises(ValueError, match=r"no coupler .*LineQubit\(0\).*LineQubit\(15\)"):
        calibration.effective_error(cirq.CNOT(A, cirq.LineQubit(15)))
    with pytest.raises(ValueError, match=r"no qubit .*LineQubit\(16\)"):
        calibration.effective_error(cirq.X(cirq.LineQubit(16)))


def test_explicit_defaults_or_is_complete_false_allow_unlisted_entries():
    tables = {
        "qubits": dict.fromkeys((A, B, C), QubitCalibration()),
        "couplers": dict.fromkeys([(A, B), (B, C)], CouplerCalibration(gate_error=0.01)),
    }
    complete = Calibration(**tables)
    with pytest.raises(ValueError, match="no coupler"):
        complete.coupler(A, C)
    with_default = Calibration(**tables, default_coupler=CouplerCalibration(gate_error=0.2))
    assert with_default.effective_error(cirq.CZ(A, C)) == 0.2
    assert attrs.evolve(complete, is_complete=False).effective_error(cirq.CZ(A, C)) == 0
