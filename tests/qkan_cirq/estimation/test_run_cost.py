import attrs
import cirq
import numpy as np
import pytest

import qkan_cirq
from resource_estimator import Prices, load_device
from resource_estimator.devices.service import Service
from tests.helpers.estimation import MERGED

NETWORK = qkan_cirq.Network.random([2, 2, 1], 1, bound=0.7, seed=4)
DATA = np.random.default_rng(0).uniform(-1, 1, (7, 2))


class RecordingSampler(cirq.Simulator):
    def __init__(self):
        super().__init__(seed=1)
        self.job_shots = []

    def run_batch(self, programs, params_list, repetitions):
        pairs = zip(params_list, repetitions, strict=True)
        self.job_shots.append(sum(len(sweep) * shots for sweep, shots in pairs))
        return super().run_batch(programs, params_list, repetitions)


@pytest.mark.parametrize(
    ("limits", "options"),
    [
        ({"min_shots": 100}, {"shots": 10}),
        ({"max_circuits_per_job": 5, "max_shots": 150}, {"shots": [40, 301]}),
        ({"max_circuits_per_job": 100, "max_shots_per_job": 900}, {"shots": 50, "mitigate": True}),
    ],
)
@pytest.mark.parametrize("chunk_amplitude_count", [1 << 20, 50])
def test_estimate_prices_the_jobs_that_run_sends(
    limits, options, chunk_amplitude_count, monkeypatch
):
    name = "qkan_cirq.circuits.layer_plan._MAX_CHUNK_AMPLITUDE_COUNT"
    monkeypatch.setattr(name, chunk_amplitude_count)
    service = Service.from_provider("braket", usd_per_shot=0.01, **limits)
    device = attrs.evolve(load_device("full:4"), service=service)
    (candidate,) = qkan_cirq.estimate(NETWORK, DATA, device=device, **MERGED, **options).rows
    sampler = RecordingSampler()
    backend = qkan_cirq.CirqBackend(sampler)
    qkan_cirq.run(NETWORK, DATA, backend, device=device, scheme=candidate.scheme, **options)
    cost = candidate.at_shots.compute_total_cost(len(DATA))
    assert (cost.jobs, cost.shots) == (len(sampler.job_shots), sum(sampler.job_shots))
    assert cost.usd == pytest.approx(0.3 * cost.jobs + 0.01 * cost.shots)


def test_error_is_forecast_for_the_shots_that_are_sent():
    device = attrs.evolve(load_device("full:4"), service=Service(min_shots=100))
    raised, requested = (
        qkan_cirq.estimate(NETWORK, device=device, shots=shots, **MERGED) for shots in (10, 100)
    )
    assert raised.rows[0].at_shots.error == requested.rows[0].at_shots.error
    assert raised.equal_shots == requested.equal_shots == 300


def test_rows_on_a_heron_share_one_job_per_layer():
    options = {"shape": [4, 4, 1], "degree": 5, "device": "ibm_fez", **MERGED}
    outcome = qkan_cirq.estimate(**options).rows[0].at_shots
    cost = outcome.compute_total_cost(30)
    assert cost.jobs == outcome.forward_pass.jobs == 2
    assert 42 <= cost.seconds <= 57
    assert cost.usd == pytest.approx(1.6 * cost.seconds)
    assert 30 * outcome.forward_pass.seconds - cost.seconds == pytest.approx(29 * 2 * 2)


def test_prices_override_the_provider():
    device = attrs.evolve(load_device("full:4"), service=Service.from_provider("ibm"))
    prices = Prices(usd_per_second=0, usd_per_job=5)
    result = qkan_cirq.estimate(NETWORK, device=device, prices=prices, **MERGED)
    assert result.rows[0].at_shots.compute_total_cost(30).usd == 10
