"""Reference simulations and circuit builders for the tests of `noise_models`."""

import cirq
import numpy as np

NO_SYMBOL_VALUES = np.empty((1, 0))  # One run of a circuit without symbols.


def simulate_density_matrix(circuit, qubit_order=cirq.QubitOrder.DEFAULT):
    """Returns the density matrix before measurement, from Cirq's simulator."""
    gates = cirq.Circuit(op for op in circuit.all_operations() if not cirq.is_measurement(op))
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128, split_untangled_states=False)
    return simulator.simulate(gates, qubit_order=qubit_order).final_density_matrix


def simulate_probabilities(circuit, measured=None):
    """Returns the outcome distribution of `measured` (default: all qubits, sorted)."""
    measured = measured or sorted(circuit.all_qubits())
    order = [*measured, *sorted(circuit.all_qubits() - set(measured))]
    diagonal = simulate_density_matrix(circuit, order).diagonal().real
    return diagonal.reshape(2 ** len(measured), -1).sum(axis=1)


def build_random_channel(qubit_count, seed):
    size = 2**qubit_count
    isometry = cirq.testing.random_unitary(3 * size, random_state=seed)[:, :size]
    return cirq.KrausChannel(np.split(isometry, 3))


def build_cnot_chain(qubits):
    return list(map(cirq.CNOT, qubits[:-1], qubits[1:], strict=True))
