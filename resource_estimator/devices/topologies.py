"""Noiseless devices of any size, which run CZ and any one-qubit gate."""

import itertools
import math
import numbers
import re
from collections.abc import Iterator

import cirq
import networkx as nx

from noise_models.errors import InputError
from resource_estimator.devices.device import MAX_COUPLED_QUBITS, Device, LineIndices

MAX_ALL_TO_ALL_QUBITS = 1_000_000
# The name pattern of each family.
FAMILIES = {"line": "line:N", "grid": "grid:RxC", "heavy-hex": "heavy-hex:N", "full": "full:N"}


def build_all_to_all_device(size: int = MAX_ALL_TO_ALL_QUBITS, name: str = "all-to-all") -> Device:
    return Device(name=name, indices=LineIndices(size), couplers=None)


def build_topology(family: str, size: str) -> Device:
    """Builds a member of one of `FAMILIES`, with a `size` such as "12" or "3x4"."""
    pattern = r"(\d{1,12})\s*x\s*(\d{1,12})" if family == "grid" else r"(\d{1,12})"
    if not (match := re.fullmatch(pattern, size.strip())):
        example = f"{family}:{'3x4' if family == 'grid' else '12'}"
        raise InputError(f"Size {size!r} does not match {FAMILIES[family]}, as in {example}.")
    shape = [int(length) for length in match.groups()]
    name, qubit_count = f"{family}:{'x'.join(map(str, shape))}", math.prod(shape)
    if family == "full":
        _check_qubit_count(name, qubit_count, MAX_ALL_TO_ALL_QUBITS)
        return build_all_to_all_device(qubit_count, name)
    _check_qubit_count(name, qubit_count, MAX_COUPLED_QUBITS)
    if family == "grid":
        grid = nx.grid_2d_graph(shape[0], shape[1])
        return convert_graph(nx.relabel_nodes(grid, lambda site: cirq.GridQubit(*site)), name)
    graph = nx.path_graph(qubit_count) if family == "line" else _build_heavy_hex(qubit_count)
    return convert_graph(graph, name)


def convert_graph(graph: nx.Graph, name: str) -> Device:
    """Uses nodes as qubits and edges as couplers, which are one-way in a directed graph.

    Non-negative integers and such `LineQubit`s keep their indices. Other Cirq qubits are indexed
    in sorted order, and any other nodes become `LineQubit`s in the graph's order.
    """
    _check_qubit_count(name, len(graph), MAX_COUPLED_QUBITS)
    if all(isinstance(node, cirq.Qid) for node in graph):
        qubit_by_node = {node: node for node in graph}
    elif all(isinstance(node, numbers.Integral) and int(node) >= 0 for node in graph):
        qubit_by_node = {node: cirq.LineQubit(int(node)) for node in graph}
    else:
        qubit_by_node = {node: cirq.LineQubit(index) for index, node in enumerate(graph)}
    qubits = sorted(qubit_by_node.values())
    is_indexed = all(isinstance(qubit, cirq.LineQubit) and qubit.x >= 0 for qubit in qubits)
    indices = {qubit: qubit.x if is_indexed else index for index, qubit in enumerate(qubits)}
    couplers = {(qubit_by_node[a], qubit_by_node[b]) for a, b in graph.edges() if a != b}
    if not graph.is_directed():
        couplers |= {(b, a) for a, b in couplers}
    return Device(name=name, indices=indices, couplers=frozenset(couplers))


def _check_qubit_count(name: str, qubit_count: int, limit: int) -> None:
    if not 1 <= qubit_count <= limit:
        raise InputError(f"{name} has {qubit_count:,} qubits; it must have 1 to {limit:,}.")


def _build_heavy_hex(qubit_count: int) -> nx.Graph:
    """Builds a connected patch of IBM's lattice, indexed row by row."""
    # Rows hold 4k + 3 qubits; 127 qubits get rows of 15, as on IBM's Eagle.
    width = 4 * max(1, round(math.sqrt(qubit_count) / 4)) + 3
    sites = sorted(itertools.islice(_iterate_heavy_hex_sites(width), qubit_count))
    indices = {site: index for index, site in enumerate(sites)}
    graph = nx.empty_graph(qubit_count)
    for (row, column), index in indices.items():
        neighbors = (row, column + 1), (row + 1, column)
        graph.add_edges_from((index, indices[site]) for site in neighbors if site in indices)
    return graph


def _iterate_heavy_hex_sites(width: int) -> Iterator[tuple[int, int]]:
    """Yields rows and the bridge qubits between them, so that every prefix is connected."""
    columns = range(width)
    for row, selected in enumerate(
        itertools.cycle([columns[::-1], columns[::4], columns, columns[2::4]])
    ):
        yield from ((row, column) for column in selected)
