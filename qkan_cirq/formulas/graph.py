"""The nodes and edges that affect a network's outputs, with their ranges and importance."""

import math

import attrs
import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.formulas.operands import Operand, build_operands
from qkan_cirq.model.chebyshev import compute_layer_sums, evaluate_chebyshev_basis
from qkan_cirq.model.forward import apply_activation, list_layer_inputs
from qkan_cirq.model.network import Network

_MAX_SAMPLE_COUNT = 1000
_MIN_QUANTILE_COUNT = 32


@attrs.frozen(eq=False)
class Layer:
    """A layer without its constant terms and constant inputs, whose total is `biases[node]`.

    Attributes:
        coefficients: `[node, input, k]`; zero on each edge that cannot affect an output.
        samples: The inputs `[row, input]` in [-1, 1].
        importance: `[node, input]`: the outputs' variation, attributed backward to each edge in
            proportion to its standard deviation. It is positive on exactly the nonzero edges.
        operands: The variable of each input.
    """

    coefficients: Floats
    biases: Floats
    samples: Floats
    importance: Floats
    operands: list[Operand]

    def list_strongest_edges(self, max_count: int) -> list[tuple[int, int]]:
        """Returns `(node, input)` of nonzero edges, by descending importance."""
        indices = select_strongest(self.importance.ravel(), max_count)
        return [divmod(index, len(self.operands)) for index in indices]

    def sample_edge(self, node: int, index: int) -> tuple[Floats, Floats]:
        """Returns ascending values of the input's variable, and the edge's values at them."""
        # Quantiles follow the data, and evenly spaced points cover its gaps.
        count = max(_MIN_QUANTILE_COUNT, 2 * self.coefficients.shape[2])
        quantiles = np.quantile(self.samples[:, index], np.linspace(0, 1, count))
        inputs = np.sort(np.r_[quantiles, np.linspace(quantiles[0], quantiles[-1], count + 1)])
        values = chebval(inputs, self.coefficients[node, index])
        return self.operands[index].invert_inputs(inputs), values


def select_strongest(scores: Floats, max_count: int | None) -> list[int]:
    """Returns the indices of the highest positive scores, in descending order."""
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)][:max_count].tolist()


def _sample_inputs(network: Network, operands: list[Operand], data: ArrayLike | None) -> Floats:
    """Returns `[row, input]`: evenly spaced rows of `data`, or seeded uniform inputs."""
    if data is not None:
        inputs = network.preprocess_data(data)
        return inputs[:: math.ceil(len(inputs) / _MAX_SAMPLE_COUNT)]
    columns = np.tile(np.linspace(-1, 1, _MAX_SAMPLE_COUNT)[:, None], network.shape[0])
    for index, operand in enumerate(operands):
        if operand.is_indicator:
            columns[:, index] = np.sign(columns[:, index])
        elif operand.low == operand.high:
            columns[:, index] = 0
        elif np.isinf(operand.bounds).any():  # The end points of tanh have no preimage.
            columns[:, index] *= 1 - 1 / _MAX_SAMPLE_COUNT
    return np.random.default_rng(0).permuted(columns, axis=0)


def build_layers(network: Network, data: ArrayLike | None = None) -> list[Layer]:
    operands = build_operands(network)
    samples = list_layer_inputs(network.coefficients, _sample_inputs(network, operands[0], data))
    # NaN marks an input that varies.
    constants = np.array([0.0 if each.low == each.high else np.nan for each in operands[0]])
    folded = []
    for layer, layer_operands in zip(network.coefficients, operands, strict=True):
        is_constant = ~np.isnan(constants)
        coefficients = _reduce_indicators(layer, layer_operands)
        biases = coefficients[:, ~is_constant, 0].sum(axis=1)
        if is_constant.any():
            biases += compute_layer_sums(layer[:, is_constant], constants[None, is_constant])[0]
        coefficients[:, is_constant] = coefficients[:, :, 0] = 0
        constants = np.where(coefficients.any(axis=(1, 2)), np.nan, apply_activation(biases))
        folded.append((coefficients, biases))

    layers: list[Layer] = []
    scores = np.ones(network.shape[-1])
    for index, (coefficients, biases) in reversed(list(enumerate(folded))):
        coefficients[scores == 0] = 0
        importance = _attribute_scores(coefficients, samples[index], scores)
        layers.insert(0, Layer(coefficients, biases, samples[index], importance, operands[index]))
        scores = importance.sum(axis=0)
    return layers


def _reduce_indicators(layer: Floats, operands: list[Operand]) -> Floats:
    """Returns a copy that is linear in each indicator: at -1 and 1, T_k equals T_(k mod 2)."""
    reduced = layer.copy()
    is_indicator = np.array([operand.is_indicator for operand in operands])
    for order in range(2, layer.shape[2]):
        reduced[:, is_indicator, order % 2] += layer[:, is_indicator, order]
        reduced[:, is_indicator, order] = 0
    return reduced


def _attribute_scores(coefficients: Floats, samples: Floats, node_scores: Floats) -> Floats:
    deviations = np.empty(coefficients.shape[:2])
    for index, column in enumerate(samples.T):
        basis = evaluate_chebyshev_basis(column, coefficients.shape[2] - 1)
        factor = np.linalg.qr(basis - basis.mean(axis=0), mode="r")
        deviations[:, index] = np.linalg.norm(coefficients[:, index] @ factor.T, axis=1)
    tiny = np.finfo(float).tiny
    importance = deviations / (deviations.sum(axis=1, keepdims=True) + tiny) * node_scores[:, None]
    return np.where(coefficients.any(axis=2), np.fmax(importance, tiny), 0.0)
