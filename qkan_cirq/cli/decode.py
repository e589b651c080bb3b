from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import qkan_cirq
from qkan_cirq.cli import options
from qkan_cirq.cli.output import open_progress_bar
from qkan_cirq.cli.simulate import diagnose_result
from qkan_cirq.jobs.choices import Framework
from resource_estimator.reporting.document import Document, Format


def run_decode(
    directory: Annotated[Path, Argument(metavar="DIR", help="A directory that export wrote.")],
    counts: Annotated[
        Path | None,
        Argument(
            metavar="[COUNTS.json]",
            help="{circuit id: {bitstring: count}}. Without it, prints the status.",
        ),
    ] = None,
    *,
    counts_from: Annotated[
        Framework | None,
        Option(case_sensitive=False, help="The framework that defines the counts' bit order."),
    ] = None,
    check_bit_order: Annotated[
        bool, Option(help="Reject counts that clearly fit the opposite bit order.")
    ] = True,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Decode counts from another framework, and write the next layer or print the predictions."""
    from qkan_cirq.reports.export import build_export_report

    with open_progress_bar("circuits") as bar:
        status = qkan_cirq.decode_counts(
            directory,
            counts,
            counts_from=counts_from,
            check_bit_order=check_bit_order,
            progress=bar.update,
        )
    return build_export_report(status, diagnose_result(status.result, format))
