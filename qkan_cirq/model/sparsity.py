"""Which coefficients of a network with zeros affect its outputs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# `[node, input, k]` for each layer.
type Masks = Sequence[NDArray[np.bool_]]


def remove_dead_edges(masks: Masks) -> list[NDArray[np.bool_]]:
    """Clears constant edges, and the edges of hidden nodes on which no output depends."""
    layers, is_used = [], np.ones(len(masks[-1]), dtype=bool)
    for mask in masks[::-1]:
        is_live = mask[:, :, 1:].any(axis=2) & is_used[:, None]
        layers.append(mask & is_live[:, :, None])
        is_used = is_live.any(axis=0)
    return layers[::-1]
