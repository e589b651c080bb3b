"""The vendors' providers, through their real SDKs and against offline stand-in services."""

import contextlib
import datetime
import functools
import json

import numpy as np
import pytest

from qkan_cirq import Network, ProviderError, Scheme, cancel_jobs, decode_counts, run_on_provider
from tests.helpers.faults import FaultInjector, Killed, block_network  # noqa: F401
from tests.helpers.provider_services import (
    FAILURE_REASON,
    BraketService,
    GoogleService,
    IBMService,
)

NETWORK = Network([[[[0.2, 0.9]]], [[[-0.1, 0.7]]]])
DATA = [[0.6], [-0.8]]
SHOTS = 1000
each_service = pytest.mark.parametrize("service_type", [IBMService, BraketService, GoogleService])


def run_network(service, directory, network=NETWORK, data=DATA, **options):
    options = {"scheme": Scheme(), "shots": SHOTS, "max_time": 100} | options
    return run_on_provider(network, data, directory, provider=service.open_provider(), **options)


def raise_on_fetch(error, token, request):
    if request.startswith("fetch") and token in request:
        raise error
    return contextlib.nullcontext()


def assert_accurate(result):
    assert np.all(np.abs(result.predictions - result.ideal) < 6 * result.stderr)
    assert result.stderr.max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("service_type", "year"), [(IBMService, 2024), (BraketService, 2026), (GoogleService, 2024)]
)
def test_default_scheme_matches_the_exact_model(service_type, year, tmp_path):
    service, network = service_type(), Network([[[[0.1, 0.8, -0.5], [0.0, -0.3, 0.4]]]])
    status = run_network(service, tmp_path, network, [[0.9, -0.7], [-0.5, 0.1]], scheme=None)
    assert status.result.scheme.strategy == "balanced"
    assert_accurate(status.result)
    assert status.result.total_shots == sum(count * n for count, n in service.list_sizes())
    assert len(status.run.jobs) == len(service.jobs) <= 2  # Calibration and data differ in shots.
    assert status.run.calibration_date > datetime.date(year, 1, 1)


@pytest.mark.slow
@each_service
def test_kill_around_every_request_and_write_pays_for_each_job_once(
    service_type, tmp_path, monkeypatch
):
    service, injector = service_type(), FaultInjector(Killed())
    service.intercept = injector.intercept
    injector.intercept_writes(monkeypatch)
    network = Network([[[[0.2, 0.9]]]])
    run = functools.partial(run_network, service, tmp_path, network)
    status = injector.repeat_until_done(run, Killed)
    assert service.list_sizes() == [(2, SHOTS)]
    assert {step.split()[0] for _, step in injector.visited_points} > {"submit", "status", "fetch"}
    assert status.result.total_shots == 2 * SHOTS
    assert_accurate(status.result)


@pytest.mark.slow
@each_service
def test_lost_connection_around_every_request_pays_for_each_job_once(service_type, tmp_path):
    service = service_type()
    injector = FaultInjector(service.connection_error)
    service.intercept = injector.intercept
    run = functools.partial(run_network, service, tmp_path)
    status = injector.repeat_until_done(run, ProviderError)
    assert service.list_sizes() == [(2, SHOTS), (2, SHOTS)]
    assert_accurate(status.result)


@each_service
def test_failed_job_is_sent_again_once_and_cancelled_job_is_not(service_type, tmp_path, caplog):
    service = service_type()
    service.outcomes, service.pending_poll_count = ["failed", "finished", "cancelled"], 1
    with pytest.raises(ProviderError, match="was cancelled"):
        run_network(service, tmp_path)
    assert FAILURE_REASON in caplog.text
    status = run_network(service, tmp_path)
    assert [job.state for job in status.run.jobs] == ["failed", "finished", "cancelled", "finished"]
    assert FAILURE_REASON in status.run.jobs[0].reason
    assert status.result.total_shots == 4 * SHOTS


@each_service
def test_no_wait_leaves_a_job_that_cancel_jobs_cancels(service_type, tmp_path):
    service = service_type()
    service.pending_poll_count = 100
    for _ in range(2):
        status = run_network(service, tmp_path, wait=False)
        assert (status.result, [job.state for job in status.run.jobs]) == (None, ["submitted"])
    run = cancel_jobs(tmp_path, provider=service.open_provider())
    assert [job.state for job in run.jobs] == [job.outcome for job in service.jobs.values()]
    assert run.jobs[0].state == "cancelled"


def test_second_failure_stops_the_run(tmp_path):
    service = IBMService()
    service.outcomes = ["failed"] * 5
    with pytest.raises(ProviderError, match=FAILURE_REASON):
        run_network(service, tmp_path)
    assert len(service.jobs) == 2


def test_partly_failed_program_set_sends_only_the_missing_circuit(tmp_path):
    service = BraketService()
    service.outcomes = ["partial"]
    status = run_network(service, tmp_path)
    assert service.list_sizes() == [(2, SHOTS), (1, SHOTS), (2, SHOTS)]
    assert status.run.jobs[0].reason == FAILURE_REASON
    assert status.run.usd == pytest.approx(3 * 0.3 + 5 * SHOTS * 0.002)
    assert_accurate(status.result)


def test_device_without_program_sets_gets_a_task_for_each_circuit(tmp_path):
    service = BraketService(max_executable_count=1)
    assert_accurate(run_network(service, tmp_path).result)
    assert service.list_sizes() == [(1, SHOTS)] * 4


def test_cap_holds_over_a_repeated_job_and_a_resumption(tmp_path):
    service, job_usd = BraketService(), 0.3 + 2 * SHOTS * 0.002
    service.outcomes = ["failed"]
    for max_cost in 2.9 * job_usd, None:
        with pytest.raises(ValueError, match=f"`max_cost` of at least {3 * job_usd:.2f}"):
            run_network(service, tmp_path, max_cost=max_cost, max_time=None)
        assert len(service.jobs) == 1
    status = run_network(service, tmp_path, max_cost=3 * job_usd, max_time=None)
    assert status.run.usd == pytest.approx(3 * job_usd)


@pytest.mark.parametrize(
    ("service_type", "options"),
    [
        (IBMService, {}),
        (IBMService, {"confirm": lambda _: False}),
        (GoogleService, {"max_cost": 9}),
    ],
)
def test_paid_run_without_an_effective_cap_submits_nothing(service_type, options, tmp_path):
    service = service_type()
    with pytest.raises(ValueError, match="`max_time`"):
        run_network(service, tmp_path / "run", max_time=None, **options)
    assert (service.jobs, list(tmp_path.iterdir())) == ({}, [])


def test_confirmation_covers_resumptions_until_usage_exceeds_it(tmp_path):
    service, questions = IBMService(), []
    options = {"max_time": None, "wait": False, "confirm": lambda q: questions.append(q) or True}
    run_network(service, tmp_path, **options)
    run_network(service, tmp_path, **options)
    assert (len(questions), len(service.jobs)) == (1, 2)
    service.seconds_per_job = 50
    run_network(service, tmp_path, last_layer_shots=2 * SHOTS, **options)
    assert (len(questions), len(service.jobs)) == (2, 3)


@pytest.mark.parametrize("cap", [{"max_time": 20}, {"max_time": None, "max_cost": 20 * 1.6}])
def test_ibm_gets_what_the_cap_leaves_after_the_metered_usage(cap, tmp_path):
    service = IBMService()
    service.seconds_per_job = 7
    status = run_network(service, tmp_path, **cap)
    # A job's estimate is 2.5 s. The first gets 3 s and half of the 13.5 s that neither reserves.
    assert [job.max_seconds for job in service.jobs.values()] == pytest.approx([9, 12.5], abs=0.5)
    assert (status.run.seconds, status.run.usd) == pytest.approx((14, 14 * 1.6))


def test_ibm_usage_that_is_pending_counts_as_estimated(tmp_path):
    service = IBMService()
    service.seconds_per_job = None
    assert run_network(service, tmp_path).run.seconds == pytest.approx(5, abs=0.1)
    service.seconds_per_job = 3
    assert run_network(service, tmp_path).run.seconds == 6


def test_ibm_time_limits_fit_the_cap_while_usage_is_pending(tmp_path):
    service = IBMService()
    service.seconds_per_job, service.outcomes = None, ["finished", "failed"]
    with pytest.raises(ProviderError, match="not reported the usage"):
        run_network(service, tmp_path, max_time=100)
    first_limit, second_limit = (job.max_seconds for job in service.jobs.values())
    assert 40 < min(first_limit, second_limit) <= 100 - max(first_limit, second_limit)
    service.seconds_per_job = 3
    assert run_network(service, tmp_path).run.seconds == 9


@pytest.mark.parametrize("error", [BraketService.connection_error, OSError("The disk is full.")])
def test_unreadable_counts_do_not_prevent_the_cancellation_of_other_jobs(error, tmp_path):
    service = BraketService(max_executable_count=1)
    run_network(service, tmp_path, wait=False)
    finished_job, queued_job = service.jobs.values()
    queued_job.pending_poll_count = 100
    service.intercept = functools.partial(raise_on_fetch, error, finished_job.token)
    with pytest.raises((ProviderError, OSError)):
        cancel_jobs(tmp_path, provider=service.open_provider())
    assert (finished_job.outcome, queued_job.outcome) == ("finished", "cancelled")


def test_unreadable_counts_do_not_prevent_storing_those_of_other_jobs(tmp_path):
    service = BraketService(max_executable_count=1)
    run_network(service, tmp_path, wait=False)
    token = next(iter(service.jobs.values())).token
    service.intercept = functools.partial(raise_on_fetch, service.connection_error, token)
    with pytest.raises(ProviderError, match="fetch the counts"):
        run_network(service, tmp_path)
    assert [job.state for job in decode_counts(tmp_path).run.jobs] == ["submitted", "finished"]


@pytest.mark.parametrize(("outcome", "resent_count"), [("failed", 2), ("partial", 1)])
def test_failed_program_set_without_a_shot_count_is_sent_again(outcome, resent_count, tmp_path):
    service = BraketService()
    service.outcomes, service.reports_shot_count = [outcome], False
    status = run_network(service, tmp_path)
    assert service.list_sizes() == [(2, SHOTS), (resent_count, SHOTS), (2, SHOTS)]
    assert status.run.jobs[0].reason == FAILURE_REASON


def test_ibm_duplicate_from_a_repeated_request_is_cancelled(tmp_path):
    service = IBMService()
    service.repeats_requests, service.pending_poll_count = True, 1
    status = run_network(service, tmp_path)
    assert [job.outcome for job in service.jobs.values()] == ["finished", "cancelled"] * 2
    assert [job.id for job in status.run.jobs] == ["job0", "job2"]


def test_run_keeps_its_calibration_after_the_device_is_recalibrated(tmp_path):
    service = IBMService()
    first = run_network(service, tmp_path, wait=False)
    device = json.loads((tmp_path / "manifest.json").read_text())["device"]
    service.t1_factor = 0.6
    status = run_network(service, tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["device"] == device
    assert status.run.calibration_date == first.run.calibration_date
    np.testing.assert_array_equal(decode_counts(tmp_path).result.stderr, status.result.stderr)
