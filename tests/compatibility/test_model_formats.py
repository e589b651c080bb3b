"""A model and a checkpoint of version 1. Every later release must open them, unchanged."""

import shutil
from pathlib import Path

import pytest

from qkan_cirq import Architecture, Settings, load_model, train

FIXTURES = Path(__file__).with_name("fixtures")
DATA = [[0, 1, 2], [1, 0, 5], [2, 2, 3], [3, 1, 1], [4, 0, 0], [5, 3, 4]]


def test_model_keeps_its_preprocessing_weights_and_labels():
    network = load_model(FIXTURES / "model-v1.json")
    outputs = network.predict(DATA[:1])
    assert outputs[0] == pytest.approx([0.332661984, -0.038065817, -0.130960844])
    assert (network.features, network.classes(outputs)) == (("u", "v", "w"), ["a"])


def test_checkpoint_resumes_at_its_step(tmp_path):
    steps = []
    result = train(
        Architecture(hidden=2, degree=1, pca=2, features=["u", "v", "w"]),
        DATA,
        list("aabbcc"),
        settings=Settings(steps=20),
        shots=0,
        seed=0,
        checkpoint=shutil.copy(FIXTURES / "checkpoint-v1.json", tmp_path),
        progress=lambda step, loss: steps.append(step),
    )
    assert steps == list(range(11, 21))
    assert (result.losses[9], result.loss) == pytest.approx((1.018881754, 0.955957069))
