"""Predictions as a document."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from qkan_cirq.execution.error_budget import ErrorBudget
from qkan_cirq.execution.noise_advice import NoiseAdvice
from qkan_cirq.execution.predictions import Predictions
from qkan_cirq.model.forward import compute_rms
from resource_estimator.reporting.document import Cell, Document, Table


def list_budget_entries(budget: ErrorBudget) -> list[tuple[str, str, float]]:
    """Returns each cause's JSON key, label and RMS error."""
    return [
        ("shots", "shots", budget.shots),
        ("one_qubit_gates", "one-qubit gates", budget.one_qubit_gates),
        ("two_qubit_gates", "two-qubit gates", budget.two_qubit_gates),
        ("relaxation", "T1 and T2", budget.relaxation),
        ("readout", "readout", budget.readout),
        ("crosstalk", "crosstalk", budget.crosstalk),
        ("device", "all device noise together", budget.device),
        ("total", "shots and device", budget.total),
    ]


def build_predictions_document(
    result: Predictions,
    budget: ErrorBudget | None = None,
    *,
    advice: NoiseAdvice | None = None,
    csv_columns: Mapping[str, Sequence[Cell]] | None = None,
) -> Document:
    """`csv_columns` are values `[row]` that other formats state elsewhere."""
    table = _build_predictions_table(result, {})
    tables, warnings = [table], [format_advice(advice)] if advice else []
    record = {
        "advice": advice
        and {
            "message": warnings[0],
            "relative_error": advice.relative_error,
            "options": advice.options,
            "expected_relative_error": advice.expected_relative_error,
        },
        "predictions": result.predictions.tolist(),
        "ideal": result.ideal.tolist(),
        "stderr": result.stderr.tolist(),
        "classes": result.classes,
        "ideal_classes": result.ideal_classes,
        "agreement": result.agreement,
        "scores": result.scores,
        "device": result.device,
        "engine": result.engine,
        "executions": result.executions,
        "calibration_executions": result.calibration_executions,
        "total_shots": result.total_shots,
        "calibration_shots": result.calibration_shots,
        "clipped": result.clipped,
        "notes": result.notes,
        **result.scheme.to_record(),
        "sign": result.scheme.readout.sign,
        "rms_error": result.rms_error,
    }
    if budget is not None:
        entries = list_budget_entries(budget)
        rows = [(label, error) for _, label, error in entries]
        tables.append(Table("Error budget: each cause alone", ["cause", "RMS error"], rows))
        record["error_budget"] = {key: error for key, _, error in entries}
    return Document(
        title=f"Predictions on {result.device} ({result.scheme.options})",
        lead=[*warnings, *_format_scores(result), _format_summary(result)],
        tables=tables,
        notes=result.notes,
        data=record,
        records=_build_predictions_table(result, csv_columns) if csv_columns else table,
    )


def format_advice(advice: NoiseAdvice) -> str:
    text = (
        f"Noise {'dominates' if advice.is_dominant else 'degrades'} these predictions: their RMS "
        f"error is {advice.relative_error:.0%} of the exact outputs' standard deviation."
    )
    if advice.options:
        return (
            f"{text} With equal total shots, a simulation gives "
            f"{advice.expected_relative_error:.1%} for these options in place of the scheme, shots "
            f"and mitigation: {advice.options}"
        )
    cause = "Shot noise accounts for it, so add shots. " if advice.is_shot_noise else ""
    return f"{text} {cause}qkan-cirq estimate compares schemes and devices."


def _format_scores(result: Predictions) -> list[str]:
    lines = []
    if result.agreement is not None:
        row_count = len(result.ideal)
        lines.append(
            f"Agreement with the exact classes: {result.agreement:.1%} "
            f"({round(result.agreement * row_count):,} of {row_count:,} rows)."
        )
    for measured, exact in itertools.batched(result.scores, 2, strict=True):
        name, key, spec = "R²", "r2", ".3f"
        if "accuracy" in exact:
            name, key, spec = "Accuracy", "accuracy", ".1%"
        elif exact["r2"] is None:  # The target is constant, or has one row.
            name, key, spec = "Mean absolute error", "mae", ".3g"
        lines.append(
            f"{name} on {exact['target']!r}: {measured[key]:{spec}} measured, "
            f"{exact[key]:{spec}} exact."
        )
    return [" ".join(lines)] if lines else []


def _format_summary(result: Predictions) -> str:
    def format_count(total: int, calibration: int) -> str:
        return f"{total:,}" + (f", of which {calibration:,} for calibration" if calibration else "")

    shots = format_count(result.total_shots, result.calibration_shots)
    return (
        f"RMS error against the ideal values: {result.rms_error:.3g}; RMS standard error: "
        f"{compute_rms(result.stderr):.3g}. Engine: {result.engine}. "
        f"Executions: {format_count(result.executions, result.calibration_executions)}. "
        f"Total shots: {shots if result.total_shots else 'infinite'}."
    )


def _build_predictions_table(result: Predictions, extra: Mapping[str, Sequence[Cell]]) -> Table:
    row_indices, output_indices = np.indices(result.predictions.shape).reshape(2, -1)
    columns: dict[str, Sequence[Cell]] = {
        "row": row_indices.tolist(),
        "output": output_indices.tolist(),
        "prediction": result.predictions.ravel().tolist(),
        "ideal": result.ideal.ravel().tolist(),
        "stderr": result.stderr.ravel().tolist(),
    }
    readout, targets = result.scheme.readout, list(result.rows.targets.values())
    by_row = {
        "class": result.classes,
        # CSV has no notes, so it needs a column.
        "sign": [readout.sign] * len(result.ideal) if readout.classical_sign else None,
        "ideal_class": result.ideal_classes,
    }
    columns |= {key: [cells[i] for i in row_indices] for key, cells in by_row.items() if cells}
    if targets:  # A classifier has one column for all outputs.
        cells = zip(row_indices, output_indices % len(targets), strict=True)
        columns["target"] = [targets[output][row] for row, output in cells]
    columns |= {key: [values[i] for i in row_indices] for key, values in extra.items()}
    return Table("", list(columns), list(zip(*columns.values(), strict=True)))
