"""Trials on the synthetic regression tasks, and their results by configuration and model."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from noise_models import WholeRegisterDepolarizing
from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.paper import protocol
from qkan_cirq.experiments.paper.protocol import PUBLISHED_MODELS, RANDOM_START_MODELS, Model, Scope
from qkan_cirq.experiments.paper.sampling import ClosedFormSampler
from qkan_cirq.experiments.report import Analysis
from qkan_cirq.experiments.runner import Experiment, RecordLookup
from qkan_cirq.experiments.statistics import WilcoxonTest
from qkan_cirq.experiments.tasks import Configuration, sample_regression_task
from qkan_cirq.experiments.trial_log import Outcome, Trial

# Losses `[run, step]`, by panel title and model.
type LossCurves = dict[str, dict[Model, Floats]]


@attrs.frozen
class Condition:
    """Models and their training options. `name` is part of trial keys, and thus of seeds."""

    name: str
    models: tuple[Model, ...]
    shots: int = 0
    gradient: Literal["central", "chain"] = "chain"
    depolarizing: float = 0.0
    step_count: int = protocol.STEP_COUNT


IDEAL = Condition("ideal", PUBLISHED_MODELS)
SHOTS = Condition("1,000 shots", (*PUBLISHED_MODELS, Model.CONTINUED), 1000, "central")
DEPOLARIZING = attrs.evolve(SHOTS, name="1,000 shots + depolarizing", depolarizing=0.01)
MORE_SHOTS = Condition("10,000 shots", RANDOM_START_MODELS, 10_000, "central")
LONG_TRAINING = Condition("ideal, 200 steps", RANDOM_START_MODELS, step_count=200)
# Not in the paper: separates the effect of shot noise from that of the difference step.
CHAIN_RULE = Condition("1,000 shots, chain rule", RANDOM_START_MODELS, 1000)


@attrs.frozen
class RegressionTrial(Trial):
    """One task under one condition. The outcome is each model's losses `[seed][step]`."""

    configuration: Configuration
    condition: Condition
    seed_count: int

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "paper-regression",
            "width": self.configuration.width,
            "degree": self.configuration.degree,
            "condition": {
                "name": self.condition.name,
                "models": [model.value for model in self.condition.models],
                "shots": self.condition.shots,
                "depolarizing": self.condition.depolarizing,
                "gradient": self.condition.gradient,
                "steps": self.condition.step_count,
            },
            "seeds": self.seed_count,
        }

    def compute_outcome(self) -> Outcome:
        inputs, targets = sample_regression_task(self.configuration.width)
        trainer = protocol.BatchTrainer(self.configuration, inputs, targets[:, None])
        condition, rng = self.condition, np.random.default_rng(int(self.key, 16))
        noise = WholeRegisterDepolarizing(condition.depolarizing)
        seeds = [(seed,) for seed in range(self.seed_count)]
        final_parameters: dict[Model, Floats] = {}
        outcome: Outcome = {}
        for model in condition.models:
            objective = trainer.exact_objective
            if condition.shots:
                sampler = ClosedFormSampler(model != Model.ORIGINAL, condition.shots, noise, rng)
                objective = attrs.evolve(objective, measure=sampler.sample_sums)
            if model is Model.CONTINUED:
                parameters = final_parameters[Model.ORIGINAL]
            else:
                parameters = trainer.initialize_parameters(model, seeds)
            final_parameters[model], losses = trainer.run_adam(
                parameters, objective, condition.gradient, condition.step_count
            )
            outcome[model.value] = losses.T.tolist()
        return outcome


@attrs.frozen
class RegressionResults:
    scope: Scope
    get_record: RecordLookup

    def get_losses(
        self, configuration: Configuration, condition: Condition, model: Model
    ) -> Floats:
        """Returns `[seed, step]`."""
        trial = RegressionTrial(configuration, condition, self.scope.seed_count)
        return np.array(self.get_record(trial).outcome[model])

    def get_final_losses(self, condition: Condition, model: Model) -> Floats:
        """Returns `[configuration, seed]`."""
        configurations = self.scope.configurations
        return np.array([self.get_losses(c, condition, model)[:, -1] for c in configurations])

    def average_final_losses(self, condition: Condition) -> Floats:
        """Returns means over seeds, `[model, configuration]`, for the Original and Red-I."""
        return np.mean([self.get_final_losses(condition, m) for m in RANDOM_START_MODELS], axis=2)

    def compare_models(self, condition: Condition, *models: Model) -> list[WilcoxonTest]:
        """Tests the final losses of two models in each configuration."""
        losses = (self.get_final_losses(condition, model) for model in models)
        return list(map(WilcoxonTest.from_pairs, *losses, strict=True))

    def get_curves(self, condition: Condition) -> LossCurves:
        return {
            str(c): {model: self.get_losses(c, condition, model) for model in condition.models}
            for c in self.scope.configurations
        }


def build_experiment(
    scope: Scope, conditions: Sequence[Condition], analyze: Callable[[RegressionResults], Analysis]
) -> Experiment:
    trials = [
        RegressionTrial(configuration, condition, scope.seed_count)
        for configuration in reversed(scope.configurations)  # Largest first, for load balance.
        for condition in conditions
    ]
    return Experiment([trials], lambda get_record: analyze(RegressionResults(scope, get_record)))
