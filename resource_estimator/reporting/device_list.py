"""The report that lists the built-in devices."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from resource_estimator.devices.providers import ibm_snapshots
from resource_estimator.devices.registry import RegistryEntry
from resource_estimator.devices.topologies import FAMILIES
from resource_estimator.reporting.document import Cell, Document, Table
from resource_estimator.reporting.formatting import format_duration, format_number

_ERROR_COLUMNS = {
    "1q\nerror": "error_1q",
    "2q\nerror": "error_2q",
    "readout\nerror": "readout_error",
}
_TIME_COLUMNS = {"T1": "t1_ns", "T2": "t2_ns"}


def build_devices_document(entries: Sequence[RegistryEntry]) -> Document:
    notes = [
        "Values are medians over usable qubits and couplers. Gate errors are average infidelities.",
        f"Also accepted: the noiseless {', '.join(FAMILIES.values())}; an IBM calibration table; "
        "a Braket device file; a qkan-cirq device file.",
        *(f"Unusable: {entry.error_message}" for entry in entries if entry.error_message),
    ]
    if not any(entry.name.startswith(ibm_snapshots.PREFIX) for entry in entries):
        notes.append(ibm_snapshots.INSTALL_HINT)
    records = list(map(build_device_record, entries))
    return Document(
        title="Devices",
        tables=[Table.from_records("", list(map(_build_cells, records)))],
        notes=notes,
        data={"devices": records, "notes": notes},
        records=Table.from_records("", records),
    )


def build_device_record(entry: RegistryEntry) -> dict[str, Any]:
    """Defines the JSON and CSV schema. `None` marks an unusable device or an infinite time."""
    qubits, couplers = [], []
    if device := entry.device:
        calibration = device.calibration
        qubits = list(calibration.qubits.values()) or [calibration.default_qubit]
        pairs = {(min(pair), max(pair)) for pair in device.couplers or ()}
        couplers = [calibration.coupler(*pair) for pair in pairs] or [calibration.default_coupler]
    return {
        "name": entry.name,
        "qubits": entry.qubit_count,
        "usable_qubits": len(device.indices) if device else 0,
        "error_1q": _compute_median([qubit.gate_error for qubit in qubits]),
        "error_2q": _compute_median([coupler.gate_error for coupler in couplers]),
        "readout_error": _compute_median([sum(qubit.readout_error) / 2 for qubit in qubits]),
        "t1_ns": _compute_median([qubit.t1_ns for qubit in qubits]),
        "t2_ns": _compute_median([qubit.t2_ns for qubit in qubits]),
        "refusal": entry.error_message,
        "one_qubit_gates": device and device.gates.one_qubit,
        "two_qubit_gate": device and device.gates.two_qubit,
        "calibration_date": str(device.calibration_date)
        if device and device.calibration_date
        else None,
        "crosstalk_1q": _compute_median([qubit.crosstalk for qubit in qubits]),
        "crosstalk_2q": _compute_median([coupler.crosstalk for coupler in couplers]),
        "zz_hz": _compute_median([abs(coupler.zz_hz) for coupler in couplers]),
    }


def _compute_median(values: list[float]) -> float | None:
    median = statistics.median(values or [math.nan])
    return median if math.isfinite(median) else None


def _build_cells(record: dict[str, Any]) -> dict[str, Cell]:
    cells = {"device": record["name"]}
    cells["usable\nqubits"] = f"{record['usable_qubits']}/{record['qubits']}"
    cells["2q gate"] = record["two_qubit_gate"] or "unusable"
    for column, key in _ERROR_COLUMNS.items():
        cells[column] = None if record[key] is None else f"{format_number(100 * record[key])}%"
    for column, key in _TIME_COLUMNS.items():
        cells[column] = record[key] and format_duration(record[key] / 1e9)
    cells["calibrated"] = record["calibration_date"]
    return cells
