"""Losses of outputs and targets `[..., row, output]`, averaged over the rows.

The gradient and the curvature are the first and second derivatives by each output.
"""

import numpy as np
import scipy.special

from qkan_cirq.arrays import Floats

type LossFunction = SquaredError | CrossEntropy


class SquaredError:
    """The mean over rows and outputs."""

    def compute_loss(self, outputs: Floats, targets: Floats) -> Floats:
        return np.square(outputs - targets).sum(axis=(-2, -1)) / _count_cells(outputs)

    def compute_gradient(self, outputs: Floats, targets: Floats) -> Floats:
        return (outputs - targets) * (2 / _count_cells(outputs))

    def compute_curvature(self, outputs: Floats) -> Floats:
        return np.full_like(outputs, 2 / _count_cells(outputs))


class CrossEntropy:
    """In nats, from logits and targets of +-1. A single output is the second class's logit.

    The gradient also takes soft targets, `2 * probability - 1`.
    """

    def compute_loss(self, outputs: Floats, targets: Floats) -> Floats:
        if outputs.shape[-1] == 1:
            return np.logaddexp(0.0, -targets * outputs).mean(axis=(-2, -1))
        shifted = outputs - outputs.max(axis=-1, keepdims=True)
        target_logits = (shifted * (targets > 0)).sum(axis=-1)
        return (np.log(np.exp(shifted).sum(axis=-1)) - target_logits).mean(axis=-1)

    def compute_gradient(self, outputs: Floats, targets: Floats) -> Floats:
        return (compute_probabilities(outputs) - (targets + 1) / 2) / outputs.shape[-2]

    def compute_curvature(self, outputs: Floats) -> Floats:
        probabilities = compute_probabilities(outputs)
        return probabilities * (1 - probabilities) / outputs.shape[-2]


def compute_probabilities(logits: Floats) -> Floats:
    if logits.shape[-1] == 1:
        return scipy.special.expit(logits)
    return scipy.special.softmax(logits, axis=-1)


def _count_cells(outputs: Floats) -> int:
    return outputs.shape[-2] * outputs.shape[-1]
