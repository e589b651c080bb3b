import json

import cirq
import numpy as np
import pytest

from qkan_cirq import Architecture, CirqBackend, QiskitBackend, Scheme, Settings, train

DATA = np.random.default_rng(0).uniform(-1, 1, (60, 2))


def interrupt_run(step_count, loss):
    raise KeyboardInterrupt


def train_on_sampler(sampler, **options):
    model, settings = Architecture(hidden=0, degree=1), Settings(steps=2)
    options |= {"backend": CirqBackend(sampler), "shots": 20, "seed": 0}
    return train(model, DATA[:2], [0.0, 1.0], settings=settings, **options)


@pytest.fixture
def checkpoint(tmp_path):
    path = tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        train_on_sampler(cirq.Simulator(seed=0), checkpoint=path, progress=interrupt_run)
    return path


@pytest.mark.parametrize(
    "sampler",
    [cirq.DensityMatrixSimulator(seed=0), cirq.Simulator(noise=cirq.bit_flip(0.1), seed=0)],
    ids=["class", "noise"],
)
def test_resuming_on_another_backend_raises(checkpoint, sampler):
    content = checkpoint.read_bytes()
    with pytest.raises(ValueError, match="another run, with backend"):
        train_on_sampler(sampler, checkpoint=checkpoint)
    assert checkpoint.read_bytes() == content


@pytest.mark.parametrize("stores_backend", [True, False], ids=["current", "release-0.1"])
def test_resuming_on_same_backend_continues(checkpoint, stores_backend):
    if not stores_backend:
        content = json.loads(checkpoint.read_text())
        del content["run"]["backend"]
        checkpoint.write_text(json.dumps(content))
    steps = []
    sampler = cirq.Simulator(seed=1)
    train_on_sampler(sampler, checkpoint=checkpoint, progress=lambda n, _: steps.append(n))
    assert steps == [2]


def test_transforms_and_excluded_rows_survive_resumption(tmp_path):
    data, targets = np.column_stack([DATA[:, 0], np.exp(9 * DATA[:, 1])]), DATA.sum(axis=1)
    targets[3] = 9999
    path = tmp_path / "run.checkpoint"

    def train_steps(**options):
        settings = Settings(steps=10)
        return train(Architecture(), data, targets, settings=settings, shots=0, seed=0, **options)

    with pytest.raises(KeyboardInterrupt):
        train_steps(checkpoint=path, progress=interrupt_run)
    content = json.loads(path.read_text())
    assert (content["version"], content["start"]["version"], content["excluded_rows"]) == (
        2,
        2,
        [3],
    )
    assert np.array_equal(train_steps(checkpoint=path).losses, train_steps().losses)


def test_checkpoint_in_use_raises(tmp_path):
    arguments = Architecture(), DATA, DATA[:, 0]
    options = {"settings": Settings(steps=1), "shots": 0, "checkpoint": tmp_path / "run.checkpoint"}
    with pytest.raises(ValueError, match="Another run is writing"):
        train(*arguments, progress=lambda *_: train(*arguments, **options), **options)
    assert [path.name for path in tmp_path.iterdir()] == ["run.checkpoint"]


def test_resuming_on_another_qiskit_target_raises(tmp_path):
    from qiskit.primitives import BackendSamplerV2
    from qiskit.providers.basic_provider import BasicSimulator
    from qiskit_aer import AerSimulator

    def train_on_target(target, **options):
        options |= {"backend": QiskitBackend(BackendSamplerV2(backend=target)), "shots": 20}
        options |= {"settings": Settings(steps=2), "checkpoint": tmp_path / "run.checkpoint"}
        return train(Architecture(hidden=0, degree=1), DATA[:2], [0.0, 1.0], **options)

    with pytest.raises(KeyboardInterrupt):
        train_on_target(AerSimulator(), progress=interrupt_run)
    with pytest.raises(ValueError, match=r"aer_simulator and not .*basic_simulator"):
        train_on_target(BasicSimulator())
    assert len(train_on_target(AerSimulator()).losses) == 2


def test_default_scheme_resumes_papers_scheme_but_no_other(tmp_path):
    def train_on_willow(name, **options):
        options |= {"settings": Settings(steps=2), "checkpoint": tmp_path / name}
        return train(Architecture(hidden=0), DATA[:2], [0.0, 1.0], device="willow", **options)

    for strategy in "merged", "sequential":
        with pytest.raises(KeyboardInterrupt):
            train_on_willow(strategy, scheme=Scheme(strategy=strategy), progress=interrupt_run)
    assert train_on_willow("merged").scheme == Scheme()
    with pytest.raises(ValueError, match="with strategy sequential"):
        train_on_willow("sequential")
