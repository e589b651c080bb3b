"""Converts a Qiskit backend or `Target`, without importing Qiskit."""

from typing import Any

from noise_models.errors import InputError
from resource_estimator.devices import corrections, vendor_gates
from resource_estimator.devices.assembly import CouplerRecord, QubitRecord, assemble_device
from resource_estimator.devices.device import NS_PER_UNIT, Device, Note
from resource_estimator.devices.providers.ibm_snapshots import apply_properties, get_readout_error
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates


def convert_backend(backend: Any) -> Device:
    target = getattr(backend, "target", backend)
    name = getattr(backend, "name", None) or "qiskit-target"
    if not target.num_qubits:
        raise InputError(f"{name} has num_qubits={target.num_qubits}. Set it on the Target.")

    notes: list[Note] = []
    pulse, one_qubit = vendor_gates.select_one_qubit_gates(name, target.operation_names)
    # An instruction that runs on any qubits is listed under the key None.
    candidates = {
        gate: {pair: CouplerRecord(**_read_gate(target[gate], pair)) for pair in target[gate]}
        for gate in vendor_gates.list_two_qubit_names(name, target.operation_names)
    }
    global_gates = [gate for gate, couplers in candidates.items() if None in couplers]
    two_qubit = (
        global_gates[0]
        if global_gates
        else vendor_gates.select_best_connected_gate(candidates, notes)
    )
    couplers = candidates[two_qubit][None] if global_gates else candidates[two_qubit]

    # IBM's backends report both readout errors outside their Target.
    properties = backend.properties() if hasattr(backend, "properties") else None
    readout_errors = {
        index: get_readout_error({entry.name: entry.value for entry in entries})
        for index, entries in enumerate(getattr(properties, "qubits", ()))
    }
    measurements = target["measure"] if "measure" in target.operation_names else {}
    qubits = {}
    for index in range(target.num_qubits):
        coherence = target.qubit_properties[index] if target.qubit_properties else None
        mean, readout_ns = _read_gate(measurements, (index,)).values()
        qubits[index] = QubitRecord(
            **_read_gate(target[pulse], (index,)),
            t1_ns=_read_duration_ns(coherence, "t1"),
            t2_ns=_read_duration_ns(coherence, "t2"),
            readout_error=readout_errors.get(index) or (None if mean is None else (mean, mean)),
            readout_ns=readout_ns,
            operational=target.instruction_supported(pulse, (index,)),
        )
    if not readout_errors and any(record.readout_error for record in qubits.values()):
        text = "A Target reports one readout error per qubit, which is used for both outcomes."
        notes.append(Note(text, "readout_error"))

    configuration = backend.configuration() if hasattr(backend, "configuration") else None
    is_ibm = any(t.__module__.startswith("qiskit_ibm_runtime") for t in type(backend).__mro__)
    service = Service.from_provider(
        "ibm" if is_ibm else None,
        repetition_delay_ns=_read_duration_ns(configuration, "default_rep_delay"),
        # IBM limits the shots of a job instead.
        max_shots=None if is_ibm else getattr(configuration, "max_shots", None),
    )
    gates = NativeGates(one_qubit, vendor_gates.TWO_QUBIT_GATES[two_qubit])
    device = assemble_device(name, gates, qubits, couplers, service=service, notes=notes)
    if properties is not None and hasattr(properties, "to_dict"):
        device = apply_properties(device, properties.to_dict())
    return corrections.shorten_assumed_durations(device, qubits, couplers)


def _read_gate(instructions: Any, qubits: tuple[int, ...] | None) -> dict[str, Any]:
    properties = instructions.get(qubits, instructions.get(None))
    gate_ns = _read_duration_ns(properties, "duration")
    return {"gate_error": getattr(properties, "error", None), "gate_ns": gate_ns}


def _read_duration_ns(source: object, attribute: str) -> float | None:
    seconds = getattr(source, attribute, None)
    return None if seconds is None else seconds * NS_PER_UNIT["s"]
