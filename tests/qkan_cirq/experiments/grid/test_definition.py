import contextlib
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qkan_cirq.experiments.grid.definition import AXES, load_grid
from tests.helpers.experiments import (
    EXAMPLES,
    GRID_HEADER,
)


@pytest.fixture
def load_text(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)

    def write_and_load(text, header=GRID_HEADER, encoding="utf-8"):
        (tmp_path / "grid.toml").write_bytes((header + text).encode(encoding))
        return load_grid(tmp_path / "grid.toml")

    return write_and_load


def list_keys(grid):
    return [trial.key for trial in grid.list_trials(*grid.points)]


def test_blocks_override_axes_without_duplicates(load_text):
    grid = load_text(
        'compare = "degree"\n[axes]\ndegree = [3, 2]\nwidth = 2\n'
        "[[blocks]]\n[[blocks]]\nwidth = [2, 5]\ndegree = [3, 4]\n"
    )
    assert {(p.width, p.degree) for p in grid.points} == {(2, 3), (2, 2), (2, 4), (5, 3), (5, 4)}
    pairs = [(point.width, point.degree, baseline.degree) for point, baseline in grid.pairs]
    assert sorted(pairs) == [(2, 2, 3), (2, 4, 3), (5, 4, 3)]


def test_spelling_and_line_ends_do_not_change_keys(load_text):
    expected_keys = list_keys(
        load_text('[axes]\ndevice = "willow"\nwidth = 3\nlearning_rate = 1.0\n')
    )
    text = "[axes]\r\nlearning_rate = 1\r\nwidth = [3]\r\ndevice = 'Willow'\r\nprep = 'MOTTONEN'"
    assert list_keys(load_text(text, encoding="utf-8-sig")) == expected_keys
    assert len(set(expected_keys)) == 8


@pytest.mark.parametrize("name", ["data.csv", "my_device.json"])
def test_keys_depend_on_file_content_not_path(load_text, tmp_path, name):
    text = '[data]\nfile = "data.csv"\ntarget = "bmi"\n[axes]\ndevice = "my_device.json"\n'
    before = list_keys(load_text(text))
    moved = shutil.copytree(tmp_path, tmp_path / "moved")
    assert list_keys(load_grid(moved / "grid.toml")) == before
    with (tmp_path / name).open("a") as file:
        file.write("\n")
    assert not set(list_keys(load_text(text))) & set(before)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = 1", "seeds: .* greater than or equal to 2"),
        ("seed = 4", "seed: Extra inputs"),
        ("margin = 0.25", "margin: .* greater than 1"),
        ("margin = 1,25", "line 3, column 11"),
        ("[axes]\nwidht = 2", "Unknown axis 'widht'. Choose from"),
        ("[axes]\nwidth = []", "width lists no value"),
        ("[axes]\nwidth = 2.5", "width: .* integer .*2.5"),
        ("[axes]\nwidth = 1", "width must be >= 2"),
        ("[axes]\nshots_per_row = 0", "shots_per_row: .* greater than or equal to 1"),
        ("[axes]\nshots_per_row = 9\nshots_per_edge = 9", "mutually exclusive"),
        ("[axes]\nsteps = 0", "steps must be"),
        ("[axes]\ndegree = 1000", "degree must be"),
        ("[axes]\nstrategy = 'mixed'", "strategy.*'mixed'"),
        ("[axes]\ndevice = 'wilow'", "Did you mean willow"),
        ("[axes]\ndevice = 5", "device must be a quoted name"),
        ("compare = 'colour'", "Unknown axis 'colour'"),
        ("compare = 'prep'\n[axes]\nwidth = [2, 3]", "The axes that vary: width"),
        ("[data]\nfile = 'data.csv'\ntarget = 'y'", "'y'"),
        ("seeds = 10_000_000_000", "the limit is 100,000"),
        pytest.param("x = " + "[" * 5000, "nested", id="nested"),
        pytest.param("#" * 1_000_000, "may have 1,000,000", id="huge"),
    ],
)
def test_invalid_files_report_the_cause(load_text, text, cause):
    with pytest.raises(ValueError, match=cause):
        load_text(text)


def test_other_versions_and_encodings_are_rejected(load_text):
    with pytest.raises(ValueError, match=r"version: .*found 2"):
        load_text("future = 1", header=GRID_HEADER.replace("1", "2"))
    with pytest.raises(ValueError, match="not UTF-8"):
        load_text("", encoding="utf-16")


VALUES = st.sampled_from(
    ["2", "-1", "0", "1e400", "nan", "true", "''", "'spsa'", "[]", "[[2]]", "{}", "2020-01-01"]
)
LINES = st.builds("{} = {}".format, st.sampled_from([*AXES, "compare", "seeds", "data"]), VALUES)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(LINES | st.sampled_from(["[axes]", "[[blocks]]", "[data]"]), max_size=3), LINES)
def test_arbitrary_file_loads_or_raises_value_error(tmp_path_factory, lines, axis):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    for text in ("\n".join(lines), f"[axes]\n{axis}"):
        path.write_text(GRID_HEADER + text)
        with contextlib.suppress(ValueError):
            assert list_keys(load_grid(path))
