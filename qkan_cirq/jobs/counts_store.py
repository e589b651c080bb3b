"""The append-only store of an export directory's counts."""

import collections
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pydantic
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq.jobs.choices import Framework
from resource_estimator.io.files import write_atomically
from resource_estimator.io.json_files import read_record

logger = logging.getLogger(__name__)

# By circuit id, text such as "001:12 110:7": sorted, classical bit 0 first, without zero counts.
# It takes a third of a dict's memory.
type Histograms = dict[str, str]

type HistogramText = Annotated[
    str, pydantic.Field(pattern="^[01]+:[1-9][0-9]{0,15}( [01]+:[1-9][0-9]{0,15})*$")
]

_MAX_PART_CHARACTERS = 30_000_000  # Far below the size limit of the JSON reader.


def format_histogram(counts: Mapping[str, object]) -> str:
    return " ".join(sorted([f"{bits}:{count}" for bits, count in counts.items() if count]))


def count_bitstrings(bits: NDArray[np.integer]) -> str:
    """Returns the histogram of the bits `[shot, classical bit]`."""
    characters = np.add(bits, ord("0"), dtype=np.uint8, casting="unsafe", order="C")
    outcomes, counts = np.unique(characters.view(f"S{bits.shape[1]}"), return_counts=True)
    pairs = zip(outcomes.tolist(), counts.tolist(), strict=True)
    return b" ".join([b"%s:%d" % pair for pair in pairs]).decode()


def count_shots(histogram: str) -> int:
    return sum(int(entry.partition(":")[2]) for entry in histogram.split())


def add_histograms(histograms: Sequence[str]) -> str:
    if len(histograms) == 1:
        return histograms[0]
    totals = collections.Counter[str]()
    for entry in " ".join(histograms).split():
        bits, _, count = entry.partition(":")
        totals[bits] += int(count)
    return format_histogram(totals)


def parse_histograms(
    histograms: Sequence[str], bit_count: int
) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.intp]]:
    """Returns the bits `[outcome, bit]`, and each outcome's count and histogram index."""
    text = np.frombuffer(f" {' '.join(histograms)} ".encode(), np.uint8)
    spaces, colons = np.flatnonzero(text == ord(" ")), np.flatnonzero(text == ord(":"))
    if np.any(colons - spaces[:-1] != bit_count + 1):
        raise InputError(f"Stored counts were modified: outcomes must have {bit_count} bits.")
    digits, digit_counts = text - np.uint8(ord("0")), spaces[1:] - colons - 1
    counts = np.zeros(len(colons))
    for power in range(digit_counts.max()):
        counts += 10.0**power * (power < digit_counts) * digits[spaces[1:] - 1 - power]
    bits = np.lib.stride_tricks.sliding_window_view(digits, bit_count)[colons - bit_count]
    indices = np.arange(len(histograms)).repeat([each.count(":") for each in histograms])
    return bits, counts, indices


def _reverse_bits(text: str) -> str:
    entries = (entry.split(":") for entry in text.split())
    return format_histogram({bits[::-1]: count for bits, count in entries})


class _CountsPart(pydantic.BaseModel, extra="forbid"):
    format: Literal["qkan-cirq-counts"]
    version: Literal[1]
    counts_from: Framework
    counts: dict[str, HistogramText]


class CountsStore:
    """The parts in `received/`, of which later ones override earlier ones. Writers hold the lock.

    Attributes:
        frameworks: The source of each circuit's histogram.
        corrected_ids: The circuits whose bit order was corrected after they were stored.
    """

    def __init__(self, export_directory: Path) -> None:
        self.histograms: Histograms = {}
        self.frameworks: dict[str, Framework] = {}
        self.corrected_ids: set[str] = set()
        self._directory = export_directory / "received"
        paths = self._directory.glob("part-*.json")
        parts = {int(n): p for p in paths if (n := p.stem.removeprefix("part-")).isdecimal()}
        self._last_part_number = max(parts, default=0)
        for number in sorted(parts):
            self._apply_part(read_record(parts[number], _CountsPart, "record of counts"))

    def add_histograms(self, histograms: Histograms, framework: Framework) -> None:
        """Stores new histograms and bit-order corrections, or nothing if one conflicts."""
        changed = {key: h for key, h in histograms.items() if self.histograms.get(key) != h}
        corrected_ids = [key for key in changed if key in self.histograms]
        for circuit_id in corrected_ids:
            if changed[circuit_id] != _reverse_bits(self.histograms[circuit_id]):
                raise InputError(
                    f"Circuit {circuit_id} already has different counts. Only the bit order of "
                    "stored counts can be corrected; omit the circuit."
                )
        part: Histograms = {}
        character_count = 0
        for index, (circuit_id, histogram) in enumerate(changed.items(), 1):
            part[circuit_id] = histogram
            character_count += len(circuit_id) + len(histogram)
            if character_count > _MAX_PART_CHARACTERS or index == len(changed):
                self._write_part(part, framework)
                part, character_count = {}, 0
        if corrected_ids:
            logger.warning(
                "Corrected the bit order of %d stored circuits; %d from other frameworks than %s "
                "are unchanged.",
                len(corrected_ids),
                sum(source is not framework for source in self.frameworks.values()),
                framework,
            )

    def _write_part(self, histograms: Histograms, framework: Framework) -> None:
        part = _CountsPart(
            format="qkan-cirq-counts", version=1, counts_from=framework, counts=histograms
        )
        self._directory.mkdir(exist_ok=True)
        self._last_part_number += 1
        path = self._directory / f"part-{self._last_part_number:04}.json"
        write_atomically(path, part.model_dump_json(indent=1) + "\n")
        self._apply_part(part)

    def _apply_part(self, part: _CountsPart) -> None:
        self.corrected_ids |= part.counts.keys() & self.histograms.keys()
        self.histograms |= part.counts
        self.frameworks |= dict.fromkeys(part.counts, part.counts_from)
