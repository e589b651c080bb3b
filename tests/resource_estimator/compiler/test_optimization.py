import attrs
import cirq
import numpy as np
import pytest

from resource_estimator import CompileFor, compile_for, load_device
from resource_estimator.compiler.synthesis import two_qubit
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate
from tests.helpers.compiler import QUBITS, VALUES, A, B, C, S, T, assert_equivalent

AB, BA, AC, CB = cirq.CNOT(A, B), cirq.CNOT(B, A), cirq.CNOT(A, C), cirq.CNOT(C, B)
# Few distinct gates, most of them controlled, so that random circuits have much to cancel.
GATES = [
    *(cirq.H, cirq.X, cirq.T, cirq.rx(0.3), cirq.rz(S), cirq.rx(T)),
    *(cirq.CNOT, cirq.CNOT, cirq.CNOT, cirq.CZ, cirq.CZ, cirq.CZ**0.3, cirq.XX**0.2, cirq.ZZ**S),
    *(cirq.SWAP, cirq.ISWAP, cirq.CCX, cirq.CSWAP),
]


def build_random_circuit(seed):
    rng = np.random.default_rng(seed)
    circuit = cirq.Circuit(cirq.I.on_each(QUBITS[:4]))
    for gate in (GATES[index] for index in rng.integers(len(GATES), size=14)):
        op = gate.on(*(QUBITS[i] for i in rng.permutation(4)[: gate.num_qubits()]))
        circuit.append(op.with_tags("tag") if rng.random() < 0.3 else op)
    return circuit


def build_device(seed):
    gates = NativeGates([*OneQubitGates][seed % 6], [*TwoQubitGate][seed % 7])
    return attrs.evolve(load_device(["full:4", "full:4", "line:4"][seed % 3]), gates=gates)


@pytest.mark.parametrize("seed", range(14))
def test_random_circuit_is_equivalent_and_no_longer(seed):
    device, circuit = build_device(seed), build_random_circuit(seed)
    compiled = compile_for(device, circuit, optimize=True, keep_qubits=seed % 2 == 1)
    assert_equivalent(circuit, compiled)
    default = compile_for(device, circuit, keep_qubits=seed % 2 == 1)
    assert compiled.resources.two_qubit_gates <= default.resources.two_qubit_gates


def compute_distribution(circuit):
    """Returns the probabilities of the bits of the key "m"."""
    [measurement] = circuit[-1]
    order = [*measurement.qubits, *sorted(circuit.all_qubits() - set(measurement.qubits))]
    state = cirq.resolve_parameters(circuit[:-1], VALUES).unitary(order)[:, 0]
    return (np.abs(state) ** 2).reshape(2 ** len(measurement.qubits), -1).sum(axis=1)


@pytest.mark.parametrize("seed", range(14, 22))
def test_random_measured_circuit_has_the_same_distribution(seed):
    prefix = cirq.Circuit(cirq.ry(0.5 + qubit.x)(qubit) for qubit in QUBITS[:4])
    measurement = cirq.measure(QUBITS[seed % 2 : 4][::-1], key="m")
    circuit = prefix + build_random_circuit(seed) + cirq.Circuit(measurement)
    compiled = compile_for(build_device(seed), circuit, optimize=True)
    actual, expected = compute_distribution(compiled.circuit), compute_distribution(circuit)
    np.testing.assert_allclose(actual, expected, atol=1e-11)


@pytest.mark.parametrize(
    ("ops", "gate_count"),
    [
        pytest.param([AB, CB, cirq.T(A), CB, AB], 0, id="nested inverses"),
        pytest.param([AB, AC, CB, AB], 2, id="commuting gates between"),
        pytest.param([AB, cirq.rz(S)(A), cirq.rx(T)(B), AB], 0, id="commuting symbols between"),
        pytest.param([AB, cirq.rz(S)(B), AB], 2, id="other symbol between"),
        pytest.param([AB, cirq.wait(A, nanos=10), AB], 2, id="wait between"),
        pytest.param([AB, cirq.rz(1e-9)(B), AB], 2, id="tiny angle between"),
        pytest.param([AB.with_tags("tag"), AB], 0, id="tags"),
        pytest.param([cirq.CZ(A, B) ** 0.3, AC, cirq.CZ(B, A) ** 0.7], 2, id="phases add"),
        pytest.param(
            [(AB, cirq.rx(i)(A), cirq.T(A), cirq.ry(i)(B)) for i in range(1, 9)], 3, id="long block"
        ),
        pytest.param([AB, BA, AB, AC], 1, id="swap of CNOTs"),
        pytest.param([cirq.SWAP(A, B), cirq.T(A), cirq.SWAP(A, C), AB], 1, id="cycle of swaps"),
    ],
)
def test_gate_count(ops, gate_count):
    circuit = cirq.Circuit(ops, cirq.H(A), cirq.H(B))
    compiled = compile_for(None, circuit, optimize=True)
    assert (compiled.resources.two_qubit_gates, compiled.resources.cnots) == (gate_count,) * 2
    assert_equivalent(circuit, compiled)


@pytest.mark.parametrize(("measured_qubits", "gate_count"), [((A, B), 1), ((A, C), 3)])
def test_phase_is_omitted_only_if_both_qubits_are_measured(measured_qubits, gate_count):
    ops = [cirq.CZ(A, B) ** 0.3, cirq.X(B), AC, cirq.measure(measured_qubits)]
    assert compile_for(None, cirq.Circuit(ops), optimize=True).resources.cnots == gate_count


def test_swap_network_on_a_line_is_not_routed_again():
    ops = [cirq.ISWAP(*QUBITS[i : i + 2]) for i in (0, 2, 1, 0, 2, 1)]
    assert compile_for("line:4", cirq.Circuit(ops), optimize=True).resources.two_qubit_gates <= 12


def test_transformer_optimizes_only_on_request():
    device, circuit = load_device("line:2"), cirq.Circuit(AB, AB)
    assert CompileFor(device, optimize=True)(circuit) == cirq.Circuit()
    assert sum(op.gate == cirq.CZ for op in CompileFor(device)(circuit).all_operations()) == 2


@pytest.mark.parametrize(
    ("interaction", "cnot_count"),
    [
        ((0, 0, 0), 0),
        ((np.pi / 4, 0, 0), 1),
        ((0.3, 0, 0), 2),
        ((np.pi / 4, np.pi / 4, 0), 2),
        ((np.pi / 8, np.pi / 8, 0), 2),
        ((0.5, 0.2, -0.1), 3),
        ((np.pi / 4, np.pi / 4, np.pi / 4), 3),
    ],
)
def test_synthesis_reaches_the_minimal_count(interaction, cnot_count):
    for seed in range(3):
        gates = [cirq.testing.random_unitary(2, random_state=4 * seed + i) for i in range(4)]
        kak = cirq.KakDecomposition(
            interaction_coefficients=interaction,
            single_qubit_operations_before=tuple(gates[:2]),
            single_qubit_operations_after=tuple(gates[2:]),
        )
        unitary = two_qubit.serialize_unitary(cirq.unitary(kak))
        assert two_qubit.count_entanglers(unitary, TwoQubitGate.CZ) == cnot_count
        assert len(two_qubit.synthesize_unitary(unitary, TwoQubitGate.CZ)) == cnot_count + 1


@pytest.mark.parametrize("optimize", [False, True])
def test_nonlinear_angles_cancel_to_a_constant_gate(optimize):
    circuit = cirq.Circuit(cirq.X(A) ** (S * T), cirq.X(A) ** (0.5 - S * T))
    [op] = compile_for(None, circuit, optimize=optimize).circuit.all_operations()
    assert cirq.equal_up_to_global_phase(cirq.unitary(op), cirq.unitary(cirq.X**0.5))


def test_cnots_are_counted_after_cancellation_even_if_the_unmerged_route_wins():
    cz, d = cirq.CZ(A, C), QUBITS[3]
    ops = AC, cirq.CZ(A, B), cirq.CNOT(C, d), cirq.CZ(B, C), cirq.CZ(C, A), cirq.CNOT(d, A)
    circuit = cirq.Circuit(ops, cz, cirq.CZ(C, A))
    routed, unrouted = (compile_for(each, circuit, optimize=True) for each in ("line:4", None))
    assert routed.resources.cnots == unrouted.resources.two_qubit_gates == 5
