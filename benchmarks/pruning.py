"""Pruning: terms and features on smooth functions, and shots on a simulated noisy device."""

import sys
import time
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

import qkan_cirq
from benchmarks.harness import print_table
from qkan_cirq import Architecture, Network, Pruning, Scheme
from qkan_cirq.arrays import Floats
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import plan_network

FUNCTIONS = {
    "exp(sin(pi a) + b^2)": lambda a, b: np.exp(np.sin(np.pi * a) + b**2),
    "sin(pi a) + b^2": lambda a, b: np.sin(np.pi * a) + b**2,
    "a b": lambda a, b: a * b,
    "exp(-2 (a^2 + b^2))": lambda a, b: np.exp(-2 * (a**2 + b**2)),
    "sin(2 a) cos(b)": lambda a, b: np.sin(2 * a) * np.cos(b),
}
# The method's constants were tuned on seeds below this one.
FIRST_SEED = 100
FUNCTION_SEED_COUNT = 2
# The table's number of splits, and the measured rows for each split and shot count.
TABLES = {"wine": (8, 180), "breast_cancer": (5, 280), "digits": (2, 450)}
ACCURACY_LOSSES = (0.02, 0.01)
MAX_SHOT_LEVEL_COUNT = 12
SETUPS: dict[str, dict[str, Any]] = {
    "ibm_torino": {"device": "ibm_torino"},
    "ibm_torino, pack 1": {"device": "ibm_torino", "scheme": Scheme(strategy="balanced", pack=1)},
    "merged, noiseless": {"scheme": Scheme()},
}

type Case = tuple[Network, Floats, Floats]


def train_and_prune(
    task: str, data: Floats, targets: Floats, seed: int
) -> tuple[Network, Pruning, float]:
    """Holds out a fifth of the rows from both steps, as the two commands do."""
    rows, held_out, labels, held_out_labels = train_test_split(
        data, targets, test_size=0.2, random_state=seed
    )
    dense = qkan_cirq.train(Architecture(task=task), rows, labels, shots=0, seed=seed).network
    start = time.process_time()
    result = qkan_cirq.prune(dense, rows, labels, validation=(held_out, held_out_labels), seed=seed)
    return dense, result, time.process_time() - start


def measure_function(name: str, seed: int) -> dict[str, object]:
    data = np.random.default_rng(seed).uniform(-1, 1, (3000, 9))
    targets = FUNCTIONS[name](data[:, 2], data[:, 6])
    dense, result, seconds = train_and_prune("regress", data[:1000], targets[:1000], seed)
    pruned_outputs = result.network.predict(data[1000:, result.feature_indices])
    return {
        "function": name,
        "seed": seed,
        f"terms of {result.before.term_count}": result.after.term_count,
        "features": " ".join(result.network.features),
        "test R², dense": f"{r2_score(targets[1000:], dense.predict(data[1000:])):.4f}",
        "pruned": f"{r2_score(targets[1000:], pruned_outputs):.4f}",
        "shots per row, dense": result.before.shots_per_row,
        "after pruning": result.after.shots_per_row,
        "CPU s": seconds,
    }


def measure_accuracy(cases: list[Case], row_count: int = 1, **options: Any) -> float:
    """The mean over the splits; with exact sums unless there are `options` for `simulate`."""
    accuracies = []
    for seed, (network, rows, expected) in enumerate(cases):
        indices = np.tile(np.arange(len(rows)), -(-row_count // len(rows)))
        outputs = network.predict(rows[indices])
        if options:
            outputs = qkan_cirq.simulate(network, rows[indices], seed=seed, **options).predictions
        accuracies.append(np.mean(network.classes(outputs) == expected[indices]))
    return float(np.mean(accuracies))


def find_shots(
    cases: list[Case], row_count: int, setup: dict[str, Any], targets: list[float]
) -> list[float]:
    """Interpolates the shots per row at which the mean accuracy first reaches each target."""
    config = ExecutionConfig.from_options(**setup)
    # A row needs at least one shot for each execution.
    minimum = max(plan_network(network, config).execution_count for network, _, _ in cases)
    counts, accuracies = [], [0.0]
    while accuracies[-1] < max(targets) and len(counts) < MAX_SHOT_LEVEL_COUNT:
        counts.append(minimum * 3 ** len(counts))
        accuracies.append(measure_accuracy(cases, row_count, shots_per_row=counts[-1], **setup))
    envelope = np.maximum.accumulate(accuracies[1:])
    return np.exp(np.interp(targets, envelope, np.log(counts), right=np.inf)).tolist()


def measure_table(name: str) -> None:
    data, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    split_count, row_count = TABLES[name]
    dense_cases, pruned_cases, results, durations = [], [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + split_count):
        rows, test_rows, targets, expected = train_test_split(
            data, labels, test_size=0.25, random_state=seed, stratify=labels
        )
        dense, result, seconds = train_and_prune("classify", rows, targets, seed)
        dense_cases.append((dense, test_rows, expected))
        pruned_cases.append((result.network, test_rows[:, result.feature_indices], expected))
        results.append(result)
        durations.append(seconds)
    exact = measure_accuracy(dense_cases), measure_accuracy(pruned_cases)
    summary = {
        "splits": split_count,
        "terms": results[0].before.term_count,
        "kept": float(np.mean([result.after.term_count for result in results])),
        "exact accuracy, dense": f"{exact[0]:.1%}",
        "pruned": f"{exact[1]:.1%}",
        "CPU s": float(np.mean(durations)),
    }
    print_table(name, [summary])
    accuracies = [min(exact) - loss for loss in ACCURACY_LOSSES]
    for label, setup in SETUPS.items():
        before = find_shots(dense_cases, row_count, setup, accuracies)
        after = find_shots(pruned_cases, row_count, setup, accuracies)
        records = [
            {"accuracy loss": loss, "dense": old, "pruned": new, "ratio": old / new}
            for loss, old, new in zip(ACCURACY_LOSSES, before, after, strict=True)
        ]
        print_table(f"{name}: shots per row on {label}", records)


def main() -> None:
    """Arguments select `functions` or tables by name."""
    for name in [word for word in sys.argv if word in ("functions", *TABLES)] or [
        "functions",
        *TABLES,
    ]:
        if name in TABLES:
            measure_table(name)
            continue
        seeds = range(FIRST_SEED, FIRST_SEED + FUNCTION_SEED_COUNT)
        rows = [measure_function(function, seed) for function in FUNCTIONS for seed in seeds]
        print_table("Functions of x3 and x7 among 9 features", rows)


if __name__ == "__main__":
    main()
