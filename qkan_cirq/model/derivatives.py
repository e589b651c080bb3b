"""Derivatives of edge functions, and the sensitivity of the outputs to each node."""

import functools
from collections.abc import Sequence

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis


def differentiate_coefficients(coefficients: Floats) -> Floats:
    """Returns the coefficients `[..., k]` of each edge's derivative, padded to the same degree."""
    return coefficients @ _build_derivative_matrix(coefficients.shape[-1])


def compute_activation_gradient(activations: Floats) -> Floats:
    """Returns the activation's derivative, given its output."""
    return 1 - activations**2


def compute_jacobian(coefficients: Floats, inputs: Floats) -> Floats:
    """Returns `[input, row, node]`: each node sum's derivative by each of its inputs."""
    basis = evaluate_chebyshev_basis(inputs.T, coefficients.shape[2] - 1)
    return basis @ differentiate_coefficients(coefficients).transpose(1, 2, 0)


def compute_sensitivities(
    coefficients: Sequence[Floats], layer_inputs: Sequence[Floats], output_weights: Floats
) -> list[Floats]:
    """Returns `[row, node]` for each layer: the weighted squared derivative of the last sums.

    Paths through different nodes are treated as uncorrelated, which is exact for one hidden layer.

    Args:
        coefficients: `[node, input, k]` for each layer.
        layer_inputs: `[row, input]` for each layer.
        output_weights: `[output]` or `[row, output]`, the weight of each last sum's square.
    """
    squares = [np.broadcast_to(output_weights, (len(layer_inputs[0]), len(coefficients[-1])))]
    for layer, inputs in zip(coefficients[:0:-1], layer_inputs[:0:-1], strict=True):
        by_input = np.vecdot(compute_jacobian(layer, inputs) ** 2, squares[-1]).T
        squares.append(by_input * compute_activation_gradient(inputs) ** 2)
    return squares[::-1]


@functools.cache
def _build_derivative_matrix(size: int) -> Floats:
    return np.polynomial.chebyshev.chebder(np.eye(size, size + 1), axis=1).astype(float)
