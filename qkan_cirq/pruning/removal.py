"""Removes the least salient terms of a network, and the nodes and inputs that this leaves dead."""

import itertools
import math

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import evaluate_chebyshev_basis
from qkan_cirq.model.derivatives import compute_sensitivities
from qkan_cirq.model.forward import apply_activation, list_layer_inputs
from qkan_cirq.model.network import Network
from qkan_cirq.model.sparsity import remove_dead_edges


def count_terms(network: Network) -> int:
    """The nonzero coefficients with k >= 1. Constants are free in the balanced encoding."""
    return sum(int(np.count_nonzero(layer[:, :, 1:])) for layer in network.coefficients)


def remove_terms(network: Network, inputs: Floats, fraction: float, unit: Floats) -> Network:
    """Replaces the terms that change the outputs least on `inputs[row, input]` by their means.

    `unit[output]` is the scale in which the outputs are compared.
    """
    layers = [layer.copy() for layer in network.coefficients]
    layer_inputs = list_layer_inputs(layers, inputs)
    sensitivities = compute_sensitivities(layers, layer_inputs, (network.scale / unit) ** 2)
    saliencies, means = [], []
    for layer, values, by_row in zip(layers, layer_inputs, sensitivities, strict=True):
        terms, totals = layer[:, :, 1:], by_row.sum(axis=0)[:, None, None]
        basis = evaluate_chebyshev_basis(values, network.degree)[:, :, 1:]
        mean = np.tensordot(by_row.T, basis, 1) / np.where(totals > 0, totals, 1.0)
        variance = np.tensordot(by_row.T, basis**2, 1) - totals * mean**2
        saliencies.append(np.where(terms != 0, terms**2 * variance, np.inf))
        means.append(mean)
    ranked = np.sort(np.concatenate(saliencies, axis=None))
    threshold = ranked[math.ceil(fraction * count_terms(network)) - 1]
    for layer, saliency, mean in zip(layers, saliencies, means, strict=True):
        is_removed = saliency <= threshold
        layer[:, :, 0] += np.sum(layer[:, :, 1:] * mean, axis=2, where=is_removed)
        layer[:, :, 1:][is_removed] = 0.0
    return remove_dead_nodes(attrs.evolve(network, coefficients=layers))


def remove_dead_nodes(network: Network) -> Network:
    """The same function without constant and unused hidden nodes. A layer keeps at least one."""
    layers = [layer.copy() for layer in network.coefficients]
    for previous, layer in itertools.pairwise(layers):
        is_constant = ~previous[:, :, 1:].any(axis=(1, 2))
        values = apply_activation(previous[is_constant, :, 0].sum(axis=1))
        basis = evaluate_chebyshev_basis(values[None], network.degree)[0]
        layer[:, is_constant, 0] = np.sum(layer[:, is_constant] * basis, axis=2)
        layer[:, is_constant, 1:] = 0.0
    masks = remove_dead_edges([layer != 0 for layer in layers])
    constants = [layer[:, :, 0].sum(axis=1) for layer in layers]
    is_kept = np.ones(network.shape[0], dtype=bool)
    for index, mask in enumerate(masks):
        layer = np.where(mask, layers[index], 0.0)[:, is_kept]
        # One constant for each node, on its first live edge.
        layer[:, :, 0] = 0.0
        first_edges = layer.any(axis=2).argmax(axis=1)
        layer[np.arange(len(layer)), first_edges, 0] = constants[index]
        is_kept = mask.any(axis=(1, 2)) | (index == len(masks) - 1)
        is_kept[0] |= not is_kept.any()
        layers[index] = layer[is_kept]
    shift = network.scale_outputs(layers[-1][:, :, 0].sum(axis=1))
    layers[-1][:, :, 0] = 0.0
    return attrs.evolve(network, coefficients=layers, shift=shift)


def remove_unused_inputs(network: Network) -> Network:
    """The same function, without the inputs that have no term. At least one stays."""
    is_unused = ~network.coefficients[0][:, :, 1:].any(axis=(0, 2))
    return network.drop_inputs(np.flatnonzero(is_unused)[int(is_unused.all()) :].tolist())
