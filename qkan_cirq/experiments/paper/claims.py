"""Criteria and table layouts that several analyses share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.stats

from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.report import Claim
from qkan_cirq.experiments.statistics import SIGNIFICANCE_LEVEL, WilcoxonTest, round_for_table
from resource_estimator.reporting.document import Table

# The fraction of cases in which a claim about all or nearly all cases must be true.
MIN_AGREEMENT = 0.8


class TableEntry(NamedTuple):
    """Reproduced samples for a table cell, and its published mean and standard deviation."""

    network: str
    model: str
    samples: Floats
    published: tuple[float, float] | None


def tabulate_entries(title: str, entries: Sequence[TableEntry]) -> Table:
    rows = [
        [network, str(model), *(published or (None, None))]
        + [round_for_table(value) for value in (samples.mean(), samples.std(ddof=1))]
        for network, model, samples, published in entries
    ]
    return Table(title, ["network", "model", "paper mean", "paper SD", "mean", "SD"], rows)


def tabulate_by_network(
    title: str, networks: Sequence[object], columns: Mapping[str, Iterable[float]]
) -> Table:
    cells = (map(round_for_table, values) for values in columns.values())
    return Table(title, ["network", *columns], list(zip(map(str, networks), *cells, strict=True)))


def check_table(statement: str, entries: Sequence[TableEntry]) -> Claim:
    rows = [(entry.samples.mean(), *entry.published) for entry in entries if entry.published]
    means, published_means, published_deviations = np.transpose(rows)
    is_close = np.abs(means - published_means) <= published_deviations
    return Claim(
        statement=statement,
        published=format_range(published_means),
        ours=f"{format_range(means)}; {format_count(is_close)} means near the published one",
        rule=f"{MIN_AGREEMENT:.0%} of our means lie within one published SD of the published mean",
        holds=is_close.mean() >= MIN_AGREEMENT,
    )


def check_no_difference(statement: str, published: str, tests: Sequence[WilcoxonTest]) -> Claim:
    significant_count = sum(test.is_significant for test in tests)
    binomial = scipy.stats.binomtest(significant_count, len(tests), SIGNIFICANCE_LEVEL, "greater")
    return Claim(
        statement=statement,
        published=published,
        ours=f"{len(tests) - significant_count} of {len(tests)} not significant",
        rule="no more tests are significant than chance explains (binomial test, 5%)",
        holds=binomial.pvalue >= SIGNIFICANCE_LEVEL,
    )


def check_range(statement: str, low: float, high: float, values: Floats) -> Claim:
    return Claim(
        statement=statement,
        published=format_range([low, high]),
        ours=f"{format_range(values)}, mean {np.mean(values):.3g}",
        rule="the mean of our values lies in the published range",
        holds=low <= np.mean(values) <= high,
    )


def format_range(values: Sequence[float] | Floats) -> str:
    return f"{np.min(values):.3g} to {np.max(values):.3g}"


def format_count(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)}"
