import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resource_estimator import load_device
from tests.helpers.devices import (
    EDGE_VALUES,
    FIXTURES,
    HYPOTHESIS_SETTINGS,
    QUBITS,
    assert_valid_or_rejected,
    find_notes,
    get_pairs,
    get_record,
    load_content,
)


def subtract_pulses(error_2q, *errors_1q):
    """To first order, a one-qubit infidelity contributes 6/5 of itself to that of a pair."""
    return pytest.approx(error_2q - 1.2 * sum(errors_1q), abs=1e-6)


def test_2024_layout():
    device = load_device(FIXTURES / "ibm_2024.csv")
    assert (device.gates.two_qubit, get_pairs(device)) == ("ecr", {(1, 0), (1, 2)})
    assert list(device.indices.values()) == [0, 1, 2]
    qubit, coupler = (
        device.calibration.qubit(QUBITS[0]),
        device.calibration.coupler(QUBITS[1], QUBITS[0]),
    )
    assert (qubit.t1_ns, qubit.readout_error, qubit.gate_ns) == (310500, (0.01, 0.02), 60)
    assert (coupler.gate_error, coupler.gate_ns) == (
        subtract_pulses(0.006, 0.00031, 0.00042),
        533.25,
    )
    assert device.calibration.qubit(QUBITS[2]).t2_ns == 100e3
    for text in ("2*T1", "60 ns", "dead: qubit 4", "isolated: qubit 3", "2-3"):
        assert len(find_notes(text, device)) == 1


def test_2026_layout():
    device = load_device(FIXTURES / "ibm_2026.csv")
    assert (device.gates.two_qubit, get_pairs(device)) == ("cz", {(0, 1), (1, 0), (1, 2), (2, 1)})
    qubit, coupler = (
        device.calibration.qubit(QUBITS[1]),
        device.calibration.coupler(QUBITS[2], QUBITS[1]),
    )
    assert (qubit.t1_ns, qubit.gate_error, qubit.gate_ns) == (200500, 0.0003, 24)
    assert (coupler.gate_error, coupler.gate_ns) == (subtract_pulses(0.004, 0.0003, 0.0004), 84)


def test_missing_columns_are_noted():
    text = (FIXTURES / "ibm_2026.csv").read_text(encoding="utf-8")
    device = load_content(text.replace("Operational", "Up").replace("Prob meas", "P"), "chip.csv")
    assert device.calibration.qubit(QUBITS[3]).readout_error == (0.02, 0.02)
    for phrase in ("'Operational'", "mean is used"):
        assert any(phrase in note for note in device.notes)


def test_semicolons_and_decimal_commas():
    clean = FIXTURES / "ibm_2024.csv"
    rows = csv.reader(clean.read_text(encoding="utf-8").upper().splitlines())
    lines = [";".join(f'"{c}"' if ":" in c else c.replace(".", ",") for c in row) for row in rows]
    device = load_content("\r\n".join(["Calibration", "", *lines]), clean.name, "utf-8-sig")
    assert get_record(device) == get_record(load_device(clean))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1:68"', '"02:08"', r"line 2, column 'Gate length \(ns\)'.*times"),
        ('"1:0.002"', '"9:0.002"', "coupler 0-9"),
        ('"1:0.002"', '"1:2.5"', "between 0 and 1"),
        ('"0.016"', '"1.6"', "line 3, column 'Prob meas0 prep1'"),
        ('"3","170', '"2","170', "line 5, column 'Qubit'"),
        ('"No"', '"Maybe"', "Yes or No"),
        ("CZ error", "XY error", "no column of two-qubit errors"),
        ("T1 (us)", "T1 (ms)", r"no column 'T1 \(us\)'"),
    ],
)
def test_invalid_table_raises(old, new, message):
    text = (FIXTURES / "ibm_2026.csv").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        load_content(text.replace(old, new), "chip.csv")


def test_punctuation_in_column_names_is_ignored():
    text = (FIXTURES / "ibm_2026.csv").read_text(encoding="utf-8")
    device = load_content(
        text.replace("Single-qubit", "Single qubit").replace("(", "\uff08"), "chip.csv"
    )
    qubit = device.calibration.qubit(QUBITS[0])
    assert (qubit.gate_ns, qubit.t1_ns, qubit.readout_ns) == (24, 210500, 2280)


def test_empty_operational_cells_are_noted():
    text = (FIXTURES / "ibm_2026.csv").read_text(encoding="utf-8")
    device = load_content(text.replace('"No"', '""'), "chip.csv")
    assert (len(device.indices), len(find_notes("'Operational'", device))) == (4, 1)


def test_2021_layout():
    lines = [
        "Qubit,T1 (µs),T2 (µs),Readout error,Sqrt-x (sx) error,CNOT error",
        "Q0,80,70,0.03,0.0005,cx0_1: 9.000e-3",
        'Q1,95,60,0.04,0.0006,"cx1_0: 9.000e-3 , cx1_2: 1.500e-2 "',
        "Q2,75,65,0.05,0.0007,",
    ]
    device = load_content("\n".join(lines), "chip.csv")
    assert (device.gates.two_qubit, get_pairs(device)) == ("cx", {(0, 1), (1, 0), (1, 2)})
    coupler = device.calibration.coupler(QUBITS[1], QUBITS[2])
    assert coupler.gate_error == subtract_pulses(0.015, 0.0006, 0.0007)
    qubit = device.calibration.qubit(QUBITS[1])
    assert (qubit.t1_ns, qubit.gate_error, qubit.readout_error) == (95e3, 0.0006, (0.04, 0.04))


def test_workbook_is_rejected_with_the_remedy():
    with pytest.raises(ValueError, match="CSV UTF-8"):
        load_content("PK\x03\x04\x14\x00", "chip.xlsx")


@pytest.mark.slow
@HYPOTHESIS_SETTINGS
@given(
    st.sampled_from(["ibm_2024.csv", "ibm_2026.csv"]),
    st.integers(0, 4),
    st.integers(0, 12),
    st.sampled_from(EDGE_VALUES).map(str) | st.text("012_:;.,e-", max_size=8),
)
def test_mutated_table_is_valid_or_rejected(name, row, column, cell):
    rows = list(csv.reader((FIXTURES / name).read_text(encoding="utf-8").splitlines()))
    rows[row][column] = cell
    text = "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows)
    assert_valid_or_rejected(text, "chip.csv")
