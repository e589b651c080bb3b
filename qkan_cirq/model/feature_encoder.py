"""Raw columns as numbers: matching by name, gaps and categories."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array
from qkan_cirq.model.labels import spell_labels

if TYPE_CHECKING:
    from resource_estimator.io.data_table import DataTable

# `[row, feature]`: floats, or objects if a feature is categorical. NaN marks a gap.
type RawData = NDArray[Any]

MISSING_LEVEL = "(missing)"


class CategoryText(str):
    """A cell of a column that was read as categorical, and stays so even if it spells a number."""

    __slots__ = ()


@attrs.frozen
class Categories:
    """The values of a categorical feature.

    Attributes:
        levels: All valid values. Any other is an error.
        indicators: The levels that have an input, which is 1 for that level and otherwise 0.
    """

    levels: tuple[str, ...] = attrs.field(converter=tuple[str, ...])
    indicators: tuple[str, ...] = attrs.field(converter=tuple[str, ...])

    def __attrs_post_init__(self) -> None:
        levels, indicators = set(self.levels), set(self.indicators)
        has_duplicate = len(levels) + len(indicators) < len(self.levels + self.indicators)
        if has_duplicate or not indicators <= levels:
            raise InputError(f"{self!r:.200} must have distinct levels, and indicators among them.")


@attrs.frozen(eq=False)
class FeatureEncoder:
    """The mappings' keys are indices into `features`."""

    features: tuple[str, ...]
    categories: Mapping[int, Categories]
    fill_values: Mapping[int, float | str]

    def __attrs_post_init__(self) -> None:
        count = len(self.features)
        if invalid := {*self.categories, *self.fill_values}.difference(range(count)):
            raise InputError(
                f"categories and fill_values must have keys below {count}, got {invalid}."
            )
        for index, value in self.fill_values.items():
            if index in self.categories:
                if value not in self.categories[index].levels:
                    raise InputError(f"fill_values[{index}] must be a level, got {value!r}.")
            elif isinstance(value, str) or not math.isfinite(value):
                raise InputError(f"fill_values[{index}] must be a finite number, got {value!r}.")

    def list_columns(self) -> list[tuple[int, str | None]]:
        """Returns the feature index of each encoded column, and the level that it indicates."""
        return [
            (index, level)
            for index in range(len(self.features))
            for level in (self.categories[index].indicators if index in self.categories else [None])
        ]

    def read_data(self, data: Any) -> RawData:
        """Validates an array or a table with named columns. Gaps that can be filled remain."""
        if labels := get_column_labels(data, self.features):
            table = build_table(data, labels)
            is_unnamed = list(self.features) == list_default_features(len(self.features))
            if not is_unnamed or any(name in table for name in self.features):
                return self.read_table(table)
            data = read_raw_data(table, table.columns, self.categories)
        values = np.atleast_2d(as_raw_array(data))
        if values.ndim != 2 or values.shape[1] != len(self.features) or not len(values):
            raise InputError(
                f"`data` must have one or more rows of {len(self.features)} features, "
                f"got shape {list(values.shape)}."
            )
        if self.categories or (self.fill_values and not is_finite_numeric(values)):
            return self.read_table(build_table(values, self.features))
        return np.atleast_2d(as_finite_array(data, "data"))

    def read_table(self, table: DataTable) -> RawData:
        values = read_raw_data(table, self.features, self.categories)
        is_gap = mark_gaps(values)
        for index, name in enumerate(self.features):
            if index not in self.fill_values:
                table.reject_cells(name, is_gap[:, index])
            if index in self.categories:
                levels = self.categories[index].levels
                if MISSING_LEVEL in levels:  # In a data frame from `read_csv`, "None" was a gap.
                    values[values[:, index] == "None", index] = MISSING_LEVEL
                rows = np.flatnonzero(~is_gap[:, index])
                values[rows, index] = match_levels(table, name, rows, values[rows, index], levels)
        return values

    def count_gaps(self, values: RawData) -> dict[str, int]:
        counts = mark_gaps(values).sum(axis=0).tolist()
        return {name: count for name, count in zip(self.features, counts, strict=True) if count}

    def fill_gaps(self, values: RawData) -> RawData:
        if not (is_gap := mark_gaps(values)).any():
            return values
        fill_values = [self.fill_values.get(index) for index in range(len(self.features))]
        return np.where(is_gap, np.array(fill_values, dtype=values.dtype), values)

    def encode_values(self, values: RawData) -> Floats:
        """Returns `[row, encoded column]` for the result of `read_data`."""
        values = self.fill_gaps(values)
        if not self.categories:
            return values
        encoded = np.empty((len(values), len(columns := self.list_columns())))
        for column, (index, level) in enumerate(columns):
            encoded[:, column] = values[:, index] if level is None else values[:, index] == level
        return encoded


def list_default_features(count: int) -> list[str]:
    return [f"x{index + 1}" for index in range(count)]


def mark_gaps(values: RawData) -> NDArray[np.bool_]:
    return np.asarray(values != values)


def is_finite_numeric(values: RawData) -> bool:
    return values.dtype.kind in "biuf" and bool(np.isfinite(values).all())


def as_raw_array(data: Any) -> RawData:
    try:
        values = np.asarray(data)
    except ValueError:
        raise InputError("The lists in data differ in length.") from None
    return values if values.dtype.kind in "biuf" else np.asarray(data, dtype=object)


def get_column_labels(data: Any, names: Sequence[str] = ()) -> list[Any]:
    """The labels of a data frame, series, mapping or record array.

    Pandas' default labels 0, 1, ... are positions and give an empty list, unless `names` has them.
    """
    if hasattr(data, "keys"):
        labels = data.keys()
    elif isinstance(data, np.ndarray):
        labels = data.dtype.names or ()
    else:  # Arrow's `columns` holds the values, and Polars' the names.
        labels = getattr(data, "column_names", None) or getattr(data, "columns", ())
    labels = list(labels)
    is_requested = bool(names) and set(names) <= set(map(str, labels))
    return labels if is_requested or labels != list(range(len(labels))) else []


def build_table(data: Any, labels: Sequence[Any]) -> DataTable:
    """Wraps a table that has `labels`, or gives them to the columns of a plain array."""
    import pandas as pd

    from resource_estimator.io.data_table import DataTable
    from resource_estimator.io.table_column import Column

    if isinstance(data, np.ndarray) and not data.dtype.names:
        data = pd.DataFrame(data)
    elif not isinstance(data, pd.DataFrame):
        try:
            data = pd.DataFrame({i: np.atleast_1d(data[label]) for i, label in enumerate(labels)})
        except ValueError as error:
            raise InputError(f"`data` must have flat columns of one length: {error}.") from None
    if data.empty:
        raise InputError(f"`data` must have one or more rows, got shape {list(data.shape)}.")
    columns = (cells.array for _, cells in data.infer_objects().items())
    return DataTable("data", list(map(Column, labels, columns, strict=True)))


def read_raw_data(table: DataTable, names: Sequence[str], categorical: Collection[int]) -> RawData:
    """Reads the columns whose indices are in `categorical` as texts, and the rest as numbers."""
    numeric = [index for index in range(len(names)) if index not in categorical]
    numbers = table.read_numbers([names[index] for index in numeric], allow_empty=True)
    if not categorical:
        return numbers
    values = np.empty((len(table), len(names)), dtype=object)
    values[:, numeric] = numbers
    for index in categorical:
        texts = table.read_texts(names[index], allow_empty=True)
        shared = {text: CategoryText(text) or math.nan for text in set(texts)}
        values[:, index] = [shared[text] for text in texts]
    return values


def match_levels[Level](
    table: DataTable, name: str, rows: NDArray[np.intp], texts: RawData, levels: Sequence[Level]
) -> list[Level | str]:
    """Returns the level of each of `texts`, which are the cells of a column in `rows`."""
    matches = spell_labels(texts, levels)
    if unknown := set(matches).difference(levels):
        index = next(index for index, match in enumerate(matches) if match in unknown)
        raise InputError(
            f"{table.locate_cell(rows[index], name)}: {matches[index]!r:.60} did not occur in "
            f"training. The model knows {', '.join(map(repr, levels)):.300}."
        )
    return matches
