"""Validators for attrs fields, with errors that name the parameter and its value."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import attrs

from noise_models.errors import InputError

type Validator = Callable[[object, attrs.Attribute[Any], Any], None]


def convert_integral_float(value: Any) -> Any:
    """Converts a float with an integer value, such as 1e3, to `int`."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def require_number(constraint: str, predicate: Callable[[Any], bool]) -> Validator:
    """Returns a validator that accepts `None`, or a finite number that satisfies `predicate`."""

    def validate(_: object, field: attrs.Attribute[Any], value: Any) -> None:
        is_finite = isinstance(value, numbers.Real) and math.isfinite(value)
        if value is not None and not (is_finite and predicate(value)):
            raise InputError(f"`{field.name}` must be {constraint}, got {value!r}.")

    return validate


validate_count = require_number("an integer >= 1", lambda value: value >= 1 and value % 1 == 0)
