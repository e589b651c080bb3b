"""Two-qubit gates of standard circuits, with and without `optimize`, against Qiskit's level 3.

Both compilers get the same gates, bound and measured, and the same usable couplers. Qiskit builds
multi-controlled gates with its own synthesis. Its count is the best of three seeds, and its time
is that of one seed.
"""

import itertools
import math
import statistics

import cirq
import networkx as nx
import numpy as np
import qiskit
from qiskit.circuit import library

from benchmarks.harness import measure_call, print_table
from benchmarks.placement import QISKIT_SEEDS, measure_compile_seconds
from resource_estimator import Device, load_device

QUBITS = cirq.LineQubit.range(20)


def build_qft(size):
    for index, target in enumerate(QUBITS[:size]):
        yield cirq.H(target)
        for distance, control in enumerate(QUBITS[index + 1 : size], 1):
            yield cirq.CZ(control, target) ** (0.5**distance)
    yield [cirq.SWAP(QUBITS[index], QUBITS[size - 1 - index]) for index in range(size // 2)]


def build_ripple_carry_adder(bit_count):
    stages = [QUBITS[2 * bit : 2 * bit + 3] for bit in range(bit_count)]
    yield [(cirq.CNOT(a, b), cirq.CNOT(a, c), cirq.CCX(c, b, a)) for c, b, a in stages]
    yield cirq.CNOT(QUBITS[2 * bit_count], QUBITS[2 * bit_count + 1])
    yield [(cirq.CCX(c, b, a), cirq.CNOT(a, c), cirq.CNOT(c, b)) for c, b, a in stages[::-1]]


def build_fourier_adder(bit_count):
    qft = [op for op in cirq.flatten_to_ops(build_qft(bit_count)) if op.gate != cirq.SWAP]
    yield qft
    for i, j in itertools.combinations_with_replacement(range(bit_count), 2):
        yield cirq.CZ(QUBITS[bit_count + j], QUBITS[i]) ** (0.5 ** (j - i))
    yield cirq.inverse(qft)


def build_pauli_rotation(paulis, angle):
    """Yields the textbook circuit: basis changes, a CNOT ladder and `rz`."""
    qubits = [QUBITS[index] for index in paulis]
    changes = {"X": cirq.H, "Y": cirq.rx(math.pi / 2)}
    prefix = [changes[p](QUBITS[index]) for index, p in paulis.items() if p in changes]
    prefix += itertools.starmap(cirq.CNOT, itertools.pairwise(qubits))
    yield prefix, cirq.rz(angle)(qubits[-1]), cirq.inverse(prefix)


def build_qaoa(graph, layer_count, rng):
    yield cirq.H.on_each(QUBITS[: len(graph)])
    for gamma, beta in rng.uniform(0.1, 1.4, (layer_count, 2)):
        yield [build_pauli_rotation({a: "Z", b: "Z"}, gamma) for a, b in graph.edges]
        yield cirq.rx(beta).on_each(QUBITS[: len(graph)])


def build_heisenberg_steps(graph, step_count):
    for _, (a, b), pauli in itertools.product(range(step_count), graph.edges, "XYZ"):
        yield build_pauli_rotation({a: pauli, b: pauli}, 0.1 + 0.05 * "XYZ".index(pauli))


def build_hopping_step(size, rng):
    """Yields a Trotter step of fermions that hop between all modes, after Jordan-Wigner."""
    for a, b in itertools.combinations(range(size), 2):
        angle = rng.uniform(0.1, 1)
        for pauli in "XY":
            paulis = {a: pauli, **dict.fromkeys(range(a + 1, b), "Z"), b: pauli}
            yield build_pauli_rotation(paulis, angle)


def build_variational_layers(graph, layer_count, rng):
    for _ in range(layer_count):
        yield [cirq.CNOT(QUBITS[a], QUBITS[b]) for a, b in graph.edges]
        yield [cirq.ry(rng.uniform(-3, 3))(qubit) for qubit in QUBITS[: len(graph)]]


def build_multi_controlled_x(control_count):
    return cirq.X(QUBITS[control_count]).controlled_by(*QUBITS[:control_count])


def list_circuits() -> dict[str, list[cirq.Operation]]:
    rng = np.random.default_rng(0)
    trees = {
        **{f"QFT, {size} qubits": build_qft(size) for size in (4, 6, 8)},
        **{f"Ripple-carry adder, {n} bits": build_ripple_carry_adder(n) for n in (2, 4)},
        "Fourier adder, 3 bits": build_fourier_adder(3),
        "QAOA, 3-regular, 8 qubits": build_qaoa(nx.random_regular_graph(3, 8, seed=0), 2, rng),
        "QAOA, complete, 6 qubits": build_qaoa(nx.complete_graph(6), 2, rng),
        "Heisenberg chain, 8 qubits": build_heisenberg_steps(nx.path_graph(8), 3),
        "Heisenberg ring, 5 qubits": build_heisenberg_steps(nx.cycle_graph(5), 2),
        "Fermion hopping, 5 qubits": build_hopping_step(5, rng),
        "Variational ring, 7 qubits": build_variational_layers(nx.cycle_graph(7), 3, rng),
        "Variational, complete, 5 qubits": build_variational_layers(nx.complete_graph(5), 2, rng),
        **{f"X with {n} controls": build_multi_controlled_x(n) for n in (3, 4, 5, 7)},
    }
    return {label: list(cirq.flatten_to_ops(tree)) for label, tree in trees.items()}


def to_qiskit(ops: list[cirq.Operation], qubit_count: int) -> qiskit.QuantumCircuit:
    circuit = qiskit.QuantumCircuit(qubit_count, qubit_count)
    for op in ops:
        indices = [qubit.x for qubit in op.qubits]
        if len(indices) == 1:
            circuit.append(library.UnitaryGate(cirq.unitary(op)), indices)
        elif op.gate == cirq.SWAP:
            circuit.swap(*indices)
        elif isinstance(op.gate, cirq.CZPowGate):
            circuit.cp(math.pi * op.gate.exponent, *indices)
        else:
            circuit.mcx(indices[:-1], indices[-1])
    circuit.measure(range(qubit_count), range(qubit_count))
    return circuit


def build_pass_managers(device: Device):
    edges = [[device.indices[qubit] for qubit in pair] for pair in sorted(device.couplers)]
    options = {"coupling_map": edges, "basis_gates": ["cz", "rz", "sx", "x"]}
    return [
        qiskit.generate_preset_pass_manager(3, seed_transpiler=seed, **options)
        for seed in QISKIT_SEEDS
    ]


def benchmark_device(device: Device):
    pass_managers = build_pass_managers(device)
    for label, ops in list_circuits().items():
        qubits = sorted({qubit for op in ops for qubit in op.qubits})
        circuit, source = cirq.Circuit(ops, cirq.measure(qubits)), to_qiskit(ops, len(qubits))
        runs = [measure_call(manager.run, source) for manager in pass_managers]
        _, default = measure_compile_seconds(device, circuit)
        seconds, optimized = measure_compile_seconds(device, circuit, optimize=True)
        yield {
            "circuit": label,
            "default": default.resources.two_qubit_gates,
            "optimize": optimized.resources.two_qubit_gates,
            "Qiskit": min(result.count_ops()["cz"] for _, result in runs),
            "optimize (ms)": 1000 * seconds,
            "Qiskit (ms)": 1000 * statistics.median(seconds for seconds, _ in runs),
        }


def main() -> None:
    for name in ("ibm_torino", "willow"):
        rows = list(benchmark_device(load_device(name)))
        total = {key: sum(row[key] for row in rows) for key in list(rows[0])[1:]}
        rows.append({"circuit": "Total", **total})
        for row in rows:
            row["default / Qiskit"] = row["default"] / row["Qiskit"]
            row["optimize / Qiskit"] = row["optimize"] / row["Qiskit"]
            row["time / Qiskit's"] = row.pop("optimize (ms)") / row["Qiskit (ms)"]
        print_table(f"Two-qubit gates on {name}", rows)


if __name__ == "__main__":
    main()
