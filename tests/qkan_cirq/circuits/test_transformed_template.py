"""Twirling and decoupling, checked with Cirq's simulators and other frameworks' parsers."""

import attrs
import cirq
import numpy as np
import pytest
import qiskit.qasm3
from braket.default_simulator import StateVectorSimulator
from braket.ir.openqasm import Program

from noise_models import DeviceNoiseModel
from qkan_cirq.circuits.circuit_template import build_templates
from qkan_cirq.circuits.decoupling import insert_decoupling
from qkan_cirq.circuits.transformed_template import (
    TemplateTransforms,
    split_shots,
    transform_template,
)
from qkan_cirq.readouts.hadamard import HadamardTest
from qkan_cirq.readouts.inversion import InversionTest
from qkan_cirq.scheme import Prep
from resource_estimator import compile_for, load_device
from resource_estimator.interop.native_circuit import build_native_circuit
from resource_estimator.interop.qasm_writer import build_qasm_format, build_qasm_template
from resource_estimator.interop.qiskit_converter import convert_to_qiskit
from tests.helpers.export import NATIVE_GATE_NAMES, build_line_device

HADAMARD = HadamardTest(data_width=2, length=4, is_uniform=False)
TWIRLING = TemplateTransforms(twirl_count=8)


def compute_probabilities(template, values, register=0):
    circuit = template.bind(values)[:-1]
    measured = list(template.measured_qubits[register])
    order = measured + sorted(circuit.all_qubits() - set(measured))
    state = circuit.final_state_vector(qubit_order=order, dtype=np.complex128)
    return (np.abs(state) ** 2).reshape(2 ** len(measured), -1).sum(axis=1)


def build_source(readout, device, register_count=1):
    (source,) = build_templates(readout, Prep.MOTTONEN, device, register_count)
    return source, np.random.default_rng(0).uniform(-3, 3, (1, source.angle_count))


def replace_calibration(device, qubit=None, coupler=None):
    calibration = attrs.evolve(
        device.calibration,
        default_qubit=attrs.evolve(device.calibration.default_qubit, **qubit or {}),
        default_coupler=attrs.evolve(device.calibration.default_coupler, **coupler or {}),
    )
    return attrs.evolve(device, calibration=calibration)


@pytest.mark.parametrize("gates", NATIVE_GATE_NAMES, ids="-".join)
def test_each_twirl_is_native_and_only_flips_the_outcome(gates):
    readout = InversionTest(data_width=3, length=8, is_uniform=True)
    source, angles = build_source(readout, build_line_device(*gates))
    twirled = transform_template(source, TWIRLING)
    expected = compute_probabilities(source, angles[0])
    twirls = twirled.expand_angles(angles)[0]
    for values, (mask,) in zip(twirls[:4], twirled.readout_flips, strict=False):
        assert compute_probabilities(twirled, values)[np.arange(8) ^ mask] == pytest.approx(
            expected
        )
    assert len(np.unique(twirls.round(6), axis=0)) == 8
    assert (twirled.readout_flips[::2] ^ twirled.readout_flips[1::2] == 7).all()
    assert twirled.resources.two_qubit_gates == source.resources.two_qubit_gates
    assert all(
        map(source.device.gates.supports_operation, twirled.compiled.circuit.all_operations())
    )


def test_identical_registers_take_the_angles_of_their_repeated_unit():
    source, angles = build_source(HADAMARD, load_device(), register_count=2)
    twirled = transform_template(source, TWIRLING)
    assert twirled.repeated_unit is not twirled
    values, qubits = (
        twirled.expand_angles(angles)[0, 3],
        sorted(twirled.compiled.circuit.all_qubits()),
    )
    actual, expected = (
        np.abs(template.bind(each)[:-1].final_state_vector(qubit_order=qubits)) ** 2
        for template, each in ((twirled, values), (source, angles[0]))
    )
    mask = twirled.readout_flips[3] @ [32, 4]  # The ancillas are qubits 0 and 3 of 6.
    assert actual[np.arange(64) ^ mask] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("entangler", ["cz", "sqrt_iswap"])
def test_twirls_cancel_the_first_order_of_a_coherent_error(entangler):
    readout = InversionTest(data_width=3, length=8, is_uniform=True)
    source, _ = build_source(readout, build_line_device("phased_xz", entangler))
    twirled = transform_template(source, TWIRLING)
    angles = np.random.default_rng(1).uniform(-3, 3, (1, source.angle_count))
    error = cirq.PhasedFSimGate(theta=0, zeta=1e-3, gamma=2e-3, phi=3e-3)

    def compute_deviation(values, mask):
        circuit = twirled.bind(values)[:-1]
        noisy = cirq.map_operations_and_unroll(
            circuit, lambda op, _: [op, error(*op.qubits)] if len(op.qubits) == 2 else op
        )
        options = {"qubit_order": twirled.measured_qubits[0], "dtype": np.complex128}
        actual, ideal = (np.abs(c.final_state_vector(**options)) ** 2 for c in (noisy, circuit))
        return (actual - ideal)[np.arange(8) ^ mask]

    twirls = twirled.expand_angles(angles)[0, :2]
    deviations = np.array(
        list(map(compute_deviation, twirls, twirled.readout_flips[:2], strict=True))
    )
    # With CZ, a real circuit has no first order, and the pair leaves the second as it is.
    assert np.abs(deviations.mean(axis=0)).max() < 2e-5
    assert (np.abs(deviations).max() > 3e-4) == (entangler == "sqrt_iswap")


def test_shots_are_split_equally_and_respect_the_minimum():
    executions, twirls, shots = split_shots(np.array([250, 90, 1003]), 8, min_shots=100)
    assert executions.tolist() == [0, 0, 1] + [2] * 8
    assert twirls.tolist() == [0, 1, 0, *range(8)]
    assert shots.tolist() == [125, 125, 90] + [125] * 8


@pytest.mark.parametrize(("gate_error", "pulse_count"), [(1e-5, 2), (0.1, 0)])
def test_decoupling_refocuses_an_idle_qubit_if_its_pulses_cost_less(gate_error, pulse_count):
    qubit = {"t2_ramsey_ns": 5e3, "gate_error": gate_error}
    device = replace_calibration(build_line_device("rz_sx", "cz"), qubit)
    idle, a, b = sorted(device.indices, key=lambda each: device.graph.degree[each] == 2)
    circuit = cirq.Circuit(
        cirq.H(idle), cirq.CZ(idle, b), [[cirq.X(b) ** 0.5, cirq.CZ(a, b)] for _ in range(9)]
    )
    circuit.append([cirq.CZ(idle, b), cirq.H(idle)], strategy=cirq.InsertStrategy.NEW)
    compiled = compile_for(device, circuit, keep_qubits=True)
    decoupled = insert_decoupling(compiled)
    assert decoupled.resources.one_qubit_gates - compiled.resources.one_qubit_gates == pulse_count
    cirq.testing.assert_allclose_up_to_global_phase(
        decoupled.circuit.unitary(), compiled.circuit.unitary(), atol=1e-9
    )
    if pulse_count:
        state = compiled.circuit.final_state_vector()
        noise = DeviceNoiseModel(device.calibration)
        before, after = (
            1 - np.vdot(state, cirq.final_density_matrix(each.circuit, noise=noise) @ state).real
            for each in (compiled, decoupled)
        )
        assert after < 0.9 * before


@pytest.mark.parametrize("one_qubit", ["rz_sx", "prx"])
def test_barriers_enclose_the_echo_pulses(one_qubit):
    device = replace_calibration(build_line_device(one_qubit, "cz"), {"t2_ramsey_ns": 5e3})
    source, angles = build_source(HADAMARD, device)
    template = transform_template(source, TWIRLING._replace(is_decoupled=True))
    native = build_native_circuit(template)
    values = template.expand_angles(angles)[0, :1]
    assert len(native.barrier_indices) >= 2
    for circuit in (
        convert_to_qiskit(native),
        qiskit.qasm3.loads(build_qasm_template(native, "qasm3")),
    ):
        assert circuit.count_ops()["barrier"] == len(native.barrier_indices)
    inputs = tuple(native.compute_inputs(values)[0].tolist())
    assert "barrier" not in build_qasm_format(native, "qasm2") + build_qasm_format(native, "qasm3")
    text = build_qasm_format(native, "braket") % inputs
    assert ("barrier" in text) == (one_qubit == "prx")
    outcomes = StateVectorSimulator().run(Program(source=text), shots=2000).measurements
    expected = compute_probabilities(source, angles[0])[1 ^ template.readout_flips[0, 0]]
    assert np.mean(np.array(outcomes, dtype=int)) == pytest.approx(expected, abs=0.06)
