"""The data and the initial network, in the optimizer's units."""

from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.model.network import Network
from qkan_cirq.training.config import Loss, Settings
from qkan_cirq.training.losses import CrossEntropy, SquaredError
from qkan_cirq.training.objective import Objective
from qkan_cirq.training.parameters import ParameterLayout, Weights
from qkan_cirq.training.targets import (
    drop_unlabeled_rows,
    encode_targets,
    fit_standardization,
    sample_holdout_mask,
)

_VALIDATION_FRACTION = 0.2

type LabeledData = tuple[ArrayLike, ArrayLike]


class Batch(NamedTuple):
    """The first layer's inputs `[row, input]`, and encoded targets `[row, output]`."""

    inputs: Floats
    targets: Floats

    @classmethod
    def from_data(cls, network: Network, data: ArrayLike, targets: ArrayLike) -> Batch:
        inputs = network.preprocess_data(data)
        inputs, targets = drop_unlabeled_rows(inputs, targets, network.target_names)
        return cls(inputs, encode_targets(network, targets))

    def select_rows(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Batch:
        return Batch(self.inputs[rows], self.targets[rows])


@attrs.frozen(kw_only=True, eq=False)
class Problem:
    """Numeric targets are held as `(target - origin) / unit`, so one learning rate suits all."""

    initial_network: Network
    loss: Loss
    training: Batch
    validation: Batch | None
    origin: Floats
    unit: Floats

    @classmethod
    def from_data(
        cls,
        network: Network,
        training: LabeledData,
        validation: LabeledData | None,
        settings: Settings,
        rng: np.random.Generator,
    ) -> Problem:
        is_classifier = network.labels is not None
        if settings.loss is Loss.CROSS_ENTROPY and not is_classifier:
            raise InputError("`loss='cross-entropy'` needs classes. Set `task='classify'`.")
        rows = Batch.from_data(network, *training)
        held_out = None if validation is None else Batch.from_data(network, *validation)
        if held_out is None and settings.patience is not None:
            targets = np.asarray(training[1])
            mask = sample_holdout_mask(targets, _VALIDATION_FRACTION, rng, stratify=is_classifier)
            if not mask.any():
                raise InputError(f"{len(mask)} rows leave none for validation. Omit `patience`.")
            rows, held_out = rows.select_rows(~mask), rows.select_rows(mask)
        origin, unit = np.zeros(1), np.ones(1)
        if not (is_classifier or settings.paper_protocol):
            origin, unit = fit_standardization(rows.targets)
        return cls(
            initial_network=network,
            loss=settings.loss or (Loss.CROSS_ENTROPY if is_classifier else Loss.MSE),
            training=Batch(rows.inputs, (rows.targets - origin) / unit),
            validation=held_out and Batch(held_out.inputs, (held_out.targets - origin) / unit),
            origin=origin,
            unit=unit,
        )

    @property
    def row_count(self) -> int:
        return len(self.training.inputs)

    @property
    def exact_objective(self) -> Objective:
        layout = ParameterLayout(self.initial_network.shape, self.initial_network.degree)
        return Objective(layout, SquaredError() if self.loss is Loss.MSE else CrossEntropy())

    @property
    def loss_unit(self) -> float:
        return float(np.mean(self.unit**2))

    @property
    def initial_parameters(self) -> Floats:
        network = self.initial_network
        scale, shift = network.scale / self.unit, (network.shift - self.origin) / self.unit
        return Weights(network.coefficients, scale, shift).to_vector()

    def build_network(self, parameters: Floats) -> Network:
        layers, scale, shift = self.exact_objective.layout.unpack(parameters)
        scale, shift = scale * self.unit, shift * self.unit + self.origin
        return attrs.evolve(self.initial_network, coefficients=layers, scale=scale, shift=shift)
