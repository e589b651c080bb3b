"""The report of the `export`, `decode` and `run` commands."""

import collections

import attrs

from qkan_cirq.execution.noise_advice import NoiseAdvice
from qkan_cirq.jobs.status import FolderStatus
from qkan_cirq.reports.jobs import RESUME_HINT, add_run_summary
from qkan_cirq.reports.predictions import build_predictions_document
from resource_estimator.reporting.document import Document, Table


def build_export_report(status: FolderStatus, advice: NoiseAdvice | None = None) -> Document:
    document = _build_status_document(status, advice)
    if status.run is None:
        return document
    if status.result is None:
        document = attrs.evolve(
            document,
            title=f"Circuits pending in {status.folder}: {len(status.pending):,}",
            lead=[RESUME_HINT],
        )
    return add_run_summary(document, status.run)


def _build_status_document(status: FolderStatus, advice: NoiseAdvice | None) -> Document:
    data = {
        "pending": [circuit.id for circuit in status.pending],
        "layers_left": status.remaining_layer_count,
        "hidden_values": "exact" if status.has_exact_hidden_values else "measured",
    }
    if status.result is not None:
        columns = {}
        if status.has_exact_hidden_values:
            columns["hidden"] = ["exact"] * len(status.result.ideal)
        if status.run:
            columns["job_ids"] = list(map(" ".join, status.job_ids_by_row))
        document = build_predictions_document(status.result, advice=advice, csv_columns=columns)
        return attrs.evolve(document, data=data | dict(document.data))
    circuit_counts = collections.Counter(
        (circuit.layer, "calibration" if circuit.row is None else "data")
        for circuit in status.pending
    )
    summary_rows = [(*key, count) for key, count in circuit_counts.items()]
    circuit_rows = [(c.id, c.file, c.row, c.layer, c.shots) for c in status.pending]
    next_step = "write the next layer" if status.remaining_layer_count else "print the predictions"
    return Document(
        title=f"Circuits to run in {status.folder}: {len(status.pending):,}",
        lead=[
            "qkan-cirq decode DIR --format csv lists their ids, files and shots. Save their counts "
            f'as {{"id": {{"bitstring": count}}}}, and qkan-cirq decode will {next_step}.'
        ],
        tables=[Table("", ["layer", "kind", "circuits"], summary_rows)],
        notes=status.notes,
        data=data | {"notes": status.notes},
        records=Table("", ["id", "file", "row", "layer", "shots"], circuit_rows),
    )
