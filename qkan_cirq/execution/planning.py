"""Everything that is decided before any row is measured: encodings, circuits and shots."""

import itertools
from collections.abc import Sequence
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import WidthLimited
from qkan_cirq.circuits.chip_filling import fill_chip
from qkan_cirq.circuits.circuit_template import validate_size
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.encodings.balanced import BalancedEncoding
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.encodings.merged import MergedEncoding
from qkan_cirq.encodings.per_edge import PerEdgeEncoding
from qkan_cirq.encodings.rotation import RotationEncoding
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.sensitivity_profile import SensitivityProfile
from qkan_cirq.execution.shot_allocation import LayerShots, allocate_shots, expand_shots
from qkan_cirq.mitigation.base import Workload
from qkan_cirq.model.sparsity import Masks, remove_dead_edges
from qkan_cirq.scheme import BASELINE_NOTE, CLASSICAL_SIGN_NOTE, Readout, Scheme, Strategy
from qkan_cirq.state_preparation.candidates import MAX_FITTED_WIDTH
from resource_estimator.devices.registry import DeviceSpec

_SLOT_ENCODINGS: dict[Strategy, type[BalancedEncoding | RotationEncoding]] = {
    Strategy.BALANCED: BalancedEncoding,
    Strategy.ROTATION: RotationEncoding,
}


class Weights(Protocol):
    """A `Network`, or the weights of one during training."""

    @property
    def coefficients(self) -> Sequence[Floats]: ...

    @property
    def scale(self) -> Floats: ...


@attrs.frozen(kw_only=True, eq=False)
class NetworkPlan:
    """How a network is measured.

    Attributes:
        shots: For each layer, the shots `[execution]` of one row.
        row_count: The number of rows over which calibration is amortized.
    """

    config: ExecutionConfig
    layers: tuple[LayerPlan, ...]
    shots: LayerShots
    row_count: int

    @property
    def execution_count(self) -> int:
        """The number of executions for one row."""
        return sum(layer.execution_count for layer in self.layers)

    @property
    def calibration_shots(self) -> NDArray[np.int64]:
        """`[circuit]`, for each template; empty if no stage has calibration circuits."""
        min_shots = self.config.device.service.min_shots or 1
        workload = Workload(self.layers, self.shots, self.row_count, min_shots)
        by_stage = (stage.compute_calibration_shots(workload) for stage in self.config.mitigation)
        return max(by_stage, key=len, default=np.zeros(0, dtype=np.int64))

    @property
    def notes(self) -> list[str]:
        """What the scheme does not measure, and what was assumed about the device."""
        notes = [CLASSICAL_SIGN_NOTE] if self.config.scheme.readout.classical_sign else []
        notes += [BASELINE_NOTE] if self.config.scheme.strategy.is_baseline else []
        widths = [p.encoding.readout.state_width for p in self.layers if p.has_preparation_fallback]
        if widths:
            notes.append(
                f"Compact preparation is fitted up to {MAX_FITTED_WIDTH} qubits. Wider states, "
                f"here up to {max(widths)}, use Möttönen's."
            )
        return [*notes, *self.config.device.notes]

    def validate_sizes(self, backend: object = None) -> None:
        """Rejects a layer that is too wide for the device or `backend`, and compiles nothing."""
        for layer, shots in zip(self.layers, self.shots, strict=True):
            if len(shots):
                readout = layer.encoding.readout
                validate_size(readout, layer.device, layer.register_count)
                if isinstance(backend, WidthLimited):
                    backend.validate_width(readout.width, layer.device, int(shots.min()))


def plan_network(
    weights: Weights, config: ExecutionConfig, row_count: int = 1, masks: Masks | None = None
) -> NetworkPlan:
    """Plans from the weights and the device alone. `row_count` affects only calibration shots.

    `masks` marks the coefficients that may be nonzero; by default, those that are.
    """
    profile = SensitivityProfile(weights.coefficients, weights.scale)
    if masks is None:
        masks = [(layer != 0) | (not config.skips_zeros) for layer in weights.coefficients]
    layers = _plan_layers(profile, masks, config)
    execution_counts = [layer.execution_count for layer in layers]
    if config.shots_per_row is None:
        shots = expand_shots(config.shots or (), execution_counts)
    else:
        variances = [profile.estimate_variance(i, layer.encoding) for i, layer in enumerate(layers)]
        min_shots = config.device.service.min_shots or 1
        shots = allocate_shots(config.shots_per_row, variances, execution_counts, min_shots)
    return NetworkPlan(config=config, layers=layers, shots=shots, row_count=row_count)


def plan_layers(
    shape: Sequence[int], degree: int, scheme: Scheme, device: DeviceSpec, mitigate: bool = False
) -> list[LayerPlan]:
    """Plans the circuits of each layer of a network; for `balanced`, one with equal weights.

    Args:
        shape: The input count, then the node count of each layer.
        degree: The Chebyshev degree of every edge.
        scheme: The choice of circuits.
        device: A name, a file or a `Device`; `None` is all-to-all and noiseless.
        mitigate: As for `simulate`.

    Returns:
        A plan for each layer. `plan.encoding.terms(coefficients, inputs)` encodes rows, and
        `plan.jobs(terms)` yields their templates and angles.
    """
    config = ExecutionConfig.from_options(device=device, scheme=scheme, mitigate=mitigate)
    coefficients = [
        np.broadcast_to(1 / (fan_in * (degree + 1)), (node_count, fan_in, degree + 1))
        for fan_in, node_count in itertools.pairwise(shape)
    ]
    profile = SensitivityProfile(coefficients, np.ones(shape[-1]))
    return list(_plan_layers(profile, [layer != 0 for layer in coefficients], config))


def _plan_layers(
    profile: SensitivityProfile, masks: Masks, config: ExecutionConfig
) -> tuple[LayerPlan, ...]:
    # The paper's circuits for a dense network also measure the constant edges of degree 0.
    if not all(mask.all() for mask in masks):
        masks = remove_dead_edges(masks)
    return tuple(_plan_layer(profile, index, mask, config) for index, mask in enumerate(masks))


def _plan_layer(
    profile: SensitivityProfile, index: int, mask: NDArray[np.bool_], config: ExecutionConfig
) -> LayerPlan:
    scheme, coefficients = config.scheme, profile.coefficients[index]
    if scheme.readout is Readout.OFFSET:  # Its offset goes into the T_0 entry of each edge.
        mask = np.broadcast_to(mask.any(axis=2, keepdims=True), mask.shape)
    node_count, fan_in, order_count = coefficients.shape
    register_count = scheme.pack or 1
    encoding: Encoding
    common: dict[str, Any] = {
        "fan_in": fan_in,
        "node_count": node_count,
        "degree": order_count - 1,
        "mask": mask,
        "readout_kind": scheme.readout,
        "has_classical_sign": scheme.readout.classical_sign,
    }
    match scheme.strategy:
        case Strategy.MERGED:
            encoding = MergedEncoding(**common, max_edge_count=scheme.group or fan_in)
        case Strategy.SEQUENTIAL:
            encoding = PerEdgeEncoding(**common)
        case Strategy.PARALLEL:
            encoding, register_count = PerEdgeEncoding(**common), node_count * fan_in
        case _:
            encoding_type = _SLOT_ENCODINGS[scheme.strategy]
            register_count = (
                scheme.pack
                or fill_chip(encoding_type.READOUT, scheme.prep, config.device).register_count
            )
            encoding = encoding_type.from_weights(
                coefficients,
                mask,
                *profile.summarize_layer(index),
                register_count,
            )
    for stage in config.mitigation:
        encoding = stage.transform_encoding(encoding)
    return LayerPlan(
        encoding=encoding,
        prep=scheme.prep,
        device=config.device,
        max_register_count=register_count,
        transforms=config.transforms,
    )
