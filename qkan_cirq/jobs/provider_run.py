"""Takes an export directory from its first layer to the predictions, on a provider."""

import collections
import contextlib
import math
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.backends.provider import Provider, ProviderError
from qkan_cirq.estimation.run_cost import estimate_layer_costs
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.predictions import PreparedRows
from qkan_cirq.execution.shot_allocation import DEFAULT_SHOTS, Shots, validate_shots
from qkan_cirq.jobs.budget import Confirm
from qkan_cirq.jobs.counts_store import count_shots
from qkan_cirq.jobs.decoding import ExportDirectory, ExportSource, open_export
from qkan_cirq.jobs.export import create_export, validate_empty_directory
from qkan_cirq.jobs.job_runner import JobOptions, JobRunner, Workload, cancel_open_jobs
from qkan_cirq.jobs.job_store import (
    JOBS_DIRECTORY_NAME,
    JobStore,
    get_training_jobs_directory,
    summarize_run,
)
from qkan_cirq.jobs.layer_writer import Progress
from qkan_cirq.jobs.manifest import MANIFEST_NAME, Manifest, load_manifest, save_manifest
from qkan_cirq.jobs.providers import open_provider
from qkan_cirq.jobs.status import FolderStatus
from qkan_cirq.jobs.summary import JobsPendingError, RunSummary
from qkan_cirq.model.network import Network
from qkan_cirq.model.scores import Targets, validate_targets
from qkan_cirq.model.serialization import ModelRecord
from qkan_cirq.scheme import Scheme
from resource_estimator.costs.cost_model import Cost, CostModel, Prices
from resource_estimator.devices.registry import DeviceSpec
from resource_estimator.io.files import StrPath


def run_on_provider(
    network: Network,
    data: ArrayLike,
    output_directory: StrPath,
    *,
    provider: str | Provider,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    mitigate: bool = False,
    targets: Targets | None = None,
    last_layer_shots: int | None = None,
    max_cost: float | None = None,
    max_time: float | None = None,
    prices: Prices | None = None,
    confirm: Confirm = None,
    wait: bool = True,
    engine: str = "auto",
    seed: int | np.random.Generator | None = None,
    progress: Progress = None,
) -> FolderStatus:
    """Measures the network's outputs on a provider. After an interruption, the same call resumes.

    The estimate, failed jobs and the queue's status are logged to `qkan_cirq.jobs`.

    Args:
        network: The network to evaluate.
        data: Feature values `[row, feature]`.
        output_directory: A new or empty directory, or an export of `network` and `data`.
        provider: `local`, `ibm`, `braket`, `google`, or a `Provider`, which has its own device.
        device: The provider's name of a live device. For `local`, as for `simulate`.
        scheme: As for `simulate`.
        shots: As for `simulate`, but at least 1.
        shots_per_row: As for `simulate`.
        mitigate: As for `simulate`.
        targets: As for `simulate`. They are stored until they are replaced.
        last_layer_shots: Adds shots until each execution of the last layer has this many.
        max_cost: The cap in USD on all jobs in the directory. It is stored until it is replaced.
        max_time: The same for device time, in seconds.
        prices: Rates that replace the provider's published ones. They are stored like the cap.
        confirm: Asked, with a text that states the estimate, if a paid run has no cap.
        wait: If false, returns as soon as jobs are pending.
        engine: For `local`, as for `simulate`.
        seed: For `local`, makes the shots reproducible.
        progress: For `local`, called with the number of executions that have just finished.

    Returns:
        The status, with `run` and, unless jobs are pending, with `result`.

    Raises:
        InputError: If the estimate exceeds the cap, a paid run has neither a cap nor a
            confirmation, or the directory belongs to another run or is in use.
        ProviderError: If the provider rejects a request or cannot be reached, a job was cancelled,
            or a job fails after one has failed before.
    """
    directory, rows = Path(output_directory), PreparedRows.from_data(network, data, targets)
    options: dict[str, Any] = {
        "scheme": scheme,
        "shots": None if shots is None else validate_shots(shots, "shots", 1),
        "shots_per_row": shots_per_row,
        "mitigate": mitigate,
    }
    min_last_shots = 0
    if last_layer_shots is not None:
        (min_last_shots,) = validate_shots([last_layer_shots], "last_layer_shots", 1)
    manifest = None
    if (directory / MANIFEST_NAME).is_file():
        manifest = load_manifest(directory)
        _check_same_export(directory, manifest, rows, options)
        if manifest.targets and not rows.targets:
            rows = attrs.evolve(
                rows, targets=validate_targets(network, manifest.targets, len(rows.inputs))
            )
    else:
        validate_empty_directory(directory)
    runner = JobRunner(
        directory / JOBS_DIRECTORY_NAME,
        open_provider(provider, device, engine, progress),
        JobOptions(max_cost=max_cost, max_time=max_time, prices=prices, confirm=confirm, wait=wait),
        seed,
        manifest.device if manifest else None,
    )
    if manifest is None:
        config = ExecutionConfig.from_options(device=runner.device, **options)
    else:
        config = attrs.evolve(manifest.build_config(), device=runner.device)
        if not manifest.has_shots:
            config = attrs.evolve(config, shots=options["shots"] or (DEFAULT_SHOTS,))
    run = _ExportRun(directory, ExportSource(rows, config), min_last_shots)
    run.source.plan.validate_sizes(runner.provider)
    if manifest is None:  # A refusal leaves no directory behind.
        runner.budget.authorize_cost(Cost(), run.estimate_cost(0))
        create_export(directory, run.source)
    with runner.open_store():
        return run.run_layers(runner)


def cancel_jobs(
    directory: StrPath, *, provider: str | Provider, device: DeviceSpec = None
) -> RunSummary:
    """Cancels a run's pending jobs, and stores the counts of those that have finished.

    Args:
        directory: The `output_directory` of `run_on_provider`, or the `checkpoint` of `train`.
        provider: As for that run.
        device: As for that run.

    Returns:
        The run's jobs. One that the provider has yet to cancel is still `submitted`.

    Raises:
        InputError: If no run has started there, it has another provider, or it is in use.
    """
    path, training_path = Path(directory), get_training_jobs_directory(directory)
    is_checkpoint = not path.is_dir() and (training_path.is_dir() or path.suffix == ".checkpoint")
    path = training_path if is_checkpoint else path / JOBS_DIRECTORY_NAME
    cancel_open_jobs(path, open_provider(provider, device))
    return summarize_run(JobStore(path))


def _check_same_export(
    directory: Path, manifest: Manifest, rows: PreparedRows, options: dict[str, Any]
) -> None:
    """Options that are not set take the stored values."""
    matches = {
        "model": ModelRecord.from_network(manifest.model.to_network())
        == ModelRecord.from_network(rows.network),
        "data": manifest.data == rows.features.tolist(),
        "scheme": options["scheme"] in (None, manifest.scheme.to_scheme()),
        "`shots`": options["shots"] in (None, manifest.shots) or not manifest.has_shots,
        "`shots_per_row`": options["shots_per_row"] in (None, manifest.shots_per_row),
        "`mitigate`": not options["mitigate"] or _has_requested_mitigation(manifest),
    }
    if differences := [name for name, is_equal in matches.items() if not is_equal]:
        hint = " To add shots, set `last_layer_shots`." if "shots" in differences[0] else ""
        raise InputError(
            f"{directory} belongs to another run; it differs in {' and '.join(differences)}. "
            f"Repeat that run's arguments, or pass a new directory.{hint}"
        )


def _has_requested_mitigation(manifest: Manifest) -> bool:
    """A scheme that fills the chip implies some stages, to which `mitigate` may add."""
    stored = manifest.build_config()
    requested = ExecutionConfig.from_options(
        device=stored.device, scheme=stored.scheme, mitigate=True
    )
    is_implied = stored.scheme.strategy.fills_chip
    return stored.mitigation == requested.mitigation if is_implied else stored.mitigate


@attrs.frozen(eq=False)
class _ExportRun:
    """Runs the layers of an export as workloads."""

    directory: Path
    source: ExportSource
    min_last_shots: int

    def estimate_cost(self, first_layer_index: int) -> Cost:
        """Prices the layers from that index on."""
        plan = self.source.plan
        twirl_count = plan.layers[-1].transforms.twirl_count
        minimum = math.ceil(self.min_last_shots / twirl_count) * twirl_count
        costs = estimate_layer_costs(
            attrs.evolve(plan, shots=[*plan.shots[:-1], plan.shots[-1].clip(minimum)]),
            CostModel(plan.config.device),
            plan.row_count,
            calibration_shots=plan.calibration_shots,  # Added shots leave the calibration as it is.
        )
        return sum(costs[first_layer_index:], Cost())

    def run_layers(self, runner: JobRunner) -> FolderStatus:
        with open_export(self.directory, source=self.source) as export:
            if export.manifest.targets != self.source.rows.targets:
                export.manifest.targets = self.source.rows.targets
                save_manifest(export.manifest, self.directory)
        while True:
            layer_count, is_waiting = len(export.manifest.layers), False
            try:
                runner.run_workload(self.build_workload(export))
            except JobsPendingError:
                is_waiting = True
            with contextlib.suppress(ProviderError):  # The estimate applies until the next call.
                runner.update_usage()
            with open_export(self.directory, source=self.source) as export:
                export.discard_outdated_layers()
                status = export.advance_layers()
            if is_waiting or status.result is not None:
                return status
            if status.pending[0].layer < layer_count:
                raise InputError(
                    f"The counts of layer {status.pending[0].layer} are missing in "
                    f"{self.directory}, but a later layer was written from them. Restore them."
                )

    def build_workload(self, export: ExportDirectory) -> Workload:
        """Returns the circuits from whose counts no layer has been written."""
        manifest, provided = export.manifest, export.store.histograms
        layer_count, shots = len(manifest.layers), {}
        layers = range(layer_count)[0 if manifest.hidden_values == "exact" else -1 :]
        circuits = [circuit for circuit in manifest.circuits if circuit.layer in layers]
        twirl_counts = collections.Counter((c.layer, c.row, c.terms) for c in circuits)
        for circuit in circuits:
            minimum = 0
            if circuit.row is not None and circuit.layer == len(manifest.model.coefficients) - 1:
                twirl_count = twirl_counts[circuit.layer, circuit.row, circuit.terms]
                minimum = math.ceil(self.min_last_shots / twirl_count)  # A job has equal shots.
            if circuit.id in provided:  # `decode_counts` stored them, and any shot count will do.
                shots[circuit.id] = minimum and minimum - count_shots(provided[circuit.id])
            else:
                planned = circuit.shots or int(self.source.plan.shots[circuit.layer].max())
                shots[circuit.id] = max(minimum, planned)
        return Workload(
            shots,
            lambda: [group for index in layers for group in export.rebuild_layer(index)],
            lambda _: self.estimate_cost(layer_count),
        )
