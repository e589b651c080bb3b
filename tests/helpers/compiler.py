"""Circuits and devices for the compiler's tests."""

import attrs
import cirq
import networkx as nx
import sympy

from noise_models.calibration import Calibration
from resource_estimator import Device, compile_for, load_device
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate

A, B, C = cirq.LineQubit.range(3)
S, T, U = sympy.symbols("s t u")
VALUES = {"s": 0.37, "t": -1.93, "u": 2.6}
QUBITS = cirq.LineQubit.range(3000)
LINE = [(0, 1), (1, 2), (2, 3)]
STAR = [(0, 1), (0, 2), (0, 3)]
SQUARE = [*LINE, (3, 0)]
SWAP_TEST = [(0, 1, 4), (0, 2, 5), (0, 3, 6)]


def compile_operations(*ops, one_qubit="any", two_qubit="cz", calibration=None):
    gates = NativeGates(OneQubitGates(one_qubit), TwoQubitGate(two_qubit))
    device = attrs.evolve(load_device(None), gates=gates, calibration=calibration or Calibration())
    return compile_for(device, cirq.Circuit(*ops))


def assert_equivalent(circuit, compiled, atol=1e-11):
    compiled.device.validate_circuit(compiled.circuit)
    logical = sorted(circuit.all_qubits())
    initial_qubits = [compiled.placement[qubit] for qubit in logical]
    permutation = [initial_qubits.index(compiled.final_placement[qubit]) for qubit in logical]
    actual = cirq.resolve_parameters(compiled.circuit, VALUES).unitary(initial_qubits)
    actual = actual.reshape([2] * len(initial_qubits) + [-1]).transpose(
        [*permutation, len(initial_qubits)]
    )
    expected = cirq.resolve_parameters(circuit, VALUES).unitary(logical)
    cirq.testing.assert_allclose_up_to_global_phase(
        actual.reshape(expected.shape), expected, atol=atol, rtol=0
    )


def build_registers(groups, copy_count=1):
    qubit_count = 1 + max(map(max, groups))
    ops = []
    for copy in range(copy_count):
        qubits = QUBITS[copy * qubit_count : (copy + 1) * qubit_count]
        for index, group in enumerate(groups):
            gate = cirq.CNOT if len(group) == 2 else cirq.CSWAP
            ops.append(cirq.ry(sympy.Symbol(f"a{index}")).on(qubits[group[0]]))
            ops.append(gate.on(*(qubits[wire] for wire in group)))
        ops.append(cirq.measure(qubits[:2], key=f"m{copy}"))
    return cirq.Circuit(ops)


def build_device(pairs, calibration=None, **fields):
    return Device(
        name="custom",
        indices={QUBITS[index]: index for pair in pairs for index in pair},
        couplers=frozenset((QUBITS[a], QUBITS[b]) for a, b in pairs),
        calibration=calibration or Calibration(),
        **fields,
    )


def build_interaction_graph(circuit):
    graph = nx.empty_graph(circuit.all_qubits())
    graph.add_edges_from(op.qubits for op in circuit[:-1].all_operations() if len(op.qubits) == 2)
    return graph
