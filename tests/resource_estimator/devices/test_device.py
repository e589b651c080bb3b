import attrs
import cirq
import networkx as nx
import pytest

from noise_models.calibration import Calibration, QubitCalibration
from resource_estimator import load_device
from resource_estimator.devices.assembly import QubitRecord
from resource_estimator.gates import NativeGates, TwoQubitGate
from tests.helpers.devices import QUBITS, assemble_line, find_notes, get_record


def test_validation_respects_gates_qubits_and_directions():
    device = attrs.evolve(
        load_device(nx.DiGraph([(0, 1), (1, 0), (1, 2)])),
        gates=NativeGates(two_qubit=TwoQubitGate.CX),
    )
    device.validate_circuit(
        cirq.Circuit(cirq.CNOT(QUBITS[1], QUBITS[2]), cirq.measure(QUBITS[0], QUBITS[2]))
    )
    assert device.metadata.nx_graph.is_directed()
    for operation, message in [
        (cirq.CNOT(QUBITS[2], QUBITS[1]), "only the reverse direction"),
        (cirq.CNOT(QUBITS[0], QUBITS[2]), "no usable coupler"),
        (cirq.CZ(QUBITS[0], QUBITS[1]), "not native"),
        (cirq.X(QUBITS[3]), "not a usable qubit"),
    ]:
        with pytest.raises(ValueError, match=message):
            device.validate_circuit(cirq.Circuit(operation))


def test_with_noise_reverts_obsolete_repairs():
    reported = QubitRecord(t1_ns=50e3, t2_ns=120e3, gate_error=1e-4)
    device = assemble_line([reported, attrs.evolve(reported, t1_ns=None)])
    assert find_notes("median T1", device)
    improved = device.with_noise(t1_ns=1e6)
    assert improved.calibration.qubit(QUBITS[0]).t2_ns == 120e3
    assert improved.calibration.qubit(QUBITS[0]).gate_error == 1e-4
    assert not find_notes("T1", improved)
    assert find_notes("No readout error", improved)


def test_with_noise_uses_replaced_calibration():
    calibration = Calibration(default_qubit=QubitCalibration(gate_error=0.01))
    device = attrs.evolve(load_device("rainbow"), calibration=calibration)
    assert get_record(device.with_noise(error_2q=0.02))["error_1q"] == 0.01
