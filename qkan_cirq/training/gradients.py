"""Estimators of the loss and its gradient on one batch.

Each takes parameters `[..., parameter]`, inputs `[..., row, input]` and targets
`[..., row, output]`, and returns the loss `[...]` and the gradient `[..., parameter]`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.derivatives import (
    compute_activation_gradient,
    compute_sensitivities,
)
from qkan_cirq.training.layer_pass import LayerPass, backpropagate_analytically
from qkan_cirq.training.objective import Objective
from qkan_cirq.training.parameters import Weights

# Maps a layer's index, coefficients and pass, and the loss's gradient by its sums, to the gradients
# by its coefficients and, except in the first layer, by its inputs.
type LayerBackpropagator = Callable[[int, Floats, LayerPass, Floats], tuple[Floats, Floats | None]]
# `Encoding.compute_noise_gradient`, with the layer's index as the first argument.
type NoiseModel = Callable[[int, Floats, Floats, Floats], Floats]


def compute_chain_rule_gradient(
    objective: Objective,
    parameters: Floats,
    inputs: Floats,
    targets: Floats,
    backpropagate_layer: LayerBackpropagator = backpropagate_analytically,
    noise_model: NoiseModel | None = None,
) -> tuple[Floats, Floats]:
    """One forward pass, and backpropagation through the sums that it returned."""
    weights, loss_function = objective.layout.unpack(parameters), objective.loss

    def evaluate_chunk(rows: slice, passes: list[LayerPass], outputs: Floats) -> list[Floats]:
        fraction, expected = (rows.stop - rows.start) / inputs.shape[-2], targets[..., rows, :]
        output_gradient = loss_function.compute_gradient(outputs, expected)
        terms = [
            loss_function.compute_loss(outputs, expected),
            _backpropagate(weights, passes, output_gradient, backpropagate_layer),
        ]
        if noise_model is not None:
            curvature = loss_function.compute_curvature(outputs)
            terms.append(_compute_noise_term(weights, passes, curvature, noise_model))
        return [fraction * term for term in terms]

    loss: Floats = np.zeros(parameters.shape[:-1])
    gradient = np.zeros_like(parameters)
    for chunk_loss, *terms in objective.map_chunks(evaluate_chunk, weights, inputs):
        loss += chunk_loss
        for term in terms:
            gradient += term
    return loss, gradient


def _backpropagate(
    weights: Weights,
    passes: Sequence[LayerPass],
    output_gradient: Floats,
    backpropagate_layer: LayerBackpropagator,
) -> Floats:
    sum_gradient, layer_gradients = output_gradient * weights.scale[..., None, :], []
    for index, layer in reversed(list(enumerate(passes))):
        coefficients = weights.coefficients[index]
        by_weight, by_input = backpropagate_layer(index, coefficients, layer, sum_gradient)
        layer_gradients.append(by_weight)
        if by_input is not None:
            sum_gradient = by_input * compute_activation_gradient(layer.inputs)
    scale_gradient = (output_gradient * passes[-1].value).sum(axis=-2)
    return Weights(layer_gradients[::-1], scale_gradient, output_gradient.sum(axis=-2)).to_vector()


def _compute_noise_term(
    weights: Weights, passes: Sequence[LayerPass], output_curvature: Floats, noise_model: NoiseModel
) -> Floats:
    """The gradient of the loss that shot noise adds, which backpropagation treats as constant.

    To second order, each sum adds half its variance times the loss's curvature along that sum.
    """
    layers, inputs = weights.coefficients, [layer.inputs for layer in passes]
    curvatures = compute_sensitivities(layers, inputs, output_curvature * weights.scale**2)
    gradients = []
    for index, layer in enumerate(passes):
        basis = layer.basis.reshape(-1, *layer.inputs.shape[::-1]).T
        added_loss = curvatures[index] * layer.variance
        gradients.append(noise_model(index, layers[index], basis, added_loss))
    return Weights(gradients, 0 * weights.scale, 0 * weights.shift).to_vector()


def compute_central_difference_gradient(
    objective: Objective, parameters: Floats, inputs: Floats, targets: Floats, step: float
) -> tuple[Floats, Floats]:
    """Two forward passes per parameter. The loss is the mean over all of them."""
    size, gradient = objective.layout.size, np.empty_like(parameters)
    loss: Floats = np.zeros(parameters.shape[:-1])
    for index in range(size):
        offset = np.zeros(size)
        offset[index] = step
        mean, half_difference = _evaluate_pair(objective, parameters, offset, inputs, targets)
        loss += mean / size
        gradient[..., index] = half_difference / step
    return loss, gradient


def compute_spsa_gradient(
    objective: Objective,
    parameters: Floats,
    inputs: Floats,
    targets: Floats,
    step: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Two forward passes, with all parameters perturbed by random signs (Spall, 1992)."""
    signs: Floats = rng.choice(np.array([-1.0, 1.0]), parameters.shape)
    mean, half_difference = _evaluate_pair(objective, parameters, step * signs, inputs, targets)
    return mean, signs * np.expand_dims(half_difference / step, -1)


def _evaluate_pair(
    objective: Objective, parameters: Floats, offset: Floats, inputs: Floats, targets: Floats
) -> tuple[Floats, Floats]:
    upper = objective.compute_loss(parameters + offset, inputs, targets)
    lower = objective.compute_loss(parameters - offset, inputs, targets)
    return (upper + lower) / 2, (upper - lower) / 2
