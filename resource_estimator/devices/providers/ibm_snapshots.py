"""Loads the calibration snapshots that `qiskit-ibm-runtime` ships, without importing Qiskit."""

import datetime
import importlib.util
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from noise_models.errors import format_install_hint
from resource_estimator.devices import corrections, vendor_gates
from resource_estimator.devices.assembly import CouplerRecord, QubitRecord, assemble_device
from resource_estimator.devices.device import NS_PER_UNIT, Device, Note
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates

PREFIX = "ibm_"
INSTALL_HINT = f"IBM's devices need the ibm extra. {format_install_hint('ibm')}"


def find_snapshots() -> dict[str, Path]:
    """Returns the directory of each snapshot by device name; empty without the `ibm` extra."""
    spec = importlib.util.find_spec("qiskit_ibm_runtime")
    if spec is None or spec.origin is None:
        return {}
    files = Path(spec.origin).parent.glob("fake_provider/backends/*/props_*.json")
    return {PREFIX + file.parent.name: file.parent for file in sorted(files)}


def read_snapshot_file(directory: Path, prefix: str) -> Any:
    return json.loads(next(directory.glob(f"{prefix}_*.json")).read_bytes())


def load_snapshot(name: str, directory: Path) -> Device:
    configuration, properties = (read_snapshot_file(directory, p) for p in ("conf", "props"))
    gate_values: dict[str, dict[Any, dict[str, float]]] = {}
    for gate in properties["gates"]:
        values = _index_by_name(gate["parameters"])
        gate_values.setdefault(gate["gate"], {})[tuple(gate["qubits"])] = values

    notes = []
    if configuration["backend_name"].startswith("fake_"):
        notes.append(Note("This snapshot is synthetic: its calibration describes no real device."))
    couplers = {
        gate: {
            pair: CouplerRecord(
                gate_error=values.get("gate_error"),
                gate_ns=values.get("gate_length"),
                operational=bool(values.get("operational", True)),
            )
            for pair, values in gate_values.get(gate, {}).items()
        }
        for gate in vendor_gates.list_two_qubit_names(name, configuration["basis_gates"])
    }
    two_qubit = vendor_gates.select_best_connected_gate(couplers, notes)
    pulse, one_qubit = vendor_gates.select_one_qubit_gates(name, configuration["basis_gates"])
    pulses = gate_values.get(pulse) or gate_values.get("u", {})  # One snapshot lists u3 as u.
    qubits = {
        index: build_qubit_record(_index_by_name(entries) | pulses.get((index,), {}))
        for index, entries in enumerate(properties["qubits"])
    }
    delay_us = configuration.get("default_rep_delay")
    delay_ns = delay_us and round(delay_us * NS_PER_UNIT["us"], 3)
    service = Service.from_provider("ibm", repetition_delay_ns=delay_ns)
    gates = NativeGates(one_qubit, vendor_gates.TWO_QUBIT_GATES[two_qubit])
    device = assemble_device(name, gates, qubits, couplers[two_qubit], service=service, notes=notes)
    return corrections.shorten_assumed_durations(
        apply_properties(device, properties), qubits, couplers[two_qubit]
    )


def apply_properties(device: Device, properties: Mapping[str, Any]) -> Device:
    """Adds the date and the crosstalk of IBM's backend properties, and applies its conventions."""
    timestamp = properties.get("last_update_date")
    date = datetime.datetime.fromisoformat(str(timestamp)).date() if timestamp else None
    return corrections.apply_ibm_corrections(
        attrs.evolve(device, calibration_date=date), properties
    )


def build_qubit_record(values: Mapping[str, float]) -> QubitRecord:
    """Converts properties with IBM's names, and times in nanoseconds."""
    return QubitRecord(
        gate_error=values.get("gate_error"),
        gate_ns=values.get("gate_length"),
        t1_ns=values.get("T1"),
        t2_ns=values.get("T2"),
        readout_error=get_readout_error(values),
        readout_ns=values.get("readout_length"),
        operational=bool(values.get("operational", True)),
    )


def get_readout_error(values: Mapping[str, float]) -> tuple[float, float] | None:
    """Returns `(P(1|0), P(0|1))`, or their mean twice if only that is reported."""
    if "prob_meas1_prep0" in values and "prob_meas0_prep1" in values:
        return values["prob_meas1_prep0"], values["prob_meas0_prep1"]
    mean = values.get("readout_error")
    return None if mean is None else (mean, mean)


def _index_by_name(entries: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    return {entry["name"]: entry["value"] * NS_PER_UNIT.get(entry["unit"], 1) for entry in entries}
