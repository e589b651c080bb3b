"""Class labels and category levels, which users spell in several ways."""

import collections
import math
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resource_estimator.io.table_layout import normalize_column_name


def is_missing(cell: object) -> bool:
    """pandas' NA has no truth value, so it is recognized by its repr."""
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    return cell is None or is_nan or repr(cell) == "<NA>"


def normalize_level(level: object) -> str:
    """Removes letter case, and the decimal point that pandas gives integers beside a gap."""
    return normalize_column_name(str(level)).removesuffix(".0")


def spell_labels[Label](cells: Iterable[object], labels: Sequence[Label]) -> list[Label | str]:
    """Returns the label that each cell spells unambiguously, or else the cell as text."""
    exact = {unicodedata.normalize("NFC", str(label)): label for label in labels}
    keys = collections.Counter(map(normalize_level, labels))
    similar = {key: label for label in labels if keys[key := normalize_level(label)] == 1}
    texts = list(map(str, cells))
    matches = {
        text: exact.get(
            unicodedata.normalize("NFC", text), similar.get(normalize_level(text), text)
        )
        for text in set(texts)
    } | {str(label): label for label in labels}
    return [matches[text] for text in texts]


def normalize_labels(labels: ArrayLike, reference: ArrayLike | None = None) -> NDArray[np.generic]:
    """Gives labels that are equal under Unicode NFC one spelling: one that `reference` uses.

    The default reference is `labels` itself, so a label with one spelling stays as it is.
    """
    values = np.asarray(labels)
    if values.dtype.kind not in "UOT":
        return values
    cells = values.ravel().tolist()
    known = set(cells if reference is None else np.ravel(reference).tolist())
    # The composed form is the shortest, so it comes last and takes precedence.
    texts = sorted((text for text in known if isinstance(text, str)), key=lambda s: (-len(s), s))
    spellings = {unicodedata.normalize("NFC", text): text for text in texts}
    cells = [
        spellings.get(unicodedata.normalize("NFC", cell), cell) if isinstance(cell, str) else cell
        for cell in cells
    ]
    return np.array(cells, str if values.dtype.kind == "U" else object).reshape(values.shape)
