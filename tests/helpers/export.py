"""A small network, and noiseless counts of its exported circuits."""

import collections
import functools

import attrs
import networkx as nx
import numpy as np
import qiskit.qasm2
import qiskit.qasm3
from qiskit.quantum_info import Statevector

from qkan_cirq import Network, decode_counts
from resource_estimator.devices.registry import load_device
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate

NETWORK = Network.random([2, 2, 1], 2, bound=0.7, seed=4)


DATA = [[0.3, -0.8], [-0.6, 0.1]]


def compute_exact_counts(status, shots=10**12):
    """Returns counts in Qiskit's bit order, proportional to the exact probabilities."""
    counts = {}
    for entry in status.pending:
        circuit = qiskit.qasm2.load(status.folder / entry.file)
        measured = [
            circuit.find_bit(op.qubits[0]).index for op in circuit.get_instructions("measure")
        ]
        state = Statevector(circuit.remove_final_measurements(inplace=False))
        counts[entry.id] = {
            str(bits): round(p * shots) for bits, p in state.probabilities_dict(measured).items()
        }
    return counts


def decode_all_layers(status, get_counts=compute_exact_counts):
    while status.pending:
        status = decode_counts(status.folder, get_counts(status), counts_from="qiskit")
    return status.result


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


ROW = [[0.3, -0.8]]


@functools.cache
def build_line_device(one_qubit, two_qubit):
    """Its qubits are 2, 9 and 11, which sort differently as text."""
    line = load_device(nx.path_graph([11, 2, 9]))
    return attrs.evolve(line, gates=NativeGates(OneQubitGates(one_qubit), TwoQubitGate(two_qubit)))


NATIVE_GATE_NAMES = {
    ("any", "cx"): {"rz", "ry", "u3", "cx"},
    ("phased_xz", "sqrt_iswap"): {"rz", "u3", "sqrt_iswap"},
    ("rz_sx", "ecr"): {"rz", "sx", "x", "ecr"},
    ("rz_rx", "iswap"): {"rz", "rx", "iswap"},
    ("prx", "cz"): {"prx", "cz"},
    ("gpi", "zz"): {"gpi", "gpi2", "zz"},
    ("gpi", "ms"): {"gpi", "gpi2", "ms"},
}


ONE_NODE = Network([[[[0.2, -0.5, 0.6, 0.1], [0.4, 0.3, -0.1, 0.7]]]])


def sample_counts_by_register(status, rng):
    """Returns noiseless counts in Qiskit's bit order. It simulates each register on its own."""
    counts = {}
    for entry in status.pending:
        circuit = qiskit.qasm2.load(status.folder / entry.file)
        graph = nx.Graph([(op.qubits[0], op.qubits[-1]) for op in circuit.data])
        indices, registers = {}, {}
        for qubits in nx.connected_components(graph):
            indices |= {qubit: index for index, qubit in enumerate(qubits)}
            registers |= dict.fromkeys(qubits, (qiskit.QuantumCircuit(len(qubits)), {}))
        for op in circuit.data:
            register, measured = registers[op.qubits[0]]
            if op.name == "measure":
                measured[circuit.find_bit(op.clbits[0]).index] = indices[op.qubits[0]]
            else:
                register.append(op.operation, [indices[qubit] for qubit in op.qubits])
        shots = np.empty((entry.shots, circuit.num_clbits), dtype=int)
        for register, measured in {id(pair): pair for pair in registers.values()}.values():
            probabilities = Statevector(register).probabilities()
            outcomes = rng.choice(len(probabilities), (entry.shots, 1), p=probabilities)
            shots[:, list(measured)] = outcomes >> np.array(list(measured.values())) & 1
        counts[entry.id] = collections.Counter("".join(map(str, shot[::-1])) for shot in shots)
    return counts
