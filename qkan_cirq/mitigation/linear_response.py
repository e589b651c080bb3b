"""Inversion of the gain and bias that calibration circuits measure."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.mitigation.base import CalibrationCircuits, MitigationStage, Workload
from qkan_cirq.model.forward import MeasuredValues
from qkan_cirq.readouts.decoder import Decoder, LinearResponse, RegisterCounts

CALIBRATION_CIRCUIT_COUNT = 32
# Division by a smaller gain amplifies noise and recovers no signal.
MIN_GAIN = 0.02


@attrs.frozen
class LinearResponseCorrection(MitigationStage):
    """Fits each register's response by least squares."""

    REMEDY: ClassVar[str] = "Use more shots, compact preparation or a smaller group."

    def compute_calibration_shots(self, workload: Workload) -> NDArray[np.int64]:
        max_shots = np.concatenate(workload.layer_shots).max(initial=0)
        return np.full(CALIBRATION_CIRCUIT_COUNT, max_shots)

    def build_calibration(
        self, encoding: Encoding, template: CircuitTemplate, circuit_count: int
    ) -> CalibrationCircuits | None:
        rng = np.random.default_rng(0)
        angles, overlaps = draw_references(encoding, template, circuit_count, rng)
        return CalibrationCircuits(np.tile(angles, template.register_count), overlaps)

    def fit_decoder(
        self, decoder: Decoder, overlaps: Floats, results: RegisterCounts
    ) -> tuple[Decoder, list[str]]:
        ideal_signal = decoder.estimator.compute_ideal_signal(overlaps)
        if np.ptp(ideal_signal) < 1e-9:  # The square of a single entry determines no line.
            return decoder, []
        signal = decoder.estimate_reference_signal(results)
        response = self.fit_response(ideal_signal, signal, decoder.response)
        if (gain := response.gain.min()) >= MIN_GAIN:
            return attrs.evolve(decoder, response=response), []
        if decoder.response is not None and results.shots.any():
            # Standard errors that include a prior also include the error that stays uncorrected.
            variance = float(np.mean((signal.value - ideal_signal) ** 2))
            response = attrs.evolve(decoder.response, model_variance=variance)
            decoder = attrs.evolve(decoder, response=response)
        # An exception would discard counts that have already been paid for.
        return decoder, [
            f"Calibration gain {max(gain, 0):.3f} is below the minimum {MIN_GAIN}, so the affected "
            f"circuits have readout correction only. {self.REMEDY}"
        ]

    def fit_response(
        self, ideal_signal: Floats, signal: MeasuredValues, prior: LinearResponse | None = None
    ) -> LinearResponse:
        """Fits the measured `signal[register, circuit]` to `ideal_signal[circuit]`."""
        solver = np.linalg.pinv(np.column_stack([ideal_signal, np.ones_like(ideal_signal)]))
        gain, bias = solver @ signal.value.T
        covariance = (solver * signal.variance[:, None]) @ solver.T
        return LinearResponse(gain=gain, bias=bias, covariance=covariance)


def draw_references(
    encoding: Encoding, template: CircuitTemplate, circuit_count: int, rng: np.random.Generator
) -> CalibrationCircuits:
    """Returns the calibration angles of a single register."""
    readout = template.readout
    angles = np.empty((circuit_count, template.angle_count // template.register_count))
    overlaps, pending = np.empty(circuit_count), np.arange(circuit_count)
    while len(pending):  # A vector whose fit fails is drawn again.
        a, b = encoding.build_reference_vectors(circuit_count, rng)
        angles[pending], is_fitted = template.fit_angles(
            readout.build_states(a, b), pending[:, None]
        )
        overlaps[pending] = readout.compute_exact_overlaps(a, b)[pending]
        pending = pending[~is_fitted]
    return CalibrationCircuits(angles, overlaps)
