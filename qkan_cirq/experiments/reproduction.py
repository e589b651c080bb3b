"""The function behind `qkan-cirq reproduce`."""

from collections.abc import Iterable
from pathlib import Path

from noise_models.errors import InputError
from qkan_cirq.experiments.grid.analysis import build_grid_experiment
from qkan_cirq.experiments.grid.definition import load_grid
from qkan_cirq.experiments.paper import (
    beyond,
    digit_analysis,
    encodings,
    regression_analysis,
    resources,
)
from qkan_cirq.experiments.paper.protocol import FULL_SCOPE, QUICK_SCOPE
from qkan_cirq.experiments.report import Report
from qkan_cirq.experiments.runner import Progress, run_experiments
from qkan_cirq.experiments.selection import select_experiments
from qkan_cirq.experiments.workers import WorkerPool
from resource_estimator.io.files import StrPath

_BUILDERS = {
    "resources": resources.build_experiment,
    "ideal": regression_analysis.build_ideal_experiment,
    "noisy": regression_analysis.build_noisy_experiment,
    "binary-digits": digit_analysis.build_binary_experiment,
    "ten-digits": digit_analysis.build_ten_class_experiment,
    "200-steps": regression_analysis.build_long_training_experiment,
    "10000-shots": regression_analysis.build_more_shots_experiment,
    "beyond": beyond.build_experiment,
    "encodings": encodings.build_experiment,
}


def reproduce(
    out: StrPath,
    *,
    only: str | Iterable[str] = (),
    quick: bool = False,
    grid: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Runs the paper's experiments and the comparisons beyond it, or a user-defined grid.

    Args:
        out: Directory for the trial log and the report. A run resumes from an existing log.
        only: Experiment names, as a list or comma-separated. The default is all.
        quick: Whether to run only a few seeds and steps, and evaluate no claim.
        grid: A TOML grid file to run instead of the paper's experiments.
        jobs: Number of local processes. The default is one per core.
        scheduler: Address of a Dask scheduler whose workers run the trials.
        progress: Called with the number of pending trials. Returns a context manager whose value
            is called with 1 after each trial.

    Returns:
        The claims, tables and figures, which are also written to `out`.

    Raises:
        InputError: If an argument, the grid file or the log is invalid, or if a trial fails. A
            grid's other trials are logged and reported first.
    """
    pool = WorkerPool(jobs, scheduler)
    if grid is None:
        title = "Merged amplitude encoding for Chebyshev quantum KANs: the experiments reproduced"
        scope = QUICK_SCOPE if quick else FULL_SCOPE
        experiments = [_BUILDERS[name](scope) for name in select_experiments(only)]
    elif only:
        raise InputError(f"`only` ({only!r}) and `grid` ({str(grid)!r}) are mutually exclusive.")
    else:
        title, loaded = f"The grid {Path(grid).name}", load_grid(grid)
        experiments = [build_grid_experiment(loaded.reduce_for_quick_run() if quick else loaded)]
    return run_experiments(experiments, Path(out), pool, title, quick, progress)
