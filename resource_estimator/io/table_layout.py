"""Detects the separator and the header row of a CSV file."""

import contextlib
import csv
import functools
import itertools
import re
import statistics
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import attrs

# In order of preference: if another separator fits equally well, commas are decimal commas.
_SEPARATORS = "\t;|, "
# The markers of R, pandas, Stata, spreadsheets and public data sets. "None" is often a category.
MISSING_MARKERS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", ".")
# Excel's directive. The csv module accepts no quote or line break as a separator.
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=([^"\r\n])"?[\s,;]*$', re.IGNORECASE)
_SAMPLE_LINE_COUNT = 200
# Matches text that is intended as a number, even if a unit or separator makes it unparsable.
_NUMBER_LIKE = re.compile(
    r"[-+($€£ ]*(\d+([.,'\s]\d{3})*([.,]\d*)?|[.,]\d+|nan|inf(inity)?)(e[-+]?\d+)?[\s%€)-]*",
    re.IGNORECASE,
)
# Full-width forms and the minus sign. NFKC would also turn a superscript into a digit.
_ASCII_EQUIVALENTS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}


@attrs.frozen(kw_only=True)
class TableLayout:
    separator: str
    header: tuple[str, ...]  # Up to the last non-empty name.
    header_line: int  # The line on which the header ends, counted from 1.
    row_lengths: frozenset[int]  # Valid cell counts. Cells beyond the header must be empty.


def normalize_width(text: str) -> str:
    return text if text.isascii() else text.translate(_ASCII_EQUIVALENTS)


def is_number_like(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(normalize_width(cell.strip())))


@functools.lru_cache(maxsize=2**13)
def normalize_column_name(name: str) -> str:
    """Removes letter case, padding, single quotes, NumPy's "#" and a formula's apostrophe."""
    name = name.strip("'") if name.startswith("'") else name
    words = normalize_width(name).lstrip("# '").casefold().split()
    return unicodedata.normalize("NFC", " ".join(words))


def collapse_whitespace(line: str) -> str:
    """Prepares a line of a space-separated file, whose columns may be aligned with tabs."""
    return line.strip().replace("\t", " ") + "\n"


def split_records(
    lines: Iterable[str], separator: str, *, strict: bool = False
) -> tuple[list[list[str]], list[int]]:
    """Returns the records before any quoting error, and 0 followed by the end line of each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    records, end_lines = [], [0]
    with contextlib.suppress(csv.Error):
        for record in reader:
            records.append([cell.strip() for cell in record])
            end_lines.append(reader.line_num)
    return records, end_lines


def detect_layout(
    lines: Sequence[str], expected_columns: Collection[str], separator: str | None = None
) -> TableLayout | None:
    """Returns the best-scoring layout, or `None` if all lines are blank."""
    sample = list(lines[:_SAMPLE_LINE_COUNT])
    separators = separator or _SEPARATORS
    if sample and (directive := _SEPARATOR_DIRECTIVE.match(sample[0])):
        separators, sample[0] = directive[1], ""
    keys = set(map(normalize_column_name, expected_columns))
    candidates = filter(None, (_score_layout(sample, separator, keys) for separator in separators))
    return max(candidates, key=lambda candidate: candidate[0], default=(None, None))[1]


def _score_layout(
    sample: Sequence[str], separator: str, keys: set[str]
) -> tuple[tuple[int, bool, float], TableLayout] | None:
    lines = map(collapse_whitespace, sample) if separator == " " else sample
    records, end_lines = split_records(lines, separator)
    rows = list(filter(any, records))
    end_lines = list(itertools.compress(end_lines[1:], map(any, records)))
    if not rows:
        return None
    index = _find_header_index(rows, keys)
    header, body = rows[index], rows[index + 1 :]
    width = _measure_width(header)
    modal_length = statistics.mode(map(len, body or [header]))
    lengths = frozenset({width, len(header), max(width, modal_length)})
    valid_count = sum(len(row) in lengths and _measure_width(row) <= width for row in body)
    valid_fraction = valid_count / max(1, len(body))
    if separator == "\t" and sum(map(is_number_like, header[0].split())) > 2:
        return None  # Spaces separate the numbers, and a tab only aligns a later column.
    if separator == " ":  # Names and padding have spaces too, so this needs stronger evidence.
        has_padding = any(cell[-1:] in tuple(",;|") for cell in header)
        if valid_fraction <= 0.5 or has_padding:
            return None
        valid_fraction /= 2
    score = _count_matches(header, keys), width > 1, valid_fraction
    return score, TableLayout(
        separator=separator,
        header=tuple(header[:width]),
        header_line=end_lines[index],
        row_lengths=lengths,
    )


def _find_header_index(rows: Sequence[Sequence[str]], keys: set[str]) -> int:
    width = statistics.mode(map(_measure_width, reversed(rows)))
    number_counts = [sum(map(is_number_like, row[:100])) for row in rows]
    full_rows = [i for i, row in enumerate(rows) if _measure_width(row) >= width]
    # A data row must never be skipped as a title.
    data_rows = (i for i in full_rows if 2 * number_counts[i] >= min(width, 100))
    data_index = next(data_rows, len(rows) - 1)
    best_index = max(range(data_index + 1), key=lambda i: _count_matches(rows[i], keys))
    if _count_matches(rows[best_index], keys):
        return best_index
    for i in full_rows:
        if number_counts[i]:
            return max(0, i - 1)
        is_comment = rows[i][0].startswith("#") and i < data_index - 1 and not number_counts[i + 1]
        if 2 * sum(map(bool, rows[i])) >= width and not is_comment:
            return i
    return 0


def _count_matches(row: Sequence[str], keys: set[str]) -> int:
    return len(keys.intersection(map(normalize_column_name, row))) if keys else 0


def _measure_width(row: Sequence[str]) -> int:
    """Counts the cells up to the last non-empty one."""
    return next(len(row) - i for i, cell in enumerate(reversed(row)) if cell)
