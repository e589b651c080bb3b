"""Estimates the resources of general Cirq circuits: a GHZ state and one QAOA layer."""

import itertools

import cirq
import sympy

from resource_estimator import Task, Timing, estimate_workload, workload_report


def build_ghz_circuit(qubit_count: int) -> cirq.Circuit:
    qubits = cirq.LineQubit.range(qubit_count)
    chain = itertools.starmap(cirq.CNOT, itertools.pairwise(qubits))
    return cirq.Circuit(cirq.H(qubits[0]), chain, cirq.measure(qubits, key="bits"))


def build_qaoa_circuit(qubit_count: int) -> cirq.Circuit:
    """Returns one layer with symbolic angles on a complete graph, which requires routing."""
    qubits, (beta, gamma) = cirq.LineQubit.range(qubit_count), sympy.symbols("beta gamma")
    return cirq.Circuit(
        cirq.H.on_each(qubits),
        (cirq.ZZ(a, b) ** gamma for a, b in itertools.combinations(qubits, 2)),
        cirq.rx(beta).on_each(qubits),
        cirq.measure(qubits, key="cut"),
    )


def main() -> None:
    tasks = [
        Task("GHZ", build_ghz_circuit(12), shots=10_000),
        Task("QAOA", build_qaoa_circuit(6), executions=200, shots=500),
    ]
    result = estimate_workload(tasks, "willow", timing=Timing(latency_ns=5e6))
    print(workload_report(result))  # With "html", it also plots the device and circuits.


if __name__ == "__main__":
    main()
