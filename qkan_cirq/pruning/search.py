"""Alternates removal with training under shot noise, and yields networks within the tolerance.

The loss that shot noise adds is an L1 penalty on each node, weighted by its sensitivity. So the
same training makes the coefficients sparse and lowers the shots that the remaining ones need.
"""

import functools
import logging
from collections.abc import Callable, Iterator

import attrs
import numpy as np

from qkan_cirq.model.network import Network
from qkan_cirq.model.sparsity import Masks
from qkan_cirq.pruning.distillation import compute_expected_accuracy, sample_soft_rows
from qkan_cirq.pruning.removal import count_terms, remove_terms
from qkan_cirq.pruning.scoring import (
    compute_noisy_score,
    compute_score,
    find_min_shots,
    resample_rows,
)
from qkan_cirq.training.config import Settings
from qkan_cirq.training.problem import Batch, Problem
from qkan_cirq.training.refinement import refine_parameters
from qkan_cirq.training.shot_noise import ShotNoiseModel
from qkan_cirq.training.trainer import Trainer, initialize_state

_logger = logging.getLogger(__name__)

_ROUND_STEP_COUNT = 120
_REFIT_SETTINGS = Settings(steps=300)
_REFIT_NORM_PENALTIES = 1e-4, 1e-3  # A stronger one trades score for shots.
_MAX_FAILED_ROUND_COUNT = 3
_MAX_SALIENCY_ROW_COUNT = 1000
# The fraction of the terms that a round removes: coarse above this many terms, and then fine.
_FINE_TERM_COUNT, _COARSE_FRACTION, _FINE_FRACTION = 30, 0.35, 0.12
# Jitter is in within-class standard deviations.
_SELECTION_JITTER = 0.5


@attrs.frozen
class _Attempt:
    """One sequence of rounds.

    Attributes:
        shot_factor: Multiplies the shots at which the input loses a reference score.
        jitter: Of a classifier's training rows.
        label_weight: The weight of the true labels, against the input's probabilities.
        is_strict: The expected accuracy is compared with the input's, and not with that of the
            retrained network before removal. The input always scores best, as it is the teacher.
    """

    shot_factor: float
    jitter: float = 0.0
    label_weight: float = 0.0
    is_strict: bool = False
    batch_size: int = 64


_REGRESSOR_SCORE_LOSS, _CLASSIFIER_SCORE_LOSS = 0.00125, 0.02
_CLASSIFIER_LEARNING_RATE = 0.06
_REGRESSOR_ATTEMPTS = _Attempt(1), _Attempt(10)
_CLASSIFIER_ATTEMPTS = _Attempt(2, 1.0, is_strict=True), _Attempt(4, 1.0), _Attempt(32, 0.3)
# These leave the input's boundary, so they need validation rows that resolve the tolerance.
_RETRAINING_ATTEMPTS = [_Attempt(factor, 0.7, 0.5, batch_size=256) for factor in (0.25, 0.4, 0.7)]


class PruningSearch:
    """`problem` has the training rows in the optimizer's units; the batches are in the user's."""

    def __init__(
        self,
        problem: Problem,
        training: Batch,
        validation: Batch,
        tolerance: float,
        rng: np.random.Generator,
        progress: Callable[[int], object] | None,
    ) -> None:
        self._problem, self._training, self._dense = problem, training, problem.initial_network
        self._tolerance, self._rng, self._progress = tolerance, rng, progress
        self._validation = validation
        self._min_score = compute_score(self._dense, validation) - tolerance - 1e-12

    def generate_networks(self) -> Iterator[Network]:
        """Yields each attempt's networks, sparsest first. Later attempts have less noise."""
        rows, is_regressor = resample_rows(self._training), self._dense.labels is None
        score_loss = _REGRESSOR_SCORE_LOSS if is_regressor else _CLASSIFIER_SCORE_LOSS
        shots = find_min_shots(
            functools.partial(compute_noisy_score, self._dense, rows),
            compute_score(self._dense, rows) - score_loss,
        )
        attempts = list(_REGRESSOR_ATTEMPTS if is_regressor else _CLASSIFIER_ATTEMPTS)
        if not is_regressor and len(self._validation.inputs) * self._tolerance >= 1:
            attempts[:0] = _RETRAINING_ATTEMPTS
        for attempt in attempts:
            for network in reversed(self._run_rounds(attempt, shots * attempt.shot_factor)):
                refitted = [self._refit(network, penalty) for penalty in _REFIT_NORM_PENALTIES]
                yield from filter(self._is_within_tolerance, dict.fromkeys([*refitted, network]))

    def _run_rounds(self, attempt: _Attempt, shots: float) -> list[Network]:
        """Returns ever sparser networks that are within the tolerance, at least once refitted."""
        problem, rows, rng = self._problem, self._training, self._rng
        settings = Settings(
            steps=_ROUND_STEP_COUNT, batch_size=attempt.batch_size, weight_decay=0.0
        )
        if self._dense.labels is not None:
            soft_rows = sample_soft_rows(
                self._dense, rows, attempt.jitter, rng, attempt.label_weight
            )
            problem = attrs.evolve(problem, training=soft_rows)
            settings = attrs.evolve(settings, learning_rate=_CLASSIFIER_LEARNING_RATE)
        train = functools.partial(_train_under_noise, problem, shots, rng)
        network = train(self._dense, attrs.evolve(settings, steps=2 * _ROUND_STEP_COUNT))
        keeps_decisions = self._build_decision_check(self._dense if attempt.is_strict else network)
        inputs = rows.inputs[:: 1 + len(rows.inputs) // _MAX_SALIENCY_ROW_COUNT]
        accepted, failed_count = [], 0
        while (term_count := count_terms(network)) > 1 and failed_count < _MAX_FAILED_ROUND_COUNT:
            fraction = _COARSE_FRACTION if term_count > _FINE_TERM_COUNT else _FINE_FRACTION
            network = sparse = train(
                remove_terms(network, inputs, fraction, problem.unit), settings
            )
            if not self._is_within_tolerance(network):
                network = self._refit(network, _REFIT_NORM_PENALTIES[0])
            failed_count += 1
            if self._is_within_tolerance(network) and keeps_decisions(network):
                accepted.append(sparse)
                failed_count = 0
            _logger.info("Refitted a network of %d terms.", count_terms(network))
            if self._progress is not None:
                self._progress(1)
        return accepted

    def _build_decision_check(self, baseline: Network) -> Callable[[Network], bool]:
        """Limits a classifier's loss of expected accuracy, relative to `baseline`."""
        if baseline.labels is None:
            return lambda network: True
        rows = sample_soft_rows(self._dense, self._training, _SELECTION_JITTER, self._rng)
        min_accuracy = compute_expected_accuracy(baseline, rows) - self._tolerance
        return lambda network: compute_expected_accuracy(network, rows) >= min_accuracy

    def _refit(self, network: Network, norm_penalty: float) -> Network:
        """Converges a regressor on exact sums. A classifier keeps its margins."""
        if network.labels is not None:
            return network
        problem = attrs.evolve(self._problem, initial_network=network)
        masks, start = _select_trainable(network), problem.initial_parameters
        return problem.build_network(
            refine_parameters(problem, _REFIT_SETTINGS, masks, start, norm_penalty)
        )

    def _is_within_tolerance(self, network: Network) -> bool:
        return compute_score(network, self._validation) >= self._min_score


def _train_under_noise(
    problem: Problem, shots: float, rng: np.random.Generator, network: Network, settings: Settings
) -> Network:
    problem, entropy = attrs.evolve(problem, initial_network=network), int(rng.integers(2**53))
    noise = ShotNoiseModel(shots, rng)
    trainer = Trainer(problem, settings, noise, entropy, _select_trainable(network))
    state = trainer.run_steps(initialize_state(problem, settings, entropy, []), None, {}, None)
    return problem.build_network(state.adam.parameters)


def _select_trainable(network: Network) -> Masks:
    """The nonzero terms and the constants."""
    return [(layer != 0) | (np.arange(network.degree + 1) == 0) for layer in network.coefficients]
