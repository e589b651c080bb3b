"""True values, and the scores of outputs against them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array
from qkan_cirq.model.labels import is_missing, normalize_labels, spell_labels
from qkan_cirq.model.network import Network
from qkan_cirq.model.validation import Label, sort_target_names

type Targets = ArrayLike | Mapping[str, ArrayLike | Sequence[object]]
# By column name, `[row]` labels or numbers; None where the true value is unknown.
type TargetColumns = dict[str, list[float | str | None]]
type Score = dict[str, str | float | None]


def validate_targets(network: Network, targets: Targets, row_count: int) -> TargetColumns:
    """Names the columns, and spells labels as the model does."""
    columns = _name_columns(targets)
    columns = {name: columns[name] for name in sort_target_names(columns, network.target_names)}
    column_count = network.shape[-1] if network.labels is None else 1
    shapes = [column.shape for column in columns.values()]
    if shapes != [(row_count,)] * column_count:
        raise InputError(
            f"`targets` must have {column_count} column(s) of {row_count:,} rows for this model, "
            f"got the shapes {shapes!r:.80}."
        )
    validated: TargetColumns = {}
    for name, column in columns.items():
        is_known = np.array([not is_missing(cell) for cell in column])
        if not is_known.any():
            raise InputError(f"`targets` has no value in the column {name!r:.60}.")
        values = np.full(row_count, None)
        if network.labels is None:
            numbers = as_finite_array(np.where(is_known, column, 0), f"targets[{name!r:.60}]")
            values[is_known] = numbers[is_known]
        else:
            values[is_known] = _match_labels(column[is_known], network.labels, name)
        validated[name] = values.tolist()
    return validated


def list_target_notes(network: Network, targets: TargetColumns) -> list[str]:
    notes = []
    for name, column in targets.items():
        if count := column.count(None):
            notes.append(f"Rows without a value of {name!r}, which are not scored: {count:,}.")
        if network.labels and (unknown := set(column) - {None, *network.labels}):
            labels = ", ".join(sorted(map(repr, unknown)))
            notes.append(f"Labels that the model lacks, which count as errors: {labels:.200}.")
    return notes


def compute_scores(
    network: Network, outputs: Mapping[str, Floats], targets: TargetColumns
) -> list[Score]:
    """Returns a record for each target and each named array `[row, output]`."""
    scores: list[Score] = []
    for index, (target, column) in enumerate(targets.items()):
        is_known = np.array([cell is not None for cell in column])
        known = [cell for cell in column if cell is not None]
        expected = np.array(known, dtype=float if network.labels is None else object)
        for name, values in outputs.items():
            if network.labels is None:
                metrics = _compute_errors(values[is_known, index], expected)
                if len(targets) == 1 and set(known) == {0, 1}:
                    metrics["accuracy"] = compute_accuracy(values[is_known, 0] > 0.5, expected == 1)
            else:
                metrics = {
                    "accuracy": compute_accuracy(network.classes(values[is_known]), expected)
                }
            scores.append({"target": target, "outputs": name, **metrics})
    return scores


def compute_accuracy(predicted: ArrayLike, expected: ArrayLike) -> float:
    return float(np.mean(normalize_labels(predicted, expected) == np.asarray(expected)))


def _compute_errors(predicted: Floats, expected: Floats) -> dict[str, float | None]:
    errors = predicted - expected
    mse = float(np.mean(errors**2))
    r2 = 1 - mse / float(expected.var()) if np.ptp(expected) else None
    return {"mse": mse, "mae": float(np.abs(errors).mean()), "r2": r2}


def _name_columns(targets: Any) -> dict[str, NDArray[np.object_]]:
    if isinstance(targets, Mapping) or hasattr(targets, "columns"):
        names = targets if isinstance(targets, Mapping) else targets.columns
        return {str(name): np.asarray(targets[name], dtype=object) for name in names}
    values = np.asarray(targets, dtype=object)
    if values.ndim == 2:
        return {f"y{index + 1}": column for index, column in enumerate(values.T)}
    return {str(getattr(targets, "name", None) or "y"): values}


def _match_labels(cells: NDArray[np.object_], labels: Sequence[Label], name: str) -> list[Label]:
    texts = spell_labels(cells, labels)
    if set(texts).isdisjoint(labels):
        raise InputError(
            f"`targets` has none of the model's labels in the column {name!r:.60}: expected "
            f"{', '.join(map(repr, labels)):.200}, got {texts[0]!r:.60}."
        )
    return texts
