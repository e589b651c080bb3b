"""Parsers for durations and lists in option values."""

import re

from noise_models.errors import InputError

_NS_PER_UNIT = {
    "ns": 1.0,
    "us": 1e3,
    "µs": 1e3,
    "μs": 1e3,
    "ms": 1e6,
    "s": 1e9,
    "min": 6e10,
    "h": 3.6e12,
}
_DURATION = re.compile(rf"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *({'|'.join(_NS_PER_UNIT)})")


def parse_duration_ns(text: str, flag: str) -> float:
    match = _DURATION.fullmatch(text.strip().lower())
    if match is None:
        raise InputError(
            f"{flag} must be a duration with a unit (ns, us, ms, s, min or h), such as 70us; "
            f"got {text!r}."
        )
    return float(match[1]) * _NS_PER_UNIT[match[2]]


def parse_integers(text: str, flag: str) -> list[int]:
    """Parses `4,4,1` or `[4, 4, 1]`."""
    parts = [part.strip() for part in text.strip("[] ").split(",")]
    # A leading zero indicates a thousands separator, as in 10,000.
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,17}", part) for part in parts):
        raise InputError(
            f"{flag} must be comma-separated integers >= 0 without thousands separators; "
            f"got {text!r}."
        )
    return [int(part) for part in parts]


def parse_shots(text: str | None) -> list[int] | None:
    """Parses `2000:500`. The separator is a colon, because `2,500` would be ambiguous."""
    if text is None:
        return None
    if not re.fullmatch(r"[0-9]{1,18}(:[0-9]{1,18})*", text.strip()):
        raise InputError(
            "--shots must be an integer >= 0 with no commas, such as 2500, or a colon-separated "
            f"list, such as 2000:500; got {text!r}."
        )
    return [int(part) for part in text.split(":")]


def parse_readout_error(text: str) -> tuple[float, float]:
    try:
        first, *rest = map(float, text.split(","))
        (second,) = rest or (first,)
    except ValueError:
        raise InputError(
            f"--readout-error must be one or two probabilities, such as 0.01,0.03; got {text!r}."
        ) from None
    # 0,02 has a decimal comma, and would otherwise be parsed as 0 and 2.
    if rest and re.fullmatch(r"0,\d{2,}", text.strip()):
        raise InputError(f"--readout-error requires a decimal point: {text.replace(',', '.')}.")
    return first, second
