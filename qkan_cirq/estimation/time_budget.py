"""Limits on simulation and fitting, so that an estimate takes seconds.

Durations are modeled, not measured, so results do not depend on the machine.
"""

import enum
import itertools
import math
from collections.abc import Sequence

from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.estimation.input_sample import InputSample

_TARGET_SECONDS_PER_SCHEME = 0.4
_REFERENCE_TIME_FRACTION = 0.3
_MAX_SECONDS_PER_LAYER = 4.0
# For the wide registers of a strategy that the caller has selected.
_EXTENDED_SECONDS_PER_LAYER = 16.0
_MIN_SAMPLE_SIZE = 32

_SECONDS_PER_TERM = 2e-6
_SECONDS_PER_DENSITY_ENTRY_AND_GATE = 2e-10
_FIT_SECONDS_PER_SQUARED_AMPLITUDE = 1e-6


class ForecastMethod(enum.StrEnum):
    """The source of a layer's signals, in order of decreasing accuracy. Reports show the values."""

    NOISELESS = "noiseless"
    SIMULATED = "simulated"
    EXTRAPOLATED = "extrapolated"  # From a simulation of a subset of the executions.
    UNAVAILABLE = "unavailable"  # The registers are too wide to simulate enough circuits.


def select_method(layer: LayerPlan, sample: InputSample) -> ForecastMethod:
    """`UNAVAILABLE` if no full sample fits; `list_small_sample_sizes` may still offer one."""
    if layer.device.calibration.is_noiseless or not layer.execution_count:
        return ForecastMethod.NOISELESS
    max_term_count = _MAX_SECONDS_PER_LAYER / _estimate_term_seconds(layer)
    if layer.encoding.term_count * _get_min_row_count(sample) <= max_term_count:
        return ForecastMethod.SIMULATED
    if max(_MIN_SAMPLE_SIZE, layer.register_count) <= max_term_count:
        return ForecastMethod.EXTRAPOLATED
    return ForecastMethod.UNAVAILABLE


def list_small_sample_sizes(layer: LayerPlan, calibration_circuit_count: int) -> list[int]:
    """Returns the term counts of successive samples, which fit the extended time limit."""
    if calibration_circuit_count and layer.encoding.term_count > layer.encoding.node_count:
        return []  # The residuals of a node's terms can cancel, which single terms do not show.
    seconds = _estimate_term_seconds(layer)
    max_count = _EXTENDED_SECONDS_PER_LAYER / seconds - calibration_circuit_count
    # Calibration leaves only residuals, which need a full sample.
    sizes = [_MIN_SAMPLE_SIZE] if calibration_circuit_count else [4, 8, 16]
    totals = zip(sizes, itertools.accumulate(sizes), strict=True)
    return [size for size, total in totals if total <= max_count and layer.register_count == 1]


def estimate_fit_seconds(layer: LayerPlan) -> float:
    """Returns the time to fit one term; 0 if its angles have a closed form."""
    if not layer.execution_count or len(layer.get_templates()) == 1:
        return 0.0
    readout = layer.encoding.readout
    return readout.state_count * 4**readout.state_width * _FIT_SECONDS_PER_SQUARED_AMPLITUDE


def is_worth_fitting(layers: Sequence[LayerPlan]) -> bool:
    """Whether compact preparation shortens the widest state, within each layer's time limit."""
    widest = max(layers, key=lambda p: (p.execution_count > 0, p.encoding.readout.state_width))
    seconds = max(estimate_fit_seconds(layer) * layer.register_count for layer in layers)
    return seconds <= _MAX_SECONDS_PER_LAYER and estimate_fit_seconds(widest) > 0


def get_max_row_count(
    simulated_layers: Sequence[LayerPlan], sample: InputSample, is_reference: bool
) -> int:
    """A reference scheme, which is listed but never recommended, gets less time."""
    seconds = sum(_estimate_term_seconds(p) * p.encoding.term_count for p in simulated_layers)
    if not seconds:
        return len(sample.inputs)
    target_seconds = _TARGET_SECONDS_PER_SCHEME * (_REFERENCE_TIME_FRACTION if is_reference else 1)
    return max(_get_min_row_count(sample), int(target_seconds / seconds))


def get_max_term_count(layer: LayerPlan, method: ForecastMethod) -> float:
    """Returns the number of terms to simulate if extrapolating, and otherwise to fit."""
    if method is ForecastMethod.EXTRAPOLATED:
        return max(_MIN_SAMPLE_SIZE, _TARGET_SECONDS_PER_SCHEME / _estimate_term_seconds(layer))
    return _TARGET_SECONDS_PER_SCHEME / estimate_fit_seconds(layer)


def _estimate_term_seconds(layer: LayerPlan) -> float:
    resources, count = layer.get_templates()[0].resources, layer.register_count
    operation_count = 4 ** (resources.qubits / count) * (resources.two_qubit_gates / count + 1)
    simulation_seconds = operation_count * _SECONDS_PER_DENSITY_ENTRY_AND_GATE
    seconds = _SECONDS_PER_TERM + simulation_seconds + estimate_fit_seconds(layer)
    return seconds * layer.transforms.twirl_count


def _get_min_row_count(sample: InputSample) -> int:
    if sample.is_for_agreement:  # Only the few rows near a class boundary count.
        return len(sample.inputs)
    return min(len(sample.inputs), math.ceil(_MIN_SAMPLE_SIZE / sample.network.shape[-1]))
