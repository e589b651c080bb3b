"""Decides which columns are numbers, categories or no features, and fits their encoding."""

import collections
import enum
import math
import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noise_models.errors import InputError
from qkan_cirq.model.feature_encoder import (
    MISSING_LEVEL,
    Categories,
    FeatureEncoder,
    RawData,
    mark_gaps,
    read_raw_data,
)
from qkan_cirq.model.labels import normalize_level
from qkan_cirq.training.row_ids import is_counter, is_named_id

if TYPE_CHECKING:
    from resource_estimator.io.data_table import DataTable

_MAX_LEVEL_COUNT = 100
_MAX_INDICATOR_COUNT = 31
_SMALL_LEVEL_COUNT = 10
_FREQUENT_ROW_COUNT = 5
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NUMERIC_DATE = r"\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{2,4}"
_NAMED_DATE = rf"(\d\d?\.?[- ])?{_MONTH}[- ](\d\d?,? )?\d{{2,4}}"
_DATE = re.compile(rf"({_NAMED_DATE}|{_NUMERIC_DATE})([ T].*)?", re.IGNORECASE)


class _Kind(enum.StrEnum):
    """The values are phrases of the note on columns that are left out."""

    NUMBER = "number"
    CATEGORY = "category"
    TEXT = "free text"
    DATE = "dates"
    ROW_ID = "row ID"
    EMPTY = "empty"
    CONSTANT = "constant"


class FeatureColumns(NamedTuple):
    names: tuple[str, ...]
    values: RawData
    categorical_indices: list[int]
    notes: list[str]


def read_features(
    table: DataTable,
    candidates: Sequence[str],
    *,
    is_listed: bool,
    categorical: Collection[str] = (),
    allow_counters: bool = False,
) -> FeatureColumns:
    """Reads the `candidates` that are usable. If the user listed them, none is left out."""
    kinds = {
        name: _Kind.CATEGORY
        if name in categorical
        else _infer_kind(table, name, is_listed=is_listed)
        for name in candidates
    }
    numeric = [name for name in candidates if kinds[name] is _Kind.NUMBER]
    try:
        numbers = table.read_numbers(numeric, allow_empty=True)
    except InputError as error:
        remedy = "" if is_listed else " If the column is no feature, drop it or set `ignore`."
        raise InputError(f"{error}{remedy}") from None
    constant = []
    for name, column in zip(numeric, numbers.T, strict=True):
        known = column[~np.isnan(column)]
        may_be_id = not is_listed and len(candidates) > 1
        if not (is_listed or len(known)):
            kinds[name] = _Kind.EMPTY
        elif may_be_id and is_named_id(name, known):
            kinds[name] = _Kind.ROW_ID
        elif may_be_id and not allow_counters and is_counter(name, known):
            raise InputError(
                f"{table.locate_cell(0, name)}: this column looks like a row ID, which can leak "
                f"the target. Drop it, set `ignore` to {name!r}, or list every feature in "
                "`features`."
            )
        elif not is_listed and not np.ptp(known):
            constant.append(name)
    usable = _Kind.NUMBER, _Kind.CATEGORY
    names = tuple(name for name in candidates if kinds[name] in usable)
    left_out = [f"{name!r} ({kinds[name]})" for name in candidates if kinds[name] not in usable]
    if not names:
        raise InputError(
            f"No usable feature column remains: {', '.join(left_out):.300}. To use one anyway, "
            "list it in `features`."
        )
    booleans = [name for name in numeric if table[name].is_boolean]
    notes = [
        *_format_listing("Columns left out", left_out),
        *_format_listing("Booleans, read as 1 and 0", list(map(repr, booleans))),
        *_format_listing("Constant features, which carry no information", constant),
    ]
    indices = [index for index, name in enumerate(names) if kinds[name] is _Kind.CATEGORY]
    return FeatureColumns(names, read_raw_data(table, names, indices), indices, notes)


def _infer_kind(table: DataTable, name: str, *, is_listed: bool) -> _Kind:
    """A numeric column with a few words counts as numeric, so that reading it reports them."""
    if table[name].has_numeric_categories:
        return _Kind.CATEGORY
    if not (words := table[name].count_words()):
        return _Kind.NUMBER
    cells = collections.Counter(filter(None, table.read_texts(name, allow_empty=True)))
    cell_count, word_count = cells.total(), words.total()
    min_count = max(_FREQUENT_ROW_COUNT, 0.01 * cell_count)  # For levels such as 0, 1, 2, "3+".
    is_ordinal = len(cells) <= _SMALL_LEVEL_COUNT and min(words.values()) >= min_count
    has_numbers = 2 * word_count <= cell_count or len(cells) - len(words) > _SMALL_LEVEL_COUNT
    if has_numbers and not is_ordinal:
        is_code = len(words) > 5 and word_count > 0.1 * cell_count  # Such as ticket numbers.
        return _Kind.TEXT if is_code and not is_listed else _Kind.NUMBER
    if is_listed:
        return _Kind.CATEGORY
    if all(map(_DATE.fullmatch, cells)):
        return _Kind.DATE
    if len(cells) == 1 and cell_count == len(table):
        return _Kind.CONSTANT
    max_count = min(max(_SMALL_LEVEL_COUNT, cell_count / 2), _MAX_LEVEL_COUNT)
    return _Kind.TEXT if len(cells) > max_count or 2 < len(cells) == cell_count else _Kind.CATEGORY


def fit_encoder(
    columns: FeatureColumns, *, has_gaps: bool
) -> tuple[FeatureEncoder, RawData, list[str]]:
    """Returns an encoder for the training rows, those rows as it spells them, and notes.

    Without `has_gaps`, it has no fill values: a later gap is more likely a fault than data.
    """
    names, values = columns.names, columns.values.copy()
    is_gap = mark_gaps(values)
    categories: dict[int, Categories] = {}
    fill_values: dict[int, float | str] = {}
    for index in range(len(names)):
        known = values[~is_gap[:, index], index]
        if index in columns.categorical_indices:
            values[~is_gap[:, index], index] = known = _merge_spellings(known, len(values))
            categories[index], fill_values[index] = _fit_categories(known, len(values))
        elif has_gaps:  # An observed value, so that a boolean keeps two values.
            numbers = known.astype(float) if len(known) else [0.0]
            fill_values[index] = float(np.quantile(numbers, 0.5, method="lower"))
    fills = [
        f"{count:,} in {names[index]!r} with {fill_values[index]!r}"
        for index, count in enumerate(is_gap.sum(axis=0).tolist())
        if count
    ]
    encodings = [f"{names[i]!r} ({_describe_categories(each)})" for i, each in categories.items()]
    notes = [
        *_format_listing("Categories, with an input for each level that is named", encodings),
        *_format_listing("Training gaps filled", fills),
    ]
    encoder = FeatureEncoder(names, categories, fill_values if has_gaps else {})
    if not encoder.list_columns():
        raise InputError(f"No feature has two frequent levels: {'; '.join(encodings):.300}.")
    return encoder, values, notes


def _get_min_level_size(row_count: int) -> int:
    """A rarer level has too few rows to fit an input."""
    return min(_FREQUENT_ROW_COUNT, math.ceil(row_count / 50))


def _merge_spellings(texts: RawData, row_count: int) -> RawData:
    """Respells a rare "Male" as the frequent "male". Frequent "AA" and "Aa" stay distinct."""
    counts, min_size = collections.Counter(texts), max(2, _get_min_level_size(row_count))
    frequent = collections.defaultdict(list)
    for text, count in counts.items():
        if count >= min_size:
            frequent[normalize_level(text)].append(text)
    spellings = {
        text: str(similar[0] if len(similar := frequent[normalize_level(text)]) == 1 else text)
        for text in counts
    }
    return np.array([spellings[text] for text in texts], dtype=object)


def _fit_categories(texts: RawData, row_count: int) -> tuple[Categories, str]:
    """Returns the encoding and the fill value. The most frequent level needs no input."""
    counts, min_size = collections.Counter[str](texts), _get_min_level_size(row_count)
    # Frequent gaps are a level: they are often informative, and "NA" may be a name. pandas reads
    # the text "None" as a gap, so both must have one encoding.
    gap_level, gap_count = "None" if "None" in counts else MISSING_LEVEL, row_count - len(texts)
    if gap_level in counts or gap_count >= (max(2, min_size) if counts else 0):
        counts[gap_level] += gap_count
    levels = sorted(counts, key=lambda level: (-counts[level], level))
    indicators = [level for level in levels[1:] if counts[level] >= min_size]
    fill_value = gap_level if gap_level in counts else levels[0]
    return Categories(levels, sorted(indicators[:_MAX_INDICATOR_COUNT])), fill_value


def _describe_categories(categories: Categories) -> str:
    reference, *others = categories.levels
    rare = [level for level in others if level not in categories.indicators]
    text = f"{', '.join(map(repr, categories.indicators)) or 'none':.120} against {reference!r:.40}"
    return f"{text} and the rare {', '.join(map(repr, rare)):.80}" if rare else text


def _format_listing(title: str, entries: Sequence[str]) -> list[str]:
    listing = "; ".join(entries[:50]) + (f"; and {len(entries) - 50:,} more" * (len(entries) > 50))
    return [f"{title}: {listing}."] if entries else []
