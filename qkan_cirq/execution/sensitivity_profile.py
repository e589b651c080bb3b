"""How the outputs depend on each node, on seeded uniform inputs and never on the measured rows."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis
from qkan_cirq.model.derivatives import compute_sensitivities
from qkan_cirq.model.forward import list_layer_inputs

_ROW_COUNT_RANGE = 8, 128
_MAX_PRODUCT_COUNT = 1 << 18
# Real data is not uniform, so each estimate is mixed with this fraction of a neutral value.
_NEUTRAL_FRACTION = 0.1
_NEUTRAL_MEAN_SQUARE = 0.5


@attrs.frozen(eq=False)
class SensitivityProfile:
    """Computed on first use, since only some schemes plan from the weights."""

    coefficients: Sequence[Floats]
    output_scale: Floats

    @functools.cached_property
    def _layer_inputs(self) -> list[Floats]:
        row_count = _MAX_PRODUCT_COUNT // sum(layer.size for layer in self.coefficients)
        shape = np.clip(row_count, *_ROW_COUNT_RANGE), self.coefficients[0].shape[1]
        return list_layer_inputs(self.coefficients, np.random.default_rng(0).uniform(-1, 1, shape))

    @functools.cached_property
    def _sensitivities(self) -> list[Floats]:
        """`[node]` for each layer, up to a common factor."""
        weights = (self.output_scale / (np.abs(self.output_scale).max() or 1.0)) ** 2
        with np.errstate(over="ignore", invalid="ignore"):
            by_row = compute_sensitivities(self.coefficients, self._layer_inputs, weights)
            means = [layer.mean(axis=0) for layer in by_row]
            return [np.nan_to_num(_mix(mean, mean.mean()), posinf=1.0) for mean in means]

    def summarize_layer(self, index: int) -> tuple[Floats, Floats]:
        """Returns the polynomials' mean squares `[input, k]`, and the sensitivities `[node]`."""
        basis = evaluate_chebyshev_basis(
            self._layer_inputs[index], self.coefficients[index].shape[2] - 1
        )
        mean_squares = _mix(np.mean(basis**2, axis=0), _NEUTRAL_MEAN_SQUARE)
        return mean_squares, self._sensitivities[index]

    def estimate_variance(self, index: int, encoding: Encoding) -> float:
        """Returns the layer's part of the output variance at one shot per execution."""
        by_term = encoding.compute_term_variances(
            self.coefficients[index], self._layer_inputs[index]
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return float(by_term.mean(axis=0) @ self._sensitivities[index][encoding.node_indices])


def _mix(estimate: Floats, neutral: float) -> Floats:
    return (1 - _NEUTRAL_FRACTION) * estimate + _NEUTRAL_FRACTION * neutral
