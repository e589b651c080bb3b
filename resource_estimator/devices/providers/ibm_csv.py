"""Parses the calibration table that IBM's platform offers for download."""

import contextlib
import datetime
import math
import re
from collections.abc import Iterator
from pathlib import Path

from noise_models.errors import InputError
from resource_estimator.devices import assembly, corrections, vendor_gates
from resource_estimator.devices.assembly import CouplerRecord, Pair
from resource_estimator.devices.device import NS_PER_UNIT, Device, Note
from resource_estimator.devices.providers.ibm_snapshots import build_qubit_record
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate
from resource_estimator.io.data_table import DataTable
from resource_estimator.io.table_layout import normalize_column_name
from resource_estimator.io.tables import read_table

# The column names of each property of IBM's API, the current name first.
_COLUMNS = {
    "T1": ("T1 (us)", "T1 (µs)"),
    "T2": ("T2 (us)", "T2 (µs)"),
    "gate_error": ("√x (sx) error", "Sqrt-x (sx) error"),
    "prob_meas1_prep0": ("Prob meas1 prep0",),
    "prob_meas0_prep1": ("Prob meas0 prep1",),
    "readout_error": ("Readout assignment error", "Readout error"),
    "readout_length": ("Readout length (ns)",),
    "gate_length": ("Single-qubit gate length (ns)",),
}
_REQUIRED = ("T1", "T2", "gate_error")
_READOUT_ERRORS = {"prob_meas1_prep0", "prob_meas0_prep1"}
_GATE_COLUMNS = {gate: f"{gate.upper()} error" for gate in ("cz", "ecr", "cx", "cnot")}
_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
# "1_2:0.014", "cx1_2: 0.014", or "2:0.014" in the row of qubit 1. Leading zeros are rejected,
# because they indicate that a spreadsheet converted the cell to a time of day.
_INDEX = r"(0|[1-9]\d{0,5})"
_VALUE = r"((?!0\d)\d{1,9}(?:[.,]\d*)?(?:[eE][-+]?\d{1,2})?)"
_ENTRY = re.compile(rf"(?:(?:cx)?{_INDEX}_)?{_INDEX}\s*:\s*{_VALUE}")
# Values that the table omits, as in the snapshots of each processor generation.
_DEFAULT_GATE_NS = {TwoQubitGate.CZ: 32.0, TwoQubitGate.ECR: 60.0, TwoQubitGate.CX: 36.0}
_DEFAULT_DELAY_US = 250


def load_calibration_table(path: Path) -> Device:
    table = read_table(path, ["Qubit", *(_COLUMNS[key][0] for key in _REQUIRED)])
    indices = _read_indices(table)
    notes = [Note(f"IBM's default repetition delay of {_DEFAULT_DELAY_US} us is assumed.")]
    if not (candidates := _read_couplers(table, indices)):
        names = ", ".join(map(repr, _GATE_COLUMNS.values()))
        raise InputError(f"{path} has no column of two-qubit errors. Expected one of {names}.")
    gate_name = vendor_gates.select_best_connected_gate(candidates, notes)
    gate, couplers = vendor_gates.TWO_QUBIT_GATES[gate_name], candidates[gate_name]
    if gate not in vendor_gates.ONE_WAY_GATES:
        couplers = assembly.symmetrize_couplers(couplers)

    rows = _read_properties(table)
    if any("operational" not in row for row in rows):
        notes.append(Note("Qubits with no value in the column 'Operational' are assumed to work."))
    if any("readout_error" in row and not row.keys() >= _READOUT_ERRORS for row in rows):
        text = "Where the two readout errors are not reported, their mean is used for both."
        notes.append(Note(text, "readout_error"))
    reported = dict(zip(indices, map(build_qubit_record, rows), strict=True))
    if not any("gate_length" in row for row in rows):
        gate_ns = _DEFAULT_GATE_NS[gate]
        rows = [row | {"gate_length": gate_ns} for row in rows]
        notes.append(
            Note(f"No one-qubit gate duration is reported, so it is set to {gate_ns:g} ns.")
        )
    qubits = dict(zip(indices, map(build_qubit_record, rows), strict=True))
    gates = NativeGates(OneQubitGates.RZ_SX, gate)
    service = Service.from_provider(
        "ibm", repetition_delay_ns=_DEFAULT_DELAY_US * NS_PER_UNIT["us"]
    )
    device = assembly.assemble_device(
        path.stem,
        gates,
        qubits,
        couplers,
        service=service,
        notes=notes,
        calibration_date=_parse_date(path.stem),
    )
    device = corrections.apply_ibm_corrections(device)
    return corrections.shorten_assumed_durations(device, reported, couplers)


def _parse_date(file_name: str) -> datetime.date | None:
    """The table has no date, but IBM puts one in the name of the download."""
    if match := re.search(r"\d{4}-\d\d-\d\d", file_name):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(match[0])
    return None


def _find_column(table: DataTable, *names: str) -> str | None:
    """Returns the first of `names` in the header, ignoring punctuation and spaces."""
    columns = {
        re.sub(r"[\W_]", "", normalize_column_name(column)): column for column in table.columns
    }
    keys = (re.sub(r"[\W_]", "", normalize_column_name(name)) for name in names)
    return next((columns[key] for key in keys if key in columns), None)


def _read_indices(table: DataTable) -> list[int]:
    row_by_index: dict[int, int] = {}
    for row, text in enumerate(table.read_texts("Qubit")):
        match = re.fullmatch(r"[Qq]?(\d{1,6})([.,]0)?", text)
        if not match or row_by_index.setdefault(int(match[1]), row) != row:
            raise InputError(
                f"{table.locate_cell(row, 'Qubit')}: {text[:40]!r} must be a unique integer."
            )
    return list(row_by_index)


def _read_properties(table: DataTable) -> list[dict[str, float]]:
    """Returns the non-empty values of each row, with times in nanoseconds."""
    columns = {key: _COLUMNS[key][0] for key in _REQUIRED}
    columns |= {key: c for key, names in _COLUMNS.items() if (c := _find_column(table, *names))}
    rows: list[dict[str, float]] = [{} for _ in range(len(table))]
    for row, values in enumerate(
        table.read_numbers(list(columns.values()), allow_empty=True).tolist()
    ):
        for (key, column), value in zip(columns.items(), values, strict=True):
            if not math.isnan(value):
                if key in {"gate_error", "readout_error", *_READOUT_ERRORS}:
                    _check_probability(table, row, column, value)
                rows[row][key] = value * NS_PER_UNIT["us" if key in ("T1", "T2") else "ns"]
    flags = table.read_texts("Operational", allow_empty=True) if "Operational" in table else ()
    for row, text in enumerate(flags):
        if text.lower() in _BOOLEANS:
            rows[row]["operational"] = _BOOLEANS[text.lower()]
        elif text:
            raise InputError(
                f"{table.locate_cell(row, 'Operational')}: {text[:40]!r} must be Yes or No."
            )
    return rows


def _check_probability(table: DataTable, row: int, column: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{table.locate_cell(row, column)}: {value:g} must be between 0 and 1.")


def _read_couplers(table: DataTable, indices: list[int]) -> dict[str, dict[Pair, CouplerRecord]]:
    """Returns the couplers of each gate that has a column."""
    column = _find_column(table, "Gate length (ns)", "Gate time (ns)")
    durations = {p: ns for _, p, ns in _parse_entries(table, indices, column)} if column else {}
    couplers: dict[str, dict[Pair, CouplerRecord]] = {}
    for gate, name in _GATE_COLUMNS.items():
        if column := _find_column(table, name):
            couplers[gate] = {}
            for row, (a, b), error in _parse_entries(table, indices, column):
                _check_probability(table, row, column, error)
                duration = durations.get((a, b), durations.get((b, a)))
                couplers[gate][a, b] = CouplerRecord(gate_error=error, gate_ns=duration)
    return couplers


def _parse_entries(
    table: DataTable, indices: list[int], column: str
) -> Iterator[tuple[int, Pair, float]]:
    for row, cell in enumerate(table.read_texts(column, allow_empty=True)):
        for entry in filter(None, map(str.strip, re.split(r";|,(?=\s*cx)", cell))):
            if not (match := _ENTRY.fullmatch(entry)):
                raise InputError(
                    f"{table.locate_cell(row, column)}: {entry[:40]!r} must have the form "
                    "1_2:0.014 or 2:0.014. Spreadsheets convert such cells to times; use the "
                    "file as downloaded."
                )
            pair = int(match[1] or indices[row]), int(match[2])
            yield row, pair, float(match[3].replace(",", "."))
