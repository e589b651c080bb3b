import functools
import re

import numpy as np
import pytest

from qkan_cirq import Architecture, JobsPendingError, Scheme, Settings, train
from resource_estimator import Prices, load_device
from tests.helpers.faults import FaultInjector, Killed, block_network  # noqa: F401
from tests.helpers.provider_services import IBMService

DATA = np.linspace(-1, 1, 10)[:, None]
TARGETS = DATA[:, 0] ** 2
NOISY_DEVICE = load_device("line:4").with_noise(error_2q=0.01)


def train_network(checkpoint, settings=None, **options):
    settings = Settings(**{"steps": 2, "batch_size": 3, "weight_decay": 0} | (settings or {}))
    options = {"provider": "local", "seed": 1, "shots": 200} | options
    model = Architecture(hidden=(), degree=2)
    return train(model, DATA, TARGETS, settings=settings, checkpoint=checkpoint, **options)


@pytest.mark.slow
def test_kill_around_every_write_gives_the_unbroken_result(tmp_path, monkeypatch):
    run = functools.partial(train_network, device=NOISY_DEVICE)
    expected = run(tmp_path / "unbroken")
    injector = FaultInjector(Killed())
    injector.intercept_writes(monkeypatch)
    max_time = 1.001 * expected.run.seconds
    result = injector.repeat_until_done(lambda: run(tmp_path / "broken", max_time=max_time), Killed)
    np.testing.assert_array_equal(result.network.coefficients, expected.network.coefficients)
    assert (result.loss, result.run) == (expected.loss, expected.run)
    assert result.calibration_cost == expected.calibration_cost
    assert result.calibration_cost.shots > 0


@pytest.mark.parametrize(
    "settings", [{}, {"gradient": "spsa"}, {"gradient": "shift"}, {"patience": 5, "steps": 11}]
)
def test_estimate_is_the_price_of_the_whole_run(settings, tmp_path):
    run = functools.partial(train_network, tmp_path / "c", settings, prices=Prices(usd_per_shot=1))
    with pytest.raises(ValueError, match="`max_cost`") as refusal:
        run(max_cost=1)
    assert not list(tmp_path.iterdir())
    estimate = float(re.search(r"at least ([\d.]+)", str(refusal.value))[1])
    result = run(max_cost=estimate)
    assert (result.cost + result.validation_cost + result.scoring_cost).shots == estimate


@pytest.mark.slow
def test_unseeded_run_resumes_on_a_recalibrated_device_without_paying_twice(tmp_path):
    service, result = IBMService(), None
    for _ in range(4):  # Two steps and the final score.
        service.t1_factor *= 0.95
        options = {"provider": service.open_provider(), "scheme": Scheme(), "max_time": 100}
        try:
            result = train_network(tmp_path / "c", seed=None, wait=False, **options)
        except JobsPendingError as pending:
            assert [job.id for job in pending.run.jobs] == list(service.jobs)
    assert service.list_sizes() == [(3, 200), (3, 200), (10, 200)]
    assert result.engine == "ibm"


def test_jobs_of_an_earlier_run_are_not_reused(tmp_path):
    train_network(tmp_path / "c")
    (tmp_path / "c").unlink()
    with pytest.raises(ValueError, match="earlier run"):
        train_network(tmp_path / "c")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoint": None}, "requires `checkpoint`"),
        ({"provider": None, "max_cost": 1}, "require `provider`"),
        ({"shots": 0}, "at least 1"),
    ],
)
def test_invalid_provider_arguments_are_rejected(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train_network(**{"checkpoint": tmp_path / "c"} | options)
