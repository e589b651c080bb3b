import csv
import io
import json

import numpy as np
import pytest
import sympy

from qkan_cirq import Network, save_model

NAME = "=<b>$x_|"
NETWORK = Network(
    [[[[-1, 0.8, 0.1, 0.01], [0, 0, 0, 0]]]],
    features=[NAME, "unused"],
    input_range=[[0, 9], [0, 1]],
)


@pytest.fixture
def model(tmp_path):
    save_model(NETWORK, path := tmp_path / "model.json")
    return path


def test_json_and_csv_formulas_evaluate_to_predictions(command, model):
    record = json.loads(command("show", model, "--format", "json")[1])
    (row,) = csv.DictReader(io.StringIO(command("show", model, "--format", "csv")[1]))
    for formula in (*record["formulas"], row["formula"]):
        values = [float(sympy.sympify(formula).subs(sympy.Symbol(NAME), x)) for x in (2, 50)]
        assert values == pytest.approx(NETWORK.predict([[2, 0], [50, 0]])[:, 0], abs=1e-12)
    assert [(each["name"], each["low"], each["high"]) for each in record["features"]] == [
        (NAME, 0, 9)
    ]


def test_named_functions_are_fitted_on_the_data(command, model, tmp_path):
    (data := tmp_path / "data.csv").write_text(
        f"{NAME},unused\n" + "".join(f"{x},0\n" for x in np.linspace(2, 8))
    )
    record = json.loads(command("show", model, data, "--named", "--format", "json")[1])
    (edge,) = record["named_edges"]
    assert (edge["from"], edge["low"], edge["high"]) == (NAME, pytest.approx(2), pytest.approx(8))
    assert 0 < record["rms_error"][0] < record["max_error"][0] < 0.02


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("table", f"*{NAME!r}**2"),
        ("html", "&lt;b&gt;"),
        ("md", r"\<b\>\$x\_\|"),
        ("latex", r"\text{=\textless{}b"),
    ],
)
def test_feature_name_stays_text(command, model, format, expected):
    status, output, _ = command("show", model, "--format", format)
    assert status == 0
    assert expected in output
    assert "unused" not in output
    assert format not in ("html", "latex") or "<b>" not in output


def test_plot_replaces_a_file_only_with_overwrite(command, model, tmp_path):
    (plot := tmp_path / "network.png").write_bytes(b"old")
    assert command("show", model, "--plot", plot)[0] == 2
    assert plot.read_bytes() == b"old"
    assert command("show", model, "--plot", plot, "--overwrite")[0] == 0
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("arguments", [("--plot", "network.txt"), ("--tolerance", "nan")])
def test_invalid_option_is_named(command, model, arguments):
    status, output, error = command("show", model, *arguments)
    assert (status, output) == (2, "")
    assert arguments[0] in error
