"""The human-readable tables of an estimate."""

from collections.abc import Iterator, Sequence

from qkan_cirq.estimation.candidates import Advice, Candidate, find_largest_template
from qkan_cirq.estimation.comparison import Comparison, Estimate
from qkan_cirq.estimation.paper_counts import compute_paper_counts
from qkan_cirq.reports.estimate import labels
from qkan_cirq.reports.estimate.summary import format_shots
from resource_estimator.reporting.document import Cell, Table
from resource_estimator.reporting.formatting import (
    build_circuit_cells,
    build_cost_cells,
    format_count,
    format_duration,
    format_number,
)

type Cells = dict[str, Cell]

_GOAL_COLUMN = "goal\nmet"
_FAULT_TOLERANT_COLUMNS = (
    "logical\nqubits",
    "physical\nqubits",
    "code\ndistance",
    "T count,\none shot",
    "shots",
    "run time",
)


def build_summary_tables(
    estimates: Sequence[Estimate], is_study: bool, fault_tolerant: bool
) -> Iterator[Table]:
    """Sets each recommendation beside its references."""
    rows = [(result, entry) for result in estimates for entry in labels.list_entries(result)]
    keys: list[Cells] = []
    for result, entry in rows:
        network = result.sample.network
        key: Cells = {"shape": labels.format_shape(network), "degree": network.degree}
        key = key if is_study else {}
        if len(result.comparisons) > 1:
            key["device"] = entry.candidate.device.name
        keys.append(key | {"scheme": entry.label})

    def build_table(title: str, values: Sequence[Cells]) -> Table:
        records = [key | cells for key, cells in zip(keys, values, strict=True)]
        marked = [index for index, (_, entry) in enumerate(rows) if entry.is_recommended]
        return Table.from_records(title, records, len(keys[0]), marked)

    values = [_build_size_summary(e.candidate) | _build_advice_cells(e.candidate) for _, e in rows]
    if all(cells[_GOAL_COLUMN] is not False for cells in values):
        values = [cells | {_GOAL_COLUMN: None} for cells in values]
    title = "The largest circuit, executions per row, and the cost of "
    title += format_count(estimates[0].row_count, "row")
    title += "" if "device" in keys[0] else f" on {rows[0][1].candidate.device.name}"
    yield build_table(title, _drop_empty(values))
    if fault_tolerant:
        values = [_build_fault_tolerant_cells(entry.candidate) for _, entry in rows]
        yield build_table("One row under error correction", values)


def build_detail_tables(result: Estimate) -> Iterator[Table]:
    for comparison in result.comparisons:
        yield from _build_device_tables(result, comparison)


def _build_device_tables(result: Estimate, comparison: Comparison) -> Iterator[Table]:
    name, candidates = comparison.cost_model.device.name, comparison.candidates
    has_price = any(c.at_shots and c.at_shots.forward_pass.usd is not None for c in candidates)
    best = comparison.recommended
    if best and best not in candidates:
        candidates = (best, *candidates)

    def build_table(
        title: str, rows: Sequence[tuple[Candidate, Cells]], key_column_count: int = 1
    ) -> Iterator[Table]:
        records = [{"scheme": labels.format_name(c)} | cells for c, cells in rows]
        marked = [index for index, (candidate, _) in enumerate(rows) if candidate is best]
        if records:
            yield Table.from_records(
                f"{name}: {title}", _drop_empty(records), key_column_count, marked
            )

    yield from build_table(
        "each scheme's best shots for the goal, and the cost of the data set",
        [(c, _build_shot_cells(c.advice) | _build_advice_cells(c)) for c in candidates if c.advice],
    )
    yield from build_table(
        f"output error (RMS) and cost of a forward pass, with {format_shots(result)}",
        [(c, _build_error_cells(result, c, has_price)) for c in candidates],
    )
    yield from build_table(
        "executions per forward pass, and the largest circuit",
        [(c, _build_size_cells(result, c)) for c in candidates],
    )
    yield from build_table(
        f"each layer with its largest circuit, and its time with {format_shots(result)}",
        [(c, cells) for c in candidates for cells in _build_layer_cells(c)],
        key_column_count=2,
    )


def _drop_empty(records: Sequence[Cells]) -> list[Cells]:
    """Drops the columns that have no value in any record."""
    names = [name for name in records[0] if any(r[name] is not None for r in records)]
    return [{name: record[name] for name in names} for record in records]


def _build_size_summary(candidate: Candidate) -> Cells:
    largest = candidate.largest_template
    return {
        "qubits": candidate.qubits,
        "CNOTs": largest.resources.cnots if largest else None,
        "depth": largest.resources.depth if largest else None,
        "executions": candidate.plan.execution_count,
    }


def _build_advice_cells(candidate: Candidate) -> Cells:
    advice = candidate.advice
    agreement = advice and advice.agreement
    return {
        "error": advice and format_number(advice.error.total),
        "agreement": None if agreement is None else f"{agreement:.1%}",
        **build_cost_cells(advice.cost if advice and advice.cost.shots else None, True),
        _GOAL_COLUMN: advice and advice.is_goal_met,
    }


def _build_shot_cells(advice: Advice) -> Cells:
    calibration = advice.outcome.calibration
    return {
        "total\nshots": round(advice.cost.shots),
        "calibration\nexecutions": round(calibration.executions) or None,
        "calibration\nshots": round(calibration.shots) or None,
    }


def _build_fault_tolerant_cells(candidate: Candidate) -> Cells:
    if (resources := candidate.fault_tolerant_resources) is None:
        return dict.fromkeys(_FAULT_TOLERANT_COLUMNS)
    sizes = resources.logical_qubits, resources.physical_qubits, resources.code_distance
    seconds = format_duration(resources.seconds) if resources.shots else None
    cells: tuple[Cell, ...] = (*sizes, resources.t_count, resources.shots or None, seconds)
    return dict(zip(_FAULT_TOLERANT_COLUMNS, cells, strict=True))


def _build_error_cells(result: Estimate, candidate: Candidate, has_price: bool) -> Cells:
    outcome, equal = candidate.at_shots, candidate.at_equal_shots
    if candidate.forecast is None:
        outcome = equal = None
    cells: Cells = {
        "shot\nnoise": outcome and format_number(outcome.error.shot_noise),
        "device\nbias": outcome and format_number(outcome.error.bias),
        "error": outcome and format_number(outcome.error.total),
    }
    if result.equal_shots:
        cells |= build_cost_cells(candidate.at_shots and candidate.at_shots.forward_pass, has_price)
        cells[f"error with\n{result.equal_shots:,} in all"] = equal and format_number(
            equal.error.total
        )
    return cells | {"forecast": candidate.analysis.method if candidate.analysis else "does not fit"}


def _build_size_cells(result: Estimate, candidate: Candidate) -> Cells:
    network, largest = result.sample.network, candidate.largest_template
    paper = compute_paper_counts(network.shape, network.degree, candidate.scheme.strategy)
    qubits, executions = (f"{count:,}" for count in paper) if paper else ("-", "-")
    return {
        "executions\n(paper)": f"{candidate.plan.execution_count:,} ({executions})",
        "qubits\n(paper)": f"{candidate.qubits:,} ({qubits})",
        **build_circuit_cells(largest.resources if largest else None),
    }


def _build_layer_cells(candidate: Candidate) -> Iterator[Cells]:
    if candidate.analysis is None or candidate.at_shots is None:
        return
    costs = candidate.at_shots.layers
    for index, layer in enumerate(candidate.plan.layers):
        largest = find_largest_template(candidate.analysis.templates[index])
        yield {
            "layer": index,
            "size": f"{layer.encoding.fan_in} to {layer.encoding.node_count}",
            "executions": layer.execution_count,
            "time": format_duration(cost.seconds) if (cost := costs[index]).shots else None,
            "qubits": largest.resources.qubits if largest else 0,
            **build_circuit_cells(largest.resources if largest else None),
        }
