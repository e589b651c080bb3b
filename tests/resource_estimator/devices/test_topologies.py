import pickle

import cirq
import networkx as nx
import pytest

from resource_estimator import load_device
from tests.helpers.devices import QUBITS


def test_default_device_accepts_any_line_qubit():
    device = load_device(None)
    last_qubit = cirq.LineQubit(999_999)
    device.validate_circuit(
        cirq.Circuit(cirq.H(last_qubit), cirq.CZ(QUBITS[0], last_qubit), cirq.measure(last_qubit))
    )
    assert (device.name, device.indices[last_qubit], device.graph) == ("all-to-all", 999_999, None)
    assert cirq.LineQubit(10**6) not in device.indices
    assert device.calibration.is_noiseless
    assert load_device(device) is device
    assert len(pickle.dumps(device)) < 2000


@pytest.mark.parametrize(
    ("name", "qubits", "couplers"),
    [("line:1", 1, 0), ("LINE:5", 5, 4), (" Grid:3X4 ", 12, 17), ("full:5", 5, 10)],
)
def test_qubit_and_coupler_counts(name, qubits, couplers):
    metadata = load_device(name).metadata
    assert (len(metadata.qubit_set), metadata.nx_graph.number_of_edges()) == (qubits, couplers)


def test_heavy_hex_is_connected_at_every_size():
    for size in [*range(1, 70), 127, 400]:
        graph = load_device(f"heavy-hex:{size}").graph
        assert len(graph) == size
        assert nx.is_connected(graph)
        assert max(degree for _, degree in graph.degree) <= 3
        assert not any(graph.degree[a] == graph.degree[b] == 3 for a, b in graph.edges)
    assert nx.girth(graph) == 12


def test_graph_nodes_keep_their_indices():
    assert list(load_device(nx.Graph([(5, 2), (2, 0)])).indices.values()) == [0, 2, 5]
    named = load_device(nx.Graph([("x", "y"), ("y", "z")]))
    assert named.couplers == {
        (QUBITS[0], QUBITS[1]),
        (QUBITS[1], QUBITS[0]),
        (QUBITS[1], QUBITS[2]),
        (QUBITS[2], QUBITS[1]),
    }
