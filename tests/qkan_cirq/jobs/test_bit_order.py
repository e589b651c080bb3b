"""Detection and correction of counts in the wrong bit order."""

import collections

import numpy as np
import pytest
from scipy.linalg import hadamard

from qkan_cirq import Network, Scheme, decode_counts, export_circuits
from qkan_cirq.jobs.bit_order import is_ambiguous, is_bit_order_reversed
from qkan_cirq.jobs.manifest import Layout
from resource_estimator import load_device
from tests.helpers.export import (
    DATA,
    NETWORK,
    compute_exact_counts,
    decode_all_layers,
    read_files,
)


def build_layout(estimator, bits):
    return Layout(estimator=estimator, bits=bits, qubits=list(range(np.size(bits))))


LAYOUTS = {
    "hadamard": build_layout("ratio", [[0, 1, 2, 3]]),
    "hadamard-routed": build_layout("ratio", [[4, 0, 5, 2, 1, 3]]),
    "hadamard-packed": build_layout("ratio", [[0, 1, 2, 3], [4, 5, 6, 7]]),
    "hadamard-interleaved": build_layout("ratio", [[1, 0, 4, 6], [3, 2, 5, 7]]),
    "inversion-interleaved": build_layout("all_zero", [[0, 1, 4], [2, 3, 5]]),
}


def sample_shots(layout, rng, shot_count, overlap_bias=0.0):
    """Returns noiseless shots `[shot, classical bit]` of random vectors."""
    shots = np.empty((shot_count, len(layout.qubits)), dtype=int)
    for bits in layout.bits:
        length = 2 ** (len(bits) - layout.estimator.has_two_outcomes)
        amplitudes = hadamard(length) @ (rng.normal(size=length) + overlap_bias)
        amplitudes /= np.linalg.norm(amplitudes)
        if layout.estimator.has_two_outcomes:
            zero = np.eye(length)[0]
            amplitudes = np.concatenate([zero + amplitudes, zero - amplitudes]) / 2
        outcomes = rng.choice(len(amplitudes), shot_count, p=amplitudes**2)
        shots[:, bits] = np.transpose(np.unravel_index(outcomes, (2,) * len(bits)))
    return shots


def format_shots(shots):
    counts = collections.Counter(map(bytes, (shots + ord("0")).astype(np.uint8)))
    return " ".join(f"{bits.decode()}:{count}" for bits, count in counts.items())


def add_noise(shots, rng, depolarizing=0.0, relaxation=0.0, excitation=0.0):
    is_random = rng.random((len(shots), 1)) < depolarizing
    shots = np.where(is_random, rng.integers(0, 2, shots.shape), shots)
    return shots ^ (rng.random(shots.shape) < np.where(shots, relaxation, excitation))


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("noise", [{}, {"relaxation": 0.04, "excitation": 0.01}], ids=str)
def test_reversed_counts_are_detected(name, noise):
    layout, rng = LAYOUTS[name], np.random.default_rng(0)
    shots = [add_noise(sample_shots(layout, rng, 1000), rng, **noise) for _ in range(6)]
    assert is_bit_order_reversed(layout, [format_shots(s[:, ::-1]) for s in shots])
    assert not is_bit_order_reversed(layout, [format_shots(s) for s in shots])


@pytest.mark.parametrize("depolarizing", [0, 0.2, 1])
def test_full_chip_layout_with_few_shots_per_circuit(depolarizing):
    rng = np.random.default_rng(2)
    layout = build_layout("difference", rng.permutation(100).reshape(25, 4).tolist())
    shots = [add_noise(sample_shots(layout, rng, 20), rng, depolarizing, 0.03) for _ in range(30)]
    is_detected = is_bit_order_reversed(layout, [format_shots(s[:, ::-1]) for s in shots])
    assert is_detected == (depolarizing < 1)
    assert not is_bit_order_reversed(layout, [format_shots(s) for s in shots])


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("shot_count", [1, 30, 3000])
def test_noisy_counts_in_correct_order_are_accepted(name, shot_count):
    layout, rng = LAYOUTS[name], np.random.default_rng(1)
    masks = np.eye(len(layout.qubits))
    noises = [
        *({"depolarizing": p} for p in (0.3, 0.7, 1)),
        *({"relaxation": p} for p in (0.5, 0.9, 1)),
        *({"depolarizing": p, "relaxation": rng.random(len(masks))} for p in (0, 0.5, 1)),
        *({"depolarizing": 0.4, "relaxation": mask} for mask in masks),
        *({"relaxation": mask / 2, "excitation": mask / 2} for mask in masks),
    ]
    for noise in noises:
        for overlap_bias in (0, 0.7):
            shots = [sample_shots(layout, rng, shot_count, overlap_bias) for _ in range(3)]
            histograms = [format_shots(add_noise(s, rng, **noise)) for s in shots]
            assert not is_bit_order_reversed(layout, histograms), noise


@pytest.mark.parametrize(
    ("estimator", "bits", "expected"),
    [
        ("swap", [[0]], False),
        ("all_zero", [[0, 2, 1]], False),
        ("ratio", [[0, 1, 2, 3], [4, 5, 6, 7]], False),
        ("ratio", [[0, 1, 2, 3], [7, 5, 6, 4]], True),
        ("all_zero", [[0, 1], [2, 3]], True),
        ("ancilla", [[0], [1]], True),
    ],
)
def test_layout_is_ambiguous_if_reversal_only_exchanges_registers(estimator, bits, expected):
    assert is_ambiguous(build_layout(estimator, bits)) == expected


@pytest.mark.parametrize("scheme", [Scheme(), Scheme(pack=2)], ids=["single", "packed"])
@pytest.mark.parametrize("framework", ["cirq", "qiskit"])
def test_wrong_framework_is_rejected_before_storing(tmp_path, scheme, framework):
    status = export_circuits(NETWORK, DATA, tmp_path, scheme=scheme)
    counts, expected = compute_exact_counts(status, 1000), read_files(tmp_path)
    if framework == "qiskit":
        counts = {key: {bits[::-1]: n for bits, n in c.items()} for key, c in counts.items()}
    with pytest.raises(ValueError, match=f"bit order of {framework}"):
        decode_counts(tmp_path, counts, counts_from=framework)
    assert read_files(tmp_path) == expected


def test_stored_counts_in_wrong_order_are_rejected_until_corrected(status):
    first_counts = compute_exact_counts(status)
    outdated = decode_counts(status.folder, first_counts, counts_from="cirq", check_bit_order=False)
    with pytest.raises(ValueError, match="stored counts"):
        decode_counts(status.folder)
    corrected = decode_counts(status.folder, first_counts, counts_from="qiskit")
    assert {c.id for c in corrected.pending}.isdisjoint(c.id for c in outdated.pending)
    assert set(status.folder.glob("layer1/*")) == {
        status.folder / c.file for c in corrected.pending
    }
    result = decode_all_layers(corrected)
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)
    assert result.engine == "qiskit"


def test_finished_ambiguous_export_is_corrected_in_parts(tmp_path):
    status = export_circuits(NETWORK, DATA, tmp_path, scheme=Scheme(strategy="sequential", pack=2))
    parts = []
    while status.pending:
        parts += [dict([item]) for item in compute_exact_counts(status).items()]
        for part in parts:
            status = decode_counts(tmp_path, part, counts_from="cirq")
    assert status.result.rms_error > 0.01
    assert any("bit order" in note for note in status.notes)
    for part in parts:
        status = decode_counts(tmp_path, part, counts_from="qiskit")
    assert decode_all_layers(status).predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-7)


def test_reversed_rotation_counts_contradict_the_calibration(tmp_path):
    device = load_device("line:6").with_noise(error_1q=1e-3)
    options = {"device": device, "scheme": Scheme(strategy="rotation"), "shots": 4000}
    status = export_circuits(NETWORK, DATA, tmp_path, **options)
    counts = compute_exact_counts(status, 2000)
    with pytest.raises(ValueError, match="bit order of cirq"):
        decode_counts(tmp_path, counts, counts_from="cirq")
    result = decode_all_layers(status)
    assert result.predictions == pytest.approx(NETWORK.predict(DATA), abs=1e-6)
    assert not any("bit order" in note for note in result.notes)


@pytest.mark.parametrize(
    "scheme", [Scheme(), Scheme(readout="offset"), Scheme(strategy="parallel")], ids=repr
)
def test_twirled_export_rejects_reversed_counts_and_decodes_correct_ones(tmp_path, scheme):
    network = Network.random([2, 1], 2, bound=0.7, seed=4)
    status = export_circuits(network, DATA, tmp_path, device="line:6", scheme=scheme, mitigate=True)
    counts = compute_exact_counts(status)
    with pytest.raises(ValueError, match="bit order of cirq"):
        decode_counts(tmp_path, counts, counts_from="cirq")
    result = decode_counts(tmp_path, counts, counts_from="qiskit").result
    assert result.predictions == pytest.approx(network.predict(DATA), abs=1e-6)
