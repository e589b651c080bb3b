"""Treatment of outliers and heavy tails, which would compress the other rows into a point."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis
from qkan_cirq.model.preprocessing import FeatureTransform

_MIN_ROW_COUNT = 20
_TAIL_FRACTION = 0.05
# Interquartile range over full range, for 500 samples: 0.22 if normal, 0.07 if log-normal.
_MIN_RELATIVE_IQR = 0.14
_FIT_ROW_COUNT = 1000
_EXTREME_ROW_COUNT = 10
_MAX_COVARIATE_COUNT = 10
_RIDGE_PENALTY = 1e-4
# Nines, the limits of 16-bit and 32-bit integers, and floating-point fill values from 1e20 up.
_SENTINEL = re.compile(r"-?(99+(\.9+)?|3276[78]|65535|214748364[78]|.*e\+([2-9]\d|\d{3}))")
_SENTINEL_GAP_FACTOR = 2
_SIGNIFICANCE_LEVEL = 1e-3
_ISOLATION_GAP_FACTOR = 10
_MAX_ISOLATED_COUNT = 3

type Mask = NDArray[np.bool_]


def fit_feature_transforms(data: Floats, targets: Floats) -> dict[int, FeatureTransform]:
    """Selects transforms for `data[row, feature]` by how well they fit `targets[row, output]`.

    Extreme values may be what predicts the target, alone or in an interaction. So every candidate,
    including the identity, is scored by a multivariate fit that includes the extreme rows.
    """
    candidates = {
        i: found for i, column in enumerate(data.T) if (found := _list_candidates(column))
    }
    if not candidates:
        return {}
    # The strongest transform first, so that one feature's outliers do not hide its contribution.
    selected = {index: options[-1] or options[0] for index, options in candidates.items()}
    inputs = np.column_stack([_scale_column(c, selected.get(i)) for i, c in enumerate(data.T)])
    sample = np.arange(0, len(data), math.ceil(len(data) / _FIT_ROW_COUNT))
    ranking = np.argsort(
        [
            _compute_fit_error(column, inputs[sample, :0], targets[sample])
            for column in inputs[sample].T
        ]
    )
    covariate_count = min(_MAX_COVARIATE_COUNT, len(data) // _MIN_ROW_COUNT)
    # The second pass scores each feature against the transforms selected for the others.
    for index in [*candidates] * min(2, len(candidates)):
        order = np.argsort(data[:, index])
        rows = np.union1d(sample, [order[:_EXTREME_ROW_COUNT], order[-_EXTREME_ROW_COUNT:]])
        covariates = inputs[np.ix_(rows, ranking[ranking != index][:covariate_count])]
        columns = [_scale_column(data[:, index], option) for option in candidates[index]]
        errors = np.array([_compute_fit_error(c[rows], covariates, targets[rows]) for c in columns])
        best = np.argmax(errors <= errors.min() * (1 + 10 / len(rows)))
        selected[index], inputs[:, index] = candidates[index][best], columns[best]
    return {index: transform for index, transform in selected.items() if transform}


def _list_candidates(values: Floats) -> list[FeatureTransform | None]:
    """Lists transforms in order of preference, with `None` as the identity; empty if none helps."""
    if len(values) < _MIN_ROW_COUNT or not np.ptp(values):
        return []
    full_range = float(values.min()), float(values.max())
    low, high = _find_inlier_range(values, gap_factor=1)
    inliers = values[(low <= values) & (values <= high)]
    # The more outliers, the further from the inliers they go, so the model can separate them.
    margin = min(1.0, 5 * (1 - len(inliers) / len(values))) * (high - low)
    bounds = float(max(low - margin, full_range[0])), float(min(high + margin, full_range[1]))
    candidates: list[FeatureTransform | None] = [None]
    if bounds != full_range:
        candidates.insert(0, FeatureTransform(*bounds))
    distinct, counts = np.unique(inliers, return_counts=True)
    counts[counts.argmax()] = 1  # The zeros of a sparse column do not make the rest a tail.
    sample = np.repeat(distinct, counts)
    if np.ptp(np.quantile(sample, [0.25, 0.75])) < _MIN_RELATIVE_IQR * np.ptp(sample):
        # Logarithmic in both tails with a wide or a narrow linear part, or from the dense end.
        median = float(np.median(sample))
        dense_end = float(min(sample[0], sample[-1], key=lambda end: abs(end - median)))
        shapes = [
            (origin, float(np.quantile(np.abs(sample[sample != origin] - origin), level)))
            for origin, level in ((median, 0.9), (median, 0.5), (dense_end, 0.05))
        ]
        for limits in dict.fromkeys([full_range, bounds]):
            candidates += [FeatureTransform(*limits, *shape) for shape in shapes]
    return candidates if len(candidates) > 1 else []


def _find_inlier_range(values: Floats, gap_factor: float) -> tuple[float, float]:
    """Grows the central range until the next gap exceeds `gap_factor` times its length."""
    distinct = np.unique(values)
    # Among distinct values, a sentinel such as -999 is rare however many rows hold it.
    sample = distinct if len(distinct) >= _MIN_ROW_COUNT else values
    low, high = np.quantile(sample, [_TAIL_FRACTION, 1 - _TAIL_FRACTION], method="nearest")
    while low < high:
        max_gap = gap_factor * (high - low)
        inliers = distinct[(low - max_gap <= distinct) & (distinct <= high + max_gap)]
        if (inliers[0], inliers[-1]) == (low, high):
            return low, high
        low, high = inliers[0], inliers[-1]
    return distinct[0], distinct[-1]


def _scale_column(values: Floats, transform: FeatureTransform | None) -> Floats:
    values = transform.apply(values) if transform else values
    return (values - values.min()) / (np.ptp(values) or 1.0) * 2 - 1


def _compute_fit_error(column: Floats, covariates: Floats, targets: Floats) -> float:
    """The generalized cross-validation error of additive cubics, plus `column` times each.

    The fit has a ridge penalty, because training keeps weights small.
    """
    own = evaluate_chebyshev_basis(column, 3)[:, 1:]
    others = evaluate_chebyshev_basis(covariates, 3)[..., 1:].reshape(len(column), -1)
    basis = np.hstack([own, others, column[:, None] * others])
    basis, targets = basis - basis.mean(axis=0), targets - targets.mean(axis=0)
    orders = np.resize([1, 2, 3], basis.shape[1])
    gram = basis.T @ basis
    inverse = np.linalg.inv(gram + _RIDGE_PENALTY * len(column) * np.diag(orders**2))
    residuals = targets - basis @ (inverse @ (basis.T @ targets))
    return float(np.sum(residuals**2) / (len(column) - np.sum(inverse * gram)) ** 2)


def find_outlier_rows(data: Floats, targets: Floats) -> list[int]:
    """Returns the rows of `targets[row, output]` that hold a sentinel or an isolated value.

    A row is kept if `data[row, feature]` explains its target.
    """
    is_excluded = np.zeros(len(data), dtype=bool)
    for column in targets.T if len(data) >= _MIN_ROW_COUNT else ():
        is_sentinel = _mark_sentinels(column)
        if is_sentinel.any() and not _depends_on_features(data, is_sentinel):
            is_excluded |= is_sentinel
        rows = np.flatnonzero(~is_sentinel)
        is_isolated = _mark_isolated_values(column[rows])
        isolated, others = data[rows[is_isolated]], data[rows[~is_isolated]]
        # An extreme feature value explains an extreme target.
        if np.all((others.min(axis=0) <= isolated) & (isolated <= others.max(axis=0))):
            is_excluded[rows[is_isolated]] = True
    return np.flatnonzero(is_excluded).tolist()


def format_outlier_notes(targets: Floats, excluded_rows: list[int]) -> list[str]:
    """Describes the excluded rows of `targets[row, output]`, and the outliers that remain."""
    notes = []
    if excluded_rows:
        notes.append(
            f"Excluded {len(excluded_rows):,} training row(s) whose target is a missing-value code "
            f"or an isolated outlier. Their targets range from {targets[excluded_rows].min():g} to "
            f"{targets[excluded_rows].max():g}."
        )
    for column in np.delete(targets, excluded_rows, axis=0).T:
        low, high = _find_inlier_range(column, _ISOLATION_GAP_FACTOR)
        kept = column[(column < low) | (column > high) | _mark_sentinels(column)]
        if len(kept) and len(column) >= _MIN_ROW_COUNT:
            notes.append(
                f"Kept {len(kept):,} training row(s) with an extreme target, from {kept.min():g} "
                f"to {kept.max():g}. If these are missing-value codes or errors, remove the rows."
            )
    return notes


def _mark_sentinels(values: Floats) -> Mask:
    """Marks conventional missing-value codes that are far from the other values."""
    distinct = np.unique(values)
    ends = np.union1d(distinct[:_MAX_ISOLATED_COUNT], distinct[-_MAX_ISOLATED_COUNT:])
    is_code = np.isin(values, [end for end in ends if _SENTINEL.fullmatch(f"{end:.15g}")])
    others = values[~is_code]
    if not len(others) or not np.ptp(others):
        return np.zeros_like(is_code)
    low, high = _find_inlier_range(others, _SENTINEL_GAP_FACTOR)
    gaps = np.maximum(low - values, values - high)
    return is_code & ((gaps > _SENTINEL_GAP_FACTOR * (high - low)) | ((values < 0) & (low >= 0)))


def _mark_isolated_values(values: Floats) -> Mask:
    """Marks the extreme values, if there are few and each is also far from the other ones."""
    low, high = _find_inlier_range(values, _ISOLATION_GAP_FACTOR)
    is_extreme = (values < low) | (values > high)
    gaps = np.diff(np.sort(values[is_extreme]))
    is_few = is_extreme.sum() <= min(_MAX_ISOLATED_COUNT, math.ceil(len(values) / 100))
    return is_extreme & is_few & np.all(gaps > _ISOLATION_GAP_FACTOR * (high - low))


def _depends_on_features(data: Floats, mask: Mask) -> bool:
    """Tests whether any feature is distributed differently in the marked rows."""
    from scipy.stats import ks_2samp

    p_values = ks_2samp(data[mask], data[~mask]).pvalue
    return bool(np.min(p_values) * data.shape[1] < _SIGNIFICANCE_LEVEL)
