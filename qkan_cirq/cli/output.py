"""Writes reports to stdout, and progress and warnings to stderr."""

import sys
from typing import Any

from resource_estimator.reporting.document import Document, Format

_PROGRESS_DELAY_SECONDS = 2.0
_LOG_INTERVAL_SECONDS = 5.0
_TERMINAL_INTERVAL_SECONDS = 0.2


def print_document(document: Document, format: Format) -> None:
    from resource_estimator.reporting.renderers import render_document

    # Bytes, so that the output is UTF-8 in every locale.
    remaining = memoryview(render_document(document, format).encode())
    while remaining:  # An unbuffered stdout may write partially, and fail only on the next call.
        remaining = remaining[sys.stdout.buffer.write(remaining) :]
    sys.stdout.buffer.flush()
    if format is Format.CSV:  # The only format that cannot hold notes.
        for note in document.notes:
            print(f"Note: {note}", file=sys.stderr)


def open_progress_bar(unit: str, total: int | None = None, *, is_immediate: bool = False) -> Any:
    """Returns a tqdm bar. Unless `is_immediate`, it is hidden for the first two seconds."""
    from tqdm import tqdm

    class ProgressLog(tqdm):
        """Prints complete lines, because readers of a pipe or a log file wait for a newline."""

        def display(self, msg: str | None = None, pos: int | None = None) -> Any:
            if msg is None:  # tqdm passes "" to erase the bar.
                print(self, file=sys.stderr, flush=True)

    is_terminal = sys.stderr.isatty()
    return (tqdm if is_terminal else ProgressLog)(
        total=total,
        unit=f" {unit}",
        delay=0 if is_immediate else _PROGRESS_DELAY_SECONDS,
        mininterval=_TERMINAL_INTERVAL_SECONDS if is_terminal else _LOG_INTERVAL_SECONDS,
        leave=False,
    )
