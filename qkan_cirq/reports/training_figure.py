"""A figure of a training run: its loss, and the learned edge functions."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noise_models.errors import InputError
from qkan_cirq.reports.network_figure import plot_network
from qkan_cirq.training.result import Training
from resource_estimator.reporting.plots import BLUE, ORANGE

_LOSS_HEIGHT_INCHES = 2.9


def training_figure(result: Training) -> Figure:
    """Plots the loss by step, above the diagram of `plot_network`.

    Args:
        result: The result of `train`.

    Returns:
        A Matplotlib figure.
    """
    if not isinstance(result, Training):
        raise InputError(
            f"`result` must be a Training, got {result!r:.80}. For a Network, call plot_network."
        )
    figure = plot_network(result.network)
    width, diagram_height = figure.get_size_inches()
    figure.set_figheight(height := diagram_height + _LOSS_HEIGHT_INCHES)
    figure.axes[0].set_position((0, 0, 1, diagram_height / height))
    bottom, top = (diagram_height + 0.6) / height, 1 - 0.2 / height
    grid = figure.add_gridspec(left=1 / width, right=1 - 0.3 / width, bottom=bottom, top=top)
    _plot_loss(figure.add_subplot(grid[0]), result)
    return figure


def _plot_loss(axes: Axes, result: Training) -> None:
    kind = "exact" if result.scheme is None else "measured"
    axes.plot(result.losses, color=BLUE, linewidth=1, label=f"training batch, {kind}")
    if losses := result.validation_losses:
        axes.plot(list(losses), list(losses.values()), ".-", color=ORANGE, label="validation rows")
    if result.losses.min() > 0:
        axes.set_yscale("log")
    axes.set(xlabel="step", ylabel=f"loss ({result.loss_kind})")
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
