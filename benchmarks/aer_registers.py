"""Runs exported full-chip files under Aer's own model of an IBM device, one register at a time."""

import collections
import functools

import networkx as nx
import numpy as np
import qiskit.qasm2
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import SXGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

from qkan_cirq import FolderStatus

NATIVE_INSTRUCTIONS = [qiskit.qasm2.CustomInstruction("sx", 0, 1, SXGate)]

type Instruction = tuple[str, tuple[int, ...]]


def split_registers(circuit: qiskit.QuantumCircuit):
    """Returns each connected component's instructions, `rz` angles, and classical bit by qubit."""
    indices = {bit: n for bits in (circuit.qubits, circuit.clbits) for n, bit in enumerate(bits)}
    operations = [(op, tuple(indices[qubit] for qubit in op.qubits)) for op in circuit.data]
    graph = nx.Graph((qubits[0], qubits[-1]) for _, qubits in operations)
    components = list(nx.connected_components(graph))
    registers = [([], [], {}) for _ in components]
    register_indices = {qubit: n for n, qubits in enumerate(components) for qubit in qubits}
    for op, qubits in operations:
        instructions, angles, bit_indices = registers[register_indices[qubits[0]]]
        if op.name == "measure":
            bit_indices[qubits[0]] = indices[op.clbits[0]]
        else:
            instructions.append((op.name, qubits))
            angles += op.params
    return registers


class AerRegisterSampler:
    """Uses the channels of `NoiseModel.from_backend`, and flips bits with `flip_probability`."""

    def __init__(self, backend, flip_probability: float, seed: int) -> None:
        self.gate_errors = {
            (name, tuple(qubits)): error
            for name, qubits, error in basic_device_gate_errors(target=backend.target)
        }
        self.readout_errors = {
            qubits[0]: error.probabilities
            for qubits, error in basic_device_readout_errors(target=backend.target)
        }
        self.flip_probability = flip_probability
        self.rng = np.random.default_rng(seed)
        self.build_simulator = functools.cache(self.build_simulator)

    def build_simulator(self, gates: frozenset[Instruction], qubits: tuple[int, ...]):
        noise = NoiseModel(["cz", "rz", "sx", "x"])
        for name, targets in self.gate_errors.keys() & gates:
            indices = list(map(qubits.index, targets))
            noise.add_quantum_error(self.gate_errors[name, targets], name, indices)
        return AerSimulator(method="density_matrix", noise_model=noise, fusion_enable=False)

    def compute_distributions(
        self, instructions: tuple[Instruction, ...], qubits: tuple[int, ...], angles: np.ndarray
    ) -> np.ndarray:
        """Returns `[circuit, outcome]` for `angles[circuit, rz]`; `qubits[0]` is the lowest bit."""
        circuit = qiskit.QuantumCircuit(len(qubits))
        parameters = ParameterVector("a", angles.shape[1])
        unused_parameters = iter(parameters)
        for name, targets in instructions:
            arguments = [next(unused_parameters)] if name == "rz" else []
            getattr(circuit, name)(*arguments, *map(qubits.index, targets))
        circuit.save_probabilities()
        simulator = self.build_simulator(frozenset(instructions), qubits)
        binds = [dict(zip(parameters, angles.T.tolist(), strict=True))]
        result = simulator.run(circuit, parameter_binds=binds, shots=1).result()
        confusions = [self.readout_errors.get(qubit, np.eye(2)) for qubit in reversed(qubits)]
        distributions = np.array([run.data.probabilities for run in result.results]).clip(0)
        distributions = distributions @ functools.reduce(np.kron, confusions)
        return distributions / distributions.sum(axis=1, keepdims=True)

    def sample_counts(self, status: FolderStatus) -> dict[str, dict[str, int]]:
        """Returns the counts of all pending circuits, in Qiskit's bit order."""
        bits, runs_by_structure = {}, collections.defaultdict(list)
        for entry in status.pending:
            path = status.folder / entry.file
            circuit = qiskit.qasm2.load(path, custom_instructions=NATIVE_INSTRUCTIONS)
            shape = entry.shots, circuit.num_clbits
            bits[entry.id] = (self.rng.random(shape) < self.flip_probability).astype(np.uint8)
            for instructions, angles, bit_indices in split_registers(circuit):
                run = bits[entry.id], list(bit_indices.values()), angles
                runs_by_structure[tuple(instructions), tuple(bit_indices)].append(run)
        for (instructions, qubits), runs in runs_by_structure.items():
            angles = np.array([run[2] for run in runs], dtype=float)
            distributions = self.compute_distributions(instructions, qubits, angles)
            for (samples, columns, _), distribution in zip(runs, distributions, strict=True):
                outcomes = self.rng.choice(len(distribution), (len(samples), 1), p=distribution)
                samples[:, columns] ^= (outcomes >> np.arange(len(qubits)) & 1).astype(np.uint8)
        return {
            circuit_id: collections.Counter(
                shot.tobytes().decode() for shot in samples[:, ::-1] + ord("0")
            )
            for circuit_id, samples in bits.items()
        }
