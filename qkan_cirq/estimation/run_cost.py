"""The time and price of measuring rows, in the batches that the executor sends."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.circuits.transformed_template import split_shots
from qkan_cirq.execution.planning import NetworkPlan
from resource_estimator.costs.cost_model import CircuitLoad, Cost, CostModel

# Each template's fraction of a layer's executions with the same register count. It is below 1 if
# compact preparation needs a longer circuit for some vectors.
type TemplateFractions = Mapping[CircuitTemplate, float]


def estimate_layer_costs(
    plan: NetworkPlan,
    cost_model: CostModel,
    row_count: int,
    *,
    has_calibration: bool = True,
    calibration_shots: NDArray[np.int64] | None = None,
    templates: Sequence[TemplateFractions] | None = None,
) -> list[Cost]:
    """Returns the cost of each layer for `row_count` rows, which share their jobs.

    Each template is calibrated beside the data of the first layer that uses it. Without
    `templates`, compact preparation is assumed to use its shortest circuit for every vector.
    """
    costs, calibrated = [], set()
    if calibration_shots is None:
        calibration_shots = plan.calibration_shots if has_calibration else np.zeros(0, dtype=int)
    for index, (layer, shots) in enumerate(zip(plan.layers, plan.shots, strict=True)):
        counts = layer.execution_counts_by_size
        parts = np.split(shots, np.cumsum(list(counts.values()), dtype=int))
        shots_by_size = dict(zip(counts, parts, strict=False))
        fractions = (
            templates[index] if templates else {layer.get_templates(n)[0]: 1 for n in counts}
        )
        chunk_size = next(layer.split_rows(row_count)).stop
        full_count, remainder = divmod(row_count - chunk_size, chunk_size)
        cost = Cost()
        for size, chunk_count in (chunk_size, 1), (chunk_size, full_count), (remainder, 1):
            loads = []
            for template, fraction in fractions.items() if size * chunk_count else ():
                resources = template.resources
                if len(calibration_shots) and template not in calibrated:
                    calibrated.add(template)
                    loads.append(CircuitLoad(resources, _split_twirls(layer, calibration_shots)))
                data_shots = _split_twirls(layer, shots_by_size[template.register_count])
                loads.append(CircuitLoad(resources, data_shots, fraction * size))
            cost += cost_model.estimate_cost(loads) * chunk_count
        costs.append(cost)
    return costs


def _split_twirls(layer: LayerPlan, shots: NDArray[np.int64]) -> NDArray[np.int64]:
    """Without twirls, the fractional shots of an equal total are not rounded."""
    count = layer.transforms.twirl_count
    return shots if count == 1 else split_shots(shots, count, layer.device.service.min_shots).shots
