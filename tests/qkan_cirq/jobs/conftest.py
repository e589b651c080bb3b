"""Fixtures of export directories."""

import pytest

from qkan_cirq import export_circuits
from tests.helpers.export import DATA, NETWORK


@pytest.fixture
def status(tmp_path):
    return export_circuits(NETWORK, DATA, tmp_path / "out")
