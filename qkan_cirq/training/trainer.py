"""The training loop: steps, validation, early stopping, checkpoints and final scoring."""

from __future__ import annotations

import functools
import logging
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.execution.usage import Usage
from qkan_cirq.model.sparsity import Masks
from qkan_cirq.training import gradients
from qkan_cirq.training.checkpoint import (
    RandomStream,
    TrainingState,
    save_checkpoint,
)
from qkan_cirq.training.config import Gradient, Settings
from qkan_cirq.training.execution_options import ExecutionOptions
from qkan_cirq.training.objective import Objective
from qkan_cirq.training.optimizer import AdamState, Optimizer
from qkan_cirq.training.problem import Batch, Problem
from qkan_cirq.training.result import Training
from qkan_cirq.training.shot_noise import ShotNoiseModel
from qkan_cirq.training.weight_decay import select_weight_decay
from resource_estimator.io.files import StrPath

if TYPE_CHECKING:
    from qkan_cirq.backends.base import Backend
    from qkan_cirq.training.executor import TrainingExecutor

_logger = logging.getLogger(__name__)

_CHECKPOINT_INTERVAL_SECONDS = 2.0
_MAX_CHECKPOINT_TIME_FRACTION = 0.05
_MIN_VALIDATION_INTERVAL = 10
_MAX_SCORED_ROW_COUNT = 2000
_DIVERGENCE_FACTOR = 1000

type ProgressCallback = Callable[[int, float], object]


class DivergenceError(InputError):
    pass


def initialize_state(
    problem: Problem, settings: Settings, entropy: int, excluded_rows: list[int]
) -> TrainingState:
    weight_decay = settings.weight_decay
    if weight_decay is None:
        rng = RandomStream.WEIGHT_DECAY.create_rng(entropy)
        weight_decay = select_weight_decay(problem, settings, rng)
        _logger.info("Selected weight decay %g.", weight_decay)
    return TrainingState(
        entropy=entropy,
        initial_network=problem.initial_network,
        excluded_rows=excluded_rows,
        weight_decay=weight_decay,
        adam=AdamState.from_parameters(problem.initial_parameters),
        best_parameters=problem.initial_parameters,
    )


class Trainer:
    """Advances a `TrainingState`, in which only the coefficients in `masks` change.

    Node sums come from the executor of `options`, or from a noise model, or else are exact.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        options: ExecutionOptions | ShotNoiseModel | None,
        entropy: int,
        masks: Masks,
        backend: Backend | None = None,
    ) -> None:
        self._problem, self._settings = problem, settings
        self._batch_size = min(settings.batch_size or problem.row_count, problem.row_count)
        self._objective = objective = problem.exact_objective
        self._is_trainable = objective.layout.mark_trainable(masks)
        self._stride = math.ceil(problem.row_count / _MAX_SCORED_ROW_COUNT)
        self._scored_rows = problem.training.select_rows(slice(None, None, self._stride))
        self._executor: TrainingExecutor | None = None
        self._source: TrainingExecutor | ShotNoiseModel | None
        if isinstance(options, ExecutionOptions):
            weights = objective.layout.unpack(problem.initial_parameters)
            row_count, self._is_sampled = settings.steps * self._batch_size, options.is_sampled
            self._executor = options.build_executor(weights, masks, row_count, entropy, backend)
            self._source = self._executor
        else:
            self._source, self._is_sampled = options, options is not None
        if (source := self._source) is not None:
            self._objective = attrs.evolve(
                objective, measure=source.measure_layer, update_plan=source.update_plan
            )
        # Validation must not pass more rows than the steps between two validations do.
        validation_count = len(problem.validation.inputs) if problem.validation else 0
        batch_count = math.ceil(validation_count / self._batch_size)
        self._validation_interval = max(_MIN_VALIDATION_INTERVAL, batch_count)

    def run_steps(
        self,
        state: TrainingState,
        checkpoint: StrPath | None,
        identity: dict[str, str],
        progress: ProgressCallback | None,
    ) -> TrainingState:
        _logger.info("Training %d steps on %d rows.", self._settings.steps, self._problem.row_count)
        layout, row_count = self._objective.layout, self._problem.row_count
        optimizer = Optimizer(layout, self._settings, row_count, state.weight_decay)
        next_save_time, loss_unit = 0.0, self._problem.loss_unit
        try:
            while not self._is_finished(state):
                state = self.take_step(state, optimizer)
                if checkpoint is not None and (now := time.monotonic()) >= next_save_time:
                    save_checkpoint(checkpoint, identity, state)
                    interval = (time.monotonic() - now) / _MAX_CHECKPOINT_TIME_FRACTION
                    next_save_time = now + max(_CHECKPOINT_INTERVAL_SECONDS, interval)
                if progress is not None:
                    progress(state.adam.step_count, state.losses[-1] * loss_unit)
        except DivergenceError:
            if checkpoint is not None:  # It would only block a run with other settings.
                Path(checkpoint).unlink(missing_ok=True)
            checkpoint = None
            raise
        finally:
            if checkpoint is not None and state.adam.step_count:
                save_checkpoint(checkpoint, identity, state)
        return state

    def take_step(self, state: TrainingState, optimizer: Optimizer) -> TrainingState:
        if self._executor is not None:
            self._executor.select_stream(RandomStream.SHOTS, state.adam.step_count)
        initial_cost, initial_calibration_cost = self._cost, self._calibration_cost
        with np.errstate(over="ignore", invalid="ignore"):
            loss, gradient = self._compute_gradient(state)
            adam = optimizer.apply_gradient(state.adam, loss, gradient * self._is_trainable)
        state.losses.append(float(loss))
        self._check_divergence(state.losses, adam)
        state = attrs.evolve(state, adam=adam, cost=state.cost + self._cost - initial_cost)
        step = adam.step_count
        is_due = step % self._validation_interval == 0 or step == self._settings.steps
        if is_due and self._problem.validation is not None:
            state = self._validate_state(state, self._problem.validation)
        if (added := self._calibration_cost - initial_calibration_cost).executions:
            state = attrs.evolve(state, calibration_cost=state.calibration_cost + added)
        return state

    def rehearse_passes(self, state: TrainingState) -> Iterator[int]:
        """Runs each kind of pass once, discards its result, and yields how often a run has it."""
        problem, parameters = self._problem, state.adam.parameters
        with np.errstate(all="ignore"):
            self._compute_gradient(state)
            yield self._settings.steps
            if problem.validation is not None:
                self._objective.compute_outputs(parameters, problem.validation.inputs)
                yield math.ceil(self._settings.steps / self._validation_interval)
            self._objective.compute_outputs(parameters, self._scored_rows.inputs)
            yield 1

    def build_result(self, state: TrainingState, notes: list[str]) -> Training:
        problem, executor, loss_unit = self._problem, self._executor, self._problem.loss_unit
        kept_step, parameters = state.adam.step_count, state.adam.parameters
        if self._settings.patience is not None:
            kept_step, parameters = state.best_step, state.best_parameters
        rows = self._scored_rows
        if self._stride > 1:
            notes = [*notes, f"The final training loss is taken on one row in {self._stride}."]

        def compute_final_loss(objective: Objective) -> float:
            outputs = objective.compute_outputs(parameters, rows.inputs)
            return float(
                objective.loss.compute_loss(outputs * problem.unit, rows.targets * problem.unit)
            )

        initial_cost, initial_calibration_cost = self._cost, self._calibration_cost
        loss = ideal_loss = compute_final_loss(problem.exact_objective)
        if executor is not None:
            executor.select_stream(RandomStream.SCORING)
            loss = compute_final_loss(self._objective)
            notes = [*executor.plan.notes, *dict.fromkeys(executor.notes), *notes]
        _logger.info("Finished after %d steps with loss %.4g.", state.adam.step_count, loss)
        added_calibration_cost = self._calibration_cost - initial_calibration_cost
        return Training(
            network=problem.build_network(parameters),
            loss_kind=problem.loss,
            losses=np.array(state.losses) * loss_unit,
            validation_losses={s: v * loss_unit for s, v in state.validation_losses.items()},
            kept_step=kept_step,
            weight_decay=state.weight_decay,
            loss=loss,
            ideal_loss=ideal_loss,
            cost=state.cost,
            validation_cost=state.validation_cost,
            calibration_cost=state.calibration_cost + added_calibration_cost,
            scoring_cost=self._cost - initial_cost,
            scheme=None if executor is None else executor.plan.config.scheme,
            device=None if executor is None else executor.plan.config.device,
            engine="classical" if executor is None else executor.backend.name,
            notes=tuple(notes),
        )

    @property
    def _cost(self) -> Usage:
        return Usage() if self._executor is None else self._executor.data_usage

    @property
    def _calibration_cost(self) -> Usage:
        return Usage() if self._executor is None else self._executor.calibration_usage

    def _is_finished(self, state: TrainingState) -> bool:
        step, patience = state.adam.step_count, self._settings.patience or math.inf
        has_stalled = 0 < state.best_step <= step - patience * self._validation_interval
        return has_stalled or step >= self._settings.steps

    def _compute_gradient(self, state: TrainingState) -> tuple[Floats, Floats]:
        batch, row_count = self._problem.training, self._problem.row_count
        if self._batch_size < row_count:
            rng = RandomStream.BATCH.create_rng(state.entropy, state.adam.step_count)
            batch = batch.select_rows(rng.choice(row_count, self._batch_size, replace=False))
        arguments = self._objective, state.adam.parameters, *batch
        difference_step = self._settings.get_difference_step(self._is_sampled)
        match self._settings.gradient:
            case Gradient.CENTRAL:
                return gradients.compute_central_difference_gradient(*arguments, difference_step)
            case Gradient.SPSA:
                rng = RandomStream.SIGNS.create_rng(state.entropy, state.adam.step_count)
                return gradients.compute_spsa_gradient(*arguments, difference_step, rng)
        backpropagate_layer: gradients.LayerBackpropagator = gradients.backpropagate_analytically
        noise_model = None
        if self._executor is not None and self._settings.gradient is Gradient.SHIFT:
            from qkan_cirq.training.parameter_shift import backpropagate_by_shift

            backpropagate_layer = functools.partial(backpropagate_by_shift, self._executor)
        if self._source is not None and self._is_sampled and not self._settings.paper_protocol:
            noise_model = self._source.compute_noise_gradient
        return gradients.compute_chain_rule_gradient(*arguments, backpropagate_layer, noise_model)

    def _validate_state(self, state: TrainingState, rows: Batch) -> TrainingState:
        initial_cost, adam = self._cost, state.adam
        loss = float(self._objective.compute_loss(adam.parameters, *rows))
        state.validation_losses[adam.step_count] = loss
        if loss < state.validation_losses.get(state.best_step, math.inf):
            state = attrs.evolve(state, best_parameters=adam.parameters, best_step=adam.step_count)
        added = self._cost - initial_cost
        return attrs.evolve(state, validation_cost=state.validation_cost + added)

    def _check_divergence(self, losses: list[float], adam: AdamState) -> None:
        # Standardized targets have variance 1, which is the floor for the initial loss.
        settings, limit = self._settings, _DIVERGENCE_FACTOR * max(losses[0], 1.0)
        is_bounded = losses[-1] < (math.inf if settings.paper_protocol else limit)
        if not (is_bounded and np.isfinite(adam.second_moment).all()):
            unit = self._problem.loss_unit
            raise DivergenceError(
                f"The loss diverged at step {len(losses)}, from {losses[0] * unit:.3g} to "
                f"{losses[-1] * unit:.3g}. Reduce `learning_rate` ({settings.learning_rate:g})"
                + (", or increase `shots`." if self._is_sampled else ".")
            )
