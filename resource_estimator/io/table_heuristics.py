"""Recognizes a data row in the position of the header, and a summary row in that of data."""

import decimal
import itertools
import math
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from resource_estimator.io.table_column import Column
from resource_estimator.io.table_layout import (
    MISSING_MARKERS,
    is_number_like,
    normalize_column_name,
    normalize_width,
)

_SUMMARY_LABEL = re.compile(r"((grand |sub[- ]?)?totals?|sum|average|avg\.?|mean)( \(.*\))?:?")
# These may follow a summary row. Alone they are no evidence: "Max" is also a name.
_STATISTIC_LABEL = re.compile(
    r"((min|max)(imum)?|median|mode|range|count|n|var(iance)?|s[de]|st(an)?d.*|\d\d%):?"
)
_FOOTER_ROW_COUNT = 8
_MAX_SEARCHED_COLUMN_COUNT = 200
_MAX_TESTED_COLUMN_COUNT = 12
_MAX_COINCIDENCE_PROBABILITY = 0.01


def is_header_data(columns: Sequence[Column], expected_columns: Collection[str]) -> bool:
    """Tests whether the names resemble the cells below them. Numbers can be names, too."""
    numeric = [column for column in columns if is_number_like(column.name)]
    named = [c for c in columns if not is_number_like(c.name) and c.name not in MISSING_MARKERS]
    if not numeric or any(column.is_numeric for column in named):
        return False
    if any((column.texts == column.name).any() for column in named):
        return True  # The supposed name is a class label.
    keys = set(map(normalize_column_name, expected_columns))
    matches = [column for column in columns if normalize_column_name(column.name) in keys]
    # A cell above a column of recurring labels is a name, because it is not one of them.
    is_name = (c in matches or 2 * c.texts.nunique() <= len(c.cells) for c in named)
    if len(matches) > 1 or any(is_name):
        return False
    names = Column("", pd.array([column.name for column in numeric], dtype="str")).numbers
    if _is_axis(names.tolist()) and not _is_axis([column.numbers[0] for column in numeric]):
        return False
    values = pd.DataFrame([column.numbers for column in numeric[:_MAX_TESTED_COLUMN_COUNT]])
    low, high, names = values.min(axis=1), values.max(axis=1), names[: len(values)]
    in_range = (2 * low - high <= names) & (names <= 2 * high - low)
    return bool(in_range.mean() > 0.5) or not (matches or named)


def _is_axis(values: list[float]) -> bool:
    """Tests for pandas' default names, years, wavelengths or a similar increasing sequence."""
    steps = np.diff(values)
    is_long = len(values) >= 8 or (len(values) >= 3 and np.allclose(steps, steps[0]))
    return values in ([0], [0, 1]) or bool(is_long and (steps > 0).all())


def find_summary_row(
    columns: Sequence[Column], known_values: Collection[str]
) -> tuple[int, str] | None:
    """Returns the index of a summary row near the end, and the evidence for it."""
    columns, row_count = columns[:_MAX_SEARCHED_COLUMN_COUNT], len(columns[0].cells)
    footer = range(max(0, row_count - _FOOTER_ROW_COUNT), row_count)
    keys = [[normalize_column_name(column.cells[row]) for column in columns] for row in footer]
    has_statistic = [any(map(_STATISTIC_LABEL.fullmatch, row_keys)) for row_keys in keys]
    for offset, row in enumerate(footer):
        cells = list(zip(columns, keys[offset], strict=True))
        # Zeros equal the sum of any empty or symmetric column.
        nonzero = (
            c for c, key in cells if is_number_like(key) and 0 < abs(c.numbers[row]) < np.inf
        )
        tested = list(itertools.islice(nonzero, _MAX_TESTED_COLUMN_COUNT))
        # Other summary rows may lie between this one and the data.
        starts, stops = {0}, range(footer.start, row + 1)
        labels = ((c, k) for c, k in cells if _SUMMARY_LABEL.fullmatch(k) or k.endswith(" total"))
        column, key = next(labels, (None, ""))
        if column and (label := column.texts.iloc[row]) not in known_values:
            earlier = list(map(normalize_column_name, column.texts[:row].tolist()))
            is_last = all(has_statistic[offset + 1 :])
            # A repeated label is a class, and "Colgate Total" is a name, unless the numbers match.
            if is_last and _SUMMARY_LABEL.fullmatch(key) and key not in earlier:
                return row, repr(label)
            if any(
                _is_aggregate(tested, row, slice(n), 1 / _FOOTER_ROW_COUNT, True) for n in stops
            ):
                return row, "column means"
            starts.add(max((i + 1 for i, key in enumerate(earlier) if "total" in key), default=0))
        for start, stop in itertools.product(starts, stops):
            # Each further comparison is a chance of coincidence, so it needs more matching digits.
            weight = 1 if stop == footer[-1] else 1 / _FOOTER_ROW_COUNT**2
            if _is_aggregate(tested, row, slice(start, stop), weight):
                return row, "column sums"
    return None


@np.errstate(over="ignore", invalid="ignore")
def _is_aggregate(
    columns: Sequence[Column], row: int, span: slice, weight: float, is_mean: bool = False
) -> bool:
    """Tests whether `row` aggregates `span`, to more digits than coincidence explains."""
    match_count, probability = 0, 1.0
    for column in columns:
        values, total = column.numbers[span], column.numbers[row]
        if not len(values := values[np.isfinite(values)]):
            continue
        number = decimal.Decimal(normalize_width(column.cells[row]).replace(",", "."))
        resolution = max(10.0 ** int(number.as_tuple().exponent), 1e-12 * abs(total))
        error = abs((values.mean() if is_mean else values.sum()) - total)
        # A spreadsheet sums exact values, but saves them rounded.
        is_rounded = not is_mean and (values != np.rint(values)).any()
        if error <= resolution * (0.5 + is_rounded * math.sqrt(len(values))):
            match_count += 1
            # A regular grid contains its partial sums, and terms below the resolution add nothing.
            is_grid = np.ptp(np.diff(column.numbers)) <= 2 * resolution
            if not is_grid and np.count_nonzero(np.abs(values) >= resolution) >= 3:
                scale = max(abs(total), np.ptp(values))
                probability *= min(1.0, max(resolution, 2 * error) / scale)
    is_significant = probability < weight * _MAX_COINCIDENCE_PROBABILITY
    return 3 * match_count >= 2 * len(columns) and is_significant
