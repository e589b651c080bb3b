"""The provider for IBM Quantum Platform."""

from collections.abc import Iterator

from ibm_cloud_sdk_core import ApiException
from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qkan_cirq.backends.provider import Job, JobStatus, Provider
from qkan_cirq.backends.qiskit_sampler import convert_to_pub, unpack_samples
from qkan_cirq.backends.sampler import Bits
from resource_estimator.devices.device import Device
from resource_estimator.devices.registry import load_device

_MAX_EXECUTION_SECONDS = 3 * 3600


class IBMProvider(Provider):
    """Runs Sampler jobs in job mode, without IBM's twirling or decoupling.

    Args:
        backend_name: Such as `ibm_fez`.
        service: By default that of the saved account, or of the environment's variables.
    """

    name = "ibm"
    takes_time_limit = True
    sdk_errors = QiskitError, ApiException, OSError

    def __init__(self, backend_name: str, service: QiskitRuntimeService | None = None) -> None:
        self.device_id = backend_name
        with self.translate_errors(f"open {backend_name!r}"):
            self._service = service or QiskitRuntimeService()
            self._backend = self._service.backend(backend_name)

    def load_device(self) -> Device:
        return load_device(self._backend)

    def submit_job(self, job: Job, max_seconds: int | None) -> str:
        sweeps = job.load_sweeps()
        pubs = list(map(convert_to_pub, sweeps))
        validate_isa_circuits([circuit for circuit, _ in pubs], self._backend.target)
        options = {
            "environment": {"job_tags": [job.token]},
            "max_execution_time": max_seconds and min(max_seconds, _MAX_EXECUTION_SECONDS),
        }
        job_id = Sampler(self._backend, options).run(pubs, shots=sweeps[0].shots).job_id()
        return self.find_job(job) or job_id

    def find_job(self, job: Job) -> str | None:
        matches = self._service.jobs(job_tags=[job.token], limit=None, descending=False)
        # The SDK repeats a request after a server error, and IBM has no idempotency token.
        for duplicate in matches[1:]:
            if not duplicate.in_final_state():
                duplicate.cancel()
        return matches[0].job_id() if matches else None

    def get_status(self, job: Job) -> JobStatus:
        runtime_job = self._service.job(job.id)
        match status := runtime_job.status():
            case "DONE":
                return JobStatus("finished")
            case "ERROR":
                return JobStatus("failed", runtime_job.error_message() or "")
            case "CANCELLED":
                return JobStatus("cancelled")
        return JobStatus("pending", status.lower())

    def fetch_samples(self, job: Job) -> Iterator[Bits]:
        for result in self._service.job(job.id).result():
            yield from unpack_samples(result)

    def cancel_job(self, job: Job) -> None:
        self._service.job(job.id).cancel()

    def fetch_seconds(self, job: Job) -> float | None:
        # `usage()` returns 0 while the figure is pending, which would free a part of the cap.
        usage = self._service.job(job.id).metrics().get("usage", {})
        is_pending = usage.get("status", "pending") == "pending"
        return None if is_pending else usage.get("qpu_charge_time_seconds")
