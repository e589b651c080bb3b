"""Validates each framework's counts, and converts them to the stored histogram format."""

import functools
import numbers
import re
from collections.abc import Callable, Mapping
from typing import Any

from noise_models.errors import InputError
from qkan_cirq.execution.shot_allocation import MAX_SHOTS
from qkan_cirq.jobs.choices import Framework
from qkan_cirq.jobs.counts_store import Histograms, format_histogram

_EXPECTED_FORM = '{"circuit id": {"bitstring": count}}'
_NUMPY_SCALAR = re.compile(r"np\.u?int\d+\((\d)\)")
_PRINTED_TUPLE = re.compile(r"[(\[] *[01](?:(?:, *| +)[01])*,? *[)\]]")
_HEXADECIMAL = re.compile("0x[0-9a-fA-F]+")


def parse_counts(counts: object, bit_counts: Mapping[str, int], framework: Framework) -> Histograms:
    """Parses all of `counts` or raises. `bit_counts` maps circuit ids to their measured bits."""
    if not isinstance(counts, Mapping):
        raise InputError(f"Counts must have the form {_EXPECTED_FORM}, got {counts!r:.60}.")

    @functools.cache  # Outcomes recur across circuits, so each is parsed once.
    def get_parser(bit_count: int) -> Callable[[object], str]:
        return functools.cache(lambda outcome: _parse_outcome(outcome, bit_count, framework))

    histograms = {}
    for circuit_id, outcomes in counts.items():
        if circuit_id not in bit_counts:
            raise InputError(
                f"Unknown circuit id {circuit_id!r:.80}. Counts must have the form "
                f"{_EXPECTED_FORM}, with ids from this export's manifest.json."
            )
        try:
            histograms[circuit_id] = _parse_outcomes(outcomes, get_parser(bit_counts[circuit_id]))
        except ValueError as error:
            raise InputError(f"Circuit {circuit_id}: {error}") from None
    return histograms


def _parse_outcomes(outcomes: object, parse_outcome: Callable[[object], str]) -> str:
    if not isinstance(outcomes, Mapping):
        raise InputError(f'counts must be {{"bitstring": count}}, got {outcomes!r:.60}.')
    counts = {}
    for outcome, count in outcomes.items():
        bits = parse_outcome(outcome)
        if bits in counts:
            raise InputError(f"duplicate outcome {outcome!r:.80}.")
        is_valid_int = type(count) is int and 0 <= count <= MAX_SHOTS
        counts[bits] = count if is_valid_int else _parse_count(count, outcome)
    if not any(counts.values()):
        raise InputError("counts contain no shots. Omit the circuit until it has run.")
    return format_histogram(counts)


def _parse_count(count: Any, outcome: object) -> int:
    is_number = isinstance(count, numbers.Real) and not isinstance(count, bool)
    if not (is_number and 0 <= count <= MAX_SHOTS and count == int(count)):
        raise InputError(
            f"the count of outcome {outcome!r:.80} must be an integer in [0, {MAX_SHOTS:.0e}], "
            f"got {count!r:.40}. Pass shot counts, not probabilities."
        )
    return int(count)


def _parse_outcome(outcome: object, bit_count: int, framework: Framework) -> str:
    """Returns the bitstring with classical bit 0 first."""
    bits = _convert_to_bitstring(outcome, bit_count, framework)
    if not bits or bits.strip("01"):
        raise InputError(
            f"outcome {outcome!r:.80} is not a bitstring. Expected {bit_count} bits, such as "
            f"{'1'.zfill(bit_count):.80}."
        )
    if len(bits) != bit_count:
        raise InputError(
            f"outcome {outcome!r:.80} has {len(bits)} bits, but the circuit measures {bit_count}. "
            "Pass the program's classical bits, including leading zeros."
        )
    return bits[::-1] if framework is Framework.QISKIT else bits


def _convert_to_bitstring(outcome: object, bit_count: int, framework: Framework) -> str:
    """Converts integers, hexadecimal strings and tuples, keeping the framework's bit order."""
    if isinstance(outcome, numbers.Integral) and framework in (Framework.QISKIT, Framework.CIRQ):
        return f"{int(outcome):0{bit_count}b}"
    if not isinstance(outcome, str | tuple):
        return ""
    text = _NUMPY_SCALAR.sub(r"\1", str(outcome))
    if framework is Framework.QISKIT:
        return f"{int(text, 16):0{bit_count}b}" if _HEXADECIMAL.fullmatch(text) else text
    return re.sub("[^01]", "", text) if _PRINTED_TUPLE.fullmatch(text) else text
