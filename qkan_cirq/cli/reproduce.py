import atexit
import contextlib
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

import qkan_cirq
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.experiments.selection import CHOICES, select_experiments
from resource_estimator.reporting.document import Document


def run_reproduce(
    *,
    out: Annotated[
        Path, Option(metavar="DIR", help="Directory of the log and the report; resumable.")
    ],
    only: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...", help=f"Among {', '.join(CHOICES)}. paper is all but the last two."
        ),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Run few seeds and steps, and test no claim.")
    ] = False,
    grid: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Run your own grid instead of the paper.")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Local processes. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
) -> Document:
    """Reproduce the paper's experiments and those beyond it, or run your own grid."""
    select_experiments(only or ())  # Rejects a misspelled name before the slow imports.
    report = qkan_cirq.reproduce(
        out,
        only=only or (),
        quick=quick,
        grid=grid,
        jobs=jobs,
        scheduler=scheduler,
        progress=_report_progress,
    )
    # This runs before the libraries' exit handlers, in which Ctrl-C would print a traceback.
    atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)
    return report.build_summary()


@contextlib.contextmanager
def _report_progress(trial_count: int) -> Iterator[Callable[[int], object]]:
    with open_progress_bar("trials", trial_count) as bar:
        yield bar.update
