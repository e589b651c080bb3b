"""Analysis of a grid: a loss per point, and a verdict per pair of points."""

import collections
import functools
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.experiments import statistics
from qkan_cirq.experiments.grid.definition import AXES, Grid
from qkan_cirq.experiments.grid.trial import HOLDOUT_FRACTION, Point, load_split, use_grid_keys
from qkan_cirq.experiments.plots import GREEN, PURPLE, create_figure, render_figure
from qkan_cirq.experiments.report import Analysis
from qkan_cirq.experiments.runner import Experiment, RecordLookup, TrialFailedError
from qkan_cirq.experiments.statistics import Ratio, SampleMean, Verdict, round_for_table
from qkan_cirq.scheme import BASELINE_NOTE, CLASSICAL_SIGN_NOTE
from resource_estimator.reporting.document import Cell, Figure, Table
from resource_estimator.reporting.plots import BLUE, GRAY, format_log_axis

_MAX_PLOTTED_COMPARISONS = 80
_IMPLIED_MITIGATION_NOTE = (
    "On a noisy device, balanced and rotation are always mitigated. Their calibration shots are "
    "additional."
)
_COLORS = {
    Verdict.LOWER: GREEN,
    Verdict.HIGHER: PURPLE,
    Verdict.EQUIVALENT: BLUE,
    Verdict.UNDECIDED: GRAY,
}


class Comparison(NamedTuple):
    """The loss of `point` divided by that of a baseline. `names` labels both, in that order."""

    point: Point
    names: tuple[str, str]
    log_ratios: Floats
    ratio: Ratio

    @property
    def verdict_text(self) -> str:
        lower = dict(zip((Verdict.LOWER, Verdict.HIGHER), self.names, strict=True))
        verdict = self.ratio.verdict
        return f"{lower[verdict]} lower" if verdict in lower else verdict.value


def build_grid_experiment(grid: Grid) -> Experiment:
    groups = collections.defaultdict(list)
    for point, baseline in grid.baselines.items():
        groups[baseline].append(point)
    trial_groups = [grid.list_trials(*points) for points in groups.values()]
    return Experiment(trial_groups, functools.partial(_analyze_with_failures, grid))


def _analyze_with_failures(grid: Grid, get_record: RecordLookup) -> Analysis:
    """Excludes each point with a failed seed, since its other seeds are a biased sample."""
    failures: dict[Point, dict[str, Cell]] = {}
    for trial in grid.list_trials(*grid.points):
        try:
            get_record(trial)
        except TrialFailedError as error:
            failures.setdefault(trial.point, {"seed": trial.seed, "cause": str(error)})
    analysis = Analysis()
    if points := tuple(point for point in grid.points if point not in failures):
        analysis = analyze_grid(attrs.evolve(grid, points=points), get_record, "grid")
    if not failures:
        return analysis
    rows = [point.get_cells(grid.varied_axes) | cells for point, cells in failures.items()]
    table = Table.from_records("Excluded points, with the first seed that failed", rows)
    return attrs.evolve(analysis, tables={"grid-failures": table, **analysis.tables})


def compare_points(grid: Grid, get_record: RecordLookup) -> list[Comparison]:
    pairs, axes = grid.pairs, [grid.compared_axis or ""]
    get_log_losses = functools.partial(_get_log_losses, grid, get_record)
    log_ratios = [get_log_losses(point) - get_log_losses(baseline) for point, baseline in pairs]
    ratios = statistics.estimate_ratios(log_ratios, grid.margin)
    return [
        Comparison(point, (point.format_label(axes), baseline.format_label(axes)), samples, ratio)
        for (point, baseline), samples, ratio in zip(pairs, log_ratios, ratios, strict=True)
    ]


def analyze_grid(grid: Grid, get_record: RecordLookup, stem: str) -> Analysis:
    losses = {point: _summarize_point(grid, get_record, point) for point in grid.points}
    title = f"Loss after training: geometric mean over {grid.seed_count} seeds, with 95% interval"
    tables = {f"{stem}-losses": Table.from_records(title, list(losses.values()))}
    if not (comparisons := compare_points(grid, get_record)):
        return Analysis(tables=tables, notes=_build_notes(grid))
    axis = grid.compared_axis
    rows = [_summarize_comparison(grid, c, losses[c.point]["version"]) for c in comparisons]
    title = f"Ratio of losses along {axis}, paired by seed, with Holm-adjusted p-values"
    counts = collections.Counter(comparison.verdict_text for comparison in comparisons)
    lead = (
        f"Comparisons of the loss along {axis}, with {grid.seed_count} seeds each: "
        f"{'; '.join(f'{verdict} in {count}' for verdict, count in counts.most_common())}."
    )
    method = (
        "Comparisons are paired t-tests on the logarithm of the loss. Equivalent means that two "
        f"one-sided tests put the ratio between 1/{grid.margin:g} and {grid.margin:g}. Holm's "
        f"method corrects each kind of test for all {len(rows)} comparisons, at the 5% level. "
        "The intervals are not corrected."
    )
    return Analysis(
        lead=[lead],
        tables={f"{stem}-comparisons": Table.from_records(title, rows)} | tables,
        figures={f"{stem}-comparisons": _plot_comparisons(grid, comparisons)},
        notes=[method, *_build_notes(grid)],
    )


def _get_log_losses(
    grid: Grid, get_record: RecordLookup, point: Point, key: str = "loss"
) -> Floats:
    losses = np.array([get_record(trial).outcome[key] for trial in grid.list_trials(point)])
    return np.log(np.maximum(losses, np.finfo(float).tiny))


def _summarize_point(grid: Grid, get_record: RecordLookup, point: Point) -> dict[str, Cell]:
    mean = SampleMean.from_samples(_get_log_losses(grid, get_record, point))
    exact_mean = _get_log_losses(grid, get_record, point, "exact_loss").mean()
    losses = map(round_for_table, np.exp([mean.value, *mean.interval, exact_mean]))
    cells = point.get_cells(grid.varied_axes)
    cells.update(zip(("loss", "low", "high", "exact loss"), losses, strict=True))
    if grid.has_classical_sign:  # A CSV file has no notes.
        cells["sign"] = point.scheme.readout.sign
    if grid.has_baseline_strategy:
        is_baseline = point.scheme.strategy.is_baseline
        cells["role"] = "baseline without entanglement" if is_baseline else "candidate"
    record = get_record(grid.list_trials(point)[0])
    cells.update({key: int(np.sum(record.outcome[key])) for key in ("executions", "shots")})
    return cells | {"version": record.package_version}


def _summarize_comparison(grid: Grid, comparison: Comparison, version: Cell) -> dict[str, Cell]:
    axes = [axis for axis in grid.varied_axes if axis != grid.compared_axis]
    columns = ("ratio", "low", "high", "p different", "p equivalent")
    return {
        **comparison.point.get_cells(axes),
        "ratio of": " / ".join(comparison.names),
        **dict(zip(columns, map(round_for_table, comparison.ratio), strict=True)),
        "verdict": comparison.verdict_text,
        "version": version,
    }


def _plot_comparisons(grid: Grid, comparisons: Sequence[Comparison]) -> Figure:
    plotted = comparisons[:_MAX_PLOTTED_COMPARISONS]
    names = {" / ".join(comparison.names) for comparison in plotted}
    axes = [axis for axis in grid.varied_axes if axis != grid.compared_axis or len(names) > 1]
    subject = min(names) if len(names) == 1 else f"each {grid.compared_axis} / the first"
    title = f"Loss after training: {subject}"
    figure, (panel,) = create_figure(title, height=0.22 * len(plotted) + 1.0)
    panel.axvspan(1 / grid.margin, grid.margin, color="#e6edf5", label="margin of equivalence")
    panel.axvline(1, color="black", linewidth=0.6)
    for row, comparison in enumerate(plotted):
        ratio, color = comparison.ratio, _COLORS[comparison.ratio.verdict]
        label = comparison.verdict_text if len(names) == 1 else ratio.verdict.value
        panel.hlines(row, ratio.low, ratio.high, color)
        panel.plot(ratio.value, row, "o", color=color, label=label.replace("$", r"\$"))
    labels = [comparison.point.format_label(axes) for comparison in plotted]
    panel.set_yticks(range(len(plotted)), labels, fontsize=9, parse_math=False)
    panel.set(xscale="log", ylim=(len(plotted) - 0.4, -0.6))
    low, high = panel.get_xlim()
    panel.set_xlim(min(low, 0.45), max(high, 2.2))
    format_log_axis(panel.xaxis)
    panel.set_xlabel(f"ratio of losses: geometric mean and 95% interval of {grid.seed_count} seeds")
    caption = "Colors give the verdict after Holm's correction for all comparisons."
    if len(plotted) < len(comparisons):
        caption += f" The first {len(plotted)} are plotted."
    return render_figure(figure, caption)


def _build_notes(grid: Grid) -> list[str]:
    fixed = grid.points[0].get_cells([axis for axis in AXES if axis not in grid.varied_axes])
    scored_rows = (
        "the 30 training points of the paper's task, which each seed resamples"
        if grid.data is None
        else f"the {HOLDOUT_FRACTION:.0%} of {grid.data.file} that is held out"
    )
    dataset = grid.data and load_split(grid.data)[0]
    strategies = {point.scheme.strategy for point in grid.points}
    loss_name = "cross-entropy" if dataset and dataset.task == "classify" else "MSE"
    return [
        *map(use_grid_keys, dataset.notes if dataset else ()),
        f"A grid's loss is the {loss_name} on {scored_rows}. It is measured with "
        "fresh shots on the training device. The exact loss is that of the same weights "
        "without circuits. Executions and shots are those of one run's gradient steps.",
        "Constant across the grid: "
        + ", ".join(f"{axis} = {value}" for axis, value in fixed.items() if value is not None)
        + ".",
        *([CLASSICAL_SIGN_NOTE] if grid.has_classical_sign else []),
        *([BASELINE_NOTE] if grid.has_baseline_strategy else []),
        *([_IMPLIED_MITIGATION_NOTE] if any(s.fills_chip for s in strategies) else []),
    ]
