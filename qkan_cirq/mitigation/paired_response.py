"""Calibration of many small registers with few shots, from pairs of opposite reference states."""

import math
from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.mitigation.base import CalibrationCircuits, Workload
from qkan_cirq.mitigation.linear_response import (
    CALIBRATION_CIRCUIT_COUNT,
    MIN_GAIN,
    LinearResponseCorrection,
    draw_references,
)
from qkan_cirq.model.forward import MeasuredValues
from qkan_cirq.readouts.decoder import Decoder, LinearResponse

MAX_SHOT_OVERHEAD = 0.15

_MIN_ROW_EQUIVALENT = 0.5
_MIN_PAIR_COUNT = 2
_MIN_SHOTS_PER_PAIR = 500
# Lower bounds on the standard deviation of gain and bias between registers.
_MIN_REGISTER_DEVIATIONS = np.array([[0.02], [0.005]])
_MIN_POOLED_REGISTER_COUNT = 4
# The prior on a gain is centered on 1. Its deviation is this plus a register's infidelity.
_MIN_GAIN_DEVIATION = 0.02
_TYPICAL_PRIOR = LinearResponse.from_prior(0.1, register_count=1)


@attrs.frozen
class PairedResponseCorrection(LinearResponseCorrection):
    """Pools the registers' fits, so that few calibration shots add little variance."""

    REMEDY: ClassVar[str] = "Use more shots, or a device with less noise."

    def compute_calibration_shots(self, workload: Workload) -> NDArray[np.int64]:
        layers, layer_shots, row_count, min_shots = workload
        if not any(map(np.any, layer_shots)):
            return np.zeros(CALIBRATION_CIRCUIT_COUNT, dtype=np.int64)
        row_shots = sum(sum(shots.tolist()) for shots in layer_shots)
        # At a fixed total, the error is minimal for calibration shots proportional to sqrt(rows),
        # less the shots that would determine the mean gain as well as its prior does.
        templates = [layer.get_templates()[0] for layer in layers if layer.execution_count]
        prior_shots = [_get_gain_deviation(t) ** -2 / t.register_count for t in templates]
        optimum = math.sqrt(row_count) * row_shots - min(prior_shots, default=0.0)
        if optimum < 2 * _MIN_PAIR_COUNT * min_shots:
            return np.zeros(0, dtype=np.int64)
        limit = max(MAX_SHOT_OVERHEAD * row_count, _MIN_ROW_EQUIVALENT) * row_shots
        total = int(min(optimum, limit))
        max_pair_count = CALIBRATION_CIRCUIT_COUNT // 2
        pair_count = total // max(_MIN_SHOTS_PER_PAIR, 2 * min_shots)
        pair_count = min(max(pair_count, _MIN_PAIR_COUNT), max_pair_count)
        # Only circuits with equal shots share a job. Where none can, more circuits only cost time.
        if layers[0].device.service.requires_single_template:
            max_pair_count = pair_count
        first = next(shots for shots in layer_shots if len(shots))
        aligned_pair_count = total // (2 * int(first[0]))
        if not np.ptp(first) and _MIN_PAIR_COUNT <= aligned_pair_count <= max_pair_count:
            return np.full(2 * aligned_pair_count, int(first[0]))
        return np.full(2 * pair_count, max(total // (2 * pair_count), min_shots))

    def build_calibration(
        self, encoding: Encoding, template: CircuitTemplate, circuit_count: int
    ) -> CalibrationCircuits | None:
        if not circuit_count:
            return None
        # Each register has its own vectors of the same overlaps, so pooling averages over states.
        rng = np.random.default_rng(0)
        draws = [
            draw_references(encoding, template, circuit_count, rng)
            for _ in range(template.register_count)
        ]
        orders = np.arange(circuit_count) ^ (_list_reference_signs(template)[:, None] < 0)
        angles = [draw.angles[order] for draw, order in zip(draws, orders, strict=True)]
        return CalibrationCircuits(np.hstack(angles), draws[0].overlaps)

    def configure_decoder(self, decoder: Decoder, template: CircuitTemplate) -> Decoder:
        prior = LinearResponse.from_prior(_get_gain_deviation(template), template.register_count)
        signs = _list_reference_signs(template)
        return attrs.evolve(
            decoder, response=prior, reference_signs=signs if signs.min() < 0 else None
        )

    def fit_response(
        self, ideal_signal: Floats, signal: MeasuredValues, prior: LinearResponse | None = None
    ) -> LinearResponse:
        fit = super().fit_response(ideal_signal, signal)
        # The references are symmetric, so gain and bias are uncorrelated.
        estimates, variances = np.stack([fit.gain, fit.bias]), fit.covariance.diagonal(0, 1, 2).T
        residuals = signal.value - np.outer(fit.gain, ideal_signal) - fit.bias[:, None]
        scatter = np.sum(residuals**2, axis=1) / (len(ideal_signal) - 2)
        model_variance = max(0.0, float(np.mean(scatter - signal.variance.mean(axis=1))))
        (gain, bias), variances = _shrink_to_mean(estimates, variances, prior)
        # A single dead register must not amplify its noise unboundedly.
        if gain.mean() >= MIN_GAIN:
            gain = np.maximum(gain, max(MIN_GAIN, gain.mean() / 10))
        return LinearResponse(
            gain=gain,
            bias=bias,
            covariance=variances.T[:, :, None] * np.eye(2),
            model_variance=model_variance if signal.variance.any() else 0.0,
        )


def _get_gain_deviation(template: CircuitTemplate) -> float:
    """Rounded, because manifests store it."""
    if template.device.calibration.is_noiseless:  # Mitigation implies noise of unknown strength.
        return 1.0
    infidelity = 1 - template.resources.fidelity ** (1 / template.register_count)
    return round(_MIN_GAIN_DEVIATION + infidelity, 3)


def _list_reference_signs(template: CircuitTemplate) -> NDArray[np.int64]:
    """Returns `[register]` signs that reversed bits would negate, if a register is a single bit."""
    if template.readout.measured_width > 1:
        return np.ones(template.register_count, dtype=np.int64)
    indices = [template.device.indices[qubit] for (qubit,) in template.measured_qubits]
    ranks = np.argsort(np.argsort(indices, kind="stable"))
    return np.where(2 * ranks < len(ranks), 1, -1)


def _shrink_to_mean(
    estimates: Floats, variances: Floats, prior: LinearResponse | None
) -> tuple[Floats, Floats]:
    """Empirical Bayes: returns the posterior means and variances `[parameter, register]`.

    Each register is shrunk toward the mean of all registers, and that mean toward `prior`.
    """
    count, noise = estimates.shape[1], variances.mean(axis=1, keepdims=True)
    prior_variance = (prior or _TYPICAL_PRIOR).covariance[0].diagonal()[:, None]
    excess = prior_variance / 4
    if count >= _MIN_POOLED_REGISTER_COUNT:
        # An estimate that is mostly shot noise must not exceed what the prior allows.
        excess = estimates.var(axis=1, ddof=1, keepdims=True) - noise
        excess = np.minimum(excess, np.maximum(prior_variance, excess - 2 * noise))
    register_variance = np.maximum(excess, _MIN_REGISTER_DEVIATIONS**2)
    mean_weight = prior_variance / (prior_variance + noise / count)
    mean = mean_weight * estimates.mean(axis=1, keepdims=True) + (1 - mean_weight) * [[1], [0]]
    weights = register_variance / (register_variance + variances)
    posterior_variances = variances * (weights + (1 - weights) * mean_weight / count)
    return mean + weights * (estimates - mean), posterior_variances
