"""The paper's training protocol (section 4), vectorized over seeds."""

import enum
import functools
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from qkan_cirq import Network
from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.tasks import CONFIGURATIONS, Configuration
from qkan_cirq.training import gradients
from qkan_cirq.training.config import PAPER_PROTOCOL
from qkan_cirq.training.losses import SquaredError
from qkan_cirq.training.objective import Objective
from qkan_cirq.training.optimizer import AdamState
from qkan_cirq.training.parameters import ParameterLayout, Weights

type GradientMethod = Callable[[Objective, Floats, Floats, Floats], tuple[Floats, Floats]]

STEP_COUNT = PAPER_PROTOCOL.steps
GRADIENT_METHODS: dict[str, GradientMethod] = {
    "chain": gradients.compute_chain_rule_gradient,
    "central": functools.partial(
        gradients.compute_central_difference_gradient, step=PAPER_PROTOCOL.difference_step or 0.0
    ),
}


class Model(enum.StrEnum):
    """The paper's models. The values are stored in trial logs."""

    ORIGINAL = "Original"
    TRANSFERRED = "Red-T"
    INDEPENDENT = "Red-I"
    CONTINUED = "Red-T'"  # The other reading of Red-T: from the Original trained under noise.


PUBLISHED_MODELS = (Model.ORIGINAL, Model.TRANSFERRED, Model.INDEPENDENT)
RANDOM_START_MODELS = (Model.ORIGINAL, Model.INDEPENDENT)

_SEED_PREFIXES = {Model.ORIGINAL: 0, Model.INDEPENDENT: 2}


@attrs.frozen
class Scope:
    """The regression tasks and digit networks that a run covers."""

    configurations: tuple[Configuration, ...]
    seed_count: int
    digit_widths: tuple[int, ...]
    split_count: int


FULL_SCOPE = Scope(CONFIGURATIONS, seed_count=16, digit_widths=(2, 3, 4, 5, 6), split_count=10)
QUICK_SCOPE = Scope(CONFIGURATIONS[:2], seed_count=3, digit_widths=(2, 3), split_count=3)


@attrs.frozen
class BatchTrainer:
    """Trains a batch of networks on inputs `[row, input]` and targets `[..., row, 1]`."""

    configuration: Configuration
    inputs: Floats
    targets: Floats

    @property
    def exact_objective(self) -> Objective:
        layout = ParameterLayout(self.configuration.shape, self.configuration.degree)
        return Objective(layout, SquaredError())

    def initialize_parameters(self, model: Model, seeds: Sequence[tuple[int, ...]]) -> Floats:
        """Returns `[seed, parameter]`. Red-T starts from an Original trained without noise."""
        if model is Model.TRANSFERRED:
            parameters = self.initialize_parameters(Model.ORIGINAL, seeds)
            return self.run_adam(parameters, self.exact_objective)[0]
        shape, degree = self.configuration.shape, self.configuration.degree
        rngs = (np.random.default_rng([_SEED_PREFIXES[model], *seed]) for seed in seeds)
        networks = (Network.random(shape, degree, seed=rng) for rng in rngs)
        return np.stack([Weights(n.coefficients, n.scale, n.shift).to_vector() for n in networks])

    def run_adam(
        self,
        parameters: Floats,
        objective: Objective,
        method: str = "chain",
        step_count: int = STEP_COUNT,
    ) -> tuple[Floats, Floats]:
        """Returns the final parameters, and losses `[step, seed]` that end with the final loss."""
        adam, losses, compute_gradient = (
            AdamState.from_parameters(parameters),
            [],
            GRADIENT_METHODS[method],
        )
        for step in range(step_count):
            loss, gradient = compute_gradient(objective, adam.parameters, self.inputs, self.targets)
            adam = adam.apply_gradient(gradient, PAPER_PROTOCOL.get_learning_rate(step))
            losses.append(loss)
        losses.append(objective.compute_loss(adam.parameters, self.inputs, self.targets))
        return adam.parameters, np.array(losses)
