from pathlib import Path
from typing import Annotated

import attrs
from typer import Argument, Option

import qkan_cirq
from qkan_cirq.cli import options
from resource_estimator.reporting.document import Document, Figure, Format


def run_show(
    model: options.ModelArgument,
    data: Annotated[
        Path | None,
        Argument(
            metavar="[DATA.csv]",
            help="Rows on which to rank and fit edges. Default: uniform inputs.",
        ),
    ] = None,
    *,
    named: Annotated[
        bool,
        Option("--named", help="Replace edges by sines, exponentials, powers and others that fit."),
    ] = False,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="FRACTION",
            help="The largest relative error of a named function; default 0.02. Implies --named.",
        ),
    ] = None,
    digits: Annotated[
        int, Option(min=1, max=17, metavar="N", help="Significant digits of coefficients.")
    ] = 4,
    details: Annotated[bool, Option("--details", help="Print a large model in full.")] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the network and its edge functions: PNG, SVG or PDF."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing plot.")] = False,
    format: options.FormatOption = Format.TABLE,
) -> Document:
    """Print a model's formulas in the features' names and units. JSON has them for SymPy."""
    from qkan_cirq.reports.formulas import build_formulas_document

    if plot is not None:
        from resource_estimator.reporting.plots import validate_plot_path

        validate_plot_path(plot, overwrite)
    network = qkan_cirq.load_model(model)
    rows = None if data is None else qkan_cirq.load_data(data, network)
    arguments = {} if tolerance is None else {"tolerance": tolerance}
    named = named or tolerance is not None
    formulas = qkan_cirq.extract_formulas(network, rows, named=named, **arguments)
    document = build_formulas_document(
        formulas, format, digits=digits, details=details, is_named=named, has_data=data is not None
    )
    if plot is None and format is not Format.HTML:
        return document
    from resource_estimator.reporting.plots import render_svg, save_figure

    figure = qkan_cirq.plot_network(formulas)
    if plot is not None:
        document = attrs.evolve(document, notes=[*document.notes, *save_figure(figure, plot)])
    if format is Format.HTML:
        caption = "The network, with each edge's function."
        document = attrs.evolve(document, figures=[Figure(caption, render_svg(figure.axes[0]))])
    return document
