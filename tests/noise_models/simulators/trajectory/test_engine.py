import itertools
import subprocess
import sys

import cirq
import numba
import numpy as np
import pytest
import scipy.stats
import sympy

from noise_models import Calibration, CouplerCalibration, DeviceNoiseModel, NoiseSource, QsimEngine
from tests.helpers.noise import (
    NO_SYMBOL_VALUES,
    build_cnot_chain,
    build_random_channel,
    simulate_probabilities,
)

Q = cirq.LineQubit.range(4)
HIGH_NOISE = Calibration(
    couplers={
        (Q[1], Q[0]): CouplerCalibration(
            gate_error=0.12, coherent_error=cirq.PhasedFSimGate(0.2, 0.1, 0.3, 0.15, 0.25)
        )
    },
    default_coupler=CouplerCalibration(gate_error=0.06, crosstalk=3.0, zz_hz=5e5),
    coupled_pairs=frozenset(itertools.pairwise(Q)),
).overridden(error_1q=0.025, readout_error=(0.03, 0.12), t1_ns=1500, t2_ns=1100)


def assert_drawn_from(counts, probabilities):
    binomial = scipy.stats.binom(counts.sum(), np.clip(probabilities, 0, 1))
    assert np.minimum(binomial.cdf(counts), binomial.sf(counts - 1)).min() > 1e-6


def sample_counts(circuit, shots, noise=None, seed=0):
    program = QsimEngine(noise).compile(circuit, [])
    return program.counts(NO_SYMBOL_VALUES, shots, np.random.default_rng(seed))["m"][0]


def build_brickwork(qubits, layer_count, seed):
    rng = np.random.default_rng(seed)
    circuit = cirq.Circuit()
    for layer in range(layer_count):
        circuit += cirq.Moment(
            cirq.PhasedXZGate(
                x_exponent=rng.uniform(0, 0.5), z_exponent=rng.random(), axis_phase_exponent=0.3
            ).on(qubit)
            for qubit in qubits
        )
        starts = range(layer % 2, len(qubits) - 1, 2)
        circuit += cirq.Moment(cirq.CNOT(*rng.permutation(qubits[i : i + 2])) for i in starts)
    return circuit


@pytest.mark.parametrize("sources", [*([source] for source in NoiseSource), list(NoiseSource)])
def test_device_noise_sources_match_the_density_matrix(sources):
    measured = [Q[2], Q[0], Q[3]]
    circuit = build_brickwork(Q, 4, seed=1) + cirq.Circuit(cirq.measure(*measured, key="m"))
    noise = DeviceNoiseModel(HIGH_NOISE, sources)
    counts = sample_counts(circuit, 40_000, noise)
    assert counts.sum() == 40_000
    assert_drawn_from(counts, simulate_probabilities(circuit.with_noise(noise), measured))
    with pytest.raises(AssertionError):
        assert_drawn_from(counts, simulate_probabilities(circuit, measured))


@pytest.mark.parametrize(
    "channel",
    [
        cirq.depolarize(0.2),
        cirq.depolarize(0.3, n_qubits=2),
        cirq.asymmetric_depolarize(0.1, 0.0, 0.6),
        cirq.bit_flip(1.0),
        cirq.amplitude_damp(0.3),
        cirq.amplitude_damp(0.9),
        cirq.phase_damp(0.5),
        cirq.phase_damp(1.0),
        cirq.generalized_amplitude_damp(0.3, 0.4),
        cirq.ResetChannel(),
        cirq.H.with_probability(0.3),
        build_random_channel(1, seed=2),
        build_random_channel(2, seed=3),
    ],
    ids=lambda channel: type(channel).__name__,
)
def test_any_channel_matches_the_density_matrix(channel):
    width = cirq.num_qubits(channel)
    circuit = cirq.Circuit(
        build_brickwork(Q[:3], 2, seed=4),
        channel.on(*[Q[1], Q[0]][:width]),
        build_brickwork(Q[:3], 1, seed=5),
        channel.on(*Q[:width]),
        cirq.H(Q[0]),
        channel.on(*[Q[2], Q[0]][:width]),
        cirq.measure(*Q[:3], key="m"),
    )
    assert_drawn_from(sample_counts(circuit, 20_000), simulate_probabilities(circuit, Q[:3]))


@pytest.mark.slow
def test_circuit_much_longer_than_t1_is_sampled_correctly():
    circuit = cirq.Circuit([cirq.rx(0.3)(Q[0]), cirq.amplitude_damp(0.1)(Q[0])] * 200)
    circuit += [cirq.rx(1.0)(Q[0]), cirq.measure(Q[0], key="m")]
    assert_drawn_from(sample_counts(circuit, 3000), simulate_probabilities(circuit, Q[:1]))


def test_symbolic_gates_and_readout_error_have_exact_probabilities():
    s, t = symbols = sympy.symbols("s t")
    circuit = cirq.Circuit(
        cirq.ry(s)(Q[0]),
        cirq.PhasedXZGate(x_exponent=t, z_exponent=s * t, axis_phase_exponent=0.2)(Q[1]),
        cirq.PhasedXPowGate(phase_exponent=s, exponent=0.5)(Q[2]),
        cirq.CNOT(Q[2], Q[0]) ** t,
        cirq.PhasedISwapPowGate(phase_exponent=s, exponent=t)(Q[1], Q[0]),
        cirq.FSimGate(s, t)(Q[1], Q[2]),
        cirq.H(Q[0]),
        cirq.Moment(cirq.measure(*Q[:3], key="m")),
    )
    noise = DeviceNoiseModel(Calibration().overridden(readout_error=(0.02, 0.2)))
    values = np.random.default_rng(0).normal(size=(3, 2))
    table = QsimEngine(noise).compile(circuit, symbols).probabilities(values)["m"]
    flip = np.array([[0.98, 0.2], [0.02, 0.8]])
    for row, run in zip(table, values, strict=True):
        resolved = cirq.resolve_parameters(circuit, dict(zip(symbols, run, strict=True)))
        ideal = simulate_probabilities(resolved, Q[:3])
        assert row == pytest.approx(cirq.kron(flip, flip, flip) @ ideal, abs=1e-5)


def test_wide_gates_are_decomposed():
    circuit = build_brickwork(Q, 2, seed=0) + cirq.Circuit(
        cirq.CSWAP(*Q[1:]), cirq.measure(*Q, key="m")
    )
    table = QsimEngine().compile(circuit, []).probabilities(NO_SYMBOL_VALUES)["m"]
    assert table[0] == pytest.approx(simulate_probabilities(circuit, Q), abs=1e-5)


def test_each_noisy_run_uses_its_own_angles():
    t = sympy.Symbol("t")
    circuit = cirq.Circuit(
        cirq.ry(t)(Q[0]), cirq.CNOT(*Q[:2]), cirq.rx(2 * t)(Q[1]), cirq.measure(*Q[:2], key="m")
    )
    noise, values = DeviceNoiseModel(HIGH_NOISE), np.array([[0.4], [1.3], [2.9]])
    program = QsimEngine(noise).compile(circuit, [t])
    table = program.counts(values, 20_000, np.random.default_rng(0))["m"]
    for counts, (angle,) in zip(table, values, strict=True):
        noisy = cirq.resolve_parameters(circuit.with_noise(noise), {t: angle})
        assert_drawn_from(counts, simulate_probabilities(noisy, Q[:2]))


def test_probabilities_are_rejected_with_gate_noise():
    circuit = build_brickwork(Q, 2, seed=0) + cirq.Circuit(cirq.measure(*Q, key="m"))
    with pytest.raises(ValueError, match="exact engine"):
        QsimEngine(DeviceNoiseModel(HIGH_NOISE)).compile(circuit, []).probabilities(
            NO_SYMBOL_VALUES
        )


def test_readout_error_rate_matches_the_calibration():
    noise = DeviceNoiseModel(Calibration().overridden(readout_error=(0.0, 0.2)))
    circuit = cirq.Circuit(cirq.X(Q[0]), cirq.measure(Q[0], key="m"))
    assert_drawn_from(sample_counts(circuit, 20_000, noise), [0.2, 0.8])


def test_runs_are_independent_and_reproducible():
    circuit = build_brickwork(Q, 3, seed=0) + cirq.Circuit(cirq.measure(*Q, key="m"))
    program = QsimEngine(DeviceNoiseModel(HIGH_NOISE)).compile(circuit, [])
    first, second = (
        program.counts(np.empty((20, 0)), 200, np.random.default_rng(7))["m"] for _ in range(2)
    )
    assert np.array_equal(first, second)
    assert len(np.unique(first, axis=0)) == 20


def test_counts_have_binomial_variance():
    circuit = build_brickwork(Q[:2], 3, seed=0) + cirq.Circuit(cirq.measure(Q[0], key="m"))
    program = QsimEngine(DeviceNoiseModel(HIGH_NOISE)).compile(circuit, [])
    ones = program.counts(np.empty((400, 0)), 50, np.random.default_rng(0))["m"][:, 1]
    assert ones.var() == pytest.approx(ones.mean() * (1 - ones.mean() / 50), rel=0.25)


def build_ghz_operations(qubits):
    return [cirq.H(qubits[0]), *build_cnot_chain(qubits)]


def test_fourteen_qubit_decay_matches_closed_form():
    qubits = cirq.LineQubit.range(14)
    circuit = cirq.Circuit(build_ghz_operations(qubits), cirq.amplitude_damp(0.03).on_each(qubits))
    # The CZs change no bit, but keep the decay from being applied to the measured bits.
    circuit += [*map(cirq.CZ, qubits[:-1], qubits[1:], strict=True), cirq.measure(*qubits, key="m")]
    counts = sample_counts(circuit, 1000)
    survival = 0.5 * 0.97**14
    assert_drawn_from(
        np.array([counts[0], counts[-1], counts[1:-1].sum()]), [0.5, survival, 0.5 - survival]
    )


@pytest.mark.slow
def test_seeded_counts_are_independent_of_thread_count(monkeypatch):
    qubits = cirq.LineQubit.range(20)
    circuit = cirq.Circuit(
        build_ghz_operations(qubits), cirq.H(qubits[0]), cirq.measure(*qubits, key="m")
    )
    results = []
    for thread_count in (1, 2):
        monkeypatch.setattr(
            numba, "get_num_threads", lambda thread_count=thread_count: thread_count
        )
        results.append(
            sample_counts(circuit, 2, DeviceNoiseModel(HIGH_NOISE, [NoiseSource.TWO_QUBIT_GATES]))
        )
    assert np.array_equal(*results)


def test_sixty_four_qubits_in_unconnected_registers():
    qubits = cirq.LineQubit.range(64)
    circuit = cirq.Circuit(build_ghz_operations(qubits[i : i + 4]) for i in range(0, 64, 4))
    circuit += cirq.measure(*qubits, key="m")
    noise = DeviceNoiseModel(Calibration().overridden(error_2q=0.05, t1_ns=2000))
    bits = QsimEngine(noise, seed=0).run(circuit, repetitions=1000).measurements["m"]
    single_register = cirq.Circuit(build_ghz_operations(Q), cirq.measure(*Q)).with_noise(noise)
    counts = np.bincount(bits.reshape(-1, 4) @ [8, 4, 2, 1])
    assert_drawn_from(counts, simulate_probabilities(single_register, Q))
    assert abs(np.corrcoef(bits[:, 0], bits[:, 4])[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("operations", "message"),
    [
        (cirq.rx(np.nan)(Q[0]), "must be finite"),
        (cirq.KrausChannel([0.5 * np.eye(2)])(Q[0]), "total probability"),
        (cirq.depolarize(0.1, n_qubits=3)(*Q[:3]), "one- and two-qubit"),
        (build_ghz_operations(cirq.LineQubit.range(40)), "40 qubits"),
    ],
)
def test_unsupported_circuits_are_rejected(operations, message):
    with pytest.raises(ValueError, match=message):
        sample_counts(cirq.Circuit(operations, cirq.measure(Q[0], key="m")), 10)


def test_nan_value_is_rejected():
    t = sympy.Symbol("t")
    program = QsimEngine().compile(cirq.Circuit(cirq.rx(t)(Q[0]), cirq.measure(Q[0])), [t])
    with pytest.raises(ValueError, match="finite"):
        program.counts(np.array([[np.nan]]), 10, np.random.default_rng(0))


@pytest.mark.slow
def test_qsim_is_not_imported_until_it_runs():
    code = "import sys, noise_models; noise_models.QsimEngine(); print('qsimcirq' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == "False"
