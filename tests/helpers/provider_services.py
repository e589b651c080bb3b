"""Offline stand-ins for the vendors' services, behind the transport layers of their real SDKs.

Each validates every payload with the vendor's validator, and simulates it without noise on the
vendor's simulator.
"""

import contextlib
import dataclasses
import io
import json

import boto3
import botocore.awsrequest
import botocore.exceptions
import braket.aws
import braket.circuits
import braket.default_simulator
import braket.emulation.local_emulator
import braket.ir.openqasm
import braket.program_sets
import cirq
import cirq_google
import ibm_quantum_schemas.executor.version_2_0 as ibm_schemas
import qiskit.primitives
import qiskit_ibm_runtime
from braket.schema_common import BraketSchemaBase
from cirq_google.api import v2
from cirq_google.cloud import quantum
from cirq_google.engine import engine_validator, util
from google.api_core import exceptions as google_errors
from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.quantum_program.converters import quantum_program_from_2_0
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qkan_cirq.backends.braket import BraketProvider
from qkan_cirq.backends.google import GoogleProvider
from qkan_cirq.backends.ibm import IBMProvider

FAILURE_REASON = "The fridge is warm."


@dataclasses.dataclass
class ServiceJob:
    token: str
    result: object
    circuit_count: int
    shots: int
    outcome: str  # finished, failed, partial or cancelled
    max_seconds: int | None = None
    pending_poll_count: int = 0


class Service:
    """`outcomes` are those of the next jobs. `intercept(name)` wraps each request."""

    def __init__(self):
        self.jobs, self.outcomes, self.pending_poll_count = {}, [], 0
        self.intercept = lambda name: contextlib.nullcontext()

    def accept_job(self, job_id, token, result, circuit_count, shots, max_seconds=None):
        outcome = self.outcomes.pop(0) if self.outcomes else "finished"
        self.jobs[job_id] = ServiceJob(
            token, result, circuit_count, shots, outcome, max_seconds, self.pending_poll_count
        )

    def poll_job(self, job_id):
        job = self.jobs[job_id]
        job.pending_poll_count -= 1
        return "pending" if job.pending_poll_count >= 0 else job.outcome

    def cancel_job(self, job_id):
        self.jobs[job_id].outcome, self.jobs[job_id].pending_poll_count = "cancelled", 0

    def list_sizes(self):
        return [(job.circuit_count, job.shots) for job in self.jobs.values()]

    def open_provider(self):
        provider = self.create_provider()
        provider.poll_interval_seconds = 0
        return provider


class IBMService(Service):
    """Has the methods of `RuntimeClient`."""

    _instance = "instance"
    connection_error = ConnectionError("Connection reset.")

    def __init__(self):
        super().__init__()
        self.fake_backend, self.seconds_per_job, self.t1_factor = FakeManilaV2(), 2, 1
        self.repeats_requests = False

    def create_provider(self):
        service = object.__new__(qiskit_ibm_runtime.QiskitRuntimeService)
        service._active_api_client, service._api_clients = self, {self._instance: self}
        service._channel, service._backend_instance_groups = "ibm_quantum_platform", []
        configuration = self.fake_backend.configuration()
        backend = qiskit_ibm_runtime.IBMBackend(configuration, service, self, self._instance)
        service.backend = service._create_backend_obj = lambda *args, **kwargs: backend
        return IBMProvider("ibmq_manila", service)

    def backend_properties(self, name, **options):
        properties = self.fake_backend._load_json(self.fake_backend.props_filename)
        for entry in (entry for qubit in properties["qubits"] for entry in qubit):
            entry["value"] *= self.t1_factor if entry["name"] == "T1" else 1
        return properties

    def backend_status(self, name):
        return self.fake_backend.status().to_dict() | {"status_msg": "active"}

    def cloud_usage(self):
        return {}

    def program_run(self, params, job_tags, max_execution_time, backend_name, **options):
        (token,) = job_tags
        with self.intercept(f"submit {token}"):
            program, _ = quantum_program_from_2_0(ibm_schemas.ParamsModel.model_validate(params))
            validate_isa_circuits([i.circuit for i in program.items], self.fake_backend.target)
            pubs = [(item.circuit, item.circuit_arguments) for item in program.items]
            results = qiskit.primitives.StatevectorSampler(seed=1).run(pubs, shots=program.shots)
            items = [
                {
                    "results": {
                        "c": CompressedTensorModel.from_numpy(r.data.c.to_bool_array("little"))
                    },
                    "metadata": {},
                }
                for r in results.result()
            ]
            result = ibm_schemas.QuantumProgramResultModel(
                data=items,
                metadata={"chunk_timing": []},
                passthrough_data=params["quantum_program"]["passthrough_data"],
                semantic_role=params["quantum_program"]["semantic_role"],
            ).model_dump_json()
            circuit_count = sum(len(values) for _, values in pubs)
            for _ in range(1 + self.repeats_requests):
                job_id = f"job{len(self.jobs)}"
                self.accept_job(
                    job_id, token, result, circuit_count, program.shots, max_execution_time
                )
        return {"id": job_id, "backend": backend_name}

    def jobs_get(self, job_tags, **options):
        with self.intercept(f"find {job_tags}"):
            ids = [key for key, job in self.jobs.items() if job.token in job_tags]
        return {"jobs": list(map(self._describe_job, ids)), "count": len(ids)}

    def job_get(self, job_id, exclude_params=False):
        if exclude_params:
            return self._describe_job(job_id)
        with self.intercept(f"status {job_id}"):
            state = self.poll_job(job_id)
        status = {"pending": "Queued", "finished": "Completed"}.get(state, state)
        return {
            "state": {"status": status, "reason": FAILURE_REASON if state == "failed" else None}
        }

    def job_results(self, job_id):
        with self.intercept(f"fetch {job_id}"):
            return self.jobs[job_id].result

    def job_cancel(self, job_id):
        self.cancel_job(job_id)

    def job_metadata(self, job_id):
        with self.intercept(f"usage {job_id}"):
            if self.seconds_per_job is None:
                return {"usage": {"status": "pending", "qpu_charge_time_seconds": 0}}
            return {
                "usage": {"status": "complete", "qpu_charge_time_seconds": self.seconds_per_job}
            }

    def _describe_job(self, job_id):
        return {"id": job_id, "backend": "ibmq_manila", "program": {"id": "executor"}}


def build_braket_capabilities(max_executable_count):
    """A line of five IQM qubits."""

    def build_fidelity(value, method, **extra):
        return {"fidelity": value, "fidelityType": {"name": method}, **extra}

    qubit = {
        "T1": {"value": 4e-5, "unit": "S"},
        "T2": {"value": 3e-5, "unit": "S"},
        "oneQubitFidelity": [
            build_fidelity(0.999, "RANDOMIZED_BENCHMARKING"),
            build_fidelity(0.99, "READOUT"),
        ],
    }
    coupler = {"twoQubitGateFidelity": [build_fidelity(0.995, "RB", gateName="CZ")]}
    actions = [
        {
            "actionType": "braket.ir.openqasm.program",
            "supportedOperations": ["prx", "cz"],
            "supportedResultTypes": [{"name": "Probability", "minShots": 1, "maxShots": 20_000}],
        },
        {
            "actionType": "braket.ir.openqasm.program_set",
            "maximumExecutables": max_executable_count,
            "maximumTotalShots": 200_000,
        },
    ][: 1 + (max_executable_count > 1)]
    graph = {str(i): [str(j) for j in (i - 1, i + 1) if 1 <= j <= 5] for i in range(1, 6)}
    return {
        "braketSchemaHeader": {
            "name": "braket.device_schema.iqm.iqm_device_capabilities",
            "version": "1",
        },
        "service": {
            "executionWindows": [],
            "shotsRange": [1, 20_000],
            "deviceCost": {"price": 0.002, "unit": "shot"},
            "updatedAt": "2026-03-04T05:06:07+00:00",
        },
        "action": {action["actionType"]: action | {"version": ["1"]} for action in actions},
        "deviceParameters": {},
        "paradigm": {
            "qubitCount": 5,
            "nativeGateSet": ["cz", "prx"],
            "connectivity": {"fullyConnected": False, "connectivityGraph": graph},
        },
        "standardized": {
            "oneQubitProperties": dict.fromkeys(graph, qubit),
            "twoQubitProperties": {f"{i}-{i + 1}": coupler for i in range(1, 5)},
        },
    }


class BraketService(Service):
    """Answers every request of a boto3 session before it is signed, as botocore's Stubber does.

    It ignores client tokens, as if they had expired.
    """

    ARN = "arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet"
    connection_error = botocore.exceptions.ConnectionClosedError(endpoint_url="stand-in")

    def __init__(self, max_executable_count=100):
        super().__init__()
        self._capabilities = json.dumps(build_braket_capabilities(max_executable_count))
        self._emulator = braket.emulation.local_emulator.LocalEmulator.from_json(self._capabilities)
        self._max_executable_count, self._directories = max_executable_count, {}
        self.reports_shot_count = True  # The API declares the field optional.
        session = boto3.Session("dummy", "dummy", region_name="eu-north-1")
        session.events.register("before-parameter-build", self._keep_parameters)
        session.events.register("before-call", self._answer_request)
        self._session = braket.aws.AwsSession(session, default_bucket="amazon-braket-test")

    def create_provider(self):
        return BraketProvider(self.ARN, self._session)

    def _keep_parameters(self, params, context, **_):
        context["parameters"] = dict(params)

    def _answer_request(self, model, context, **_):
        response = getattr(self, botocore.xform_name(model.name))(**context["parameters"])
        return botocore.awsrequest.AWSResponse(None, 200, {}, None), response

    def get_device(self, deviceArn):
        return {"deviceCapabilities": self._capabilities}

    def create_quantum_task(self, clientToken, action, shots, outputS3KeyPrefix, **_):
        with self.intercept(f"submit {clientToken}"):
            parsed = BraketSchemaBase.parse_raw_schema(action)
            is_set = isinstance(parsed, braket.ir.openqasm.ProgramSet)
            programs = parsed.programs if is_set else [parsed]
            sizes = [len(next(iter(p.inputs.values()))) for p in programs] if is_set else [1]
            assert sum(sizes) <= self._max_executable_count
            assert shots % sum(sizes) == 0
            for program in programs:
                inputs = {name: values[0] for name, values in (program.inputs or {}).items()}
                self._emulator.validate(braket.circuits.Circuit.from_ir(program.source, inputs))
            simulator = braket.default_simulator.StateVectorSimulator()
            result = json.loads(simulator.run(parsed, shots=shots).json())
            arn = f"arn:aws:braket:eu-north-1:1:quantum-task/{len(self.jobs)}"
            self._directories[arn] = f"{outputS3KeyPrefix}/{len(self.jobs)}"
            self.accept_job(arn, clientToken, result, sum(sizes), shots // sum(sizes))
        return {"quantumTaskArn": arn}

    def search_quantum_tasks(self, filters):
        with self.intercept(f"find {len(self.jobs)}"):
            tasks = [
                {"quantumTaskArn": arn, "outputS3Directory": directory}
                for arn, directory in self._directories.items()
            ]
        return {"quantumTasks": tasks}

    def get_quantum_task(self, quantumTaskArn, **_):
        job = self.jobs[quantumTaskArn]
        with self.intercept(f"status {quantumTaskArn}"):
            state = self.poll_job(quantumTaskArn)
        statuses = {"pending": "QUEUED", "finished": "COMPLETED", "partial": "FAILED"}
        suffix = "_set" if "programResults" in job.result else ""
        shot_count = {"numSuccessfulShots": 0 if state == "failed" else job.shots}
        return {
            "quantumTaskArn": quantumTaskArn,
            "status": statuses.get(state, state.upper()),
            "failureReason": FAILURE_REASON,
            **(shot_count if self.reports_shot_count else {}),
            "actionMetadata": {"actionType": f"braket.ir.openqasm.program{suffix}"},
            "outputS3Bucket": "amazon-braket-test",
            "outputS3Directory": self._directories[quantumTaskArn],
        }

    def cancel_quantum_task(self, quantumTaskArn, **_):
        self.cancel_job(quantumTaskArn)
        return {"cancellationStatus": "CANCELLED"}

    def get_object(self, Key, **_):
        (job,) = (self.jobs[a] for a, d in self._directories.items() if Key == f"{d}/results.json")
        if job.outcome == "failed":
            raise botocore.exceptions.ClientError({"Error": {"Code": "NoSuchKey"}}, "GetObject")
        if job.outcome == "partial":
            job.result["programResults"][0]["executableResults"][0] = {
                "braketSchemaHeader": {
                    "name": "braket.task_result.program_set_executable_failure",
                    "version": "1",
                },
                "inputsIndex": 0,
                "failureMetadata": {
                    "failureReason": FAILURE_REASON,
                    "retryable": True,
                    "category": "DEVICE",
                },
            }
        with self.intercept(f"fetch {Key}"):
            return {"Body": io.BytesIO(json.dumps(job.result).encode())}


class GoogleService(Service):
    """Has the methods of the gRPC client. It offers six of Willow's qubits."""

    connection_error = google_errors.Cancelled("Connection reset.")

    def __init__(self):
        super().__init__()
        factory = cirq_google.engine.virtual_engine_factory
        metadata = factory.create_device_from_processor_id("willow_pink").metadata
        qubits = set(cirq.GridQubit.rect(2, 3, top=5, left=5))
        self._device = cirq_google.GridDevice._from_device_information(
            qubit_pairs=[tuple(pair) for pair in metadata.qubit_pairs if pair <= qubits],
            gateset=metadata.gateset,
            gate_durations=metadata.gate_durations,
        )
        self._calibration = factory.load_median_device_calibration("willow_pink")
        self._programs = {}

    def create_provider(self):
        client = cirq_google.engine.engine_client.EngineClient(verbose=False)
        client.grpc_client = self
        context = cirq_google.engine.engine.EngineContext(client=client)
        return GoogleProvider("willow", cirq_google.Engine("project", context=context))

    async def get_quantum_processor(self, request):
        assert request.name == "projects/project/processors/willow_pink"
        return quantum.QuantumProcessor(device_spec=util.pack_any(self._device.to_proto()))

    async def get_quantum_calibration(self, request):
        snapshot = self._calibration.to_proto()
        snapshot.timestamp_ms = self._calibration.timestamp
        return quantum.QuantumCalibration(data=util.pack_any(snapshot))

    async def create_quantum_program(self, request):
        program = request.quantum_program
        with self.intercept(f"upload {program.name}"):
            if program.name in self._programs:
                raise google_errors.Conflict("The program exists.")
            code = util.unpack_any(program.code, v2.program_pb2.Program())
            self._programs[program.name] = cirq_google.CIRCUIT_SERIALIZER.deserialize(code)
        return program

    async def create_quantum_job(self, request):
        job, circuit = request.quantum_job, self._programs[request.parent]
        with self.intercept(f"submit {job.name}"):
            if job.name in self.jobs:
                raise google_errors.Conflict("The job exists.")
            context = util.unpack_any(job.run_context, v2.run_context_pb2.RunContext())
            (entry,) = context.parameter_sweeps
            sweep, shots = v2.sweep_from_proto(entry.sweep), entry.repetitions
            self._device.validate_circuit(circuit)
            engine_validator.validate_for_engine([circuit], [sweep], shots)
            engine_validator.validate_program(
                [circuit], [sweep], shots, cirq_google.CIRCUIT_SERIALIZER
            )
            results = cirq.Simulator(seed=1).run_sweep(circuit, sweep, shots)
            result = v2.results_to_proto([results], v2.find_measurements(circuit))
            self.accept_job(job.name, job.name.rpartition("/")[2], result, len(sweep), shots)
        return job

    async def get_quantum_job(self, request):
        with self.intercept(f"status {request.name}"):
            if request.name not in self.jobs:
                raise google_errors.NotFound("No such job.")
            state = self.poll_job(request.name)
        states = {"pending": "READY", "finished": "SUCCESS", "failed": "FAILURE"}
        status = {"state": states.get(state, "CANCELLED")}
        if state == "failed":
            status["failure"] = {"error_code": "SYSTEM_ERROR", "error_message": FAILURE_REASON}
        return quantum.QuantumJob(name=request.name, execution_status=status)

    async def get_quantum_result(self, request):
        with self.intercept(f"fetch {request.parent}"):
            return quantum.QuantumResult(result=util.pack_any(self.jobs[request.parent].result))

    async def cancel_quantum_job(self, request):
        self.cancel_job(request.name)
