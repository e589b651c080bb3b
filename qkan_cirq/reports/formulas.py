"""A network's formulas as a document."""

import heapq
import math
import operator

from qkan_cirq.formulas.expression import Call, Variable
from qkan_cirq.formulas.extraction import Formulas
from qkan_cirq.formulas.named_functions import MAX_FITTED_EDGE_COUNT
from qkan_cirq.formulas.operands import get_transform_bounds
from qkan_cirq.formulas.printing import format_line
from resource_estimator.reporting.document import Cell, Document, Format, Listing, Table

_MAX_ABBREVIATED_ROW_COUNT = 30


def build_formulas_document(
    formulas: Formulas,
    format: Format,
    *,
    digits: int,
    details: bool,
    is_named: bool,
    has_data: bool,
) -> Document:
    """Includes the SymPy strings only if `format` prints them, since they can take megabytes."""
    has_strings = format in (Format.JSON, Format.CSV)
    is_abbreviated = formulas.is_large and not (details or has_strings)
    expressions = list(formulas.build_equations(abbreviate=is_abbreviated).walk_expressions())
    used_names = {e.name for e in expressions if isinstance(e, Variable) and e.is_user_text}
    features = [each for each in _list_features(formulas) if each["name"] in used_names]
    edges = _list_named_edges(formulas, digits)
    rms_error, max_error = formulas.rms_error.tolist(), formulas.max_error.tolist()
    records = _drop_empty_columns(features)
    tables = [Table.from_records("Features", records)] if records and len(records[0]) > 1 else []
    if edges:
        title, rows = "Named functions", [{k: e[k] for k in e if k != "formula"} for e in edges]
        if is_abbreviated:
            title += " with the largest errors"
            rows = heapq.nlargest(_MAX_ABBREVIATED_ROW_COUNT, rows, operator.itemgetter("error"))
        tables.append(Table.from_records(title, rows, key_column_count=2))
        errors = zip(formulas.outputs, rms_error, max_error, strict=True)
        columns = ["output", "RMS", "maximum"]
        tables.append(Table("Error of the named functions", columns, list(errors)))

    edge_count = sum(int(layer.coefficients.any(axis=2).sum()) for layer in formulas.layers)
    lead = [f"Edges that affect the outputs: {edge_count:,}. Terms: {formulas.term_count:,}."]
    if is_named:
        lead[0] += f" Named functions replace {len(edges):,} of the edges."
    if is_abbreviated:
        lead.append("Only the strongest nodes and inputs are shown; `details` prints all.")
    notes = _list_notes(formulas, features, is_named, has_data)
    listings, strings = [], formulas.to_strings() if has_strings else []
    if not has_strings:
        if any(isinstance(each, Call) and each.function == "chebyshev" for each in expressions):
            notes.append("Tk is the Chebyshev polynomial of degree k.")
        if format is Format.LATEX:
            listings = [Listing([], formulas.to_latex(digits=digits, details=details))]
        else:
            listings = [Listing(formulas.to_text(digits=digits, details=details).split("\n"), "")]
        notes.append(
            f"Coefficients are rounded to {digits} digits; `format='json'` has them exactly."
        )
    # In CSV, a leading minus sign would be escaped as a spreadsheet formula.
    cells = [f"({text})" if text.startswith("-") else text for text in strings]
    return Document(
        title=f"Formulas of the network {list(formulas.network.shape)}",
        lead=lead,
        listings=listings,
        tables=tables,
        notes=notes,
        data={
            "outputs": formulas.outputs,
            "formulas": strings,
            "features": features,
            "named_edges": edges,
            "rms_error": rms_error,
            "max_error": max_error,
            "notes": notes,
        },
        records=Table("", ["output", "formula"], list(zip(formulas.outputs, cells, strict=False))),
    )


def _list_features(formulas: Formulas) -> list[dict[str, Cell]]:
    features = formulas.network.encoded_features
    bounds = list(map(get_transform_bounds, features))
    if formulas.network.projection is None:
        bounds = [operand.bounds for operand in formulas.layers[0].operands]
    return [
        {
            "name": feature.name,
            "low": low if math.isfinite(low) else None,
            "high": high if math.isfinite(high) else None,
            "category": feature.category,
            "fill_value": feature.fill_value,
        }
        for feature, (low, high) in zip(features, bounds, strict=True)
    ]


def _drop_empty_columns(records: list[dict[str, Cell]]) -> list[dict[str, Cell]]:
    used = {key for record in records for key in record if record[key] is not None}
    return [{key.replace("_", " "): each[key] for key in each if key in used} for each in records]


def _list_named_edges(formulas: Formulas, digits: int) -> list[dict[str, Cell]]:
    nodes = [[each.variable.name for each in layer.operands] for layer in formulas.layers]
    nodes.append(formulas.outputs)
    return [
        {
            "from": nodes[edge.layer][edge.input],
            "to": nodes[edge.layer + 1][edge.node],
            "function": edge.function,
            "error": edge.error,
            "low": edge.fitted_range[0],
            "high": edge.fitted_range[1],
            "formula": format_line(edge.expression, digits),
        }
        for edge in formulas.named_edges
    ]


def _list_notes(
    formulas: Formulas, features: list[dict[str, Cell]], is_named: bool, has_data: bool
) -> list[str]:
    network, notes = formulas.network, []
    descriptions = {
        "low": "Each feature is first clipped to its range, from low to high.",
        "category": "A feature such as column=value is 1 for that value, otherwise 0.",
        "fill_value": "A missing value is first replaced by its column's fill value.",
    }
    for key, description in descriptions.items():
        if any(feature[key] is not None for feature in features):
            notes.append(description)
    if network.labels is not None and network.shape[-1] == 1:
        notes.append("A positive logit selects {1!r}, and any other {0!r}.".format(*network.labels))
    elif network.labels is not None:
        notes.append("The largest logit selects the class.")
    if is_named:
        sample = "the data's rows" if has_data else "uniformly sampled inputs"
        notes.append(
            f"Named functions are fitted and measured on {sample}, for the {MAX_FITTED_EDGE_COUNT} "
            "strongest edges of each layer. An edge's error is RMS over its standard deviation "
            "between low and high. An output's error is in its own units. A hidden node hK is "
            "tanh of its sum sK."
        )
    return notes
