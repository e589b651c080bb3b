"""Stages that change the circuits, so that their noise acts like a linear response."""

import attrs

from qkan_cirq.circuits.transformed_template import TemplateTransforms
from qkan_cirq.mitigation.base import MitigationStage

# Four pairs give each qubit each Pauli once at each gate.
TWIRL_COUNT = 8


@attrs.frozen
class PauliTwirling(MitigationStage):
    """Twirls the entanglers and the readout."""

    twirl_count: int = TWIRL_COUNT

    def configure_transforms(self, transforms: TemplateTransforms) -> TemplateTransforms:
        return transforms._replace(twirl_count=self.twirl_count)


@attrs.frozen
class CyclicShifts(MitigationStage):
    """Equalizes the attenuation of the entries, by shifting them between pairs of twirls."""

    def configure_transforms(self, transforms: TemplateTransforms) -> TemplateTransforms:
        return transforms._replace(has_cyclic_shifts=True)


@attrs.frozen
class DynamicalDecoupling(MitigationStage):
    """Refocuses static ZZ and slow dephasing. It adds no pulse on a device that reports neither."""

    def configure_transforms(self, transforms: TemplateTransforms) -> TemplateTransforms:
        return transforms._replace(is_decoupled=True)
