import functools

import cirq
import networkx as nx
import numpy as np
import pytest
import sympy

from qkan_cirq import mottonen_for, normalized
from resource_estimator import compile_for, load_device
from tests.helpers.state_preparation import (
    simulate_preparation,
)

HEAVY_HEX = nx.Graph(
    [(corner, side) for side in nx.hexagonal_lattice_graph(3, 3).edges for corner in side]
)
COUPLINGS = {
    "all-to-all": None,
    "grid": nx.grid_2d_graph(6, 6),
    "heavy-hex": HEAVY_HEX,
    "line": nx.path_graph(16),
    "ring": nx.cycle_graph(13),
    "random tree": nx.random_labeled_tree(14, seed=1),
    "disconnected": nx.disjoint_union_all(
        [nx.star_graph(4), nx.empty_graph(2), nx.ladder_graph(7)]
    ),
}


def sample_ill_conditioned_vectors(length, rng):
    dense = rng.normal(size=(3, length))
    factors = rng.normal(size=(length.bit_length(), 2))
    return [
        dense[0],
        dense[1] * (rng.random(length) < 0.25),
        dense[2] * 10 ** rng.uniform(-16, 0, length),
        functools.reduce(np.kron, factors)[:length],
        -np.eye(length)[-1],
        -np.ones(length),
    ]


def list_cnot_pairs(preparation):
    qubits = cirq.LineQubit.range(preparation.width)
    operations = preparation.operations(qubits, np.zeros(preparation.angle_count))
    return [operation.qubits for operation in operations if operation.gate == cirq.CNOT]


def assert_states_are_prepared(preparation, vectors):
    states, _ = normalized(vectors, preparation.width)
    angles, converged = preparation.fit(states)
    assert converged.all()
    for state, row in zip(states, angles, strict=True):
        assert np.linalg.norm(simulate_preparation(preparation, row) - state) < 1e-12


def is_embeddable(preparation, graph):
    used = nx.Graph(list_cnot_pairs(preparation))
    return nx.isomorphism.GraphMatcher(graph, used).subgraph_is_monomorphic()


@pytest.mark.parametrize("name", COUPLINGS)
@pytest.mark.parametrize("width", range(1, 8))
def test_prepares_ill_conditioned_vectors_with_sign(name, width):
    rng = np.random.default_rng(width)
    for length in (2**width, int(rng.integers(2 ** (width - 1), 2**width))):
        assert_states_are_prepared(
            mottonen_for(width, COUPLINGS[name], length),
            sample_ill_conditioned_vectors(length, rng),
        )


@pytest.mark.parametrize("name", COUPLINGS)
def test_prepares_every_length(name):
    rng = np.random.default_rng(0)
    for length in range(1, 33):
        assert_states_are_prepared(
            mottonen_for(5, COUPLINGS[name], length), rng.normal(size=(1, length))
        )


@pytest.mark.parametrize("seed", range(12))
def test_embeds_in_random_graphs(seed):
    rng = np.random.default_rng(seed)
    graph = nx.connected_watts_strogatz_graph(9, 2 + 2 * (seed % 2), 0.5, seed=seed)
    length = int(rng.integers(65, 129))
    preparation = mottonen_for(7, graph, length)
    assert_states_are_prepared(preparation, rng.normal(size=(1, length)))
    assert is_embeddable(preparation, graph)


@pytest.mark.parametrize(("name", "length"), [("all-to-all", 1024), ("heavy-hex", 1023)])
def test_ten_qubit_states_are_exact(name, length):
    vectors = np.random.default_rng(0).normal(size=(1, length))
    assert_states_are_prepared(mottonen_for(10, COUPLINGS[name], length), vectors)


@pytest.mark.parametrize("name", list(COUPLINGS)[1:])
@pytest.mark.parametrize("width", [3, 4, 6, 9])
def test_cnots_embed_in_coupling_graph(name, width):
    assert is_embeddable(mottonen_for(width, COUPLINGS[name]), COUPLINGS[name])


@pytest.mark.parametrize(
    ("name", "gate_count"), [("willow", 64), ("ibm_torino", 71), ("line:6", 89)]
)
def test_compilation_adds_no_two_qubit_gate(name, gate_count):
    device = load_device(name)
    preparation = mottonen_for(6, device.graph)
    symbols = sympy.symbols(f"a:{preparation.angle_count}")
    circuit = cirq.Circuit(preparation.operations(cirq.LineQubit.range(6), symbols))
    compiled = compile_for(device, circuit)
    assert (compiled.swaps, compiled.resources.two_qubit_gates) == (0, gate_count)


def test_undersized_graph_falls_back_to_line():
    assert mottonen_for(6, nx.star_graph(4)) == mottonen_for(6, nx.path_graph(6))


@pytest.mark.parametrize(
    ("coupling", "counts"),
    [
        (None, [2**q - q - 1 for q in range(3, 9)]),
        (nx.complete_graph(8), [2**q - q - 1 for q in range(3, 9)]),
        (COUPLINGS["grid"], [5, 13, 29, 64, 135, 278]),
        (HEAVY_HEX, [5, 13, 32, 71, 150, 312]),
        (COUPLINGS["line"], [5, 16, 39, 89, 191, 400]),
    ],
)
def test_cnot_counts(coupling, counts):
    preparations = [mottonen_for(width, coupling) for width in range(3, 9)]
    assert [len(list_cnot_pairs(preparation)) for preparation in preparations] == counts
    assert [preparation.cnot_count for preparation in preparations] == counts


@pytest.mark.parametrize("name", COUPLINGS)
def test_padding_reduces_cnot_count(name):
    preparations = [mottonen_for(6, COUPLINGS[name], length) for length in (32, 40, 48, 64)]
    counts = [len(list_cnot_pairs(preparation)) for preparation in preparations]
    assert counts == sorted(set(counts))
    assert counts == [preparation.cnot_count for preparation in preparations]


def test_each_symbol_parameterizes_one_ry():
    preparation = mottonen_for(5, HEAVY_HEX, 24)
    symbols = sympy.symbols(f"a:{preparation.angle_count}")
    operations = preparation.operations(cirq.LineQubit.range(5), symbols)
    rotations = [operation.gate for operation in operations if operation.gate != cirq.CNOT]
    assert rotations == [cirq.ry(symbol) for symbol in symbols]


def test_equal_arguments_return_cached_preparation():
    assert mottonen_for(5, nx.path_graph(5), 32) is mottonen_for(5, nx.path_graph(5))
    assert len({mottonen_for(5), mottonen_for(5, length=24), mottonen_for(5, HEAVY_HEX)}) == 3


def test_row_order_is_preserved_across_blocks():
    preparation = mottonen_for(5, HEAVY_HEX, 24)
    states, _ = normalized(np.random.default_rng(0).normal(size=(5000, 24)))
    angles = preparation.fit(states).angles
    for row in (0, 2047, 2048, 4999):
        np.testing.assert_allclose(
            simulate_preparation(preparation, angles[row]), states[row], atol=1e-14
        )


def test_empty_batch_returns_empty_angles():
    assert mottonen_for(3).fit(np.zeros((0, 8))).angles.shape == (0, 7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mottonen_for(0), "`width`.*1 to 20, got 0"),
        (lambda: mottonen_for(40), "`width`.*1 to 20, got 40"),
        (lambda: mottonen_for(2.5), "`width`.*got 2.5"),
        (lambda: mottonen_for(2, length=2.5), "`length`.*got 2.5"),
        (lambda: mottonen_for(2, length=5), "`length`.*1 to 4, got 5"),
        (lambda: mottonen_for(2, length=3).fit(np.eye(4)), r"got 1.0 at \[3, 3\]"),
        (lambda: mottonen_for(2).fit(np.eye(8)), r"shape \[state, 4\]"),
        (lambda: mottonen_for(1).fit(np.array([[3.0, 4.0]])), "norm 5.0"),
        (lambda: mottonen_for(1).fit(np.array([[1, np.nan]])), r"\[0\]\[1\] is nan"),
        (
            lambda: mottonen_for(2).operations(cirq.LineQubit.range(2), [0.1]),
            "2 and 3, got 2 and 1",
        ),
    ],
)
def test_invalid_arguments_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
