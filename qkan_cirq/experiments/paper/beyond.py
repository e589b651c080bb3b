"""The comparison that the paper leaves open: equal total shots, measured signs, device noise."""

import collections
import functools
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.grid.analysis import Comparison, analyze_grid, compare_points
from qkan_cirq.experiments.grid.definition import Grid, load_grid
from qkan_cirq.experiments.paper.claims import format_count
from qkan_cirq.experiments.paper.protocol import QUICK_SCOPE, Scope
from qkan_cirq.experiments.report import Analysis, Claim
from qkan_cirq.experiments.runner import Experiment, RecordLookup
from qkan_cirq.experiments.statistics import Ratio, Verdict, estimate_ratios, round_for_table
from resource_estimator.reporting.document import Table

GRID_FILE = Path(__file__).with_name("beyond.toml")

_SETTING_AXES = ("gradient", "device", "prep", "shots_per_edge")
_LEAD = (
    "Beyond the paper, merged and sequential circuits train through the ordinary trainer, gate by "
    "gate, with measured signs and equal total shots. The device all-to-all has shot noise alone."
)


def build_experiment(scope: Scope) -> Experiment:
    grid = load_grid(GRID_FILE)
    if scope is QUICK_SCOPE:
        points = tuple(point for point in grid.points if point.width <= 4)
        grid = attrs.evolve(grid, points=points).reduce_for_quick_run()
    # One group, since the trends and claims combine all points.
    return Experiment([grid.list_trials(*grid.points)], functools.partial(_analyze_results, grid))


def _analyze_results(grid: Grid, get_record: RecordLookup) -> Analysis:
    analysis = analyze_grid(grid, get_record, "beyond")
    comparisons = compare_points(grid, get_record)
    by_setting = collections.defaultdict(list)
    for comparison in comparisons:
        by_setting[comparison.point.format_label(_SETTING_AXES)].append(comparison)
    trends = estimate_ratios([_fit_trends(series) for series in by_setting.values()], grid.margin)
    table = Table(
        "The factor by which merged / sequential grows as the width doubles, with its 95% interval",
        ["setting", "factor", "low", "high", "p, Holm-adjusted"],
        [
            (setting, *map(round_for_table, trend[:4]))
            for setting, trend in zip(by_setting, trends, strict=True)
        ],
    )
    widest = [series[-1] for series in by_setting.values()]
    return attrs.evolve(
        analysis,
        lead=[_LEAD, *analysis.lead],
        claims=[_check_devices(comparisons), _check_spsa(list(zip(widest, trends, strict=True)))],
        tables={**analysis.tables, "beyond-trends": table},
    )


def _fit_trends(series: Sequence[Comparison]) -> Floats:
    """Returns the gradient of the log ratio with respect to log2(width), `[seed]`."""
    doublings = np.log2([comparison.point.width for comparison in series])
    return np.polyfit(doublings, [comparison.log_ratios for comparison in series], 1)[0]


def _check_devices(comparisons: Sequence[Comparison]) -> Claim:
    noisy = (c for c in comparisons if not c.point.loaded_device.calibration.is_noiseless)
    verdicts = [comparison.ratio.verdict for comparison in noisy]
    difference_counts = [verdicts.count(verdict) for verdict in (Verdict.LOWER, Verdict.HIGHER)]
    return Claim(
        statement="On current devices, merged and sequential circuits should train equally well.",
        published="a prediction",
        ours=f"equivalent in {format_count(v is Verdict.EQUIVALENT for v in verdicts)}; "
        "merged lower in {}, sequential lower in {}".format(*difference_counts),
        rule="no comparison under the simulated noise of Willow or Torino shows a difference",
        holds=not any(difference_counts),
    )


def _check_spsa(widest: Sequence[tuple[Comparison, Ratio]]) -> Claim:
    is_merged_worse = [
        last.ratio.verdict is Verdict.HIGHER and trend.value > 1 and trend.is_significant
        for last, trend in widest
        if last.point.gradient == "spsa" and last.point.loaded_device.calibration.is_noiseless
    ]
    return Claim(
        statement="Under SPSA at equal shots, merged falls behind as the width grows.",
        published="reported by the paper's later version",
        ours=f"at {format_count(is_merged_worse)} budgets",
        rule="under shots alone, at some budget, the ratio grows and merged ends higher",
        holds=any(is_merged_worse),
    )
