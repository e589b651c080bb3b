"""Parses Amazon Braket device capabilities, such as those of IQM, Rigetti and IonQ."""

import datetime
import itertools
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import pydantic
from pydantic.alias_generators import to_camel

from noise_models.errors import InputError
from resource_estimator.devices import assembly, corrections, vendor_gates
from resource_estimator.devices.assembly import CouplerRecord, Pair, QubitRecord
from resource_estimator.devices.device import MAX_COUPLED_QUBITS, NS_PER_UNIT, Device, Note
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates
from resource_estimator.io.json_files import validate_record


def _check_fidelity(value: float) -> float:
    """Rejects percentages. A fit that ends just above 1 is imputed later, like a missing value."""
    if value < 0 or value > 1.01:
        raise InputError("a fidelity must be a fraction from 0 to 1")
    return value


_Index = Annotated[int, pydantic.Field(ge=0, lt=10**6)]
_Lowercase = Annotated[str, pydantic.StringConstraints(to_lower=True)]
_Measurement = Annotated[float, pydantic.AllowInfNan()]  # NaN marks a failed measurement.
_Fraction = Annotated[_Measurement, pydantic.AfterValidator(_check_fidelity)]


class _Schema(pydantic.BaseModel, alias_generator=to_camel, allow_inf_nan=False):
    @pydantic.model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, content: object) -> object:
        if isinstance(content, dict):
            return {key: value for key, value in content.items() if value is not None}
        return content


class _Duration(_Schema):
    value: _Measurement = math.nan
    unit: Literal["S", "s", "ms", "us", "ns"] = "s"


class _Fidelity(_Schema):
    fidelity: _Fraction = math.nan
    method: _Lowercase = pydantic.Field(
        "", validation_alias=pydantic.AliasPath("fidelityType", "name")
    )
    gate_name: _Lowercase = ""


class _Qubit(_Schema):
    t1: _Duration | None = pydantic.Field(default=None, alias="T1")
    t2: _Duration | None = pydantic.Field(default=None, alias="T2")
    one_qubit_fidelity: list[_Fidelity] = []


class _Coupler(_Schema):
    two_qubit_gate_fidelity: list[_Fidelity] = []


class _Standardized(_Qubit, _Coupler):
    """Values for each qubit and pair, or averages over the device."""

    one_qubit_properties: dict[_Index, _Qubit] = {}
    two_qubit_properties: dict[str, _Coupler] = {}
    single_qubit_fidelity: list[_Fidelity] = []
    readout_fidelity: list[_Fidelity] = []
    single_qubit_gate_duration: _Duration | None = None
    two_qubit_gate_duration: _Duration | None = None
    readout_duration: _Duration | None = None
    active_reset_duration: _Duration | None = None


class _Average(_Schema):
    mean: _Fraction = math.nan


class _ProviderQubit(_Schema):
    t2_echo: _Measurement = pydantic.Field(default=math.nan, alias="T2_echo")


class _Provider(_Schema):
    """IonQ's averages, with keys such as "1Q", and IQM's qubits. Times are in seconds."""

    fidelity: dict[str, _Average] = {}
    timing: dict[str, float] = {}
    qubits: dict[str, _ProviderQubit] = pydantic.Field(
        default={}, validation_alias=pydantic.AliasPath("properties", "one_qubit")
    )


class _Connectivity(_Schema):
    fully_connected: bool
    connectivity_graph: dict[_Index, list[_Index]] = {}


class _Paradigm(_Schema):
    native_gate_set: list[_Lowercase]
    qubit_count: Annotated[int, pydantic.Field(gt=0, le=MAX_COUPLED_QUBITS)]
    connectivity: _Connectivity


class _Cost(_Schema):
    price: pydantic.NonNegativeFloat
    unit: _Lowercase


class _Service(_Schema):
    shots_range: tuple[int, pydantic.PositiveInt] | None = None
    device_cost: _Cost | None = None
    updated_at: datetime.datetime | None = None


class _ProgramSet(_Schema):
    maximum_executables: pydantic.PositiveInt = 1
    maximum_total_shots: pydantic.PositiveInt | None = None


class _Capabilities(_Schema):
    paradigm: _Paradigm
    standardized: _Standardized = _Standardized()
    provider: _Provider = _Provider()
    service: _Service = _Service()
    program_set: _ProgramSet = pydantic.Field(
        _ProgramSet(),
        validation_alias=pydantic.AliasPath("action", "braket.ir.openqasm.program_set"),
    )


def parse_capabilities(content: object, path: Path) -> Device:
    file, name = validate_record(_Capabilities, content, path, "Braket device file"), path.stem
    paradigm, pair_properties = file.paradigm, file.standardized.two_qubit_properties
    _, one_qubit = vendor_gates.select_one_qubit_gates(name, paradigm.native_gate_set)
    gate_names = vendor_gates.list_two_qubit_names(name, paradigm.native_gate_set)
    graph, is_complete = (
        paradigm.connectivity.connectivity_graph,
        paradigm.connectivity.fully_connected,
    )
    indices = {*graph, *itertools.chain(*graph.values()), *file.standardized.one_qubit_properties}
    if is_complete and len(indices) < paradigm.qubit_count:
        indices |= set(range(paradigm.qubit_count))

    notes: list[Note] = []
    couplers: dict[Pair, CouplerRecord] | CouplerRecord
    if is_complete and not pair_properties:
        gate, couplers = gate_names[0], _read_coupler(file, gate_names[0])
        notes.append(Note("The file's device-wide averages apply to every pair.", "error_2q"))
    else:
        pairs = [(a, b) for a, neighbors in graph.items() for b in neighbors]
        if is_complete and not pairs:
            matches = (re.fullmatch(r"(\d{1,6})-(\d{1,6})", key) for key in pair_properties)
            pairs = [(int(match[1]), int(match[2])) for match in matches if match]
        candidates = {g: {p: _read_coupler(file, g, p) for p in pairs} for g in gate_names}
        calibrated = {
            gate: {
                pair: record for pair, record in records.items() if record.gate_error is not None
            }
            for gate, records in candidates.items()
        }
        gate = vendor_gates.select_best_connected_gate(calibrated, notes)
        # A pair that is calibrated only for another gate might not support this one.
        excluded = set().union(*calibrated.values()) - calibrated[gate].keys()
        couplers = {p: record for p, record in candidates[gate].items() if p not in excluded}
        if vendor_gates.TWO_QUBIT_GATES[gate] not in vendor_gates.ONE_WAY_GATES:
            couplers = assembly.symmetrize_couplers(couplers)

    service = _read_service(file)
    gates = NativeGates(one_qubit, vendor_gates.TWO_QUBIT_GATES[gate])
    qubits = {index: _read_qubit(file, index) for index in indices}
    date = file.service.updated_at.date() if file.service.updated_at else None
    device = assembly.assemble_device(
        name, gates, qubits, couplers, service=service, notes=notes, calibration_date=date
    )
    return corrections.shorten_assumed_durations(
        _apply_corrections(device, file, gate), qubits, couplers
    )


def _apply_corrections(device: Device, file: _Capabilities, gate: str) -> Device:
    """Separates crosstalk from isolated errors, and echo from Ramsey T2, where both are given."""
    calibration, indices, qubits, couplers = device.reported_calibration, device.indices, {}, {}
    for qubit, entry in calibration.qubits.items():
        index = indices[qubit]
        benchmarks = file.standardized.one_qubit_properties.get(index, _Qubit()).one_qubit_fidelity
        qubits[index] = _split_crosstalk(benchmarks)
        echo_ns = NS_PER_UNIT["s"] * file.provider.qubits.get(str(index), _ProviderQubit()).t2_echo
        if entry.t2_ns < echo_ns < math.inf:
            qubits[index] |= {"t2_ns": echo_ns, "t2_ramsey_ns": entry.t2_ns}
    for a, b in calibration.couplers:
        pair = indices[a], indices[b]
        couplers[pair] = _split_crosstalk(_list_coupler_benchmarks(file, gate, pair))
    return corrections.update_entries(device, qubits, couplers)


def _split_crosstalk(entries: list[_Fidelity]) -> dict[str, float]:
    """Returns the lower error and the simultaneous one's factor, if both are measured."""
    errors = {
        entry.method.startswith("simultaneous"): 1 - entry.fidelity
        for entry in entries
        if entry.method.endswith("randomized_benchmarking") and 0.5 < entry.fidelity < 1
    }
    if len(errors) < 2:
        return {}
    isolated = min(errors.values())
    return {"gate_error": isolated, "crosstalk": errors[True] / isolated}


def _read_service(file: _Capabilities) -> Service:
    cost, updated_at = file.service.device_cost, file.service.updated_at
    min_shots, max_shots = file.service.shots_range or (None, None)
    delay_ns = _select_duration_ns(file, file.standardized.active_reset_duration, "reset")
    return Service.from_provider(
        "braket",
        usd_per_shot=cost.price if cost and cost.unit == "shot" else None,
        repetition_delay_ns=delay_ns if delay_ns is not None and delay_ns >= 0 else None,
        min_shots=min_shots,
        max_shots=max_shots,
        max_circuits_per_job=file.program_set.maximum_executables,
        max_shots_per_job=file.program_set.maximum_total_shots,
        rates_date=updated_at and updated_at.date().isoformat(),
    )


def _read_qubit(file: _Capabilities, index: int) -> QubitRecord:
    shared = file.standardized
    qubit = shared.one_qubit_properties.get(index, _Qubit())
    by_method = {entry.method: entry for entry in qubit.one_qubit_fidelity}

    def select_entries(*methods: str) -> list[_Fidelity]:
        return [by_method[method] for method in methods if method in by_method]

    # Gates run in parallel, so the simultaneous benchmark decides whether a qubit is usable.
    benchmarks = select_entries("simultaneous_randomized_benchmarking", "randomized_benchmarking")
    # IQM stores these two errors, not their complements, in the field named fidelity.
    errors = [e.fidelity for e in select_entries("readout_error_0_to_1", "readout_error_1_to_0")]
    mean = _select_error(file, [*select_entries("readout"), *shared.readout_fidelity], "spam")
    symmetric = None if mean is None else (mean, mean)
    return QubitRecord(
        gate_error=_select_error(file, [*benchmarks, *shared.single_qubit_fidelity], "1Q"),
        gate_ns=_select_duration_ns(file, shared.single_qubit_gate_duration, "1Q"),
        t1_ns=_select_duration_ns(file, qubit.t1 or shared.t1, "T1"),
        t2_ns=_select_duration_ns(file, qubit.t2 or shared.t2, "T2"),
        readout_error=(errors[0], errors[1]) if len(errors) == 2 else symmetric,
        readout_ns=_select_duration_ns(file, shared.readout_duration, "readout"),
    )


def _list_coupler_benchmarks(
    file: _Capabilities, gate: str, pair: Iterable[int]
) -> list[_Fidelity]:
    shared, names = file.standardized, list(map(str, pair))
    forward, reverse = (shared.two_qubit_properties.get("-".join(n)) for n in (names, names[::-1]))
    coupler = forward or reverse or _Coupler()
    # Other entries describe other gates, or whole Cliffords.
    return [entry for entry in coupler.two_qubit_gate_fidelity if entry.gate_name == gate]


def _read_coupler(file: _Capabilities, gate: str, pair: Iterable[int] = ()) -> CouplerRecord:
    shared, entries = file.standardized, _list_coupler_benchmarks(file, gate, pair)
    return CouplerRecord(
        gate_error=_select_error(file, [*entries, *shared.two_qubit_gate_fidelity], "2Q"),
        gate_ns=_select_duration_ns(file, shared.two_qubit_gate_duration, "2Q"),
    )


def _select_error(file: _Capabilities, entries: list[_Fidelity], provider_key: str) -> float | None:
    """Returns the first measured error. A fidelity of exactly 0, like NaN, means not measured."""
    average = file.provider.fidelity.get(provider_key, _Average())
    fidelities = [*(entry.fidelity for entry in entries), average.mean]
    return next((1 - fidelity for fidelity in fidelities if fidelity > 0), None)


def _select_duration_ns(file: _Capabilities, duration: _Duration | None, key: str) -> float | None:
    if duration:
        return duration.value * NS_PER_UNIT[duration.unit.lower()]
    seconds = file.provider.timing.get(key)
    return seconds and seconds * NS_PER_UNIT["s"]
