"""Registers the commands, prints their reports, and maps invalid input to exit status 2."""

import atexit
import functools
import gc
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from noise_models.errors import InputError
from qkan_cirq.cli.decode import run_decode
from qkan_cirq.cli.devices import run_devices
from qkan_cirq.cli.errors import format_error, translate_document
from qkan_cirq.cli.estimate import run_estimate
from qkan_cirq.cli.export import run_export
from qkan_cirq.cli.option_groups import expand_option_groups
from qkan_cirq.cli.output import print_document
from qkan_cirq.cli.prune import run_prune
from qkan_cirq.cli.reproduce import run_reproduce
from qkan_cirq.cli.run import run_on_provider
from qkan_cirq.cli.show import run_show
from qkan_cirq.cli.simulate import run_simulate
from qkan_cirq.cli.train import run_train
from resource_estimator.reporting.document import Document, Format

_FIRST_GC_THRESHOLD, _GC_THRESHOLD = 1_000_000, 50_000
_COMMANDS: dict[str, Callable[..., Document]] = {
    "train": run_train,
    "prune": run_prune,
    "show": run_show,
    "devices": run_devices,
    "estimate": run_estimate,
    "simulate": run_simulate,
    "run": run_on_provider,
    "export": run_export,
    "decode": run_decode,
    "reproduce": run_reproduce,
}

app = typer.Typer(
    help="Chebyshev quantum Kolmogorov-Arnold networks on real devices.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        import importlib.metadata

        print(f"qkan-cirq {importlib.metadata.version('qkan-cirq')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _register_command(name: str, command: Callable[..., Document]) -> None:
    @functools.wraps(command)
    def print_report(**options: Any) -> None:
        document = translate_document(command(**options), _list_flags())
        print_document(document, options.get("format", Format.TABLE))

    # Without `short_help`, the list of commands truncates each summary to one line.
    summary = (command.__doc__ or "").partition("\n")[0]
    app.command(name, short_help=summary)(expand_option_groups(print_report))


def _list_flags() -> set[str]:
    commands = typer.main.get_group(app).commands.values()
    return {flag for command in commands for option in command.params for flag in option.opts}


for _name, _command in _COMMANDS.items():
    _register_command(_name, _command)


def _defer_garbage_collection() -> None:
    """Start-up creates 700,000 long-lived objects, and scanning them takes a quarter of it."""

    def lower_threshold(*_: object) -> None:
        gc.set_threshold(_GC_THRESHOLD)
        gc.callbacks.remove(lower_threshold)

    gc.set_threshold(_FIRST_GC_THRESHOLD)
    gc.callbacks.append(lower_threshold)
    atexit.register(gc.freeze)  # Skips the collections at exit.


def main() -> None:
    _defer_garbage_collection()
    try:
        app(prog_name="qkan-cirq")
    except (InputError, OSError, ImportError, MemoryError) as error:
        print(f"Error: {format_error(error, _list_flags())}", file=sys.stderr)
        sys.exit(2)
