"""Selects the weight decay by cross-validation on exact sums, which costs no executions."""

import math

import numpy as np

from qkan_cirq.training import gradients
from qkan_cirq.training.config import DEFAULT_SETTINGS, Settings
from qkan_cirq.training.initialization import sample_coefficients
from qkan_cirq.training.optimizer import AdamState, Optimizer
from qkan_cirq.training.parameters import Weights
from qkan_cirq.training.problem import Problem

_CANDIDATES = np.array([0.0, 0.1, 0.5, 2.0, 8.0])
_MAX_FOLD_COUNT = 5
_MAX_FOLD_SIZE = 1000
_TARGET_VALIDATION_ROW_COUNT = 100
_BATCH_SIZE = 64
_MAX_ROWS_PER_PARAMETER = 10
# A stronger decay underfits, so it must win by this fraction of a constant predictor's loss.
_MIN_RELATIVE_GAIN = 0.02


def select_weight_decay(problem: Problem, settings: Settings, rng: np.random.Generator) -> float:
    """Returns the weakest candidate whose validation loss is close to the lowest."""
    rows, row_count, objective = problem.training, problem.row_count, problem.exact_objective
    layout, steps = objective.layout, min(settings.steps, DEFAULT_SETTINGS.steps)
    fold_size = min(row_count // _MAX_FOLD_COUNT, _MAX_FOLD_SIZE)
    # Rows that far outnumber the parameters, or are each used about once, cannot be memorized.
    max_row_count = min(_MAX_ROWS_PER_PARAMETER * layout.size, steps * _BATCH_SIZE / 2)
    if not fold_size or row_count >= max_row_count:
        return 0.0
    fold_count = min(_MAX_FOLD_COUNT, math.ceil(_TARGET_VALIDATION_ROW_COUNT / fold_size))
    order, training_count = rng.permutation(row_count), row_count - fold_size
    rotations = np.stack([np.roll(order, fold * fold_size) for fold in range(fold_count)])
    validation, training = np.hsplit(rotations, [fold_size])

    # Not a warm start's weights, which may have been fitted to the validation rows.
    ones = np.ones(layout.shape[-1])
    weights = Weights(sample_coefficients(layout.shape, layout.degree, rng), ones, 0 * ones)
    adam = AdamState.from_parameters(
        np.tile(weights.to_vector(), (len(_CANDIDATES), fold_count, 1))
    )
    fold_settings = Settings(steps=steps, smoothing=settings.smoothing)
    optimizer = Optimizer(layout, fold_settings, training_count, _CANDIDATES[:, None])
    for _ in range(steps):
        batch = rows.select_rows(training[:, rng.permutation(training_count)[:_BATCH_SIZE]])
        loss, gradient = gradients.compute_chain_rule_gradient(objective, adam.parameters, *batch)
        adam = optimizer.apply_gradient(adam, loss, gradient)

    losses = objective.compute_loss(adam.parameters, *rows.select_rows(validation)).mean(axis=1)
    baseline = objective.loss.compute_loss(0 * rows.targets, rows.targets)
    return float(_CANDIDATES[np.argmax(losses <= losses.min() + _MIN_RELATIVE_GAIN * baseline)])
