"""Trials on scikit-learn's 8x8 digits (section 4.4), and their results by width and model."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import minmax_scale
from sklearn.svm import LinearSVC

from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.paper.protocol import BatchTrainer, Model, Scope
from qkan_cirq.experiments.report import Analysis
from qkan_cirq.experiments.runner import Experiment, RecordLookup
from qkan_cirq.experiments.tasks import Configuration
from qkan_cirq.experiments.trial_log import Outcome, Trial

TRAINING_ROW_COUNT = 100
TEST_ROW_COUNT = 50
DEGREE_BY_CLASS_COUNT = {2: 2, 10: 3}
BASELINES = {
    "LinearSVC": functools.partial(LinearSVC, random_state=0),
    "Logistic": LogisticRegression,
}


class Samples(NamedTuple):
    inputs: Floats
    digits: NDArray[np.int64]


def split_digits(class_count: int, width: int, split_index: int) -> tuple[Samples, Samples]:
    """Returns training samples, which depend on `split_index`, and test samples, which do not."""
    inputs, digits = _load_principal_components(class_count, width)
    test, rest = np.split(np.random.default_rng(0).permutation(len(digits)), [TEST_ROW_COUNT])
    rng = np.random.default_rng([1, split_index])
    training = rng.choice(rest, TRAINING_ROW_COUNT, replace=False)
    return Samples(inputs[training], digits[training]), Samples(inputs[test], digits[test])


@functools.cache
def _load_principal_components(class_count: int, width: int) -> Samples:
    images, digits = load_digits(n_class=class_count, return_X_y=True)
    components = PCA(width, svd_solver="full").fit_transform(images)
    return Samples(minmax_scale(components, (-1, 1)), digits)


@attrs.frozen
class DigitTrial(Trial):
    """A `Model` or a baseline on one split. Ten classes use ten one-versus-rest networks."""

    class_count: int
    width: int
    model: str
    split_index: int

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "paper-digits",
            "classes": self.class_count,
            "width": self.width,
            "model": str(self.model),
            "split": self.split_index,
        }

    def compute_outcome(self) -> Outcome:
        training, test = split_digits(self.class_count, self.width, self.split_index)
        outcome: Outcome = {}
        if self.model in BASELINES:
            predicted = BASELINES[self.model]().fit(*training).predict(test.inputs)
        else:
            predicted, outcome["losses"] = self._train_and_predict(training, test.inputs)
        is_correct = predicted == test.digits
        counts = np.bincount(test.digits, minlength=self.class_count)
        by_digit = np.bincount(test.digits, is_correct, self.class_count) / counts
        return outcome | {"accuracy": float(is_correct.mean()), "by_digit": by_digit.tolist()}

    def _train_and_predict(
        self, training: Samples, test_inputs: Floats
    ) -> tuple[NDArray[np.intp], list[float]]:
        """Returns predicted digits `[row]`, and the networks' mean loss `[step]`."""
        is_binary = self.class_count == 2
        positive_digits = np.array([1]) if is_binary else np.arange(self.class_count)
        targets = np.where(positive_digits[:, None] == training.digits, 1.0, -1.0)[..., None]
        configuration = Configuration(self.width, DEGREE_BY_CLASS_COUNT[self.class_count])
        trainer = BatchTrainer(configuration, training.inputs, targets)
        seeds = [(self.split_index, digit) for digit in positive_digits.tolist()]
        parameters = trainer.initialize_parameters(Model(self.model), seeds)
        parameters, losses = trainer.run_adam(parameters, trainer.exact_objective)
        outputs = trainer.exact_objective.compute_outputs(parameters, test_inputs)[..., 0]
        predicted = (outputs[0] > 0).astype(np.intp) if is_binary else outputs.argmax(axis=0)
        return predicted, losses.mean(axis=1).tolist()


@attrs.frozen
class DigitResults:
    scope: Scope
    class_count: int
    get_record: RecordLookup

    @property
    def network_names(self) -> list[str]:
        degree = DEGREE_BY_CLASS_COUNT[self.class_count]
        return [str(Configuration(width, degree)) for width in self.scope.digit_widths]

    def get_metric(self, models: Sequence[str], key: str) -> Floats:
        """Returns an entry of the outcomes, `[model, width, split, ...]`."""
        trials = _list_trials(self.scope, self.class_count, models)
        values = np.array([self.get_record(trial).outcome[key] for trial in trials])
        return values.reshape(len(models), -1, self.scope.split_count, *values.shape[1:])


def build_experiment(
    scope: Scope,
    class_count: int,
    models: Sequence[str],
    analyze: Callable[[DigitResults], Analysis],
) -> Experiment:
    trials = _list_trials(scope, class_count, models)
    return Experiment([trials], lambda lookup: analyze(DigitResults(scope, class_count, lookup)))


def _list_trials(scope: Scope, class_count: int, models: Sequence[str]) -> list[DigitTrial]:
    return [
        DigitTrial(class_count, width, model, split_index)
        for model in models
        for width in scope.digit_widths
        for split_index in range(scope.split_count)
    ]
