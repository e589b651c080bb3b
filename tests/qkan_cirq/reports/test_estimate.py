import io
import re

import pandas as pd
import pytest

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.backends.simulator import SimulatorBackend
from tests.helpers.estimation import MERGED, NOISY_DEVICE


@pytest.fixture(scope="module")
def result():
    return qkan_cirq.estimate(shape=[2, 1], degree=2, device=NOISY_DEVICE, precision=0.2, **MERGED)


@pytest.fixture(scope="module")
def study():
    return qkan_cirq.estimate_study([[2, 1]], [1, 3, 1], precision=0.2, **MERGED)


def get_line(axes, label):
    return next(line for line in axes.lines if line.get_label() == label)


def test_first_screen_and_notebook_view_do_not_simulate(monkeypatch):
    result = qkan_cirq.estimate(shape=[2, 1], degree=1, device=NOISY_DEVICE, prep="mottonen")
    monkeypatch.setattr(SimulatorBackend, "simulate_group", None)
    error = f"{result.advice.error.total:.3g}"
    assert error in qkan_cirq.estimate_report(result)
    assert error in result._repr_html_()


def test_html_report_does_not_simulate(monkeypatch):
    result = qkan_cirq.estimate(
        shape=[2, 1], degree=1, device=NOISY_DEVICE, budget=True, mitigate=False, **MERGED
    )
    assert result.budget.device == pytest.approx(result.advice.error.bias)
    assert result.budget.readout > 0
    monkeypatch.delattr("qkan_cirq.backends.simulator.SimulatorBackend.simulate_group")
    assert "Each cause is simulated alone" in qkan_cirq.estimate_report(result, "html")


def test_python_report_spells_no_flag(result):
    assert not any(
        word.startswith("--") and word.strip("-")
        for word in qkan_cirq.estimate_report(result, details=True).split()
    )


def test_curve_marks_the_advice(result, tmp_path):
    (axes,) = qkan_cirq.plot_estimate(result, tmp_path / "curve.PDF").axes
    point = result.advice.cost.seconds, result.advice.error.total
    assert get_line(axes, "recommended").get_xydata().tolist() == [list(point)]
    seconds, errors = axes.lines[0].get_data()
    assert seconds[0] < point[0] < seconds[-1]
    assert errors[0] > point[1] > errors[-1]
    assert (tmp_path / "curve.PDF").read_bytes().startswith(b"%PDF")


def test_infinite_shots_have_no_curve(tmp_path):
    result = qkan_cirq.estimate(shape=[2, 1], degree=1, shots=0, **MERGED)
    assert "at infinite shots" in qkan_cirq.estimate_report(result)
    with pytest.raises(InputError, match="finite shots"):
        qkan_cirq.plot_estimate(result, tmp_path / "curve.png")
    assert not list(tmp_path.iterdir())


def test_frame_equals_the_csv_report(result, study):
    for each in result, study:
        expected = pd.read_csv(io.StringIO(qkan_cirq.estimate_report(each, "csv")))
        frame = each.to_frame()
        assert list(frame) == list(expected)
        names = ["shape", "degree", "strategy", "qubits", "error", "recommended"]
        pd.testing.assert_frame_equal(frame[names], expected[names])


def test_study_plots_and_tabulates_each_distinct_degree(study):
    # Two inputs with d + 1 terms each, and an ancilla.
    expected = [[1, 3], [3, 4]]
    assert (
        get_line(qkan_cirq.plot_estimate(study).axes[0], "merged").get_xydata().tolist() == expected
    )
    rows = re.findall(r"^. +2,1 +(\d+) +merged +(\d+) ", qkan_cirq.estimate_report(study), re.M)
    assert [list(map(int, row)) for row in rows] == expected


@pytest.mark.parametrize(("shapes", "degrees"), [([], [1]), ([2, 1], [1]), ([[2, 1]], 3)])
def test_study_requires_lists(shapes, degrees):
    with pytest.raises(InputError, match="`shapes` and `degrees`"):
        qkan_cirq.estimate_study(shapes, degrees)
