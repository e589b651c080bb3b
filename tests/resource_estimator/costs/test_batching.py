import attrs
import numpy as np
import pytest

from resource_estimator import Resources, load_device
from resource_estimator.costs.batching import split_into_jobs
from resource_estimator.costs.cost_model import CircuitLoad, Cost, CostModel
from resource_estimator.devices.service import Service

RESOURCES = Resources(
    qubits=3, cnots=2, two_qubit_gates=2, one_qubit_gates=4, depth=6, duration_ns=900, fidelity=1
)
PROGRAM_SETS = Service.from_provider(
    "braket", max_circuits_per_job=100, max_shots_per_job=200_000, usd_per_shot=0.002
)


def list_jobs(service, *shots):
    jobs = split_into_jobs(service, [np.array(each) for each in shots])
    return [[(group, indices.tolist(), count) for group, indices, count in job] for job in jobs]


@pytest.mark.parametrize(
    ("shots", "expected_counts"), [(1000, [100, 100, 50]), (3000, [66, 66, 66, 52])]
)
def test_program_set_is_limited_by_circuits_and_by_shots(shots, expected_counts):
    jobs = list_jobs(PROGRAM_SETS, [shots] * 250)
    assert [len(indices) for ((_, indices, _),) in jobs] == expected_counts


def test_templates_share_a_job_except_on_google():
    shots = [50, 50], [50, 70]
    entries = (0, [0, 1], 50), (1, [0], 50), (1, [1], 70)
    assert list_jobs(Service(), *shots) == [list(entries)]
    assert list_jobs(Service.from_provider("ibm"), *shots) == [list(entries[:2]), [entries[2]]]
    assert list_jobs(Service.from_provider("google"), *shots) == [[entry] for entry in entries]


def test_shots_are_raised_to_the_minimum_and_zero_shots_are_not_sent():
    assert list_jobs(Service(min_shots=100), [10, 0, 100]) == [[(0, [0, 2], 100)]]


def test_circuit_above_the_job_limit_is_split():
    assert list_jobs(Service.from_provider("ibm"), [24_000_000]) == [[(0, [0], 8_000_000)]] * 3


@pytest.mark.parametrize("seed", range(30))
def test_jobs_respect_limits_deliver_all_shots_and_match_the_price(seed):
    rng = np.random.default_rng(seed)
    service = Service(
        min_shots=int(rng.integers(1, 20)),
        max_shots=int(rng.integers(40, 200)),
        max_shots_per_job=int(rng.integers(60, 900)),
        max_circuits_per_job=int(rng.integers(1, 12)),
        requires_equal_shots=bool(seed % 2),
        requires_single_template=not seed % 3,
        job_overhead_ns=1e9,
        usd_per_job=0.3,
        usd_per_second=2.0,
    )
    cost_model = CostModel(attrs.evolve(load_device(None), service=service))
    shots = [rng.choice([3, 50, 51, 333], rng.integers(1, 30)) for _ in range(3)]
    sent, total = [np.zeros_like(each) for each in shots], Cost()
    for job in split_into_jobs(service, shots):
        sizes = [(len(indices), count) for _, indices, count in job]
        assert sum(size for size, _ in sizes) <= service.max_circuits_per_job
        assert sum(size * count for size, count in sizes) <= service.max_shots_per_job
        assert all(service.min_shots <= count <= service.max_shots for _, count in sizes)
        assert len({count for _, count in sizes}) == 1 or not service.requires_equal_shots
        assert len(job) == 1 or not service.requires_single_template
        for group, indices, count in job:
            np.add.at(sent[group], indices, count)
        total += cost_model.estimate_job_cost((RESOURCES, *size) for size in sizes)
    assert np.array_equal(np.hstack(sent), np.maximum(np.hstack(shots), service.min_shots))
    cost = cost_model.estimate_cost([CircuitLoad(RESOURCES, each) for each in shots])
    assert (cost.jobs, cost.shots) == (total.jobs, np.hstack(sent).sum())
    assert cost.usd == pytest.approx(total.usd)


def test_a_trillion_executions_are_priced_without_listing_their_jobs():
    cost_model = CostModel(attrs.evolve(load_device(None), service=PROGRAM_SETS))
    cost = cost_model.estimate_cost([CircuitLoad(RESOURCES, 1000, 10**12)])
    assert (cost.jobs, cost.usd) == (10**10, pytest.approx(0.3e10 + 2e12))
