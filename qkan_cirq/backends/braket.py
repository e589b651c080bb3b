"""The provider for Amazon Braket."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import boto3
import numpy as np
from botocore.exceptions import BotoCoreError, ClientError
from braket.aws import AwsQuantumTask, AwsSession
from braket.ir.openqasm import Program, ProgramSet
from braket.task_result import ProgramSetExecutableFailure
from braket.tasks import ProgramSetQuantumTaskResult

from noise_models.errors import InputError
from qkan_cirq.backends.provider import Job, JobStatus, Provider
from qkan_cirq.backends.sampler import Bits, Sweep
from resource_estimator.devices.device import Device
from resource_estimator.devices.providers.braket import parse_capabilities
from resource_estimator.interop.native_circuit import build_native_circuit
from resource_estimator.interop.qasm_writer import build_qasm_format, build_qasm_template

_PROGRAM_SET_ACTION = "braket.ir.openqasm.program_set"


class BraketProvider(Provider):
    """Runs verbatim circuits, as program sets where the device takes them.

    Args:
        device_arn: Such as `arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet`.
        session: By default one with boto3's credentials, in the device's region.
    """

    name = "braket"
    sdk_errors = BotoCoreError, ClientError

    def __init__(self, device_arn: str, session: AwsSession | None = None) -> None:
        fields = device_arn.split(":")
        if len(fields) != 6 or fields[0] != "arn" or not fields[3]:
            raise InputError(
                "On Braket, `device` must be the ARN of a QPU, such as "
                f"arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet, got {device_arn!r}."
            )
        self.device_id = device_arn
        with self.translate_errors("open a session"):
            self._session = session or AwsSession(boto3.Session(region_name=fields[3]))

    def load_device(self) -> Device:
        content = json.loads(self._session.get_device(self.device_id)["deviceCapabilities"])
        return parse_capabilities(content, Path(self.device_id.rpartition("/")[2]))

    def submit_job(self, job: Job, max_seconds: int | None) -> str:
        sweeps = job.load_sweeps()
        # `AwsDevice.run` takes no `clientToken`, which makes a repeated request harmless.
        return self._session.create_quantum_task(
            clientToken=job.token,
            deviceArn=self.device_id,
            action=_build_action(sweeps).json(),
            shots=sum(sweep.shots * len(sweep.circuit_indices) for sweep in sweeps),
            outputS3Bucket=self._session.default_bucket(),
            outputS3KeyPrefix=f"tasks/{job.token}",
        )

    def find_job(self, job: Job) -> str | None:
        # AWS does not state how long it remembers a client token.
        pages = self._session.braket_client.get_paginator("search_quantum_tasks").paginate(
            filters=[{"name": "deviceArn", "operator": "EQUAL", "values": [self.device_id]}]
        )
        tasks = (task for page in pages for task in page["quantumTasks"])
        arns = (task["quantumTaskArn"] for task in tasks if job.token in task["outputS3Directory"])
        return next(arns, None)

    def get_status(self, job: Job) -> JobStatus:
        task = self._session.get_quantum_task(job.id)
        is_program_set = task.get("actionMetadata", {}).get("actionType") == _PROGRAM_SET_ACTION
        match task["status"]:
            case "FAILED" if not (is_program_set and self._has_results(task)):
                return JobStatus("failed", task.get("failureReason", ""))
            case "COMPLETED" | "FAILED":  # A failed program set has results for some entries.
                return JobStatus("finished")
            case "CANCELLED":
                return JobStatus("cancelled")
        return JobStatus("pending", task["status"].lower())

    def fetch_samples(self, job: Job) -> Iterator[Bits | str]:
        result: Any = AwsQuantumTask(job.id, self._session).result()
        is_program_set = isinstance(result, ProgramSetQuantumTaskResult)
        for entry in [e for program in result for e in program] if is_program_set else [result]:
            if isinstance(entry, ProgramSetExecutableFailure):
                yield entry.failureMetadata.failureReason
            else:  # Classical bits ascend with their qubits.
                yield entry.measurements[:, np.argsort(entry.measured_qubits)]

    def cancel_job(self, job: Job) -> None:
        self._session.cancel_quantum_task(job.id)

    def _has_results(self, task: dict[str, Any]) -> bool:
        if "numSuccessfulShots" in task:
            return bool(task["numSuccessfulShots"])
        key = f"{task['outputS3Directory']}/{AwsQuantumTask.RESULTS_FILENAME}"
        try:
            return bool(self._session.retrieve_s3_object_body(task["outputS3Bucket"], key))
        except ClientError as error:
            if error.response["Error"]["Code"] != "NoSuchKey":
                raise
            return False


def _build_action(sweeps: Sequence[Sweep]) -> Program | ProgramSet:
    programs = []
    for sweep in sweeps:
        circuit = build_native_circuit(sweep.group.template)
        values = circuit.compute_inputs(sweep.angles)
        if len(sweeps) == len(values) == 1:
            return Program(source=build_qasm_format(circuit, "braket") % tuple(values[0].tolist()))
        # The SDK and AWS's guide declare inputs without a width.
        source = build_qasm_template(circuit, "braket").replace("input float[64]", "input float")
        inputs = dict(zip(circuit.input_names, values.T.tolist(), strict=True))
        programs.append(Program(source=source, inputs=inputs))
    return ProgramSet(programs=programs)
