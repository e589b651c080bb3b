"""Decoding of export directories: partial counts, mitigation and recovery from faults."""

import concurrent.futures
import errno
import functools
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import qiskit.qasm2
import qiskit.qasm3
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

from qkan_cirq import Network, Scheme, decode_counts, export_circuits, simulate
from qkan_cirq.jobs.manifest import load_manifest
from resource_estimator.devices.registry import load_device
from tests.helpers.export import (
    DATA,
    NETWORK,
    compute_exact_counts,
    decode_all_layers,
    read_files,
    sample_counts_by_register,
)


def raise_disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "scheme",
    [
        Scheme(group=2, pack=2),
        Scheme(readout="offset", prep="compact"),
        Scheme(strategy="sequential", readout="overlap", pack=4),
    ],
)
def test_exact_counts_reproduce_a_three_layer_network(tmp_path, monkeypatch, scheme):
    monkeypatch.setattr("qkan_cirq.circuits.layer_plan._MAX_CHUNK_AMPLITUDE_COUNT", 1)
    monkeypatch.setattr("qkan_cirq.jobs.layer_reader._MAX_CHUNK_SIZE", 3)
    monkeypatch.setattr("qkan_cirq.jobs.counts_store._MAX_PART_CHARACTERS", 400)
    weights = Network.random([3, 2, 1, 2], 2, seed=1).coefficients
    network = Network(weights, scale=[2, -3], shift=[1, 5], labels=["a", "b"])
    data = np.random.default_rng(1).uniform(-1, 1, (2, 3))
    result = decode_all_layers(export_circuits(network, data, tmp_path, scheme=scheme))
    assert result.predictions == pytest.approx(network.predict(data), abs=1e-7)
    assert result.classes == ["b", "b"]


def test_next_layer_encodes_measured_values_unless_all_layers(tmp_path):
    def compute_zero_overlap_counts(status):
        """No shot in either outcome that the estimator uses, which decodes as a sum of 0."""
        first = {c.id: {"1111": 1} for c in status.pending if c.layer == 0}
        return compute_exact_counts(status) | first

    layerwise_result = decode_all_layers(
        export_circuits(NETWORK, DATA, tmp_path / "a"), compute_zero_overlap_counts
    )
    at_zero = Network(NETWORK.coefficients[1:]).predict(np.zeros((2, 2)))
    assert layerwise_result.predictions == pytest.approx(at_zero, abs=1e-7)
    all_layers_status = export_circuits(NETWORK, DATA, tmp_path / "b", all_layers=True)
    all_layers_result = decode_all_layers(all_layers_status, compute_zero_overlap_counts)
    assert all_layers_result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)
    assert np.all(all_layers_result.stderr < 1e-5)
    assert "Hidden values were exact" in all_layers_result.notes[0]


def test_standard_errors_match_simulation(status):
    result = decode_all_layers(status, lambda status: compute_exact_counts(status, 10**6))
    expected = simulate(NETWORK, DATA, shots=10**6, seed=0)
    assert result.stderr == pytest.approx(expected.stderr, rel=0.05)
    assert result.executions == expected.executions
    assert result.total_shots == pytest.approx(expected.total_shots, abs=30)


def test_partial_and_repeated_counts_with_different_shots(status):
    parts = [
        {c.id: compute_exact_counts(status, 10 ** (9 + i))[c.id]}
        for i, c in enumerate(status.pending)
    ]
    for decoded_count, part in enumerate(parts[:-1], 1):
        assert (
            decode_counts(status.folder, part, counts_from="qiskit").pending
            == status.pending[decoded_count:]
        )
    second = decode_counts(status.folder, parts[-1] | parts[0], counts_from="qiskit")
    assert [(c.layer, c.row) for c in second.pending] == [(1, 0), (1, 1)]
    before = read_files(status.folder)
    assert decode_counts(status.folder, parts[-1], counts_from="qiskit").pending == second.pending
    assert read_files(status.folder) == before
    result = decode_all_layers(second)
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-6)
    assert np.array_equal(decode_counts(status.folder).result.predictions, result.predictions)


def test_concurrent_calls_store_all_counts(status):
    def decode_item(item):
        return decode_counts(status.folder, dict([item]), counts_from="qiskit")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(decode_item, compute_exact_counts(status).items()))
    assert [c.layer for c in decode_counts(status.folder).pending] == [1, 1]


@pytest.mark.slow
def test_calibration_circuits_reduce_bias(tmp_path):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.04, 2), "cz")
    noise.add_all_qubit_readout_error(ReadoutError([[0.98, 0.02], [0.1, 0.9]]))
    simulator = AerSimulator(noise_model=noise, method="density_matrix", seed_simulator=1)

    def sample_noisy_counts(status):
        circuits = [qiskit.qasm2.load(status.folder / c.file) for c in status.pending]
        result = simulator.run(circuits, shots=10_000).result()
        return {c.id: result.get_counts(i) for i, c in enumerate(status.pending)}

    network = Network.random([1, 1, 1], 3, seed=3)
    device = load_device("full:3").with_noise(readout_error=(0.02, 0.1))
    data = np.linspace(-1, 1, 4)[:, None]
    raw, mitigated = (
        decode_all_layers(
            export_circuits(
                network, data, tmp_path / str(m), device=device, scheme=Scheme(), mitigate=m
            ),
            sample_noisy_counts,
        )
        for m in (False, True)
    )
    assert mitigated.rms_error < raw.rms_error / 3
    assert mitigated.calibration_executions == 32 * 8  # The two layers share their gates.
    (layout,) = load_manifest(tmp_path / "True").layouts.values()
    assert layout.readout_errors == [((0.02, 0.1),)]


def test_low_calibration_gain_falls_back_to_readout_correction(tmp_path):
    def compute_flat_calibration_counts(status):
        flat = {c.id: {"0000": 5, "0001": 5} for c in status.pending if c.row is None}
        return compute_exact_counts(status) | flat

    result = decode_all_layers(
        export_circuits(NETWORK, DATA, tmp_path, mitigate=True), compute_flat_calibration_counts
    )
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)
    assert sum("readout correction only" in note for note in result.notes) == 1


def test_layer_derived_from_deleted_counts_is_rejected(status):
    other_counts = compute_exact_counts(status, 1000)
    decode_counts(status.folder, compute_exact_counts(status), counts_from="qiskit")
    shutil.rmtree(status.folder / "received")
    with pytest.raises(ValueError, match="Layer 1 was written from other counts"):
        decode_counts(status.folder, other_counts, counts_from="qiskit")


def test_full_disk_preserves_counts(status, monkeypatch):
    first, *rest = compute_exact_counts(status).items()
    decode_counts(status.folder, dict([first]), counts_from="qiskit")
    before = read_files(status.folder)
    for failing_function in ("os.fsync", "qkan_cirq.jobs.decoding.save_manifest"):
        assert read_files(status.folder) == before
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(failing_function, raise_disk_full)
            decode_counts(status.folder, dict(rest), counts_from="qiskit")
    result = decode_all_layers(decode_counts(status.folder))
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")
def test_sigkill_while_writing_a_layer_preserves_counts(status, tmp_path):
    (tmp_path / "counts.json").write_text(json.dumps(compute_exact_counts(status)))
    script = (
        "import signal, qkan_cirq; qkan_cirq.decode_counts('out', 'counts.json', "
        "counts_from='qiskit', progress=lambda _: signal.raise_signal(signal.SIGKILL))"
    )
    killed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert killed.returncode == -signal.SIGKILL
    result = decode_all_layers(decode_counts(status.folder))
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)


@pytest.mark.parametrize("layer", [0, 1])
@pytest.mark.parametrize(
    "options", [{}, {"mitigate": True, "parameterized": True}, {"all_layers": True}], ids=str
)
def test_deleted_layer_directory_is_rewritten(tmp_path, layer, options):
    status = export_circuits(NETWORK, DATA, tmp_path, **options)
    first_layer = [c for c in status.pending if c.layer == 0]
    finished = first_layer if layer else first_layer[-1:]
    status = decode_counts(tmp_path, {c.id: {"0000": 1} for c in finished}, counts_from="qiskit")
    expected = read_files(tmp_path)
    shutil.rmtree(tmp_path / f"layer{layer}")
    assert decode_counts(tmp_path).pending == status.pending
    assert read_files(tmp_path) == expected


def test_deleted_angle_table_is_rewritten(tmp_path):
    status = export_circuits(NETWORK, DATA, tmp_path, parameterized=True)
    expected = read_files(tmp_path)
    (tmp_path / status.pending[0].values).unlink()
    decode_counts(tmp_path)
    assert read_files(tmp_path) == expected


def test_deleted_layer_is_not_replaced_by_other_circuits(status, monkeypatch):
    decode_counts(status.folder, {status.pending[0].id: {"0000": 1}}, counts_from="qiskit")
    shutil.rmtree(status.folder / "layer0")
    expected = read_files(status.folder)
    monkeypatch.setattr("qkan_cirq.jobs.identifiers.compute_layout_key", lambda *_, **__: "0" * 8)
    with pytest.raises(ValueError, match="compiles other circuits"):
        decode_counts(status.folder)
    assert read_files(status.folder) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="no directory permissions")
def test_finished_read_only_directory_decodes(status, monkeypatch):
    expected = decode_all_layers(status).predictions
    (status.folder / ".lock").unlink()
    if os.geteuid() == 0:  # Root ignores permissions, so they are emulated.
        monkeypatch.setattr("os.access", lambda path, mode: mode != os.W_OK)
        monkeypatch.setattr("filelock.FileLock", raise_disk_full)
    status.folder.chmod(0o555)
    try:
        assert np.array_equal(decode_counts(status.folder).result.predictions, expected)
    finally:
        status.folder.chmod(0o755)


@pytest.mark.parametrize(
    "constant_nodes", [([1], []), ([0, 1, 2], []), ([], [0]), ([0, 1, 2], [0])]
)
def test_nodes_and_layers_without_terms(tmp_path, constant_nodes):
    layers = [layer.copy() for layer in Network.random([2, 3, 1], 2, seed=0).coefficients]
    for layer, nodes in zip(layers, constant_nodes, strict=True):
        layer[nodes, :, 1:] = 0
    options = {"device": "full:6", "scheme": Scheme(strategy="balanced")}
    result = decode_all_layers(export_circuits(Network(layers), DATA, tmp_path, **options))
    assert result.predictions == pytest.approx(Network(layers).predict(DATA), abs=1e-7)
    assert (result.executions == 0) == (constant_nodes[1] == [0])  # No output needs a term.


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["balanced", "rotation"])
def test_full_chip_export_round_trip(tmp_path, strategy):
    options = {"scheme": Scheme(strategy=strategy), "shots_per_row": 1000}
    device = load_device("grid:5x6").with_noise(error_2q=1e-4)
    status = export_circuits(NETWORK, DATA, tmp_path, device=device, **options)
    expected_files = read_files(tmp_path)
    shutil.rmtree(tmp_path / "layer0")
    decode_counts(tmp_path)
    assert read_files(tmp_path) == expected_files
    sample = functools.partial(sample_counts_by_register, rng=np.random.default_rng(0))
    if strategy == "balanced":
        with pytest.raises(ValueError, match="bit order of cirq"):
            decode_counts(tmp_path, sample(status), counts_from="cirq")
    result = decode_all_layers(status, sample)
    assert result.calibration_executions >= 4
    assert result.total_shots - result.calibration_shots == 2000
    assert np.all(result.stderr < 0.1)
    assert np.all(np.abs(result.predictions - result.ideal) < 4 * result.stderr)
