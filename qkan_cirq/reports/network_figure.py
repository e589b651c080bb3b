"""A diagram of a network, with each edge's function drawn on it."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.formulas.extraction import Formulas, extract_formulas
from qkan_cirq.formulas.graph import Layer, select_strongest
from qkan_cirq.model.network import Network
from resource_estimator.reporting.fonts import add_fallback_fonts
from resource_estimator.reporting.plots import BLUE, GRAY, ORANGE, escape_label

_MAX_EDGE_COUNT = 64
_MAX_NODE_COUNT = 16
_MAX_UNSTAGGERED_EDGE_COUNT = 16
_MAX_LAYER_COUNT = 16
_MAX_LABEL_LENGTH = 28
# Lengths are in inches.
_BOX_SIZE, _BOX_PITCH, _LAYER_HEIGHT, _MIN_WIDTH, _CHARACTER_WIDTH = 0.5, 0.6, 2.9, 6.5, 0.075
_NODE_STYLE = {"boxstyle": "round", "facecolor": "white"}


def plot_network(model: Network | Formulas, data: ArrayLike | None = None) -> Figure:
    """Draws the inputs at the bottom, the outputs at the top, and each edge's function between.

    A box plots an edge against its feature, in the feature's units, or against its hidden node's
    sum. Stronger edges are darker. Pruned edges are omitted, and so are all but the strongest 64
    edges and 16 nodes of a layer, and all but the last 16 layers.

    Args:
        model: A network, or its `Formulas`, whose named functions then label their edges.
        data: For a network, the rows that set the ranges and strengths; see `extract_formulas`.

    Returns:
        A Matplotlib figure.
    """
    formulas = model if isinstance(model, Formulas) else extract_formulas(model, data)
    selections = _select_edges(formulas.layers)
    layers = formulas.layers[-len(selections) :]
    levels = [sorted({index for _, index in edges}) for edges in selections]
    levels.append(sorted({node for node, _ in selections[-1]}) or [0])
    labels = [
        [_label_input(layer, i) for i in level]
        for layer, level in zip(layers, levels, strict=False)
    ]
    labels.append([_shorten_label(formulas.outputs[node]) for node in levels[-1]])
    width = max(_MIN_WIDTH, *(_get_pitch(len(edges)) * (len(edges) + 1) for edges in selections))
    bottom, top = (_measure_labels(labels[side], width)[1] for side in (0, -1))
    height = bottom + _LAYER_HEIGHT * len(layers) + top + 0.4
    axes = Figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    axes.set(xlim=(0, width), ylim=(-bottom, height - bottom))
    axes.set_axis_off()

    positions = [
        dict(zip(level, _distribute_evenly(len(level), width), strict=True)) for level in levels
    ]
    for level, (xs, texts) in enumerate(zip(positions, labels, strict=True)):
        _draw_nodes(axes, list(xs.values()), level, texts, len(layers))
    first_index = len(formulas.layers) - len(layers)
    names = {(e.layer - first_index, e.node, e.input): e.function for e in formulas.named_edges}
    for level, (layer, edges) in enumerate(zip(layers, selections, strict=True)):
        y, is_staggered = level * _LAYER_HEIGHT, len(edges) > _MAX_UNSTAGGERED_EDGE_COUNT
        size = np.clip(0.75 * width / (len(edges) or 1), _BOX_SIZE, 2 * _BOX_SIZE)
        for rank, x in enumerate(_distribute_evenly(len(edges), width)):
            node, index = edges[rank]
            center = x, y + _LAYER_HEIGHT / 2 + is_staggered * (rank % 2 - 0.5) * _BOX_PITCH
            ends = (positions[level][index], y), (positions[level + 1][node], y + _LAYER_HEIGHT)
            strength = 0.15 + 0.85 * np.sqrt(layer.importance[node, index] / layer.importance.max())
            name = names.get((level, node, index))
            _draw_edge(axes, ends, center, size, layer.sample_edge(node, index), strength, name)
    shown_count = sum(map(len, selections))
    edge_count = sum(np.count_nonzero(layer.importance) for layer in formulas.layers)
    count = f"{shown_count} of {edge_count:,}" if shown_count < edge_count else f"{edge_count}"
    title = f"Edge functions ({count} edges); stronger edges are darker"
    axes.text(width / 2, height - bottom - 0.1, title, ha="center", va="top", fontsize=11)
    assert isinstance(axes.figure, Figure)
    add_fallback_fonts(axes.figure)
    return axes.figure


def _select_edges(layers: list[Layer]) -> list[list[tuple[int, int]]]:
    """Returns each layer's `(node, input)` in the order of the inputs, with no dangling node."""
    selections: list[list[tuple[int, int]]] = []
    nodes = select_strongest(layers[-1].importance.sum(axis=1), _MAX_NODE_COUNT)
    for layer in layers[::-1][:_MAX_LAYER_COUNT]:
        scores = np.zeros_like(layer.importance)
        scores[nodes] = layer.importance[nodes]
        edges = {(node, int(scores[node].argmax())) for node in nodes}
        inputs = {index for _, index in edges}
        for index in select_strongest(scores.sum(axis=0), None):
            if len(inputs) < _MAX_NODE_COUNT:
                inputs.add(index)
        edges |= {(int(scores[:, index].argmax()), index) for index in inputs}
        scores[:, [index not in inputs for index in range(scores.shape[1])]] = 0
        for flat_index in select_strongest(scores.ravel(), _MAX_EDGE_COUNT):
            if len(edges) < _MAX_EDGE_COUNT:
                edges.add(divmod(flat_index, scores.shape[1]))
        selections.insert(0, sorted(edges, key=lambda edge: edge[::-1]))
        nodes = sorted(inputs)
    return selections


def _get_pitch(edge_count: int) -> float:
    return _BOX_PITCH if edge_count <= _MAX_UNSTAGGERED_EDGE_COUNT else _BOX_PITCH / 2


def _distribute_evenly(count: int, width: float) -> list[float]:
    margin = _BOX_PITCH / 4
    return [margin + (index + 0.5) * (width - 2 * margin) / count for index in range(count)]


def _shorten_label(text: str) -> str:
    return escape_label(
        text if len(text) <= _MAX_LABEL_LENGTH else text[: _MAX_LABEL_LENGTH - 1] + "…"
    )


def _label_input(layer: Layer, index: int) -> str:
    operand, samples = layer.operands[index], layer.samples[:, index]
    low, high = operand.invert_inputs(np.array([samples.min(), samples.max()])).tolist()
    decimals = 2 - math.floor(math.log10(high / 2 - low / 2 or 1))
    low, high = (round(x, decimals) or round(x, decimals + 3) + 0.0 for x in (low, high))
    return f"{_shorten_label(operand.variable.name)}\n{low:.12g} to {high:.12g}"


def _measure_labels(labels: list[str], width: float) -> tuple[bool, float]:
    """Returns whether the labels must be vertical to fit, and their height."""
    length = _CHARACTER_WIDTH * max(
        (len(line) for label in labels for line in label.split("\n")), default=0
    )
    is_vertical = length * len(labels) > width
    return is_vertical, 0.3 + (length if is_vertical else 0.35)


def _draw_nodes(
    axes: Axes, xs: list[float], level: int, labels: list[str], layer_count: int
) -> None:
    y, is_hidden = level * _LAYER_HEIGHT, 0 < level < layer_count
    axes.plot(xs, [y] * len(xs), "o", color="black", markersize=7, zorder=4)
    is_vertical = not is_hidden and _measure_labels(labels, axes.get_xlim()[1])[0]
    for x, label in zip(xs, labels, strict=True):
        if is_hidden:
            axes.text(x, y, label, ha="center", va="center", fontsize=7, bbox=_NODE_STYLE, zorder=5)
        else:
            offset, alignment = (0.12, "bottom") if level else (-0.12, "top")
            axes.text(
                x,
                y + offset,
                label,
                ha="center",
                va=alignment,
                rotation=90 * is_vertical,
                fontsize=9,
            )


def _draw_edge(
    axes: Axes,
    ends: tuple[tuple[float, float], tuple[float, float]],
    center: tuple[float, float],
    size: float,
    curve: tuple[Floats, Floats],
    strength: float,
    name: str | None,
) -> None:
    (x, y), (start, end) = center, ends
    middle, reach = (start[1] + end[1]) / 2, size / 2 + abs(y - (start[1] + end[1]) / 2)
    path = np.array([start, (x, middle - reach), (x, middle + reach), end])
    axes.plot(*path.T, color="black", alpha=0.8 * strength, linewidth=0.4 + strength, zorder=1)
    corner = x - size / 2, y - size / 2
    axes.add_patch(Rectangle(corner, size, size, facecolor="white", edgecolor=GRAY, zorder=2))
    xs, ys = (
        origin + size * np.interp(values / 2, [values.min() / 2, values.max() / 2], [-0.42, 0.42])
        for origin, values in zip(center, curve, strict=True)
    )
    axes.plot(
        xs, ys, color=ORANGE if name else BLUE, alpha=strength, linewidth=1.5, zorder=3, gid="edge"
    )
    if name:
        background = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        axes.text(
            x,
            corner[1],
            name,
            ha="center",
            va="center",
            fontsize=4 + 5 * size,
            bbox=background,
            zorder=5,
        )
