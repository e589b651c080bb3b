"""Builds a `Device` from a vendor's calibration: excludes dead parts, imputes missing values."""

import datetime
import math
import statistics
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import attrs
import cirq

from noise_models.calibration import Calibration, CouplerCalibration, QubitCalibration
from noise_models.errors import InputError
from resource_estimator.devices.device import MAX_COUPLED_QUBITS, Device, Note
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates

type Pair = tuple[int, int]

# Vendors mark dead gates with an error of 1 or a fidelity of 0.5.
_DEAD_GATE_ERROR = 0.5
_MAX_LISTED_COMPONENTS = 6
# For each field: its label in notes, and the parameter of `Device.with_noise` that overrides it.
_QUBIT_FIELDS = {
    "gate_error": ("one-qubit gate error", "error_1q"),
    "readout_error": ("readout error", "readout_error"),
    "t1_ns": ("T1", "t1_ns"),
    "t2_ns": ("T2", "t2_ns"),
    "gate_ns": ("one-qubit gate duration", None),
    "readout_ns": ("readout duration", None),
}
_COUPLER_FIELDS = {
    "gate_error": ("two-qubit gate error", "error_2q"),
    "gate_ns": ("two-qubit gate duration", None),
}


@attrs.frozen(kw_only=True)
class QubitRecord:
    """The reported values of a qubit, as in `QubitCalibration`. `None` means not reported."""

    gate_error: float | None = None
    gate_ns: float | None = None
    t1_ns: float | None = None
    t2_ns: float | None = None
    readout_error: tuple[float, float] | None = None
    readout_ns: float | None = None
    t2_ramsey_ns: float | None = None
    crosstalk: float = 1.0
    operational: bool = True


@attrs.frozen(kw_only=True)
class CouplerRecord:
    """The reported values of one direction of a coupler. `None` means not reported."""

    gate_error: float | None = None
    gate_ns: float | None = None
    coherent_error: cirq.Gate | None = None
    crosstalk: float = 1.0
    zz_hz: float = 0.0
    operational: bool = True


def assemble_device(
    name: str,
    gates: NativeGates,
    qubits: Mapping[int, QubitRecord],
    couplers: Mapping[Pair, CouplerRecord] | CouplerRecord,
    *,
    service: Service | None = None,
    notes: Iterable[Note] = (),
    calibration_date: datetime.date | None = None,
    get_qubit: Callable[[int], cirq.Qid] = cirq.LineQubit,
) -> Device:
    """`couplers` has a record for each native direction, or is one for an all-to-all device."""
    if len(qubits) > MAX_COUPLED_QUBITS:
        raise InputError(f"{name} has {len(qubits):,} qubits; the limit is {MAX_COUPLED_QUBITS:,}.")
    notes = list(notes)
    usable_qubits = _select_qubits(name, qubits, notes)
    pairs, coupler_calibrations, default_coupler = None, {}, CouplerCalibration()
    if isinstance(couplers, CouplerRecord):
        if is_dead(couplers):
            raise InputError(f"{name} has no working coupler: its two-qubit gate is dead.")
        values = _impute_values({0: couplers}, notes)[0]
        default_coupler = CouplerCalibration(**values, crosstalk=couplers.crosstalk)
    else:
        usable = _select_couplers(name, couplers, qubits, usable_qubits, notes)
        isolated = usable_qubits.keys() - {index for pair in usable for index in pair}
        notes += _note_components("Excluded as isolated", isolated)
        usable_qubits = {i: record for i, record in usable_qubits.items() if i not in isolated}
        pairs = frozenset((get_qubit(a), get_qubit(b)) for a, b in usable)
        # If both directions agree, one entry covers them.
        distinct = {(a, b): r for (a, b), r in usable.items() if a < b or usable.get((b, a)) != r}
        for (a, b), values in _impute_values(distinct, notes).items():
            record = usable[a, b]
            coupler_calibrations[get_qubit(a), get_qubit(b)] = CouplerCalibration(
                **values,
                coherent_error=record.coherent_error,
                crosstalk=record.crosstalk,
                zz_hz=record.zz_hz,
            )
    error_free = [i for i, record in usable_qubits.items() if 0 in (record.readout_error or ())]
    if len(error_free) < len(usable_qubits):
        notes += _note_components("Kept a readout error of exactly 0", error_free, "readout_error")
    imputed = _impute_values(usable_qubits, notes)
    # The single coupler of an all-to-all device is checked against the default qubit's relaxation.
    default_fields = imputed[min(imputed)] if pairs is None else ()
    medians = {key: _compute_median([v[key] for v in imputed.values()]) for key in default_fields}
    calibration = Calibration(
        qubits={
            get_qubit(index): QubitCalibration(
                **imputed[index], t2_ramsey_ns=record.t2_ramsey_ns, crosstalk=record.crosstalk
            )
            for index, record in usable_qubits.items()
        },
        couplers=coupler_calibrations,
        default_qubit=QubitCalibration(**medians),
        default_coupler=default_coupler,
    )
    return Device(
        name=unicodedata.normalize("NFC", name),
        indices={get_qubit(index): index for index in usable_qubits},
        couplers=pairs,
        gates=gates,
        service=service or Service(),
        unusable_qubit_count=len(qubits) - len(usable_qubits),
        calibration_date=calibration_date,
    ).with_calibration(calibration, notes)


def symmetrize_couplers(couplers: Mapping[Pair, CouplerRecord]) -> dict[Pair, CouplerRecord]:
    """Adds each missing direction, with the values of the reported one."""
    return {(b, a): record for (a, b), record in couplers.items()} | dict(couplers)


def is_dead(record: QubitRecord | CouplerRecord) -> bool:
    return not record.operational or (record.gate_error or 0) >= _DEAD_GATE_ERROR


def list_assumed_durations[K](records: Mapping[K, QubitRecord | CouplerRecord]) -> set[K]:
    """Returns the keys of the records with a measured error and no valid gate duration."""
    return {
        key
        for key, record in records.items()
        if _is_valid("gate_error", record.gate_error) and not _is_valid("gate_ns", record.gate_ns)
    }


def _select_qubits(
    name: str, qubits: Mapping[int, QubitRecord], notes: list[Note]
) -> dict[int, QubitRecord]:
    dead = {index for index, record in qubits.items() if is_dead(record)}
    unreadable = {i for i, record in qubits.items() if sum(record.readout_error or ()) >= 1} - dead
    notes += _note_components("Excluded as dead", dead)
    notes += _note_components("Excluded for readout errors that sum to 1 or more", unreadable)
    if len(dead | unreadable) == len(qubits):
        raise InputError(f"{name} has no working qubit among {len(qubits)}. Choose another device.")
    return {index: qubits[index] for index in sorted(qubits.keys() - dead - unreadable)}


def _select_couplers(
    name: str,
    couplers: Mapping[Pair, CouplerRecord],
    qubits: Collection[int],
    usable_qubits: Collection[int],
    notes: list[Note],
) -> dict[Pair, CouplerRecord]:
    for a, b in sorted(couplers):
        if a == b or a not in qubits or b not in qubits:
            raise InputError(f"{name}: coupler {a}-{b} must connect two different listed qubits.")
    dead = {pair for pair, record in couplers.items() if is_dead(record)}
    usable = [p for p in sorted(couplers.keys() - dead) if all(i in usable_qubits for i in p)]
    undirected_dead = {(a, b) for a, b in dead if a < b or (b, a) not in dead}
    if not usable:
        cause = "each one is dead or ends on a dead qubit" if couplers else "it lists none"
        if dead and len(dead) == len(couplers):
            cause = f"its calibration reports all {len(undirected_dead)} as dead"
        raise InputError(f"{name} has no working coupler: {cause}. Choose another device.")
    notes += _note_components("Excluded as dead", undirected_dead)
    return {pair: couplers[pair] for pair in usable}


def _impute_values(records: Mapping[Any, Any], notes: list[Note]) -> dict[Any, dict[str, Any]]:
    """Replaces invalid values with the median, and omits a field that has no valid value."""
    is_qubit = isinstance(next(iter(records.values())), QubitRecord)
    defaults = QubitCalibration() if is_qubit else CouplerCalibration()
    imputed: dict[Any, dict[str, Any]] = {key: {} for key in records}
    for field, (label, parameter) in (_QUBIT_FIELDS if is_qubit else _COUPLER_FIELDS).items():
        valid = {key: v for key in records if _is_valid(field, v := getattr(records[key], field))}
        if not valid:
            effect = "adds no noise" if parameter else f"is set to {getattr(defaults, field):g} ns"
            notes.append(Note(f"No {label} is reported, so it {effect}.", parameter))
            continue
        text = f"The median {label} replaces a missing or invalid value"
        notes += _note_components(text, records.keys() - valid.keys(), parameter)
        median = _compute_median(list(valid.values()))
        for key in records:
            imputed[key][field] = valid.get(key, median)
    return imputed


def _is_valid(field: str, value: float | tuple[float, float] | None) -> bool:
    if isinstance(value, tuple):
        return all(0 <= error <= 1 for error in value)
    is_lifetime = field in ("t1_ns", "t2_ns")
    return value is not None and (value > 0 if is_lifetime else 0 <= value < math.inf)


def _compute_median(values: list[Any]) -> Any:
    if isinstance(values[0], tuple):
        return tuple(map(statistics.median, zip(*values, strict=True)))
    return statistics.median(values)


def _note_components(text: str, keys: Collection[Any], parameter: str | None = None) -> list[Note]:
    """Returns a note such as "text: qubit 4." or "text: 9 couplers (0-1, ...).", if any apply."""
    if not keys:
        return []
    noun = "coupler" if isinstance(min(keys), tuple) else "qubit"
    names = [str(key) if noun == "qubit" else "{}-{}".format(*key) for key in sorted(keys)]
    listing = ", ".join(
        names[:_MAX_LISTED_COMPONENTS] + ["..."] * (len(keys) > _MAX_LISTED_COMPONENTS)
    )
    listing = f"{noun} {listing}" if len(keys) == 1 else f"{len(keys)} {noun}s ({listing})"
    return [Note(f"{text}: {listing}.", parameter)]
