"""The result of a training run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from qkan_cirq.arrays import Floats
from qkan_cirq.execution.usage import Usage
from qkan_cirq.jobs.summary import RunSummary
from qkan_cirq.model.network import Network
from qkan_cirq.scheme import Scheme
from qkan_cirq.training.config import Loss
from resource_estimator.reporting.notebook import create_html_repr

if TYPE_CHECKING:
    from resource_estimator.devices.device import Device


@attrs.frozen(kw_only=True, eq=False)
class Training:
    """A trained network, with its losses and costs. Losses are in squared target units, or nats.

    Attributes:
        network: The trained network.
        loss_kind: `mse` or `cross-entropy`.
        losses: `[step]`, on each step's batch before the update. Here and in
            `validation_losses`, several targets are weighted equally after standardization.
        validation_losses: By the number of steps taken.
        kept_step: The step count of `network`: the last, or with `patience` the best.
        weight_decay: As provided, or as selected by cross-validation.
        loss: Of `network` on the training rows, from a new forward pass on the backend.
        ideal_loss: The same with exact sums.
        cost: Of the gradient steps alone.
        validation_cost: Of the validation passes.
        calibration_cost: Of the calibration circuits for mitigation.
        scoring_cost: Of the pass that measured `loss`.
        scheme: The circuits that ran, with the default resolved; `None` for exact sums.
        device: The device that `scheme` ran on; `None` for exact sums.
        engine: What ran the circuits; "classical" if none ran.
        notes: Assumptions and warnings, such as the clipped cells of each column.
        run: With a `provider`, its jobs and their usage.
    """

    network: Network
    loss_kind: Loss
    losses: Floats = attrs.field(repr=False)
    validation_losses: Mapping[int, float]
    kept_step: int
    weight_decay: float
    loss: float
    ideal_loss: float
    cost: Usage
    validation_cost: Usage
    calibration_cost: Usage
    scoring_cost: Usage
    scheme: Scheme | None
    device: Device | None
    engine: str
    notes: tuple[str, ...]
    run: RunSummary | None = None

    _repr_html_ = create_html_repr("qkan_cirq.reports.notebook:build_training_overview")
