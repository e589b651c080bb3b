"""The JSON keys and CSV columns of an estimate. New CSV columns go last."""

import math
from typing import Any

from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.estimation.candidates import Advice, Candidate, Outcome, find_largest_template
from qkan_cirq.estimation.comparison import Comparison, Estimate
from qkan_cirq.estimation.paper_counts import compute_paper_counts
from qkan_cirq.estimation.run_cost import TemplateFractions
from qkan_cirq.estimation.studies import Study, list_estimates
from qkan_cirq.reports.estimate import labels
from qkan_cirq.reports.estimate.summary import format_reason
from resource_estimator.costs.cost_model import Cost
from resource_estimator.reporting.document import Table

type Record = dict[str, Any]

_VERSION = 1
_ADVICE_KEYS = (
    "group pack mitigate qubits cnots depth executions error agreement total_shots seconds usd "
    "goal_met"
)
_RESOURCE_KEYS = "qubits cnots two_qubit_gates one_qubit_gates depth duration_ns fidelity"


def build_json_record(result: Estimate | Study, fault_tolerant: bool) -> Record:
    if isinstance(result, Study):
        records = [build_json_record(each, fault_tolerant) for each in result.estimates]
        return {"version": _VERSION, "estimates": records}
    record = _build_estimate_record(result)
    if fault_tolerant:
        record["fault_tolerant"] = _build_fault_tolerant_record(result.featured)
        for row, candidate in zip(record["rows"], result.rows, strict=True):
            row["fault_tolerant"] = _build_fault_tolerant_record(candidate)
    return record


def build_csv_table(result: Estimate | Study, fault_tolerant: bool = False) -> Table:
    records = []
    for each in list_estimates(result):
        for candidate in each.rows:
            record = _build_csv_record(each, candidate)
            resources = _build_fault_tolerant_record(candidate) if fault_tolerant else None
            records.append(record | {f"ft_{k}": v for k, v in (resources or {}).items()})
    columns = list(dict.fromkeys(name for record in records for name in record))
    return Table("", columns, [[record.get(name) for name in columns] for record in records])


def _build_fault_tolerant_record(candidate: Candidate) -> Record | None:
    return resources.to_record() if (resources := candidate.fault_tolerant_resources) else None


def _build_estimate_record(result: Estimate) -> Record:
    config = result.rows[0].plan.config
    return {
        "version": _VERSION,
        "shape": result.sample.network.shape,
        "degree": result.sample.network.degree,
        "weights": "model" if result.has_model else "typical",
        "inputs": "data" if result.has_data else "typical",
        "output_spread": result.sample.output_std,
        "shots": config.shots,
        "shots_per_row": config.shots_per_row,
        "equal_shots": result.equal_shots,
        "precision": result.precision,
        "goal": {
            "precision": result.goal.precision,
            "agreement": result.goal.agreement,
            "max_cost": result.goal.max_cost,
            "max_time": result.goal.max_time,
            "default": result.goal.is_default,
        },
        "data_rows": result.row_count,
        "batch": result.batch_size,
        "recommendation": _build_recommendation_record(result, result.advice),
        "devices": [_build_device_record(result, each) for each in result.comparisons],
        "rows": [_build_candidate_record(result, candidate) for candidate in result.rows],
    }


def _build_csv_record(result: Estimate, candidate: Candidate) -> Record:
    network, scheme = result.sample.network, candidate.scheme
    paper = compute_paper_counts(network.shape, network.degree, scheme.strategy)
    outcome, equal = candidate.at_shots, candidate.at_equal_shots
    advised, shots = candidate.at_advised_shots, candidate.advised_shots
    # The recommendation may add a group, a pack or mitigation to its row's scheme.
    best = next((c.advice for c in result.comparisons if c.is_recommended(candidate)), None)
    advice_record = _build_recommendation_record(result, best or candidate.advice) or {}
    errors = _build_error_record(outcome)
    cost = _build_cost_record(outcome.forward_pass) if outcome else {}
    calibration = _build_cost_record(outcome.calibration) if outcome else {}
    return {
        "device": candidate.device.name,
        **scheme.to_record(),
        "sign": scheme.readout.sign,
        "fits": candidate.fits,
        "recommended": best is not None,
        "paper_qubits": paper.qubit_count if paper else None,
        "paper_executions": paper.execution_count if paper else None,
        "executions": candidate.plan.execution_count,
        "calibration_executions": calibration.get("executions"),
        **_build_resources_record(candidate.largest_template),
        "qubits": candidate.qubits,
        "shot_noise": errors["shot_noise"],
        "bias": errors["bias"],
        "error": errors["total"],
        "error_at_equal_shots": _build_error_record(equal)["total"],
        "error_method": candidate.analysis and candidate.analysis.method,
        "total_shots": cost.get("shots"),
        "seconds": cost.get("seconds"),
        "usd": cost.get("usd"),
        "advised_shots": shots and ":".join(map(str, shots)),
        "advised_total_shots": advised and round(advised.forward_pass.shots),
        "reason": candidate.reason,
        "calibration_shots": calibration.get("shots"),
        "role": labels.BASELINE_LABEL if candidate.is_baseline else "candidate",
        "shape": labels.format_shape(network),
        "degree": network.degree,
        **{f"advice_{key}": advice_record.get(key) for key in _ADVICE_KEYS.split()},
    }


def _build_candidate_record(result: Estimate, candidate: Candidate) -> Record:
    analysis, layers = candidate.analysis, candidate.plan.layers
    return _build_csv_record(result, candidate) | {
        "options": candidate.options,
        "advised_shots": candidate.advised_shots,
        "sample_rows": candidate.forecast and len(candidate.forecast.sample.inputs),
        "layers": analysis
        and list(map(_build_layer_record, layers, analysis.templates, strict=True)),
        "at_shots": _build_outcome_record(result, candidate.at_shots),
        "at_equal_shots": _build_outcome_record(result, candidate.at_equal_shots),
        "at_advised_shots": _build_outcome_record(result, candidate.at_advised_shots),
    }


def _build_layer_record(layer: LayerPlan, fractions: TemplateFractions) -> Record:
    return {
        "inputs": layer.encoding.fan_in,
        "nodes": layer.encoding.node_count,
        "executions": layer.execution_count,
        **_build_resources_record(find_largest_template(fractions)),
        "circuits": [
            {
                "executions": fraction * layer.execution_counts_by_size[template.register_count],
                "registers": template.register_count,
                **_build_resources_record(template),
            }
            for template, fraction in fractions.items()
        ],
    }


def _build_resources_record(template: CircuitTemplate | None) -> Record:
    return template.resources.to_record() if template else dict.fromkeys(_RESOURCE_KEYS.split())


def _build_outcome_record(result: Estimate, outcome: Outcome | None) -> Record | None:
    return outcome and {
        "error": _build_error_record(outcome),
        "layers": [_build_cost_record(cost) for cost in outcome.layers],
        "forward_pass": _build_cost_record(outcome.forward_pass),
        "calibration": _build_cost_record(outcome.calibration),
        "training_step": _build_cost_record(
            outcome.compute_total_cost(result.batch_size, has_calibration=False)
        ),
        "data_set": _build_cost_record(outcome.compute_total_cost(result.row_count)),
    }


def _build_error_record(outcome: Outcome | None) -> Record:
    if outcome is None or math.isnan(outcome.error.bias):
        return dict.fromkeys(("shot_noise", "bias", "total"))
    error = outcome.error
    return {"shot_noise": error.shot_noise, "bias": error.bias, "total": error.total}


def _build_cost_record(cost: Cost) -> Record:
    is_infinite = cost.executions and not cost.shots
    return cost.to_record() | dict.fromkeys(
        ("jobs", "shots", "seconds", "usd") if is_infinite else ()
    )


def _build_device_record(result: Estimate, comparison: Comparison) -> Record:
    crossover = comparison.crossover
    return {
        "device": comparison.cost_model.device.name,
        **comparison.cost_model.to_record(),
        "recommendation": _build_recommendation_record(result, comparison.advice),
        "merged_overtakes_sequential": crossover
        and {
            "latency_ns": crossover.latency_ns,
            "error": crossover.error,
            "merged": {"options": crossover.merged.options, **crossover.merged_cost.to_record()},
            "sequential": {"options": crossover.sequential.options}
            | crossover.sequential_cost.to_record(),
        },
    }


def _build_recommendation_record(result: Estimate, advice: Advice | None) -> Record | None:
    if advice is None:
        return None
    candidate, cost = advice.candidate, _build_cost_record(advice.cost)
    return {
        "device": candidate.device.name,
        **candidate.scheme.to_record(),
        "options": advice.options,
        "advised_shots": candidate.advised_shots,
        "reason": format_reason(result, advice),
        "mitigate": advice.mitigate,
        "executions": candidate.plan.execution_count,
        **_build_resources_record(candidate.largest_template),
        "shots": advice.shots,
        "error": advice.error.total,
        "bias": advice.error.bias,
        "shot_noise": advice.error.shot_noise,
        "agreement": advice.agreement,
        "seconds": cost["seconds"],
        "usd": cost["usd"],
        "total_shots": cost["shots"],
        "goal_met": advice.is_goal_met,
        "shortfall": advice.shortfall,
    }
