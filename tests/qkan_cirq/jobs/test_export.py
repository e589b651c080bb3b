"""Creation of export directories."""

import errno
import json
import shutil
from pathlib import Path

import attrs
import cirq
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import qkan_cirq
from qkan_cirq import Network, Scheme, decode_counts, export_circuits
from qkan_cirq.jobs.manifest import load_manifest
from resource_estimator.devices.registry import load_device
from resource_estimator.devices.service import Service
from tests.helpers.export import DATA, NETWORK, compute_exact_counts, decode_all_layers, read_files

ROOT = Path(__file__).parents[3]


def raise_disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def raise_interrupt(*_):
    raise KeyboardInterrupt


def test_mitigated_export_has_the_estimated_execution_count(tmp_path):
    result = decode_all_layers(
        export_circuits(NETWORK, DATA, tmp_path, mitigate=True), compute_exact_counts
    )
    options = {"strategy": "merged", "readout": "hadamard", "prep": "mottonen"}
    (row,) = qkan_cirq.estimate(NETWORK, mitigate=True, **options).rows
    assert result.executions == row.at_shots.compute_total_cost(len(DATA)).executions
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["willow", "ibm_sherbrooke", "file", "graph"])
def test_moved_directory_decodes_without_its_device_source(tmp_path, kind):
    file = Path(shutil.copy(ROOT / "examples/my_device.json", tmp_path))
    graph = nx.path_graph(cirq.NamedQubit.range(5, prefix="n"))
    device = load_device({"file": file, "graph": graph}.get(kind, kind)).with_noise(error_1q=2e-3)
    options = {"device": device, "scheme": Scheme(), "dialect": "cirq", "mitigate": True}
    network = Network.random([1, 2, 1], 1, seed=0)
    export_circuits(network, [[0.5]], tmp_path / "all", all_layers=True, **options)
    first = export_circuits(network, [[0.5]], tmp_path / "here", **options)
    file.unlink()
    directory = (tmp_path / "here").rename(tmp_path / "there")
    assert not any(str(tmp_path).encode() in text for text in read_files(directory).values())

    second = decode_counts(directory, {c.id: {"0": 1} for c in first.pending}, counts_from="cirq")
    assert load_manifest(directory).layouts == load_manifest(tmp_path / "all").layouts
    name = second.pending[0].file
    assert cirq.read_json(directory / name) == cirq.read_json(tmp_path / "all" / name)


@pytest.mark.parametrize("exists", [False, True])
def test_failed_export_leaves_no_files(tmp_path, monkeypatch, exists):
    directory = tmp_path if exists else tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        export_circuits(NETWORK, DATA, directory, progress=raise_interrupt)
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        export_circuits(NETWORK, DATA, directory)
    assert not list(tmp_path.iterdir())


def test_row_limit_is_checked_before_writing(tmp_path):
    with pytest.raises(ValueError, match=r"600,000 circuits .* at most 166,666 rows"):
        export_circuits(NETWORK, np.zeros((200_000, 2)), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("shots", "expected"),
    [
        (None, [1000] * 6),
        ([200, 50], [200, 200, 200, 200, 50, 50]),
        ([7, 8, 9], [7, 8, 7, 8, 9, 9]),
    ],
)
def test_circuits_record_their_shots(tmp_path, shots, expected):
    decode_all_layers(export_circuits(NETWORK, DATA, tmp_path, shots=shots))
    circuits = json.loads((tmp_path / "manifest.json").read_text())["circuits"]
    assert [circuit["shots"] for circuit in circuits] == expected


def test_shots_per_row_and_provider_minimum_apply_to_later_layers(tmp_path):
    device = attrs.evolve(load_device("full:4"), service=Service(min_shots=330))
    options = {"device": device, "shots_per_row": 3000, "mitigate": True, "scheme": Scheme()}
    # Mitigation triples the 3 executions of a row.
    decode_all_layers(export_circuits(NETWORK, DATA, tmp_path, **options))
    circuits = load_manifest(tmp_path).circuits
    assert sum(circuit.shots for circuit in circuits if circuit.row == 1) == 3000
    assert min(circuit.shots for circuit in circuits) >= 330


def test_dataframe_columns_are_matched_by_name_in_every_layer(tmp_path):
    network = Network(NETWORK.coefficients, features=["a", "b"])
    frame = pd.DataFrame(DATA, columns=["a", "b"])[["b", "a"]]
    result = decode_all_layers(export_circuits(network, frame, tmp_path))
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)
    assert result.ideal == pytest.approx(NETWORK.predict(DATA))
