"""The manifest's schema of a device. Field names and their order are part of the stored format.

A field that release 0.1 lacks is omitted at its default, because checkpoints hold a digest of this.
"""

from typing import Any, Self

import cirq
import pydantic

from noise_models.calibration import Calibration, CouplerCalibration, QubitCalibration
from noise_models.errors import InputError
from resource_estimator.devices.device import Device, LineIndices
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate

# A grid qubit's row and column, a named qubit's name, or a line qubit's coordinate.
type _Site = tuple[int, int] | str | int


class _Record(pydantic.BaseModel, extra="forbid", from_attributes=True, ser_json_inf_nan="strings"):
    pass


def _define_optional_field(default: object) -> Any:
    return pydantic.Field(default=default, exclude_if=lambda value: value == default)


class _GateRecord(_Record):
    gate_error: float
    gate_ns: float
    crosstalk: float = _define_optional_field(1.0)


class _CouplerRecord(_GateRecord):
    """Omits the coherent error, which `gate_error` includes and only simulation needs."""

    zz_hz: float = _define_optional_field(0.0)


class _QubitRecord(_GateRecord):
    t1_ns: float
    t2_ns: float
    readout_error: tuple[float, float]
    readout_ns: float
    t2_ramsey_ns: float | None = _define_optional_field(None)


class StoredDevice(_Record):
    """Identifies qubits by index. An integer in `sites` is a number of line qubits."""

    name: str
    one_qubit_gates: OneQubitGates
    two_qubit_gate: TwoQubitGate
    sites: int | dict[int, _Site]
    couplers: list[tuple[int, int]] | None
    default_qubit: _QubitRecord
    default_coupler: _CouplerRecord
    qubit_figures: dict[int, _QubitRecord]
    coupler_figures: list[tuple[int, int, _CouplerRecord]]
    drift: float = _define_optional_field(0.0)
    drift_seed: int = _define_optional_field(0)

    @pydantic.model_validator(mode="after")
    def _validate_indices(self) -> Self:
        sites = range(self.sites) if isinstance(self.sites, int) else self.sites
        if not all(index in sites for pair in self.couplers or () for index in pair):
            raise InputError("couplers must connect qubits in sites")
        return self

    @classmethod
    def from_device(cls, device: Device) -> StoredDevice:
        indices, calibration = device.indices, device.calibration
        return cls(
            name=device.name,
            one_qubit_gates=device.gates.one_qubit,
            two_qubit_gate=device.gates.two_qubit,
            sites=len(indices)
            if isinstance(indices, LineIndices)
            else {index: _encode_qubit(qubit, index) for qubit, index in indices.items()},
            couplers=None
            if device.couplers is None
            else sorted((indices[a], indices[b]) for a, b in device.couplers),
            default_qubit=_QubitRecord.model_validate(calibration.default_qubit),
            default_coupler=_CouplerRecord.model_validate(calibration.default_coupler),
            qubit_figures={
                indices[qubit]: _QubitRecord.model_validate(metrics)
                for qubit, metrics in calibration.qubits.items()
                if qubit in indices
            },
            coupler_figures=[
                (indices[a], indices[b], _CouplerRecord.model_validate(metrics))
                for (a, b), metrics in calibration.couplers.items()
                if a in indices and b in indices
            ],
            drift=calibration.drift,
            drift_seed=calibration.drift_seed,
        )

    def to_device(self) -> Device:
        sites = self.sites

        def get_qubit(index: int) -> cirq.Qid:
            return _decode_qubit(index if isinstance(sites, int) else sites.get(index, index))

        pairs = frozenset((get_qubit(a), get_qubit(b)) for a, b in self.couplers or ())
        couplers = None if self.couplers is None else pairs
        return Device(
            name=self.name,
            indices=LineIndices(sites)
            if isinstance(sites, int)
            else {get_qubit(index): index for index in sites},
            couplers=couplers,
            gates=NativeGates(self.one_qubit_gates, self.two_qubit_gate),
            calibration=Calibration(
                qubits={
                    get_qubit(index): QubitCalibration(**dict(record))
                    for index, record in self.qubit_figures.items()
                },
                couplers={
                    (get_qubit(a), get_qubit(b)): CouplerCalibration(**dict(record))
                    for a, b, record in self.coupler_figures
                },
                default_qubit=QubitCalibration(**dict(self.default_qubit)),
                default_coupler=CouplerCalibration(**dict(self.default_coupler)),
                coupled_pairs=couplers,
                drift=self.drift,
                drift_seed=self.drift_seed,
            ),
        )


def _encode_qubit(qubit: cirq.Qid, index: int) -> _Site:
    match qubit:
        case cirq.GridQubit():
            return qubit.row, qubit.col
        case cirq.NamedQubit():
            return qubit.name
        case cirq.LineQubit():
            return qubit.x
    return index


def _decode_qubit(site: _Site) -> cirq.Qid:
    if isinstance(site, tuple):
        return cirq.GridQubit(*site)
    return cirq.NamedQubit(site) if isinstance(site, str) else cirq.LineQubit(site)
