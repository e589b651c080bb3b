from pathlib import Path
from typing import Annotated

from typer import Option

import qkan_cirq
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.jobs.choices import Dialect
from resource_estimator.reporting.document import Document, Format


def run_export(
    model: options.ModelArgument,
    data: options.DataArgument,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty directory.")],
    dialect: Annotated[
        Dialect | None,
        Option(
            case_sensitive=False,
            help="qasm2 (default) for Qiskit, pytket and Cirq; cirq is Cirq's JSON, as a template.",
        ),
    ] = None,
    parameterized: Annotated[
        bool,
        Option("--parameterized", help="Write one OpenQASM 3 template and a table of its inputs."),
    ] = False,
    all_layers: Annotated[
        bool, Option("--all-layers", help="Write every layer now, from exact hidden values.")
    ] = False,
    target: options.TargetOption = None,
    execution: options.ExecutionOptions,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Write a model's circuits as OpenQASM, to run on another framework."""
    arguments = execution.build_arguments()
    network = qkan_cirq.load_model(model)
    rows = qkan_cirq.load_data(data, network)
    targets = qkan_cirq.load_targets(data, network, target) if target else None
    device = execution.load_device()

    from qkan_cirq.reports.export import build_export_report

    with open_progress_bar("circuits") as bar:
        status = qkan_cirq.export_circuits(
            network,
            rows,
            out,
            device=device,
            dialect=dialect,
            parameterized=parameterized,
            all_layers=all_layers,
            targets=targets,
            progress=bar.update,
            **arguments,
        )
    return build_export_report(status)
