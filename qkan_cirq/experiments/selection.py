"""Experiment names. The command line imports this module without importing Cirq."""

from collections.abc import Iterable

from noise_models.errors import InputError

_BEYOND_THE_PAPER = ("beyond", "encodings")
CHOICES = (
    *("paper", "resources", "ideal", "noisy", "binary-digits", "ten-digits"),
    *("200-steps", "10000-shots", *_BEYOND_THE_PAPER),
)


def select_experiments(only: str | Iterable[str]) -> list[str]:
    """Expands comma-separated names in report order. An empty `only` selects all."""
    text = only if isinstance(only, str) else ",".join(only)
    names = [name.strip().lower() for name in text.split(",")] if text else CHOICES
    for name in names:
        if name not in CHOICES:
            raise InputError(
                f"Unknown experiment {name!r} in `only`. Choose from {', '.join(CHOICES)}."
            )
    return [
        n for n in CHOICES[1:] if n in names or ("paper" in names and n not in _BEYOND_THE_PAPER)
    ]
