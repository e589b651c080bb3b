"""Plots of a compiled circuit: its placement on the device, and its schedule."""

import itertools
from collections.abc import Mapping
from typing import Any

import cirq
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

from resource_estimator.compiler.pipeline import CompiledCircuit
from resource_estimator.reporting.document import Figure
from resource_estimator.reporting.formatting import format_count
from resource_estimator.reporting.plots import (
    BLUE,
    GRAY,
    NARROW_WIDTH,
    ORANGE,
    create_axes,
    render_svg,
)

_MAX_DEVICE_QUBITS = 200
_MAX_WIRES = 16
_MAX_MOMENTS = 150

_REGISTER_COLORS = ("#9ecae1", "#fdbe85", "#a1d99b", "#d4b9da", "#fee07a", "#8dd3c7", "#fbb4c4")
_ERROR_MAP = LinearSegmentedColormap.from_list("error", ["#d5dae1", "#7a8594", "#c1121f"])
_GATE_COLORS = {"one-qubit gate": BLUE, "Z rotation": GRAY, "measurement": "black"}


def plot_circuit(compiled: CompiledCircuit, name: str) -> list[Figure]:
    """Plots the placement and the schedule of circuit `name`."""
    return plot_placement(compiled, name) + plot_schedule(compiled, name)


def plot_placement(compiled: CompiledCircuit, name: str) -> list[Figure]:
    """Colors each register, a connected set of qubits. Empty on an all-to-all device."""
    device, used = compiled.device, nx.Graph()
    for op in compiled.circuit.all_operations():
        used.add_nodes_from(op.qubits)
        used.add_edges_from([op.qubits] if _is_two_qubit_gate(op) else [])
    if device.graph is None or not used:
        return []
    by_distance = itertools.chain.from_iterable(nx.bfs_layers(device.graph, sorted(used)))
    graph = device.graph
    if is_truncated := len(graph) > _MAX_DEVICE_QUBITS:
        graph = graph.subgraph(itertools.islice(by_distance, _MAX_DEVICE_QUBITS))
    registers = sorted(nx.connected_components(used), key=min)
    colors = {
        qubit: color
        for register, color in zip(registers, itertools.cycle(_REGISTER_COLORS))
        for qubit in register
    }
    positions, axes = _compute_positions(graph, device.indices), create_axes(NARROW_WIDTH, 5.0)
    points = np.array([positions[qubit] for qubit in graph])
    diameter = min(22, 210 / (1 + np.ptp(points, axis=0).max()))  # Points.

    def draw_couplers(edges: list[tuple[cirq.Qid, cirq.Qid]], **style: Any) -> LineCollection:
        lines = LineCollection([(positions[a], positions[b]) for a, b in edges], zorder=1, **style)
        axes.add_collection(lines)
        return lines

    edges = [edge for edge in graph.edges if used.has_edge(*edge)]
    draw_couplers(edges, linewidths=diameter, colors=[colors[a] for a, _ in edges])
    couplers = draw_couplers(list(graph.edges), linewidths=1.5, colors=GRAY)
    errors = 100 * np.array([device.calibration.coupler(*e).gate_error for e in graph.edges])
    if len(errors) and np.ptp(errors):
        couplers.set(color=None, array=errors, cmap=_ERROR_MAP, clim=np.percentile(errors, [0, 95]))
        label = "two-qubit gate error (%)"
        axes.figure.colorbar(
            couplers, label=label, location="bottom", shrink=0.6, aspect=30, pad=0, extend="max"
        )
    fills = [colors.get(qubit, "white") for qubit in graph]
    outlines = [colors.get(qubit, GRAY) for qubit in graph]
    axes.scatter(
        points[:, 0], points[:, 1], s=diameter**2, c=fills, edgecolors=outlines, linewidths=0.6
    )
    for qubit in graph:
        style: dict[str, Any] = {
            "size": 0.45 * diameter,
            "color": "black" if qubit in used else GRAY,
        }
        label = str(device.indices[qubit])
        axes.annotate(label, positions[qubit], ha="center", va="center_baseline", **style)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    chip = f"{'part of ' * is_truncated}the usable qubits of {device.name}"
    count = format_count(len(registers), "register")
    caption = f"The placement of {name} on {chip}: {count}, in color."
    return [Figure(caption, render_svg(axes), is_wide=False)]


def _compute_positions(
    graph: nx.Graph, indices: Mapping[cirq.Qid, int]
) -> dict[cirq.Qid, tuple[float, float]]:
    if all(isinstance(qubit, cirq.GridQubit) for qubit in graph):
        return {qubit: (qubit.col, -qubit.row) for qubit in graph}
    positions: dict[cirq.Qid, tuple[float, float]] = {}
    left = 0.0
    for component in sorted(
        nx.connected_components(graph), key=lambda component: (-len(component), min(component))
    ):
        qubits = sorted(component)
        lattice = nx.relabel_nodes(graph.subgraph(qubits), indices)
        nodes = [indices[qubit] for qubit in qubits]
        if (points := _embed_rows(lattice, nodes)) is None:
            points = _embed_distances(nx.floyd_warshall_numpy(lattice, nodes))
        points[:, 0] += left - points[:, 0].min()
        positions |= dict(zip(qubits, map(tuple, points), strict=True))
        left = points[:, 0].max() + 2
    return positions


def _embed_rows(graph: nx.Graph, nodes: list[int]) -> np.ndarray | None:
    """Returns `[node, xy]` if the graph is a lattice that is numbered row by row, as IBM's are."""

    def get_step(a: int, b: int) -> complex:
        return b - a if abs(b - a) == 1 else 1j if b < a else -1j

    points = {nodes[0]: 0j}
    for a, b in nx.bfs_edges(graph, nodes[0]):
        points[b] = points[a] + get_step(a, b)
    is_consistent = all(points[b] - points[a] == get_step(a, b) for a, b in graph.edges)
    if not is_consistent or len(set(points.values())) < len(nodes):
        return None
    return np.array([(points[node].real, points[node].imag) for node in nodes])


def _embed_distances(distances: np.ndarray) -> np.ndarray:
    """Returns points `[node, xy]` that approximate `distances` `[node, node]`."""
    node_count = len(distances)
    if node_count < 3:
        return np.column_stack([np.arange(node_count), np.zeros(node_count)]).astype(float)
    # Starting from classical multidimensional scaling avoids folded local minima.
    centering = np.eye(node_count) - 1 / node_count
    start = np.linalg.eigh(-centering @ distances**2 @ centering)[1][:, :-3:-1]
    graph, distance_by_node = (
        nx.empty_graph(node_count),
        dict(enumerate(dict(enumerate(d)) for d in distances)),
    )
    positions = nx.kamada_kawai_layout(graph, dist=distance_by_node, pos=dict(enumerate(start)))
    return np.array([positions[i] for i in graph]) * distances.max() / 2


def plot_schedule(compiled: CompiledCircuit, name: str) -> list[Figure]:
    circuit, indices = compiled.circuit, compiled.device.indices
    if not (wires := _select_wires(compiled)):
        return []
    row_by_qubit = {qubit: row for row, qubit in enumerate(wires)}
    axes, moments = create_axes(height=1.0 + 0.3 * len(wires)), circuit[:_MAX_MOMENTS]
    for column, moment in enumerate(moments):
        ops = [op for op in moment if not row_by_qubit.keys().isdisjoint(op.qubits)]
        pairs = [
            op for op in ops if _is_two_qubit_gate(op) and row_by_qubit.keys() >= set(op.qubits)
        ]
        for op in ops:
            if not _is_two_qubit_gate(op):
                _draw_operation(
                    axes, column, [row_by_qubit[q] for q in op.qubits if q in row_by_qubit], op
                )
        # Gates of one moment are staggered, so that their lines do not merge.
        for shift, op in zip(np.linspace(-0.3, 0.3, len(pairs) + 2)[1:-1], pairs, strict=True):
            ends = [row_by_qubit[qubit] for qubit in op.qubits]
            axes.plot([column + shift] * 2, ends, "o-", color=ORANGE, ms=3.5, linewidth=1.2)
    axes.hlines(range(len(wires)), -1, len(moments), color="#c5ccd6", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(wires)), [f"qubit {indices[qubit]}" for qubit in wires])
    axes.set(xlabel="moment", xlim=(-1, len(moments)), ylim=(len(wires) - 0.5, -0.5))
    kinds = {f"{compiled.device.gates.two_qubit} gate": ORANGE} | _GATE_COLORS
    handles = [Patch(color=color, label=kind) for kind, color in kinds.items()]
    axes.figure.legend(
        handles=handles, loc="outside upper center", ncols=len(handles), frameon=False
    )
    caption = f"The native gates of {name}, as scheduled."
    if len(wires) < compiled.resources.qubits:
        caption += f" {len(wires)} of its {compiled.resources.qubits:,} qubits are drawn."
    if len(circuit) > _MAX_MOMENTS:
        caption += f" The first {_MAX_MOMENTS} of {len(circuit):,} moments are drawn."
    return [Figure(caption, render_svg(axes))]


def _select_wires(compiled: CompiledCircuit) -> list[cirq.Qid]:
    """Orders wires by logical qubit, which keeps each register contiguous."""
    placed = [compiled.placement[qubit] for qubit in sorted(compiled.placement)]
    used_qubits = compiled.circuit.all_qubits()
    return [q for q in dict.fromkeys([*placed, *sorted(used_qubits)]) if q in used_qubits][
        :_MAX_WIRES
    ]


def _draw_operation(axes: Axes, column: float, rows: list[int], op: cirq.Operation) -> None:
    kind = "Z rotation" if isinstance(op.gate, cirq.ZPowGate) else "one-qubit gate"
    color = _GATE_COLORS["measurement" if cirq.is_measurement(op) else kind]
    axes.bar([column] * len(rows), 0.5, 0.7, np.array(rows) - 0.25, color=color)


def _is_two_qubit_gate(op: cirq.Operation) -> bool:
    return len(op.qubits) == 2 and not isinstance(op.gate, cirq.MeasurementGate | cirq.WaitGate)
