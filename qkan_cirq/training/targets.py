"""Targets: validation, class labels, encoding for a loss, and stratified holdout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array
from qkan_cirq.model.feature_encoder import RawData, as_raw_array
from qkan_cirq.model.labels import is_missing, spell_labels
from qkan_cirq.model.network import Network
from qkan_cirq.model.validation import Label, sort_target_names

MAX_CLASS_COUNT = 1000


def as_numeric_targets(targets: ArrayLike) -> Floats:
    """Returns `[row, output]`, from that or from `[row]`."""
    values = as_finite_array(targets, "targets")
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"The targets must be indexed [row] or [row, output], got shape {list(values.shape)}."
        )
    return values.reshape(len(values), -1)


def as_label_texts(targets: ArrayLike) -> NDArray[np.str_]:
    texts = np.asarray(targets).astype(str)
    if texts.ndim != 1:
        raise InputError(f"A classifier needs one label per row, got shape {list(texts.shape)}.")
    return texts


def fit_standardization(values: Floats) -> tuple[Floats, Floats]:
    """Returns each column's mean and standard deviation; the latter is 1 for a constant column."""
    return values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)


def mark_missing_targets(targets: ArrayLike) -> NDArray[np.bool_]:
    """Marks the rows of `targets[row]` or `targets[row, output]` that have a gap."""
    values = as_raw_array(targets)
    if values.dtype == object:
        is_gap = np.vectorize(lambda cell: is_missing(cell) or cell in ("", "?"), otypes=[bool])
        return np.asarray(is_gap(values).any(axis=tuple(range(1, values.ndim))))
    return np.asarray(np.isnan(values).any(axis=tuple(range(1, values.ndim))))


def drop_unlabeled_rows(
    data: RawData, targets: Any, names: Sequence[str] | None = None
) -> tuple[RawData, ArrayLike]:
    """A DataFrame whose columns are `names` is also put in their order."""
    if names and hasattr(targets, "columns"):
        targets = targets[sort_target_names(targets.columns, names)]
    has_gap = np.atleast_1d(mark_missing_targets(targets))
    if len(data) != len(has_gap):
        raise InputError(f"There are {len(data):,} rows of data for {len(has_gap):,} targets.")
    if has_gap.all():
        raise InputError("`targets` has a gap in every row.")
    if not has_gap.any():
        return data, targets
    # Through objects, so that pandas' nullable integers do not become floats.
    return data[~has_gap], np.array(np.asarray(targets, dtype=object)[~has_gap].tolist())


def format_dropped_rows_note(count: int) -> list[str]:
    return [f"Dropped {count:,} row(s) without a target."] if count else []


def list_class_labels(targets: ArrayLike) -> list[Label]:
    """Returns the distinct labels, sorted. Types that JSON lacks are converted to text."""
    try:
        distinct = np.unique(targets)
    except TypeError:
        raise InputError("`targets` must hold labels of one type, such as text.") from None
    if distinct.dtype == object:  # Through a list, so that numbers count as numbers.
        distinct = np.array(distinct.tolist())
    labels: list[Label] = (
        distinct if distinct.dtype.kind in "biuf" else distinct.astype(str)
    ).tolist()
    if not 2 <= len(labels) <= MAX_CLASS_COUNT:
        raise InputError(
            f"A classifier needs 2 to {MAX_CLASS_COUNT:,} classes, and the targets have "
            f"{len(labels):,} class(es). For numbers, set `task='regress'`."
        )
    return labels


def encode_targets(network: Network, targets: ArrayLike) -> Floats:
    """Returns `[row, output]`. For a classifier, 1 marks the row's class and -1 every other."""
    output_count = network.shape[-1]
    if network.labels is None:
        values = as_numeric_targets(targets)
        if values.shape[1] != output_count:
            raise InputError(
                f"The model has {output_count} output(s), but got {values.shape[1]} target(s)."
            )
        return values
    texts = as_label_texts(targets)
    spelled = np.array(spell_labels(texts, network.labels), dtype=object)
    matches = spelled[:, None] == np.array(network.labels, dtype=object)
    if not matches.any(axis=1).all():
        raise InputError(
            f"The label {str(texts[matches.any(axis=1).argmin()])!r:.60} is not one of the "
            f"model's: {', '.join(map(repr, network.labels)):.300}."
        )
    return np.where(matches[:, -output_count:], 1.0, -1.0)


def sample_holdout_mask(
    targets: NDArray[np.generic], fraction: float, rng: np.random.Generator, *, stratify: bool
) -> NDArray[np.bool_]:
    """Marks about `fraction` of the rows, or of each class, but never all of them."""
    groups = np.unique(targets, return_inverse=True)[1] if stratify else np.zeros(len(targets), int)
    mask = np.zeros(len(targets), dtype=bool)
    for group in range(groups.max() + 1):
        rows = rng.permutation(np.flatnonzero(groups == group))
        mask[rows[: min(round(fraction * len(rows)), len(rows) - 1)]] = True
    return mask
