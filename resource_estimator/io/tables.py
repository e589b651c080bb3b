"""Reads CSV files, Excel workbooks and Parquet files. Ambiguous content raises an `InputError`."""

import contextlib
import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import chardet
import numpy as np
import pandas as pd

from noise_models.errors import InputError
from resource_estimator.io.data_table import DataTable
from resource_estimator.io.files import StrPath
from resource_estimator.io.table_column import Column
from resource_estimator.io.table_heuristics import find_summary_row, is_header_data
from resource_estimator.io.table_layout import (
    TableLayout,
    collapse_whitespace,
    detect_layout,
    normalize_column_name,
    split_records,
)

MAX_FILE_BYTES = 256 * 2**20
MAX_LINES = 2_000_000
MAX_LINE_CHARACTERS = 2**22
MAX_CELLS = 100_000_000

# Excel's "CSV UTF-8", "Unicode text" and Western "CSV". Given more candidates, detection takes
# a few accents among many digits for another code page.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SHEET_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_CODE_FENCE = re.compile(r"```\w*\s*")
_CHUNK_ROW_COUNT = 2000


def read_table(
    path: StrPath, expected_columns: Sequence[str] = (), known_values: Collection[str] = ()
) -> DataTable:
    """Reads a file by its content.

    `expected_columns` identify the header and the sheet. `known_values` are categories, such as
    "Average", which are not the label of a summary row.
    """
    _check_size(path, byte_count=Path(path).stat().st_size)
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)  # A pipe reports no size.
    _check_size(path, byte_count=len(content))
    if content.startswith(b"PAR1") and b"\0" in content:
        return _read_parquet(str(path), content)
    if content.startswith(_WORKBOOK_SIGNATURES):
        source, lines = _read_workbook(str(path), content, expected_columns)
        return parse_csv(source, lines, expected_columns, known_values, separator=",")
    _check_size(path, line_count=max(map(content.count, b"\n\r")))
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    lines = ["\0"]
    with contextlib.suppress(UnicodeError):
        if name := encoding["encoding"]:
            lines = io.TextIOWrapper(io.BytesIO(content), name).readlines()
    del content
    if any("\0" in line for line in lines):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252, an Excel workbook or a Parquet "
            'file. If it is compressed, extract it; otherwise save the table as "CSV UTF-8".'
        )
    return parse_csv(str(path), lines, expected_columns, known_values)


def parse_csv(
    source: str,
    lines: list[str],
    expected_columns: Sequence[str] = (),
    known_values: Collection[str] = (),
    *,
    separator: str | None = None,
) -> DataTable:
    _check_size(source, line_length=max(map(len, lines), default=0))
    if lines and _CODE_FENCE.fullmatch(lines[0]):  # Copied from Markdown.
        lines = ["\n" if _CODE_FENCE.fullmatch(line) else line for line in lines]
    if not (layout := detect_layout(lines, expected_columns, separator)):
        raise InputError(f"{source} is empty. A table needs a header and a data row.")
    _check_size(source, line_count=len(lines), column_count=max(layout.row_lengths))
    columns, line_numbers = _read_records(source, lines[layout.header_line :], layout)
    if not line_numbers:
        raise InputError(f"{source} has no data rows below line {layout.header_line}.")
    if is_header_data(columns, expected_columns):
        raise InputError(
            f"{source}: the header is missing; line {layout.header_line} holds data. Add a "
            "header row with non-numeric column names."
        )
    # A summary row is rejected rather than dropped, because it might be data after all.
    if summary := find_summary_row(columns, known_values):
        raise InputError(
            f"{source}, line {line_numbers[summary[0]]} looks like a summary row "
            f"({summary[1]}). Remove all summary rows. If this one is data, move it to the top."
        )
    return DataTable(source, columns, layout, line_numbers)


def _read_records(
    source: str, lines: list[str], layout: TableLayout
) -> tuple[list[Column], list[int]]:
    """Returns the columns of the non-empty records, and the first line number of each record."""
    separator, width, limit = layout.separator, len(layout.header), max(layout.row_lengths) + 1
    if separator == " ":
        lines = list(map(collapse_whitespace, lines))
    else:  # Strict parsing would also reject padding after a closing quote.
        padding = re.compile(rf'(?<!")" +(?={re.escape(separator)}|$)')
        lines = [padding.sub('"', line) if '" ' in line else line for line in lines]
    header, first_line = separator.join(map(str, range(limit))) + "\n", layout.header_line + 1
    try:
        chunks = pd.read_csv(
            io.BytesIO("".join([header, *lines]).encode()),
            sep=separator,
            engine="python",  # The C engine pads a short row, and lets a stray quote join lines.
            usecols=lambda _: True,  # Truncates a row at `limit` cells.
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=_CHUNK_ROW_COUNT,
        )
        parts = (pd.Series(chunk.to_numpy().ravel(), dtype="str") for chunk in chunks)
        cells = pd.concat(parts, ignore_index=True)
    except (pd.errors.ParserError, csv.Error) as error:
        line = first_line + split_records(lines, separator, strict=True)[1][-1]
        raise InputError(
            f"{source}, line {line}: {error}. Look for a stray or unclosed quote."
        ) from None
    lengths = cells.notna().to_numpy().reshape(-1, limit).sum(axis=1)
    has_text = (cells.str.strip().str.len() > 0).to_numpy().reshape(-1, limit)
    spans = 1 + cells.str.count("\n").to_numpy(np.int32, na_value=0).reshape(-1, limit).sum(axis=1)
    starts, rows = np.cumsum(spans) - spans, np.flatnonzero(has_text.any(axis=1))
    is_valid = np.isin(lengths, list(layout.row_lengths)) & ~has_text[:, width:].any(axis=1)
    for row in rows[~is_valid[rows]][:1]:
        record = split_records(lines[starts[row] :][: spans[row]], separator)[0][0]
        raise InputError(
            f"{source}, line {first_line + starts[row]} has {len(record)} cell(s), starting with "
            f"{record[0][:40]!r}, but the header on line {layout.header_line} has {width}. "
            f"Correct or remove the line; a cell that contains {separator!r} needs quotes."
        )
    cells = cells.array.take(np.add.outer(np.arange(width), limit * rows).ravel())
    size = len(rows)
    columns = [Column(name, cells[i * size :][:size]) for i, name in enumerate(layout.header)]
    return columns, (first_line + starts[rows]).tolist()


def _read_workbook(
    source: str, content: bytes, expected_columns: Sequence[str]
) -> tuple[str, list[str]]:
    """Returns a sheet's label and its rows as CSV, for the checks of titles and summary rows."""
    with _wrap_reader_errors(source, "Excel workbook"):
        if content.startswith(b"PK"):
            _check_workbook_size(source, zipfile.ZipFile(io.BytesIO(content)))
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    keys = set(map(normalize_column_name, expected_columns))
    match_counts = {
        name: len(keys & {normalize_column_name(str(c)) for c in sheet[:200].to_numpy().flat})
        for name, sheet in sheets.items()
        if not sheet.empty
    }
    best = [name for name, count in match_counts.items() if count == max(match_counts.values())]
    if len(best) > 1 and (match_counts[best[0]] or not keys):
        raise InputError(
            f"{source} has several sheets with these columns: {', '.join(map(repr, best)):.200}. "
            "Save the one to read as its own file."
        )
    if not best:
        return source, []
    # One line per row, so that line numbers are the sheet's row numbers.
    sheet = sheets[best[0]].replace(r"[\r\n]+", " ", regex=True)
    text = sheet.to_csv(header=False, index=False, lineterminator="\n")
    label = source if len(sheets) == 1 else f"{source}, sheet {best[0]!r}"
    return label, io.StringIO(text).readlines()


def _check_workbook_size(source: str, archive: zipfile.ZipFile) -> None:
    _check_size(source, byte_count=sum(entry.file_size for entry in archive.infolist()))
    for name in archive.namelist():
        with archive.open(name) as file:
            # The reader allocates every cell of this range, even an empty one.
            if match := _SHEET_DIMENSION.search(file.read(4096)):
                column_count = sum((c - 64) * 26**i for i, c in enumerate(match[1][::-1]))
                _check_size(source, line_count=int(match[2]), column_count=column_count)


def _read_parquet(source: str, content: bytes) -> DataTable:
    from pyarrow import parquet

    with _wrap_reader_errors(source, "Parquet file"):
        metadata = parquet.read_metadata(io.BytesIO(content))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        _check_size(
            source,
            byte_count=sum(group.total_byte_size for group in groups),
            line_count=metadata.num_rows,
            column_count=metadata.num_columns,
        )
        frame = pd.read_parquet(io.BytesIO(content))
        frame = frame.reset_index(drop=None in frame.index.names)
    if frame.empty:
        raise InputError(f"{source} has no data rows.")
    return DataTable(source, [Column(name, cells.array) for name, cells in frame.items()])


@contextlib.contextmanager
def _wrap_reader_errors(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # The readers' exception types share no narrower base.
        raise InputError(
            f'{source} is not a readable {kind} ({error!s:.200}). Save it again, or as "CSV UTF-8".'
        ) from None


def _check_size(
    source: object,
    *,
    byte_count: int = 0,
    line_count: int = 0,
    column_count: int = 0,
    line_length: int = 0,
) -> None:
    for count, limit, unit in (
        (byte_count, MAX_FILE_BYTES, "uncompressed bytes"),
        (line_count, MAX_LINES, "lines"),
        (line_count * column_count, MAX_CELLS, "cells"),
        (line_length, MAX_LINE_CHARACTERS, "characters in one line"),
    ):
        if count > limit:
            raise InputError(
                f"{source} is too large: it has {count:,} {unit}; the limit is {limit:,}. "
                "Split the file."
            )
