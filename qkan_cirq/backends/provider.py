"""The interface of a service that runs jobs, which outlive the process that submits them."""

import abc
import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from noise_models.errors import InputError
from qkan_cirq.backends.sampler import Bits, Sweep
from resource_estimator.devices.device import Device


class ProviderError(InputError):
    """A provider rejected a request, could not be reached, or ended a job without counts."""


class Job(NamedTuple):
    """What a provider needs to know about a job.

    Attributes:
        token: A unique name, which is stored before the submission.
        id: The provider's id; empty until it is known.
        seed: The run's entropy and the job's number, for simulated shots.
        load_sweeps: Returns the circuits, all of which have equal shots on a vendor's service.
    """

    token: str
    id: str
    seed: tuple[int, int]
    load_sweeps: Callable[[], Sequence[Sweep]]


class JobStatus(NamedTuple):
    """`finished` means that samples can be fetched. `detail` is the provider's status or reason."""

    state: Literal["pending", "finished", "failed", "cancelled"]
    detail: str = ""


class Provider(abc.ABC):
    """One device of a service.

    Attributes:
        name: The name that results report as `engine`.
        device_id: The service's name of the device.
        is_paid: Whether a submission needs a cap or a confirmation.
        takes_time_limit: Whether the service meters a job's time, and stops it at a limit.
        has_explicit_calibration: Whether the user set it, so that no stored one may replace it.
        poll_interval_seconds: The delay between status requests.
        sdk_errors: The exceptions with which the SDK reports a rejection or a lost connection.
    """

    name: str
    device_id: str
    is_paid = True
    takes_time_limit = False
    has_explicit_calibration = False
    poll_interval_seconds = 10.0
    sdk_errors: tuple[type[Exception], ...] = ()

    @abc.abstractmethod
    def load_device(self) -> Device:
        """Returns the device with its current calibration."""

    @abc.abstractmethod
    def submit_job(self, job: Job, max_seconds: int | None) -> str:
        """Returns the id once the service has accepted `job`, which it stops at `max_seconds`."""

    @abc.abstractmethod
    def find_job(self, job: Job) -> str | None:
        """Returns the id under which the service accepted `job.token`, if it did."""

    @abc.abstractmethod
    def get_status(self, job: Job) -> JobStatus:
        """Returns the status of `job` without waiting."""

    @abc.abstractmethod
    def fetch_samples(self, job: Job) -> Iterable[Bits | str]:
        """Yields, for each circuit of `job` in order, its bits or why it failed."""

    @abc.abstractmethod
    def cancel_job(self, job: Job) -> None:
        """Requests the cancellation of `job`, which is pending."""

    def fetch_seconds(self, job: Job) -> float | None:
        """Returns the metered time of `job`, which has ended, once the service reports it."""
        return None

    @contextlib.contextmanager
    def translate_errors(self, action: str) -> Iterator[None]:
        """Raises `sdk_errors` as a `ProviderError` that names `action`."""
        try:
            yield
        except self.sdk_errors as error:
            raise ProviderError(f"Could not {action} on {self.name}: {error}") from error
