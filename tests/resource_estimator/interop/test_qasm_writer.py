"""OpenQASM programs, parsed by Qiskit and compared with the compiled circuit."""

import collections
import re

import numpy as np
import pytest
import qiskit.qasm2
import qiskit.qasm3
from qiskit.quantum_info import Statevector

from qkan_cirq import Network, Scheme, export_circuits
from qkan_cirq.execution.planning import plan_layers
from resource_estimator.devices.registry import load_device
from resource_estimator.interop.qasm_writer import ANGLE_FORMAT
from tests.helpers.export import NATIVE_GATE_NAMES, ONE_NODE, ROW, build_line_device


def compute_exact_probabilities(circuit):
    """Of the classical bits, with bit 0 as the most significant, on the used qubits alone."""
    used = list(dict.fromkeys(qubit for op in circuit.data for qubit in op.qubits))
    compact, measured = qiskit.QuantumCircuit(len(used)), {}
    for op in circuit.data:
        if op.name == "measure":
            measured[circuit.find_bit(op.clbits[0]).index] = used.index(op.qubits[0])
        else:
            compact.append(op.operation, [used.index(qubit) for qubit in op.qubits])
    return Statevector(compact).probabilities(
        [measured[bit] for bit in sorted(measured, reverse=True)]
    )


@pytest.mark.parametrize(
    ("device", "readout", "names"),
    [
        (None, "hadamard", {"rz", "ry", "u3", "cz"}),
        ("willow", "swap", {"rz", "u3", "cz"}),
        ("ibm_sherbrooke", "hadamard", NATIVE_GATE_NAMES["rz_sx", "ecr"]),
        *((gates, "overlap", names) for gates, names in NATIVE_GATE_NAMES.items()),
    ],
    ids=lambda value: "names" if isinstance(value, set) else str(value),
)
def test_programs_equal_the_compiled_circuit(tmp_path, device, readout, names):
    target = build_line_device(*device) if isinstance(device, tuple) else load_device(device)
    scheme = Scheme(readout=readout)
    (plan,) = plan_layers(ONE_NODE.shape, ONE_NODE.degree, scheme, target)
    (job,) = plan.jobs(plan.encoding.terms(ONE_NODE.coefficients[0], np.array(ROW)))
    bound, resources = job.template.bind(job.angles[0]), job.template.resources
    measured = sorted(bound[-1].qubits, key=target.indices.get)
    state = bound[:-1].final_state_vector(
        qubit_order=[*measured, *sorted(bound.all_qubits() - set(measured))], dtype=np.complex128
    )
    expected = (np.abs(state) ** 2).reshape(2 ** len(measured), -1).sum(axis=1)

    for dialect, load in [("qasm2", qiskit.qasm2.load), ("qasm3", qiskit.qasm3.load)]:
        directory = tmp_path / dialect
        status = export_circuits(
            ONE_NODE, ROW, directory, dialect=dialect, device=target, scheme=scheme
        )
        circuit = load(directory / status.pending[0].file)
        sizes = collections.Counter(len(op.qubits) for op in circuit.data if op.name != "measure")
        used = {circuit.find_bit(qubit).index for op in circuit.data for qubit in op.qubits}
        assert sizes == {1: resources.one_qubit_gates, 2: resources.two_qubit_gates}
        assert circuit.depth() == resources.depth
        assert used == {target.indices[qubit] for qubit in bound.all_qubits()}
        assert set(circuit.count_ops()) <= names | {"measure"}
        assert compute_exact_probabilities(circuit) == pytest.approx(expected, abs=1e-12)


def test_tiny_angle_keeps_its_digits_and_decimal_point(tmp_path):
    network = Network([[[[1.0, 5e-11]]]])
    (circuit,) = export_circuits(
        network,
        [[1.0]],
        tmp_path,
        scheme=Scheme(readout="overlap"),
        device=build_line_device("rz_sx", "cz"),
    ).pending
    text = (tmp_path / circuit.file).read_text()
    assert all("." in literal for literal in re.findall(r"rz\((.*)\)", text))
    zero, _ = compute_exact_probabilities(qiskit.qasm2.loads(text, strict=True))
    assert zero - 0.5 == pytest.approx(5e-11, rel=1e-4)
    assert qiskit.qasm2.loads(
        f"OPENQASM 2.0; qreg q[1]; U({ANGLE_FORMAT % 1e-10},0,0) q;", strict=True
    )
