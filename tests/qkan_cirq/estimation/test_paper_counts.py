import pytest

from qkan_cirq.estimation.paper_counts import compute_paper_counts
from qkan_cirq.scheme import Strategy
from tests.helpers.estimation import estimate_records

# n, d, then the qubits and executions of parallel, sequential and merged.
TABLE_1 = [
    (2, 2, 12, 1, 2, 6, 3, 3),
    (2, 3, 12, 1, 2, 6, 3, 3),
    (2, 4, 18, 1, 3, 6, 4, 3),
    (3, 2, 24, 1, 2, 12, 4, 4),
    (3, 3, 24, 1, 2, 12, 4, 4),
    (3, 4, 36, 1, 3, 12, 4, 4),
    (4, 2, 40, 1, 2, 20, 4, 5),
    (4, 3, 40, 1, 2, 20, 4, 5),
    (4, 4, 60, 1, 3, 20, 5, 5),
    (4, 5, 60, 1, 3, 20, 5, 5),
]


@pytest.mark.parametrize("entry", TABLE_1)
def test_formulas_match_table_1(entry):
    n, degree, *expected = entry
    strategies = Strategy.PARALLEL, Strategy.SEQUENTIAL, Strategy.MERGED
    assert [x for s in strategies for x in compute_paper_counts([n, n, 1], degree, s)] == expected


def test_report_lists_compiled_and_paper_counts():
    keys = "paper_qubits", "paper_executions", "qubits", "executions"
    records = estimate_records(shape=[4, 4, 1], degree=5, prep="mottonen")
    assert {(r["strategy"], r["readout"]): tuple(r[key] for key in keys) for r in records} == {
        ("merged", "hadamard"): (5, 5, 6, 5),
        ("merged", "offset"): (5, 5, 5, 5),
        ("merged", "overlap"): (5, 5, 5, 5),
        ("sequential", "hadamard"): (3, 20, 4, 20),
        ("sequential", "swap"): (3, 20, 7, 20),
        ("parallel", "hadamard"): (60, 1, 64, 2),
        ("parallel", "swap"): (60, 1, 112, 2),
    }
