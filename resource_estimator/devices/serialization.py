"""The schema and parser of the qkan-cirq device file, which docs/devices.md describes."""

import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, StrictBool, StrictFloat, StrictInt

from noise_models.calibration import MAX_CROSSTALK
from noise_models.errors import InputError
from resource_estimator.devices import assembly
from resource_estimator.devices.assembly import CouplerRecord, Pair, QubitRecord
from resource_estimator.devices.device import MAX_COUPLED_QUBITS, NS_PER_UNIT, Device
from resource_estimator.devices.service import Provider, Service
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate
from resource_estimator.io.json_files import validate_record


def _convert_integral_float(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _expand_qubits(value: Any) -> Any:
    if type(qubit_count := _convert_integral_float(value)) is int:
        value = range(min(qubit_count, MAX_COUPLED_QUBITS + 1))
    elif not isinstance(value, list):
        return value
    return [entry if isinstance(entry, dict) else {"index": entry} for entry in value]


def _expand_couplers(value: Any) -> Any:
    if isinstance(value, list):
        return [entry if isinstance(entry, dict) else {"qubits": entry} for entry in value]
    if value != "all":
        raise InputError('expected a list of couplers, or "all"')
    return None


def _require_date_text(value: Any) -> str:
    if not isinstance(value, str):  # pydantic would read a number as a Unix time.
        raise InputError('expected a date such as "2026-05-01"')
    return value


_Integer = Annotated[StrictInt, BeforeValidator(_convert_integral_float)]
_Index = Annotated[_Integer, Field(ge=0, lt=10**6)]
_Probability = Annotated[StrictFloat, Field(ge=0, le=1)]
_NonNegative = Annotated[StrictFloat, Field(ge=0, le=1e15)]
_Positive = Annotated[StrictFloat, Field(gt=0)]
_AS_PAIR = BeforeValidator(lambda value: value if isinstance(value, list) else [value, value])
_LOWERCASE = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


class _Schema(BaseModel, extra="forbid", allow_inf_nan=False):
    """Rejects unknown keys, so that a misspelled key is not mistaken for a missing one."""


class _GateValues(_Schema):
    gate_error: _Probability | None = None
    gate_ns: _NonNegative | None = None
    crosstalk: Annotated[StrictFloat, Field(ge=1, le=MAX_CROSSTALK)] = 1.0
    operational: StrictBool = True


class _QubitValues(_GateValues):
    t1_us: _Positive | None = None
    t2_us: _Positive | None = None
    t2_ramsey_us: _Positive | None = None
    readout_error: Annotated[tuple[_Probability, _Probability], _AS_PAIR] | None = None
    readout_ns: _NonNegative | None = None


class _Qubit(_QubitValues):
    index: _Index


class _CouplerValues(_GateValues):
    zz_khz: Annotated[StrictFloat, Field(ge=-1e6, le=1e6)] = 0.0
    one_way: StrictBool = False


class _Coupler(_CouplerValues):
    qubits: tuple[_Index, _Index]


class _Service(_Schema):
    provider: Annotated[Provider | None, _LOWERCASE] = None
    job_overhead_ns: _NonNegative | None = None
    latency_ns: _NonNegative | None = None
    repetition_delay_ns: _NonNegative | None = None
    min_shots: Annotated[_Integer, Field(gt=0, le=10**9)] | None = None
    max_shots: Annotated[_Integer, Field(gt=0)] | None = None
    max_shots_per_job: Annotated[_Integer, Field(gt=0)] | None = None
    max_circuits_per_job: Annotated[_Integer, Field(gt=0)] | None = None
    requires_equal_shots: StrictBool | None = None
    rates_date: Annotated[str, Field(pattern=r"^\d{4}(-\d\d){0,2}$")] | None = None
    usd_per_job: _NonNegative | None = None
    usd_per_second: _NonNegative | None = None
    usd_per_shot: _NonNegative | None = None
    usd_per_execution: _NonNegative | None = None


_Qubits = Annotated[
    list[_Qubit], Field(min_length=1, max_length=MAX_COUPLED_QUBITS, fail_fast=True)
]
_Couplers = Annotated[list[_Coupler], Field(fail_fast=True)]


class _DeviceFile(_Schema):
    format: Literal["qkan-cirq-device"]
    version: Literal[1]
    name: Annotated[str, Field(max_length=100)] | None = None
    calibration_date: Annotated[datetime.date, BeforeValidator(_require_date_text)] | None = None
    one_qubit_gates: Annotated[OneQubitGates, _LOWERCASE] = OneQubitGates.ANY
    two_qubit_gate: Annotated[TwoQubitGate, _LOWERCASE] = TwoQubitGate.CZ
    qubits: Annotated[_Qubits, BeforeValidator(_expand_qubits)]
    couplers: Annotated[_Couplers | None, BeforeValidator(_expand_couplers)]
    qubit_defaults: _QubitValues = _QubitValues()
    coupler_defaults: _CouplerValues = _CouplerValues()
    service: _Service = _Service()


def parse_device_file(content: object, path: Path) -> Device:
    file = validate_record(_DeviceFile, content, path, "device file")
    qubits = {}
    for qubit in file.qubits:
        if qubit.index in qubits:
            raise InputError(f"{path} lists qubit {qubit.index} twice. Remove one entry.")
        values = _apply_defaults(qubit, file.qubit_defaults)
        for key in "t1", "t2", "t2_ramsey":
            time_us = values.pop(f"{key}_us")
            values[f"{key}_ns"] = time_us and time_us * NS_PER_UNIT["us"]
        qubits[qubit.index] = QubitRecord(**values)
    name, service = file.name or path.stem, Service.from_provider(**dict(file.service))
    gates = NativeGates(file.one_qubit_gates, file.two_qubit_gate)
    return assembly.assemble_device(
        name,
        gates,
        qubits,
        _read_couplers(file, path),
        service=service,
        calibration_date=file.calibration_date,
    )


def _read_couplers(file: _DeviceFile, path: Path) -> dict[Pair, CouplerRecord] | CouplerRecord:
    if file.couplers is None:
        if file.coupler_defaults.one_way:
            raise InputError(f'{path}: "all" couplers cannot be one-way. List them instead.')
        if file.coupler_defaults.zz_khz:
            raise InputError(f'{path}: "all" couplers cannot have zz_khz. List them instead.')
        return CouplerRecord(**file.coupler_defaults.model_dump(exclude={"one_way", "zz_khz"}))
    one_way: dict[Pair, CouplerRecord] = {}
    two_way: dict[Pair, CouplerRecord] = {}
    for coupler in file.couplers:
        if (pair := coupler.qubits) in one_way or pair in two_way:
            raise InputError(f"{path} lists coupler {pair[0]}-{pair[1]} twice. Remove one entry.")
        values = _apply_defaults(coupler, file.coupler_defaults)
        records = one_way if values.pop("one_way") else two_way
        records[pair] = CouplerRecord(zz_hz=1e3 * values.pop("zz_khz"), **values)
    return assembly.symmetrize_couplers(two_way) | one_way


def _apply_defaults(entry: _Schema, defaults: _Schema) -> dict[str, Any]:
    provided = entry.model_fields_set
    return {key: getattr(entry, key) if key in provided else value for key, value in defaults}
