"""The `data` and `targets` of `train`, validated, with the encoder that reads such data."""

from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.model.feature_encoder import (
    CategoryText,
    FeatureEncoder,
    RawData,
    as_raw_array,
    build_table,
    get_column_labels,
    is_finite_numeric,
    list_default_features,
    mark_gaps,
)
from qkan_cirq.model.network import Network
from qkan_cirq.model.preprocessing import format_filling_note
from qkan_cirq.model.validation import freeze_names
from qkan_cirq.training.config import Architecture, Task
from qkan_cirq.training.features import FeatureColumns, fit_encoder, read_features
from qkan_cirq.training.targets import drop_unlabeled_rows, format_dropped_rows_note


class TrainingData(NamedTuple):
    """`start` has its default task and features resolved. `values` may still have gaps."""

    start: Architecture | Network
    encoder: FeatureEncoder
    values: RawData
    targets: ArrayLike
    is_regression: bool
    notes: list[str]


def read_training_data(
    model: Architecture | Network, data: ArrayLike, targets: ArrayLike
) -> TrainingData:
    if isinstance(model, Network):
        all_values = model.encoder.read_data(data)
        values, targets = drop_unlabeled_rows(all_values, targets, model.target_names)
        notes = format_dropped_rows_note(len(all_values) - len(values))
        notes += format_filling_note(model.count_filled(values), "Training")
        return TrainingData(model, model.encoder, values, targets, model.labels is None, notes)
    if not isinstance(model, Architecture):
        raise InputError(f"`model` must be an Architecture or a Network, got {model!r:.80}.")
    columns = _read_columns(data, model.features)
    values, targets = drop_unlabeled_rows(columns.values, targets, model.target_names)
    notes = format_dropped_rows_note(len(columns.values) - len(values)) + columns.notes
    has_gaps = bool(mark_gaps(columns.values).any())
    encoder, values, encoding_notes = fit_encoder(
        columns._replace(values=values), has_gaps=has_gaps
    )
    # Through a list, so that numbers in an array of objects count as numbers.
    is_numeric = np.array(np.asarray(targets).tolist()).dtype.kind in "fiu"
    task = model.task or (Task.REGRESS if is_numeric else Task.CLASSIFY)
    start = attrs.evolve(model, task=task, features=columns.names)
    return TrainingData(
        start, encoder, values, targets, task is Task.REGRESS, notes + encoding_notes
    )


def _read_columns(data: ArrayLike, features: tuple[str, ...] | None) -> FeatureColumns:
    if labels := get_column_labels(data, features or ()):
        table = build_table(data, labels)
        return read_features(table, features or table.columns, is_listed=bool(features))
    values = as_raw_array(data)
    if values.ndim != 2 or not values.size:
        raise InputError(
            f"`data` must be indexed [row, feature] with no empty axis, got {list(values.shape)}."
        )
    column_count = values.shape[1]
    names = freeze_names(features or list_default_features(column_count), "features", column_count)
    if is_finite_numeric(values):  # Needs no pandas.
        return FeatureColumns(names, np.asarray(values, dtype=float), [], [])
    # A `Dataset` has inferred its columns from all rows, and from their types.
    categorical = [i for i, cells in enumerate(values.T) if CategoryText in set(map(type, cells))]
    table = build_table(values, names)
    return read_features(table, names, is_listed=True, categorical=[names[i] for i in categorical])
