"""Qubit and execution counts by the paper's formulas.

They omit every ancilla and the SWAP test's second register, and count one parallel execution for
all layers, although each layer needs the outputs of the previous one.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from qkan_cirq.scheme import Strategy
from qkan_cirq.state_preparation.normalization import get_min_width


class PaperCounts(NamedTuple):
    qubit_count: int
    execution_count: int


def compute_paper_counts(
    shape: Sequence[int], degree: int, strategy: Strategy
) -> PaperCounts | None:
    """Extends Table 1 from `[n, n, 1]` to any shape; `None` if the paper lacks `strategy`."""
    edge_count = sum(fan_in * node_count for fan_in, node_count in itertools.pairwise(shape))
    return {
        Strategy.MERGED: PaperCounts(get_min_width(max(shape[:-1]) * (degree + 1)), sum(shape[1:])),
        Strategy.SEQUENTIAL: PaperCounts(get_min_width(degree + 1), edge_count),
        Strategy.PARALLEL: PaperCounts(edge_count * get_min_width(degree + 1), 1),
    }.get(strategy)
