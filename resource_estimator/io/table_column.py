"""One column of a table, as texts or as numbers. Each form is computed once, on first use."""

import collections
import functools

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from resource_estimator.io.table_layout import MISSING_MARKERS, is_number_like, normalize_width

NUMBER_PATTERN = r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_BOOLEANS = {"true": 1.0, "false": 0.0}


class Column:
    def __init__(self, name: object, cells: ExtensionArray) -> None:
        self.name, self.cells = str(name), cells
        self.has_number_dtype = cells.dtype.kind in "biuf"

    @functools.cached_property
    def texts(self) -> pd.Series:
        """Stripped cells in Unicode NFC."""
        cells = pd.Series(self.cells)
        if cells.dtype == object:  # `astype` alone would decode bytes, which may be an image.
            cells = cells.map(str, na_action="ignore")
        texts = cells.astype("str").fillna("").str.strip()
        return texts if texts.str.isascii().all() else texts.str.normalize("NFC")

    @functools.cached_property
    def number_texts(self) -> pd.Series:
        """Cells that spell a number, in ASCII; the others are empty."""
        texts = self.texts if self.texts.str.isascii().all() else self.texts.map(normalize_width)
        return texts.where(texts.str.fullmatch(NUMBER_PATTERN), "")

    @functools.cached_property
    def plain_numbers(self) -> NDArray[np.float64] | None:
        """The fast path; `None` if any text is a gap, a word or has a decimal comma."""
        if self.has_number_dtype:
            return np.asarray(self.cells.to_numpy(float, na_value=np.nan))
        try:
            return _cast_numbers(self.cells if self.cells.dtype == "str" else self.texts.array)
        except pa.ArrowInvalid:
            return None

    @functools.cached_property
    def numbers(self) -> NDArray[np.float64]:
        """NaN marks a cell that is no number, nor a boolean among zeros and ones."""
        if self.plain_numbers is not None:
            return self.plain_numbers
        is_number = self.number_texts != ""
        values = _cast_numbers(self.number_texts.where(is_number).str.replace(",", ".").array)
        if not np.isin(values[is_number], (0, 1)).all():
            return values
        return np.where(is_number, values, self.texts.str.lower().map(_BOOLEANS).astype(float))

    @functools.cached_property
    def is_gap(self) -> NDArray[np.bool_]:
        if self.has_number_dtype or np.isfinite(self.numbers).all():
            return np.isnan(self.numbers)
        return np.asarray(self.texts.isin(MISSING_MARKERS))

    @functools.cached_property
    def is_invalid(self) -> NDArray[np.bool_]:
        return ~(np.isfinite(self.numbers) | self.is_gap)

    @property
    def is_boolean(self) -> bool:
        """Whether the first number is spelled as true or false."""
        return str(self.cells[np.isfinite(self.numbers).argmax()]).strip().lower() in _BOOLEANS

    @property
    def is_numeric(self) -> bool:
        """Whether most values resemble numbers, so that a typo does not make the column text."""
        return bool(2 * self.count_words().total() < np.sum(~self.is_gap)) and not self.is_boolean

    @property
    def has_numeric_categories(self) -> bool:
        dtype = self.cells.dtype
        return isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "iuf"

    def count_words(self) -> collections.Counter[str]:
        """Counts the values that resemble neither a number, a boolean nor a gap."""
        texts = self.texts[self.is_invalid].tolist() if self.is_invalid.any() else ()
        counts = collections.Counter(texts)
        words = (t for t in counts if not is_number_like(t) and t.lower() not in _BOOLEANS)
        return collections.Counter({word: counts[word] for word in words})


def _cast_numbers(texts: ExtensionArray) -> NDArray[np.float64]:
    """Unlike pandas' `to_numeric`, Arrow's cast rounds correctly."""
    return np.asarray(pa.array(texts).cast(pa.float64()), dtype=float)
