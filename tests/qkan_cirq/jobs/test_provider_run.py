import errno
import functools
import json
import re
import shutil
from pathlib import Path

import attrs
import filelock
import numpy as np
import pytest

from qkan_cirq import (
    Network,
    Scheme,
    cancel_jobs,
    decode_counts,
    export_circuits,
    run_on_provider,
    simulate,
)
from qkan_cirq.jobs.manifest import load_manifest
from qkan_cirq.reports.export import build_export_report
from resource_estimator import Prices, load_device
from resource_estimator.devices.service import Service
from tests.helpers.export import DATA, NETWORK, compute_exact_counts, read_files
from tests.helpers.faults import FaultInjector, Killed

FIXTURES = Path(__file__).parents[2] / "compatibility" / "fixtures"
NOISY_DEVICE = load_device("line:9").with_noise(error_2q=0.01, readout_error=(0.01, 0.04))
# Each circuit is split, and each layer takes several jobs.
LIMITED_DEVICE = attrs.evolve(
    load_device("line:4"), service=Service(max_shots=300, max_circuits_per_job=3, usd_per_job=1)
)


def run_locally(directory, network=NETWORK, data=DATA, **options):
    return run_on_provider(network, data, directory, **{"provider": "local", "seed": 1} | options)


def get_report(status):
    return build_export_report(status).data


def test_local_run_has_the_distribution_of_simulate(tmp_path):
    options = {"device": NOISY_DEVICE, "scheme": Scheme(pack=2), "shots": 20_000}
    result = run_locally(tmp_path, **options).result
    expected = simulate(NETWORK, DATA, **options | {"shots": 0})
    assert np.all(np.abs(result.predictions - expected.predictions) < 4 * result.stderr)
    assert expected.rms_error > 4 * result.stderr.max()  # The noise is visible at these shots.


def test_decode_reports_what_the_run_reports(tmp_path):
    status = run_locally(tmp_path, device=NOISY_DEVICE)
    assert status.result.scheme.strategy == "balanced"
    assert status.result.rms_error < 5 * status.result.stderr.max()
    assert get_report(decode_counts(tmp_path)) == get_report(status)
    assert sum(job.shots for job in status.run.jobs) == status.result.total_shots


@pytest.mark.slow
@pytest.mark.parametrize("error", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_fault_around_every_write_gives_the_unbroken_result(error, tmp_path, monkeypatch):
    run = functools.partial(run_locally, data=DATA[:1], device=LIMITED_DEVICE, shots=500)
    expected = get_report(run(tmp_path / "unbroken"))
    injector = FaultInjector(error)
    injector.intercept_writes(monkeypatch)
    status = injector.repeat_until_done(
        lambda: run(tmp_path / "broken", max_cost=len(expected["jobs"])), type(error)
    )
    assert get_report(status) == expected
    assert len(injector.visited_points) > 8 * len(expected["jobs"]) > 16


def test_no_wait_advances_one_layer_at_a_time(tmp_path):
    statuses = [run_locally(tmp_path / "a", wait=False, seed=seed) for seed in (1, None, None)]
    assert [{c.layer for c in status.pending} for status in statuses] == [{0}, {1}, set()]
    assert get_report(statuses[-1]) == get_report(run_locally(tmp_path / "b"))


def test_estimate_above_the_cap_is_refused_before_anything_is_written(tmp_path):
    options = {"prices": Prices(usd_per_shot=0.001), "shots": 1000}  # 6 circuits in two layers
    with pytest.raises(ValueError, match=r"`max_cost` of at least 6\.00"):
        run_locally(tmp_path / "run", max_cost=5.9, **options)
    with pytest.raises(ValueError, match="`max_time`"):
        run_locally(tmp_path / "run", max_time=1, **options)
    assert not list(tmp_path.iterdir())
    assert run_locally(tmp_path / "run", max_cost=6, **options).run.usd == pytest.approx(6)
    with pytest.raises(ValueError, match=r"`max_cost` of at least 8\.00"):
        run_locally(tmp_path / "run", last_layer_shots=2000)  # The cap and the rate are stored.


def test_added_shots_combine_with_those_of_the_last_layer(tmp_path):
    network = Network(NETWORK.coefficients[:1])
    first = run_locally(tmp_path, network, shots=500).result
    assert run_locally(tmp_path, network, last_layer_shots=2000, wait=False).result is None
    assert decode_counts(tmp_path).result is None
    for last_layer_shots in None, 2000:
        second = run_locally(tmp_path, network, last_layer_shots=last_layer_shots).result
        assert second.total_shots == 4 * first.total_shots
    np.testing.assert_allclose(second.stderr, first.stderr / 2, rtol=0.15)


def test_run_continues_from_counts_that_decode_stored(tmp_path):
    exported = export_circuits(NETWORK, DATA, tmp_path)
    counts = dict(list(compute_exact_counts(exported).items())[:3])
    decode_counts(tmp_path, counts, counts_from="qiskit")
    status = run_locally(tmp_path)
    assert [job.circuit_count for job in status.run.jobs] == [1, 2]
    assert status.result.engine == "local+qiskit"
    with pytest.raises(ValueError, match="from a job"):
        decode_counts(tmp_path, compute_exact_counts(exported), counts_from="qiskit")
    assert get_report(decode_counts(tmp_path, counts, counts_from="qiskit")) == get_report(status)


def test_run_completes_an_export_of_all_layers_at_once(tmp_path):
    export_circuits(NETWORK, DATA, tmp_path, all_layers=True)
    assert [job.circuit_count for job in run_locally(tmp_path).run.jobs] == [6]


def test_run_completes_a_version_1_export(tmp_path):
    directory = shutil.copytree(FIXTURES / "partial-merged", tmp_path / "export")
    manifest, pending = load_manifest(directory), decode_counts(directory).pending
    status = run_locally(
        directory,
        manifest.model.to_network(),
        manifest.data,
        device=manifest.device.name,
        shots=700,
    )
    assert (status.run.jobs[0].circuit_count, status.pending) == (len(pending), [])
    assert status.run.jobs[0].shots == 700 * len(pending)


def test_run_accepts_an_equal_layout_under_another_key(tmp_path):
    for name in "expected", "renamed":
        export_circuits(
            NETWORK, DATA, tmp_path / name, device=NOISY_DEVICE, scheme=Scheme(), mitigate=True
        )
    path = tmp_path / "renamed/manifest.json"
    (key,) = load_manifest(path.parent).layouts
    path.write_text(path.read_text().replace(key, "0123abcd"))
    for file in list(path.parent.glob("layer0/calibration-*")):
        file.rename(file.with_name(file.name.replace(key, "0123abcd")))
    for name in "expected", "renamed":
        for _ in range(2):
            run_locally(tmp_path / name, device=NOISY_DEVICE, wait=False)
    expected, renamed = (
        (tmp_path / name / "jobs/counts-00001.jsonl").read_text()
        for name in ("expected", "renamed")
    )
    assert renamed == expected.replace(key, "0123abcd") != expected


def test_run_rejects_an_export_with_other_circuits(tmp_path):
    export_circuits(NETWORK, DATA, tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["circuits"][0]["factors"][0] *= 2
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="cannot be rebuilt"):
        run_locally(tmp_path)
    assert not list(tmp_path.glob("jobs/state-*"))


def test_layer_of_constants_needs_no_job(tmp_path):
    network = Network([NETWORK.coefficients[0], [[[0.3, 0, 0], [0.1, 0, 0]]]])
    status = run_locally(tmp_path, network, device=NOISY_DEVICE)
    np.testing.assert_allclose(status.result.predictions, network.predict(DATA))


def test_cancelled_local_job_is_sent_again(tmp_path):
    run_locally(tmp_path, wait=False)
    assert [job.state for job in cancel_jobs(tmp_path, provider="local").jobs] == ["cancelled"]
    assert run_locally(tmp_path).result.total_shots == 6000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": Network.random([2, 2, 1], 2, seed=5)}, "differs in model"),
        ({"data": DATA[::-1]}, "differs in data"),
        ({"shots": 5}, "differs in `shots`"),
        ({"scheme": Scheme(strategy="sequential")}, "differs in scheme"),
        ({"mitigate": True}, "differs in `mitigate`"),
        ({"seed": 2}, "`seed`"),
        ({"device": "line:9"}, "`device='all-to-all'`"),
        ({"shots": 0}, "`shots` must be"),
        ({"last_layer_shots": 0}, "`last_layer_shots` must be"),
        ({"max_cost": float("nan")}, "`max_cost` must be"),
        ({"provider": "azure"}, "local, ibm, braket, google"),
        ({"provider": "ibm"}, "name of a live device"),
    ],
)
def test_other_arguments_are_rejected_and_change_nothing(options, message, tmp_path):
    run_locally(tmp_path, wait=False)
    files = read_files(tmp_path)
    with pytest.raises(ValueError, match=message):
        run_locally(tmp_path, **options)
    assert read_files(tmp_path) == files


def test_second_process_is_rejected(tmp_path):
    run_locally(tmp_path, wait=False)
    with filelock.FileLock(tmp_path / "jobs/.lock"), pytest.raises(ValueError, match="Another"):
        run_locally(tmp_path)


@pytest.mark.parametrize("name", ["run.json", "batch-00001.json", "counts-00001.jsonl"])
def test_damaged_record_is_reported_instead_of_paid_for_again(name, tmp_path):
    run_locally(tmp_path)
    path = tmp_path / "jobs" / name
    if name.startswith("counts"):
        path.write_text(path.read_text()[:-10])
    else:
        path.unlink()
    with pytest.raises(ValueError, match=name):
        run_locally(tmp_path)
    assert json.loads((tmp_path / "jobs/state-00002.json").read_text())["state"] == "finished"


def test_export_is_rejected_on_a_device_whose_name_only_starts_alike(tmp_path):
    export_circuits(NETWORK, DATA, tmp_path, device="line:4")
    with pytest.raises(ValueError, match="compiled for line:4,"):
        run_locally(tmp_path, device="line:40")


def test_added_shots_are_equal_over_twirls_and_need_no_further_job(tmp_path):
    device = attrs.evolve(NOISY_DEVICE, service=load_device("ibm_lima").service)
    options = {"device": device, "scheme": Scheme(), "mitigate": True, "shots": 96}
    network = Network(NETWORK.coefficients[:1])
    with pytest.raises(ValueError, match="`max_time`") as refusal:
        run_locally(tmp_path, network, last_layer_shots=303, max_time=0, **options)
    max_time = float(re.search(r"at least ([\d.]+)", str(refusal.value))[1])
    status = run_locally(tmp_path, network, last_layer_shots=303, max_time=max_time, **options)
    assert len(status.run.jobs) == 2  # Calibration and data.
    assert status.run.seconds == pytest.approx(max_time, abs=0.01)
