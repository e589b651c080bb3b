import cirq

from noise_models.calibration import Calibration, CouplerCalibration
from resource_estimator import compile_for, load_device
from tests.helpers.compiler import (
    QUBITS,
    SQUARE,
    SWAP_TEST,
    build_device,
    build_interaction_graph,
    build_registers,
)


def test_route_avoids_unusable_coupler():
    dead = Calibration(couplers={(QUBITS[0], QUBITS[1]): CouplerCalibration(gate_error=1)})
    circuit = cirq.Circuit(
        cirq.X(QUBITS[0]), cirq.CNOT(QUBITS[0], QUBITS[1]), cirq.measure(QUBITS[:2], key="m")
    )
    result = compile_for(build_device(SQUARE, dead), circuit, keep_qubits=True)
    assert not build_interaction_graph(result.circuit).has_edge(QUBITS[0], QUBITS[1])
    assert result.swaps == 2
    assert cirq.Simulator().run(result.circuit).measurements["m"].tolist() == [[1, 1]]


def test_swap_merges_with_preceding_gate():
    result = compile_for(load_device("line:3"), build_registers([(0, 1), (1, 2), (2, 0)]))
    assert (result.swaps, result.resources.two_qubit_gates) == (1, 4)


def test_routing_is_deterministic_and_uses_fewer_gates_than_route_cqc():
    device, circuit = load_device("grid:3x3"), build_registers(SWAP_TEST)
    result = compile_for(device, circuit)
    assert result.circuit == compile_for(device, circuit).circuit
    unrouted = compile_for(load_device(None), circuit).circuit[:-1].unfreeze()
    baseline_ops = list(cirq.RouteCQC(device.graph)(unrouted).all_operations())
    assert result.swaps > 0
    assert result.resources.two_qubit_gates < 21 + 3 * sum(
        op.gate == cirq.SWAP for op in baseline_ops
    )
