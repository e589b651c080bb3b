import cirq
import numpy as np
import pytest
import qiskit.qasm2
import qiskit.quantum_info
from qiskit_ibm_runtime import fake_provider

from resource_estimator.gates import (
    ECR,
    ONE_QUBIT_TABLE,
    TWO_QUBIT_TABLE,
    NativeGates,
    OneQubitGates,
)
from tests.helpers.compiler import A, S, T, U

QASM_CALLS = {
    "sx": ((), cirq.X**0.5),
    "prx": ((0.3, 0.8), cirq.PhasedXPowGate(exponent=0.3, phase_exponent=0.8)),
    "gpi": ((0.8,), cirq.PhasedXPowGate(exponent=1, phase_exponent=0.8)),
    "gpi2": ((0.8,), cirq.PhasedXPowGate(exponent=0.5, phase_exponent=0.8)),
} | {name: (row.qasm_half_turns, row.cirq_gate) for name, row in TWO_QUBIT_TABLE.items()}


def test_ecr_matches_qiskit():
    gate = fake_provider.FakeSherbrooke().target.operation_from_name("ecr")
    swap = cirq.unitary(cirq.SWAP)
    np.testing.assert_allclose(cirq.unitary(ECR), swap @ gate.to_matrix() @ swap, atol=1e-15)


@pytest.mark.parametrize("name", QASM_CALLS)
def test_qasm_definition_matches_cirq_gate(name):
    half_turns, gate = QASM_CALLS[name]
    definition = (ONE_QUBIT_TABLE | TWO_QUBIT_TABLE)[name].qasm_definition
    arguments = ",".join(f"{angle}*pi" for angle in half_turns)
    qubits = ",".join(f"q[{index}]" for index in range(gate.num_qubits()))
    header = 'OPENQASM 2.0; include "qelib1.inc";' + (f"gate {definition}" if definition else "")
    circuit = qiskit.qasm2.loads(
        f"{header} qreg q[{gate.num_qubits()}]; {name}({arguments}) {qubits};"
    )
    actual = qiskit.quantum_info.Operator(circuit).reverse_qargs().data
    cirq.testing.assert_allclose_up_to_global_phase(actual, cirq.unitary(gate), atol=1e-14)


@pytest.mark.parametrize(
    ("gate", "expected_sets"),
    [
        (cirq.rz(S), {"any", "phased_xz", "rz_sx", "rz_rx"}),
        (cirq.X**0.5, {"any", "rz_sx", "rz_rx"}),
        (cirq.X**-0.5, {"any", "rz_rx"}),
        (cirq.X**S, {"any"}),
        (cirq.H, {"any"}),
        (cirq.PhasedXPowGate(exponent=0.5, phase_exponent=S), {"any", "prx", "gpi"}),
        (cirq.PhasedXPowGate(exponent=0.3, phase_exponent=S), {"any", "prx"}),
        (
            cirq.PhasedXZGate(x_exponent=S, z_exponent=T, axis_phase_exponent=U),
            {"any", "phased_xz"},
        ),
        (cirq.depolarize(0.1), set()),
    ],
    ids=lambda value: str(value) if isinstance(value, cirq.Gate) else "",
)
def test_gate_set_membership(gate, expected_sets):
    native_gates = map(NativeGates, OneQubitGates)
    assert {
        gates.one_qubit for gates in native_gates if gates.supports_operation(gate(A))
    } == expected_sets
