"""The base class of enumerated options."""

import enum
from typing import Self

from noise_models.errors import InputError


class Choice(enum.StrEnum):
    """A case-insensitive string enum whose error for an unknown value lists the valid ones."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        for member in cls:
            if member == str(value).lower():
                return member
        raise InputError(f"Unknown {cls.__name__.lower()} {value!r}. Choose from {', '.join(cls)}.")
