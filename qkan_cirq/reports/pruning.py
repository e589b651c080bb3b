"""The report of pruning. The keys of its records and of `data` are the JSON schema."""

from collections.abc import Sequence

from qkan_cirq.pruning.metrics import SCHEME
from qkan_cirq.pruning.result import ModelMetrics, Pruning
from resource_estimator.reporting.document import Cell, Document, Table

_VALIDATION_NOTE = (
    "The validation rows selected the pruned model, so its score on them is optimistic; score "
    "fresh rows with `simulate`. They are the rows that `train` holds out of the same file with "
    "the same `holdout`. If the original model was trained on them, both scores are inflated."
)


def build_pruning_document(
    result: Pruning, model_path: str | None = None, data_notes: Sequence[str] = ()
) -> Document:
    network, before, after = result.network, result.before, result.after
    metric, metric_name = ("r2", "R²") if network.labels is None else ("accuracy", "accuracy")
    dropped, subject = result.dropped_features, f"Wrote {model_path}" if model_path else "Pruned"
    records = {"before": _build_record(before, metric), "after": _build_record(after, metric)}
    rows = [(k.replace("_", " "), v, records["after"][k]) for k, v in records["before"].items()]
    lead = [
        f"{subject}: {after.term_count:,} of {before.term_count:,} terms, shape "
        f"{list(network.shape)}. Its validation {metric_name} is {after.validation_score:.3f}, "
        f"against {before.validation_score:.3f}.",
        f"To reach {result.target_score:.3f} under shot noise it needs {after.shots_per_row:,} "
        f"shots per row, against {before.shots_per_row:,}.",
    ]
    if dropped:
        lead.append(f"Data files no longer need {', '.join(map(repr, dropped))}.")
    notes = [
        *data_notes,
        *result.notes,
        _VALIDATION_NOTE,
        f"Executions and shots are for {SCHEME.options}, forecast from shot noise alone. "
        "`estimate` gives them for a device.",
    ]
    data = {
        "model": model_path,
        "shape": network.shape,
        "degree": network.degree,
        "features": network.features,
        "dropped_features": dropped,
        "metric": metric,
        "tolerance": result.tolerance,
        "target_score": result.target_score,
        "training_rows": result.training_row_count,
        "validation_rows": result.validation_row_count,
        **records,
        "notes": notes,
    }
    title = (
        f"Refitted on {result.training_row_count:,} rows, and validated on "
        f"{result.validation_row_count:,}"
    )
    table = Table(title, ["quantity", "before", "after"], rows)
    return Document(title="Pruning", lead=lead, tables=[table], notes=notes, data=data)


def _build_record(metrics: ModelMetrics, metric: str) -> dict[str, Cell]:
    return {
        "terms": metrics.term_count,
        "edges": metrics.edge_count,
        "hidden_nodes": metrics.node_count,
        "features": metrics.feature_count,
        "executions_per_row": metrics.execution_count,
        "shots_per_row": metrics.shots_per_row,
        f"training_{metric}": metrics.training_score,
        f"validation_{metric}": metrics.validation_score,
    }
