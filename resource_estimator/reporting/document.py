"""The format-independent content of a report."""

from collections.abc import Collection, Mapping, Sequence

import attrs

from resource_estimator.choice import Choice

type Cell = str | int | float | bool | None


class Format(Choice):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MD = "md"
    HTML = "html"
    LATEX = "latex"


@attrs.frozen
class Table:
    """Rows of plain values. A line break in a column's name wraps it in the terminal.

    Attributes:
        key_column_count: The number of leading columns that each part of a split table repeats.
        marked_indices: The rows to emphasize, in every format except CSV.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    key_column_count: int = 1
    marked_indices: Collection[int] = ()

    @classmethod
    def from_records(
        cls,
        title: str,
        records: Sequence[Mapping[str, Cell]],
        key_column_count: int = 1,
        marked_indices: Collection[int] = (),
    ) -> Table:
        """Builds a table from one or more mappings with identical keys."""
        rows = [list(record.values()) for record in records]
        return cls(title, list(records[0]), rows, key_column_count, marked_indices)


@attrs.frozen
class Figure:
    """An SVG plot with a caption, shown in HTML only. Two that are not wide share a row."""

    caption: str
    svg: str
    is_wide: bool = True


@attrs.frozen
class Listing:
    """Preformatted lines, and their content as LaTeX markup in which users' text is escaped."""

    lines: Sequence[str]
    latex: str


@attrs.frozen(kw_only=True)
class Document:
    """A report, which can be rendered in any `Format`.

    Attributes:
        lead: Summary paragraphs, which precede the tables.
        command: The arguments of a shell command, which follows the lead.
        listings: Unwrapped text, which follows the command.
        lead_figures: Plots that precede the tables; `figures` follow them.
        appendix: Detailed tables, which follow the figures.
        notes: Assumptions and exclusions, which come last.
        data: The content of JSON output.
        records: The content of CSV output; by default the first table.
    """

    title: str
    lead: Sequence[str] = ()
    command: Sequence[str] = ()
    listings: Sequence[Listing] = ()
    lead_figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    appendix: Sequence[Table] = ()
    notes: Sequence[str] = ()
    data: Mapping[str, object] = attrs.field(factory=dict)
    records: Table | None = None
