"""Sample vectors and Cirq oracles for the state preparation tests."""

import functools

import cirq
import numpy as np
from numpy.polynomial.chebyshev import chebvander

from resource_estimator.gates import TwoQubitGate

ENTANGLERS = [TwoQubitGate.CZ, TwoQubitGate.SQRT_ISWAP, TwoQubitGate.ISWAP]


def normalize_vectors(vectors, size=None):
    vectors = np.asarray(vectors, dtype=float)
    padding = [(0, 0)] * (vectors.ndim - 1) + [(0, (size or vectors.shape[-1]) - vectors.shape[-1])]
    return np.pad(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), padding)


def simulate_circuit(circuit, qubits=None):
    simulator = cirq.Simulator(dtype=np.complex128, split_untangled_states=False)
    order = qubits or sorted(circuit.all_qubits())
    return simulator.simulate(circuit, qubit_order=order).final_state_vector


def simulate_preparation(candidate, angles):
    qubits = cirq.LineQubit.range(candidate.width)
    return simulate_circuit(cirq.Circuit(candidate.operations(qubits, angles.tolist())), qubits)


def count_two_qubit_gates(operations):
    return sum(len(operation.qubits) == 2 for operation in operations)


def count_entanglers(candidate):
    qubits = cirq.LineQubit.range(candidate.width)
    return count_two_qubit_gates(candidate.operations(qubits, [0.1] * candidate.angle_count))


def sample_merged_vectors(rng, count, length, term_count):
    """Samples one vector per node, with coefficients that decay over three decades."""
    shape = count, length // term_count
    coefficients = rng.normal(size=(*shape, term_count)) * np.logspace(0, -3, term_count)
    return (coefficients * chebvander(rng.uniform(-1, 1, shape), term_count - 1)).reshape(count, -1)


def sample_product_vector(rng, width):
    return functools.reduce(np.kron, rng.normal(size=(width, 2)))
