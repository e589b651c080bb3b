import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import r2_score

import qkan_cirq
from noise_models.errors import InputError
from qkan_cirq import Architecture, Network, Scheme
from qkan_cirq.pruning.distillation import compute_expected_accuracy, sample_soft_rows
from qkan_cirq.pruning.removal import count_terms, remove_dead_nodes, remove_unused_inputs
from qkan_cirq.training.parameters import Weights
from qkan_cirq.training.problem import Batch
from qkan_cirq.training.shot_noise import ShotNoiseModel
from tests.helpers.networks import compute_reference_outputs

DATA = np.random.default_rng(0).uniform(-1, 1, (100, 4))


@pytest.mark.slow
def test_command_keeps_two_of_nine_features(command, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (1500, 9)), columns=[*"abcdefghi"])
    frame["y"] = np.sin(2 * frame.c + frame.g)
    frame.loc[:999:100, "y"] = -9999
    data, dense, pruned = (tmp_path / name for name in ("data.csv", "dense.json", "pruned.json"))
    frame[:1000].to_csv(data, index=False)
    options = "--target", "y", "--seed", 0, "--format", "json"
    command("train", data, "--shots", 0, "--out", dense, *options)
    report = json.loads(command("prune", dense, data, "--out", pruned, *options[2:])[1])
    network, before, after = qkan_cirq.load_model(pruned), report["before"], report["after"]
    assert network.features == ("c", "g") and report["dropped_features"] == [*"abdefhi"]
    assert after["terms"] == count_terms(network) <= before["terms"] / 8 == 15
    assert after["shots_per_row"] <= before["shots_per_row"]
    assert after["validation_r2"] >= before["validation_r2"] - 0.005
    assert r2_score(frame.y[1000:], network.predict(frame[["c", "g"]][1000:])) > 0.99
    assert "--overwrite" in command("prune", dense, data, "--out", pruned, *options)[2]
    assert (
        "no row"
        in command("prune", dense, data, "--out", tmp_path / "x", *options, "--holdout", 0)[2]
    )


@pytest.mark.slow
def test_classifier_reaches_its_target_with_the_reported_shots():
    data, labels = load_breast_cancer(return_X_y=True)
    training, validation = (data[::2], labels[::2]), (data[1::2], labels[1::2])
    dense = qkan_cirq.train(Architecture(task="classify"), *training, shots=0, seed=0).network
    result = qkan_cirq.prune(dense, *training, validation=validation, seed=0)
    assert result.after.term_count < result.before.term_count / 2
    assert f"{result.after.term_count} of {result.before.term_count} terms" in result._repr_html_()
    assert result.after.shots_per_row < result.before.shots_per_row / 2
    rows, network = validation[0][:, result.feature_indices], result.network
    accuracy = np.mean(network.classes(network.predict(rows)) == validation[1])
    assert accuracy == result.after.validation_score >= result.before.validation_score - 0.005

    def measure_accuracy(network, rows, shots):
        scheme = Scheme(strategy="balanced", pack=8)
        measured = qkan_cirq.simulate(
            network, np.tile(rows, (4, 1)), scheme=scheme, shots_per_row=shots, seed=0
        )
        return np.mean(network.classes(measured.predictions) == np.tile(validation[1], 4))

    # The pruned network needs so few shots that rounding them up adds accuracy.
    assert measure_accuracy(network, rows, result.after.shots_per_row) > result.target_score - 0.01
    accuracy = measure_accuracy(dense, validation[0], result.before.shots_per_row)
    assert accuracy == pytest.approx(result.target_score, abs=0.012)


def test_constant_targets_are_rejected():
    with pytest.raises(InputError, match="constant"):
        qkan_cirq.prune(Network.random([4, 1], 2), DATA, np.ones(len(DATA)))


def test_command_matches_targets_to_outputs_by_name(command, tmp_path):
    network = Network([np.eye(2)[:, :, None] * [0, 1]], features=[*"ab"], target_names=[*"yz"])
    model, data, pruned = (tmp_path / name for name in ("model.json", "data.csv", "pruned.json"))
    qkan_cirq.save_model(network, model)
    pd.DataFrame(DATA[:, [0, 1, 0, 1]], columns=[*"abyz"]).to_csv(data, index=False)
    options = "--target", "z", "--target", "y", "--seed", 0, "--format", "json"
    report = json.loads(command("prune", model, data, "--out", pruned, *options)[1])
    assert report["before"]["validation_r2"] == pytest.approx(1)


def test_soft_rows_keep_correlations_and_indicators():
    inputs = np.column_stack([DATA[:, 0], DATA[:, 0], np.sign(DATA[:, 1])])
    teacher = Network([[[[0.0, 2.0], [0.0, 0.0], [0.0, 1.0]]]], labels=["no", "yes"])
    rows = sample_soft_rows(teacher, Batch(inputs, inputs[:, 2:]), 0.5, np.random.default_rng(0))
    first, second, indicator = rows.inputs.T
    assert np.array_equal(first, second) and len(set(first)) > 10 * len(DATA)
    assert set(indicator) == {-1, 1}
    expected = np.tanh(first + indicator / 2)  # 2 * sigmoid(logit) - 1
    assert rows.targets[:, 0] == pytest.approx(expected)
    assert compute_expected_accuracy(teacher, rows) == pytest.approx((1 + abs(expected).mean()) / 2)


def test_network_is_unchanged_if_every_term_is_needed():
    network = Network([[[[0.0, 1.0], [0.0, 0.0], [0.2, 0.0], [0.0, -1.0]]]])
    result = qkan_cirq.prune(network, DATA, network.predict(DATA), seed=0)
    assert result.feature_indices == [0, 3] and result.after.term_count == 2
    assert result.network.predict(DATA[:, [0, 3]]) == pytest.approx(network.predict(DATA))
    assert any("`tolerance`" in note for note in result.notes)


@pytest.mark.parametrize("density", [0, 0.05, 0.15, 0.3, 1])
def test_removing_dead_parts_keeps_the_function(density):
    for seed in range(10):
        rng, dense = np.random.default_rng(seed), Network.random([4, 4, 3, 2], 2, seed=seed)
        network = Network(
            c * (rng.random(c.shape) < [1, density, density]) for c in dense.coefficients
        )
        compact = remove_unused_inputs(remove_dead_nodes(network))
        columns = [network.features.index(name) for name in compact.features]
        expected = compute_reference_outputs(network, DATA)
        assert compact.predict(DATA[:, columns]) == pytest.approx(expected, abs=1e-12)
        if count_terms(compact):
            assert all(c[:, :, 1:].any(axis=(0, 2)).all() for c in compact.coefficients)
            assert all(c[:, :, 1:].any(axis=(1, 2)).all() for c in compact.coefficients[:-1])


def test_noise_model_bounds_simulated_standard_errors():
    network, scheme = Network.random([4, 2], 3, seed=0), Scheme(strategy="balanced", pack=32)
    expected = qkan_cirq.simulate(network, DATA, scheme=scheme, shots_per_row=1000, seed=0).stderr
    model = ShotNoiseModel(32 * 1000, np.random.default_rng(0))
    model.update_plan(Weights(network.coefficients, network.scale, network.shift))
    variance = model.measure_layer(0, network.coefficients[0], DATA).variance
    ratios = np.sqrt(variance) / expected
    assert ratios.min() > 0.8 and np.median(ratios) == pytest.approx(1.1, abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 1}, "`tolerance`"),
        ({"tolerance": float("nan")}, "`tolerance`"),
        ({"validation": (DATA[:3], DATA[:3, 0])}, "100 and 3"),
        ({"validation": (DATA, DATA)}, "`validation`"),
        ({"validation": (DATA, DATA[:, 0] + 100)}, "R² is -"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        qkan_cirq.prune(Network.random([4, 1], 2), DATA, DATA[:, 0], **options)


@pytest.mark.slow
def test_sharp_boundary_with_categories_and_gaps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=[*"abc"])
    frame["kind"], frame["color"] = rng.choice([*"uvw"], 300), rng.choice([*"pq"], 300)
    labels = np.where(frame.a + 2 * (frame.kind == "v") > 1, "high", "low")
    frame.loc[::17, "b"] = np.nan
    dense = qkan_cirq.train(Architecture(), frame, labels, shots=0, seed=0).network
    # Within a tolerance of 0.02, the candidates with these two features need more shots.
    result = qkan_cirq.prune(dense, frame, labels, tolerance=0.04, seed=0)
    network = result.network
    assert result.after.shots_per_row <= result.before.shots_per_row
    assert network.features == ("a", "kind")
    assert np.mean(network.classes(network.predict(frame[["kind", "a"]])) == labels) > 0.96
