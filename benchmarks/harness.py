"""Timing and printing that all benchmarks share. Every time is CPU time."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

type Row = dict[str, object]

# Runs in a new, small process, because a child inherits the peak memory of its parent.
_MEASUREMENT_SCRIPT = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status)
"""


class ProcessUsage(NamedTuple):
    seconds: float
    megabytes: float  # The peak, on Linux.


def measure_call[T](function: Callable[..., T], *arguments, **keywords) -> tuple[float, T]:
    """Returns the seconds of one call, and its result."""
    start = time.process_time()
    result = function(*arguments, **keywords)
    return time.process_time() - start, result


def measure_min_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    return min(measure_call(function)[0] for _ in range(repeat_count))


def measure_python(*arguments: object, expected_status: int = 0) -> ProcessUsage:
    """Runs a new interpreter with `arguments`."""
    command = [sys.executable, "-c", _MEASUREMENT_SCRIPT, sys.executable, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode != expected_status:
        raise RuntimeError(process.stderr)
    return ProcessUsage(*map(float, process.stdout.split()))


def measure_command(*arguments: object, expected_status: int = 0) -> ProcessUsage:
    """Runs a `qkan-cirq` command, including start-up."""
    return measure_python("-m", "qkan_cirq", *arguments, expected_status=expected_status)


def run_sections(*sections: Callable[[], None]) -> None:
    """Runs each `benchmark_NAME` whose `NAME` is on the command line, or all if none is."""
    by_name = {section.__name__.removeprefix("benchmark_"): section for section in sections}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown section {', '.join(unknown)}. Choose from {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Prints a Markdown table, each row as soon as it is measured."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"\n### {title}\n\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(map(_format_cell, row.values()))} |", flush=True)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)
