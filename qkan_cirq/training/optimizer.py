"""Adam (Kingma and Ba, 2015) with penalties and a learning rate schedule, for stacks of models."""

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.training.config import Settings
from qkan_cirq.training.parameters import ParameterLayout

_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-8
_MAX_FAN_IN_AT_FULL_RATE = 4


@attrs.frozen(eq=False)
class AdamState:
    """Parameters `[..., parameter]` and their gradients' moments, after `step_count` steps."""

    parameters: Floats
    first_moment: Floats
    second_moment: Floats
    step_count: int

    @classmethod
    def from_parameters(cls, parameters: Floats) -> AdamState:
        return cls(parameters, np.zeros_like(parameters), np.zeros_like(parameters), 0)

    def apply_gradient(self, gradient: Floats, learning_rate: float | Floats) -> AdamState:
        step_count = self.step_count + 1
        first_moment = _BETA_1 * self.first_moment + (1 - _BETA_1) * gradient
        second_moment = _BETA_2 * self.second_moment + (1 - _BETA_2) * gradient**2
        rms = np.sqrt(second_moment / (1 - _BETA_2**step_count)) + _EPSILON
        update = learning_rate / (1 - _BETA_1**step_count) * first_moment / rms
        return AdamState(self.parameters - update, first_moment, second_moment, step_count)


def compute_roughness_weights(
    layout: ParameterLayout, settings: Settings, row_count: int
) -> Floats:
    """`[parameter]`: the second derivatives of the roughness penalty."""
    return 2 * settings.smoothing / row_count * np.maximum(layout.list_orders() - 1, 0) ** 2


class Optimizer:
    """Adds the penalties, which fall with `row_count` as a prior's weight does, and steps Adam."""

    def __init__(
        self,
        layout: ParameterLayout,
        settings: Settings,
        row_count: int,
        weight_decay: float | Floats,
    ) -> None:
        self._settings = settings
        self._smoothing = compute_roughness_weights(layout, settings, row_count)
        decay_factors = layout.list_orders() ** 4  # Constant terms are not penalized.
        layout.unpack(decay_factors).scale[...] = 1  # Else it would grow as the weights shrink.
        self._decay = 2 * np.multiply.outer(weight_decay, decay_factors) / row_count
        self._rate_factors = np.ones(layout.size)
        if not settings.paper_protocol:
            # Adam moves all of a node's weights about equally, which saturates a wide node's tanh.
            for layer in layout.unpack(self._rate_factors).coefficients:
                layer *= min(1.0, _MAX_FAN_IN_AT_FULL_RATE / layer.shape[1]) ** 0.75

    def apply_gradient(self, adam: AdamState, loss: Floats, gradient: Floats) -> AdamState:
        penalty = np.expand_dims(loss, -1) * self._smoothing + self._decay
        learning_rate = self._settings.get_learning_rate(adam.step_count) * self._rate_factors
        return adam.apply_gradient(gradient + penalty * adam.parameters, learning_rate)
