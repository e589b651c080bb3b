"""The options that determine how a network is measured."""

from typing import Self

import attrs

from noise_models.errors import InputError
from qkan_cirq.circuits.chip_filling import fill_chip
from qkan_cirq.circuits.transformed_template import TemplateTransforms
from qkan_cirq.encodings.balanced import BalancedEncoding
from qkan_cirq.execution.shot_allocation import DEFAULT_SHOTS, Shots, validate_shots
from qkan_cirq.mitigation.pipeline import Mitigation, select_mitigation
from qkan_cirq.scheme import Prep, Scheme, Strategy
from resource_estimator.compiler.errors import DoesNotFitError
from resource_estimator.devices.device import Device
from resource_estimator.devices.registry import DeviceSpec, load_device

# Compact preparation is much slower to compute, so it is the default only for a clear gain.
_MIN_COMPACT_ADVANTAGE = 1.25


@attrs.frozen(kw_only=True)
class ExecutionConfig:
    """Validated options, with all defaults resolved.

    Attributes:
        shots: For all executions, for each layer or for each execution of a forward pass; `(0,)`
            means infinite. `None` if `shots_per_row` is set.
        shots_per_row: The total of one forward pass, which the planner allocates to the layers.
        skips_zeros: False only for the exports of release 0.1, which encoded zero coefficients.
    """

    device: Device
    scheme: Scheme
    shots: tuple[int, ...] | None
    shots_per_row: int | None
    mitigation: Mitigation
    skips_zeros: bool = True

    @property
    def mitigate(self) -> bool:
        """Whether mitigation was requested, or is implied by the scheme on this device."""
        return bool(self.mitigation)

    @property
    def transforms(self) -> TemplateTransforms:
        """The changes that `mitigation` makes to the templates."""
        transforms = TemplateTransforms()
        for stage in self.mitigation:
            transforms = stage.configure_transforms(transforms)
        return transforms

    @classmethod
    def from_options(
        cls,
        *,
        device: DeviceSpec = None,
        scheme: Scheme | None = None,
        shots: Shots | None = None,
        shots_per_row: int | None = None,
        mitigate: bool = False,
    ) -> Self:
        """Takes the arguments that `simulate`, `run`, `export_circuits` and `train` share."""
        if not isinstance(scheme, Scheme | None):
            raise InputError(f"`scheme` must be a Scheme(strategy=..., ...), got {scheme!r:.80}.")
        if shots_per_row is None:
            shot_counts = validate_shots(DEFAULT_SHOTS if shots is None else shots, "shots", 0)
        elif shots is None:
            shot_counts, shots_per_row = (
                None,
                sum(validate_shots([shots_per_row], "shots_per_row", 1)),
            )
        else:
            raise InputError("`shots` and `shots_per_row` are mutually exclusive. Set only one.")
        target = load_device(device)
        scheme = scheme or select_default_scheme(target)
        return cls(
            device=target,
            scheme=scheme,
            shots=shot_counts,
            shots_per_row=shots_per_row,
            mitigation=select_mitigation(scheme, target, mitigate),
        )


def select_default_scheme(device: Device) -> Scheme:
    """Returns balanced on a noisy device with room for a register, and otherwise the paper's."""
    if device.calibration.is_noiseless:
        return Scheme()
    try:
        mottonen = fill_chip(BalancedEncoding.READOUT, Prep.MOTTONEN, device)
    except DoesNotFitError:
        return Scheme()
    # No score exceeds the register count, so on a good device compact is not even compiled.
    threshold = _MIN_COMPACT_ADVANTAGE * mottonen.score
    use_compact = (
        mottonen.register_count > threshold
        and fill_chip(BalancedEncoding.READOUT, Prep.COMPACT, device).score > threshold
    )
    return Scheme(strategy=Strategy.BALANCED, prep=Prep.COMPACT if use_compact else Prep.MOTTONEN)
