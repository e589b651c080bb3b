"""A network's trainable parameters as one vector."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.model.sparsity import Masks


class Weights(NamedTuple):
    """The arrays of a `Network`, with optional leading axes that index models."""

    coefficients: Sequence[Floats]
    scale: Floats
    shift: Floats

    def to_vector(self) -> Floats:
        """`[..., parameter]`: each layer's coefficients, then the scales, then the shifts."""
        flat = [layer.reshape(*layer.shape[:-3], -1) for layer in self.coefficients]
        return np.concatenate([*flat, self.scale, self.shift], axis=-1)


@attrs.frozen
class ParameterLayout:
    """The index of each weight in the parameter vector, for one network shape and degree."""

    shape: tuple[int, ...]
    degree: int

    @functools.cached_property
    def _layers(self) -> list[tuple[slice, tuple[int, int, int]]]:
        layers, start = [], 0
        for fan_in, node_count in itertools.pairwise(self.shape):
            stop = start + node_count * fan_in * (self.degree + 1)
            layers.append((slice(start, stop), (node_count, fan_in, self.degree + 1)))
            start = stop
        return layers

    @property
    def coefficient_count(self) -> int:
        return self._layers[-1][0].stop

    @property
    def size(self) -> int:
        return self.coefficient_count + 2 * self.shape[-1]

    def list_orders(self) -> Floats:
        """`[parameter]`: each coefficient's Chebyshev order, and 0 for scales and shifts."""
        index = np.arange(self.size, dtype=float)
        return np.where(index < self.coefficient_count, index % (self.degree + 1), 0)

    def mark_trainable(self, masks: Masks) -> NDArray[np.bool_]:
        """`[parameter]`: the coefficients in `masks`, and all scales and shifts."""
        return np.concatenate([*masks, np.ones(2 * self.shape[-1], dtype=bool)], axis=None)

    def unpack(self, vector: Floats) -> Weights:
        """Returns views into `vector[..., parameter]`."""
        model_axes, output_count = vector.shape[:-1], self.shape[-1]
        return Weights(
            [vector[..., span].reshape(*model_axes, *shape) for span, shape in self._layers],
            vector[..., -2 * output_count : -output_count],
            vector[..., -output_count:],
        )
