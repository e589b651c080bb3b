"""Renders documents as terminal text, JSON, CSV, Markdown, LaTeX or a self-contained HTML page."""

import base64
import csv
import io
import os
import re
import shlex
import textwrap
from collections.abc import Callable, Iterator, Sequence

import attrs

from resource_estimator.reporting.document import Cell, Document, Format, Listing, Table

TERMINAL_WIDTH = 100

_COLUMN_GAP = "  "
_ROW_MARKER = ">"
_NOTEBOOK_MAX_ROW_COUNT = 24
# The characters across, and the rows down, that fit a page of LaTeX's article class.
_LATEX_WIDTH, _LATEX_MAX_ROW_COUNT = 78, 40
# A spreadsheet evaluates such text, unless it is only a sign or a signed number.
_FORMULA = re.compile(r"\s*([=@]|[-+](?!(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)?\s*\Z))")
_TRAILING_OPTIONS = re.compile(r"(?<=:) (--[\w: -]+)$")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# An underscore inside a word, as in ibm_torino, is plain text in Markdown already.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # They would be arguments of \\.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "†": r"\dag{}",
    }
)


def render_document(document: Document, format: Format | str = Format.TABLE) -> str:
    """Returns text that ends in a newline, with user-provided text escaped for `format`."""
    return _RENDERERS[Format(format)](document)


def render_html_fragment(document: Document) -> str:
    """Returns an element to embed in a notebook, with long tables truncated."""

    def truncate_table(table: Table) -> Table:
        if len(table.rows) <= _NOTEBOOK_MAX_ROW_COUNT:
            return table
        title = f"{table.title} (first {_NOTEBOOK_MAX_ROW_COUNT} of {len(table.rows):,} rows)"
        return attrs.evolve(table, title=title, rows=table.rows[:_NOTEBOOK_MAX_ROW_COUNT])

    tables = [truncate_table(table) for table in document.tables]
    return _render_html(attrs.evolve(document, tables=tables, appendix=()), "report.html.jinja")


def _format_cell(cell: Cell) -> str:
    """Formats a cell as one line of human-readable text."""
    if isinstance(cell, str):
        return _CONTROL_CHARACTERS.sub(" ", cell)
    if cell is None:
        return "-"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:,.0f}" if 1e4 <= abs(cell) < 1e12 else f"{cell:.5g}"


def _detect_numeric_columns(table: Table) -> list[bool]:
    """Returns for each column whether it should be right-aligned."""
    return [
        not any(isinstance(cell := row[i], str) and not cell[:1].isdigit() for row in table.rows)
        for i in range(len(table.columns))
    ]


def _render_text(document: Document) -> str:
    blocks = [_wrap_paragraph(text) for text in (document.title, *document.lead)]
    blocks.append(_wrap_command(document.command))
    blocks += [_format_listing(listing) for listing in document.listings]
    tables = (*document.tables, *document.appendix)
    blocks += [
        f"{_wrap_paragraph(table.title)}\n{_align_table(table)}".lstrip("\n") for table in tables
    ]
    blocks.append("\n".join(_wrap_paragraph(note, "- ") for note in document.notes))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _wrap_paragraph(text: str, bullet: str = "") -> str:
    """Wraps trailing options with shell line continuations, so that they can be copied."""
    text = bullet + _format_cell(text)
    if len(text) > TERMINAL_WIDTH and (options := _TRAILING_OPTIONS.search(text)):
        width = TERMINAL_WIDTH - 1
        lines = [options[1][start : start + width] for start in range(0, len(options[1]), width)]
        return f"{_wrap_paragraph(text[: options.start()])}\n" + "\\\n".join(lines)
    indent = " " * len(bullet)
    return textwrap.fill(text, TERMINAL_WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _format_listing(listing: Listing) -> str:
    return "\n".join(map(_format_cell, listing.lines))


def _quote_argument(argument: str) -> str:
    if argument.isprintable():
        return shlex.quote(argument)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(argument)) + "'"


def _wrap_command(arguments: Sequence[str]) -> str:
    """Quotes for a POSIX shell, and continues lines before a flag or inside an unquoted value."""
    groups: list[str] = []
    for argument in map(_quote_argument, arguments):
        is_value = groups and groups[-1].startswith("--") and not argument.startswith("--")
        groups.append(f"{groups.pop()} {argument}" if is_value else argument)
    lines, width = groups[:1], TERMINAL_WIDTH - 2
    for group in groups[1:]:
        if len(lines[-1]) + len(group) < width:
            lines[-1] += f" {group}"
            continue
        lines[-1] += " "
        line = f"    {group}"
        lines += [line] if "'" in line else textwrap.wrap(line, width, break_on_hyphens=False)
    return "\\\n".join(lines)


def _lay_out_cells(table: Table) -> tuple[list[Sequence[str]], list[list[str]], list[int]]:
    """Returns the lines of the header and of the body, and the width of each column."""
    names = [[_format_cell(part) for part in name.split("\n")] for name in table.columns]
    height = max(map(len, names))
    padded = ([""] * (height - len(name)) + name for name in names)
    header: list[Sequence[str]] = list(zip(*padded, strict=True))
    body = [[_format_cell(cell) for cell in row] for row in table.rows]
    return header, body, [max(map(len, column)) for column in zip(*header, *body, strict=True)]


def _align_table(table: Table) -> str:
    header, body, widths = _lay_out_cells(table)
    lines = (*header, ["-" * width for width in widths], *body)
    numeric = _detect_numeric_columns(table)
    gutters = [
        f"{_ROW_MARKER if index in table.marked_indices else '':2}" if table.marked_indices else ""
        for index in range(-len(header) - 1, len(body))
    ]

    def format_part(columns: Sequence[int]) -> str:
        layout = _COLUMN_GAP.join(
            f"{{{i}:{'>' if numeric[i] else '<'}{widths[i]}}}" for i in columns
        )
        pairs = zip(gutters, lines, strict=True)
        return "\n".join((gutter + layout.format(*line)).rstrip() for gutter, line in pairs)

    parts = _split_columns(widths, table.key_column_count, TERMINAL_WIDTH - len(gutters[0]))
    return "\n\n".join(map(format_part, parts))


def _split_columns(widths: Sequence[int], key_column_count: int, max_width: int) -> list[list[int]]:
    """Returns the column indices of each part: the key columns, and at least one other."""
    parts = [list(range(key_column_count))]
    for column in range(key_column_count, len(widths)):
        used_width = sum(widths[i] + len(_COLUMN_GAP) for i in parts[-1])
        if used_width + widths[column] > max_width and len(parts[-1]) > key_column_count:
            parts.append(list(range(key_column_count)))
        parts[-1].append(column)
    return parts


def _render_json(document: Document) -> str:
    import pydantic_core  # Here and below, text output does not pay for the import.

    return pydantic_core.to_json(document.data, indent=1, inf_nan_mode="null").decode() + "\n"


def _escape_csv_formula(cell: Cell) -> Cell:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell)
    return f"'{cell}" if is_formula else cell


def _render_csv(document: Document) -> str:
    table = document.records or document.tables[0]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_escape_csv_formula(_format_cell(name)) for name in table.columns)
    writer.writerows(map(_escape_csv_formula, row) for row in table.rows)
    return text.getvalue()


def _render_markdown(document: Document) -> str:
    def escape_markdown(cell: Cell) -> str:
        return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _format_cell(cell))

    def format_row(cells: Sequence[Cell], is_marked: bool = False) -> str:
        texts = (f"**{text}**" if is_marked else text for text in map(escape_markdown, cells))
        return "| " + " | ".join(texts) + " |"

    blocks = [f"# {escape_markdown(document.title)}", *map(escape_markdown, document.lead)]
    # An argument never starts a line, so it cannot close the fence.
    blocks.append(f"```sh\n{_wrap_command(document.command)}\n```" if document.command else "")
    blocks += [textwrap.indent(_format_listing(each), "    ") for each in document.listings]
    for table in (*document.tables, *document.appendix):
        rule = ["---:" if numeric else "---" for numeric in _detect_numeric_columns(table)]
        rows = [format_row(row, i in table.marked_indices) for i, row in enumerate(table.rows)]
        blocks.append(table.title and f"## {escape_markdown(table.title)}")
        blocks.append("\n".join([format_row(table.columns), format_row(rule), *rows]))
    blocks.append("\n".join(f"- {escape_markdown(note)}" for note in document.notes))
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape_latex(cell: Cell) -> str:
    return re.sub("-(?=-)", "-{}", _format_cell(cell).translate(_LATEX_ESCAPES))


def _render_latex(document: Document) -> str:
    """Returns tables for `\\input`. The notes follow the first, and the lead is a comment."""
    comments = [_wrap_paragraph(text) for text in (document.title, *document.lead)]
    lines = [textwrap.indent("\n".join([*comments, _wrap_command(document.command)]).strip(), "% ")]
    lines += [rf"\providecommand{{\{name}rule}}{{\hline}}" for name in ("top", "mid", "bottom")]
    lines += [listing.latex for listing in document.listings]
    notes = [rf"{escape_latex(note)}\par" for note in document.notes]
    for table in (*document.tables, *document.appendix):
        caption = escape_latex(". ".join(filter(None, (document.title, table.title))))
        footer = [r"\par\smallskip{\footnotesize\raggedright", *notes, "}"] if notes else []
        if len(table.rows) > _LATEX_MAX_ROW_COUNT:
            lines += ["", r"% Requires \usepackage{longtable}.", rf"\par\noindent{{}}{caption}"]
            lines += [r"{\footnotesize", *_list_latex_lines(table, "longtable"), "}", *footer]
        else:
            lines += ["", r"\begin{table}[htbp]", rf"\caption{{{caption}}}"]
            lines += [r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
            lines += [*_list_latex_lines(table, "tabular"), *footer, r"\end{table}"]
        notes = []
    return "\n".join(lines) + "\n"


def _list_latex_lines(table: Table, environment: str) -> Iterator[str]:
    header, body, widths = _lay_out_cells(table)
    numeric = _detect_numeric_columns(table)

    def format_row(row: Sequence[str], columns: Sequence[int], is_marked: bool = False) -> str:
        texts = (escape_latex(row[i]) for i in columns)
        return " & ".join(rf"\textbf{{{text}}}" if is_marked else text for text in texts) + r" \\"

    for columns in _split_columns(widths, table.key_column_count, _LATEX_WIDTH):
        alignment = "".join("r" if numeric[i] else "l" for i in columns)
        yield from (r"\par\smallskip", rf"\begin{{{environment}}}{{{alignment}}}", r"\toprule")
        yield from (format_row(row, columns) for row in header)
        yield r"\midrule" + r"\endhead" * (environment == "longtable")
        yield from (format_row(r, columns, i in table.marked_indices) for i, r in enumerate(body))
        yield from (r"\bottomrule", rf"\end{{{environment}}}")


def _render_html(document: Document, template_name: str = "page.html.jinja") -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["format_cell"] = _format_cell
    environment.filters["detect_numeric_columns"] = _detect_numeric_columns
    environment.filters["quote_argument"] = _quote_argument
    environment.filters["format_listing"] = _format_listing
    # As an image, an SVG can neither run scripts nor conflict with another SVG's ids.
    environment.filters["encode_base64"] = lambda svg: base64.b64encode(svg.encode()).decode()
    return environment.get_template(template_name).render(document=document)


_RENDERERS: dict[Format, Callable[[Document], str]] = {
    Format.TABLE: _render_text,
    Format.JSON: _render_json,
    Format.CSV: _render_csv,
    Format.MD: _render_markdown,
    Format.HTML: _render_html,
    Format.LATEX: _render_latex,
}
