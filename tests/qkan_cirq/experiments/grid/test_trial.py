import numpy as np
import pytest

import qkan_cirq
from qkan_cirq.experiments.grid.trial import GridTrial, Point, use_grid_keys
from tests.helpers.experiments import read_csv_rows, write_grid


@pytest.mark.parametrize(
    ("options", "executions"),
    [({}, 5), ({"strategy": "sequential"}, 20), ({"group": 2}, 10), ({"mitigate": True}, 40)],
)
def test_all_encodings_use_equal_total_shots(options, executions):
    point = Point(width=4, steps=1, batch_size=30, shots_per_edge=300, **options)
    outcome = GridTrial(point=point, data=None, seed=0).compute_outcome()
    assert (outcome["executions"], outcome["shots"]) == (30 * executions, 30 * 20 * 300)


@pytest.mark.parametrize("strategy", ["merged", "sequential", "balanced", "rotation"])
@pytest.mark.parametrize("shots", [{"shots_per_edge": 50}, {"shots_per_row": 1000}])
def test_both_shot_axes_fix_the_total_of_a_row(strategy, shots):
    point = Point(steps=1, batch_size=30, strategy=strategy, device="full:12", **shots)
    assert GridTrial(point=point, data=None, seed=0).compute_outcome()["shots"] == 30 * 1000


def test_shots_per_row_enters_only_the_keys_that_use_it():
    without, including = (
        GridTrial(point, None, 0).describe()["point"] for point in (Point(), Point(shots_per_row=9))
    )
    assert "shots_per_row" not in without
    assert including == without | {"shots_per_row": 9}


def test_multiclass_grid_has_equal_totals_and_labels_the_baseline(tmp_path):
    rows = (f"{x},{'abc'[index // 10]}" for index, x in enumerate(np.linspace(-1, 1, 30)))
    (tmp_path / "d.csv").write_text("\n".join(["x,kind", *rows]))
    text = (
        "seeds = 2\n[data]\nfile = 'd.csv'\ntarget = 'kind'\n[axes]\nsteps = 1\n"
        "device = 'full:12'\nstrategy = ['merged', 'balanced', 'rotation']"
    )
    qkan_cirq.reproduce(tmp_path, grid=write_grid(tmp_path, text), jobs=1)
    table = read_csv_rows(tmp_path / "grid-losses.csv")
    assert {int(row["shots"]) for row in table} == {24 * (4 + 4 * 3) * 1000}
    assert [row["role"].split()[0] for row in table] == ["candidate", "candidate", "baseline"]


def test_classifier_trains_on_a_data_file(tmp_path):
    rows = (f"{x},{'high' if x > 0 else 'low'}" for x in np.linspace(-1, 1, 60))
    (tmp_path / "d.csv").write_text("\n".join(["x,kind", *rows]))
    text = "[data]\nfile = 'd.csv'\ntarget = 'kind'\n[axes]\nsteps = 60\nreadout = 'overlap'"
    report = qkan_cirq.reproduce(tmp_path, grid=write_grid(tmp_path, f"seeds = 2\n{text}"), jobs=1)
    table = report.tables["grid-losses"]
    row = dict(zip(table.columns, table.rows[0], strict=True))
    assert row["loss"] < 0.3
    assert row["sign"] == "classical"


def test_messages_use_the_keys_of_a_grid_file():
    assert (
        use_grid_keys("Set `shots` or `steps`, not `out`.")
        == "Set shots_per_edge or steps, not `out`."
    )
