"""Measures a network's size, and forecasts its shots from the balanced encoding's real plan."""

import math

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import NetworkPlan, plan_network
from qkan_cirq.model.forward import (
    MeasuredValues,
    compute_exact_sums,
    list_layer_inputs,
    run_forward_pass,
)
from qkan_cirq.model.network import Network
from qkan_cirq.model.sparsity import remove_dead_edges
from qkan_cirq.pruning.result import ModelMetrics
from qkan_cirq.pruning.scoring import compute_score, find_min_shots, resample_rows
from qkan_cirq.scheme import Scheme, Strategy
from qkan_cirq.training.problem import Batch

SCHEME = Scheme(strategy=Strategy.BALANCED, pack=8)
_REFERENCE_SHOTS = 10**9


def compute_metrics(
    network: Network, training: Batch, validation: Batch, target_score: float
) -> ModelMetrics:
    masks = remove_dead_edges([layer != 0 for layer in network.coefficients])
    config = ExecutionConfig.from_options(scheme=SCHEME, shots_per_row=_REFERENCE_SHOTS)
    plan = plan_network(network, config)
    return ModelMetrics(
        term_count=sum(int(mask[:, :, 1:].sum()) for mask in masks),
        edge_count=sum(int(mask.any(axis=2).sum()) for mask in masks),
        node_count=sum(int(mask.any(axis=(1, 2)).sum()) for mask in masks[:-1]),
        feature_count=len(network.features),
        execution_count=plan.execution_count,
        shots_per_row=plan.execution_count and _find_shots(network, plan, validation, target_score),
        training_score=compute_score(network, training),
        validation_score=compute_score(network, validation),
    )


def _find_shots(network: Network, plan: NetworkPlan, validation: Batch, target_score: float) -> int:
    rows = resample_rows(validation)
    inputs, row_indices = np.unique(rows.inputs, axis=0, return_inverse=True)
    layer_inputs = list_layer_inputs(network.coefficients, inputs)
    variances = [  # At one shot per row.
        _compute_variances(layer, network.coefficients[index], layer_inputs[index])[row_indices]
        * (_REFERENCE_SHOTS / plan.shots[index].max(initial=1))
        for index, layer in enumerate(plan.layers)
    ]

    def compute_noisy_score(shots: float) -> float:
        rng = np.random.default_rng(0)

        def measure_layer(index: int, coefficients: Floats, inputs: Floats) -> MeasuredValues:
            sums, variance = (
                compute_exact_sums(index, coefficients, inputs),
                variances[index] / shots,
            )
            return MeasuredValues(rng.normal(sums.value, np.sqrt(variance)), variance)

        sums = run_forward_pass(network.coefficients, rows.inputs, measure_layer)
        return compute_score(network, rows, sums[-1].value)

    # Thinned rows have another exact score than all rows do.
    offset = compute_score(network, rows) - compute_score(network, validation)
    shots = find_min_shots(compute_noisy_score, target_score + offset)
    return max(plan.execution_count, math.ceil(shots))


def _compute_variances(layer: LayerPlan, coefficients: Floats, inputs: Floats) -> Floats:
    """`[row, node]`, at one shot per execution."""
    encoding = layer.encoding
    variances = np.zeros((len(inputs), encoding.node_count))
    for rows in layer.split_rows(len(inputs)):
        by_term = encoding.compute_term_variances(coefficients, inputs[rows])
        np.add.at(variances[rows].T, encoding.node_indices, by_term.T)
    return variances
