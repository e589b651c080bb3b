"""The forward pass through the layers, and the propagation of errors along it."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.chebyshev import compute_layer_sums

_DRAW_COUNT = 64
_MAX_CHUNK_ENTRY_COUNT = 1 << 18


class MeasuredValues(NamedTuple):
    """Estimates and their variances, of equal shape."""

    value: Floats
    variance: Floats


class LayerResult(Protocol):
    @property
    def value(self) -> Floats:
        """Node sums `[..., row, node]`."""


def compute_exact_sums(layer_index: int, coefficients: Floats, inputs: Floats) -> MeasuredValues:
    """The layer evaluator that runs no circuit."""
    sums = compute_layer_sums(coefficients, inputs)
    return MeasuredValues(sums, np.broadcast_to(0.0, sums.shape))


def apply_activation(sums: Floats) -> Floats:
    """Maps a hidden layer's sums to the next layer's inputs in [-1, 1]."""
    return np.tanh(sums)


def apply_fast_activation(sums: Floats) -> Floats:
    """Equals `apply_activation` within 1e-15, in a third of the time on a CPU without AVX-512."""
    with np.errstate(over="ignore"):
        values = np.exp(2 * sums)
    values += 1
    return np.subtract(1, np.divide(2, values, out=values), out=values)


def run_forward_pass[Result: LayerResult](
    coefficients: Iterable[Floats],
    inputs: Floats,
    evaluate_layer: Callable[[int, Floats, Floats], Result],
    activate: Callable[[Floats], Floats] = apply_activation,
) -> list[Result]:
    """Calls `evaluate_layer(layer_index, coefficients, inputs)` for each layer in order."""
    results: list[Result] = []
    for layer_index, layer in enumerate(coefficients):
        layer_inputs = activate(results[-1].value) if results else inputs
        results.append(evaluate_layer(layer_index, layer, layer_inputs))
    return results


def list_layer_inputs(coefficients: Sequence[Floats], inputs: Floats) -> list[Floats]:
    """Returns each layer's inputs `[row, input]` in the exact network."""
    hidden_sums = run_forward_pass(coefficients[:-1], inputs, compute_exact_sums)
    return [inputs, *(apply_activation(sums.value) for sums in hidden_sums)]


def propagate_deviations(
    coefficients: Sequence[Floats],
    hidden_sums: Sequence[Floats],
    deviations: Iterable[Floats],
    gains: Sequence[float] | None = None,
) -> Floats:
    """Returns the change `[draw, row, output]` of the last layer's sums.

    A linearization is not enough: at 1000 shots, a hidden sum deviates beyond the linear range of
    the activation and the polynomials.

    Args:
        coefficients: `[node, input, k]` for every layer.
        hidden_sums: The operating point `[row, node]` of each hidden layer.
        deviations: `[draw, row, node]`, added to each hidden layer's sums.
        gains: For every layer, the fraction of a change that the device transmits. Default: 1.
    """
    change: Floats = np.zeros(1)
    for index, (sums, deviation) in enumerate(zip(hidden_sums, deviations, strict=True), start=1):
        inputs = apply_activation(sums + change + deviation)
        perturbed = compute_layer_sums(coefficients[index], inputs.reshape(-1, sums.shape[1]))
        change = perturbed.reshape(*inputs.shape[:2], -1)
        change -= compute_layer_sums(coefficients[index], apply_activation(sums))
        change *= gains[index] if gains else 1.0
    return change


def propagate_variance(coefficients: Sequence[Floats], sums: Sequence[MeasuredValues]) -> Floats:
    """Returns the variance `[row, output]` of the last of `sums`, including all earlier layers'."""
    *hidden, last = sums
    variance = last.variance.copy()
    if not any(layer.variance.any() for layer in hidden):
        return variance
    step = max(1, _MAX_CHUNK_ENTRY_COUNT // (_DRAW_COUNT * max(map(len, coefficients))))
    for start in range(0, len(variance), step):
        rows = slice(start, start + step)
        deviations = (
            _build_normal_draws(index, layer.value.shape[1]) * np.sqrt(layer.variance[rows])
            for index, layer in enumerate(hidden)
        )
        change = propagate_deviations(coefficients, [h.value[rows] for h in hidden], deviations)
        variance[rows] += np.mean(change**2, axis=0)
    return variance


def compute_normal_quantiles(count: int) -> Floats:
    """Returns equiprobable quantiles of the normal distribution, scaled to variance 1."""
    import scipy.special  # Not needed by exact predictions, and slow to import.

    quantiles = scipy.special.ndtri((np.arange(count) + 0.5) / count)
    return quantiles / quantiles.std()


def compute_rms(values: Floats) -> float:
    """Returns the root mean square, without overflow for large values."""
    maximum = float(np.abs(values).max())
    return maximum * float(np.sqrt(np.mean((values / maximum) ** 2))) if maximum else 0.0


def compute_output_std(outputs: Floats) -> float:
    """Returns the RMS over outputs of their standard deviations; exactly 0 for equal rows."""
    return compute_rms(outputs - outputs.mean(axis=0)) if np.ptp(outputs, axis=0).any() else 0.0


@functools.lru_cache(maxsize=64)
def _build_normal_draws(layer_index: int, node_count: int) -> Floats:
    """A Latin hypercube `[draw, 1, node]` of normal quantiles."""
    columns = np.tile(compute_normal_quantiles(_DRAW_COUNT)[:, None], node_count)
    return np.random.default_rng(layer_index).permuted(columns, axis=0)[:, None]
