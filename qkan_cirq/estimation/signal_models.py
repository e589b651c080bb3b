"""Models of each term's signal, and of its mean and variance at any number of shots."""

import functools

import attrs
import numpy as np
import scipy.special
from numpy.typing import ArrayLike

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.execution.decoding import LayerSpec
from qkan_cirq.mitigation.linear_response import LinearResponseCorrection
from qkan_cirq.mitigation.paired_response import PairedResponseCorrection
from qkan_cirq.model.forward import MeasuredValues, compute_normal_quantiles
from qkan_cirq.readouts.decoder import Decoder, LinearResponse, RegisterCounts
from qkan_cirq.readouts.estimators import Estimator

_QUANTILES = compute_normal_quantiles(16)
# The relative standard error of a bias at which a factor of 1.5 is 2.4 standard errors.
_MAX_RELATIVE_STANDARD_ERROR = 0.17


@attrs.frozen(kw_only=True, eq=False)
class LayerSignals:
    """The corrected signal of each term of a layer.

    Attributes:
        signal: `[row, term]`, the infinite-shot value and the variance at one shot.
        calibration_errors: `[2, row, term]`, the displacement of the signal by each of two
            independent errors of a calibration with one shot in total. The terms of a register
            share these errors.
    """

    plan: LayerPlan
    spec: LayerSpec
    signal: MeasuredValues
    calibration_errors: Floats | None

    @functools.cached_property
    def value(self) -> Floats:
        """The infinite-shot sums `[row, node]`."""
        return self.forecast_sums(np.inf).value

    def forecast_overlaps(self, shots: ArrayLike) -> MeasuredValues:
        """Returns the mean and variance `[row, term]` at `shots`, a scalar or `[execution]`."""
        estimator, value = self.plan.encoding.readout.estimator, self.signal.value
        variance = self._compute_signal_variance(shots)
        if estimator is Estimator.RATIO and self.calibration_errors is None:
            variance = variance * np.interp(variance, *_tabulate_ratio_correction())
        if not estimator.is_squared or not variance.any():
            return MeasuredValues(estimator.compute_overlap(value), variance)
        if estimator is Estimator.ALL_ZERO and not self.spec.mitigation:
            # The signal is a count, which is far from normally distributed if it is small.
            factor = _compute_poisson_root_factor(value**2 / variance)
            mean = estimator.compute_overlap(value) * factor
            return MeasuredValues(mean, np.abs(value) * (1 - factor**2))
        # A square root cannot be linearized near zero.
        mean, square, deviation = np.zeros_like(value), np.zeros_like(value), np.sqrt(variance)
        for quantile in _QUANTILES:
            overlap = estimator.compute_overlap(value + quantile * deviation)
            mean += overlap / len(_QUANTILES)
            square += overlap**2 / len(_QUANTILES)
        return MeasuredValues(mean, np.maximum(square - mean**2, 0.0))

    def forecast_sums(self, shots: ArrayLike, calibration_shots: ArrayLike = 0) -> MeasuredValues:
        """Returns the mean and variance `[row, node]`.

        `calibration_shots` is one template's total, or `[2]` for each of `calibration_errors`.
        """
        overlaps = self.forecast_overlaps(shots)
        value, variance = self.spec.compute_sums(overlaps)
        if self.calibration_errors is not None and np.all(calibration_shots):
            gradient = np.sqrt(overlaps.variance / self._compute_signal_variance(shots))
            errors = self.calibration_errors * (self.spec.factors * gradient)
            # Errors add linearly within a register, and in quadrature between registers.
            to_pairs, to_nodes = self._reductions
            for error, total in zip(errors, np.broadcast_to(calibration_shots, 2), strict=True):
                variance = variance + to_nodes.sum_by_node(to_pairs.sum_by_node(error) ** 2) / total
        return MeasuredValues(value, variance)

    def _compute_signal_variance(self, shots: ArrayLike) -> Floats:
        by_term = np.broadcast_to(shots, self.plan.execution_count)[self.execution_indices]
        return self.signal.variance / by_term

    @functools.cached_property
    def execution_indices(self) -> np.ndarray:
        """`[term]`."""
        return self.plan.locate_terms(np.arange(self.plan.encoding.term_count))[1]

    @functools.cached_property
    def _reductions(self) -> tuple[LayerSpec, LayerSpec]:
        """Specs that sum terms to (node, register) pairs, and those pairs to nodes."""
        nodes, count = self.spec.node_indices, self.plan.register_count
        pairs, inverse = np.unique(
            nodes * count + np.arange(len(nodes)) % count, return_inverse=True
        )
        return (
            attrs.evolve(self.spec, node_indices=inverse, constants=np.zeros(len(pairs))),
            attrs.evolve(self.spec, node_indices=pairs // count),
        )


@attrs.frozen(eq=False)
class PooledCalibration:
    """A calibration whose fit pools the registers, which reduces its variance at few shots.

    Attributes:
        ideal_signal: `[circuit]`.
        signal: `[register, circuit]`, the infinite-shot value and the variance at one total shot.
        prior: The response before calibration.
    """

    ideal_signal: Floats
    signal: MeasuredValues
    prior: LinearResponse | None

    def compute_effective_shots(self, shots: float) -> Floats:
        """Returns the shots at which an unpooled fit has the same variance of gain, and of bias."""
        value, variance = self.signal.value, self.signal.variance / shots
        noise = np.random.default_rng(0).standard_normal(value.shape) * np.sqrt(variance)
        unpooled, pooled = (
            stage.fit_response(
                self.ideal_signal, MeasuredValues(value + noise, variance), self.prior
            )
            for stage in (LinearResponseCorrection(), PairedResponseCorrection())
        )
        return shots * unpooled.covariance.sum(0).diagonal() / pooled.covariance.sum(0).diagonal()


def decode_signals(
    decoder: Decoder, results: RegisterCounts, calibration_shots: float
) -> list[Floats]:
    """Returns the two arrays of `LayerSignals.signal`, and the two of its `calibration_errors`."""
    signal = decoder.estimate_signal(results)
    errors = np.zeros((2, *signal.value.shape))
    if (response := decoder.response) is not None:
        # The forecast has the model's residual in its bias, and the covariance in `errors`.
        exact = attrs.evolve(response, covariance=0 * response.covariance, model_variance=0.0)
        signal = exact.correct_signal(signal)
        root = np.linalg.cholesky(response.covariance * calibration_shots)
        gain_errors, bias_errors = root.transpose(1, 2, 0)[..., None] / response.gain[:, None]
        errors = signal.value * gain_errors + bias_errors
    return [signal.value, signal.variance * results.shots, *errors]


def extrapolate_signals(signals: Floats, known: Floats, ideal: Floats) -> Floats:
    """Extends `signals[quantity, term]` from the ideal signals `known[term]` to `ideal[...]`."""
    order = np.argsort(known)
    neighbors = order[np.searchsorted((known[order][1:] + known[order][:-1]) / 2, ideal)]
    gain = np.linalg.lstsq(np.column_stack([known, np.ones_like(known)]), signals[0])[0][0]
    extended = signals[:, neighbors]
    extended[0] += gain * (ideal - known[neighbors])
    return extended


def is_sample_sufficient(signals: Floats, ideal: Floats) -> bool:
    """Whether a few `signals[term]` determine the RMS of their error against `ideal[term]`.

    The part of the error that is linear in `ideal` needs few terms, and the residual needs many.
    """
    errors, count = signals - ideal, len(ideal)
    design = np.column_stack([ideal, np.ones(count)])
    residuals = errors - design @ np.linalg.lstsq(design, errors)[0]
    fraction = min(1.0, np.sum(residuals**2) / (count - 2) / (np.mean(errors**2) or 1.0))
    return bool(fraction * (1 - fraction / 2) / count <= _MAX_RELATIVE_STANDARD_ERROR**2)


def compute_ideal_counts(
    estimator: Estimator, overlaps: Floats, shots: ArrayLike
) -> RegisterCounts:
    """Returns the expected counts; the last outcome aggregates those that are not read."""
    ideal = estimator.compute_ideal_probabilities(overlaps)
    probabilities = np.zeros((len(overlaps), 2 * ideal.shape[1]))
    probabilities[:, ::2] = ideal
    probabilities[:, -1] = 1 - sum(ideal.T)
    shots = np.broadcast_to(shots, len(overlaps))
    return RegisterCounts((probabilities * shots[:, None])[None], shots)


@functools.cache
def _tabulate_poisson() -> tuple[Floats, Floats, Floats]:
    """Returns descending means, counts, and the probabilities `[mean, count]`."""
    means, counts = np.geomspace(200, 1e-6, 200), np.arange(300.0)
    logarithms = np.log(means)[:, None] * counts - means[:, None]
    return means, counts, np.exp(logarithms - scipy.special.gammaln(counts + 1))


def _compute_poisson_root_factor(mean_counts: Floats) -> Floats:
    """Returns `E[sqrt(n)] / sqrt(E[n])` for a Poisson count `n`."""
    means, counts, probabilities = _tabulate_poisson()
    factors = probabilities @ np.sqrt(counts) / np.sqrt(means)
    tabulated = np.interp(mean_counts, means[::-1], factors[::-1])
    return np.where(mean_counts < 50, tabulated, 1 - 1 / (8 * np.maximum(mean_counts, 50)))


@functools.cache
def _tabulate_ratio_correction() -> tuple[Floats, Floats]:
    """Returns the ratio's linearized variance `1 / (8 * mean)`, and its correction factor."""
    means, counts, probabilities = _tabulate_poisson()
    squares = Estimator.RATIO.compute_signal(np.stack(np.meshgrid(counts, counts), axis=-1)) ** 2
    return 1 / (8 * means), 8 * means * np.sum(probabilities @ squares * probabilities, axis=1)
