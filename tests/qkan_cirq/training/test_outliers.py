"""With default settings, outliers and heavy tails cost little against a clean R2 of about 0.98."""

import numpy as np
import pytest
from sklearn.metrics import r2_score

from qkan_cirq import Architecture, Settings, train
from qkan_cirq.training.outliers import find_outlier_rows

TAILS = {
    "log-normal": lambda z: np.exp(2 * z),
    "negative log-normal": lambda z: 7 - np.exp(2 * z),
    "two-sided": lambda z: np.sinh(2.5 * z),
}


def sample_task(seed, row_count=500):
    rng = np.random.default_rng(seed)
    data = rng.uniform(-1, 1, (row_count, 2))
    return data, np.sin(2 * data[:, 0]) + data[:, 1] ** 2 + 0.1 * rng.normal(size=row_count)


def train_and_score(training, test, **architecture):
    result = train(Architecture(**architecture), *training, shots=0, seed=0)
    return result, r2_score(test[1], result.network.predict(test[0]))


@pytest.mark.parametrize(
    ("outliers", "pca"),
    [
        ([9999], None),
        ([9999], 2),
        ([12], None),
        ([-999] * 10, None),
        ([-999] * 75, None),
        ([-1e30, -500, 80, 9999], None),
    ],
)
def test_feature_outliers_are_clipped_and_counted(outliers, pca):
    data, targets = sample_task(0)
    data[: len(outliers), 0] = outliers
    result, score = train_and_score((data, targets), sample_task(1), pca=pca)
    assert score > 0.97
    assert result.network.count_clipped(data) == {"x1": len(outliers)}
    assert any(f"{len(outliers)} in 'x1'" in note for note in result.notes)


@pytest.mark.parametrize("tail", TAILS)
def test_heavy_tailed_feature_is_compressed(tail):
    def sample_heavy_tailed_task(seed):
        data, targets = sample_task(seed)
        latent = np.random.default_rng(seed + 10).normal(size=len(data))
        return np.column_stack([data, TAILS[tail](latent)]), targets + np.sin(latent)

    assert train_and_score(*map(sample_heavy_tailed_task, (0, 1)))[1] > 0.97


@pytest.mark.parametrize(
    "outliers", [[9999], [-999] * 8, [-999] * 30, [-99.9, 1e30, 1e30], [73, -512]]
)
def test_rows_with_outlying_targets_are_excluded(outliers):
    data, targets = sample_task(0)
    targets[: len(outliers)] = outliers
    result, score = train_and_score((data, targets), sample_task(1))
    assert score > 0.97
    assert any(f"Excluded {len(outliers)} " in note for note in result.notes)


def test_extreme_targets_that_features_explain_are_kept():
    data, targets = sample_task(0)
    flags = np.arange(len(data)) < 15
    task = np.column_stack([data, flags]), targets + 1000 * flags
    result, score = train_and_score(task, task)
    assert score > 0.99
    assert [note[:8] for note in result.notes] == ["Kept 15 ", "L-BFGS r"]


def test_clean_columns_keep_their_full_linear_range():
    rng, size = np.random.default_rng(0), 400
    skewed = np.exp(1.5 * rng.normal(size=size))  # The target is linear in it.
    sparse = rng.uniform(size=size) * (rng.uniform(size=size) < 0.1)
    columns = [rng.normal(size=size), rng.integers(3, size=size), np.arange(size) < 3, sparse]
    data = np.column_stack([*columns, skewed])
    result = train(Architecture(), data, data.sum(axis=1), settings=Settings(steps=1), shots=0)
    assert result.network.transforms == {}
    assert np.array_equal(result.network.input_range.T, [data.min(axis=0), data.max(axis=0)])


def test_feature_outliers_exclude_no_row():
    data, targets = sample_task(0, row_count=200)
    data[:4, 1] = -999
    assert find_outlier_rows(data, targets[:, None]) == []


@pytest.mark.parametrize(
    "compute_targets",
    [
        lambda data, rng: 100 * (data[:, 0] > 0.96) + data[:, 1],
        lambda data, rng: 100 * (data[:, 0] == data[:, 0].max()) + data[:, 1],
        lambda data, rng: 1000 * (rng.uniform(size=500) < 0.04) + data[:, 1],
        lambda data, rng: 1000 * (np.arange(500) < 2) + data[:, 1],
        lambda data, rng: np.where(np.arange(500) < 20, 1000, data[:, 1]),
        lambda data, rng: np.where(data[:, 0] > 0.96, 999, data[:, 1]),
    ],
    ids=["threshold", "extreme-feature", "rare-event", "pair", "fixed-amount", "explained-code"],
)
def test_rare_large_targets_are_kept_and_reported(compute_targets):
    rng = np.random.default_rng(0)
    data = rng.uniform(size=(500, 5))
    targets = compute_targets(data, rng)
    result = train(Architecture(), data, targets, settings=Settings(steps=1), shots=0, seed=0)
    assert len(result.notes) == 1
    assert result.notes[0].startswith(f"Kept {np.sum(targets > 50)} ")


@pytest.mark.parametrize("values", [np.arange(200) % 5 + 1, 1e5 + 2e3 * np.arange(200)])
def test_frequent_target_sentinel_is_excluded_at_any_target_scale(values):
    data, _ = sample_task(0, row_count=200)
    targets = np.where(np.arange(200) < 60, -999, values)
    assert find_outlier_rows(data, targets[:, None]) == list(range(60))


def test_rare_level_in_an_interaction_is_kept_while_a_sentinel_is_clipped():
    rng = np.random.default_rng(0)
    slope, offset = rng.uniform(-1, 1, (2, 500))
    dose = rng.choice([0, 1, 2, 10], 500, p=[0.32, 0.32, 0.32, 0.04])
    clean = np.column_stack([slope, dose, offset]), slope * dose + 2 * offset
    data = clean[0].copy()
    data[:3, 2] = 9999
    result, score = train_and_score((data, clean[1]), clean)
    assert score > 0.98
    assert result.network.count_clipped(data) == {"x3": 3}


def test_heavy_tail_that_predicts_the_target_is_not_clipped():
    data = np.exp(2 * np.random.default_rng(0).normal(size=(500, 1)))
    data[0] = 4 * data.max()
    task = data, np.sqrt(data[:, 0])
    result, score = train_and_score(task, task)
    assert score > 0.98
    assert [note.split()[0] for note in result.notes] == ["L-BFGS"]


def test_rare_class_with_extreme_feature_is_learned():
    data, _ = sample_task(0)
    data[:10, 0] += 500
    labels = np.where(data[:, 0] > 100, "rare", np.where(data[:, 1] > 0, "upper", "lower"))
    network = train(Architecture(), data, labels, shots=0, seed=0).network
    assert network.classes(network.predict(data[:10])) == ["rare"] * 10
