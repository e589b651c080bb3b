"""Seeded models for the accuracy benchmarks, trained with exact sums and default settings."""

import functools
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from qkan_cirq import Architecture, Network, train

SEED = 4711
TEST_ROW_COUNT = 100


class DataSplit(NamedTuple):
    architecture: Architecture
    data: np.ndarray
    test_data: np.ndarray
    targets: np.ndarray
    test_targets: np.ndarray


def sample_synthetic_data() -> tuple[np.ndarray, np.ndarray]:
    data = np.random.default_rng(SEED).uniform(-1, 1, (600, 4))
    x1, x2, x3, x4 = data.T
    return data, np.cos(2.5 * x1) + np.sin(2 * x2 + x3) + np.abs(x4)


CLASSIFIER = Architecture(task="classify")
# Each has a function that returns the data and targets, and an architecture.
DATA_SETS = {
    "synthetic": (sample_synthetic_data, Architecture(degree=5)),
    "Friedman 1": (lambda: datasets.make_friedman1(600, random_state=SEED), Architecture()),
    "Friedman 2": (lambda: datasets.make_friedman2(600, random_state=SEED), Architecture()),
    "diabetes": (lambda: datasets.load_diabetes(return_X_y=True), Architecture()),
    "wine": (lambda: datasets.load_wine(return_X_y=True), CLASSIFIER),
    "breast cancer": (lambda: datasets.load_breast_cancer(return_X_y=True), CLASSIFIER),
    "digits": (lambda: datasets.load_digits(return_X_y=True), CLASSIFIER),
}


def load_split(name: str) -> DataSplit:
    load_data, architecture = DATA_SETS[name]
    arrays = train_test_split(*load_data(), test_size=TEST_ROW_COUNT, random_state=SEED)
    return DataSplit(architecture, *arrays)


@functools.cache
def train_model(name: str) -> tuple[Network, np.ndarray]:
    """Returns the network and its holdout rows."""
    split = load_split(name)
    training = train(split.architecture, split.data, split.targets, shots=0, seed=SEED)
    return training.network, split.test_data


def format_network(network: Network) -> str:
    return f"`[{','.join(map(str, network.shape))}]`, d={network.degree}"
