"""The report on a workload's resources and cost."""

from typing import Any

from resource_estimator.costs.workload import TaskEstimate, WorkloadEstimate
from resource_estimator.reporting import formatting
from resource_estimator.reporting.document import Cell, Document, Figure, Format, Table
from resource_estimator.reporting.renderers import render_document

_OPTIMIZATION_NOTES = {
    False: "Two-qubit gates are counted as written, plus routing. To cancel and merge them, pass "
    "optimize=True to estimate_workload.",
    True: "Two-qubit gates are counted after cancellation and resynthesis.",
}


def workload_report(result: WorkloadEstimate, format: Format | str = Format.TABLE) -> str:
    """Renders the resources and cost of a workload.

    Args:
        result: The return value of `estimate_workload`.
        format: "table", "json", "csv", "md" or "html". Only HTML includes plots.

    Returns:
        The report, ending in a newline.

    Raises:
        InputError: `format` is unknown.
    """
    cost_model, total = result.cost_model, result.total
    notes = [formatting.FIDELITY_NOTE, _OPTIMIZATION_NOTES[result.is_optimized]]
    notes += formatting.collect_device_notes([cost_model])
    records = [_build_record(task) for task in result.tasks]
    cells = [_build_cells(task, has_price=total.usd is not None) for task in result.tasks]
    shots = formatting.format_count(total.shots, "shot")
    document = Document(
        title=f"Resources on {cost_model.device.name}",
        lead=[f"It takes {formatting.format_cost(total)}, with {shots}."],
        tables=[Table.from_records("", cells)],
        figures=_plot_tasks(result) if Format(format) is Format.HTML else (),
        notes=notes,
        data={
            "device": cost_model.device.name,
            **cost_model.to_record(),
            "optimize": result.is_optimized,
            "tasks": records,
            "total": total.to_record(),
            "notes": notes,
        },
        records=Table.from_records("", records),
    )
    return render_document(document, format)


def _build_record(task: TaskEstimate) -> dict[str, Any]:
    """Defines the JSON schema. Gate counts are per execution; shots, time and price are totals."""
    return {"label": task.task.label} | task.cost.to_record() | task.compiled.resources.to_record()


def _build_cells(task: TaskEstimate, has_price: bool) -> dict[str, Cell]:
    resources = task.compiled.resources
    return {
        "circuit": task.task.label,
        "qubits": resources.qubits,
        **formatting.build_circuit_cells(resources),
        "executions": task.task.executions,
        **formatting.build_cost_cells(task.cost, has_price),
    }


def _plot_tasks(result: WorkloadEstimate) -> list[Figure]:
    # Deferred, because importing Matplotlib is slow.
    from resource_estimator.reporting.circuit_plots import plot_circuit

    return [f for task in result.tasks for f in plot_circuit(task.compiled, task.task.label)]
