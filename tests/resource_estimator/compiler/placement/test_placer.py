import itertools

import attrs
import cirq
import networkx as nx
import numpy as np
import pytest

from noise_models.calibration import Calibration, CouplerCalibration, QubitCalibration
from resource_estimator import DoesNotFitError, compile_for, load_device
from tests.helpers.compiler import (
    LINE,
    QUBITS,
    SQUARE,
    STAR,
    SWAP_TEST,
    build_device,
    build_interaction_graph,
    build_registers,
)


def randomize_calibration(name, seed):
    device, rng = load_device(name), np.random.default_rng(seed)
    pairs = device.graph.edges if device.graph else itertools.combinations(device.indices, 2)
    qubits = {
        qubit: QubitCalibration(
            gate_error=rng.uniform(1e-3, 4e-3),
            t1_ns=rng.uniform(2e4, 1e5),
            readout_error=(rng.uniform(0, 0.03), rng.uniform(0, 0.03)),
        )
        for qubit in device.indices
    }
    couplers = {pair: CouplerCalibration(gate_error=rng.uniform(4e-3, 2e-2)) for pair in pairs}
    return attrs.evolve(device, calibration=Calibration(qubits=qubits, couplers=couplers))


@pytest.mark.parametrize(
    ("name", "pairs"),
    [("grid:3x3", LINE), ("grid:3x3", STAR), ("grid:3x4", SQUARE), ("full:5", SQUARE)],
)
def test_placement_matches_exhaustive_search(name, pairs):
    device, circuit = randomize_calibration(name, seed=len(pairs)), build_registers(pairs * 2)
    host = device.graph or nx.complete_graph(device.indices)
    matcher = nx.isomorphism.GraphMatcher(host, nx.Graph(pairs))
    fidelities = []
    for mapping in matcher.subgraph_monomorphisms_iter():
        pinned = circuit.transform_qubits({QUBITS[wire]: qubit for qubit, wire in mapping.items()})
        fidelities.append(compile_for(device, pinned, keep_qubits=True).resources.fidelity)
    result = compile_for(device, circuit)
    assert result.swaps == 0
    assert result.resources.fidelity == pytest.approx(max(fidelities), rel=1e-12)


def test_a_build_device_only_dead_couplers_is_refused():
    device = build_device(LINE, Calibration(default_coupler=CouplerCalibration(gate_error=1)))
    circuit = cirq.Circuit(cirq.CZ(QUBITS[0], QUBITS[1]))
    with pytest.raises(DoesNotFitError, match="requires 2 qubits; custom has 1 connected"):
        compile_for(device, circuit)
    with pytest.raises(DoesNotFitError, match="No path of usable couplers"):
        compile_for(device, circuit, keep_qubits=True)


@pytest.mark.parametrize("name", [None, "full:6", "line:6"])
def test_keep_qubits_preserves_placement(name):
    qubits = [QUBITS[0], QUBITS[2], QUBITS[5]]
    circuit = cirq.Circuit(cirq.H.on_each(qubits), cirq.measure(qubits, key="m"))
    result = compile_for(load_device(name), circuit, keep_qubits=True)
    assert result.circuit[-1] == circuit[-1]
    assert result.circuit.all_qubits() == set(qubits)
    with pytest.raises(ValueError, match="not a usable qubit"):
        compile_for(load_device(name), cirq.Circuit(cirq.H(cirq.q("a"))), keep_qubits=True)


@pytest.mark.parametrize(
    ("name", "groups", "copy_count", "message"),
    [
        ("full:3", LINE, 1, "requires 4 qubits.* has 3 connected"),
        ("willow", SWAP_TEST, 16, "requires 112 qubits.* has 105 connected"),
        (nx.star_graph(3), [(0, 1)], 2, "2 registers of up to 2 connected qubits"),
    ],
)
def test_oversized_circuit_raises_does_not_fit(name, groups, copy_count, message):
    with pytest.raises(DoesNotFitError, match=message):
        compile_for(load_device(name), build_registers(groups, copy_count))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "groups", "copy_count", "is_swap_free"),
    [
        ("willow", STAR, 16, True),
        ("willow", LINE, 20, True),
        ("willow", STAR, 26, False),
        ("willow", SWAP_TEST, 15, False),
        ("grid:6x6", LINE, 9, True),
        ("ibm_torino", LINE, 31, False),
        (None, LINE, 200, True),
    ],
)
def test_registers_are_disjoint_on_a_full_device(name, groups, copy_count, is_swap_free):
    device, qubit_count = load_device(name), 1 + max(map(max, groups))
    result = compile_for(device, build_registers(groups, copy_count))
    device.validate_circuit(result.circuit)
    expected = {
        frozenset(result.placement[qubit] for qubit in QUBITS[start : start + qubit_count])
        for start in range(0, copy_count * qubit_count, qubit_count)
    }
    assert (
        set(map(frozenset, nx.connected_components(build_interaction_graph(result.circuit))))
        == expected
    )
    assert result.resources.qubits == copy_count * qubit_count
    assert (result.swaps == 0) == is_swap_free


def test_registers_of_mixed_sizes_fill_a_grid():
    starts = [0, 5, 9, 12, 14, 15, 16]
    pairs = [(i, i + 1) for a, b in itertools.pairwise(starts) for i in range(a, b - 1)]
    circuit = cirq.Circuit(
        cirq.H.on_each(QUBITS[:16]), (cirq.CZ(QUBITS[a], QUBITS[b]) for a, b in pairs)
    )
    device = randomize_calibration("grid:4x4", seed=1)
    result = compile_for(device, circuit)
    device.validate_circuit(result.circuit)
    assert (result.resources.qubits, result.swaps) == (16, 0)


def test_long_path_is_embedded_without_swaps():
    result = compile_for(
        load_device("willow"), build_registers(list(itertools.pairwise(range(80))))
    )
    assert result.swaps == 0
