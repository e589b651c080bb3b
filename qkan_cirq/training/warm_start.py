"""Training from an existing network: raising its degree, and which of its zeros stay zero."""

import attrs
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.model.network import Network
from qkan_cirq.model.sparsity import Masks, remove_dead_edges
from qkan_cirq.model.validation import check_network_size
from qkan_cirq.training.checkpoint import TrainingState
from qkan_cirq.training.config import Architecture
from qkan_cirq.training.problem import Problem


def raise_degree(network: Architecture | Network, degree: int) -> Network:
    """Returns the same function, with zero coefficients up to `degree`."""
    if not isinstance(network, Network):
        raise InputError("`degree` applies to a Network. Set it in the Architecture instead.")
    degree = Architecture(degree=degree).degree
    if degree < network.degree:
        raise InputError(f"`degree` must be at least the model's {network.degree}, got {degree}.")
    check_network_size(network.shape, degree)
    padding = (0, 0), (0, 0), (0, degree - network.degree)
    return attrs.evolve(network, coefficients=[np.pad(c, padding) for c in network.coefficients])


def select_trainable(problem: Problem, state: TrainingState, frozen_degree: int | None) -> Masks:
    """Freezes the zeros up to `frozen_degree`, and all higher orders of edges that are dead."""
    masks = [layer != 0 for layer in problem.initial_network.coefficients]
    if frozen_degree is None:
        masks = [np.ones_like(mask) for mask in masks]
    else:
        for mask, live in zip(masks, remove_dead_edges(masks), strict=True):
            mask[:, :, frozen_degree + 1 :] = live.any(axis=2, keepdims=True)
    # On an input with two values, orders above 1 only repeat the lower ones.
    inputs = problem.training.inputs
    is_binary = ((inputs == inputs.min(axis=0)) | (inputs == inputs.max(axis=0))).all(axis=0)
    first_layer = problem.exact_objective.layout.unpack(state.adam.parameters).coefficients[0]
    masks[0][:, is_binary, 2:] &= first_layer[:, is_binary, 2:] != 0
    return masks


def format_sparsity_note(network: Network, masks: Masks) -> list[str]:
    """A note if training was free to change zero terms of `network`."""
    zero_count = sum(
        np.count_nonzero((layer == 0)[:, :, 1:] & mask[:, :, 1 : network.degree + 1])
        for layer, mask in zip(network.coefficients, masks, strict=True)
    )
    note = (
        f"Training included the {zero_count:,} zero term(s) of the starting model. To keep a "
        "pruned model sparse, set `keep_zeros`."
    )
    return [note] if zero_count else []
