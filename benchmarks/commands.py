"""Start-up, then each command and its Python call at a base size and at ten times each dimension.

A command's time includes start-up and printing. The call is timed in a process that has already
imported everything, with no template compiled.
"""

import itertools
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

import qkan_cirq
from benchmarks.harness import (
    Row,
    measure_call,
    measure_command,
    measure_python,
    print_table,
    run_sections,
)
from qkan_cirq.circuits.chip_filling import fill_chip
from qkan_cirq.circuits.circuit_template import build_templates


class Size(NamedTuple):
    rows: int = 200
    inputs: int = 10
    hidden: int = 4
    degree: int = 3


WILLOW = {"device": "willow"}
# The options and base size of each command.
CASES = {
    "simulate": (WILLOW, Size()),
    "estimate": (WILLOW, Size()),
    "export": (WILLOW, Size()),
    "run": (WILLOW | {"provider": "local"}, Size(rows=2)),
    "train": ({"shots": 0}, Size()),
    "prune": ({}, Size()),
    "show": ({}, Size()),
}
REPEAT_COUNT = 3

_directory = tempfile.TemporaryDirectory()
_paths = (Path(_directory.name, str(number)) for number in itertools.count())


def write_inputs(size: Size, has_targets: bool = False):
    """Returns a random network, data, and the paths of their files."""
    shape = size.inputs, size.hidden, 1
    network = qkan_cirq.Network.random(shape, size.degree, bound=size.inputs**-0.5, seed=1)
    data = np.random.default_rng(size.rows).uniform(-1, 1, (size.rows, size.inputs))
    model_path, data_path = next(_paths), next(_paths)
    qkan_cirq.save_model(network, model_path)
    header = ",".join([f"x{index + 1}" for index in range(size.inputs)] + ["y"] * has_targets)
    cells = np.hstack([data, network.predict(data)]) if has_targets else data
    np.savetxt(data_path, cells, "%.6f", ",", header=header, comments="")
    return network, data, [model_path, data_path]


def measure_uncached_seconds(function, *arguments, **keywords) -> float:
    build_templates.cache_clear()
    fill_chip.cache_clear()
    return measure_call(function, *arguments, **keywords)[0]


def compare_start_up() -> Iterator[Row]:
    """Times whole processes, interleaved with their baseline."""
    small = *write_inputs(Size(12, 4, 4, 5))[2], "--device=willow"
    wide = *write_inputs(Size(1, 1, 4096, 3))[2], "--device=willow", "--readout=swap"
    jobs = {
        "import cirq_google": lambda: measure_python("-c", "import cirq_google"),
        "--help": lambda: measure_command("--help"),
        "simulate": lambda: measure_command("simulate", *small),
        "estimate": lambda: measure_command("estimate", *small),
        "Refusing 29 qubits": lambda: measure_command("simulate", *wide, expected_status=2),
    }
    rounds = [[job().seconds for job in jobs.values()] for _ in range(REPEAT_COUNT)]
    for index, label in enumerate(jobs):
        yield {
            "Job": label,
            "Seconds": statistics.median(times[index] for times in rounds),
            "Ratio": statistics.median(times[index] / times[0] for times in rounds),
        }
    for command in ["simulate"], ["simulate", "--prep=compact"]:
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(next(_paths))):
            cold, warm = (measure_command(*command, *small).seconds for _ in range(2))
        label = f"First {' '.join(command)}, over the second"
        yield {"Job": label, "Seconds": cold, "Ratio": cold / warm}


def measure_case(
    command: str, options: dict, size: Size, warm_up: bool = False
) -> tuple[float, float, float]:
    """Returns the seconds of the Python call, and the seconds and megabytes of the command."""
    has_targets = command in ("train", "prune")
    network, data, arguments = write_inputs(size, has_targets)
    targets = network.predict(data)
    architecture = qkan_cirq.Architecture(hidden=size.hidden, degree=size.degree)
    name, *positionals = {
        "simulate": ("simulate", network, data),
        "estimate": ("estimate", network, data),
        "export": ("export_circuits", network, data, next(_paths)),
        "run": ("run_on_provider", network, data, next(_paths)),
        "train": ("train", architecture, data, targets),
        "prune": ("prune", network, data, targets),
        "show": ("extract_formulas", network, data),
    }[command]
    if command == "train":
        arguments = [arguments[1], f"--hidden={size.hidden}", f"--degree={size.degree}"]
    if has_targets:
        arguments.append("--target=y")
    if command in ("train", "export", "run", "prune"):
        arguments += ["--out", next(_paths)]
    arguments += [f"--{key}={value}" for key, value in options.items()]
    function = getattr(qkan_cirq, name)
    if warm_up:  # Imports, and compiles the kernels.
        function(*(next(_paths) if isinstance(p, Path) else p for p in positionals), **options)
    seconds = measure_uncached_seconds(function, *positionals, **options)
    return seconds, *measure_command(command, *arguments)


def list_tenfold_sizes(size: Size) -> dict[str, Size]:
    return {name: size._replace(**{name: 10 * value}) for name, value in size._asdict().items()}


def compare_sizes(command: str) -> Row:
    options, size = CASES[command]
    base = measure_case(command, options, size, warm_up=True)
    row: Row = {"Command": command, "Base": "{:.2g} s / {:.2g} s / {:.0f} MB".format(*base)}
    for name, tenfold in list_tenfold_sizes(size).items():
        ratios = np.divide(measure_case(command, options, tenfold), base)
        row[f"10 times the {name}"] = " / ".join(f"{ratio:.1f}" for ratio in ratios)
    return row


def compare_wide_simulations(device: str | None) -> Row:
    def measure_seconds(size: Size) -> float:
        return measure_uncached_seconds(qkan_cirq.simulate, *write_inputs(size)[:2], device=device)

    size = Size(inputs=60, hidden=6, degree=4)
    base = min(measure_seconds(size) for _ in range(2))
    return {"Device": device or "noiseless", "Base, s": base} | {
        f"10 times the {name}": measure_seconds(tenfold) / base
        for name, tenfold in list_tenfold_sizes(size).items()
    }


def benchmark_start_up() -> None:
    print_table("[4,4,1], d=5, 12 rows, on Willow, over `import cirq_google`", compare_start_up())


def benchmark_sizes() -> None:
    title = "[10,4,1], d=3, 200 rows (run: 2): Python time / command time / command memory"
    print_table(title, map(compare_sizes, CASES))


def benchmark_wide() -> None:
    title = "`simulate` in Python: [60,6,1], d=4, 200 rows"
    print_table(title, map(compare_wide_simulations, ("willow", None)))


def main() -> None:
    with _directory:
        run_sections(benchmark_start_up, benchmark_wide, benchmark_sizes)


if __name__ == "__main__":
    main()
