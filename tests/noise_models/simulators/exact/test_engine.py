import multiprocessing

import cirq
import numba
import numpy as np
import pytest
import qiskit
import qiskit_aer
import sympy

from noise_models import (
    Calibration,
    CouplerCalibration,
    DeviceNoiseModel,
    ExactEngine,
    QubitCalibration,
)
from tests.helpers.noise import (
    NO_SYMBOL_VALUES,
    build_cnot_chain,
    build_random_channel,
    simulate_probabilities,
)

SYMBOLS = A, B, C = sympy.symbols("a b c")


SYMBOLIC_GATES = [
    cirq.rx(A),
    cirq.ry(2 * B - A + 0.3),
    cirq.rz(C),
    cirq.X**A,
    cirq.Y ** (A * B),
    cirq.Z ** sympy.sin(C),
    cirq.H**B,
    cirq.PhasedXZGate(x_exponent=A, z_exponent=B, axis_phase_exponent=C),
    cirq.PhasedXZGate(x_exponent=A, z_exponent=0.2, axis_phase_exponent=0.5),
    cirq.PhasedXZGate(x_exponent=0.4, z_exponent=-C, axis_phase_exponent=C),
    cirq.PhasedXPowGate(exponent=0.5, phase_exponent=B),
    cirq.CZ**A,
    cirq.CNOT**B,
    cirq.ISWAP**C,
    cirq.SWAP**A,
    cirq.XX**A,
    cirq.YY**B,
    cirq.ZZ**C,
    cirq.ms(A),
    cirq.givens(B),
    cirq.FSimGate(A, B),
    cirq.PhasedFSimGate(A, B, C, 0.3, 0.4),
    cirq.PhasedISwapPowGate(phase_exponent=A, exponent=B),
    cirq.TwoQubitDiagonalGate([A, B, 0.1, C]),
    cirq.ry(A).controlled(),
    cirq.rz(A).controlled(control_values=[0]),
    cirq.PauliStringPhasorGate(cirq.DensePauliString("XY"), exponent_neg=A),
    cirq.CCZ**A,
]
FIXED_GATES = [cirq.H, cirq.T, cirq.X**0.5, cirq.CZ, cirq.CNOT, cirq.SQRT_ISWAP, cirq.CSWAP]
CHANNELS = [
    cirq.amplitude_damp(0.1),
    cirq.phase_damp(0.2),
    cirq.asymmetric_depolarize(0.01, 0.02, 0.03),
    cirq.generalized_amplitude_damp(0.3, 0.2),
    cirq.depolarize(0.1, n_qubits=2),
    cirq.ResetChannel(),
]
DEVICE_NOISE = DeviceNoiseModel(
    Calibration(
        default_qubit=QubitCalibration(
            gate_error=0.01, t1_ns=5e3, t2_ns=4e3, readout_error=(0.02, 0.05)
        ),
        default_coupler=CouplerCalibration(
            gate_error=0.05, coherent_error=cirq.PhasedFSimGate(0.03, 0.02, 0.01, 0.04, 0.05)
        ),
    )
)


def build_random_unitary(width, rng):
    return cirq.MatrixGate(
        cirq.testing.random_unitary(2**width, random_state=int(rng.integers(99)))
    )


def build_random_circuit(gates, width, gate_count, rng):
    """Gates on random qubits, then a measurement of some qubits in a random order."""
    qubits = cirq.LineQubit.range(width)
    gates = [gate for gate in gates if cirq.num_qubits(gate) <= width]
    circuit = cirq.Circuit(cirq.I.on_each(qubits))
    for index in rng.integers(len(gates), size=gate_count):
        targets = rng.permutation(width)[: cirq.num_qubits(gates[index])]
        circuit.append(gates[index].on(*(qubits[target] for target in targets)))
    measured = rng.permutation(width)[: rng.integers(1, width + 1)]
    return circuit + cirq.Circuit(cirq.measure(*(qubits[index] for index in measured), key="m"))


def resolve_and_split(circuit, row):
    resolved = cirq.resolve_parameters(circuit, dict(zip(SYMBOLS, row, strict=True)))
    (measurement,) = (op for op in resolved.all_operations() if cirq.is_measurement(op))
    operations = [op for op in resolved.all_operations() if op is not measurement]
    return operations, measurement.qubits, sorted(circuit.all_qubits() - set(measurement.qubits))


def simulate_with_cirq(circuit, row):
    operations, measured, _ = resolve_and_split(circuit, row)
    return simulate_probabilities(cirq.Circuit(operations), measured)


def simulate_with_aer(circuit, row):
    operations, measured, unmeasured = resolve_and_split(circuit, row)
    qubits = [*measured, *unmeasured]
    translated = qiskit.QuantumCircuit(len(qubits))
    for op in operations:
        channel = qiskit.quantum_info.Kraus(
            [np.array(k, complex, order="C") for k in cirq.kraus(op)]
        )
        translated.append(channel, [qubits.index(qubit) for qubit in reversed(op.qubits)])
    translated.save_probabilities(list(reversed(range(len(measured)))))
    simulator = qiskit_aer.AerSimulator(method="density_matrix", max_parallel_threads=1)
    return simulator.run(translated, shots=1).result().data()["probabilities"]


def assert_matches_oracle(circuit, rng, noise=None, oracle=simulate_with_cirq):
    values = rng.uniform(-3, 3, (11, len(SYMBOLS)))
    probabilities = ExactEngine(noise).compile(circuit, SYMBOLS).probabilities(values)["m"]
    noisy = circuit.with_noise(noise) if noise else circuit
    for run in (1, 10):
        np.testing.assert_allclose(probabilities[run], oracle(noisy, values[run]), 0, 1e-10)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("gate", SYMBOLIC_GATES, ids=str)
def test_symbolic_gate_matches_cirq(gate, noisy):
    rng = np.random.default_rng(1)
    qubits = cirq.LineQubit.range(cirq.num_qubits(gate))
    circuit = cirq.Circuit(
        [build_random_unitary(1, rng).on(qubit) for qubit in qubits],
        cirq.amplitude_damp(0.1 * noisy).on_each(qubits),
        gate.on(*qubits),
        [build_random_unitary(1, rng).on(qubit) for qubit in qubits],
        cirq.measure(*qubits, key="m"),
    )
    assert_matches_oracle(circuit, rng)


@pytest.mark.parametrize("oracle", [simulate_with_cirq, simulate_with_aer])
@pytest.mark.parametrize("seed", range(15))
def test_random_noisy_circuit_matches_oracle(seed, oracle):
    rng = np.random.default_rng(seed)
    random = [build_random_channel(width, int(rng.integers(99))) for width in (1, 2)]
    random += [build_random_unitary(width, rng) for width in (1, 2)]
    gates = SYMBOLIC_GATES + 2 * (FIXED_GATES + CHANNELS + random)
    assert_matches_oracle(build_random_circuit(gates, 1 + seed % 5, 30, rng), rng, oracle=oracle)


@pytest.mark.parametrize("seed", range(14))
def test_random_noiseless_circuit_matches_cirq(seed):
    rng = np.random.default_rng(seed)
    gates = SYMBOLIC_GATES + 4 * [*FIXED_GATES, build_random_unitary(2, rng)]
    assert_matches_oracle(build_random_circuit(gates, 1 + seed % 7, 30, rng), rng)


@pytest.mark.parametrize("oracle", [simulate_with_cirq, simulate_with_aer])
@pytest.mark.parametrize(
    "sources", [["readout"], ["one_qubit_gates", "relaxation"], DEVICE_NOISE.sources]
)
@pytest.mark.parametrize("entangler", [cirq.CZ, cirq.SQRT_ISWAP, cirq.CNOT])
def test_device_noise_matches_oracle(entangler, sources, oracle):
    rng = np.random.default_rng(2)
    circuit = build_random_circuit(
        [entangler, SYMBOLIC_GATES[7], cirq.rz(A), cirq.X**0.5], 4, 40, rng
    )
    assert_matches_oracle(circuit, rng, DeviceNoiseModel(DEVICE_NOISE.calibration, sources), oracle)


def test_final_channel_that_depends_on_coherences_is_not_readout_error():
    qubit = cirq.LineQubit(0)
    mixed = cirq.H.with_probability(0.3)
    circuit = cirq.Circuit(cirq.ry(A)(qubit), mixed(qubit), cirq.measure(qubit, key="m"))
    assert_matches_oracle(circuit, np.random.default_rng(3))


def test_probabilities_match_closed_forms():
    a, b = cirq.LineQubit.range(2)

    def compute_probabilities(*operations, **calibration):
        noise = DeviceNoiseModel(Calibration(default_qubit=QubitCalibration(**calibration)))
        program = ExactEngine(noise if calibration else None).compile(cirq.Circuit(operations), [])
        return program.probabilities(NO_SYMBOL_VALUES)["m"][0]

    measure_a, measure_both = cirq.measure(a, key="m"), cirq.measure(a, b, key="m")
    assert compute_probabilities(cirq.X(a), measure_a, readout_error=(0, 0.2)) == pytest.approx(
        [0.2, 0.8]
    )
    assert compute_probabilities(
        cirq.depolarize(0.15, n_qubits=2)(a, b), measure_both
    ) == pytest.approx([0.88, 0.04, 0.04, 0.04])
    idle = map(cirq.Moment, [cirq.X(a), cirq.wait(b, nanos=1e3), measure_a])
    assert compute_probabilities(*idle, t1_ns=1e3, t2_ns=1e3, gate_ns=0)[1] == pytest.approx(
        1 / np.e
    )


def build_ghz_circuit(width):
    qubits = cirq.LineQubit.range(width)
    chain = build_cnot_chain(qubits)
    return cirq.Circuit(cirq.ry(A)(qubits[0]), chain, cirq.measure(*qubits[-2:], key="m"))


@pytest.mark.slow
def test_wide_register_with_only_readout_error():
    noise = DeviceNoiseModel(Calibration(default_qubit=QubitCalibration(readout_error=(0, 0.1))))
    probabilities = (
        ExactEngine(noise).compile(build_ghz_circuit(20), [A]).probabilities([[np.pi / 2]])["m"]
    )
    assert probabilities[0] == pytest.approx([0.505, 0.045, 0.045, 0.405])


@pytest.mark.parametrize("width, noise", [(14, cirq.depolarize(0.01)), (26, None)])
def test_register_above_the_qubit_limit_is_rejected(width, noise):
    with pytest.raises(ValueError, match=f"{width} connected qubits.*qsim"):
        ExactEngine(noise).compile(build_ghz_circuit(width), [A])


@pytest.mark.parametrize(
    "gate, message",
    [
        (cirq.KrausChannel([np.eye(2) / 2]), "total probability"),
        (cirq.rx(np.nan), "finite"),
        (build_random_channel(3, seed=0), "one- and two-qubit"),
        (cirq.X.with_probability(A), "cannot run"),
    ],
)
def test_unsupported_gates_are_rejected(gate, message):
    qubits = cirq.LineQubit.range(cirq.num_qubits(gate))
    with pytest.raises(ValueError, match=message):
        ExactEngine().compile(cirq.Circuit(gate(*qubits), cirq.measure(*qubits)), [A])


def test_large_angles_keep_their_precision():
    qubit = cirq.LineQubit(0)
    circuit = cirq.Circuit(cirq.X(qubit) ** A, cirq.measure(qubit, key="m"))
    exponents = np.arange(-2048, 2049) / 512
    ones = ExactEngine().compile(circuit, [A]).probabilities(exponents[:, None] + 2**30)["m"][:, 1]
    np.testing.assert_allclose(ones, np.sin(np.pi * exponents / 2) ** 2, 0, 2e-15)


def compile_random_batch(noise=DEVICE_NOISE):
    rng = np.random.default_rng(4)
    circuit = build_random_circuit([cirq.CZ, SYMBOLIC_GATES[7]], 5, 60, rng)
    return ExactEngine(noise).compile(circuit, SYMBOLS), rng.uniform(-1, 1, (1003, 3))


@pytest.mark.parametrize("noise", [None, DEVICE_NOISE])
def test_results_are_independent_of_threads_chunks_and_lanes(noise, monkeypatch):
    program, values = compile_random_batch(noise)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 1)
    expected = program.probabilities(values)["m"]
    for split_index in (0, 1, 13):
        parts = [program.probabilities(part)["m"] for part in np.split(values, [split_index])]
        np.testing.assert_array_equal(np.vstack(parts), expected)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 5)
    monkeypatch.setattr("noise_models.simulators.exact.engine._MIN_SECONDS_PER_THREAD", 1e-9)
    np.testing.assert_array_equal(program.probabilities(values)["m"], expected)
    monkeypatch.setattr("noise_models.simulators.exact.engine._MAX_SIMD_BYTES", 0)
    np.testing.assert_array_equal(program.probabilities(values)["m"], expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_program_runs_in_a_process_forked_after_use():
    program, values = compile_random_batch()
    expected = program.probabilities(values)["m"]
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(program.probabilities(values)["m"], expected),
        daemon=True,
    )
    child.start()
    child.join(timeout=60)
    assert child.exitcode == 0
