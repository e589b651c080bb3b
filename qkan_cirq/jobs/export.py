"""Creates an export directory atomically."""

import contextlib
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path

import attrs
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.execution.config import ExecutionConfig
from qkan_cirq.execution.planning import NetworkPlan
from qkan_cirq.execution.predictions import PreparedRows
from qkan_cirq.execution.shot_allocation import Shots, validate_shots
from qkan_cirq.jobs.choices import Dialect
from qkan_cirq.jobs.decoding import ExportDirectory, ExportSource
from qkan_cirq.jobs.layer_writer import Progress
from qkan_cirq.jobs.manifest import LOCK_NAME, MANIFEST_NAME, Manifest, StoredScheme
from qkan_cirq.jobs.status import FolderStatus
from qkan_cirq.model.network import Network
from qkan_cirq.model.scores import Targets
from qkan_cirq.model.serialization import ModelRecord
from qkan_cirq.scheme import Scheme
from resource_estimator.devices.registry import DeviceSpec
from resource_estimator.devices.stored_device import StoredDevice
from resource_estimator.io.files import StrPath, relabel_os_errors

# Together these keep the manifest below the size limit of the JSON reader.
MAX_CIRCUITS = 500_000
MAX_REGISTERS = 2_000_000
MAX_DATA_VALUES = 5_000_000
MAX_WEIGHTS = 5_000_000

_EXACT_HIDDEN_NOTE = (
    "Hidden values were exact: each layer's circuits encode the exact outputs of the previous "
    "layer. The predictions measure the last layer alone."
)
_DRAFT_PREFIX = ".qkan-cirq-draft-"


def export_circuits(
    network: Network,
    data: ArrayLike,
    output_directory: StrPath,
    *,
    device: DeviceSpec = None,
    scheme: Scheme | None = None,
    shots: Shots | None = None,
    shots_per_row: int | None = None,
    dialect: str | None = None,
    parameterized: bool = False,
    all_layers: bool = False,
    mitigate: bool = False,
    targets: Targets | None = None,
    progress: Progress = None,
) -> FolderStatus:
    """Writes the first layer's circuits as files, whose counts `decode_counts` takes.

    Args:
        network: The network to evaluate.
        data: Feature values `[row, feature]`.
        output_directory: A new or empty directory. It is unchanged if the export fails.
        device: A name, a file or a `Device` to compile for. None is all-to-all.
        scheme: As for `simulate`.
        shots: As for `simulate`, but at least 1. They are recorded in each circuit's `shots`.
        shots_per_row: As for `simulate`.
        dialect: `qasm2`, `qasm3`, `braket`, `pennylane` or `cirq`. None is `qasm2`, or `qasm3`
            if `parameterized`.
        parameterized: Whether to write a template and a CSV of angles in radians, instead of a
            file for each circuit.
        all_layers: Whether to write the later layers too, from exact hidden values.
        mitigate: Whether to add the circuits with which decoding corrects the device's bias.
            The `balanced` and `rotation` strategies imply it on a noisy device.
        targets: As for `simulate`. They are stored, and `decode_counts` scores against them.
        progress: Called with the number of circuits written since the last call.

    Returns:
        The status of the directory, in which all circuits are pending.

    Raises:
        InputError: If `output_directory` is not empty, the export exceeds a size limit, or a
            layer does not fit `device`.
    """
    directory, dialect = Path(output_directory), _resolve_dialect(dialect, parameterized)
    validate_empty_directory(directory)
    rows = PreparedRows.from_data(network, data, targets)
    if shots is not None:  # Infinite shots cannot be run.
        validate_shots(shots, "shots", 1)
    config = ExecutionConfig.from_options(
        device=device, scheme=scheme, shots=shots, shots_per_row=shots_per_row, mitigate=mitigate
    )
    source = ExportSource(rows, config)
    return create_export(directory, source, dialect, parameterized, all_layers, progress)


def create_export(
    directory: Path,
    source: ExportSource,
    dialect: Dialect = Dialect.QASM3,
    parameterized: bool = True,
    all_layers: bool = False,
    progress: Progress = None,
) -> FolderStatus:
    rows, network, config, plan = source.rows, source.rows.network, source.config, source.plan
    _check_size_limits(network, plan)
    plan.validate_sizes()
    for layer in plan.layers:
        if layer.execution_count:  # Raises now if a later layer does not fit the device.
            layer.get_templates()
    has_exact_hidden_values = all_layers and len(plan.layers) > 1
    manifest = Manifest(
        format="qkan-cirq-export",
        version=2,
        dialect=dialect,
        parameterized=parameterized or dialect is Dialect.CIRQ,
        mitigate=config.mitigate,
        hidden_values="exact" if has_exact_hidden_values else "measured",
        sign=config.scheme.readout.sign,
        notes=[
            *([_EXACT_HIDDEN_NOTE] if has_exact_hidden_values else []),
            *plan.notes,
            *rows.notes,
        ],
        scheme=StoredScheme(**config.scheme.to_record()),
        shots=config.shots,
        shots_per_row=config.shots_per_row,
        min_shots=config.device.service.min_shots or None,
        requires_single_template=config.device.service.requires_single_template,
        circuits=[],
        layouts={},
        model=ModelRecord.from_network(network),
        data=rows.features.tolist(),
        targets=rows.targets,
        device=StoredDevice.from_device(config.device),
    )
    with relabel_os_errors(directory), _create_atomically(directory.resolve()) as draft:
        status = ExportDirectory(draft, manifest, progress, source).advance_layers()
        (draft / LOCK_NAME).touch()
    return attrs.evolve(status, folder=directory)


def _resolve_dialect(name: str | None, parameterized: bool) -> Dialect:
    if name is None:
        return Dialect.QASM3 if parameterized else Dialect.QASM2
    if parameterized and Dialect(name) is Dialect.QASM2:
        raise InputError("OpenQASM 2 has no inputs. With `parameterized`, set `dialect='qasm3'`.")
    return Dialect(name)


def validate_empty_directory(directory: Path) -> None:
    if directory.is_dir():
        # A killed export leaves its draft behind.
        if any(not entry.name.startswith(_DRAFT_PREFIX) for entry in directory.iterdir()):
            raise InputError(f"{directory} already holds files. Pass a new or empty directory.")
    elif directory.exists():
        raise InputError(f"{directory} is a file. Pass a new or empty directory.")


def _check_size_limits(network: Network, plan: NetworkPlan) -> None:
    row_count, weight_count = plan.row_count, sum(layer.size for layer in network.coefficients)
    if weight_count > MAX_WEIGHTS:
        raise InputError(f"The model has {weight_count:,} weights; the limit is {MAX_WEIGHTS:,}.")
    twirl_count = plan.config.transforms.twirl_count
    term_count = sum(layer.encoding.term_count for layer in plan.layers)
    for unit, count_per_row, limit in (
        ("circuits", plan.execution_count * twirl_count, MAX_CIRCUITS),
        ("registers", term_count * twirl_count, MAX_REGISTERS),
        ("data values", len(network.features), MAX_DATA_VALUES),
    ):
        if row_count * count_per_row > limit:
            raise InputError(
                f"This export needs {row_count * count_per_row:,} {unit} over all layers; the "
                f"limit is {limit:,}. Export at most {limit // count_per_row:,} rows at a time."
            )


@contextlib.contextmanager
def _create_atomically(directory: Path) -> Iterator[Path]:
    """Yields a hidden draft, whose content moves to `directory` if the block succeeds."""
    # An existing directory is filled and not replaced: it may be a mount or the working directory.
    exists = directory.is_dir()
    prefix = f"{_DRAFT_PREFIX}{zlib.crc32(os.fsencode(directory.name)):08x}"
    draft = (directory if exists else directory.parent) / f"{prefix}-{uuid.uuid4().hex[:8]}"
    draft.mkdir(parents=True)
    try:
        yield draft
        validate_empty_directory(directory)
        if exists:
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == MANIFEST_NAME):
                entry.rename(directory / entry.name)
        else:
            draft.rename(directory)
        for stale_draft in draft.parent.glob(f"{prefix}-*"):  # Left by a killed export.
            shutil.rmtree(stale_draft, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
