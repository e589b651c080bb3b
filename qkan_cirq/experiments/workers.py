"""Runs trials on local cores through joblib, or on a Dask cluster."""

import contextlib
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

import attrs
import joblib
from joblib.externals import loky

from noise_models.errors import InputError, format_install_hint
from qkan_cirq.blas import single_blas_thread
from qkan_cirq.experiments.trial_log import Trial, TrialRecord, get_package_version

_CONNECT_TIMEOUT_SECONDS = 10
_IDLE_TIMEOUT_SECONDS = 10  # Ends the workers of a parent process that was killed.


class TrialFailure(NamedTuple):
    key: str
    reason: str


type _Results = Generator[TrialRecord | TrialFailure]


@attrs.frozen
class WorkerPool:
    """`jobs` local processes, by default one per core, or the Dask cluster at `scheduler`."""

    jobs: int | None
    scheduler: str | None

    def __attrs_post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"`jobs` must be an integer >= 1, got {self.jobs!r}.")
        if self.jobs is not None and self.scheduler is not None:
            raise InputError(
                f"`jobs` ({self.jobs}) and `scheduler` ({self.scheduler!r}) are mutually exclusive."
            )

    def run_trials(self, trials: Sequence[Trial]) -> _Results:
        """Yields results in order of completion."""
        if self.scheduler is not None:
            return _run_on_cluster(trials, self.scheduler)
        return _run_locally(trials, min(self.jobs or joblib.cpu_count(), len(trials)))


def _run_locally(trials: Sequence[Trial], process_count: int) -> _Results:
    version = get_package_version()
    with joblib.parallel_config("loky", idle_worker_timeout=_IDLE_TIMEOUT_SECONDS):
        # Larger batches would delay the logging of finished trials.
        parallel = joblib.Parallel(process_count, return_as="generator_unordered", batch_size=1)
    with _ignore_sigint():
        results = parallel(joblib.delayed(_run_trial)(trial, version) for trial in trials)
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it before `finally` does.
            yield result
    except BrokenExecutor:
        raise OSError(
            "A worker process was killed, possibly for lack of memory. Run again to resume, and "
            f"reduce `jobs` ({process_count}) if it recurs."
        ) from None
    finally:
        with _ignore_sigint(), warnings.catch_warnings(action="ignore"):  # About canceled tasks.
            results.close()
            if process_count > 1:
                # Otherwise the interpreter joins them at exit, where Ctrl-C prints a traceback.
                loky.get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@contextlib.contextmanager
def _ignore_sigint() -> Iterator[None]:
    """Child processes inherit the setting, so only their parent handles Ctrl-C."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, previous_handler)
        yield


def _run_on_cluster(trials: Sequence[Trial], address: str) -> _Results:
    try:
        import distributed
    except ImportError:
        raise ImportError(f"`scheduler` requires Dask. {format_install_hint('dask')}") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot connect to a Dask scheduler at {address!r} ({error}). Set `scheduler` to the "
            "address that the scheduler prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        version = get_package_version()
        keys = [f"trial-{trial.key}-{version}" for trial in trials]
        futures = client.map(_run_trial, trials, key=keys, expected_version=version)
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise OSError(f"The cluster lost a trial. Run again to resume. {error}") from None
            future.release()


def _run_trial(trial: Trial, expected_version: str) -> TrialRecord | TrialFailure:
    if (version := get_package_version()) != expected_version:
        reason = f"A worker has qkan-cirq {version}; install {expected_version} on every worker."
        return TrialFailure(trial.key, reason)
    start_time = time.process_time()
    try:
        with single_blas_thread():
            outcome = trial.compute_outcome()
    except ValueError as error:
        return TrialFailure(trial.key, str(error))
    return TrialRecord(
        key=trial.key,
        trial=trial.describe(),
        outcome=outcome,
        cpu_seconds=round(time.process_time() - start_time, 4),
        package_version=version,
    )
