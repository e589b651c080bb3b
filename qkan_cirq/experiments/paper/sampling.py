"""The paper's shot model: a binomial sample from each circuit's closed-form probability.

Central differences need about 1e9 overlaps, too many to simulate gate by gate. Tests verify that
the probabilities equal those of the compiled circuits.
"""

import math

import attrs
import numpy as np

from noise_models import WholeRegisterDepolarizing
from qkan_cirq import Scheme
from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis

ORIGINAL_SCHEME = Scheme(strategy="sequential", readout="swap", prep="mottonen")
MERGED_SCHEME = Scheme(strategy="merged", readout="overlap", prep="mottonen")


@attrs.frozen
class ClosedFormSampler:
    """Samples `MERGED_SCHEME` or `ORIGINAL_SCHEME` with classical signs, for a batch of models."""

    is_merged: bool
    shots: int
    noise: WholeRegisterDepolarizing
    rng: np.random.Generator

    def sample_sums(self, _: int, coefficients: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        """Returns node sums `[..., row, node]`, and zeros for the unused variances."""
        probabilities, factors = self.compute_terms(coefficients, inputs)
        frequencies = self.rng.binomial(self.shots, probabilities) / self.shots
        squared_overlaps = frequencies if self.is_merged else np.maximum(2 * frequencies - 1, 0.0)
        sums = (factors * np.sqrt(squared_overlaps)).sum(axis=-3).mT
        return sums, np.zeros_like(sums)

    def compute_terms(self, coefficients: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        """Returns P(outcome 0) and the signed factor of each circuit, `[..., term, node, row]`."""
        fan_in, basis_size = coefficients.shape[-2:]
        dimension = 1 << (basis_size * (fan_in if self.is_merged else 1) - 1).bit_length()
        weights = coefficients.swapaxes(-2, -3)
        basis = evaluate_chebyshev_basis(np.ascontiguousarray(inputs.mT), basis_size - 1).mT
        sums = weights @ basis
        if self.is_merged:
            sums = sums.sum(axis=-3, keepdims=True)
            norms = np.sqrt((weights**2 @ basis**2).sum(axis=-3, keepdims=True))
            factors = norms * math.sqrt(dimension)
        else:
            norms = np.linalg.norm(weights, axis=-1, keepdims=True)
            factors = norms * np.linalg.norm(basis, axis=-2, keepdims=True)
        squared = np.minimum((sums / np.where(factors > 0, factors, 1.0)) ** 2, 1.0)
        # Depolarizing maps the squared overlap linearly onto the range between these limits.
        limits = self.noise.mix(np.eye(dimension)[:2])
        aligned, orthogonal = (limits if self.is_merged else self.noise.mix(limits))[:, 0]
        squared = orthogonal + (aligned - orthogonal) * squared
        return squared if self.is_merged else (1 + squared) / 2, factors * np.sign(sums)
