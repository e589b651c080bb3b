"""The error of a network's outputs at any number of shots, from its layers' signals."""

import functools
import math
from collections.abc import Sequence
from typing import final

import attrs
import numpy as np
import scipy.special
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.estimation.input_sample import InputSample, expand_logits
from qkan_cirq.estimation.signal_models import LayerSignals, PooledCalibration
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.model.chebyshev import compute_layer_sums
from qkan_cirq.model.forward import apply_activation, compute_rms, propagate_deviations

_PROBE_SHOTS = 1000
_MAX_DRAWN_ROW_COUNT = 4096
_AGREEMENT_DRAW_FACTOR = 4
_MAX_DRAWN_ENTRY_COUNT = 1 << 19

# For each layer, a scalar or `[execution]`. Values may be fractional, and 0 means infinite.
type ShotAllocation = Sequence[ArrayLike]


@final
@attrs.frozen(kw_only=True)
class OutputError:
    """RMS errors over rows and outputs, in the outputs' units; NaN if there is no forecast.

    Attributes:
        shot_noise: Against the infinite-shot outputs.
        bias: Of the infinite-shot outputs against the exact ones.
        total: Against the exact outputs; approximately the other two added in quadrature.
        agreement: For a classifier, the fraction of rows whose class equals the exact model's.
    """

    shot_noise: float
    bias: float
    total: float
    agreement: float | None = None


@final
@attrs.frozen(eq=False)
class ErrorForecast:
    """Propagates seeded shot noise, which shifts the outputs' mean as well as their variance."""

    plan: NetworkPlan
    sample: InputSample
    layers: Sequence[LayerSignals]
    pooled_calibration: PooledCalibration | None

    @functools.cached_property
    def bias(self) -> float:
        """The RMS error at infinite shots; 0 if it is within rounding error."""
        network = self.sample.network
        error = compute_rms(network.scale_outputs(self.layers[-1].value) - self._exact_outputs)
        return error if error > 1e-7 * compute_rms(self._exact_outputs - network.shift) else 0.0

    @functools.cached_property
    def limit(self) -> OutputError:
        """The error at infinite shots."""
        outputs = self.sample.network.scale_outputs(self.layers[-1].value)
        agreement = self._compute_agreement(outputs[None], np.zeros_like(outputs))
        return OutputError(shot_noise=0.0, bias=self.bias, total=self.bias, agreement=agreement)

    def compute_execution_variances(self) -> list[Floats]:
        """Returns each layer's `[execution]`: the output variance that it adds at one shot."""
        variances = []
        for layer, squares in zip(self.layers, self.sample.sensitivities, strict=True):
            by_term = layer.spec.factors**2 * layer.forecast_overlaps(_PROBE_SHOTS).variance
            by_term = np.mean(by_term * squares[:, layer.spec.node_indices], axis=0)
            variances.append(_PROBE_SHOTS * np.bincount(layer.execution_indices, by_term))
        return variances

    def compute_error(self, shots: ShotAllocation) -> OutputError:
        plan = replace_shots(self.plan, shots)
        if not any(layer_shots.any() for layer_shots in plan.shots):
            return self.limit
        network, rng = self.sample.network, np.random.default_rng(0)
        calibration_shots = plan.calibration_shots.sum(dtype=float)
        if self.pooled_calibration:
            # Without calibration circuits, the prior alone determines the error of the gain.
            calibration_shots = self.pooled_calibration.compute_effective_shots(
                max(calibration_shots, 1.0)
            )
        *hidden, last = (
            layer.forecast_sums(layer_shots, calibration_shots)
            for layer, layer_shots in zip(self.layers, plan.shots, strict=True)
        )
        row_count = min(_MAX_DRAWN_ROW_COUNT, _MAX_DRAWN_ENTRY_COUNT // max(network.shape[1:]))
        row_count *= _AGREEMENT_DRAW_FACTOR if self.sample.is_for_agreement else 1
        pair_count = max(1, row_count // (2 * len(self.sample.inputs)))
        *hidden_limits, last_limit = (layer.value for layer in self.layers)
        deviations = []
        for (mean, variance), limit in zip(hidden, hidden_limits, strict=True):
            noise = rng.standard_normal((pair_count, *mean.shape)) * np.sqrt(variance)
            deviations.append(np.concatenate([noise, -noise]) + (mean - limit))
        change = propagate_deviations(network.coefficients, hidden_limits, deviations, self._gains)
        outputs = network.scale_outputs(last.value + change)
        last_noise = compute_rms(network.scale * np.sqrt(last.variance))
        return OutputError(
            shot_noise=math.hypot(
                compute_rms(outputs - network.scale_outputs(last_limit)), last_noise
            ),
            bias=self.bias,
            total=math.hypot(compute_rms(outputs - self._exact_outputs), last_noise),
            agreement=self._compute_agreement(
                outputs.reshape(-1, *last_limit.shape), network.scale**2 * last.variance
            ),
        )

    def _compute_agreement(self, outputs: Floats, variance: Floats) -> float | None:
        """Fits a normal distribution to each margin of `outputs[draw, row, output]`.

        `variance[row, output]` adds to that of the draws. Counting changed classes instead would
        need far more draws, and would not be smooth in the shots.
        """
        if not self.sample.is_classifier:
            return None
        logits, variance = expand_logits(outputs), expand_logits(variance)
        rows, classes = np.arange(len(variance)), expand_logits(self._exact_outputs).argmax(axis=1)
        margins = logits[:, rows, classes, None] - logits
        deviations = np.sqrt(margins.var(axis=0) + variance + variance[rows, classes, None])
        wins = scipy.special.ndtr(margins.mean(axis=0) / np.maximum(deviations, 1e-100))
        wins[rows, classes] = 1.0
        return float(wins.prod(axis=1).mean())

    @functools.cached_property
    def _gains(self) -> list[float]:
        """For each layer, the regression coefficient of its measured sums on the exact ones."""
        gains = [1.0]  # No deviation enters the first layer.
        for index, coefficients in enumerate(self.sample.network.coefficients[1:], start=1):
            exact = compute_layer_sums(coefficients, apply_activation(self.layers[index - 1].value))
            centered, gain = exact - exact.mean(axis=0), 1.0
            if compute_rms(centered) > 1e-6 * compute_rms(exact):
                gain = float(np.vdot(centered, self.layers[index].value) / np.sum(centered**2))
            gains.append(float(np.clip(gain, 0, 1)))
        return gains

    @functools.cached_property
    def _exact_outputs(self) -> Floats:
        return self.sample.network.predict(self.sample.inputs)


def replace_shots(plan: NetworkPlan, shots: ShotAllocation) -> NetworkPlan:
    pairs = zip(shots, plan.layers, strict=True)
    return attrs.evolve(plan, shots=[np.broadcast_to(n, p.execution_count) for n, p in pairs])
