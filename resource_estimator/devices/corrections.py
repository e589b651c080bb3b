"""Converts a vendor's published values to what the noise model's fields mean."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import cirq

from noise_models.calibration import Calibration, CouplerCalibration, QubitCalibration
from resource_estimator.devices.assembly import (
    CouplerRecord,
    Pair,
    QubitRecord,
    list_assumed_durations,
)
from resource_estimator.devices.device import Device, Note

type Changes = Mapping[Any, Mapping[str, Any]]  # By qubit index or pair of indices, then by field.

# IQM publishes both times, and its Ramsey T2 is about half of its echo T2.
_RAMSEY_TO_ECHO_RATIO = 0.5
_DURATION_MARGIN = 0.99


def update_entries(
    device: Device, qubits: Changes, couplers: Changes, notes: Sequence[Note] = ()
) -> Device:
    """Sets fields of the listed entries. Excluded qubits and couplers are ignored."""
    calibration, indices = device.reported_calibration, device.indices
    corrected = attrs.evolve(
        calibration,
        qubits={
            qubit: attrs.evolve(entry, **qubits.get(indices[qubit], {}))
            for qubit, entry in calibration.qubits.items()
        },
        couplers={
            (a, b): attrs.evolve(entry, **couplers.get((indices[a], indices[b]), {}))
            for (a, b), entry in calibration.couplers.items()
        },
    )
    return device.with_corrections(corrected, notes)


def shorten_assumed_durations(
    device: Device,
    qubit_records: Mapping[int, QubitRecord],
    coupler_records: Mapping[Pair, CouplerRecord] | CouplerRecord,
) -> Device:
    """Shortens the durations that the records lack until relaxation fits the measured errors."""
    qubit_indices = list_assumed_durations(qubit_records)
    calibration, indices = device.reported_calibration, device.indices
    shortened_count = 0

    def shorten[E: (QubitCalibration, CouplerCalibration)](entry: E, *ends: QubitCalibration) -> E:
        nonlocal shortened_count
        shortened_count += 0 < entry.gate_error < entry.get_error_floor(*ends)
        while 0 < entry.gate_error < (floor := entry.get_error_floor(*ends)):
            gate_ns = entry.gate_ns * _DURATION_MARGIN * entry.gate_error / floor
            entry = attrs.evolve(entry, gate_ns=gate_ns)
        return entry

    qubits, couplers = dict(calibration.qubits), dict(calibration.couplers)
    qubits |= {q: shorten(entry) for q, entry in qubits.items() if indices[q] in qubit_indices}
    default_coupler = calibration.default_coupler
    if not isinstance(coupler_records, CouplerRecord):
        pairs = list_assumed_durations(coupler_records)
        for (a, b), entry in calibration.couplers.items():
            if (indices[a], indices[b]) in pairs:
                couplers[a, b] = shorten(entry, qubits[a], qubits[b])
    elif list_assumed_durations({0: coupler_records}):
        default_coupler = shorten(default_coupler, *[calibration.default_qubit] * 2)
    if not shortened_count:
        return device
    text = f"The assumed duration of {shortened_count} gate(s) is shortened to fit their errors."
    corrected = attrs.evolve(
        calibration, qubits=qubits, couplers=couplers, default_coupler=default_coupler
    )
    return device.with_corrections(corrected, [Note(text)])


def apply_ibm_corrections(device: Device, properties: Mapping[str, Any] | None = None) -> Device:
    """`properties` is IBM's backend properties as a dict, which holds the crosstalk data."""
    calibration, indices = device.reported_calibration, device.indices
    qubits = {
        indices[qubit]: {"t2_ramsey_ns": _RAMSEY_TO_ECHO_RATIO * t2_ns}
        for qubit, entry in calibration.qubits.items()
        if (t2_ns := min(entry.t2_ns, 2 * entry.t1_ns)) < math.inf
    }
    couplers: dict[Pair, dict[str, float]] = {
        (indices[a], indices[b]): {
            "gate_error": max(0.0, entry.gate_error - _compute_layer_error(calibration, a, b))
        }
        for (a, b), entry in calibration.couplers.items()
    }
    text = "IBM's two-qubit errors include a one-qubit gate on each qubit, which is subtracted."
    notes = [Note(text, "error_2q")]
    if qubits:
        text = "IBM's T2 is a Hahn echo. Idle qubits are assumed to have half of it without echoes."
        notes.append(Note(text, "t2_ns"))
    general = (properties or {}).get("general") or ()
    values = {entry["name"]: entry["value"] for entry in general}
    # The key joins two indices without a separator. The unit is GHz, and 0 means not reported.
    zz_ghz = {
        (a, b): value
        for a, b in couplers
        if (value := values.get(f"zz_{a}{b}") or values.get(f"zz_{b}{a}"))
    }
    if zz_ghz:
        median = statistics.median(zz_ghz.values())
        for pair, changes in couplers.items():
            changes["zz_hz"] = 1e9 * zz_ghz.get(pair, median)
        if missing_count := len(couplers) - len(zz_ghz):
            notes.append(Note(f"The median static ZZ replaces {missing_count} missing value(s)."))
    device = update_entries(device, qubits, couplers, notes)

    chains = {q["name"]: q["qubits"] for q in (properties or {}).get("general_qlists") or ()}
    names = [name for name in chains if name.startswith("lf_") and 0 < values.get(name, 0) < 1]
    if not names:
        return device
    name = max(names, key=lambda name: len(chains[name]))
    factor = _compute_crosstalk_factor(device, chains[name], values[name])
    if factor <= 1:
        return device
    text = f"IBM's layer fidelity gives simultaneous two-qubit gates {factor:.2f} times the error."
    changes_by_pair = {pair: {"crosstalk": factor} for pair in couplers}
    return update_entries(device, {}, changes_by_pair, [Note(text, "crosstalk")])


def _compute_layer_error(calibration: Calibration, a: cirq.Qid, b: cirq.Qid) -> float:
    """Returns the two-qubit average infidelity of one pulse on each qubit."""
    first, second = (1 - 1.5 * calibration.qubit(qubit).gate_error for qubit in (a, b))
    return 0.8 * (1 - first * second)


def _compute_crosstalk_factor(device: Device, chain: Sequence[int], layer_fidelity: float) -> float:
    """Returns the factor with which the chain's mean error per layered gate is as published."""
    calibration, qubits = device.calibration, {index: q for q, index in device.indices.items()}
    ends = [(qubits.get(a), qubits.get(b)) for a, b in itertools.pairwise(chain)]
    graph = device.graph
    pairs = [(a, b) for a, b in ends if a and b and graph and graph.has_edge(a, b)]
    if not (isolated := sum(calibration.coupler(*pair).gate_error for pair in pairs)):
        return 1.0
    layered = len(pairs) * 0.8 * (1 - layer_fidelity ** (1 / len(ends)))
    return (layered - sum(_compute_layer_error(calibration, *pair) for pair in pairs)) / isolated
