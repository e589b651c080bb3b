import json
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import qkan_cirq
from qkan_cirq.experiments import workers
from qkan_cirq.experiments.trial_log import get_package_version
from tests.helpers.experiments import (
    REFERENCE_TRIAL_COUNT,
    read_log_lines,
    read_results,
    write_grid,
)

pytestmark = pytest.mark.slow


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def start_module():
    processes = []

    def start(*arguments):
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **streams))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_two_processes_match_serial_results(grid_path, serial_directory, tmp_path):
    qkan_cirq.reproduce(tmp_path, grid=grid_path, jobs=2)
    assert read_results(tmp_path) == read_results(serial_directory)


def test_dask_cluster_matches_serial_results_after_worker_loss(
    grid_path, serial_directory, tmp_path, start_module
):
    distributed = pytest.importorskip("distributed")
    scheduler_file, out = tmp_path / "scheduler.json", tmp_path / "out"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start_module(
        "distributed.cli.dask_scheduler", *local, "--port", 0, "--scheduler-file", scheduler_file
    )
    wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
    address = json.loads(scheduler_file.read_text())["address"]
    assert address.startswith("tcp://127.0.0.1:")
    worker = [*local, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path, address]
    processes = {
        name: start_module("distributed.cli.dask_worker", *worker, "--name", name) for name in "ab"
    }
    with distributed.Client(address, set_as_default=False) as client, ThreadPoolExecutor() as pool:
        client.wait_for_workers(2, timeout=120)
        run = pool.submit(qkan_cirq.reproduce, out, grid=grid_path, scheduler=address)
        wait_until(lambda: len(read_log_lines(out)) >= 2 or run.done())
        processes["a"].kill()
        assert len(read_log_lines(out)) < REFERENCE_TRIAL_COUNT
        assert run.result(timeout=180).resumed_count == 0
        assert list(client.nthreads().values()) == [1]
    assert read_results(out) == read_results(serial_directory)


def test_killed_run_resumes_to_serial_results(grid_path, serial_directory, tmp_path, start_module):
    process = start_module(
        "qkan_cirq", "reproduce", "--grid", grid_path, "--out", tmp_path, "--jobs", 1
    )
    wait_until(lambda: len(read_log_lines(tmp_path)) >= 3 or process.poll() is not None)
    process.kill()
    process.wait()
    assert (
        2
        <= qkan_cirq.reproduce(tmp_path, grid=grid_path, jobs=1).resumed_count
        < REFERENCE_TRIAL_COUNT
    )
    assert read_results(tmp_path) == read_results(serial_directory)
    assert len(read_log_lines(tmp_path)) == REFERENCE_TRIAL_COUNT


def test_scheduler_errors_report_the_cause(grid_path, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(
            ValueError, match=re.escape(f"Cannot connect to a Dask scheduler at '{address}")
        ):
            qkan_cirq.reproduce(tmp_path, grid=grid_path, scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(ImportError, match=r"\.\[dask\]"):
            qkan_cirq.reproduce(tmp_path, grid=grid_path, scheduler=address)


@pytest.mark.skipif(os.name == "nt", reason="Requires POSIX signals.")
def test_ctrl_c_during_interpreter_exit_prints_no_traceback(tmp_path):
    # Sends SIGINT from an exit handler, and lists the workers that exit would have to join.
    script = """
import atexit, multiprocessing, runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
atexit.register(signal.raise_signal, signal.SIGINT)
try:
    runpy.run_module("qkan_cirq", run_name="__main__")
finally:
    print("workers:", multiprocessing.active_children())
"""
    path = write_grid(tmp_path, "seeds = 2\n[axes]\nwidth = 2\nsteps = 1")
    arguments = ["reproduce", "--grid", path, "--out", tmp_path, "--jobs", "2"]
    process = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert process.returncode == 0
    assert process.stdout.splitlines()[-1] == "workers: []"
    assert "KeyboardInterrupt" not in process.stderr


def test_worker_of_another_version_logs_nothing(tmp_path, monkeypatch):
    versions = iter([get_package_version(), "9.9", "9.9"])  # The parent's, then each trial's.
    monkeypatch.setattr(workers, "get_package_version", lambda: next(versions))
    with pytest.raises(ValueError, match=r"2 of 2 trials.*worker has qkan-cirq 9\.9"):
        qkan_cirq.reproduce(tmp_path, grid=write_grid(tmp_path, "seeds = 2"), jobs=1)
    assert read_log_lines(tmp_path) == []
