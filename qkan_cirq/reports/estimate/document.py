"""An estimate, or a study of several, as a document."""

import shlex
from collections.abc import Sequence
from typing import Any

import attrs

from qkan_cirq.estimation.comparison import Estimate
from qkan_cirq.estimation.studies import Study, list_estimates
from qkan_cirq.reports.estimate import labels, notes, schema, summary, tables
from resource_estimator.reporting.document import Document, Format, Listing
from resource_estimator.reporting.formatting import format_count
from resource_estimator.reporting.renderers import render_document

_DATA_FORMATS = Format.JSON, Format.CSV
_PYTHON_CALL = "qkan_cirq.simulate(network, data, **result.advice.arguments)"
_DETAILS_HINT = "`details=True` shows more."
_GOAL_HINT = " `precision`, `max_cost` or `max_time` sets the goal."
_RUN_HINT = " For hardware, replace simulate with run; add `out`, `provider` and the budget."


def estimate_report(
    result: Estimate | Study,
    format: Format | str = Format.TABLE,
    *,
    details: bool = False,
    fault_tolerant: bool = False,
) -> str:
    """Renders an estimate or a study.

    It simulates nothing itself. JSON, CSV and `details` read `Estimate.rows`, whose first use
    forecasts the schemes that the search did not need.

    Args:
        result: The return value of `estimate` or `estimate_study`.
        format: "table", "json", "csv", "md", "html" or "latex". Only HTML includes plots.
        details: Adds the tables of all schemes and layers, and all assumptions.
        fault_tolerant: Adds the resources under error correction, as `estimate_fault_tolerant`.

    Returns:
        The report, ending in a newline.

    Raises:
        ImportError: If `fault_tolerant` is set, and the extra `fault-tolerant` is not installed.
        InputError: If `result` has another type, or `format` is unknown.
    """
    document = build_estimate_document(
        result, Format(format), details=details, fault_tolerant=fault_tolerant
    )
    return render_document(document, format)


def build_estimate_document(
    result: Estimate | Study,
    format: Format,
    *,
    details: bool = False,
    fault_tolerant: bool = False,
    command_prefixes: Sequence[Sequence[str]] = (),
) -> Document:
    """Builds only what `format` shows.

    `command_prefixes` has, for each device, the arguments that precede the advised options.
    Without it, the document shows a Python call.
    """
    estimates, is_study = list_estimates(result), isinstance(result, Study)
    note_list = _list_notes(estimates, format, details)
    if fault_tolerant and (resources := estimates[0].featured.fault_tolerant_resources):
        note_list.append(resources.assumptions)
    if format is Format.JSON:
        data = schema.build_json_record(result, fault_tolerant) | {"notes": note_list}
        return Document(title="", data=data)
    if format is Format.CSV:
        records = schema.build_csv_table(result, fault_tolerant)
        return Document(title="", records=records, notes=note_list)
    if not details and format is not Format.LATEX:
        goal = estimates[0].goal
        is_runnable = bool(goal.has_budget and command_prefixes and not is_study)
        note_list.append(_DETAILS_HINT + _GOAL_HINT * goal.is_default + _RUN_HINT * is_runnable)
    parts: dict[str, Any] = {
        "tables": list(tables.build_summary_tables(estimates, is_study, fault_tolerant)),
        "notes": note_list,
    }
    if details:
        parts["appendix"] = [
            attrs.evolve(table, title=f"{_format_title(each)} on " * is_study + table.title)
            for each in estimates
            for table in tables.build_detail_tables(each)
        ]
    if format is Format.HTML:
        from qkan_cirq.reports.estimate import plots  # Matplotlib is slow to import.

        parts["lead_figures"] = plots.list_lead_figures(result)
        if isinstance(result, Estimate):
            parts["figures"] = plots.list_detail_figures(result, details)
    if isinstance(result, Study):
        goal_text = summary.format_goal(estimates[0])
        lead = [f"Each network's marked plan has {goal_text}, or comes closest to that."]
        title = f"A study of {format_count(len(estimates), 'network')}"
        return Document(title=title, lead=lead, **parts)
    if result.advice and command_prefixes:
        prefix = command_prefixes[result.comparisons.index(result.main_comparison)]
        parts["command"] = [*prefix, *shlex.split(result.advice.options)]
    elif result.advice:
        parts["listings"] = [Listing([_PYTHON_CALL], latex=f"% {_PYTHON_CALL}")]
    lead = [*summary.format_summary(result), *(summary.format_details(result) if details else ())]
    return Document(title=_format_title(result), lead=lead, **parts)


def build_notebook_document(result: Estimate | Study) -> Document:
    from qkan_cirq.reports.estimate.plots import list_lead_figures

    document = build_estimate_document(result, Format.TABLE)
    warnings = [note for note in document.notes if not note.startswith(_DETAILS_HINT)]
    return attrs.evolve(document, lead_figures=list_lead_figures(result), notes=warnings)


def _format_title(result: Estimate) -> str:
    network = result.sample.network
    return f"A {list(network.shape)} network of degree {network.degree}"


def _list_notes(estimates: Sequence[Estimate], format: Format, details: bool) -> list[str]:
    is_data, warnings, assumptions = format in _DATA_FORMATS, [], []
    for each in estimates:
        candidates = [] if is_data else [entry.candidate for entry in labels.list_entries(each)]
        candidates += each.rows if is_data or details else []
        warnings += notes.list_warnings(each, candidates)
        if is_data or details or format is Format.HTML:
            assumptions += notes.list_assumptions(each, candidates)
    return list(dict.fromkeys([*warnings, *assumptions]))
