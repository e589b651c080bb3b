"""Converts any `cirq.Device`, probing it for its native gates."""

import attrs
import cirq

from noise_models.errors import InputError
from resource_estimator.devices.device import Device
from resource_estimator.devices.topologies import build_all_to_all_device, convert_graph
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate

# A device supports a gate set if it accepts these members. The most general sets come first.
_PROBES: dict[OneQubitGates, list[cirq.Gate]] = {
    OneQubitGates.ANY: [cirq.MatrixGate(cirq.unitary(cirq.H**0.3)), cirq.ry(0.3), cirq.H],
    OneQubitGates.PHASED_XZ: [
        cirq.PhasedXZGate(x_exponent=0.3, z_exponent=0.2, axis_phase_exponent=0.1),
        cirq.Z**0.3,
    ],
    OneQubitGates.PRX: [cirq.PhasedXPowGate(exponent=0.3, phase_exponent=0.1)],
    OneQubitGates.RZ_RX: [cirq.Z**0.3, cirq.X**0.5, cirq.X**-0.5, cirq.X],
    OneQubitGates.RZ_SX: [cirq.Z**0.3, cirq.X**0.5, cirq.X],
    OneQubitGates.GPI: [cirq.PhasedXPowGate(exponent=0.5, phase_exponent=0.1)],
}
_CALIBRATION_NOTE = "A cirq.Device has no calibration, so default durations are assumed."


def convert_device(source: cirq.Device) -> Device:
    name = type(source).__name__
    if source is cirq.UNCONSTRAINED_DEVICE:
        return build_all_to_all_device()
    if source.metadata is None:
        raise InputError(f"{name} has no metadata to list its qubits. Pass a networkx graph.")
    graph = source.metadata.nx_graph.copy()
    graph.add_nodes_from(source.metadata.qubit_set)
    device = convert_graph(graph, name)
    if not device.couplers:
        raise InputError(f"{name} lists no coupled qubits. Choose another device.")

    pair = min(device.couplers)
    one_qubit = [key for key, probes in _PROBES.items() if _accepts_gates(source, probes, pair[:1])]
    two_qubit = [kind for kind in TwoQubitGate if _accepts_gates(source, [kind.gate], pair)]
    if not one_qubit or not two_qubit:
        raise InputError(
            f"{name} accepts no supported gate set. It must accept one of "
            f"{', '.join(_PROBES)} and one of {', '.join(TwoQubitGate)}."
        )
    # Google's older processors also accept CZ, but do not calibrate it.
    if one_qubit[0] is OneQubitGates.PHASED_XZ and TwoQubitGate.SQRT_ISWAP in two_qubit:
        two_qubit = [TwoQubitGate.SQRT_ISWAP]
    gates = NativeGates(one_qubit[0], two_qubit[0])
    return attrs.evolve(device, gates=gates, notes=(_CALIBRATION_NOTE,))


def _accepts_gates(
    device: cirq.Device, gates: list[cirq.Gate], qubits: tuple[cirq.Qid, ...]
) -> bool:
    try:
        for gate in gates:
            device.validate_operation(gate.on(*qubits))
    except ValueError:
        return False
    return True
