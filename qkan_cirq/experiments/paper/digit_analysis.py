"""Tables 4 to 6: the two digit tasks, and the claims about them."""

from collections.abc import Sequence

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.experiments.paper import claims, digits, plots, published
from qkan_cirq.experiments.paper.claims import format_count, format_range
from qkan_cirq.experiments.paper.digits import BASELINES, DEGREE_BY_CLASS_COUNT, DigitResults
from qkan_cirq.experiments.paper.protocol import PUBLISHED_MODELS, RANDOM_START_MODELS, Model, Scope
from qkan_cirq.experiments.report import Analysis, Claim
from qkan_cirq.experiments.runner import Experiment
from qkan_cirq.experiments.statistics import WilcoxonTest
from qkan_cirq.training.parameters import ParameterLayout

_NOTES = (
    *published.ASSUMPTIONS,
    "Assumed for the digits: PCA and scaling are fitted on all of a task's images, test images "
    "included, as the paper's explained variances of 54.5% and 59.4% imply; the 50 test images "
    "come from seed 0, and each split draws 100 of the others; training is the same 20 steps; the "
    "linear models have scikit-learn's defaults.",
)


def build_binary_experiment(scope: Scope) -> Experiment:
    return digits.build_experiment(scope, 2, [*PUBLISHED_MODELS, *BASELINES], _analyze_binary)


def build_ten_class_experiment(scope: Scope) -> Experiment:
    return digits.build_experiment(
        scope, 10, [*RANDOM_START_MODELS, *BASELINES], _analyze_multiclass
    )


def _analyze_binary(results: DigitResults) -> Analysis:
    models = [*PUBLISHED_MODELS, *BASELINES]
    accuracies = results.get_metric(models, "accuracy").mean(axis=2)
    network_accuracies = accuracies[: len(PUBLISHED_MODELS)]
    losses = results.get_metric(PUBLISHED_MODELS, "losses")[..., -1].mean(axis=2)
    entries = _list_entries(results, PUBLISHED_MODELS, "losses", published.TABLE_4)
    is_lowest = np.argmin(losses, axis=0) == PUBLISHED_MODELS.index(Model.TRANSFERRED)
    verdicts = [
        Claim(
            statement="All three models tell 0 from 1 with an accuracy of 99.8% or more.",
            published="0.998 or more",
            ours=format_range(network_accuracies),
            rule="true of every model and width",
            holds=network_accuracies.min().round(6) >= 0.998,
        ),
        claims.check_table("Digits 0 and 1 end at the losses of Table 4.", entries),
        Claim(
            statement="On digits 0 and 1, Red-T has the lowest loss.",
            published="5 of 5",
            ours=format_count(is_lowest),
            rule="true of every width",
            holds=is_lowest.all(),
        ),
    ]
    tables = {
        "table-4": claims.tabulate_entries("Table 4: digits 0 and 1, final MSE", entries),
        "table-4-accuracy": claims.tabulate_by_network(
            "Table 4, its mean test accuracy. The paper prints 0.998 or more for its three models",
            results.network_names,
            dict(zip(models, accuracies, strict=True)),
        ),
    }
    return Analysis(claims=verdicts, tables=tables, notes=_NOTES)


def _analyze_multiclass(results: DigitResults) -> Analysis:
    models = [*RANDOM_START_MODELS, *BASELINES]
    accuracy = _list_entries(results, models, "accuracy", published.TABLE_5_ACCURACY)
    losses = _list_entries(results, RANDOM_START_MODELS, "losses", published.TABLE_5_LOSS)
    by_accuracy, by_loss = (
        [WilcoxonTest.from_pairs(*pair) for pair in _get_final_metric(results, models[:2], key)]
        for key in ("accuracy", "losses")
    )
    columns = {
        "paper, accuracy": [published.TABLE_6[width][0] for width in results.scope.digit_widths],
        "accuracy": [test.p for test in by_accuracy],
        "paper, loss": [published.TABLE_6[width][1] for width in results.scope.digit_widths],
        "loss": [test.p for test in by_loss],
    }
    verdicts = [
        claims.check_table(
            "On ten digits the networks reach the accuracies of Table 5.",
            [entry for entry in accuracy if entry.model in RANDOM_START_MODELS],
        ),
        claims.check_table(
            "LinearSVC reaches the accuracies of Table 5.",
            [entry for entry in accuracy if entry.model in BASELINES],
        ),
        claims.check_no_difference(
            "On ten digits Red-I and the Original do not differ.",
            "10 of 10 not significant",
            by_accuracy + by_loss,
        ),
        *_check_accuracy_patterns(results),
    ]
    title = "Table 6: ten digits, Wilcoxon p-values of Original against Red-I"
    tables = {
        "table-5-accuracy": claims.tabulate_entries("Table 5: ten digits, test accuracy", accuracy),
        "table-5-loss": claims.tabulate_entries("Table 5: ten digits, MSE", losses),
        "table-6": claims.tabulate_by_network(title, results.network_names, columns),
    }
    figures = {
        "figure-09": plots.plot_digit_losses(results),
        "figure-10": plots.plot_accuracies(results),
        "figure-11": plots.plot_accuracy_by_digit(results),
    }
    return Analysis(claims=verdicts, tables=tables, figures=figures, notes=_NOTES)


def _get_final_metric(results: DigitResults, models: Sequence[str], key: str) -> Floats:
    """Returns the accuracy or the final loss, `[width, model, split]`."""
    values = results.get_metric(models, key).swapaxes(0, 1)
    return values[..., -1] if key == "losses" else values


def _list_entries(
    results: DigitResults, models: Sequence[str], key: str, table: published.DigitTable
) -> list[claims.TableEntry]:
    values, widths = _get_final_metric(results, models, key), results.scope.digit_widths
    return [
        claims.TableEntry(name, model, samples, table[width].get(model))
        for name, width, by_model in zip(results.network_names, widths, values, strict=True)
        for model, samples in zip(models, by_model, strict=True)
    ]


def _check_accuracy_patterns(results: DigitResults) -> list[Claim]:
    by_width = results.get_metric(RANDOM_START_MODELS, "accuracy").mean(axis=(0, 2))
    linear = results.get_metric(["LinearSVC"], "accuracy").mean()
    by_digit = results.get_metric(RANDOM_START_MODELS, "by_digit").mean(axis=(0, 1, 2))
    hardest, easiest = sorted(np.argsort(by_digit)[:3].tolist()), int(by_digit.argmax())
    counts = [
        ParameterLayout((n, n, 1), DEGREE_BY_CLASS_COUNT[10]).coefficient_count for n in (5, 6)
    ]
    return [
        Claim(
            statement="The networks are about as accurate as linear models.",
            published="0.686 against 0.651",
            ours=f"{by_width.mean():.3f} against {linear:.3f}",
            rule="their mean accuracy is at most 0.05 below LinearSVC's",
            holds=by_width.mean() >= linear - 0.05,
        ),
        Claim(
            statement="Accuracy rises with the width up to 5, and falls at 6.",
            published="0.52, 0.67, 0.73, 0.78, 0.74",
            ours=", ".join(f"{value:.2f}" for value in by_width),
            rule="true of the mean of Original and Red-I",
            holds=(np.diff(by_width) > 0).tolist() == [True, True, True, False],
        ),
        Claim(
            statement="Digit 0 is the easiest, and 1, 3 and 8 are the hardest.",
            published="0; 1, 3, 8",
            ours=f"{easiest}; {', '.join(map(str, hardest))}",
            rule="true of the mean over models and widths",
            holds=(easiest, hardest) == (0, [1, 3, 8]),
        ),
        Claim(
            statement="[5,5,1] and [6,6,1] at degree 3 have 180 and 252 coefficients.",
            published="180, 252",
            ours=", ".join(map(str, counts)),
            rule="the counts are equal",
            holds=counts == [180, 252],
        ),
    ]
