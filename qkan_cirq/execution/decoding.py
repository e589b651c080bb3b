"""Decodes one layer's counts into node sums. It has no access to circuits or encoded vectors."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CountsBatch
from qkan_cirq.execution.usage import Usage
from qkan_cirq.mitigation.pipeline import Mitigation
from qkan_cirq.model.forward import MeasuredValues
from qkan_cirq.readouts.decoder import Decoder, RegisterCounts

type CalibratedDecoders = Mapping[Hashable, Decoder]


class GroupSpec(NamedTuple):
    """The meaning of one circuit group's counts.

    Attributes:
        key: Equal for all groups that share their gates, and therefore their calibration.
        decoder: Before calibration.
        term_indices: For data circuits, `[execution, register]` into the flat `[row, term]`.
        reference_overlaps: For calibration circuits, `[execution]`.
        twirl_indices: If the template is twirled, `[circuit]`. Each 0 starts an execution.
    """

    key: Hashable
    decoder: Decoder
    term_indices: NDArray[np.intp] | None = None
    reference_overlaps: Floats | None = None
    twirl_indices: NDArray[np.intp] | None = None

    def pool_twirls(self, results: RegisterCounts) -> RegisterCounts:
        """Joins each execution's circuits, so that nonlinear estimators see their average."""
        if self.twirl_indices is None or self.decoder.readout_flips is None:
            return results
        executions = np.cumsum(self.twirl_indices == 0) - 1
        register_count, _, outcome_count = results.counts.shape
        shape = register_count, executions[-1] + 1, len(self.decoder.readout_flips), outcome_count
        counts = np.zeros(shape)
        counts[:, executions, self.twirl_indices] = results.counts
        if not results.shots.any():
            counts /= shape[2]
        shots = np.add.reduceat(results.shots, np.flatnonzero(self.twirl_indices == 0))
        return RegisterCounts(counts.reshape(*shape[:2], -1), shots)


@attrs.frozen(kw_only=True, eq=False)
class LayerSpec:
    """A node's sum is its constant plus `factor * overlap - offset` for each of its terms.

    Attributes:
        factors: `[row, term]`.
        offsets: `[row, term]`.
        node_indices: `[term]`.
        constants: `[node]`.
    """

    groups: Sequence[GroupSpec]
    factors: Floats
    offsets: Floats
    node_indices: NDArray[np.intp]
    constants: Floats
    mitigation: Mitigation

    def sum_by_node(self, values: Floats) -> Floats:
        """Reduces `[row, term]` to `[row, node]`."""
        shape = len(values), len(self.constants)
        cells = np.arange(shape[0])[:, None] * shape[1] + self.node_indices
        return np.bincount(cells.ravel(), values.ravel(), shape[0] * shape[1]).reshape(shape)

    def compute_sums(self, overlaps: MeasuredValues) -> MeasuredValues:
        """Maps overlaps `[row, term]` to sums `[row, node]`."""
        with np.errstate(over="ignore"):
            variance = (self.factors * np.sqrt(overlaps.variance)) ** 2
        value = self.sum_by_node(self.factors * overlaps.value - self.offsets) + self.constants
        return MeasuredValues(value, self.sum_by_node(variance).astype(float, copy=False))


@attrs.frozen(kw_only=True, eq=False)
class LayerEstimate:
    """The result of one request.

    Attributes:
        sums: `[row, node]`.
        decoders: Those that were provided, and those that this request calibrated.
        notes: Calibrations that could not be applied.
    """

    sums: MeasuredValues
    decoders: CalibratedDecoders
    data_usage: Usage
    calibration_usage: Usage
    notes: list[str]


def decode_layer_counts(
    spec: LayerSpec, counts: CountsBatch, decoders: CalibratedDecoders
) -> LayerEstimate:
    """Fits the calibration groups, then decodes the data groups.

    Args:
        spec: Of the request that produced `counts`.
        counts: One entry for each of `spec.groups`.
        decoders: From earlier requests, by group key.
    """
    calibrated, notes = dict(decoders), []
    data_usage = calibration_usage = Usage()
    for group, results in zip(spec.groups, counts, strict=True):
        usage = Usage(len(results.shots), sum(results.shots.tolist()))
        if group.reference_overlaps is None:
            data_usage += usage
            continue
        calibration_usage += usage
        decoder, pooled = group.decoder, group.pool_twirls(results)
        for stage in spec.mitigation:
            decoder, stage_notes = stage.fit_decoder(decoder, group.reference_overlaps, pooled)
            notes += stage_notes
        calibrated[group.key] = decoder
    overlaps = gather_terms(spec, counts, calibrated, Decoder.estimate_overlaps)
    return LayerEstimate(
        sums=spec.compute_sums(MeasuredValues(*overlaps)),
        decoders=calibrated,
        data_usage=data_usage,
        calibration_usage=calibration_usage,
        notes=notes,
    )


def gather_terms(
    spec: LayerSpec,
    counts: CountsBatch,
    decoders: CalibratedDecoders,
    estimate: Callable[[Decoder, RegisterCounts], Sequence[Floats]],
    quantity_count: int = 2,
) -> Floats:
    """Returns `[quantity, row, term]`, from `estimate`'s `[quantity, register, circuit]`."""
    values = np.empty((quantity_count, spec.factors.size))
    for group, results in zip(spec.groups, counts, strict=True):
        if group.term_indices is not None:
            decoder = decoders.get(group.key, group.decoder)
            values[:, group.term_indices.T] = estimate(decoder, group.pool_twirls(results))
    return values.reshape(quantity_count, *spec.factors.shape)
