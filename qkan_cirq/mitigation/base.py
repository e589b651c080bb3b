"""The interface of a mitigation stage."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.circuits.layer_plan import LayerPlan
from qkan_cirq.circuits.transformed_template import TemplateTransforms
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.readouts.decoder import Decoder, RegisterCounts


class CalibrationCircuits(NamedTuple):
    """Executions on reference vectors that are independent of the network and its data.

    Attributes:
        angles: `[circuit, angle]`, as `CircuitTemplate.fit_angles` returns them.
        overlaps: `[circuit]`, the exact overlap that every register of a circuit prepares.
    """

    angles: Floats
    overlaps: Floats


class Workload(NamedTuple):
    """The run that calibration serves. `layer_shots` has each layer's `[execution]` for one row."""

    layers: Sequence[LayerPlan]
    layer_shots: Sequence[NDArray[np.int64]]
    row_count: int
    min_shots: int


@attrs.frozen
class MitigationStage:
    """Hooks into the pipeline, in the order in which they are called. Each defaults to a no-op."""

    def transform_encoding(self, encoding: Encoding) -> Encoding:
        return encoding

    def configure_transforms(self, transforms: TemplateTransforms) -> TemplateTransforms:
        return transforms

    def compute_calibration_shots(self, workload: Workload) -> NDArray[np.int64]:
        """Returns the shots of each calibration circuit of one template."""
        return np.zeros(0, dtype=np.int64)

    def build_calibration(
        self, encoding: Encoding, template: CircuitTemplate, circuit_count: int
    ) -> CalibrationCircuits | None:
        return None

    def configure_decoder(self, decoder: Decoder, template: CircuitTemplate) -> Decoder:
        """Applies what the device's calibration data states. Export manifests store the result."""
        return decoder

    def fit_decoder(
        self, decoder: Decoder, overlaps: Floats, results: RegisterCounts
    ) -> tuple[Decoder, list[str]]:
        """Returns the decoder corrected by the calibration circuits' results, and any notes."""
        return decoder, []
