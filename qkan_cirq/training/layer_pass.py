"""One layer's exact forward and backward pass, on a chunk of rows.

Arrays are indexed `[..., row, node]`, but stored with the rows innermost, so that NumPy's inner
loops are long.
"""

from typing import NamedTuple

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import fill_chebyshev_basis
from qkan_cirq.model.derivatives import differentiate_coefficients


class LayerPass(NamedTuple):
    """A layer's inputs, their basis `[..., k * input, row]`, its sums and their variance.

    T_0 is 1 for every input. The first `skipped_count` copies of it are left out of products.
    """

    inputs: Floats
    basis: Floats
    value: Floats
    variance: Floats | float
    skipped_count: int = 0


def build_basis(inputs: Floats, degree: int) -> Floats:
    *model_axes, row_count, fan_in = inputs.shape
    basis = np.empty((*model_axes, degree + 1, fan_in, row_count))
    fill_chebyshev_basis(np.moveaxis(basis, -3, 0) if model_axes else basis, inputs.mT)
    return basis.reshape(*model_axes, -1, row_count)


def run_exact_layer(coefficients: Floats, inputs: Floats, merge_constants: bool) -> LayerPass:
    """`merge_constants` multiplies T_0 once for each node, which changes the rounding."""
    basis, weights = build_basis(inputs, coefficients.shape[-1] - 1), _flatten_edges(coefficients)
    if skipped := inputs.shape[-1] - 1 if merge_constants else 0:
        constants = weights[..., : skipped + 1].sum(axis=-1, keepdims=True)
        weights = np.concatenate([constants, weights[..., skipped + 1 :]], axis=-1)
    return LayerPass(inputs, basis, (weights @ basis[..., skipped:, :]).mT, 0.0, skipped)


def backpropagate_analytically(
    index: int, coefficients: Floats, layer: LayerPass, sum_gradient: Floats
) -> tuple[Floats, Floats | None]:
    """Needs no circuit: a sum's derivative by a coefficient is a polynomial of the input."""
    (fan_in, order_count), skipped = coefficients.shape[-2:], layer.skipped_count
    flat = sum_gradient.mT @ layer.basis[..., skipped:, :].mT
    if skipped:
        flat = np.concatenate([flat[..., :1].repeat(skipped, axis=-1), flat], axis=-1)
    weight_gradient = flat.reshape(*flat.shape[:-1], order_count, fan_in).mT
    if not index:
        return weight_gradient, None
    derivatives = differentiate_coefficients(coefficients)
    if skipped and order_count > 1:
        derivatives = derivatives[..., :-1]  # The padding.
    parts = _flatten_edges(derivatives).mT @ sum_gradient.mT
    parts *= layer.basis[..., : parts.shape[-2], :]
    parts = parts.reshape(*parts.shape[:-2], derivatives.shape[-1], fan_in, -1)
    return weight_gradient, parts.sum(axis=-3).mT


def _flatten_edges(coefficients: Floats) -> Floats:
    """Returns `[..., node, k * input]`, in the order of `LayerPass.basis`."""
    return coefficients.mT.reshape(*coefficients.shape[:-2], -1)
