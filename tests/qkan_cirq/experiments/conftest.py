import pytest

import qkan_cirq
from tests.helpers.experiments import REFERENCE_GRID, REFERENCE_TRIAL_COUNT, write_grid


@pytest.fixture(scope="session")
def grid_path(tmp_path_factory):
    return write_grid(tmp_path_factory.mktemp("grid"), REFERENCE_GRID)


@pytest.fixture(scope="session")
def serial_directory(grid_path):
    """The output of an uninterrupted run of the reference grid in one process."""
    report = qkan_cirq.reproduce(grid_path.parent / "serial", grid=grid_path, jobs=1)
    assert report.trial_count == REFERENCE_TRIAL_COUNT
    return report.output_directory
