"""Estimates overlaps and their variances from counts."""

import functools
import itertools
from typing import NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.readout import correct_readout
from qkan_cirq.arrays import Floats
from qkan_cirq.model.forward import MeasuredValues
from qkan_cirq.readouts.estimators import Estimator

_BIAS_TO_GAIN_DEVIATION = 0.25


class RegisterCounts(NamedTuple):
    """The results of circuits that share a template.

    Attributes:
        counts: `[register, circuit, outcome]`; probabilities where `shots` is 0.
        shots: `[circuit]`, the shots that were returned; 0 means infinite.
    """

    counts: Floats
    shots: NDArray[np.int64]


@attrs.frozen(kw_only=True, eq=False)
class LinearResponse:
    """Each register's effect on the signal: `measured = gain * ideal + bias`.

    Attributes:
        gain: `[register]`.
        bias: `[register]`.
        covariance: `[register, 2, 2]`, of the estimates of gain and bias.
        model_variance: Of the measured signal around the line, in excess of shot noise.
    """

    gain: Floats
    bias: Floats
    covariance: Floats
    model_variance: float = 0.0

    @classmethod
    def from_prior(cls, gain_deviation: float, register_count: int) -> Self:
        """Returns the identity, with the uncertainty that it has before calibration."""
        variances = np.square([gain_deviation, gain_deviation * _BIAS_TO_GAIN_DEVIATION])
        covariance = np.tile(np.diag(variances), (register_count, 1, 1))
        return cls(
            gain=np.ones(register_count), bias=np.zeros(register_count), covariance=covariance
        )

    def correct_signal(self, signal: MeasuredValues) -> MeasuredValues:
        """Inverts the response on a signal `[register, circuit]`."""
        gain, bias = self.gain[:, None], self.bias[:, None]
        covariance = np.moveaxis(self.covariance, 0, -1)[..., None]
        ideal = (signal.value - bias) / gain
        variance = (ideal * covariance[0, 0] + 2 * covariance[0, 1]) * ideal + covariance[1, 1]
        return MeasuredValues(ideal, (signal.variance + variance + self.model_variance) / gain**2)


@attrs.frozen(kw_only=True, eq=False)
class Decoder:
    """Decodes the registers of one template. It has no access to the encoded vectors.

    Attributes:
        readout_errors: `[register, qubit, 2]`, the P(1 given 0) and P(0 given 1) to correct.
        readout_flips: `[twirl, register]`, masks of the inverted outcome bits. If they are set,
            the outcome axis of the counts is the flattened `[twirl, outcome]`.
        reference_signs: `[register]`; -1 where a register runs each pair of opposite calibration
            references in reverse order.
        response: The response to invert; before calibration, the prior or None.
    """

    estimator: Estimator
    measured_width: int
    readout_errors: Floats | None = None
    readout_flips: NDArray[np.int64] | None = None
    reference_signs: NDArray[np.int64] | None = None
    response: LinearResponse | None = None

    @functools.cached_property
    def _weights(self) -> Floats:
        """`[register or 1, outcome, statistic]`."""
        outcomes = np.arange(1 << self.measured_width)
        flips = np.zeros((1, 1), np.int64) if self.readout_flips is None else self.readout_flips
        weights = self.estimator.build_weights(len(outcomes))[:, flips.T[..., None] ^ outcomes]
        weights = weights.swapaxes(0, 1)  # `[register or 1, statistic, twirl, outcome]`
        if self.readout_errors is not None:
            pairs = zip(itertools.cycle(weights), self.readout_errors.tolist())
            weights = np.stack([correct_readout(*pair, transpose=True) for pair in pairs])
        return weights.reshape(*weights.shape[:2], -1).mT

    def estimate_signal(self, results: RegisterCounts) -> MeasuredValues:
        """Returns the signal `[register, circuit]`, before `response` is inverted."""
        weights, compute_signal = self._weights, self.estimator.compute_signal
        inverse_shots = 1 / np.maximum(results.shots, 1)[:, None]
        mean = results.counts @ weights * inverse_shots
        value = compute_signal(mean)
        if not results.shots.any():
            return MeasuredValues(value, np.zeros_like(value))
        # The last term keeps the variance positive for an outcome that was never observed.
        variance = results.counts @ weights**2 * inverse_shots - mean**2 + inverse_shots / 2
        variance *= inverse_shots
        if self.estimator is not Estimator.RATIO:
            derivative = 2 if self.estimator.is_ancilla_only else 1
            return MeasuredValues(value, derivative**2 * variance[..., 0])
        cross_moment = results.counts @ weights.prod(axis=-1, keepdims=True) * inverse_shots
        covariance = ((cross_moment - mean.prod(axis=-1, keepdims=True)) * inverse_shots)[..., 0]
        # Secants over one standard deviation stay finite where a square root's tangent does not.
        deviation = np.sqrt(variance)
        steps, center = deviation[..., None] * np.eye(2), mean[..., None, :]
        secants = (compute_signal(center + steps) - compute_signal(center - steps)) / (
            2 * deviation
        )
        return MeasuredValues(
            value, np.vecdot(secants**2, variance) + 2 * secants.prod(axis=-1) * covariance
        )

    def estimate_reference_signal(self, results: RegisterCounts) -> MeasuredValues:
        """Returns the signal `[register, reference]` of calibration circuits."""
        signal = self.estimate_signal(results)
        if self.reference_signs is None:
            return signal
        order = np.arange(len(results.shots)) ^ (self.reference_signs[:, None] < 0)
        return MeasuredValues(*(np.take_along_axis(array, order, axis=1) for array in signal))

    def estimate_overlaps(self, results: RegisterCounts) -> MeasuredValues:
        """Returns the overlaps `[register, circuit]`."""
        signal = self.estimate_signal(results)
        if self.response is not None:
            signal = self.response.correct_signal(signal)
        if not self.estimator.is_squared:
            return signal
        # Near zero, the error of a square root is the square root of the error.
        floor = np.maximum(signal.value, np.sqrt(signal.variance) / 2)
        variance = signal.variance / (4 * np.where(floor > 0, floor, 1.0))
        return MeasuredValues(self.estimator.compute_overlap(signal.value), variance)
