"""Translates library messages, which name Python parameters in backticks, for the command line."""

import re
from collections.abc import Container, Mapping
from typing import Any

import attrs

from resource_estimator.reporting.document import Document, Table

# The second alternative consumes users' text, which messages quote with repr.
_PARAMETER = re.compile(r"`(\w+)(?:=([^`]+))?`|(?<![\w`])'[^']*'(?!\w)")
_MESSAGE_KEYS = ("notes", "reason", "shortfall")
_IRREGULAR_FLAGS = {"features": "--feature", "targets": "--target", "output_directory": "--out"}


def format_error(error: Exception, flags: Container[str]) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, or narrower registers with --group."
    return translate_parameters(str(error), flags)


def translate_parameters(message: str, flags: Container[str]) -> str:
    """Rewrites `group` as --group and `prep='compact'` as --prep compact, if among `flags`."""

    def translate_match(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name is None:
            return match[0]
        flag = _IRREGULAR_FLAGS.get(name, "--" + name.removesuffix("_ns").replace("_", "-"))
        if flag not in flags:
            return match[0]
        if value == "False":
            return f"--no-{flag[2:]}"
        return flag if value in (None, "True") else f"{flag} {value.strip("'")}"

    return _PARAMETER.sub(translate_match, message)


def translate_document(document: Document, flags: Container[str]) -> Document:
    """Translates the summary, and the notes and reasons in every format. Data stays unchanged."""

    def translate_value(key: str, value: Any) -> Any:
        if isinstance(value, str):
            return translate_parameters(value, flags) if key in _MESSAGE_KEYS else value
        if isinstance(value, Mapping):
            return {name: translate_value(name, entry) for name, entry in value.items()}
        if isinstance(value, list | tuple) and value and isinstance(value[0], str | Mapping):
            return [translate_value(key, entry) for entry in value]
        return value

    def translate_table(table: Table) -> Table:
        if not any(column in _MESSAGE_KEYS for column in table.columns):
            return table
        rows = [list(map(translate_value, table.columns, row, strict=True)) for row in table.rows]
        return attrs.evolve(table, rows=rows)

    return attrs.evolve(
        document,
        lead=translate_value("notes", document.lead),
        notes=translate_value("notes", document.notes),
        data=translate_value("data", document.data),
        tables=[translate_table(table) for table in document.tables],
        appendix=[translate_table(table) for table in document.appendix],
        records=document.records and translate_table(document.records),
    )
