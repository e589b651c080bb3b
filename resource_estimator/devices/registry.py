"""Resolves a name, a file or another library's object to a `Device`."""

import difflib
import functools
import os
import re
from pathlib import Path
from typing import Any, Protocol

import attrs
import cirq
import networkx as nx

from noise_models.errors import InputError
from resource_estimator.devices import topologies
from resource_estimator.devices.device import Device
from resource_estimator.devices.providers import cirq_device, google, ibm_snapshots, qiskit_target

MAX_DEVICE_FILE_BYTES = 32 * 2**20
# Spreadsheet formats are included so that the table reader's error names the remedy.
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods", ".parquet")
# Braket's vendors and their processors.
_BRAKET_NAME_PATTERN = (
    "(?<![a-z])(braket|iqm|garnet|emerald|rigetti|ankaa|cepheus|ionq|aria|forte|aqt|ibex)(?![a-z])"
)


class _QiskitDevice(Protocol):
    @property
    def operation_names(self) -> Any: ...


type DeviceSpec = str | os.PathLike[str] | cirq.Device | nx.Graph | _QiskitDevice | None


@attrs.frozen
class RegistryEntry:
    """A built-in device, or the error that loading it raises."""

    name: str
    qubit_count: int  # Includes unusable qubits.
    device: Device | None
    error_message: str | None = None


def load_device(spec: DeviceSpec = None) -> Device:
    """Loads a device, without network access.

    Args:
        spec: A name such as "willow", "ibm_torino" or "grid:3x4"; the path of an IBM calibration
            table, a Braket device file or a qkan-cirq device file; a Qiskit backend or `Target`;
            a `cirq.Device`; or a networkx graph. `None` is all-to-all and noiseless.

    Returns:
        The usable part of the device. Its `notes` list all exclusions and assumptions.

    Raises:
        InputError: The name is unknown, the file is invalid, or the device is unusable.
        FileNotFoundError: The path does not exist.
        ImportError: An IBM snapshot is requested without the `ibm` extra.
    """
    match spec:
        case None:
            return topologies.build_all_to_all_device()
        case Device():
            return spec
        case str():
            return _load_named_device(spec.strip().lower()) or _load_file(_resolve_path(spec))
        case os.PathLike():
            return _load_file(Path(spec))
        case cirq.Device():
            return cirq_device.convert_device(spec)
        case nx.Graph():
            return topologies.convert_graph(spec, str(spec.name or "graph"))
    if hasattr(getattr(spec, "target", spec), "operation_names"):
        return qiskit_target.convert_backend(spec)
    raise InputError(
        "A device must be a name, a path, a Qiskit backend or Target, a cirq.Device or a networkx "
        f"graph, got {type(spec).__name__}."
    )


def build_registry_entry(device: Device) -> RegistryEntry:
    return RegistryEntry(device.name, len(device.indices) + device.unusable_qubit_count, device)


def list_devices() -> list[RegistryEntry]:
    """Lists Google's processors and, with the `ibm` extra, all IBM snapshots."""
    entries = [build_registry_entry(load_device(name)) for name in google.PROCESSORS]
    for name, directory in ibm_snapshots.find_snapshots().items():
        try:
            entries.append(build_registry_entry(ibm_snapshots.load_snapshot(name, directory)))
        except ValueError as error:
            qubit_count = ibm_snapshots.read_snapshot_file(directory, "conf")["n_qubits"]
            entries.append(RegistryEntry(name, qubit_count, None, str(error)))
    return entries


@functools.lru_cache(maxsize=16)
def _load_named_device(name: str) -> Device | None:
    family, colon, size = name.partition(":")
    if name == "all-to-all":
        return topologies.build_all_to_all_device()
    if name in google.PROCESSORS:
        return google.load_processor(name)
    if colon and family in topologies.FAMILIES:
        return topologies.build_topology(family, size)
    directory = ibm_snapshots.find_snapshots().get(name)
    return ibm_snapshots.load_snapshot(name, directory) if directory else None


def _resolve_path(spec: str) -> Path:
    """Raises the error for an unknown name unless `spec` resembles a path."""
    path, name = Path(spec), spec.strip().lower()
    is_arn = name.startswith("arn:aws:braket:")
    if path.is_file() or (not is_arn and (path.suffix or len(path.parts) > 1)):
        return path
    if re.search(_BRAKET_NAME_PATTERN, name):
        raise InputError(
            f"Device {spec!r} is not built in. For a device on Amazon Braket, save its "
            'capabilities with Path("device.json").write_text(AwsDevice(arn).properties.json()), '
            "and pass the path of that file. For any other, write a device file."
        )
    snapshots = ibm_snapshots.find_snapshots()
    if name.startswith(ibm_snapshots.PREFIX) and not snapshots:
        raise ImportError(ibm_snapshots.INSTALL_HINT)
    names = [*google.PROCESSORS, *topologies.FAMILIES.values()]
    # Without the prefix, which would make any name of similar length resemble a snapshot.
    choices = {choice.removeprefix(ibm_snapshots.PREFIX): choice for choice in [*names, *snapshots]}
    stem = re.sub(r"^(ibmq?|fake|google)[-_ ]?", "", name)
    matches = [choices[match] for match in difflib.get_close_matches(stem, choices, 1, 0.7)]
    hint = f" Did you mean {matches[0]}?" if matches else ""
    raise InputError(
        f"Unknown device {spec!r}.{hint} Choose {', '.join(names)}, an IBM snapshot such as "
        "ibm_torino ('qkan-cirq devices' lists them), or the path of a device file."
    )


def _load_file(path: Path) -> Device:
    # Deferred, because building pydantic's schemas is slow and named devices do not need them.
    from resource_estimator.devices import serialization
    from resource_estimator.devices.providers import braket, ibm_csv
    from resource_estimator.io.json_files import parse_json, read_json

    if not path.is_file():
        raise FileNotFoundError(f"The device file {path} does not exist.")
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return ibm_csv.load_calibration_table(path)
    content = read_json(path, "device file", MAX_DEVICE_FILE_BYTES)
    # Braket's API returns a device as JSON inside a JSON string.
    if isinstance(content, dict):
        content = content.get("deviceCapabilities", content)
    if isinstance(content, str):
        content = parse_json(content, path, "device file")
    match content:
        case {"format": _}:
            return serialization.parse_device_file(content, path)
        case {"paradigm": _} | {"braketSchemaHeader": _}:
            return braket.parse_capabilities(content, path)
    raise InputError(
        f'{path} is not a device file. Expected a JSON object with "format": "qkan-cirq-device", '
        "a Braket device's capabilities, or an IBM calibration table with the suffix .csv."
    )
