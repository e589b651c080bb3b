"""The notebook view of a training run, which lacks the data that the full report scores."""

from qkan_cirq.reports.training_figure import training_figure
from qkan_cirq.training.result import Training
from resource_estimator.reporting.document import Cell, Document, Figure, Table
from resource_estimator.reporting.plots import render_svg


def build_training_overview(result: Training) -> Document:
    network, title = result.network, "Training on exact sums"
    record: dict[str, Cell] = {
        "shape": str(list(network.shape)),
        "degree": network.degree,
        "steps": len(result.losses),
        "kept step": result.kept_step,
        "weight decay": result.weight_decay,
        f"loss ({result.loss_kind})": result.loss,
    }
    if result.scheme and result.device:
        title = f"Training on {result.device.name} ({result.scheme.options})"
        record["with exact sums"] = result.ideal_loss
        record |= {"executions": result.cost.executions, "shots": result.cost.shots}
    svg = render_svg(training_figure(result).axes[0])
    return Document(
        title=title,
        tables=[Table.from_records("", [record])],
        figures=[Figure("The loss by step, and the learned edge functions.", svg)],
        notes=result.notes,
    )
