"""Sends layer requests to a backend, and keeps calibration and usage between them."""

import logging

import numpy as np

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import Backend, CountsBatch
from qkan_cirq.execution.decoding import CalibratedDecoders, decode_layer_counts
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.execution.requests import LayerRequest, build_layer_request
from qkan_cirq.execution.usage import Usage
from qkan_cirq.model.forward import MeasuredValues

_logger = logging.getLogger(__name__)


class Executor:
    """Measures node sums. Each template is calibrated once, when it is first used.

    Attributes:
        plan: May be replaced by a plan of the same config, when the weights change.
        decoders: By template, those that have been calibrated.
        notes: Calibrations that could not be applied.
    """

    def __init__(self, plan: NetworkPlan, backend: Backend) -> None:
        if not isinstance(backend, Backend):
            raise InputError(
                f"`backend` must be a Backend, got {type(backend).__name__}. Wrap a sampler in "
                "CirqBackend(sampler) or QiskitBackend(sampler)."
            )
        # A later layer that cannot run is rejected before an earlier one incurs any cost.
        plan.validate_sizes(backend)
        for layer, shots in zip(plan.layers, plan.shots, strict=True):
            if len(shots):
                backend.validate_template(layer.get_templates()[0], int(shots.min()))
        self.plan = plan
        self.backend = backend
        self.decoders: CalibratedDecoders = {}
        self.data_usage = self.calibration_usage = Usage()
        self.notes: list[str] = []

    def measure_layer(
        self, layer_index: int, coefficients: Floats, inputs: Floats
    ) -> MeasuredValues:
        """The layer evaluator for `run_forward_pass`: returns sums `[row, node]`."""
        _logger.debug("Measuring layer %d on %d rows.", layer_index, len(inputs))
        sums = np.empty((2, len(inputs), len(coefficients)))
        for rows in self.plan.layers[layer_index].split_rows(len(inputs)):
            request = self.build_request(layer_index, coefficients, inputs[rows])
            sums[:, rows], _ = self.run_request(request)
        return MeasuredValues(*sums)

    def build_request(self, layer_index: int, coefficients: Floats, inputs: Floats) -> LayerRequest:
        return build_layer_request(self.plan, layer_index, coefficients, inputs, self.decoders)

    def run_request(self, request: LayerRequest) -> tuple[MeasuredValues, CountsBatch]:
        """Returns the sums `[row, node]`, and the counts from which they were decoded."""
        counts = self.backend.fetch_counts(self.backend.submit_batch(request.batch))
        estimate = decode_layer_counts(request.spec, counts, self.decoders)
        self.decoders = estimate.decoders
        self.data_usage += estimate.data_usage
        self.calibration_usage += estimate.calibration_usage
        self.notes += estimate.notes
        return estimate.sums, counts
