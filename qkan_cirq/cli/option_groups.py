"""Shared option groups, which Typer does not support: dataclasses whose fields are options."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces each dataclass parameter in the signature by its fields, recursively."""

    @functools.wraps(command)
    def run_command(**options: Any) -> None:
        _call_with_groups(command, options)

    parameters = list(_flatten_parameters(command))
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _flatten_parameters(function: Any) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            yield from _flatten_parameters(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call_with_groups(function: Any, options: dict[str, Any]) -> Any:
    arguments = {
        name: _call_with_groups(parameter.annotation, options)
        if dataclasses.is_dataclass(parameter.annotation)
        else options[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)
