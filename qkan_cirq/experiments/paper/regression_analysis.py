"""Tables 2 and 3, the two supplements (section 6.6), and the claims about them."""

import itertools

import attrs
import numpy as np

from qkan_cirq import normalized
from qkan_cirq.experiments.paper import claims, plots, published, regression
from qkan_cirq.experiments.paper.claims import format_count, format_range
from qkan_cirq.experiments.paper.protocol import RANDOM_START_MODELS, STEP_COUNT, Model, Scope
from qkan_cirq.experiments.paper.regression import DEPOLARIZING, IDEAL, SHOTS, RegressionResults
from qkan_cirq.experiments.report import Analysis, Claim
from qkan_cirq.experiments.runner import Experiment
from qkan_cirq.experiments.statistics import STAR_THRESHOLDS, round_for_table
from qkan_cirq.scheme import CLASSICAL_SIGN_NOTE
from resource_estimator.reporting.document import Cell, Table

_CONDITIONS = (IDEAL, SHOTS, DEPOLARIZING)
_TRANSFER_SOURCES = {Model.TRANSFERRED: "an ideal", Model.CONTINUED: "the noisy"}

_SAMPLING_NOTES = (
    *published.ASSUMPTIONS,
    "Under shots, every loss that a central difference needs draws fresh shots for every circuit, "
    "from the closed-form probability of the SWAP test (Original) or of the all-zero outcome "
    "(merged). Each execution gets the same shots, so a merged pass uses n times fewer in all. A "
    "step of a curve shows the mean of those losses.",
    CLASSICAL_SIGN_NOTE,
)
_NOISE_NOTES = (
    "The paper does not settle which Original Red-T starts from under noise. Its sections 5.2 and "
    "6.3 speak of one trained ideally, which is Red-T here. Its section 4.3 also allows the one "
    "trained under the same noise, which is Red-T'.",
    "Depolarizing noise (p = 0.01) is exact here: it acts on both states of a SWAP test, and on "
    "the one state of a merged circuit. The paper keeps only the noisy state's dominant "
    "eigenvector. That is the noiseless state, so its approximation is no noise at all.",
)


def build_ideal_experiment(scope: Scope) -> Experiment:
    return regression.build_experiment(scope, [IDEAL], _analyze_ideal)


def build_noisy_experiment(scope: Scope) -> Experiment:
    return regression.build_experiment(scope, [*_CONDITIONS, regression.CHAIN_RULE], _analyze_noisy)


def build_long_training_experiment(scope: Scope) -> Experiment:
    scope = attrs.evolve(scope, configurations=tuple(published.LONG_TRAINING))
    return regression.build_experiment(scope, [regression.LONG_TRAINING], _analyze_long_training)


def build_more_shots_experiment(scope: Scope) -> Experiment:
    return regression.build_experiment(scope, [regression.MORE_SHOTS], _analyze_more_shots)


def _analyze_ideal(results: RegressionResults) -> Analysis:
    curves, runs = results.get_curves(IDEAL), slice(published.CURVE_RUN_COUNT)
    entries = [
        claims.TableEntry(str(c), model, curves[str(c)][model][runs, -1], expected)
        for c in results.scope.configurations
        for model, expected in published.TABLE_2[c].items()
    ]
    title = f"Table 2: final MSE without noise, over {len(entries[0].samples)} seeds"
    verdicts = [
        claims.check_table("Twenty ideal steps end at the losses of Table 2.", entries),
        claims.check_no_difference(
            "Without noise, Red-I trains as well as the Original.",
            "9 of 10 not significant",
            results.compare_models(IDEAL, *RANDOM_START_MODELS),
        ),
        *_check_ideal_transfer(results),
    ]
    tables = {
        "table-2": claims.tabulate_entries(title, entries),
        "table-2-tests": _tabulate_ideal_tests(results),
    }
    figures = {
        "figure-02": plots.plot_final_losses("Figure 2: final loss without noise", curves),
        "figure-03": plots.plot_loss_curves("Figure 3: training without noise", curves),
        "figure-12": plots.plot_loss_differences(results),
    }
    notes = [*published.ASSUMPTIONS, "Red-T has had 40 steps in all, and the other models 20."]
    return Analysis(claims=verdicts, tables=tables, figures=figures, notes=notes)


def _check_ideal_transfer(results: RegressionResults) -> list[Claim]:
    models, runs = (Model.ORIGINAL, Model.TRANSFERRED), slice(published.CURVE_RUN_COUNT)
    is_lower = [t.stars == "***" and t.d > 0 for t in results.compare_models(IDEAL, *models)]
    before, after = (results.get_final_losses(IDEAL, m)[:, runs].mean(axis=1) for m in models)
    return [
        Claim(
            statement="Without noise, Red-T ends lower than the Original.",
            published="9 of 10 at p < 0.001",
            ours=f"{format_count(is_lower)} at p < 0.001",
            rule=f"true of {claims.MIN_AGREEMENT:.0%} of the configurations",
            holds=np.mean(is_lower) >= claims.MIN_AGREEMENT,
        ),
        claims.check_range("That gain is 48 to 78 percent.", 48, 78, 100 * (1 - after / before)),
    ]


def _tabulate_ideal_tests(results: RegressionResults) -> Table:
    configurations, indices = results.scope.configurations, list(published.TABLE_2)
    rows: list[tuple[Cell, ...]] = [
        (str(c), " vs ".join(pair), stars[indices.index(c)], t.stars, *map(round_for_table, t))
        for pair, stars in published.TABLE_2_TESTS.items()
        for c, t in zip(configurations, results.compare_models(IDEAL, *pair), strict=True)
    ]
    title = f"Table 2, its tests and their effect sizes, over {results.scope.seed_count} seeds"
    return Table(title, ["network", "pair", "paper", "here", "p", "|r|", "Cohen's d"], rows)


def _analyze_noisy(results: RegressionResults) -> Analysis:
    no_difference, small_effect = _check_equality(results)
    verdicts = [*_check_losses(results), no_difference, small_effect]
    verdicts += [c for model in _TRANSFER_SOURCES for c in _check_noisy_transfer(results, model)]
    shots, noisy = results.get_curves(SHOTS), results.get_curves(DEPOLARIZING)
    name, method = DEPOLARIZING.name, "trained by central differences"
    losses = [by_model[model] for by_model in shots.values() for model in RANDOM_START_MODELS]
    first, *_, last = np.mean(losses, axis=(0, 1))
    lead = (
        f"Its central comparison, merged against original from random starts, gives "
        f"{no_difference.ours}. Under shots, its central differences take their mean MSE from "
        f"{first:.2g} to {last:.2g}. The chain rule, on as many shots per circuit, takes it to "
        f"{np.mean(results.average_final_losses(regression.CHAIN_RULE)):.2g}."
    )
    return Analysis(
        lead=[lead],
        claims=[*verdicts, _check_eigenvector()],
        tables={"table-3": _tabulate_stars(results), "noisy-losses": _tabulate_losses(results)},
        figures={
            "figure-04": plots.plot_loss_curves(f"Figure 4: {SHOTS.name}, {method}", shots),
            "figure-05": plots.plot_final_losses(f"Figure 5: final loss with {name}", noisy),
            "figure-06": plots.plot_loss_curves(f"Figure 6: {name}, {method}", noisy),
            "figure-07": plots.plot_p_values(results, _CONDITIONS),
            "figure-08": plots.plot_significance(results, _CONDITIONS),
        },
        notes=[*_SAMPLING_NOTES, *_NOISE_NOTES],
    )


def _check_losses(results: RegressionResults) -> list[Claim]:
    central, chain = map(results.average_final_losses, (SHOTS, regression.CHAIN_RULE))
    low, high = 2.1, 3.9
    return [
        claims.check_range("With 1,000 shots the MSE ends at 2.1 to 3.9.", low, high, central),
        Claim(
            statement="The shots themselves overwhelm the learning signal.",
            published=format_range([low, high]),
            ours=f"{format_range(chain)} with the same shots and the chain rule",
            rule="the mean MSE stays above 2.1 without the difference step of 1e-5",
            holds=np.mean(chain) >= low,
        ),
    ]


def _check_equality(results: RegressionResults) -> list[Claim]:
    tests = [results.compare_models(condition, *RANDOM_START_MODELS) for condition in _CONDITIONS]
    effect_sizes = [np.mean([test.r for test in row]) for row in tests]
    return [
        claims.check_no_difference(
            "Red-I and the Original do not differ under any condition.",
            "28 of 30 not significant",
            list(itertools.chain(*tests)),
        ),
        Claim(
            statement="Their effect sizes are small: a mean |r| of at most 0.33.",
            published="0.25, 0.22, 0.33",
            ours=", ".join(f"{size:.2f}" for size in effect_sizes),
            rule="true under each of the three conditions",
            holds=max(effect_sizes) <= 0.33,
        ),
    ]


def _check_noisy_transfer(results: RegressionResults, model: Model) -> list[Claim]:
    source = f"from {_TRANSFER_SOURCES[model]} Original ({model})"
    means = [results.get_final_losses(SHOTS, m).mean() for m in (model, Model.ORIGINAL)]
    pairs = itertools.combinations((*RANDOM_START_MODELS, model), 2)
    return [
        Claim(
            statement=f"Under shots, transfer {source} ends worse than Original.",
            published="slightly worse",
            ours="mean MSE {:.3g} against {:.3g}".format(*means),
            rule="its mean MSE over all configurations is higher",
            holds=means[0] > means[1],
        ),
        claims.check_no_difference(
            f"Depolarizing makes all three alike, with transfer {source}.",
            "28 of 30 not significant",
            [test for pair in pairs for test in results.compare_models(DEPOLARIZING, *pair)],
        ),
    ]


def _check_eigenvector() -> Claim:
    state, _ = normalized(np.random.default_rng(0).normal(size=32))
    p = DEPOLARIZING.depolarizing
    noisy = (1 - p) * np.outer(state, state) + p * np.eye(len(state)) / len(state)
    eigenvector_fidelity = (np.linalg.eigh(noisy).eigenvectors[:, -1] @ state) ** 2
    noisy_fidelity = state @ noisy @ state
    return Claim(
        statement="The dominant eigenvector captures the main effect of depolarizing noise.",
        published="a reduced signal",
        ours=f"its fidelity is {eigenvector_fidelity:.6f}, "
        f"and the noisy state's {noisy_fidelity:.6f}",
        rule="it loses at least half as much fidelity as the noisy state (5 qubits)",
        holds=1 - eigenvector_fidelity >= (1 - noisy_fidelity) / 2,
    )


def _tabulate_stars(results: RegressionResults) -> Table:
    pairs = [*published.TABLE_3, *((model, Model.CONTINUED) for model in RANDOM_START_MODELS)]
    rows: list[tuple[Cell, ...]] = []
    for pair, (index, condition) in itertools.product(pairs, enumerate(_CONDITIONS)):
        if set(pair) <= set(condition.models):
            tests = results.compare_models(condition, *pair)
            expected = published.TABLE_3[pair][index] if pair in published.TABLE_3 else None
            counts = " / ".join(str(sum(t.stars == s for t in tests)) for s in STAR_THRESHOLDS)
            lower = ", ".join(sorted({pair[t.d > 0] for t in tests if t.is_significant})) or None
            effect_size = round_for_table(float(np.mean([test.r for test in tests])))
            rows.append((" vs ".join(pair), condition.name, expected, counts, lower, effect_size))
    columns = ["pair", "condition", "paper", "here", "lower where significant", "mean |r|"]
    title = f"Table 3: how many configurations reach {' / '.join(STAR_THRESHOLDS)}"
    return Table(title, columns, rows)


def _tabulate_losses(results: RegressionResults) -> Table:
    means = {
        f"{model}, {condition.name}": results.get_final_losses(condition, model).mean(axis=1)
        for condition in (SHOTS, DEPOLARIZING, regression.CHAIN_RULE)
        for model in condition.models
    }
    title = "Mean final MSE under noise. The paper prints only its range, 2.1 to 3.9"
    return claims.tabulate_by_network(title, results.scope.configurations, means)


def _analyze_long_training(results: RegressionResults) -> Analysis:
    configurations, condition = results.scope.configurations, regression.LONG_TRAINING
    tests = results.compare_models(condition, *RANDOM_START_MODELS)
    curves = [results.get_losses(c, condition, Model.ORIGINAL) for c in configurations]
    mean_losses = np.mean(curves, axis=1)
    gains = mean_losses[:, STEP_COUNT] / mean_losses[:, -1]
    published_mse, published_p, published_r = np.transpose([*published.LONG_TRAINING.values()])
    columns = {
        "paper MSE at 20": [published.TABLE_2[c][Model.ORIGINAL][0] for c in configurations],
        "MSE at 20": mean_losses[:, STEP_COUNT],
        "paper MSE at 200": published_mse,
        "MSE at 200": mean_losses[:, -1],
        "paper p": published_p,
        "p": [test.p for test in tests],
        "paper |r|": published_r,
        "|r|": [test.r for test in tests],
    }
    title = "200 steps without noise: the Original's mean MSE, and its test against Red-I"
    table = claims.tabulate_by_network(title, configurations, columns)
    verdicts = [
        Claim(
            statement="200 steps lower the MSE about 40-fold against 20.",
            published="about 40",
            ours=format_range(gains),
            rule="within a factor of 2 of that in both configurations",
            holds=all(20 <= gain <= 80 for gain in gains),
        ),
        claims.check_no_difference(
            "After 200 steps Red-I and the Original do not differ.", "2 of 2 not significant", tests
        ),
    ]
    return Analysis(claims=verdicts, tables={"200-steps": table}, notes=published.ASSUMPTIONS)


def _analyze_more_shots(results: RegressionResults) -> Analysis:
    tests = results.compare_models(regression.MORE_SHOTS, *RANDOM_START_MODELS)
    means = results.average_final_losses(regression.MORE_SHOTS)
    names = [*RANDOM_START_MODELS, "p", "|r|", "Cohen's d"]
    columns = dict(zip(names, [*means, *np.transpose(tests)], strict=True))
    title = (
        "10,000 shots: mean final MSE. The paper prints its range, 2.2 to 3.9, and a mean |r| of "
        f"0.37, which here is {np.mean(columns['|r|']):.2f}"
    )
    table = claims.tabulate_by_network(title, results.scope.configurations, columns)
    statement = "With 10,000 shots Red-I and the Original do not differ."
    verdicts = [
        claims.check_range("With 10,000 shots the MSE still ends at 2.2 to 3.9.", 2.2, 3.9, means),
        claims.check_no_difference(statement, "8 of 10 not significant", tests),
    ]
    return Analysis(claims=verdicts, tables={"10000-shots": table}, notes=_SAMPLING_NOTES)
