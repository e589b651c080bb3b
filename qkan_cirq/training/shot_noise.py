"""A closed-form model of the balanced encoding's shot noise, for training without circuits."""

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import compute_layer_sums, evaluate_chebyshev_basis
from qkan_cirq.model.derivatives import compute_sensitivities
from qkan_cirq.model.forward import MeasuredValues, list_layer_inputs
from qkan_cirq.training.parameters import Weights

_PLANNING_ROW_COUNT = 128
_PLANNING_INTERVAL = 20
_NEUTRAL_FRACTION = 0.1  # As in `SensitivityProfile`, which imports Cirq.


class ShotNoiseModel:
    """Stands in for an executor: adds normal noise to exact sums.

    A node whose slots are proportional to its magnitudes `|c|` has a variance of at most
    `sum(|c|) * sum(|c| * T(x)**2) / (2 * shots)`, where `shots` is summed over its registers.

    Args:
        shots: For one row, summed over all registers of all executions.
        rng: Source of the noise.
    """

    def __init__(self, shots: float, rng: np.random.Generator) -> None:
        self._shots, self._rng, self._pass_count = shots, rng, 0
        self._fractions: list[Floats] = []

    def update_plan(self, weights: Weights) -> None:
        """Divides the shots among the nodes as the planner does, from uniform inputs."""
        self._pass_count += 1
        if self._pass_count % _PLANNING_INTERVAL != 1:
            return
        layers = weights.coefficients
        inputs = np.random.default_rng(0).uniform(-1, 1, (_PLANNING_ROW_COUNT, layers[0].shape[1]))
        by_row = compute_sensitivities(layers, list_layer_inputs(layers, inputs), weights.scale**2)
        deviations = []
        for layer, sensitivities in zip(layers, by_row, strict=True):
            means = sensitivities.mean(axis=0)
            means += _NEUTRAL_FRACTION * (means.mean() - means)
            deviations.append(np.sqrt(means) * _compute_norms(layer)[1] + 1e-12)
        total = sum(layer.sum() for layer in deviations)
        self._fractions = [np.maximum(layer / total, 1e-4) for layer in deviations]

    def measure_layer(self, index: int, coefficients: Floats, inputs: Floats) -> MeasuredValues:
        squares = evaluate_chebyshev_basis(inputs, coefficients.shape[2] - 1)[:, :, 1:] ** 2
        magnitudes = np.abs(coefficients[:, :, 1:]).reshape(len(coefficients), -1)
        l1_norms, norms = _compute_norms(coefficients)
        factors = norms**2 / (2 * self._shots * self._fractions[index] * (l1_norms + 1e-300))
        variance = squares.reshape(len(inputs), -1) @ magnitudes.T * factors
        noise = np.sqrt(variance) * self._rng.standard_normal(variance.shape)
        return MeasuredValues(compute_layer_sums(coefficients, inputs) + noise, variance)

    def compute_noise_gradient(
        self, index: int, coefficients: Floats, basis: Floats, weights: Floats
    ) -> Floats:
        """As `Encoding.compute_noise_gradient`: an L1 penalty, weighted by node."""
        scales = np.mean(basis**2, axis=0) + 0.5
        scales[:, 0] = 0.0
        norms = np.sum(np.abs(coefficients) * scales, axis=(1, 2))
        scaled_weights = weights.sum(axis=0) / np.where(norms > 0, norms, 1.0)
        return np.sign(coefficients) * scales * scaled_weights[:, None, None]


def _compute_norms(coefficients: Floats) -> tuple[Floats, Floats]:
    """`[node]`: the L1 norm, and its bound where a term cannot fill over a quarter of the slots."""
    terms = coefficients[:, :, 1:].reshape(len(coefficients), -1)
    l1_norms = np.abs(terms).sum(axis=1)
    return l1_norms, np.maximum(l1_norms, 2 * np.linalg.norm(terms, axis=1))
