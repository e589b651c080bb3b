"""Estimators of an overlap `o` from the outcome probabilities of one register."""

import enum

import numpy as np

from qkan_cirq.arrays import Floats


class Estimator(enum.StrEnum):
    """Maps linear statistics of the outcomes to a signal. Export manifests store the values.

    The signal is the quantity on which noise acts linearly: `o`, or `o**2` if `is_squared`.
    """

    ANCILLA = "ancilla"  # P(0) = (1 + o) / 2
    RATIO = "ratio"  # P(0, 0...0) = (1 + o)**2 / 4 and P(1, 0...0) = (1 - o)**2 / 4
    DIFFERENCE = "difference"  # P(0, 0...0) - P(1, 0...0) = o; unbiased at any shot count
    ALL_ZERO = "all_zero"  # P(0...0) = o**2
    SWAP = "swap"  # P(0) = (1 + o**2) / 2

    @property
    def is_squared(self) -> bool:
        return self in (Estimator.ALL_ZERO, Estimator.SWAP)

    @property
    def is_ancilla_only(self) -> bool:
        return self in (Estimator.ANCILLA, Estimator.SWAP)

    @property
    def has_two_outcomes(self) -> bool:
        """Whether it reads both ancilla values, with the data qubits at zero."""
        return self in (Estimator.RATIO, Estimator.DIFFERENCE)

    def build_weights(self, outcome_count: int) -> Floats:
        """Returns `[statistic, outcome]`, the linear map from probabilities to statistics."""
        outcomes = [0, outcome_count // 2] if self.has_two_outcomes else [0]
        weights = np.equal.outer(outcomes, np.arange(outcome_count)).astype(float)
        return weights[:1] - weights[1:] if self is Estimator.DIFFERENCE else weights

    def compute_signal(self, statistics: Floats) -> Floats:
        """Maps `[..., statistic]` to `[...]`."""
        if self is Estimator.RATIO:
            plus, minus = np.moveaxis(np.sqrt(np.maximum(statistics, 0.0)), -1, 0)
            # Without a count in either outcome, the estimate is the midpoint 0.
            return (plus - minus) / np.where(plus + minus > 0, plus + minus, 1.0)
        return 2 * statistics[..., 0] - 1 if self.is_ancilla_only else statistics[..., 0]

    def compute_overlap(self, signal: Floats) -> Floats:
        return np.sqrt(np.maximum(signal, 0.0)) if self.is_squared else signal

    def compute_ideal_signal(self, overlap: Floats) -> Floats:
        return overlap**2 if self.is_squared else overlap

    def compute_ideal_probabilities(self, overlaps: Floats) -> Floats:
        """Returns `[..., 1 or 2]`: the noiseless probabilities of the outcomes that it reads."""
        if self.has_two_outcomes:
            return np.stack([1 + overlaps, 1 - overlaps], axis=-1) ** 2 / 4
        signal = self.compute_ideal_signal(overlaps)[..., None]
        return (1 + signal) / 2 if self.is_ancilla_only else signal

    def compute_ideal_variance(self, overlaps: Floats) -> Floats:
        """Returns the noiseless variance of the overlap times the shots, for many shots."""
        complement = np.maximum(1 - overlaps**2, 0.0)
        match self:
            case Estimator.ANCILLA:
                return complement
            case Estimator.RATIO:
                return (1 + overlaps**2) / 2
            case Estimator.DIFFERENCE:
                return complement / 2
            case Estimator.ALL_ZERO:
                return complement / 4
            case Estimator.SWAP:  # Diverges at 0, where the true variance depends on the shots.
                return (1 - overlaps**4) / (4 * np.maximum(overlaps**2, 0.01))
