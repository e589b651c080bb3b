"""Stages that change how outcomes are weighted."""

import attrs
import numpy as np

from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.mitigation.base import MitigationStage
from qkan_cirq.readouts.decoder import Decoder
from qkan_cirq.readouts.estimators import Estimator


@attrs.frozen
class ReadoutCorrection(MitigationStage):
    """Inverts the readout errors that the device reports."""

    def configure_decoder(self, decoder: Decoder, template: CircuitTemplate) -> Decoder:
        calibration = template.device.calibration
        errors = [
            [calibration.qubit(qubit).readout_error for qubit in qubits]
            for qubits in template.measured_qubits
        ]
        return attrs.evolve(decoder, readout_errors=np.array(errors, dtype=float))


@attrs.frozen
class LinearEstimation(MitigationStage):
    """Replaces the ratio estimator, whose response to noise is a curve that no line inverts."""

    def configure_decoder(self, decoder: Decoder, template: CircuitTemplate) -> Decoder:
        is_ratio = decoder.estimator is Estimator.RATIO
        return attrs.evolve(decoder, estimator=Estimator.DIFFERENCE) if is_ratio else decoder
