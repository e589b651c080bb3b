"""The provider for Google's Quantum Engine."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import cast

import cirq_google
from cirq_google.engine import EngineException, engine_validator
from cirq_google.engine.virtual_engine_factory import extract_gate_times_ns_from_device
from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError

from qkan_cirq.backends.cirq_sampler import convert_sweep
from qkan_cirq.backends.provider import Job, JobStatus, Provider, ProviderError
from qkan_cirq.backends.sampler import Bits
from resource_estimator.devices.device import Device
from resource_estimator.devices.providers import google
from resource_estimator.interop.flat_circuit import MEASUREMENT_KEY


class GoogleProvider(Provider):
    """Runs one sweep per job. The job's token is its program id and its job id.

    Args:
        processor_id: Such as `willow_pink`, for which `willow` also stands.
        engine: By default that of the application default credentials and their project.
        run_name: With `device_config_name`, selects a configuration other than the default.
        device_config_name: See `run_name`.
    """

    name = "google"
    sdk_errors = EngineException, GoogleAPIError, GoogleAuthError, OSError

    def __init__(
        self,
        processor_id: str,
        engine: cirq_google.Engine | None = None,
        *,
        run_name: str = "",
        device_config_name: str = "",
    ) -> None:
        self.device_id = google.PROCESSORS.get(processor_id, [processor_id])[0]
        self._run_name, self._device_config_name = run_name, device_config_name
        with self.translate_errors(f"open {processor_id!r}"):
            self._engine = engine or cirq_google.get_engine()
            self._processor = self._engine.get_processor(self.device_id)
            self._grid_device = cast(cirq_google.GridDevice, self._processor.get_device())

    def load_device(self) -> Device:
        if (calibration := self._processor.get_current_calibration()) is None:
            raise ProviderError(f"{self.device_id} has no current calibration.")
        qubits = self._grid_device.metadata.qubit_set
        metrics = {  # A calibration may list qubits that are not offered.
            name: {key: value for key, value in values.items() if qubits.issuperset(key)}
            for name, values in calibration.items()
        }
        noise = cirq_google.noise_properties_from_calibration(
            cirq_google.Calibration(metrics=metrics),
            gate_times_ns=extract_gate_times_ns_from_device(self._grid_device),
        )
        return google.convert_noise_properties(self.device_id, noise, calibration.timestamp)

    def submit_job(self, job: Job, max_seconds: int | None) -> str:
        (sweep,) = job.load_sweeps()
        circuit, parameters = convert_sweep(sweep)
        self._grid_device.validate_circuit(circuit)
        if len(circuit) > engine_validator.MAX_MOMENTS:
            raise ProviderError(
                f"The circuit has {len(circuit):,} moments; Google's limit is "
                f"{engine_validator.MAX_MOMENTS:,}. Set a smaller `group`."
            )
        # `Engine.run_sweep` streams, and returns before the service has accepted the job.
        try:
            program = self._engine.create_program(circuit, job.token)
        except EngineException as error:
            if error.code != HTTPStatus.CONFLICT:
                raise
            program = self._engine.get_program(job.token)
        return program.run_sweep(
            self.device_id,
            job_id=job.token,
            params=parameters,
            repetitions=sweep.shots,
            run_name=self._run_name,
            device_config_name=self._device_config_name,
        ).id()

    def find_job(self, job: Job) -> str | None:
        try:
            self._get_engine_job(job).execution_status()
        except EngineException as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
            return None
        return job.token

    def get_status(self, job: Job) -> JobStatus:
        engine_job = self._get_engine_job(job)
        match status := engine_job.status():
            case "SUCCESS":
                return JobStatus("finished")
            case "FAILURE":
                return JobStatus("failed", ": ".join(engine_job.failure() or ()))
            case "CANCELLED":
                return JobStatus("cancelled")
        return JobStatus("pending", status.lower())

    def fetch_samples(self, job: Job) -> Iterator[Bits]:
        for result in self._get_engine_job(job).results():
            yield result.measurements[MEASUREMENT_KEY]

    def cancel_job(self, job: Job) -> None:
        self._get_engine_job(job).cancel()

    def _get_engine_job(self, job: Job) -> cirq_google.EngineJob:
        return self._engine.get_program(job.token).get_job(job.token)
