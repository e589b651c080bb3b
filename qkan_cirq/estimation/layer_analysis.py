"""One forward pass on expected counts, which finds each layer's circuits and signals."""

import collections
import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import final

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CountsBatch
from qkan_cirq.backends.simulator import SimulatorBackend
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.layer_plan import LayerPlan, TemplateBinding
from qkan_cirq.encodings.base import Terms
from qkan_cirq.estimation import signal_models, time_budget
from qkan_cirq.estimation.error_forecast import ErrorForecast
from qkan_cirq.estimation.input_sample import InputSample, select_evenly
from qkan_cirq.estimation.run_cost import TemplateFractions
from qkan_cirq.estimation.signal_models import LayerSignals, PooledCalibration
from qkan_cirq.estimation.time_budget import ForecastMethod
from qkan_cirq.execution.decoding import (
    CalibratedDecoders,
    GroupSpec,
    LayerSpec,
    decode_layer_counts,
    gather_terms,
)
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.execution.requests import build_layer_request
from qkan_cirq.mitigation.paired_response import PairedResponseCorrection
from qkan_cirq.model.forward import MeasuredValues, run_forward_pass
from qkan_cirq.readouts.decoder import Decoder

# Large enough that every estimator's variance is inversely proportional to the shots.
_REFERENCE_SHOTS = 10**6


@final
@attrs.frozen(kw_only=True, eq=False)
class NetworkAnalysis:
    """The circuits of a scheme, and the forecast of its error.

    Attributes:
        templates: For each layer; empty if it has no executions.
        method: The least accurate of the layers' methods.
        forecast: `None` if the method is `UNAVAILABLE`.
        notes: Calibrations that cannot be applied.
    """

    templates: list[TemplateFractions]
    method: ForecastMethod
    forecast: ErrorForecast | None
    notes: list[str]


def analyze_network(
    plan: NetworkPlan,
    sample: InputSample,
    method: ForecastMethod | None = None,
    *,
    is_extended: bool = False,
) -> NetworkAnalysis:
    """By default, each layer uses the most accurate method within the time budget.

    `is_extended` allows more time for wide registers, and for a classical sign.

    Raises:
        DoesNotFitError: A layer does not fit the device.
    """
    methods = [method or time_budget.select_method(layer, sample) for layer in plan.layers]
    small_sample_sizes = {
        index: time_budget.list_small_sample_sizes(layer, len(plan.calibration_shots))
        for index, layer in enumerate(plan.layers)
        if methods[index] is ForecastMethod.UNAVAILABLE
    }
    if not all(is_extended and sizes for sizes in small_sample_sizes.values()):
        # Only the templates are needed.
        methods, small_sample_sizes = [ForecastMethod.UNAVAILABLE] * len(methods), {}
    simulated = [
        p for p, m in zip(plan.layers, methods, strict=True) if m is ForecastMethod.SIMULATED
    ]
    is_reference = plan.config.scheme.readout.classical_sign and not is_extended
    sample = sample.subsample_rows(time_budget.get_max_row_count(simulated, sample, is_reference))
    analyzer = _LayerAnalyzer(plan, methods, small_sample_sizes)
    layers = run_forward_pass(sample.network.coefficients, sample.inputs, analyzer.analyze_layer)
    method = max(analyzer.methods, key=list(ForecastMethod).index)
    forecast = ErrorForecast(plan, sample, layers, analyzer.pooled_calibration)
    return NetworkAnalysis(
        templates=analyzer.templates,
        method=method,
        forecast=None if method is ForecastMethod.UNAVAILABLE else forecast,
        notes=list(dict.fromkeys(analyzer.notes)),
    )


class _LayerAnalyzer:
    """Its methods return signals `[quantity, row, term]`, as `decode_signals` orders them."""

    def __init__(
        self,
        plan: NetworkPlan,
        methods: list[ForecastMethod],
        small_sample_sizes: Mapping[int, list[int]],
    ) -> None:
        # One entry for each term suffices for any packing of the terms.
        shots = [np.full(layer.encoding.term_count, _REFERENCE_SHOTS) for layer in plan.layers]
        self._plan, self.methods = attrs.evolve(plan, shots=shots), methods
        self._small_sample_sizes = small_sample_sizes
        self._backend = SimulatorBackend("exact", sample=False)
        self._is_pooled = PairedResponseCorrection() in plan.config.mitigation
        self._decoders: CalibratedDecoders = {}
        self.templates: list[TemplateFractions] = []
        self.notes: list[str] = []
        self.pooled_calibration: PooledCalibration | None = None

    def analyze_layer(self, index: int, coefficients: Floats, inputs: Floats) -> LayerSignals:
        layer, method = self._plan.layers[index], self.methods[index]
        encoding, readout = layer.encoding, layer.encoding.readout
        terms, shape = encoding.terms(coefficients, inputs), (len(inputs), encoding.term_count)
        overlaps = readout.compute_exact_overlaps(terms.a, terms.b).reshape(shape)
        ideal = readout.estimator.compute_ideal_signal(overlaps)
        spec = LayerSpec(
            groups=[],
            factors=terms.factors.reshape(shape),
            offsets=terms.offsets.reshape(shape),
            node_indices=encoding.node_indices,
            constants=encoding.compute_constants(coefficients),
            mitigation=self._plan.config.mitigation,
        )
        self.templates.append(
            {layer.get_templates(size)[0]: 1.0 for size in layer.execution_counts_by_size}
        )
        if not layer.execution_count:
            signals = np.zeros((4, *shape))
        elif method is ForecastMethod.SIMULATED:
            signals = self._simulate_signals(index, layer, coefficients, inputs)
        elif method is ForecastMethod.EXTRAPOLATED:
            subset, rows = _truncate_plan(layer, method, len(inputs))
            known = self._simulate_signals(index, subset, coefficients, inputs[rows])
            signals = signal_models.extrapolate_signals(
                known.reshape(4, -1), ideal[rows, : known.shape[2]].ravel(), ideal
            )
        elif (sampled := self._sample_signals(index, coefficients, inputs, ideal)) is not None:
            signals, self.methods[index] = sampled, ForecastMethod.EXTRAPOLATED
        else:
            if time_budget.estimate_fit_seconds(layer):
                subset, rows = _truncate_plan(layer, method, len(inputs))
                bindings = subset.jobs(encoding.terms(coefficients, inputs[rows]))
                self._count_templates((each.template, len(each.angles)) for each in bindings)
            signals = self._compute_ideal_signals(layer, spec, overlaps.ravel())
        return LayerSignals(
            plan=layer,
            spec=spec,
            signal=MeasuredValues(*signals[:2]),
            calibration_errors=signals[2:] if signals[2:].any() else None,
        )

    def _simulate_signals(
        self, index: int, layer: LayerPlan, coefficients: Floats, inputs: Floats
    ) -> Floats:
        template, *alternatives = layer.get_templates()
        if not (alternatives or self._is_pooled) and template.repeated_unit is not template:
            layer = attrs.evolve(layer, max_register_count=1)  # One calibration serves them all.
        layers = (*self._plan.layers[:index], layer, *self._plan.layers[index + 1 :])
        plan = attrs.evolve(self._plan, layers=layers)
        batch, spec = build_layer_request(plan, index, coefficients, inputs, self._decoders)
        if alternatives:
            self._count_templates(
                (g.template, len(g.angles)) for g in batch if not g.is_calibration
            )
        signals = self._decode_signals(spec, list(map(self._backend.simulate_group, batch)))
        return signals[..., : sum(map(math.prod, layer.execution_counts_by_size.items()))]

    def _sample_signals(
        self, index: int, coefficients: Floats, inputs: Floats, ideal: Floats
    ) -> Floats | None:
        """Simulates the terms at quantiles of `ideal[row, term]`; `None` if too few can run."""
        layer, known, known_ideal = self._plan.layers[index], np.empty((4, 0)), np.empty(0)
        for size in self._small_sample_sizes.get(index, ()):
            selected = np.argsort(ideal, axis=None)[select_evenly(ideal.size, size)]
            rows, terms = np.divmod(selected, ideal.shape[1])
            fields = attrs.asdict(layer, recurse=False)
            subset = _TruncatedPlan(**fields, max_term_count=1, first_term_indices=terms)
            signals = self._simulate_signals(index, subset, coefficients, inputs[rows])
            known = np.hstack([known, signals[..., 0]])
            known_ideal = np.append(known_ideal, ideal[rows, terms])
            if size >= ideal.size or signal_models.is_sample_sufficient(known[0], known_ideal):
                return signal_models.extrapolate_signals(known, known_ideal, ideal)
        return None

    def _compute_ideal_signals(self, layer: LayerPlan, spec: LayerSpec, overlaps: Floats) -> Floats:
        """Needs neither angles nor an engine."""
        estimator, key = layer.encoding.readout.estimator, object()
        shots = self._plan.calibration_shots
        decoder = Decoder(estimator=estimator, measured_width=1 + estimator.has_two_outcomes)
        groups = [GroupSpec(key, decoder, term_indices=np.arange(len(overlaps))[:, None])]
        counts = [signal_models.compute_ideal_counts(estimator, overlaps, _REFERENCE_SHOTS)]
        closed_form = layer.get_templates()[-1].repeated_unit
        for stage in spec.mitigation:
            if circuits := stage.build_calibration(layer.encoding, closed_form, len(shots)):
                references = circuits.overlaps
                groups.append(GroupSpec(key, decoder, reference_overlaps=references))
                counts.append(signal_models.compute_ideal_counts(estimator, references, shots))
        return self._decode_signals(attrs.evolve(spec, groups=groups), counts)

    def _decode_signals(self, spec: LayerSpec, counts: CountsBatch) -> Floats:
        shots = self._plan.calibration_shots.sum(dtype=float)
        no_rows = attrs.evolve(spec, factors=spec.factors[:0], offsets=spec.offsets[:0])
        for group, results in zip(spec.groups, counts, strict=True):
            if group.reference_overlaps is None:
                continue
            calibration = attrs.evolve(no_rows, groups=[group])
            estimate = decode_layer_counts(calibration, [results], self._decoders)
            self._decoders, self.notes = estimate.decoders, self.notes + estimate.notes
            if self._is_pooled:
                value, variance = group.decoder.estimate_reference_signal(
                    group.pool_twirls(results)
                )
                signal = MeasuredValues(value, variance * shots)
                self.pooled_calibration = PooledCalibration(
                    group.reference_overlaps, signal, group.decoder.response
                )
        decode = functools.partial(signal_models.decode_signals, calibration_shots=shots)
        return gather_terms(spec, counts, self._decoders, decode, quantity_count=4)

    def _count_templates(self, execution_counts: Iterable[tuple[CircuitTemplate, int]]) -> None:
        counts, totals = dict(execution_counts), collections.Counter[int]()
        for template, count in counts.items():
            totals[template.register_count] += count
        self.templates[-1] = {t: count / totals[t.register_count] for t, count in counts.items()}


@attrs.frozen(kw_only=True, eq=False)
class _TruncatedPlan(LayerPlan):
    """Runs only the leading terms of each row, on at least one execution of each size."""

    max_term_count: float
    first_term_indices: NDArray[np.intp] | None = None  # `[row]`, the term that moves to the front.

    def jobs(self, terms: Terms) -> Iterator[TemplateBinding]:
        if self.first_term_indices is not None:
            order = np.arange(len(terms.b))
            order[:: self.encoding.term_count] += self.first_term_indices
            a = None if terms.a is None else terms.a[order]
            terms = attrs.evolve(terms, a=a, b=terms.b[order])
        return super().jobs(terms)

    @property
    def execution_counts_by_size(self) -> dict[int, int]:
        counts = super().execution_counts_by_size
        return {size: min(n, math.ceil(self.max_term_count / size)) for size, n in counts.items()}


def _truncate_plan(
    layer: LayerPlan, method: ForecastMethod, row_count: int
) -> tuple[LayerPlan, NDArray[np.intp]]:
    """Returns the plan and the row indices that fit the time budget."""
    limit = time_budget.get_max_term_count(layer, method)
    rows = select_evenly(row_count, math.ceil(limit / layer.encoding.term_count))
    return _TruncatedPlan(**attrs.asdict(layer, recurse=False), max_term_count=limit), rows
