"""Features and targets to train on, from a file or a data frame."""

import collections
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.model.data_file import list_known_values, read_targets, resolve_target_names
from qkan_cirq.model.feature_encoder import (
    RawData,
    build_table,
    get_column_labels,
    mark_gaps,
    match_levels,
)
from qkan_cirq.model.labels import normalize_level
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.training.config import Task
from qkan_cirq.training.features import read_features
from qkan_cirq.training.targets import format_dropped_rows_note, sample_holdout_mask
from resource_estimator.io.data_table import DataTable
from resource_estimator.io.files import StrPath, write_atomically
from resource_estimator.io.tables import read_table

_MAX_CLASS_LIKE_VALUE_COUNT = 10


@attrs.frozen(kw_only=True, eq=False)
class Dataset:
    """Rows of features and targets.

    Attributes:
        features: Names of the columns of `data`.
        target_names: Names of the target columns.
        task: `regress` or `classify`.
        data: `[row, feature]` floats or, with a categorical feature, objects. NaN marks a gap.
        targets: `[row, target]` numbers, or `[row]` labels.
        row_indices: `[row]`, each row's index among the data rows of the source.
        notes: What was left out or converted, and warnings about suspicious labels.
    """

    features: tuple[str, ...]
    target_names: tuple[str, ...]
    task: Task
    data: RawData
    targets: NDArray[np.generic]
    row_indices: NDArray[np.intp]
    notes: tuple[str, ...]
    _table: DataTable = attrs.field(repr=False)

    def split(self, holdout: float) -> tuple[Dataset, Dataset]:
        """Returns the training rows and the held-out rows, stratified by class.

        The split is deterministic, so runs on one file are comparable, and a warm start has not
        been trained on the held-out rows. Every category keeps a training row, and so do gaps.

        Args:
            holdout: Fraction of the rows to hold out, in [0, 1).
        """
        if not 0 <= holdout < 1:
            raise InputError(f"`holdout` must be a fraction in [0, 1), got {holdout}.")
        rng, stratify = np.random.default_rng(0), self.task is Task.CLASSIFY
        mask = sample_holdout_mask(self.targets, holdout, rng, stratify=stratify)
        for column in self.data.T if self.data.dtype == object else ():
            last_rows = {cell: row for row, cell in enumerate(column) if isinstance(cell, str)}
            if last_rows:
                mask[[last_rows[level] for level in last_rows.keys() - column[~mask]]] = False
        has_gap = mark_gaps(self.data).any(axis=1)
        if has_gap.any() and not has_gap[~mask].any():
            mask[has_gap.argmax()] = False
        return self._select_rows(~mask), self._select_rows(mask)

    def save_rows(self, path: StrPath) -> None:
        """Writes these rows as CSV, with all columns of the source and their unparsed cells.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: If `path` has the suffix of another format, such as a workbook's.
        """
        check_csv_path(path)
        write_atomically(path, self._table.format_csv(self.row_indices))

    def _select_rows(self, mask: NDArray[np.bool_]) -> Dataset:
        data, targets, row_indices = self.data[mask], self.targets[mask], self.row_indices[mask]
        return attrs.evolve(self, data=data, targets=targets, row_indices=row_indices)


def check_csv_path(path: StrPath) -> None:
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".checkpoint"):
        raise InputError(f"Cannot write {path}: rows are written as CSV. Use the suffix .csv.")


def load_dataset(
    path: StrPath | pd.DataFrame,
    targets: str | Sequence[str],
    *,
    task: str | None = None,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    network: Network | None = None,
) -> Dataset:
    """Reads features and targets. Rows without a target are dropped, and counted in the notes.

    Args:
        path: A CSV, Excel or Parquet file with a header, or a DataFrame.
        targets: The column to predict, or several numeric columns.
        task: `regress` or `classify`. By default a text or boolean target is classified.
        features: The feature columns; by default all others, except free text, dates and IDs.
        ignore: Columns to exclude from the features.
        network: Supplies `task`, `features`, and the valid categories and labels.

    Returns:
        The rows that have a target.

    Raises:
        InputError: If a column is missing or a cell is invalid, or if a column that `features`
            does not name counts the rows.
    """
    targets = [targets] if isinstance(targets, str) else targets
    task = None if task is None else Task(task)
    if network is not None:
        features = validate_network(network).features
        task = Task.REGRESS if network.labels is None else Task.CLASSIFY
    table = _open_table(path, [*targets, *(features or ())], network)
    target_names = resolve_target_names(table, targets, network)
    names = _select_feature_names(table, target_names, features, ignore)

    is_numeric = task is Task.REGRESS if task else all(table[n].is_numeric for n in target_names)
    if not is_numeric and len(target_names) > 1:
        raise InputError(f"A classifier takes one target, got {list(target_names)}.")
    values, is_gap = read_targets(table, target_names, is_numeric=is_numeric)
    if not len(rows := np.flatnonzero(~is_gap.any(axis=1))):
        raise InputError(f"No row has a value for `targets` {list(target_names)}.")
    values = values[rows] if is_numeric else values[rows, 0]
    notes = format_dropped_rows_note(len(table) - len(rows))
    if is_numeric:
        notes += [] if task else _suggest_classification(values)
    elif network is not None and network.labels is not None:
        values = np.array(match_levels(table, target_names[0], rows, values, network.labels))
    else:
        notes += _check_labels(table, target_names[0], values, is_task_explicit=task is not None)

    if network is None:
        columns = read_features(table, names, is_listed=bool(features))
        names, data, notes = columns.names, columns.values, notes + columns.notes
    else:
        data = network.encoder.read_table(table)
    return Dataset(
        features=names,
        target_names=target_names,
        task=Task.REGRESS if is_numeric else Task.CLASSIFY,
        data=data[rows],
        targets=values,
        row_indices=rows,
        notes=tuple(notes),
        table=table,
    )


def _open_table(source: Any, expected_columns: Sequence[str], network: Network | None) -> DataTable:
    if isinstance(source, str | os.PathLike):
        return read_table(source, expected_columns, list_known_values(network) if network else ())
    if not (labels := get_column_labels(source, expected_columns)):
        raise InputError(
            f"`path` must be a file or a table with named columns, got {source!r:.80}."
        )
    return build_table(source, labels)


def _select_feature_names(
    table: DataTable, targets: Sequence[str], features: Sequence[str] | None, ignore: Sequence[str]
) -> tuple[str, ...]:
    excluded = {*(table[name].name for name in ignore), *(() if features else targets)}
    candidates = [table[name].name for name in features] if features else table.columns
    names = tuple(name for name in candidates if name not in excluded)
    if not names:
        raise InputError("No feature column remains besides the targets and ignored columns.")
    if shared := [name for name in targets if name in names]:
        raise InputError(f"The column {shared[0]!r} cannot be both a feature and a target.")
    return names


def _suggest_classification(targets: Floats) -> list[str]:
    count = len(distinct := np.unique(targets))
    if targets.shape[1] > 1 or count > _MAX_CLASS_LIKE_VALUE_COUNT or np.any(targets % 1):
        return []
    if distinct.tolist() == [0, 1]:
        return [
            "The target is 0 or 1, so an output estimates the probability of 1, and the accuracy "
            "counts one above 0.5 as 1. To predict classes instead, set `task='classify'`."
        ]
    if 2 * count > len(targets):
        return []
    return [f"The target has only {count} integer value(s). For classes, set `task='classify'`."]


def _check_labels(
    table: DataTable, name: str, labels: NDArray[Any], *, is_task_explicit: bool
) -> list[str]:
    """Rejects a column that is not categorical, and returns notes on likely misspellings."""
    distinct, sizes = (part.tolist() for part in np.unique(labels, return_counts=True))
    if not is_task_explicit and len(distinct) > max(_MAX_CLASS_LIKE_VALUE_COUNT, len(labels) / 2):
        location = table.locate_cell(int(table[name].is_gap.argmin()), name)
        raise InputError(
            f"{location}: {str(labels[0])!r:.40} is not a number, but "
            f"{len(distinct):,} distinct values in {len(labels):,} rows are unlikely to be "
            "classes. Write plain numbers, or set `task='classify'`."
        )
    is_na = (table[name].texts == "NA").to_numpy()
    if is_na.any() and all(re.fullmatch("[A-Z]{2}", label) for label in distinct):
        raise InputError(
            f"{table.locate_cell(int(is_na.argmax()), name)}: 'NA' may be a gap, or a code like "
            f"{distinct[0]!r}. Rename the class, or empty these cells."
        )
    spellings = collections.defaultdict(list)
    for label in distinct:
        spellings[normalize_level(label)].append(label)
    rare = ", ".join(repr(label) for label, size in zip(distinct, sizes, strict=True) if size == 1)
    notes = [f"Classes with a single row, possibly misspelled: {rare:.200}."] if rare else []
    return notes + [
        f"The labels {' and '.join(map(repr, similar))} count as different classes."
        for similar in spellings.values()
        if len(similar) > 1
    ]
