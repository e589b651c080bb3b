"""Named columns from a file or a data frame. An invalid cell raises an error that locates it."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noise_models.errors import InputError
from resource_estimator.io.table_column import NUMBER_PATTERN, Column
from resource_estimator.io.table_layout import MISSING_MARKERS, TableLayout, normalize_column_name

# 1,234 is about one or about a thousand, depending on the locale.
_AMBIGUOUS_NUMBER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_FORMULA_START = r"([=@+\-])"


class DataTable:
    """Only requested columns are parsed. `columns` omits unnamed ones, such as pandas' index."""

    def __init__(
        self,
        source: str,
        columns: Sequence[Column],
        layout: TableLayout | None = None,
        line_numbers: Sequence[int] = (),
    ) -> None:
        self._source, self._columns = source, columns
        self._layout, self._line_numbers = layout, line_numbers
        self.columns = tuple(column.name for column in columns if column.name)
        self._columns_by_key: dict[str, list[Column]] = {}
        for column in (column for column in columns if column.name):
            self._columns_by_key.setdefault(normalize_column_name(column.name), []).append(column)

    def __len__(self) -> int:
        return len(self._columns[0].cells)

    def __contains__(self, name: str) -> bool:
        return normalize_column_name(name) in self._columns_by_key

    def __getitem__(self, name: str) -> Column:
        """An exact match precedes a normalized one."""
        similar = self._columns_by_key.get(normalize_column_name(name), [])
        matches = [column for column in similar if column.name == name] or similar
        if len(matches) == 1:
            return matches[0]
        cause = f"{len(matches)} columns named" if matches else "no column"
        listing = ", ".join(repr(column[:60]) for column in self.columns[:30])
        if len(self.columns) > 30:
            listing += f" and {len(self.columns) - 30} more"
        line = f", on line {self._layout.header_line}," if self._layout else ""
        raise InputError(f"{self._source} has {cause} {name!r}. Its columns{line} are {listing}.")

    def locate_cell(self, row: int, name: str) -> str:
        """Formats the position of a cell, as the prefix of an error message."""
        if self._layout is None:
            return f"{self._source}[{self[name].name!r}][{row}]"
        return f"{self._source}, line {self._line_numbers[row]}, column {self[name].name!r}"

    def read_texts(self, name: str, *, allow_empty: bool = False) -> list[str]:
        """Returns stripped cells in Unicode NFC. With `allow_empty`, a gap gives an empty text."""
        column = self[name]
        if not allow_empty:
            self.reject_cells(name, column.is_gap)
        # The apostrophe keeps a spreadsheet from evaluating the text; see `format_csv`.
        texts = column.texts.mask(column.is_gap, "")
        return list(texts.str.replace(f"^'{_FORMULA_START}", r"\1", regex=True).tolist())

    def read_numbers(
        self, names: Sequence[str], *, allow_empty: bool = False
    ) -> NDArray[np.float64]:
        """Returns finite numbers `[row, column]`. With `allow_empty`, a gap gives NaN."""
        columns, values = [self[name] for name in names], np.empty((len(self), len(names)))
        for index, column in enumerate(columns):
            self.reject_cells(column.name, column.is_invalid | (column.is_gap & (not allow_empty)))
            values[:, index] = column.numbers
        self._check_decimal_mark(columns)
        return values

    def reject_cells(self, name: str, mask: NDArray[np.bool_]) -> None:
        """Raises an error for the first marked cell, which is a gap or not a number."""
        if not mask.any():
            return
        row = int(mask.argmax())
        location, text = self.locate_cell(row, name), self[name].texts.iloc[row]
        if text in MISSING_MARKERS:
            cause = f": {text!r} marks a missing value" if text else " is empty"
            raise InputError(f"{location}{cause}. Fill the cell or remove the row.")
        raise InputError(
            f"{location}: {text[:40]!r} is not a finite number. Write one such as -1234.5, with "
            "no unit or thousands separator, or remove the row."
        )

    def format_csv(self, rows: NDArray[np.intp]) -> str:
        """Formats the unparsed cells of `rows`, in all columns, with the source's separator."""
        cells = [[column.name, *column.texts.iloc[rows].tolist()] for column in self._columns]
        texts = pd.DataFrame(cells).T.stack().astype("str").str.strip()
        is_signed = texts.str.fullmatch(f"{NUMBER_PATTERN}|[-+]")
        frame = texts.mask(texts.str.match(_FORMULA_START) & ~is_signed, "'" + texts).unstack()
        separator = self._layout.separator.replace(" ", ",") if self._layout else ","
        return str(frame.to_csv(sep=separator, header=False, index=False, lineterminator="\n"))

    def _check_decimal_mark(self, columns: Sequence[Column]) -> None:
        """Rejects a point or comma that might be a thousands separator."""
        comma = _find_mark(",", (column for column in columns if column.plain_numbers is None))
        # Locales in which a point separates thousands use semicolons between cells.
        if not comma and not (self._layout and self._layout.separator == ";"):
            return
        found = {",": comma, ".": _find_mark(".", columns)}
        cells = {m: (self.locate_cell(*cell[:2]), cell[2]) for m, cell in found.items() if cell}
        if len(cells) == 2:
            (location, text), (other_location, other_text) = cells.values()
            raise InputError(
                f"{location}: {text!r} has a comma, but {other_text!r} ({other_location}) has a "
                "point. Use one decimal mark throughout, and no thousands separator."
            )
        for mark, (location, text) in cells.items():
            if _find_mark(mark, columns, is_unambiguous=True):
                continue
            if [m for m in ".," if _find_mark(m, self._columns, is_unambiguous=True)] != [mark]:
                raise InputError(
                    f"{location}: {text!r} is ambiguous, as {mark!r} may separate decimals or "
                    f"thousands. Write {text.replace(mark, '')} or {text}0."
                )


def _find_mark(
    mark: str, columns: Iterable[Column], *, is_unambiguous: bool = False
) -> tuple[int, str, str] | None:
    """Returns the row, column name and text of the first number that contains `mark`."""
    for column in columns:
        if not column.has_number_dtype:
            is_match = column.number_texts.str.contains(mark, regex=False)
            if is_unambiguous:
                is_match &= ~column.number_texts.str.fullmatch(_AMBIGUOUS_NUMBER)
            if is_match.any():
                return (row := int(is_match.argmax())), column.name, column.number_texts.iloc[row]
    return None
