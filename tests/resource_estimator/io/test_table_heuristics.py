import numpy as np
import pandas as pd
import pytest

from resource_estimator.io.table_column import Column
from resource_estimator.io.table_heuristics import find_summary_row
from resource_estimator.io.tables import parse_csv


def build_table(rows, expected_columns=()):
    return parse_csv("data", [",".join(map(str, row)) + "\n" for row in rows], expected_columns)


def sample_rows(row_count, column_count=3, low=0.0, seed=0):
    return np.random.default_rng(seed).uniform(low, 9, (row_count, column_count)).round(3).tolist()


ROWS = sample_rows(30)
LABELED_ROWS = [[*row, "oak" if index % 2 else "elm"] for index, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    ("rows", "expected_columns"),
    [
        (LABELED_ROWS, ["elm"]),
        (LABELED_ROWS, ["oak"]),
        (LABELED_ROWS, ["species"]),
        ([[0, 1, 2, "elm"], *LABELED_ROWS], ["elm"]),
        ([["?", 1.5, "", "elm"], *LABELED_ROWS], ["elm"]),
        ([[f"tree-{index}", *row] for index, row in enumerate(ROWS)], ["height"]),
        (ROWS, [str(ROWS[0][2])]),
        (ROWS, []),
    ],
)
def test_missing_header_is_rejected(rows, expected_columns):
    with pytest.raises(ValueError, match="header is missing"):
        build_table(rows, expected_columns)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ([0, 1, 2], ROWS),
        ([1, 2, 3, "species"], LABELED_ROWS),
        ([450, 532, 660, "species"], LABELED_ROWS),
        ([2019, 2020, 2024], ROWS),
        ([5, 3, "height"], ROWS),
        ([1, 2, 4, "species"], LABELED_ROWS),
        (["a", "b", "c", "elm"], LABELED_ROWS),
    ],
)
def test_unusual_column_names_are_accepted(header, rows):
    table = build_table([header, *rows], [str(header[-1])])
    assert (table.columns, len(table)) == (tuple(map(str, header)), 30)


@pytest.mark.parametrize(
    "labels",
    [
        ["Mean"],
        ["Subtotal"],
        ["sub-total:"],
        ["Grand Total"],
        ["AVG"],
        ["Mean", "SD", "Max"],
        ["Mean", "Variance"],
    ],
)
def test_labeled_summary_row_is_rejected(labels):
    footer = [[1, 2, 3, label] for label in labels]
    with pytest.raises(ValueError, match="line 32 looks like a summary"):
        build_table(["abcd", *LABELED_ROWS, *footer])


@pytest.mark.parametrize("row_count", [3, 40, 2500])
@pytest.mark.parametrize("low", [0.0, -9.0])
@pytest.mark.parametrize("label", ["", "Summe", 99])
def test_sum_row_is_rejected_whatever_its_label(row_count, low, label):
    values = np.random.default_rng(1).uniform(low, 9, (row_count, 3))
    rows = [[index, *row] for index, row in enumerate(values.round(3).tolist())]
    with pytest.raises(ValueError, match=f"line {row_count + 2} looks like a summary"):
        build_table(["abcd", *rows, [label, *values.sum(axis=0).round(3).tolist()]])


@pytest.mark.parametrize("expected_columns", [["kind"], ["2019"], ["2019", "2020"]])
def test_numeric_names_within_the_range_of_their_columns_are_accepted(expected_columns):
    rows = [[500 * row[0], 500 * row[1], row[3]] for row in LABELED_ROWS]
    assert len(build_table([[2019, 2020, "kind"], *rows], expected_columns)) == 30


@pytest.mark.parametrize("row_count", [30, 2500])
@pytest.mark.parametrize(
    "footer",
    [
        [("", np.sum), ("", np.mean)],
        [("", np.mean), ("", np.sum), ("", np.std)],
        [("Mean", np.mean), ("Spread", np.ptp)],
        [("Spread", np.ptp), ("Average", np.mean), ("Largest", np.max)],
        [("Oak Total", np.sum)],
    ],
)
def test_block_of_summary_rows_is_rejected(row_count, footer):
    values = sample_rows(row_count)
    rows = [[*row, "oak"] for row in values]
    rows += [[*aggregate(values, axis=0).round(3), label] for label, aggregate in footer]
    with pytest.raises(ValueError, match="looks like a summary"):
        build_table(["abcd", *rows])


@pytest.mark.parametrize("labels", [("Subtotal", "Subtotal"), ("Oak Total", "Elm Total")])
def test_repeated_subtotals_are_rejected(labels):
    rows = ["abcd"]
    for group, label in zip((LABELED_ROWS[:10], LABELED_ROWS[10:]), labels, strict=True):
        rows += [*group, [*np.sum([row[:3] for row in group], axis=0).round(3), label]]
    with pytest.raises(ValueError, match="line 33 looks like a summary"):
        build_table(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [[*row, "subtotal" if index % 2 else "total"] for index, row in enumerate(ROWS)],
        [*LABELED_ROWS, [1, 2, 3, "Max"]],
        [*LABELED_ROWS, [1, 2, 3, "Colgate Total"]],
        [*LABELED_ROWS, [1, 2, 3, "average"], *LABELED_ROWS[:2]],
        [[1, 2, 3, "Mean"], *LABELED_ROWS],
        [[100 * index, 250 * index] for index in range(4)],
        [[f"{0.37 * index:.2f}", f"{7.13 * index:.2f}"] for index in range(9)],
        [[-1.5, -1.5], [-1.5, 1.5], [1.5, -1.5], [1.5, 1.5], [0.0, 0.0]],
        [[100, 10], [100, 30], [200, 10], [200, 30], [150, 20]],
        [*np.eye(9, dtype=int).tolist(), [1] * 9],
        [*ROWS, [5000, 5000, 5000]],
    ],
)
def test_data_that_resembles_a_summary_is_kept(rows):
    assert len(build_table(["abcdefghi"[: len(rows[0])], *rows])) == len(rows)


def test_random_tables_are_never_rejected():
    for seed in range(300):
        rows = sample_rows(4 + seed % 20, 2, low=-9.0 * (seed % 2), seed=seed)
        columns = [Column("a", pd.array(cells, dtype="str")) for cells in zip(*rows, strict=True)]
        assert find_summary_row(columns, ()) is None
