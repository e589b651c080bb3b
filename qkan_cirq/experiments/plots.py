"""Multi-panel figures with a shared title and legend."""

import math

import matplotlib.figure
from matplotlib.axes import Axes

from resource_estimator.reporting.document import Figure
from resource_estimator.reporting.plots import render_svg

GREEN, PURPLE = "#1b9e77", "#a23b8c"

_PAGE_WIDTH_INCHES = 11.0


def create_figure(
    title: str, count: int = 1, *, max_columns: int = 5, height: float = 2.7, sharey: bool = False
) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    """Creates a page-wide figure of `count` panels, each `height` inches high."""
    column_count = min(max_columns, count)
    row_count = math.ceil(count / column_count)
    size = _PAGE_WIDTH_INCHES, row_count * height + 0.9
    figure = matplotlib.figure.Figure(size, layout="constrained")
    figure.suptitle(title, fontweight="bold", parse_math=False)
    panels = list(figure.subplots(row_count, column_count, squeeze=False, sharey=sharey).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    for unused_panel in panels[count:]:
        unused_panel.remove()
    return figure, panels[:count]


def render_figure(figure: matplotlib.figure.Figure, caption: str) -> Figure:
    """Adds one legend for all panels, and renders SVG. The title is prepended to `caption`."""
    handles = {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if handles:
        ncols = 2 if len(handles) == 4 else 3
        figure.legend(
            handles.values(), handles, frameon=False, loc="outside lower center", ncols=ncols
        )
    return Figure(f"{figure.get_suptitle()}. {caption}", render_svg(figure.axes[0]))
