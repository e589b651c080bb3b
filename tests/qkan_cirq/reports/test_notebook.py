import html
import re

import numpy as np
import pytest

import qkan_cirq

NETWORK = qkan_cirq.Network.random([2, 1], 2, seed=0)
ROWS = np.random.default_rng(0).uniform(-1, 1, (30, 2))


def list_cells(result):
    fragment = result._repr_html_()
    assert "<html" not in fragment
    return [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", fragment)]


def test_predictions_display_their_first_rows():
    result = qkan_cirq.simulate(NETWORK, ROWS, seed=0)
    cells = list_cells(result)
    assert f"{result.predictions[0, 0]:.5g}" in cells
    assert f"{result.predictions[-1, 0]:.5g}" not in cells


def test_export_status_displays_its_pending_circuits(tmp_path):
    status = qkan_cirq.export_circuits(NETWORK, ROWS[:3], tmp_path / "export")
    assert list_cells(status) == ["0", "data", "3"]


@pytest.mark.slow
def test_training_displays_its_loss_and_figure():
    result = qkan_cirq.train(NETWORK, ROWS, ROWS[:, 0], settings=qkan_cirq.Settings(steps=2))
    assert f"{result.loss:.5g}" in list_cells(result)
    assert result._repr_html_().count("<img") == 1
