"""A network's score, exact or under shot noise, and the shots that a score requires."""

import math
from collections.abc import Callable

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.model.forward import run_forward_pass
from qkan_cirq.model.network import Network
from qkan_cirq.training.parameters import Weights
from qkan_cirq.training.problem import Batch
from qkan_cirq.training.shot_noise import ShotNoiseModel

_NOISY_ROW_COUNT = 2000
_MAX_SHOTS = 1e12
_BISECTION_STEP_COUNT = 10


def compute_score(network: Network, rows: Batch, sums: Floats | None = None) -> float:
    """The accuracy, or the outputs' mean R², for the last layer's `sums`; by default exact."""
    inputs, targets = rows
    outputs = network.compute_exact_outputs(inputs) if sums is None else network.scale_outputs(sums)
    if network.labels is None:
        variances = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), 1.0)
        return float(1 - np.mean((outputs - targets) ** 2 / variances))
    if targets.shape[1] == 1:
        return float(np.mean((outputs > 0) == (targets > 0)))
    return float(np.mean(outputs.argmax(axis=1) == targets.argmax(axis=1)))


def resample_rows(rows: Batch) -> Batch:
    """Repeats or thins out the rows, to about as many as a noisy score needs."""
    row_count = len(rows.inputs)
    indices = np.tile(np.arange(row_count), math.ceil(_NOISY_ROW_COUNT / row_count))
    return rows.select_rows(indices[:: max(1, row_count // _NOISY_ROW_COUNT)])


def compute_noisy_score(network: Network, rows: Batch, shots: float) -> float:
    """The score under `ShotNoiseModel`. Every call uses the same random numbers."""
    noise = ShotNoiseModel(shots, np.random.default_rng(0))
    noise.update_plan(Weights(network.coefficients, network.scale, network.shift))
    sums = run_forward_pass(network.coefficients, rows.inputs, noise.measure_layer)
    return compute_score(network, rows, sums[-1].value)


def find_min_shots(compute: Callable[[float], float], min_score: float) -> float:
    """Bisects the shots at which `compute(shots)` reaches `min_score`, to within 3%."""
    low, high = 1.0, _MAX_SHOTS
    for _ in range(_BISECTION_STEP_COUNT):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if compute(middle) >= min_score else (middle, high)
    return high
