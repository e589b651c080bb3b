"""Reads JSON files, with errors that name the file, the key and the constraint."""

import collections
import json
from pathlib import Path
from typing import Any

import pydantic

from noise_models.errors import InputError
from resource_estimator.io.files import StrPath

MAX_JSON_BYTES = 500_000_000


def read_json(path: StrPath, kind: str, max_bytes: int = MAX_JSON_BYTES) -> Any:
    """Reads a user-edited file, rejecting duplicate keys. `kind` describes it in errors."""
    return parse_json(_read_text(path, kind, max_bytes), path, kind)


def parse_json(text: str, source: object, kind: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    except json.JSONDecodeError as error:
        excerpt = text[error.pos : error.pos + 20].partition("\n")[0]
        cause = f"Invalid JSON: {error}, at {repr(excerpt) if excerpt else 'the end'}"
    except (ValueError, RecursionError) as error:
        cause = f"Invalid JSON: {error}"
    raise InputError(f"{source} is not a valid {kind}. {cause}.")


def validate_record[Record: pydantic.BaseModel](
    record: type[Record], content: object, source: object, kind: str
) -> Record:
    try:
        return record.model_validate(content)
    except pydantic.ValidationError as error:
        raise InputError(
            f"{source} is not a valid {kind}. {format_validation_error(error)}."
        ) from None


def read_record[Record: pydantic.BaseModel](
    path: StrPath, record: type[Record], kind: str
) -> Record:
    """Reads a program-written file, parsing and validating in one pass to save time and memory."""
    try:
        return record.model_validate_json(_read_text(path, kind, MAX_JSON_BYTES))
    except pydantic.ValidationError as error:
        raise InputError(
            f"{path} is not a valid {kind}. {format_validation_error(error)}."
        ) from None


def format_validation_error(error: pydantic.ValidationError) -> str:
    """Formats the key, the constraint and the value of the most informative error."""
    # A wrong format or version explains all other errors.
    first = min(error.errors(), key=lambda e: e["loc"][:1] not in (("format",), ("version",)))
    location = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
    constraint = "Input should be an object" if first["type"] == "model_type" else first["msg"]
    cause = f"{location.lstrip('.')}: {constraint}" if location else constraint
    if location and isinstance(first["input"], str | int | float):
        cause += f" (found {first['input']!r:.60})"
    return cause


def _read_text(path: StrPath, kind: str, max_bytes: int) -> str:
    size = Path(path).stat().st_size
    if size > max_bytes:
        raise InputError(f"{path} is too large: it has {size:,} bytes; the limit is {max_bytes:,}.")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the {kind} as UTF-8 JSON.") from None


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        ((key, _),) = collections.Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"duplicate key {key!r:.80}")
    return content
