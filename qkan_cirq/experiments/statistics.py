"""Paired comparisons: confidence intervals, hypothesis tests and Holm's correction."""

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
import scipy.stats
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats

SIGNIFICANCE_LEVEL = 0.05
STAR_THRESHOLDS = {"***": 0.001, "**": 0.01, "*": SIGNIFICANCE_LEVEL, "n.s.": np.inf}

# Samples that differ only by rounding must compare as equal, and not as 0/0.
_MIN_STDERR = 1e-9


class Verdict(enum.StrEnum):
    EQUIVALENT = "equivalent"
    LOWER = "lower"
    HIGHER = "higher"
    UNDECIDED = "undecided"


@attrs.frozen
class SampleMean:
    """The mean of independent samples, with a Student's t distribution for its error."""

    value: float
    stderr: float
    degrees_of_freedom: int

    @classmethod
    def from_samples(cls, samples: Floats) -> Self:
        stderr = max(float(scipy.stats.sem(samples)), _MIN_STDERR)
        return cls(float(samples.mean()), stderr, len(samples) - 1)

    @property
    def interval(self) -> tuple[float, float]:
        confidence = 1 - SIGNIFICANCE_LEVEL
        return scipy.stats.t.interval(confidence, self.degrees_of_freedom, self.value, self.stderr)

    def compute_tail_probability(self, distance: float) -> float:
        return float(scipy.stats.t.sf(distance / self.stderr, self.degrees_of_freedom))


class Ratio(NamedTuple):
    """A geometric mean of paired ratios, its unadjusted interval, and Holm-adjusted p-values."""

    value: float
    low: float
    high: float
    p_different: float
    p_equivalent: float

    @property
    def is_significant(self) -> bool:
        return self.p_different < SIGNIFICANCE_LEVEL

    @property
    def verdict(self) -> Verdict:
        """Equivalence takes precedence over a significant difference inside the margin."""
        if self.p_equivalent < SIGNIFICANCE_LEVEL:
            return Verdict.EQUIVALENT
        if self.is_significant:
            return Verdict.LOWER if self.value < 1 else Verdict.HIGHER
        return Verdict.UNDECIDED


def estimate_ratios(log_ratios: Sequence[Floats], margin: float) -> list[Ratio]:
    """Runs a t-test and two one-sided tests (TOST) on each of `log_ratios[comparison][seed]`."""
    means = [SampleMean.from_samples(samples) for samples in log_ratios]
    p_different = adjust_holm([2 * m.compute_tail_probability(abs(m.value)) for m in means])
    p_equivalent = adjust_holm(
        [mean.compute_tail_probability(math.log(margin) - abs(mean.value)) for mean in means]
    )
    return [
        Ratio._make([*np.exp([mean.value, *mean.interval]).tolist(), *p_values])
        for mean, *p_values in zip(means, p_different, p_equivalent, strict=True)
    ]


def adjust_holm(p_values: ArrayLike) -> list[float]:
    """Applies Holm's step-down correction, which bounds the family-wise error rate."""
    raw = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1.0).tolist()


class WilcoxonTest(NamedTuple):
    """The signed-rank p-value, |rank-biserial r|, and Cohen's d of the paired differences."""

    p: float
    r: float
    d: float

    @classmethod
    def from_pairs(cls, first: Floats, second: Floats) -> Self:
        """`d` is positive if `first` is larger."""
        # Accuracies that differ by the same count must tie despite rounding errors.
        differences = np.round(first - second, 12)
        count = np.count_nonzero(differences)
        if not count:
            return cls(1.0, 0.0, 0.0)
        min_rank_sum, p = scipy.stats.wilcoxon(differences)
        with np.errstate(divide="ignore"):
            d = differences.mean() / differences.std(ddof=1)
        return cls(float(p), float(1 - 4 * min_rank_sum / (count * (count + 1))), float(d))

    @property
    def is_significant(self) -> bool:
        return self.p < SIGNIFICANCE_LEVEL

    @property
    def stars(self) -> str:
        return next(stars for stars, threshold in STAR_THRESHOLDS.items() if self.p < threshold)


def round_for_table(value: float) -> float:
    """Rounds to three significant digits."""
    return float(f"{value:.3g}")
