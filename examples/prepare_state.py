"""Prepares a real vector with both methods, and counts their two-qubit gates on Willow."""

import numpy as np

import qkan_cirq
import resource_estimator

vector = np.random.default_rng(0).normal(size=32)
vector /= np.linalg.norm(vector)

for method in ("mottonen", "compact"):
    circuit = qkan_cirq.prepare_state(vector, method=method, device="willow")
    error = np.linalg.norm(circuit.final_state_vector(dtype=np.complex128) - vector)
    gate_count = resource_estimator.compile_for("willow", circuit).resources.two_qubit_gates
    print(f"{method}: {gate_count} two-qubit gates, state error {error:.0e}")
