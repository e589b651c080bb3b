"""Recognizes columns that identify rows, which can leak the target of a sorted table."""

import re

import numpy as np

from qkan_cirq.arrays import Floats

_MIN_ROW_COUNT = 20
_ENTITY = (
    "id|row|line|record|entry|obs|observation|case|sample|serial|seq|run|trial|patient|subject|"
    "participant|respondent|student|roll|employee|member|user|customer|client|account|order|"
    "invoice|ticket|transaction|item"
)
# Matches lowercase words joined by spaces. "price index" and "reynolds number" are measurements.
_ID_NAME = re.compile(
    rf"id .*|.*id|(.* )?(no|nr|idx|identifier)|(.* )?({_ENTITY}) ?(no|nr|num|number|index|key|code)"
    r"|index|key|number|row|rownames|serial|unnamed 0|"
)
_YEAR_NAME = re.compile(r"year|(?<![a-z])yr(?![a-z])", re.IGNORECASE)
_WORD_ENDING_IN_ID = re.compile(
    r".*(paid|\baid|acid|bid|grid|liquid|fluid|solid|lipid|valid|humid|hybrid|covid|\bmid|[lmnr]oid)"
)


def is_named_id(name: str, values: Floats) -> bool:
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    if re.fullmatch(_ENTITY, words) and is_counter(name, values):  # Such as "Obs": 1, 2, 3, ...
        return True
    has_id_name = _ID_NAME.fullmatch(words) and not _WORD_ENDING_IN_ID.fullmatch(words)
    return bool(has_id_name) and _has_distinct_integers(values)


def is_counter(name: str, values: Floats) -> bool:
    """Ignores the order of the rows, because a table may be sorted by any measurement."""
    if _YEAR_NAME.search(name) or not _has_distinct_integers(values):
        return False
    row_count, steps = len(values), np.diff(np.unique(values))
    duplicate_count = row_count - 1 - len(steps)
    is_consecutive = np.median(steps) == 1 and duplicate_count <= 0.02 * row_count
    # Measurements in this range would repeat: all differ with probability below exp(-7).
    is_dense = steps.min() == 1 and row_count * (row_count - 1) / 2 > 7 * np.ptp(values)
    return bool(is_consecutive or (is_dense and not duplicate_count))


def _has_distinct_integers(values: Floats) -> bool:
    if len(values) < _MIN_ROW_COUNT or np.any(values % 1):
        return False
    return len(values) - len(np.unique(values)) <= 0.1 * len(values)
