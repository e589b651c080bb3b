"""Equivalence of compiled circuits to their inputs, and validation by the vendors' own tools."""

import itertools

import attrs
import cirq
import cirq_google
import numpy as np
import pytest
import scipy.linalg
import sympy
from qiskit_ibm_runtime import fake_provider

from resource_estimator import (
    CompileFor,
    compile_for,
    load_device,
)
from resource_estimator.gates import (
    ECR,
    NativeGates,
    OneQubitGates,
    TwoQubitGate,
)
from tests.helpers.compiler import LINE, SWAP_TEST, S, T, U, assert_equivalent, build_registers

GATE_SETS = list(itertools.starmap(NativeGates, itertools.product(OneQubitGates, TwoQubitGate)))
GATES = [
    *(cirq.H, cirq.X, cirq.Y, cirq.Z, cirq.S, cirq.T, cirq.X**0.5, cirq.Y**-0.5, cirq.I),
    *(cirq.ry(0.3), cirq.rx(1e-10), cirq.ry(S), cirq.ry(-S), cirq.rz(T), cirq.rx(2 * U - S + 1)),
    cirq.Z ** sympy.sin(S * T),
    cirq.H**U,
    cirq.PhasedXZGate(x_exponent=S, z_exponent=T, axis_phase_exponent=U),
    cirq.PhasedXPowGate(phase_exponent=T, exponent=0.5),
    *(cirq.CNOT, cirq.CNOT, cirq.CZ, cirq.SWAP, cirq.ISWAP, cirq.SQRT_ISWAP, cirq.SQRT_ISWAP_INV),
    *(cirq.givens(np.pi / 4), cirq.CZ**0.3, cirq.CZ**1e-7, cirq.CZ**S, cirq.CNOT**T, cirq.ZZ**U),
    *(cirq.givens(S), cirq.FSimGate(S, T), cirq.ry(T).controlled(), cirq.SWAP**U),
    cirq.PhasedISwapPowGate(phase_exponent=0.123, exponent=0.5),
    cirq.MatrixGate(cirq.testing.random_unitary(4, random_state=1)),
    *(cirq.CSWAP, cirq.CCX, cirq.CCZ**S, cirq.QuantumFourierTransformGate(3)),
    cirq.X.controlled(2, control_values=[0, 1]),
    cirq.rx(U).controlled(2, control_values=[0, 1]),
    (cirq.Y**S).controlled(2),
]


def build_random_circuit(seed, qubit_count, gate_count):
    rng = np.random.default_rng(seed)
    qubits = cirq.NamedQubit.range(qubit_count, prefix="v")
    circuit = cirq.Circuit(cirq.H.on_each(qubits))
    for index in rng.integers(len(GATES), size=gate_count):
        gate = GATES[index]
        circuit.append(
            gate.on(*(qubits[i] for i in rng.permutation(qubit_count)[: gate.num_qubits()]))
        )
    return circuit


@pytest.mark.parametrize("gates", GATE_SETS, ids=lambda g: f"{g.one_qubit}-{g.two_qubit}")
@pytest.mark.slow
def test_random_circuit_is_equivalent_in_each_gate_set(gates):
    seed = GATE_SETS.index(gates)
    device = attrs.evolve(load_device(["line:5", "grid:2x3", "full:4"][seed % 3]), gates=gates)
    circuit = build_random_circuit(seed, qubit_count=4, gate_count=14)
    assert_equivalent(circuit, compile_for(device, circuit))


@pytest.mark.parametrize("gate", GATES, ids=str)
def test_single_gate_is_equivalent(gate):
    circuit = cirq.Circuit(gate.on(*cirq.LineQubit.range(gate.num_qubits())))
    assert_equivalent(circuit, compile_for(load_device(None), circuit), atol=1e-13)


@pytest.mark.parametrize("one_qubit", OneQubitGates)
@pytest.mark.slow
def test_one_qubit_runs_are_equivalent(one_qubit):
    device = attrs.evolve(load_device("full:1"), gates=NativeGates(one_qubit))
    rng = np.random.default_rng(5)
    gates = [gate for gate in GATES if gate.num_qubits() == 1]
    for gate_count in [1, 2, 3, 4, 5, 8] * 5:
        indices = rng.integers(len(gates), size=gate_count)
        circuit = cirq.Circuit(gates[index].on(cirq.q("v")) for index in indices)
        assert_equivalent(circuit, compile_for(device, circuit), atol=1e-13)


@pytest.mark.parametrize("name", ["willow", "weber", "heavy-hex:30"])
def test_routed_circuit_is_equivalent(name):
    circuit = build_random_circuit(seed=len(name), qubit_count=6, gate_count=25)
    compiled = compile_for(load_device(name), circuit)
    assert compiled.swaps > 0
    assert compiled.resources.qubits == 6
    assert_equivalent(circuit, compiled)


@pytest.mark.parametrize("special", [cirq.CZ, cirq.SWAP, cirq.ISWAP, cirq.SQRT_ISWAP])
@pytest.mark.parametrize("distance", [1e-12, 1e-10, 1e-8])
def test_perturbed_special_gates_are_equivalent(special, distance):
    for seed in range(3):
        perturbation = cirq.testing.random_density_matrix(4, random_state=seed)
        gate = cirq.MatrixGate(
            cirq.unitary(special) @ scipy.linalg.expm(10j * distance * perturbation)
        )
        circuit = cirq.Circuit(gate.on(*cirq.LineQubit.range(2)))
        assert_equivalent(circuit, compile_for(load_device("weber"), circuit), atol=1e-8)


@pytest.mark.parametrize("qubit_count", [3, 4])
def test_matrix_gates_are_equivalent(qubit_count):
    gate = cirq.MatrixGate(cirq.testing.random_unitary(2**qubit_count, random_state=qubit_count))
    circuit = cirq.Circuit(gate.on(*cirq.LineQubit.range(qubit_count)))
    assert_equivalent(circuit, compile_for(load_device(None), circuit), atol=1e-7)


@pytest.mark.parametrize("one_qubit", OneQubitGates)
def test_routing_preserves_measurement_keys_and_qubit_order(one_qubit):
    a, b, c, d = cirq.LineQubit.range(4)
    inner = cirq.FrozenCircuit(cirq.CSWAP(a, d, b), cirq.measure(d, a, b, key="three"))
    circuit = cirq.Circuit(
        [cirq.X(a), cirq.X(b), cirq.CNOT(a, c), cirq.CNOT(b, c), cirq.T(d)],
        cirq.measure(c, key="early", invert_mask=(True,)),
        cirq.CircuitOperation(inner),
    )
    device = attrs.evolve(load_device("line:4"), gates=NativeGates(one_qubit))
    compiled = compile_for(device, circuit)
    assert compiled.swaps > 0
    assert not cirq.is_measurement(compiled.circuit[:-1])
    bits = cirq.Simulator(seed=0).run(compiled.circuit, repetitions=20).measurements
    assert bits["three"].tolist() == [[1, 1, 0]] * 20
    assert bits["early"].tolist() == [[1]] * 20


def test_transformer_matches_compile_for_and_does_not_mutate_input():
    device, circuit = load_device("line:4"), build_random_circuit(1, qubit_count=4, gate_count=10)
    original = circuit.copy()
    logger = cirq.TransformerLogger()
    result = CompileFor(device)(circuit, context=cirq.TransformerContext(logger=logger))
    assert result == compile_for(device, circuit).circuit.unfreeze()
    assert circuit == original
    with pytest.raises(ValueError, match="tags_to_ignore"):
        CompileFor(device)(circuit, context=cirq.TransformerContext(tags_to_ignore=("keep",)))


def test_empty_circuit_uses_no_resources():
    result = compile_for(load_device("willow"), cirq.Circuit())
    assert (len(result.circuit), result.resources.qubits, result.resources.fidelity) == (0, 0, 1)


@pytest.mark.parametrize(
    ("name", "processor"), [("willow", "willow_pink"), ("weber", "weber"), ("rainbow", "rainbow")]
)
def test_output_passes_google_device_validation(name, processor):
    result = compile_for(load_device(name), build_registers(SWAP_TEST[:1] + LINE))
    vendor = cirq_google.engine.create_device_from_processor_id(processor)
    vendor.validate_circuit(result.circuit)
    values = dict.fromkeys(cirq.parameter_names(result.circuit), 0.4)
    vendor.validate_circuit(cirq.resolve_parameters(result.circuit, values))


@pytest.mark.parametrize(
    ("name", "backend"),
    [("torino", "FakeTorino"), ("sherbrooke", "FakeSherbrooke"), ("guadalupe", "FakeGuadalupeV2")],
)
def test_output_is_supported_by_ibm_target(name, backend):
    device, target = load_device(f"ibm_{name}"), getattr(fake_provider, backend)().target
    names = {cirq.X: "x", cirq.X**0.5: "sx", cirq.CZ: "cz", cirq.CNOT: "cx", ECR: "ecr"}
    for op in (
        compile_for(device, build_registers(SWAP_TEST[:1] + LINE)).circuit[:-1].all_operations()
    ):
        instruction = "rz" if isinstance(op.gate, cirq.Rz) else names[op.gate]
        indices = tuple(device.indices[qubit] for qubit in op.qubits)
        assert target.instruction_supported(instruction, indices)
        assert target[instruction][indices].error < 1
