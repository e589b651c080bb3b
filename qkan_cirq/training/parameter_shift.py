"""Derivatives of node sums from shifted circuits: the parameter-shift rule on Möttönen's angles.

Each angle drives one RY, so the derivative of a signal that is linear in the probabilities is half
the difference of two runs, with that angle shifted by +-pi/2. The dependence of the angles and the
classical factors on the weights involves no circuit, and is differenced classically.
"""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.execution.decoding import LayerSpec, gather_terms
from qkan_cirq.execution.executor import Executor
from qkan_cirq.execution.requests import LayerRequest, build_layer_request
from qkan_cirq.model.forward import MeasuredValues
from qkan_cirq.readouts.decoder import Decoder, RegisterCounts
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.training.gradients import backpropagate_analytically
from qkan_cirq.training.layer_pass import LayerPass

_FINITE_DIFFERENCE_STEP = 1e-7
# An angle that changes by more than this in one such step has crossed a branch cut.
_BRANCH_CUT_THRESHOLD = 1e-2
_MIN_OVERLAP = 1e-8


def backpropagate_by_shift(
    executor: Executor, index: int, coefficients: Floats, layer: LayerPass, sum_gradient: Floats
) -> tuple[Floats, Floats | None]:
    """A `LayerBackpropagator` that runs once unshifted, and twice for each angle of a register."""
    plan = executor.plan.layers[index]
    build_request = functools.partial(
        build_layer_request, executor.plan, index, coefficients, layer.inputs, executor.decoders
    )
    spec, center = build_request().spec, _tabulate_terms(plan, coefficients, layer.inputs)
    term_gradients = _measure_term_gradients(executor, spec, build_request, center.shape[1] - 2)

    def differentiate_along(by_weight: Floats | float, by_input: Floats | float) -> Floats:
        """The loss's derivative `[row, node]` when every node moves in this direction."""
        upper, lower = (
            _tabulate_terms(plan, coefficients + h * by_weight, layer.inputs + h * by_input)
            for h in (_FINITE_DIFFERENCE_STEP, -_FINITE_DIFFERENCE_STEP)
        )
        quotients = _compute_quotients(lower, center, upper)
        by_term = (term_gradients * quotients).sum(axis=1).reshape(spec.factors.shape)
        by_constant = plan.encoding.compute_constants(np.zeros_like(coefficients) + by_weight)
        return sum_gradient * (spec.sum_by_node(by_term) + by_constant)

    # A zero vector has no angles to shift, so zero coefficients keep the analytic derivative.
    weight_gradient, _ = backpropagate_analytically(0, coefficients, layer, sum_gradient)
    for entry in np.ndindex(coefficients.shape[1:]):
        direction = np.zeros(coefficients.shape[1:])
        direction[entry] = 1.0
        is_nonzero = coefficients[:, *entry] != 0
        weight_gradient[is_nonzero, *entry] = differentiate_along(direction, 0.0).sum(0)[is_nonzero]
    if not index:
        return weight_gradient, None
    # A saturated input has no gradient anyway, and must not be perturbed beyond [-1, 1].
    is_interior = np.abs(layer.inputs) < 1 - _FINITE_DIFFERENCE_STEP
    columns = [
        differentiate_along(0.0, unit * is_interior) for unit in np.eye(is_interior.shape[1])
    ]
    return weight_gradient, np.sum(columns, axis=2).T


def _tabulate_terms(plan: LayerPlan, coefficients: Floats, inputs: Floats) -> Floats:
    """Returns `[term, quantity]`: each term's angles, then its factor and its offset."""
    terms, angles = plan.encoding.terms(coefficients, inputs), None
    for binding in plan.jobs(terms):
        by_term = binding.angles.reshape(binding.term_indices.size, -1)
        angles = np.empty((terms.factors.size, by_term.shape[1])) if angles is None else angles
        angles[binding.term_indices.ravel()] = by_term
    columns = [terms.factors, terms.offsets]
    return np.column_stack(columns if angles is None else [angles, *columns])


def _measure_term_gradients(
    executor: Executor,
    spec: LayerSpec,
    build_request: Callable[[Floats], LayerRequest],
    angle_count: int,
) -> Floats:
    """Returns `[term, quantity]`, the derivatives of `factor * overlap - offset`."""
    if not spec.groups:
        return np.zeros((0, 2))

    def measure_signal(shift: Floats) -> Floats:
        # Registers are independent, so all those of one execution are shifted at once. The
        # forward pass has calibrated the templates, so every group holds data circuits.
        _, counts = executor.run_request(build_request(shift))
        return gather_terms(spec, counts, executor.decoders, _estimate_linear_signal).reshape(2, -1)

    signal, variance = measure_signal(np.zeros(angle_count))
    shifts = np.eye(angle_count) * np.pi / 2
    by_angle = np.column_stack([(measure_signal(s) - measure_signal(-s))[0] / 2 for s in shifts])
    estimator = spec.groups[0].decoder.estimator
    overlap = estimator.compute_overlap(signal)
    if estimator.is_squared:  # A square root's derivative diverges at 0; the noise sets a floor.
        by_angle /= 2 * np.maximum(overlap, np.maximum(variance**0.25, _MIN_OVERLAP))[:, None]
    return np.column_stack([spec.factors.reshape(-1, 1) * by_angle, overlap, -np.ones_like(signal)])


def _estimate_linear_signal(decoder: Decoder, counts: RegisterCounts) -> MeasuredValues:
    if decoder.estimator is Estimator.RATIO:  # Not linear, unlike the difference of its outcomes.
        return attrs.evolve(decoder, estimator=Estimator.DIFFERENCE).estimate_signal(counts)
    signal = decoder.estimate_signal(counts)
    return signal if decoder.response is None else decoder.response.correct_signal(signal)


def _compute_quotients(lower: Floats, center: Floats, upper: Floats) -> Floats:
    """Each term's difference quotients, from the sides on which it has no discontinuity."""
    changes = np.stack([upper - center, center - lower])
    threshold = _BRANCH_CUT_THRESHOLD * np.maximum(np.abs(center), 1.0)
    is_smooth = (np.abs(changes) < threshold).all(axis=2, keepdims=True)
    side_count = np.maximum(is_smooth.sum(axis=0), 1)
    return (changes * is_smooth).sum(axis=0) / (_FINITE_DIFFERENCE_STEP * side_count)
