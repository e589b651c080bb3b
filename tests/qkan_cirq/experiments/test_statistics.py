import numpy as np
import pytest
import scipy.stats

from qkan_cirq.experiments.statistics import Verdict, WilcoxonTest, adjust_holm, estimate_ratios

NOISE = np.random.default_rng(0).normal(size=12)
NOISE -= NOISE.mean()


def test_holm_adjustment_preserves_order():
    assert adjust_holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert adjust_holm([0.7, 0.6]) == [1.0, 1.0]


def test_ratio_matches_scipy():
    log_ratios = 0.1 + 0.2 * NOISE
    (ratio,) = estimate_ratios([log_ratios], 1.25)
    test = scipy.stats.ttest_1samp(log_ratios, 0)
    above = scipy.stats.ttest_1samp(log_ratios, -np.log(1.25), alternative="greater")
    below = scipy.stats.ttest_1samp(log_ratios, np.log(1.25), alternative="less")
    assert (ratio.low, ratio.high) == pytest.approx(np.exp(test.confidence_interval()))
    assert ratio.p_different == pytest.approx(test.pvalue)
    assert ratio.p_equivalent == pytest.approx(max(above.pvalue, below.pvalue))


def test_verdicts_match_constructed_samples():
    cases = {
        Verdict.LOWER: -0.7 + 0.1 * NOISE,
        Verdict.HIGHER: 0.7 + 0.1 * NOISE,
        Verdict.EQUIVALENT: 0.05 + 0.01 * NOISE,
        Verdict.UNDECIDED: NOISE,
    }
    assert [ratio.verdict for ratio in estimate_ratios(list(cases.values()), 1.25)] == list(cases)
    assert estimate_ratios([np.zeros(4)], 1.25)[0].verdict is Verdict.EQUIVALENT


def test_holm_bounds_family_wise_error_rate():
    families = np.random.default_rng(1).normal(size=(60, 10, 8))
    assert (
        sum(
            any(r.is_significant for r in estimate_ratios(list(family), 1.25))
            for family in families
        )
        <= 7
    )


def test_wilcoxon_matches_exact_enumeration():
    differences = np.array([1.0, -2, 3, 4, 5, 6])
    test = WilcoxonTest.from_pairs(differences, np.zeros(6))
    # Of the 64 sign patterns, three give a rank sum of at most 2, on either side.
    assert test == pytest.approx((6 / 64, (19 - 2) / 21, 17 / 6 / differences.std(ddof=1)))
    assert WilcoxonTest.from_pairs(differences, differences) == (1.0, 0.0, 0.0)
    stars = [WilcoxonTest(p, 0, 0).stars for p in (0.0009, 0.001, 0.049, 0.05)]
    assert stars == ["***", "**", "*", "n.s."]
