"""The report of a training run. The keys of its records and of `data` are the JSON schema."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.execution.usage import Usage
from qkan_cirq.model.network import Network
from qkan_cirq.model.scores import Score, compute_scores, validate_targets
from qkan_cirq.training.dataset import Dataset
from qkan_cirq.training.result import Training
from qkan_cirq.training.targets import encode_targets
from resource_estimator.reporting.document import Document, Figure, Table

if TYPE_CHECKING:
    from qkan_cirq.execution.predictions import Predictions

_BASELINE = "constant guess"


def build_training_document(
    result: Training,
    training: Dataset,
    scored: Dataset,
    measured: Predictions | None,
    *,
    model_path: str,
    figures: Sequence[Figure] = (),
) -> Document:
    """`scored` is the held-out data, or `training` itself; `measured` is its run on the backend."""
    network, title = result.network, "Training on exact sums"
    outputs = {"exact": network.predict(scored.data)}
    costs = {
        "gradient_steps": result.cost,
        "validation": result.validation_cost,
        "calibration": result.calibration_cost,
        "final_scores": result.scoring_cost,
    }
    execution: dict[str, object] = {"engine": result.engine, "device": None, "sign": None}
    if measured is not None:
        outputs = {"measured": measured.predictions, **outputs}
        costs["final_scores"] += Usage(measured.executions, measured.total_shots)
    scheme = result.scheme
    if scheme and result.device:
        device = result.device.name
        execution |= {"device": device, "sign": scheme.readout.sign, **scheme.to_record()}
        title = f"Training on {device} ({scheme.options})"
    scores = _compute_scores(network, outputs, scored, training)
    if execution["sign"] == "classical":  # CSV has no notes, and must carry the label too.
        for record in scores:
            record["sign"] = "classical" if record["outputs"] == "measured" else None
    notes = [*training.notes, *result.notes]
    held_out_count, subject = 0, "the training rows; none were held out"
    if scored is not training:
        held_out_count, subject = len(scored.data), f"{len(scored.data):,} held-out rows"
        notes += network.format_data_notes(scored.data, "Held-out")
    tables = [Table.from_records(f"Scores on {subject}", scores)]
    if scheme:
        rows = [(k.replace("_", " "), c.executions, c.shots) for k, c in costs.items()]
        tables.append(Table("Cost", ["purpose", "executions", "shots"], [r for r in rows if r[1]]))
    data = execution | {
        "model": model_path,
        "task": training.task,
        "shape": network.shape,
        "degree": network.degree,
        "features": network.features,
        "labels": network.labels,
        "training_rows": len(training.data),
        "held_out_rows": held_out_count,
        "scores": scores,
        "steps": len(result.losses),
        "kept_step": result.kept_step,
        "weight_decay": result.weight_decay,
        "loss_kind": result.loss_kind,
        "loss": result.loss,
        "ideal_loss": result.ideal_loss,
        "executions": result.cost.executions,
        "total_shots": result.cost.shots,
        "costs": {k: {"executions": c.executions, "shots": c.shots} for k, c in costs.items()},
        "notes": notes,
        "validation_losses": result.validation_losses,
        "losses": result.losses.tolist(),
    }
    lead = [_format_summary(result, len(training.data), model_path)]
    return Document(title=title, lead=lead, tables=tables, figures=figures, notes=notes, data=data)


def _compute_scores(
    network: Network, outputs: Mapping[str, Floats], scored: Dataset, training: Dataset
) -> list[Score]:
    """One record per target and named output array, and for the best constant predictor."""
    row_count, encoded = len(scored.data), encode_targets(network, training.targets)
    # The mean of a classifier's encoded targets selects the most frequent label.
    baseline = np.tile(encoded.mean(axis=0), (row_count, 1))
    columns = dict(zip(scored.target_names, scored.targets.reshape(row_count, -1).T, strict=True))
    targets = validate_targets(network, columns, row_count)
    return compute_scores(network, {**outputs, _BASELINE: baseline}, targets)


def _format_summary(result: Training, row_count: int, model_path: str) -> str:
    network, step_count = result.network, len(result.losses)
    text = (
        f"Wrote {model_path}: shape {list(network.shape)}, degree {network.degree}, after "
        f"{step_count:,} steps on {row_count:,} rows with weight decay {result.weight_decay:g}. "
    )
    if result.kept_step != step_count:
        text += f"It holds the weights of step {result.kept_step:,} (lowest validation loss). "
    text += f"Final training loss ({result.loss_kind}): {result.loss:.4g}"
    if result.scheme is None:
        return f"{text}."
    return f"{text} measured, {result.ideal_loss:.4g} with exact sums. Engine: {result.engine}."
