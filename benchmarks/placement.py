"""Placement, routing and compile time, compared with Qiskit's level 3 and Cirq's RouteCQC.

Qiskit's result is scored with `Resources.fidelity` on the qubits that it selected. "Qiskit's
layout" uses this compiler's gates on those qubits. "Qiskit's output" uses Qiskit's own gates,
which can depend on the values of the angles, unlike those of a symbolic template.
"""

import itertools
import sys

import cirq
import networkx as nx
import numpy as np
import qiskit
import sympy
from qiskit_ibm_runtime import fake_provider

from benchmarks.harness import measure_call, measure_min_seconds, print_table, run_sections
from noise_models.calibration import Calibration
from qkan_cirq.circuits.chip_filling import fill_chip
from qkan_cirq.circuits.circuit_template import build_templates
from qkan_cirq.encodings.balanced import BalancedEncoding
from qkan_cirq.readouts.hadamard import HadamardTest
from qkan_cirq.readouts.swap import SwapTest
from qkan_cirq.scheme import Prep
from qkan_cirq.state_preparation.candidates import list_preparation_candidates
from resource_estimator import Device, compile_for, load_device

IBM_DEVICES = ("Torino", "Fez", "Sherbrooke")
QISKIT_SEEDS = range(3)


def build_preparation(method, device, qubits, angles):
    candidate = list_preparation_candidates(method, len(qubits), coupling=device.graph)[0]
    return candidate.operations(qubits, list(itertools.islice(angles, candidate.angle_count)))


def generate_angles():
    rng = np.random.default_rng(0)
    while True:
        yield rng.uniform(-3, 3)


def build_hadamard_test(device: Device, qubit_count: int, method: str, angles) -> cirq.Circuit:
    qubits = cirq.LineQubit.range(qubit_count)
    gates = build_preparation(method, device, qubits, angles)
    return cirq.Circuit(gates, cirq.H.on_each(qubits), cirq.measure(qubits, key="m"))


def build_swap_test(device: Device, qubit_count: int) -> cirq.Circuit:
    ancilla, *data = cirq.LineQubit.range(2 * qubit_count + 1)
    a, b, angles = data[:qubit_count], data[qubit_count:], generate_angles()
    return cirq.Circuit(
        [build_preparation("mottonen", device, register, angles) for register in (a, b)],
        cirq.H(ancilla),
        [cirq.CSWAP(ancilla, *pair) for pair in zip(a, b, strict=True)],
        cirq.H(ancilla),
        cirq.measure(ancilla, key="m"),
    )


def build_random_cnots(qubit_count: int, cnot_count: int) -> cirq.Circuit:
    rng, angles = np.random.default_rng(qubit_count), generate_angles()
    pairs = [
        cirq.LineQubit.range(qubit_count)[i]
        for _ in range(cnot_count)
        for i in rng.permutation(qubit_count)[:2]
    ]
    return cirq.Circuit(
        (cirq.ry(next(angles))(a), cirq.ry(next(angles))(b), cirq.CNOT(a, b))
        for a, b in zip(pairs[::2], pairs[1::2], strict=True)
    )


def to_qiskit(circuit: cirq.Circuit) -> qiskit.QuantumCircuit:
    legacy = qiskit.qasm2.LEGACY_CUSTOM_INSTRUCTIONS
    return qiskit.qasm2.loads(circuit.to_qasm(precision=15), custom_instructions=legacy)


def transpile_at_level_3(circuit: cirq.Circuit, **device) -> list[qiskit.QuantumCircuit]:
    source = to_qiskit(circuit)
    return [
        qiskit.transpile(source, optimization_level=3, seed_transpiler=seed, **device)
        for seed in QISKIT_SEEDS
    ]


def score_qiskit_result(device: Device, circuit: cirq.Circuit, result: qiskit.QuantumCircuit):
    qubits_by_index = {index: qubit for qubit, index in device.indices.items()}
    indices = result.layout.initial_index_layout(filter_ancillas=True)
    pinned = circuit.transform_qubits(lambda qubit: qubits_by_index[indices[qubit.x]])
    output = cirq.Circuit()
    for instruction in result.data:
        qubits = [qubits_by_index[result.find_bit(bit).index] for bit in instruction.qubits]
        if instruction.name == "measure":
            output.append(cirq.measure(qubits))
        else:
            output.append(cirq.MatrixGate(instruction.matrix).on(*reversed(qubits)))
    return [compile_for(device, c, keep_qubits=True).resources.fidelity for c in (pinned, output)]


def compare_fidelities():
    for name in IBM_DEVICES:
        backend, device = getattr(fake_provider, f"Fake{name}")(), load_device(f"ibm_{name}")
        circuits = {
            f"{method}, {qubit_count} qubits": build_hadamard_test(
                device, qubit_count, method, generate_angles()
            )
            for method, qubit_count in (("mottonen", 4), ("mottonen", 6), ("compact", 6))
        }
        circuits["SWAP test, 7 qubits"] = build_swap_test(device, 3)
        for label, circuit in circuits.items():
            measured = compile_for(device, circuit).resources.fidelity
            results = transpile_at_level_3(circuit, backend=backend)
            layout, output = np.max(
                [score_qiskit_result(device, circuit, r) for r in results], axis=0
            )
            yield {
                "device": device.name,
                "circuit": label,
                "ours": f"{measured:.4f}",
                "ours / Qiskit's layout": f"{measured / layout:.3f}",
                "ours / Qiskit's output": f"{measured / output:.3f}",
            }


def compare_routers():
    for name in ("willow", "ibm_torino"):
        # Without calibration, all three routers minimize only the gate count.
        device = load_device(name).with_calibration(Calibration())
        edges = [[device.indices[qubit] for qubit in pair] for pair in sorted(device.couplers)]
        qiskit_options = {"coupling_map": edges, "basis_gates": ["cz", "rz", "sx", "x"]}
        circuits = {f"SWAP test, {2 * w + 1} qubits": build_swap_test(device, w) for w in (2, 3, 5)}
        circuits |= {f"100 random CNOTs, {w} qubits": build_random_cnots(w, 100) for w in (8, 20)}
        for label, circuit in circuits.items():
            measured = compile_for(device, circuit).resources
            baseline = min(
                result.count_ops()["cz"]
                for result in transpile_at_level_3(circuit, **qiskit_options)
            )
            yield {
                "device": device.name,
                "circuit": label,
                "before routing": measured.cnots,
                "ours": measured.two_qubit_gates,
                "Qiskit": baseline,
                "RouteCQC": count_route_cqc_gates(device, circuit),
                "ours / Qiskit": measured.two_qubit_gates / baseline,
            }


def count_route_cqc_gates(device: Device, circuit: cirq.Circuit) -> int:
    """Routes this compiler's decomposition with RouteCQC, then merges swaps into adjacent gates."""
    unmeasured = cirq.drop_terminal_measurements(circuit)
    decomposed = compile_for(load_device(None), unmeasured).circuit.unfreeze()
    connected = device.graph.subgraph(max(nx.connected_components(device.graph), key=len))
    routed = cirq.RouteCQC(connected)(decomposed)
    merged = cirq.optimize_for_target_gateset(routed, gateset=cirq.CZTargetGateset())
    return sum(len(op.qubits) == 2 for op in merged.all_operations())


def measure_compile_seconds(device: Device, circuit: cirq.AbstractCircuit, optimize: bool = False):
    """Includes building the Cirq circuit. Reuses no route, run, schedule or SymPy expression."""
    sympy.core.cache.clear_cache()
    for name, module in list(sys.modules.items()):
        for value in (
            vars(module).values() if name.startswith("resource_estimator.compiler") else ()
        ):
            # The unbounded caches hold constant tables, and the target belongs to the device.
            is_bounded = hasattr(value, "cache_info") and value.cache_info().maxsize
            if is_bounded and not name.endswith(".target"):
                value.cache_clear()
    seconds, compiled = measure_call(compile_for, device, circuit, optimize=optimize)
    return seconds + measure_call(lambda: compiled.circuit)[0], compiled


def list_templates(device: Device) -> dict[str, cirq.AbstractCircuit]:
    readouts = {
        f"Hadamard test, {width} qubits": HadamardTest(
            data_width=width - 1, length=2 ** (width - 1), is_uniform=True
        )
        for width in (6, 9, 12)
    }
    readouts["SWAP test, 7 qubits"] = SwapTest(data_width=3, length=8, is_uniform=True)
    return {
        label: build_templates(readout, Prep.MOTTONEN, device, 1)[0].logical
        for label, readout in readouts.items()
    }


def compare_compile_times(name: str, label: str, template: cirq.AbstractCircuit, repeat_count: int):
    backend, device = getattr(fake_provider, f"Fake{name}")(), load_device(f"ibm_{name}")
    values = dict(zip(sorted(cirq.parameter_names(template)), generate_angles(), strict=False))
    bound = to_qiskit(cirq.resolve_parameters(template, values))
    manager = qiskit.generate_preset_pass_manager(3, backend, seed_transpiler=0)
    measured = min(measure_compile_seconds(device, template)[0] for _ in range(3))
    baseline = measure_min_seconds(lambda: manager.run(bound), repeat_count)
    return {
        "device": device.name,
        "template": label,
        "ours, symbolic (ms)": 1000 * measured,
        "Qiskit, one set of angles (ms)": 1000 * baseline,
        "ours / Qiskit": measured / baseline,
    }


def benchmark_fidelity() -> None:
    print_table(
        "Estimated fidelity of the placement (Qiskit: best of 3 seeds)", compare_fidelities()
    )


def benchmark_routing() -> None:
    print_table("Two-qubit gates after routing (Qiskit: best of 3 seeds)", compare_routers())


def benchmark_compile_time() -> None:
    rows = (
        compare_compile_times(name, label, template, 3)
        for name in ("Torino", "Fez")
        for label, template in list_templates(load_device(f"ibm_{name}")).items()
    )
    print_table("Time to compile a template", rows)


def benchmark_full_chip() -> None:
    device, readout = load_device("ibm_torino"), BalancedEncoding.READOUT
    count = fill_chip(readout, Prep.MOTTONEN, device).register_count
    template = build_templates(readout, Prep.MOTTONEN, device, count)[0].logical
    row = compare_compile_times("Torino", f"Balanced, {count} registers", template, 1)
    print_table("Time to compile a full chip", [row])


def main() -> None:
    run_sections(benchmark_compile_time, benchmark_fidelity, benchmark_routing, benchmark_full_chip)


if __name__ == "__main__":
    main()
