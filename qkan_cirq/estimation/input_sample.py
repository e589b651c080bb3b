"""The weights and input rows on which errors are forecast."""

import functools
import math
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.model.derivatives import compute_sensitivities
from qkan_cirq.model.forward import compute_output_std, list_layer_inputs
from qkan_cirq.model.network import Network

_MAX_ROW_COUNT = 256
_MAX_EDGE_COUNT = 1 << 19  # Over all rows.
_OVERSAMPLING_FACTOR = 16
_MAX_VARIANCE = 1e250
# Training leaves hidden sums in the range where tanh is not saturated.
_TYPICAL_SUM = 0.5


@attrs.frozen(kw_only=True, eq=False)
class InputSample:
    """A stratified sample of rows.

    Attributes:
        network: The weights, without preprocessing.
        inputs: `[row, input]` in [-1, 1], sorted by sensitivity to noise unless
            `is_for_agreement`.
        output_std: The standard deviation of the exact outputs, as an RMS over outputs.
        is_classifier: Whether the outputs select classes.
        is_for_agreement: Whether the strata are by the risk that noise changes a row's class.
    """

    network: Network
    inputs: Floats
    output_std: float
    is_classifier: bool = False
    is_for_agreement: bool = False

    def subsample_rows(self, row_count: int) -> InputSample:
        return attrs.evolve(self, inputs=self.inputs[select_evenly(len(self.inputs), row_count)])

    @functools.cached_property
    def sensitivities(self) -> list[Floats]:
        """`[row, node]` for each layer: the outputs' mean squared derivative by its sum."""
        coefficients, scale = self.network.coefficients, self.network.scale
        layer_inputs = list_layer_inputs(coefficients, self.inputs)
        return compute_sensitivities(coefficients, layer_inputs, scale**2 / len(scale))


def build_typical_network(shape: Sequence[int], degree: int, rng: np.random.Generator) -> Network:
    """Returns random weights of a trained magnitude, with outputs of standard deviation 1."""
    # The mean square is 1/3 for a uniform weight of bound 1, and about 1/2 for a polynomial.
    network = Network(
        layer * _TYPICAL_SUM * math.sqrt(6 / layer[0].size)
        for layer in Network.random(shape, degree, seed=rng).coefficients
    )
    std = network.predict(rng.uniform(-1, 1, (_get_pool_size(network), shape[0]))).std(axis=0)
    return Network(network.coefficients, scale=1 / np.where(std > 1e-9, std, 1.0))


def sample_inputs(
    network: Network,
    inputs: Floats | None,
    rng: np.random.Generator,
    is_for_agreement: bool = False,
) -> InputSample:
    """Samples from `inputs[row, input]`, or from the uniform distribution if it is `None`."""
    pool_size, is_classifier = _get_pool_size(network), network.labels is not None
    if inputs is None:
        inputs = rng.uniform(-1, 1, (pool_size, network.shape[0]))
    else:
        inputs = inputs[np.sort(rng.choice(len(inputs), min(pool_size, len(inputs)), False))]
    network = Network(network.coefficients, scale=network.scale, shift=network.shift)
    pool = InputSample(network=network, inputs=inputs, output_std=0.0)
    # A few sensitive rows dominate the error, and a small unstratified sample would miss them.
    with np.errstate(over="ignore", invalid="ignore"):
        layers = zip(pool.sensitivities, network.coefficients, strict=True)
        variances = np.sum([s @ np.sum(layer**2, axis=(1, 2)) for s, layer in layers], axis=0)
    if not variances.max() < _MAX_VARIANCE:
        raise InputError(
            "The coefficients are so large that the variance of the outputs overflows. "
            "For resource counts only, set `shape` and `degree` instead of a model."
        )
    outputs = network.predict(inputs)
    if is_for_agreement:
        second, first = np.sort(expand_logits(outputs), axis=1)[:, -2:].T
        variances = variances / np.maximum(first - second, 1e-20) ** 2
    indices = np.argsort(variances, kind="stable")
    indices = indices[select_evenly(len(inputs), pool_size // _OVERSAMPLING_FACTOR)]
    return InputSample(
        network=network,
        # Compact preparation starts each fit from an earlier row's angles, so a row's bias depends
        # on the order. That matters where the few rows near a class boundary decide the result.
        inputs=inputs[np.sort(indices) if is_for_agreement else indices],
        is_classifier=is_classifier,
        is_for_agreement=is_for_agreement,
        output_std=compute_output_std(outputs),
    )


def expand_logits(outputs: Floats) -> Floats:
    """Returns `[..., class]`. A single output competes with a logit of 0."""
    return outputs if outputs.shape[-1] > 1 else np.concatenate([0 * outputs, outputs], axis=-1)


def select_evenly(length: int, count: int) -> NDArray[np.intp]:
    """Returns the middle index of each of `min(count, length)` equal intervals."""
    count = min(length, count)
    return (2 * np.arange(count) + 1) * length // (2 * count)


def _get_pool_size(network: Network) -> int:
    edge_count = sum(layer[..., 0].size for layer in network.coefficients)
    return _OVERSAMPLING_FACTOR * min(_MAX_ROW_COUNT, max(1, _MAX_EDGE_COUNT // edge_count))
