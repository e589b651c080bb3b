"""The `run` command, and the provider options that `train` shares."""

import contextlib
import dataclasses
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.cli.parsing import parse_duration_ns
from qkan_cirq.cli.simulate import diagnose_result
from qkan_cirq.jobs.choices import ProviderName
from resource_estimator.reporting.document import Document, Format

PROVIDER_HELP = "local simulates the device. For the others, --device is the live device's name."


@dataclasses.dataclass(frozen=True, kw_only=True)
class ProviderOptions:
    max_cost: Annotated[
        float | None, Option(metavar="USD", help="Cap on all jobs, over all resumptions.")
    ] = None
    max_time: Annotated[
        str | None, Option(metavar="TIME", help="The same for device time, such as 90s or 10min.")
    ] = None
    prices: options.PriceOptions
    wait: Annotated[bool, Option(help="Wait for the jobs, or submit them and exit.")] = True
    cancel: Annotated[bool, Option("--cancel", help="Cancel the pending jobs and exit.")] = False

    def build_arguments(self) -> dict[str, Any]:
        max_time, has_prices = self.max_time, self.prices != options.PriceOptions()
        return {
            "max_cost": self.max_cost,
            "max_time": None
            if max_time is None
            else parse_duration_ns(max_time, "--max-time") / 1e9,
            "prices": self.prices.build_prices() if has_prices else None,
            "confirm": _ask_for_confirmation if sys.stdin and sys.stdin.isatty() else None,
            "wait": self.wait,
        }


def run_on_provider(
    model: options.ModelArgument,
    data: options.DataArgument,
    *,
    out: Annotated[
        Path, Option(metavar="DIR", help="A new directory, or the run or export to continue.")
    ],
    provider: Annotated[ProviderName, Option(case_sensitive=False, help=PROVIDER_HELP)],
    jobs: ProviderOptions,
    target: options.TargetOption = None,
    execution: options.ExecutionOptions,
    last_layer_shots: Annotated[
        int | None,
        Option(metavar="N", help="Add shots until each execution of the last layer has N."),
    ] = None,
    engine: options.EngineOption = options.Engine.AUTO,
    seed: options.SeedOption = None,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Run a model on a provider's device, within a cap on time or cost.

    Jobs and counts are stored in DIR. After an interruption the same command resumes.
    """
    arguments = execution.build_arguments() | jobs.build_arguments()
    device = select_device(provider, execution)
    if jobs.cancel:
        return cancel_jobs(out, provider, device)
    network = qkan_cirq.load_model(model)
    rows = qkan_cirq.load_data(data, network)
    targets = qkan_cirq.load_targets(data, network, target) if target else None

    from qkan_cirq.reports.export import build_export_report

    with report_jobs(out / "jobs"), open_progress_bar("circuits") as bar:
        status = qkan_cirq.run_on_provider(
            network,
            rows,
            out,
            provider=provider,
            device=device,
            targets=targets,
            last_layer_shots=last_layer_shots,
            engine=engine,
            seed=seed,
            progress=bar.update,
            **arguments,
        )
    return build_export_report(status, diagnose_result(status.result, format))


def select_device(provider: ProviderName, execution: options.ExecutionOptions) -> Any:
    if execution.noise == options.NoiseOptions():
        return execution.device
    if provider is not ProviderName.LOCAL:
        raise InputError(f"Noise options require --provider local, got {provider}.")
    return execution.load_device()


def cancel_jobs(path: Path, provider: ProviderName, device: Any) -> Document:
    from qkan_cirq.reports.jobs import add_run_summary

    with report_jobs(None):
        run = qkan_cirq.cancel_jobs(path, provider=provider, device=device)
    lead = ["Without --cancel, the same command sends the circuits that have no counts."]
    return add_run_summary(Document(title="Cancellation requested", lead=lead), run)


@contextlib.contextmanager
def report_jobs(directory: Path | None) -> Iterator[None]:
    """Prints the estimate and the queue's status, and how to go on if `directory` has jobs."""
    logger, handler = logging.getLogger("qkan_cirq.jobs"), logging.StreamHandler()
    handler.addFilter(lambda record: not record.module.startswith(("layer_writer", "decoding")))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except KeyboardInterrupt, OSError, qkan_cirq.ProviderError:
        if directory and any(directory.glob("state-*")):
            print(
                "Stopped. Submitted jobs keep running. Repeat the command to resume, or add "
                "--cancel to cancel them.",
                file=sys.stderr,
            )
        raise
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def _ask_for_confirmation(question: str) -> bool:
    return typer.confirm(question, err=True)
