"""`prune`: splits the rows, runs the search and measures its result."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.blas import single_blas_thread
from qkan_cirq.model.network import Network, validate_network
from qkan_cirq.pruning.removal import remove_unused_inputs
from qkan_cirq.pruning.result import Pruning
from qkan_cirq.pruning.scoring import compute_score
from qkan_cirq.pruning.search import PruningSearch
from qkan_cirq.training.config import DEFAULT_PRUNING_TOLERANCE, DEFAULT_SETTINGS
from qkan_cirq.training.outliers import find_outlier_rows, format_outlier_notes
from qkan_cirq.training.problem import Batch, Problem
from qkan_cirq.training.targets import (
    as_numeric_targets,
    format_dropped_rows_note,
)
from qkan_cirq.training.training_data import read_training_data

_MAX_NEGATIVE_R2 = 1.0
_MIN_ROW_COUNT = 5
_SHOT_NOISE_SCORE_LOSS = 0.01


def prune(
    network: Network,
    data: ArrayLike,
    targets: ArrayLike,
    *,
    tolerance: float = DEFAULT_PRUNING_TOLERANCE,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int | np.random.Generator | None = None,
    progress: Callable[[int], object] | None = None,
) -> Pruning:
    """Removes terms, edges, nodes and features, and refits the rest to need few shots.

    No circuit runs.

    Args:
        network: A trained network.
        data: `[row, feature]` or a DataFrame, as for `train`.
        targets: As for `train`.
        tolerance: The validation score that may be lost: accuracy as a fraction, or R².
        validation: Data and targets on which `network` was not trained. By default both
            networks are scored on `data`, which favors the larger one, so less is pruned.
        seed: Source of the batches and the noise.
        progress: Called with 1 after each round of removal.

    Returns:
        The pruned network, with sizes, shots and scores before and after. If every candidate
        exceeds `tolerance` or needs more shots, it computes the same function as `network`.

    Raises:
        InputError: If an argument is invalid, fewer than 5 rows train or validate, or
            `network` has an R² below -1 on these targets.
    """
    if not (isinstance(tolerance, int | float | np.floating) and 0 <= tolerance < 1):
        raise InputError(f"`tolerance` must be a fraction in [0, 1), got {tolerance!r}.")
    *parts, notes = _split_rows(validate_network(network), data, targets, validation)
    training, held_out = (Batch.from_data(network, *part) for part in parts)
    rng = np.random.default_rng(seed)
    problem = Problem.from_data(network, parts[0], None, DEFAULT_SETTINGS, rng)
    from qkan_cirq.pruning.metrics import compute_metrics  # It imports Cirq.

    dense_score = compute_score(network, held_out)
    if network.labels is None and dense_score < -_MAX_NEGATIVE_R2:
        raise InputError(
            f"The model's validation R² is {dense_score:.3g}, far below a constant's. Use the "
            "targets and units that it was trained on, or train it on this data first."
        )
    with single_blas_thread():
        search = PruningSearch(problem, training, held_out, tolerance, rng, progress)
        for selected in itertools.chain(search.generate_networks(), [network]):
            target_score = (
                min(dense_score, compute_score(selected, held_out)) - _SHOT_NOISE_SCORE_LOSS
            )
            pruned = remove_unused_inputs(selected)
            indices = [network.features.index(name) for name in pruned.features]
            rows = [Batch.from_data(pruned, values[:, indices], labels) for values, labels in parts]
            before = compute_metrics(network, training, held_out, target_score)
            after = compute_metrics(pruned, rows[0], rows[1], target_score)
            if after.shots_per_row <= before.shots_per_row:
                break
    if selected is network:
        notes.append(
            f"No sparser model is within `tolerance` ({tolerance:g}) without needing more shots. "
            "Increase it."
        )
    return Pruning(
        network=pruned,
        feature_indices=indices,
        dropped_features=[name for name in network.features if name not in pruned.features],
        before=before,
        after=after,
        tolerance=tolerance,
        target_score=target_score,
        training_row_count=len(training.inputs),
        validation_row_count=len(held_out.inputs),
        notes=tuple(notes),
    )


type _Rows = tuple[np.ndarray, np.ndarray]


def _split_rows(
    network: Network,
    data: ArrayLike,
    targets: ArrayLike,
    validation: tuple[ArrayLike, ArrayLike] | None,
) -> tuple[_Rows, _Rows, list[str]]:
    """Returns the training and validation rows without outliers, and notes."""
    sources = [(data, targets)] if validation is None else [(data, targets), validation]
    parts = [read_training_data(network, *source) for source in sources]
    is_regression = network.labels is None
    convert = as_numeric_targets if is_regression else np.asarray
    columns = [convert(part.targets) for part in parts]
    if columns[0].shape[1:] != columns[-1].shape[1:]:
        raise InputError(
            f"`validation` must have targets of shape {list(columns[0].shape[1:])} for each row, "
            f"got {list(columns[-1].shape[1:])}."
        )
    values, labels = np.concatenate([part.values for part in parts]), np.concatenate(columns)
    notes = format_dropped_rows_note(sum(len(np.asarray(t)) for _, t in sources) - len(values))
    notes += network.format_data_notes(values)
    is_held_out = np.arange(len(values)) >= len(parts[0].values)
    is_kept = np.ones(len(values), dtype=bool)
    if is_regression:  # One sentinel among the validation rows would hide any loss of R².
        outliers = find_outlier_rows(network.encoder.encode_values(values), labels)
        is_kept[outliers] = False
        notes += format_outlier_notes(labels, outliers)
    training, held_out = is_kept & ~is_held_out, is_kept & is_held_out
    if validation is None:
        held_out = training
    if min(training.sum(), held_out.sum()) < _MIN_ROW_COUNT:
        raise InputError(
            f"Pruning needs at least {_MIN_ROW_COUNT} training and {_MIN_ROW_COUNT} validation "
            f"rows, got {training.sum():,} and {held_out.sum():,}."
        )
    if is_regression and not np.ptp(labels[is_kept], axis=0).any():
        raise InputError("`targets` are constant, so R² cannot compare models. Use other data.")
    return (values[training], labels[training]), (values[held_out], labels[held_out]), notes
