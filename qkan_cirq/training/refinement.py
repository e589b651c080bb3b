"""Converges a regressor on exact sums by L-BFGS, from where Adam stopped."""

import math

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.sparsity import Masks
from qkan_cirq.training.config import DEFAULT_SETTINGS, Settings
from qkan_cirq.training.gradients import compute_chain_rule_gradient
from qkan_cirq.training.optimizer import compute_roughness_weights
from qkan_cirq.training.problem import Problem

# Shot noise grows with the weights. Without this L2 penalty, a converged fit has up to three times
# the shot error, from large terms that cancel.
_NORM_PENALTY = 1e-5
_MAX_ROW_COUNT = 5000
_MIN_ROWS_PER_PARAMETER = 3
_LBFGS_OPTIONS = {"maxcor": 30, "ftol": 1e-7, "gtol": 0.0}


def is_refinable(problem: Problem, settings: Settings, weight_decay: float) -> bool:
    """A short run, early stopping and weight decay all ask for less than convergence."""
    return (
        settings.refine
        and problem.initial_network.labels is None
        and settings.steps >= DEFAULT_SETTINGS.steps
        and settings.patience is None
        and not (weight_decay or settings.paper_protocol)
    )


def refine_parameters(
    problem: Problem,
    settings: Settings,
    masks: Masks,
    start: Floats,
    norm_penalty: float = _NORM_PENALTY,
) -> Floats:
    """Returns `start` itself unless the loss falls by more than overfitting explains."""
    rows = problem.training.select_rows(
        slice(None, None, math.ceil(problem.row_count / _MAX_ROW_COUNT))
    )
    objective, row_count = problem.exact_objective, len(rows.inputs)
    layout = objective.layout
    is_free = layout.mark_trainable(masks)
    if (free_count := int(is_free.sum())) * _MIN_ROWS_PER_PARAMETER > row_count:
        return start
    import scipy.optimize

    roughness = compute_roughness_weights(layout, settings, row_count)[is_free] / 2
    is_penalized = np.sign(layout.list_orders())
    layout.unpack(is_penalized).scale[...] = 1
    norm_weights = norm_penalty * is_penalized[is_free]
    parameters = start.copy()

    def compute_objective(free: Floats) -> tuple[float, Floats]:
        """Adam multiplies the roughness by the loss, which equals adding it to the logarithm."""
        parameters[is_free] = free
        loss, gradient = compute_chain_rule_gradient(objective, parameters, *rows)
        total = float(loss + norm_weights @ free**2) + 1e-30
        gradient = (gradient[is_free] + 2 * norm_weights * free) / total
        return math.log(total) + float(roughness @ free**2), gradient + 2 * roughness * free

    options = _LBFGS_OPTIONS | {"maxiter": min(settings.steps, 4 * DEFAULT_SETTINGS.steps)}
    parameters[is_free] = scipy.optimize.minimize(
        compute_objective, start[is_free], jac=True, method="L-BFGS-B", options=options
    ).x
    before, after = (objective.compute_loss(each, *rows) for each in (start, parameters))
    # Akaike's final prediction error.
    is_better = after * (row_count + free_count) < before * (row_count - free_count)
    return parameters if is_better else start
