"""Compares both state preparations with Qiskit's and qclib's, transpiled at level 3.

Qiskit's pass manager is built once, outside the timed region.
A run overwrites the plot in docs/benchmarks.md.
"""

import functools
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cirq
import numpy as np
import qiskit
import sympy
from qclib.state_preparation import LowRankInitialize
from qiskit.circuit.library import StatePreparation
from qiskit_ibm_runtime.fake_provider import FakeTorino
from sklearn.datasets import load_diabetes

import qkan_cirq
from benchmarks.harness import Row, measure_min_seconds, print_table
from noise_models.parameter_table import AngleTable
from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.base import Preparation
from qkan_cirq.state_preparation.candidates import list_preparation_candidates
from resource_estimator import CompiledCircuit, compile_for, load_device
from resource_estimator.reporting.plots import BLUE, GRAY, ORANGE, create_axes, render_svg

type Candidates = Sequence[Preparation]

TORINO = "ibm_torino"
DEVICES = ("willow", TORINO)
WIDTHS = range(3, 9)
PEERS = {"Qiskit": StatePreparation, "qclib": LowRankInitialize}
PEER_VECTOR_COUNT = 5
RNG = np.random.default_rng(0)
BATCH_SIZE = 1000
# Wide fits are slow, so their batches are smaller.
FITTED_BATCH_SIZES = dict.fromkeys(WIDTHS, BATCH_SIZE) | {7: 200, 8: 20}
PLOT_PATH = Path(__file__).parents[1] / "docs/two-qubit-gates.svg"
BAR_COLORS = {"Qiskit": GRAY, "qclib": ORANGE, "Möttönen": "#9dc0e8", "Compact": BLUE}


def sample_states(width: int, count: int) -> Floats:
    return qkan_cirq.normalized(RNG.normal(size=(count, 2**width)))[0]


def compile_template(
    candidate: Preparation, name: str
) -> tuple[CompiledCircuit, Sequence[sympy.Symbol]]:
    symbols = sympy.symbols(f"a:{candidate.angle_count}")
    circuit = cirq.Circuit(candidate.operations(cirq.LineQubit.range(candidate.width), symbols))
    return compile_for(load_device(name), circuit), symbols


@functools.cache
def count_routed_gates(candidate: Preparation, name: str) -> int:
    return compile_template(candidate, name)[0].resources.two_qubit_gates


def list_device_candidates(name: str, method: str, width: int, **structure) -> Candidates:
    return list_preparation_candidates(method, width, coupling=load_device(name).graph, **structure)


def fit_candidates(candidates: Candidates, states: Floats) -> Iterator[tuple]:
    """Yields each required candidate, and the angles of the states that it prepares first."""
    for candidate in candidates:
        if len(states):
            angles, converged = candidate.fit(states)
            yield candidate, angles[converged]
            states = states[~converged]


@functools.cache
def get_pass_manager(name: str) -> qiskit.transpiler.PassManager:
    if name == TORINO:
        target_options = {"target": FakeTorino().target}
    else:
        device = load_device(name)
        target_options = {
            "coupling_map": sorted([device.indices[q] for q in pair] for pair in device.couplers),
            "basis_gates": ["cz", "rz", "sx", "x"],
        }
    return qiskit.generate_preset_pass_manager(3, seed_transpiler=0, **target_options)


@functools.cache
def measure_peer(peer: str, name: str, width: int) -> tuple[int, float]:
    """Returns the median two-qubit gate count, and the median seconds to build and transpile."""
    manager, cz_counts, seconds = get_pass_manager(name), [], []
    for state in sample_states(width, 3 * PEER_VECTOR_COUNT):
        start = time.process_time()
        circuit = qiskit.QuantumCircuit(width)
        circuit.append(PEERS[peer](state), range(width))
        try:
            transpiled = manager.run(circuit)
        except qiskit.QiskitError:
            # Qiskit's two-qubit decomposition fails on a few of qclib's matrices.
            print(f"{peer} failed on a vector of {width} qubits; resampling.", file=sys.stderr)
            continue
        seconds.append(time.process_time() - start)
        cz_counts.append(transpiled.count_ops()["cz"])
        if len(cz_counts) == PEER_VECTOR_COUNT:
            break
    return statistics.median(cz_counts), statistics.median(seconds)


def compare_gate_counts(name: str, width: int) -> Row:
    return {
        "Device": name,
        "Qubits": width,
        "Möttönen": count_routed_gates(list_device_candidates(name, "mottonen", width)[0], name),
        "Compact": count_routed_gates(list_device_candidates(name, "compact", width)[0], name),
        **{peer: measure_peer(peer, name, width)[0] for peer in PEERS},
    }


def compute_native_angles(method: str, width: int, states: Floats) -> list[Floats]:
    """Compiles the circuits of a batch for Torino, and evaluates every native gate's angle."""
    bound = []
    for candidate, angles in fit_candidates(list_device_candidates(TORINO, method, width), states):
        compiled, symbols = compile_template(candidate, TORINO)
        exponents = [op.gate.exponent for op in compiled.circuit.all_operations()]
        bound.append(AngleTable(exponents, symbols).evaluate(angles))
    return bound


def measure_speed(width: int) -> Row:
    def measure_method(method: str, batch_size: int) -> float:
        states = sample_states(width, batch_size)
        # One run only: a second would hit the preparation cache.
        return (
            measure_min_seconds(lambda: compute_native_angles(method, width, states), 1)
            / batch_size
        )

    mottonen = measure_method("mottonen", BATCH_SIZE)
    compact = measure_method("compact", FITTED_BATCH_SIZES[width])
    peer = {name: measure_peer(name, TORINO, width)[1] for name in PEERS}
    return {
        "Qubits": width,
        **{f"{name}, ms": 1e3 * seconds for name, seconds in peer.items()},
        "Möttönen, ms": 1e3 * mottonen,
        "Möttönen's speed-up on Qiskit": peer["Qiskit"] / mottonen,
        "Compact's batch": FITTED_BATCH_SIZES[width],
        "Compact, ms": 1e3 * compact,
        "Compact's speed-up on Qiskit": peer["Qiskit"] / compact,
    }


def measure_convergence(source: str, width: int, states: Floats, **structure) -> Row:
    candidates = list_device_candidates(TORINO, "compact", width, **structure)
    fits = list(fit_candidates(candidates, states))
    gate_counts = [count_routed_gates(candidate, TORINO) for candidate, _ in fits]
    _, first_angles = fits[0]
    return {
        "Vectors": source,
        "Qubits": width,
        "Samples": len(states),
        "Gates of the first candidate": gate_counts[0],
        "Fraction converged": f"{len(first_angles) / len(states):.1%}",
        "Max gates": gate_counts[-1],
        "Möttönen's gates": count_routed_gates(candidates[-1], TORINO),
    }


def measure_trained_convergence() -> Iterator[Row]:
    """The first layer of a [10,4,1] network of degree 5, trained on the diabetes data."""
    data, targets = load_diabetes(return_X_y=True)
    network = qkan_cirq.train(qkan_cirq.Architecture(degree=5), data, targets, shots=0).network
    for readout in ("overlap", "hadamard"):
        for group in (1, 2, 5):
            scheme = qkan_cirq.Scheme(readout=readout, group=group)
            plans = qkan_cirq.plan_layers(network.shape, network.degree, scheme, None)
            encoding = plans[0].encoding
            terms = encoding.terms(network.coefficients[0], network.preprocess_data(data))
            (states,) = encoding.readout.build_states(terms.a, terms.b)
            width = encoding.readout.state_width
            yield measure_convergence(
                f"trained, {readout}, group {group}",
                width,
                RNG.permutation(states)[: FITTED_BATCH_SIZES[width]],
                length=encoding.readout.state_length,
                uniform_half=readout == "hadamard",
            )


def plot_gate_counts(counts: Sequence[dict]) -> None:
    axes = create_axes(7.0, 3.2)
    for index, (name, color) in enumerate(BAR_COLORS.items()):
        positions = np.array(WIDTHS) + 0.22 * (index - 1.5)
        bars = axes.bar(positions, [row[name] for row in counts], 0.22, color=color)
        bars.set_label(f"{name}, level 3" if name in PEERS else f"qkan-cirq, {name}")
        axes.bar_label(bars, fontsize=7)
    axes.set(xlabel="qubits of a dense real state", ylabel="two-qubit gates on IBM Torino")
    axes.legend(frameon=False)
    PLOT_PATH.write_text(render_svg(axes), encoding="utf-8")


def main() -> None:
    # Loads the device and the compiled kernels outside the timed region.
    compute_native_angles("compact", WIDTHS[0], sample_states(WIDTHS[0], 32))
    title = f"Time per bound, routed circuit on Torino (batch of {BATCH_SIZE}, with compilation)"
    print_table(title, [measure_speed(width) for width in WIDTHS[1:]])
    counts = [compare_gate_counts(name, width) for name in DEVICES for width in WIDTHS]
    title = f"Routed two-qubit gates for a dense real state (peers: median of {PEER_VECTOR_COUNT})"
    print_table(title, counts)
    plot_gate_counts([row for row in counts if row["Device"] == TORINO])
    rows = [
        measure_convergence("random", width, sample_states(width, batch_size))
        for width, batch_size in FITTED_BATCH_SIZES.items()
    ]
    rows += measure_trained_convergence()
    print_table("Convergence of the shortest compact ansatz on Torino", rows)


if __name__ == "__main__":
    main()
