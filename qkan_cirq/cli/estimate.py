import dataclasses
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.cli.parsing import parse_duration_ns, parse_integers, parse_shots
from resource_estimator.reporting.document import Document, Format


@dataclasses.dataclass(frozen=True, kw_only=True)
class RateOptions:
    """Overrides of the provider's overheads and prices."""

    job_overhead: Annotated[
        str | None, Option(metavar="TIME", help="Overhead of each job. Default: the provider's.")
    ] = None
    latency: Annotated[
        str | None,
        Option(metavar="TIME", help="Overhead of each execution. Default: the provider's, or 1ms."),
    ] = None
    repetition_delay: Annotated[
        str | None,
        Option(metavar="TIME", help="Delay after each shot. Default: the device's, or 250us."),
    ] = None
    prices: options.PriceOptions

    def parse_durations(self) -> dict[str, float]:
        """Returns the keyword arguments of `Timing`."""
        return {
            f"{name}_ns": parse_duration_ns(text, "--" + name.replace("_", "-"))
            for name in ("job_overhead", "latency", "repetition_delay")
            if (text := getattr(self, name)) is not None
        }


@dataclasses.dataclass(frozen=True, kw_only=True)
class GoalOptions:
    precision: Annotated[
        float | None,
        Option(
            metavar="E",
            help="Find the cheapest plan with this RMS output error. "
            "Default: 5% of the outputs' standard deviation.",
        ),
    ] = None
    agreement: Annotated[
        float | None,
        Option(
            metavar="FRACTION",
            help="Find the cheapest plan whose classes equal the exact model's this often.",
        ),
    ] = None
    max_cost: Annotated[
        float | None,
        Option(metavar="USD", help="Find the lowest error within this price for the data set."),
    ] = None
    max_time: Annotated[
        str | None,
        Option(
            metavar="TIME", help="Find the lowest error within this device time for the data set."
        ),
    ] = None

    def build_arguments(self) -> dict[str, Any]:
        seconds = (
            None if self.max_time is None else parse_duration_ns(self.max_time, "--max-time") / 1e9
        )
        return vars(self) | {"max_time": seconds}


def run_estimate(
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="A model file, instead of --shape.")
    ] = None,
    data: Annotated[
        Path | None, Argument(metavar="[DATA.csv]", help="Rows on which to forecast the error.")
    ] = None,
    *,
    shape: Annotated[
        list[str] | None,
        Option(metavar="N,N,...", help="Layer widths, such as 4,4,1. Repeat for a study."),
    ] = None,
    degree: Annotated[
        list[int] | None, Option(metavar="D", help="The Chebyshev degree. Repeat for a study.")
    ] = None,
    device: Annotated[
        list[str] | None, Option(metavar="D", help=f"{options.DEVICE_HELP} Repeat to compare.")
    ] = None,
    goal: GoalOptions,
    scheme: options.SchemeOptions,
    noise: options.NoiseOptions,
    shots: options.ShotsOption = None,
    shots_per_row: options.ShotsPerRowOption = None,
    mitigate: Annotated[
        bool | None,
        Option(help="Correct readout error, gain and bias. Default: whichever is best."),
    ] = None,
    rates: RateOptions,
    rows: Annotated[
        int | None,
        Option(metavar="N", help="Row count for the total cost. Default: DATA's, or 30."),
    ] = None,
    batch: Annotated[
        int | None, Option(metavar="N", help="Rows of one training step. Default: all.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="Seed for typical weights and the row sample.")
    ] = 0,
    details: Annotated[
        bool, Option("--details", help="Add all schemes, layers and assumptions.")
    ] = False,
    fault_tolerant: Annotated[
        bool,
        Option("--fault-tolerant", help="Add the qubits, T count and time with error correction."),
    ] = False,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write error against cost, or a study's scaling: .pdf, .png, .svg."
        ),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing plot.")] = False,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Find the cheapest plan for a network, with its error, time and price.

    Omitted scheme options, mitigation and shots are searched.
    """
    shapes, degrees = [parse_integers(text, "--shape") for text in shape or ()], degree or []
    if (model is None) != bool(shapes) or bool(shapes) != bool(degrees):
        raise InputError("Provide either a model, or both --shape and --degree.")
    durations = rates.parse_durations()
    arguments = goal.build_arguments() | scheme.get_provided()
    arguments["shots"] = parse_shots(shots)
    if plot is not None:
        from resource_estimator.reporting.plots import validate_plot_path

        validate_plot_path(plot, overwrite)
    if fault_tolerant:
        from qkan_cirq.estimation.fault_tolerance import import_estimator

        import_estimator()  # A missing extra fails before the search.
    network = None if model is None else qkan_cirq.load_model(model)
    table = None if data is None or network is None else qkan_cirq.load_data(data, network)
    names: list[str | None] = list(dict.fromkeys(device)) if device else [None]
    names_by_device = {noise.load_device(name): name for name in names}

    from qkan_cirq.reports.estimate.document import build_estimate_document
    from resource_estimator.costs.cost_model import Timing

    with open_progress_bar("schemes") as bar:
        arguments |= {
            "device": list(names_by_device),
            "shots_per_row": shots_per_row,
            "mitigate": mitigate,
            "timing": Timing(**durations),
            "prices": rates.prices.build_prices(),
            "rows": rows,
            "batch": batch,
            "seed": seed,
            "progress": bar.update,
        }
        result: qkan_cirq.Estimate | qkan_cirq.Study
        if len(shapes) * len(degrees) > 1:
            result = qkan_cirq.estimate_study(shapes, degrees, **arguments)
        else:
            arguments |= {"shape": shapes[0], "degree": degrees[0]} if shapes else {}
            result = qkan_cirq.estimate(network, table, budget=format is Format.HTML, **arguments)
        document = build_estimate_document(
            result,
            format,
            details=details,
            fault_tolerant=fault_tolerant,
            command_prefixes=[
                _build_command_prefix(model, data, name, noise) for name in names_by_device.values()
            ],
        )
    if plot is not None:
        qkan_cirq.plot_estimate(result, plot)
    return document


def _build_command_prefix(
    model: Path | None, data: Path | None, device: str | None, noise: options.NoiseOptions
) -> list[str]:
    """Returns the `simulate` command with the caller's files, device and noise options."""
    files = map(str, (model or "MODEL", data or "DATA.csv"))
    words = ["qkan-cirq", "simulate"]
    words += [f".{os.sep}{file}" if file.startswith("-") else file for file in files]
    for name, value in ({"device": device} | vars(noise)).items():
        words += [] if value is None else ["--" + name.replace("_", "-"), str(value)]
    return words
