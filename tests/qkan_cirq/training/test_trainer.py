import cirq
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score

import qkan_cirq
from qkan_cirq import Architecture, Network, Scheme, Settings, train
from qkan_cirq.experiments.tasks import sample_regression_task

SMALL_ARCHITECTURE = Architecture(hidden=2, degree=2)
X, Y = sample_regression_task(2)


def flatten_weights(result):
    return np.concatenate([layer.ravel() for layer in result.network.coefficients]).tolist()


@pytest.mark.slow
def test_defaults_fit_widest_paper_task_with_shots():
    data, targets = sample_regression_task(4, seed=7)
    result = train(Architecture(hidden=4, degree=5), data, targets, seed=7)
    remeasured = qkan_cirq.simulate(result.network, data, seed=8).predictions[:, 0]
    assert np.mean((remeasured - targets) ** 2) < 0.03
    assert result.ideal_loss == pytest.approx(
        np.mean((result.network.predict(data)[:, 0] - targets) ** 2)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gradient", "steps", "shots"),
    [("chain", 100, 1000), ("spsa", 600, 1000), ("shift", 30, 1000), ("central", 60, 0)],
)
def test_each_gradient_method_converges(gradient, steps, shots):
    settings = Settings(gradient=gradient, steps=steps, learning_rate=0.06)
    result = train(SMALL_ARCHITECTURE, X, Y, settings=settings, shots=shots, seed=0)
    assert result.ideal_loss < Y.var() / 5


@pytest.mark.parametrize(
    ("scheme", "mitigate"),
    [
        (Scheme(), False),
        (Scheme(), True),
        (Scheme(strategy="sequential", pack=3), False),
        (Scheme(strategy="parallel"), False),
        (Scheme(readout="offset", prep="compact", group=1), False),
    ],
    ids=str,
)
def test_reported_cost_equals_estimate(scheme, mitigate):
    options = {"device": "willow", "shots": 500, "mitigate": mitigate}
    settings = Settings(steps=3, batch_size=8)
    result = train(SMALL_ARCHITECTURE, X, Y, settings=settings, scheme=scheme, seed=0, **options)
    scheme_options = {name: value for name, value in scheme.to_record().items() if value}
    (row,) = qkan_cirq.estimate(result.network, **scheme_options, **options).rows
    forecast = row.at_shots.forward_pass * 8 * 3
    assert (result.cost.executions, result.cost.shots) == (forecast.executions, forecast.shots)
    assert result.calibration_cost.executions == row.at_shots.calibration.executions


def test_sampler_backend_executions_are_counted():
    class CountingSampler(cirq.Sampler):
        executions = 0

        def run_sweep(self, program, params, repetitions=1):
            results = cirq.Simulator(seed=0).run_sweep(program, params, repetitions)
            self.executions += len(results)
            return results

    sampler, settings = CountingSampler(), Settings(steps=2)
    backend = qkan_cirq.CirqBackend(sampler)
    result = train(
        SMALL_ARCHITECTURE, X[:3], Y[:3], settings=settings, backend=backend, shots=50, seed=0
    )
    assert (result.cost.executions, result.scoring_cost.executions) == (2 * 3 * 3, 3 * 3)
    assert sampler.executions == 27


def test_selected_weight_decay_prevents_overfitting():
    data, targets = load_diabetes(return_X_y=True)

    def compute_test_score(settings):
        run = train(Architecture(), data[:100], targets[:100], settings=settings, shots=0, seed=0)
        return r2_score(targets[100:], run.network.predict(data[100:]))

    assert compute_test_score(Settings()) > 0.3 > compute_test_score(Settings(weight_decay=0))


def test_integral_floats_are_accepted_as_counts():
    settings, scheme = Settings(steps=3.0, batch_size=1e1), Scheme(pack=2.0)
    assert (
        train(SMALL_ARCHITECTURE, X, Y, settings=settings, scheme=scheme).cost.executions
        == 3 * 10 * 2
    )


def test_seed_determines_weights():
    first, repeated, other = (
        flatten_weights(train(SMALL_ARCHITECTURE, X, Y, settings=Settings(steps=5), seed=seed))
        for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_training_is_invariant_to_units():
    unscaled, scaled = (
        train(SMALL_ARCHITECTURE, X * unit, Y * unit + 5 * unit, shots=0, seed=0).loss / unit**2
        for unit in (1, 1e6)
    )
    assert scaled == pytest.approx(unscaled, rel=1e-4)


def test_constant_feature_with_multiple_targets():
    data, targets = np.column_stack([X, np.full(len(X), 7.0)]), np.column_stack([Y, 100 * X[:, 0]])
    network = train(Architecture(hidden=(4, 3)), data, targets, shots=0, seed=0).network
    assert network.shape == (3, 4, 3, 2)
    assert np.all(np.mean((network.predict(data) - targets) ** 2, 0) < targets.var(0) / 50)


def test_warm_start_with_another_strategy_and_device():
    ideal = train(SMALL_ARCHITECTURE, X, Y, shots=0, seed=0)
    options = {"device": "willow", "scheme": Scheme(strategy="sequential"), "shots": 0}
    warm = train(ideal.network, X, Y, settings=Settings(steps=40, learning_rate=0.01), **options)
    transferred = qkan_cirq.simulate(ideal.network, X, **options).predictions[:, 0]
    assert warm.losses[0] == pytest.approx(np.mean((transferred - Y) ** 2))
    assert warm.loss < warm.losses[0]


def test_early_stopping_keeps_best_weights():
    rng = np.random.default_rng(0)
    validation = rng.uniform(-1, 1, (30, 2)), rng.normal(size=30)
    settings = Settings(patience=3, smoothing=0)
    result = train(
        SMALL_ARCHITECTURE, X, Y, settings=settings, validation=validation, shots=0, seed=0
    )
    best = min(result.validation_losses.values())
    assert len(result.losses) == result.kept_step + 30 < settings.steps
    assert np.mean(
        (result.network.predict(validation[0])[:, 0] - validation[1]) ** 2
    ) == pytest.approx(best)


@pytest.mark.parametrize(
    "options",
    [
        {"shots": 0},
        {"device": "willow", "scheme": Scheme(), "mitigate": True},
        {"device": "willow", "shots_per_row": 3000},
    ],
    ids=str,
)
def test_resumed_run_equals_uninterrupted_run(tmp_path, options):
    def interrupt_at_step_12(steps, loss):
        if steps == 12:
            raise KeyboardInterrupt

    options = options | {"settings": Settings(steps=25, batch_size=5, patience=5), "seed": 3}
    path, resumed_steps = tmp_path / "checkpoint", []
    with pytest.raises(KeyboardInterrupt):
        train(SMALL_ARCHITECTURE, X, Y, checkpoint=path, progress=interrupt_at_step_12, **options)
    with pytest.raises(ValueError, match="another run, with data"):
        train(SMALL_ARCHITECTURE, X, -Y, checkpoint=path, **options)
    resumed = train(
        SMALL_ARCHITECTURE,
        X,
        Y,
        checkpoint=path,
        progress=lambda n, _: resumed_steps.append(n),
        **options,
    )
    uninterrupted = train(SMALL_ARCHITECTURE, X, Y, **options)
    assert resumed_steps[0] == 13
    assert (flatten_weights(resumed), resumed.cost) == (
        flatten_weights(uninterrupted),
        uninterrupted.cost,
    )


def test_classical_sign_is_reported():
    result = train(
        SMALL_ARCHITECTURE, X, Y, settings=Settings(steps=1), scheme=Scheme(readout="overlap")
    )
    assert any("sign is classical" in note for note in result.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": Settings(gradient="central", difference_step=1e-5)}, "only shot noise"),
        ({"settings": Settings(gradient="shift"), "scheme": Scheme(prep="compact")}, "mottonen"),
        ({"settings": Settings(learning_rate=1e4), "shots": 0}, r"diverged at step \d+.*rate"),
        ({"settings": Settings(loss="cross-entropy")}, "needs classes"),
        ({"targets": np.where(np.arange(30) == 4, np.inf, Y)}, r"targets\[4\] is inf"),
        ({"data": np.where(np.eye(30, 2, -5), np.inf, X)}, r"data\['x1'\]\[5\]: 'inf'"),
        ({"targets": Y[:-1]}, "30 rows of data for 29 targets"),
        ({"targets": ["a"] * 30}, "have 1 class"),
        ({"model": Architecture(pca=3)}, "`pca` must be at most 2"),
        ({"engine": "qsimm", "shots": 0}, "`engine`.*'qsimm'"),
        ({"scheme": "merged", "shots": 0}, "`scheme` must be"),
        ({"shots": 0, "shots_per_row": 100}, "mutually exclusive"),
        ({"backend": cirq.Simulator()}, "CirqBackend"),
        ({"model": [2, 1]}, "`model` must be an Architecture"),
        ({"targets": [["a", "b"]] * 30}, "one label per row"),
        ({"model": Network.random([2, 2], 1)}, "2 output"),
    ],
)
def test_invalid_input_raises_with_cause(change, message):
    with pytest.raises(ValueError, match=message):
        train(**{"model": SMALL_ARCHITECTURE, "data": X, "targets": Y, "seed": 0} | change)


def test_data_frame_names_are_kept_and_matched():
    frame, options = pd.DataFrame(X, columns=["u", "v"]), {"settings": Settings(steps=5), "seed": 0}
    reordered = frame[["v", "u"]]
    first = train(SMALL_ARCHITECTURE, frame, Y, validation=(reordered, Y), shots=0, **options)
    expected = train(SMALL_ARCHITECTURE, X, Y, validation=(X, Y), shots=0, **options)
    assert first.network.features == ("u", "v")
    assert first.validation_losses == pytest.approx(expected.validation_losses)
    for model in first.network, Architecture(features=["u", "v"]):
        from_frame, from_array = (train(model, x, Y, shots=0, **options) for x in (reordered, X))
        assert flatten_weights(from_frame) == flatten_weights(from_array)
