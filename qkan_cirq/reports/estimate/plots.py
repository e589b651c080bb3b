"""The plots of an estimate and of a study."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib.figure
import matplotlib.ticker
import numpy as np
from matplotlib.axes import Axes

from noise_models.errors import InputError
from qkan_cirq.estimation.candidates import Advice, Candidate
from qkan_cirq.estimation.comparison import Estimate
from qkan_cirq.estimation.paper_counts import compute_paper_counts
from qkan_cirq.estimation.studies import Study, list_estimates
from qkan_cirq.reports.estimate import labels
from qkan_cirq.reports.predictions import list_budget_entries
from qkan_cirq.scheme import Strategy
from resource_estimator.costs.cost_model import Cost
from resource_estimator.io.files import StrPath
from resource_estimator.reporting import plots
from resource_estimator.reporting.circuit_plots import plot_placement, plot_schedule
from resource_estimator.reporting.document import Figure
from resource_estimator.reporting.formatting import format_count, format_number
from resource_estimator.reporting.plots import BLUE, GRAY, NARROW_WIDTH, ORANGE, render_svg

# Markers differ as well as colors, for print in gray.
_STYLES: dict[Strategy, dict[str, Any]] = {
    Strategy.MERGED: {"color": BLUE, "marker": "o"},
    Strategy.SEQUENTIAL: {"color": ORANGE, "marker": "^"},
    Strategy.PARALLEL: {"color": "#2e8b57", "marker": "v"},
    Strategy.BALANCED: {"color": "#9b3fb5", "marker": "D"},
    Strategy.ROTATION: {"color": GRAY, "marker": "s"},
}
_STAR: dict[str, Any] = {"marker": "*", "ms": 16, "mfc": "#ffd21f", "mec": "black", "ls": ""}
_DEVICE_COLORS = ("black", "#9b3fb5", "#2e8b57", "#c1121f")
_MIN_AXIS_RATIO = 3
_LINE_STYLES = ("-", "--", "-.", ":")


def plot_estimate(
    result: Estimate | Study, path: StrPath | None = None
) -> matplotlib.figure.Figure:
    """Plots an estimate's error against cost, or the scaling of a study's resources.

    Args:
        result: The return value of `estimate` or `estimate_study`.
        path: A .pdf, .png or .svg file to write or replace.

    Returns:
        The Matplotlib figure.

    Raises:
        InputError: If `path` is invalid, or no scheme has a forecast at finite shots.
    """
    estimates = list_estimates(result)
    axes = _plot_scaling(estimates) if isinstance(result, Study) else _plot_error_curves(result)
    if axes is None:
        raise InputError("Nothing to plot: no scheme has an error forecast at finite shots.")
    if path is not None:
        plots.save_figure(axes.figure.figure, path)
    return axes.figure.figure


def list_lead_figures(result: Estimate | Study) -> list[Figure]:
    if isinstance(result, Study):
        caption = "The largest circuit, the error and the cost of the data set, by network."
        return [Figure(caption, render_svg(_plot_scaling(result.estimates)))]
    figures, featured = [], result.featured
    if axes := _plot_error_curves(result):
        caption = "Error against cost as the shots grow. Each curve levels off at its device bias."
        figures.append(Figure(caption, render_svg(axes), is_wide=False))
    if (largest := featured.largest_template) and featured.device.graph:
        figures += plot_placement(largest.compiled, labels.format_name(featured))
    return figures


def list_detail_figures(result: Estimate, details: bool) -> list[Figure]:
    featured = result.featured
    figures = [_plot_sizes(result, details)]
    if largest := featured.largest_template:
        name, unit = labels.format_name(featured), largest.repeated_unit
        if featured.advice:
            figures.append(_plot_budget(result, featured.advice))
        subject = "the largest circuit" if unit is largest else "one register"
        figures += plot_schedule(unit.compiled, f"{subject} of {name}")
    return figures


def _plot_error_curves(result: Estimate) -> Axes | None:
    advised = [
        (entry, advice)
        for entry in labels.list_entries(result)
        if (advice := entry.candidate.advice) and advice.cost.shots
    ]
    if not advised:
        return None
    axes, goal = plots.create_axes(NARROW_WIDTH, 4.4), result.goal
    unit, get_cost = _select_cost_axis([advice for _, advice in advised])
    line_styles = {strategy: itertools.cycle(_LINE_STYLES) for strategy in Strategy}
    for entry, advice in advised:
        curve, strategy = advice.compute_curve(), entry.candidate.scheme.strategy
        axes.plot(
            [get_cost(point.cost) for point in curve],
            [point.error for point in curve],
            label=_format_legend(entry.label, entry.candidate, len(result.comparisons) > 1),
            linestyle=next(line_styles[strategy]),
            linewidth=2.6 if entry.is_recommended else 1.2,
            ms=4,
            markevery=2,
            **_STYLES[strategy],
        )
        if entry.is_recommended:
            point = get_cost(advice.cost), advice.error.total
            axes.plot(*point, label="recommended", zorder=3, **_STAR)
    limit_style: dict[str, Any] = {"color": "black", "linewidth": 0.8, "zorder": 1}
    if goal.precision:
        axes.axhline(goal.precision, linestyle=":", label="precision", **limit_style)
    if limit := (goal.max_cost if "USD" in unit else goal.max_time):
        axes.axvline(limit, linestyle="--", label="budget", **limit_style)
    rows = format_count(result.row_count, "row")
    _format_log_axes(axes, f"{unit} for {rows}", "RMS error of the outputs")
    _add_legend(axes, 2)
    return axes


def _plot_scaling(estimates: Sequence[Estimate]) -> Axes:
    """Plots against the degree if the shape is fixed, and otherwise a line for each degree."""
    networks = [each.sample.network for each in estimates]
    is_by_degree = len({network.shape for network in networks}) == 1
    has_degrees = not is_by_degree and len({network.degree for network in networks}) > 1
    degrees = sorted({network.degree for network in networks})
    series = collections.defaultdict[tuple[str, int], list[tuple[int, Candidate]]](list)
    styles = {}
    for result, network in zip(estimates, networks, strict=True):
        x = network.degree if is_by_degree else sum(layer.size for layer in network.coefficients)
        for name, candidate, style in _list_series(result):
            series[name, network.degree * has_degrees].append((x, candidate))
            styles[name] = style
    advised = [c.advice for points in series.values() for _, c in points if c.advice]
    unit, get_cost = _select_cost_axis(advised)
    figure = matplotlib.figure.Figure(figsize=(9.5, 6), layout="constrained")
    panels = list(figure.subplots(2, 3, sharex=True).flat)
    for (name, degree), points in series.items():
        xs, candidates = zip(*sorted(points, key=lambda point: point[0]), strict=True)
        values = np.array([_list_metrics(candidate, get_cost) for candidate in candidates])
        values[values <= 0] = np.nan  # A logarithmic axis cannot show them.
        index = degrees.index(degree) if has_degrees else 0
        style = styles[name] | {"ls": _LINE_STYLES[index % len(_LINE_STYLES)], "linewidth": 1.2}
        label = f"{name}, degree {degree}" if has_degrees else name
        for axes, column in zip(panels, values.T, strict=True):
            axes.plot(xs, column, label=label, **style)
    titles = "qubits", "CNOTs", "depth", "executions per row", "RMS error", unit
    for index, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        if not any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
            axes.set_ylim(1, 10)
        x_label = "" if index < 3 else "degree" if is_by_degree else "coefficients"
        _format_log_axes(axes, x_label, title, is_x_linear=is_by_degree)
    _add_legend(panels[0], min(4, len(degrees)) if has_degrees else 4)
    return panels[0]


def _list_series(result: Estimate) -> Iterator[tuple[str, Candidate, dict[str, Any]]]:
    """Yields a label, candidate and style for each device's recommendation, and each reference."""
    has_device = len(result.comparisons) > 1
    for comparison, color in zip(result.comparisons, itertools.cycle(_DEVICE_COLORS)):
        if best := comparison.recommended:
            style = _STAR | {"ms": 11, "color": color, "mec": color, "zorder": 3}
            yield _format_legend("recommended", best, has_device), best, style
    for candidate in result.main_comparison.references:
        label = _format_legend(labels.format_label(candidate), candidate, has_device)
        yield label, candidate, _STYLES[candidate.scheme.strategy] | {"ms": 4}


def _list_metrics(candidate: Candidate, get_cost: Callable[[Cost], float]) -> list[float]:
    largest, advice = candidate.largest_template, candidate.advice
    gates = (largest.resources.cnots, largest.resources.depth) if largest else (np.nan, np.nan)
    outcome = (advice.error.total, get_cost(advice.cost)) if advice else (np.nan, np.nan)
    return [float(candidate.qubits), *gates, candidate.plan.execution_count, *outcome]


def _plot_sizes(result: Estimate, details: bool) -> Figure:
    axes, network = plots.create_axes(NARROW_WIDTH, 4.0), result.sample.network
    comparison = result.main_comparison
    device = comparison.cost_model.device
    entries = [entry for entry in labels.list_entries(result) if entry.candidate.device is device]
    strategies = {entry.candidate.scheme.strategy for entry in entries}
    for candidate in comparison.candidates if details else ():
        if (strategy := candidate.scheme.strategy) not in strategies:
            strategies.add(strategy)
            entries.append(labels.Entry(strategy, candidate, False))
    for label, candidate, is_recommended in entries:
        counts = np.maximum((candidate.qubits, candidate.plan.execution_count), 1)
        label = _format_legend(label, candidate) + " (not compiled)" * (not candidate.fits)
        if is_recommended:
            axes.plot(*counts, label="recommended", **_STAR)[0].set_markersize(24)
        style: dict[str, Any] = _STYLES[candidate.scheme.strategy] | {"ls": "", "ms": 6}
        if candidate.is_baseline:  # It often coincides with the recommendation.
            style |= {"ms": 22, "fillstyle": "none"}
        axes.plot(*counts, label=label, **style)
    shape, degree = network.shape, network.degree
    if paper := [c for s in sorted(strategies) if (c := compute_paper_counts(shape, degree, s))]:
        axes.plot(*np.maximum(paper, 1).T, "x", color="black", ms=7, label="the paper's count")
    axes.margins(0.12)
    _format_log_axes(axes, "qubits of the largest circuit", "executions per row")
    _add_legend(axes, 2)
    caption = f"Qubits against executions on {device.name}. The paper counts no ancilla."
    return Figure(caption, render_svg(axes), is_wide=False)


def _plot_budget(result: Estimate, advice: Advice) -> Figure:
    error = advice.error
    caption, bars = f"The error budget of {labels.format_name(advice.candidate)}.", {}
    if result.budget:
        entries = list_budget_entries(result.budget)[1:-2]
        bars = {label: value * (value > 1e-6 * error.total) for _, label, value in entries}
        caption += " Each cause is simulated alone. Biases have signs, so they need not add up."
    bars = {"shots": error.shot_noise, **bars, "all device noise": error.bias, "total": error.total}
    axes = plots.create_axes(NARROW_WIDTH, 0.8 + 0.4 * len(bars))
    drawn = axes.barh(list(bars), list(bars.values()), color=[BLUE] * (len(bars) - 2) + [GRAY] * 2)
    axes.bar_label(drawn, [format_number(value) for value in bars.values()], padding=3)
    axes.invert_yaxis()
    axes.set(xlabel="RMS error of the outputs")
    return Figure(caption, render_svg(axes), is_wide=False)


def _select_cost_axis(advised: Sequence[Advice]) -> tuple[str, Callable[[Cost], float]]:
    """Selects the price if every plan has one, and otherwise the time."""
    if advised and all(advice.cost.usd for advice in advised):
        return "price (USD)", lambda cost: cost.usd or 0.0
    return "device time (s)", lambda cost: cost.seconds


def _format_legend(label: str, candidate: Candidate, has_device: bool = False) -> str:
    label = label.replace(labels.BASELINE_MARKER, " (baseline)")
    label = label.replace(labels.CLASSICAL_SIGN_MARKER, " (classical sign)")
    return f"{label} on {plots.escape_label(candidate.device.name[:24])}" if has_device else label


def _format_log_axes(axes: Axes, x_label: str, y_label: str, is_x_linear: bool = False) -> None:
    axes.set(
        xlabel=x_label, ylabel=y_label, xscale="linear" if is_x_linear else "log", yscale="log"
    )
    if is_x_linear:
        axes.xaxis.set_major_locator(matplotlib.ticker.MaxNLocator(integer=True))
    else:
        plots.format_log_axis(axes.xaxis)
    low, high = axes.get_ylim()
    padding = max(1, _MIN_AXIS_RATIO * low / high) ** 0.5  # A narrow range magnifies noise.
    axes.set_ylim(low / padding, high * padding)
    plots.format_log_axis(axes.yaxis)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6eaef")


def _add_legend(axes: Axes, column_count: int) -> None:
    handles, names = axes.get_legend_handles_labels()
    legend = axes.figure.legend(
        handles, names, loc="outside lower center", ncols=column_count, frameon=False, fontsize=9
    )
    for handle in legend.legend_handles:
        handle.set(markersize=min(handle.get_markersize(), 12))  # type: ignore[union-attr]
