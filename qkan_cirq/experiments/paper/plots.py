"""Figures 2 to 12."""

from collections.abc import Sequence
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes

from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.paper import published
from qkan_cirq.experiments.paper.digits import BASELINES, TEST_ROW_COUNT, DigitResults
from qkan_cirq.experiments.paper.protocol import RANDOM_START_MODELS, Model
from qkan_cirq.experiments.paper.regression import IDEAL, Condition, LossCurves, RegressionResults
from qkan_cirq.experiments.plots import GREEN, PURPLE, create_figure, render_figure
from qkan_cirq.experiments.statistics import STAR_THRESHOLDS
from resource_estimator.reporting.document import Figure
from resource_estimator.reporting.plots import BLUE, GRAY, ORANGE

# Color and legend label.
_STYLES: dict[str, tuple[str, str]] = {
    Model.ORIGINAL: (BLUE, "Original: a circuit per edge"),
    Model.TRANSFERRED: (ORANGE, "Red-T: merged, from an ideal Original"),
    Model.INDEPENDENT: (GREEN, "Red-I: merged, random start"),
    Model.CONTINUED: (PURPLE, "Red-T': merged, from the noisy Original"),
    "LinearSVC": (GRAY, "LinearSVC: classical, linear"),
    "Logistic": ("#c3c9d0", "Logistic: classical, linear"),
}


def plot_loss_curves(title: str, curves: LossCurves, run_name: str = "seeds") -> Figure:
    figure, panels = create_figure(title, len(curves))
    for panel, (name, by_model) in zip(panels, curves.items(), strict=True):
        for model, all_losses in by_model.items():
            losses, (color, label) = all_losses[: published.CURVE_RUN_COUNT], _STYLES[model]
            mean, deviation = losses.mean(axis=0), losses.std(axis=0, ddof=1)
            band = range(len(mean)), mean - deviation, mean + deviation
            panel.plot(mean, color=color, label=label)
            panel.fill_between(*band, color=color, alpha=0.15, linewidth=0)
        panel.set(title=name, xlabel="Adam step")
        panel.set_ylim(bottom=0)
    figure.supylabel("training MSE", fontsize="medium")
    caption = f"Lines: mean over {len(losses)} {run_name}. Bands: one standard deviation."
    return _render_with_key(figure, caption)


def plot_final_losses(title: str, curves: LossCurves) -> Figure:
    """Plots every third configuration."""
    plotted = list(curves.items())[::3]
    figure, panels = create_figure(title, len(plotted), height=3.2)
    for panel, (name, by_model) in zip(panels, plotted, strict=True):
        for position, (model, losses) in enumerate(by_model.items()):
            _draw_box(panel, position, losses[:, -1], *_STYLES[model])
        panel.set_xticks(range(len(by_model)), list(by_model))
        panel.set_title(name)
        panel.set_ylim(bottom=0)
    panels[0].set_ylabel("training MSE after the last step")
    return _render_with_key(figure, "Boxes: quartiles and median. Dots: single seeds.")


def plot_p_values(results: RegressionResults, conditions: Sequence[Condition]) -> Figure:
    title = "Figure 7: Original against merged (Red-I), Wilcoxon test of the final losses"
    figure, (panel,) = create_figure(title, height=3.4)
    for index, (condition, color) in enumerate(zip(conditions, (BLUE, ORANGE, GREEN), strict=True)):
        tests = results.compare_models(condition, *RANDOM_START_MODELS)
        positions = np.arange(len(tests)) + (index - 1) * 0.28
        heights = [-np.log10(test.p) for test in tests]
        bars = panel.bar(positions, heights, 0.26, color=color, label=condition.name)
        panel.bar_label(bars, [test.stars for test in tests], fontsize=8)
    levels = [1.0, *(level for level in STAR_THRESHOLDS.values() if level < 1)]
    for level in levels[1:]:
        panel.axhline(-np.log10(level), color=GRAY, linestyle="--", linewidth=0.8)
    panel.set_yticks(-np.log10(levels), [f"{level:g}" for level in levels])
    panel.set_ylabel("p-value (taller: more significant)")
    _label_networks(panel, results.scope.configurations)
    return _render_with_key(figure, "A bar below the lowest dashed line is not significant (n.s.).")


def plot_significance(results: RegressionResults, conditions: Sequence[Condition]) -> Figure:
    title = "Figure 8: Wilcoxon tests of the final losses, for each pair of models"
    figure, panels = create_figure(title, len(conditions), max_columns=1, height=1.7)
    pairs = list(published.TABLE_3)
    for panel, condition in zip(panels, conditions, strict=True):
        tests = [results.compare_models(condition, *pair) for pair in pairs]
        levels = np.array([[list(STAR_THRESHOLDS).index(t.stars) for t in row] for row in tests])
        panel.imshow(levels, cmap="Blues_r", vmin=-0.5, vmax=3.2, aspect="auto")
        for (row, column), level in np.ndenumerate(levels):
            test = tests[row][column]
            text = f"{test.stars} {pairs[row][test.d > 0]}" if test.is_significant else test.stars
            color = "white" if level < 2 else "black"
            panel.text(column, row, text, ha="center", va="center", c=color, size=9)
        panel.set_yticks(range(len(pairs)), [" vs ".join(pair) for pair in pairs])
        panel.set(title=condition.name, xticks=[])
    _label_networks(panels[-1], results.scope.configurations)
    return _render_with_key(
        figure,
        "*** p < 0.001, ** p < 0.01, * p < 0.05, n.s. not significant; the name is that of the "
        "model with the lower loss. Original has a circuit per edge. Red-I is merged from a random "
        "start, and Red-T is merged from an ideally trained Original.",
    )


def plot_digit_losses(results: DigitResults) -> Figure:
    losses = results.get_metric(RANDOM_START_MODELS, "losses").swapaxes(0, 1)
    by_model = (dict(zip(RANDOM_START_MODELS, values, strict=True)) for values in losses)
    curves = dict(zip(results.network_names, by_model, strict=True))
    title = "Figure 9: ten digits, mean loss of the ten one-against-all networks, without noise"
    return plot_loss_curves(title, curves, "training splits")


def plot_accuracies(results: DigitResults) -> Figure:
    figure, (panel,) = create_figure("Figure 10: ten digits, test accuracy", height=3.4)
    for index, model in enumerate([*RANDOM_START_MODELS, *BASELINES]):
        accuracies, (color, label) = results.get_metric([model], "accuracy")[0], _STYLES[model]
        positions = np.arange(len(accuracies)) + (index - 1.5) * 0.2
        means, deviations = accuracies.mean(axis=1), accuracies.std(axis=1, ddof=1)
        panel.bar(positions, means, 0.19, yerr=deviations, color=color, label=label)
    panel.axhline(0.1, color="black", linestyle="--", linewidth=0.8, label="chance")
    panel.set(ylabel=f"accuracy on {TEST_ROW_COUNT} test images", ylim=(0, 1))
    _label_networks(panel, results.network_names)
    return _render_with_key(
        figure,
        f"Mean and one standard deviation over {results.scope.split_count} training splits. "
        "A network and the adjacent linear models use the same n principal components.",
    )


def plot_accuracy_by_digit(results: DigitResults) -> Figure:
    title = "Figure 11: ten digits, test accuracy for each digit, in percent"
    figure, panels = create_figure(title, len(results.network_names), height=3.8, sharey=True)
    percentages = 100 * results.get_metric(RANDOM_START_MODELS, "by_digit").mean(axis=2)
    percentages = np.moveaxis(percentages, 0, -1)
    for panel, name, values in zip(panels, results.network_names, percentages, strict=True):
        panel.imshow(values, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        for (digit, column), value in np.ndenumerate(values):
            color = "white" if value > 60 else "black"
            panel.text(column, digit, f"{value:.0f}", ha="center", va="center", color=color)
        panel.set_xticks([0, 1], ["Original\n(per edge)", "Red-I\n(merged)"])
        panel.set(title=name, yticks=range(10))
    panels[0].set_ylabel("digit")
    return _render_with_key(
        figure,
        f"Mean over {results.scope.split_count} training splits. With {TEST_ROW_COUNT} test "
        "images in total, each cell has very few samples.",
    )


def plot_loss_differences(results: RegressionResults) -> Figure:
    title = "Figure 12: merged (Red-I) minus Original, seed by seed, without noise"
    figure, (panel,) = create_figure(title, height=3.4)
    original, merged = (results.get_final_losses(IDEAL, model) for model in RANDOM_START_MODELS)
    for position, differences in enumerate(merged - original):
        _draw_box(panel, position, differences, GREEN)
    panel.axhline(0, color=PURPLE, linestyle="--", label="no difference")
    panel.set_ylabel("difference in final MSE (below 0: merged lower)")
    _label_networks(panel, results.scope.configurations)
    return _render_with_key(
        figure, "Boxes: quartiles and median. Dots: single seeds, with independent random starts."
    )


def _draw_box(panel: Axes, position: int, values: Floats, color: str, label: str = "") -> None:
    style: dict[str, Any] = {f"{part}props": {"color": color} for part in ("box", "whisker", "cap")}
    style["medianprops"] = {"color": "black"}
    panel.boxplot(values, positions=[position], widths=0.6, showfliers=False, **style)
    jitter = np.linspace(-0.2, 0.2, len(values))
    panel.plot(position + jitter, values, ".", color=color, alpha=0.7, label=label)


def _label_networks(panel: Axes, names: Sequence[object]) -> None:
    panel.set_xticks(range(len(names)), [str(name).replace(" ", "\n") for name in names])


def _render_with_key(figure: matplotlib.figure.Figure, caption: str) -> Figure:
    key = "[n,n,1] d: n inputs, n hidden nodes, one output, and edges of Chebyshev degree d."
    return render_figure(figure, f"{caption} {key}")
