import math
import re

import cirq
import numpy as np
import pytest
import sympy

from noise_models import (
    Calibration,
    CouplerCalibration,
    DeviceNoiseModel,
    NoiseSource,
    QubitCalibration,
)
from qkan_cirq import prepare_state
from resource_estimator import load_device
from tests.helpers.noise import simulate_density_matrix, simulate_probabilities

A, B, C = cirq.LineQubit.range(3)
T = sympy.Symbol("t")
COHERENT_ERROR = cirq.PhasedFSimGate(0.05, 0.04, 0.3, 0.02, 0.06)
CALIBRATION = Calibration(
    qubits={
        A: QubitCalibration(gate_error=0.02, t1_ns=3000, t2_ns=2000, readout_error=(0.02, 0.1)),
        B: QubitCalibration(gate_error=0.01, t1_ns=5000, t2_ns=9000, readout_error=(0.05, 0.0)),
    },
    couplers={(B, A): CouplerCalibration(gate_error=0.07, coherent_error=COHERENT_ERROR)},
)


class CustomGate(cirq.Gate):
    def _num_qubits_(self):
        return 2

    def _unitary_(self):
        return np.eye(4)[::-1]


class CompositeGate(cirq.Gate):
    def _num_qubits_(self):
        return 2

    def _decompose_(self, qubits):
        return [cirq.H(qubits[0]), cirq.CNOT(*qubits)]


def build_noisy_circuit(calibration, *operations, sources=tuple(NoiseSource)):
    return cirq.Circuit(*operations).with_noise(DeviceNoiseModel(calibration, sources))


def compute_average_infidelity(circuit, op):
    ideal = cirq.Circuit(op)._superoperator_()
    dimension = 2 ** len(op.qubits)
    process_fidelity = np.vdot(ideal, circuit._superoperator_()).real / dimension**2
    return (1 - process_fidelity) * dimension / (dimension + 1)


@pytest.mark.parametrize(
    "op",
    [
        cirq.X(A) ** 0.5,
        cirq.ry(0.3)(A),
        cirq.PhasedXPowGate(phase_exponent=0.2)(A),
        cirq.PhasedXZGate(x_exponent=0.1, z_exponent=0.2, axis_phase_exponent=0.3)(A),
        cirq.MatrixGate(cirq.unitary(cirq.H))(A),
        cirq.CZ(A, B).with_tags("routed"),
        cirq.CNOT(B, A),
        cirq.SQRT_ISWAP(A, B),
        cirq.ZZ(A, B) ** 0.5,
        cirq.ms(np.pi / 4)(A, B),
        CustomGate()(A, B),
    ],
    ids=lambda op: type(op.gate).__name__,
)
def test_total_gate_infidelity_equals_gate_error(op):
    expected = {1: 0.02, 2: 0.07}[len(op.qubits)]
    assert compute_average_infidelity(build_noisy_circuit(CALIBRATION, op), op) == pytest.approx(
        expected, abs=1e-12
    )


def test_error_below_the_floor_adds_only_relaxation():
    qubit = QubitCalibration(gate_error=2e-4, gate_ns=50, t1_ns=1e5, t2_ns=2e4)
    circuit = build_noisy_circuit(Calibration(default_qubit=qubit), cirq.X(A))
    assert compute_average_infidelity(circuit, cirq.X(A)) == pytest.approx(9.2e-4, rel=0.01)


def test_gate_error_of_one_gives_the_maximally_mixed_state():
    calibration = Calibration(default_coupler=CouplerCalibration(gate_error=1.0))
    assert simulate_density_matrix(
        build_noisy_circuit(calibration, cirq.CZ(A, B))
    ) == pytest.approx(np.eye(4) / 4)


def test_two_qubit_pauli_error():
    circuit = build_noisy_circuit(Calibration().overridden(error_2q=0.15 * 4 / 5), cirq.CZ(A, B))
    assert simulate_probabilities(circuit) == pytest.approx([0.88, 0.04, 0.04, 0.04])


def test_coherent_error_uses_the_qubit_order_of_its_key():
    calibration = Calibration(couplers={(B, A): CouplerCalibration(coherent_error=cirq.CNOT)})
    for pair in ((A, B), (B, A)):
        assert simulate_probabilities(build_noisy_circuit(calibration, cirq.X(B), cirq.CZ(*pair)))[
            0b11
        ] == pytest.approx(1)


@pytest.mark.parametrize("error", [(0.1, 0.2), (0.0, 0.2), (0.3, 0.0), (0.7, 0.6), (1.0, 1.0)])
def test_readout_error_is_asymmetric(error):
    calibration = Calibration(default_qubit=QubitCalibration(readout_error=error))
    assert simulate_probabilities(build_noisy_circuit(calibration, cirq.I(A), cirq.measure(A)))[
        1
    ] == pytest.approx(error[0])
    assert simulate_probabilities(build_noisy_circuit(calibration, cirq.X(A), cirq.measure(A)))[
        0
    ] == pytest.approx(error[1])


def test_idle_qubit_relaxes_during_gates_but_not_during_measurement():
    calibration = Calibration(qubits={A: QubitCalibration(gate_ns=0, t1_ns=1000)})
    other_gates = [cirq.Moment(cirq.X(B))] * 40
    circuit = build_noisy_circuit(
        calibration, cirq.Moment(cirq.X(A)), other_gates, cirq.measure(A, B)
    )
    assert simulate_probabilities(circuit)[0b10] == pytest.approx(1 / math.e)
    assert circuit.are_all_measurements_terminal()


@pytest.mark.parametrize(
    ("t1_ns", "t2_ns", "effective_t2_ns"),
    [(800, 500, 500), (math.inf, 500, 500), (500, 1200, 1000)],
)
def test_coherence_decays_with_t2(t1_ns, t2_ns, effective_t2_ns):
    calibration = Calibration(default_qubit=QubitCalibration(gate_ns=0, t1_ns=t1_ns, t2_ns=t2_ns))
    rho = simulate_density_matrix(
        build_noisy_circuit(calibration, cirq.H(A), cirq.wait(A, nanos=700))
    )
    assert 2 * rho[0, 1] == pytest.approx(math.exp(-700 / effective_t2_ns))


def test_moment_duration_is_that_of_its_slowest_gate():
    calibration = Calibration(qubits={C: QubitCalibration(t1_ns=100)})
    circuit = build_noisy_circuit(
        calibration, cirq.Moment(cirq.CZ(A, B), cirq.X(C)), cirq.Moment(cirq.Z(C))
    )
    assert simulate_probabilities(circuit)[1] == pytest.approx(math.exp(-40 / 100))


def test_sources_partition_the_channels():
    circuit = cirq.Circuit(cirq.H.on_each(A, B), cirq.CNOT(A, B), cirq.X(B), cirq.measure(A, B))
    calibration = CALIBRATION.overridden(crosstalk=2)

    def list_added_channels(sources):
        operations = build_noisy_circuit(calibration, circuit, sources=sources).all_operations()
        return sorted(repr(op) for op in operations if op not in set(circuit.all_operations()))

    parts = [list_added_channels([source]) for source in NoiseSource]
    assert all(parts)
    assert sorted(op for part in parts for op in part) == list_added_channels(NoiseSource)
    assert (
        build_noisy_circuit(calibration, circuit, sources=[])
        == build_noisy_circuit(Calibration(), circuit)
        == circuit
    )


def test_symbols_may_be_resolved_before_or_after_the_noise():
    circuit = cirq.Circuit(cirq.ry(T)(A), cirq.ZZ(A, B) ** T, cirq.rz(T)(B), cirq.measure(A, B))
    before = build_noisy_circuit(CALIBRATION, cirq.resolve_parameters(circuit, {T: 0.3}))
    assert cirq.resolve_parameters(build_noisy_circuit(CALIBRATION, circuit), {T: 0.3}) == before
    assert cirq.read_json(json_text=cirq.to_json(before)) == before


@pytest.mark.parametrize("simulator", [cirq.DensityMatrixSimulator, cirq.Simulator])
def test_cirq_simulators_accept_the_model(simulator):
    calibration = Calibration(qubits={A: QubitCalibration(t1_ns=500, readout_error=(0.0, 0.2))})
    other_gates = [cirq.Moment(cirq.X(B))] * 19
    circuit = cirq.Circuit(
        cirq.Moment(cirq.X(A)), other_gates, cirq.Moment(cirq.measure(A, key="m"))
    )
    result = simulator(noise=DeviceNoiseModel(calibration), seed=0).run(circuit, repetitions=300)
    assert result.measurements["m"].mean() == pytest.approx(0.8 / math.e, abs=0.08)


@pytest.mark.parametrize(
    "op",
    [
        cirq.CCZ(A, B, C),
        CompositeGate()(A, B),
        cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(A))),
        cirq.XPowGate(dimension=3)(cirq.LineQid(0, 3)),
    ],
)
def test_composite_and_qudit_gates_are_rejected(op):
    with pytest.raises(ValueError, match="not a single one- or two-qubit gate"):
        build_noisy_circuit(Calibration(), op)


@pytest.mark.parametrize("sources", [list(NoiseSource), []])
@pytest.mark.parametrize("overrides", [{}, {"error_1q": 0.01}])
@pytest.mark.parametrize("qubit", [A, cirq.GridQubit(40, 40), cirq.NamedQubit("ancilla")])
def test_qubit_outside_the_device_is_rejected(qubit, overrides, sources):
    calibration = load_device("willow").calibration.overridden(**overrides)
    with pytest.raises(ValueError, match=re.escape(f"no qubit {qubit!r}")):
        build_noisy_circuit(calibration, cirq.Z(qubit), sources=sources)


def test_gate_on_a_pair_without_a_coupler_is_rejected():
    willow = load_device("willow")
    with pytest.raises(ValueError, match="no coupler"):
        build_noisy_circuit(willow.calibration, cirq.CZ(min(willow.indices), max(willow.indices)))


def test_qubit_of_an_unlisted_type_requires_a_default():
    entry = QubitCalibration(readout_error=(0.1, 0.0))
    qubits = {cirq.GridQubit(0, 0): entry}
    with pytest.raises(ValueError, match=r"no qubit cirq.LineQubit\(0\)"):
        build_noisy_circuit(Calibration(qubits=qubits), cirq.measure(A))
    circuit = build_noisy_circuit(Calibration(qubits=qubits, default_qubit=entry), cirq.measure(A))
    assert simulate_probabilities(circuit) == pytest.approx([0.9, 0.1])


def test_device_and_single_source_are_accepted():
    device = load_device("line:2").with_noise(error_1q=0.1, readout_error=(0.0, 0.25))
    circuit = build_noisy_circuit(device, cirq.X(A), cirq.measure(A), sources=NoiseSource.READOUT)
    assert simulate_probabilities(circuit) == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize("value", ["willow", None, QubitCalibration(), cirq.UNCONSTRAINED_DEVICE])
def test_other_calibration_types_are_rejected(value):
    with pytest.raises(ValueError, match="`calibration` must be a Calibration"):
        DeviceNoiseModel(value)


def test_uncompiled_state_preparation_is_rejected():
    willow = load_device("willow")
    circuit = prepare_state([0.5, -0.1, 0.7, 0.5], device=willow)
    with pytest.raises(ValueError, match=r"no qubit cirq.LineQubit\(0\)"):
        circuit.with_noise(DeviceNoiseModel(willow))
