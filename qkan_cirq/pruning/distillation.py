"""Perturbed rows that a classifier labels with its own probabilities.

A sparse boundary overfits a few hundred labels, and accuracy on a few dozen rows is too coarse to
detect that. These rows are unlimited, and their score is continuous.
"""

import numpy as np

from qkan_cirq.model.network import Network
from qkan_cirq.training.losses import compute_probabilities
from qkan_cirq.training.problem import Batch

_ROW_COUNT = 4000


def sample_soft_rows(
    teacher: Network, rows: Batch, scale: float, rng: np.random.Generator, label_weight: float = 0.0
) -> Batch:
    """Adds noise with `scale**2` times the within-class covariance. Targets are `2 * p - 1`.

    Independent noise would leave the region of correlated features, where the teacher is accurate.
    `label_weight` mixes in the label of the unperturbed row.
    """
    inputs, classes = rows.inputs, np.unique(rows.targets, axis=0, return_inverse=True)[1]
    means = np.array([inputs[classes == i].mean(axis=0) for i in range(classes.max() + 1)])
    is_indicator = (np.abs(inputs) == 1).all(axis=0)
    residuals = np.where(is_indicator, 0.0, inputs - means[classes])
    centers, first, second = rng.integers(len(inputs), size=(3, _ROW_COUNT))
    noise = (residuals[first] - residuals[second]) * (scale / np.sqrt(2))
    inputs = np.clip(inputs[centers] + noise, -1, 1)
    targets = 2 * compute_probabilities(teacher.compute_exact_outputs(inputs)) - 1
    return Batch(inputs, targets + label_weight * (rows.targets[centers] - targets))


def compute_expected_accuracy(network: Network, soft_rows: Batch) -> float:
    """The mean probability, according to the teacher, of the class that `network` selects."""
    outputs = network.compute_exact_outputs(soft_rows.inputs)
    if outputs.shape[1] == 1:
        selected = np.where(outputs > 0, soft_rows.targets, -soft_rows.targets)
    else:
        selected = np.take_along_axis(soft_rows.targets, outputs.argmax(axis=1)[:, None], axis=1)
    return float(selected.mean() + 1) / 2
