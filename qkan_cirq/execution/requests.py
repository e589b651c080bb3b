"""Builds the circuits that measure one layer. It runs nothing."""

import functools
from collections.abc import Container, Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import CircuitBatch, CircuitGroup
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.transformed_template import split_shots
from qkan_cirq.execution.decoding import GroupSpec, LayerSpec
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.mitigation.pipeline import Mitigation
from qkan_cirq.readouts.decoder import Decoder


class LayerRequest(NamedTuple):
    """The circuits for a backend, and what decoding needs. `spec.groups` parallels `batch`."""

    batch: CircuitBatch
    spec: LayerSpec


def build_layer_request(
    plan: NetworkPlan,
    layer_index: int,
    coefficients: Floats,
    inputs: Floats,
    calibrated: Container[Hashable] = (),
    angle_shift: Floats | None = None,
) -> LayerRequest:
    """Encodes `coefficients[node, input, k]` and `inputs[row, input]`.

    Each template that is not in `calibrated` is preceded by its calibration circuits.
    `angle_shift[angle]` is added to the preparation angles of each register of the data circuits.
    """
    layer, mitigation = plan.layers[layer_index], plan.config.mitigation
    encoding, calibration_shots = layer.encoding, plan.calibration_shots
    terms = encoding.terms(coefficients, inputs)
    batch, groups = [], []

    def add_group(
        template: CircuitTemplate, angles: Floats, shots: NDArray[np.int64], group: GroupSpec
    ) -> None:
        if template.readout_flips is not None:
            min_shots = plan.config.device.service.min_shots
            executions, twirls, shots = split_shots(shots, len(template.readout_flips), min_shots)
            angles = template.expand_angles(angles)[executions, twirls]
            group = group._replace(twirl_indices=twirls)
        is_calibration = group.term_indices is None
        batch.append(
            CircuitGroup(
                template=template, angles=angles, shots=shots, is_calibration=is_calibration
            )
        )
        groups.append(group)

    for binding in layer.jobs(terms):
        template, decoder = binding.template, build_decoder(binding.template, mitigation)
        for stage in () if template in calibrated else mitigation:
            if circuits := stage.build_calibration(encoding, template, len(calibration_shots)):
                group = GroupSpec(template, decoder, reference_overlaps=circuits.overlaps)
                add_group(template, circuits.angles, calibration_shots, group)
        _, execution_indices = layer.locate_terms(binding.term_indices[:, 0])
        angles = binding.angles
        if angle_shift is not None:
            angles = angles + np.tile(angle_shift, template.register_count)
        group = GroupSpec(template, decoder, term_indices=binding.term_indices)
        add_group(template, angles, plan.shots[layer_index][execution_indices], group)
    spec = LayerSpec(
        groups=groups,
        factors=np.reshape(terms.factors, (len(inputs), encoding.term_count)),
        offsets=np.reshape(terms.offsets, (len(inputs), encoding.term_count)),
        node_indices=encoding.node_indices,
        constants=encoding.compute_constants(coefficients),
        mitigation=mitigation,
    )
    return LayerRequest(batch, spec)


@functools.lru_cache(maxsize=256)
def build_decoder(template: CircuitTemplate, mitigation: Mitigation) -> Decoder:
    """Returns the template's decoder before calibration."""
    readout = template.readout
    decoder = Decoder(
        estimator=readout.estimator,
        measured_width=readout.measured_width,
        readout_flips=template.readout_flips,
    )
    for stage in mitigation:
        decoder = stage.configure_decoder(decoder, template)
    return decoder
