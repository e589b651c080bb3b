"""Exported programs, run by the parsers and simulators of other frameworks."""

import collections
import csv
import json
import re

import cirq
import numpy as np
import pennylane as qml
import pytest
import pytket.qasm
import qiskit.qasm2
import qiskit.qasm3
from braket.default_simulator import StateVectorSimulator
from braket.ir.openqasm import Program
from cirq.contrib.qasm_import import circuit_from_qasm
from pytket.backends.backendresult import BackendResult
from pytket.utils.outcomearray import OutcomeArray
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.utils.utils import is_isa_circuit
from scipy.linalg import hadamard

from qkan_cirq import Network, Scheme, decode_counts, export_circuits
from tests.helpers.export import NATIVE_GATE_NAMES, NETWORK, ONE_NODE, ROW, build_line_device

SHOTS = 20_000


def run_aer(circuit, shots):
    custom = ["prx", "gpi", "gpi2", "iswap", "sqrt_iswap", "zz", "ms"]
    job = AerSimulator().run(circuit.decompose(custom), shots=shots, seed_simulator=1)
    return job.result().get_counts()


def run_qiskit2(text, shots):
    return run_aer(qiskit.qasm2.loads(text, strict=True), shots)


def run_qiskit3(text, shots, **inputs):
    return run_aer(qiskit.qasm3.loads(text).assign_parameters(inputs), shots)


def run_braket(text, shots, **inputs):
    np.random.seed(1)  # noqa: NPY002 - the simulator takes no seed
    result = StateVectorSimulator().run_openqasm(Program(source=text, inputs=inputs), shots=shots)
    return collections.Counter("".join(map(str, shot)) for shot in result.measurements)


def run_pennylane(text, shots, **inputs):
    @qml.qnode(qml.device("default.qubit", seed=1), shots=shots, mcm_method="deferred")
    def circuit():
        return qml.counts(list(qml.from_qasm3(text)(**inputs)))

    return circuit()


def run_cirq(text, shots, **inputs):
    result = cirq.Simulator(seed=1).run(circuit_from_qasm(text), inputs, repetitions=shots)
    keys = [f"c_{bit}" for bit in range(len(result.measurements))]
    return collections.Counter(
        map(tuple, np.hstack([result.measurements[k] for k in keys]).tolist())
    )


def run_cirq_json(text, shots, **inputs):
    result = cirq.Simulator(seed=1).run(cirq.read_json(json_text=text), inputs, repetitions=shots)
    return result.histogram(key="c")


def run_pytket(text, shots):
    """pytket ships no sampler, so shots are samples from the state that it computes."""
    circuit = pytket.qasm.circuit_from_qasm_str(text)
    circuit.remove_blank_wires()
    measured = {bit: qubit for qubit, bit in circuit.qubit_to_bit_map.items()}
    unitary = pytket.Circuit()
    for qubit in circuit.qubits:
        unitary.add_qubit(qubit)
    for command in circuit:
        if command.op.type != pytket.OpType.Measure:
            unitary.add_gate(command.op, command.args)
    probabilities = np.abs(unitary.get_statevector()) ** 2
    samples = np.random.default_rng(1).choice(
        len(probabilities), shots, p=probabilities / probabilities.sum()
    )
    qubits = np.transpose(np.unravel_index(samples, (2,) * unitary.n_qubits))
    bits = qubits[:, [unitary.qubits.index(measured[bit]) for bit in circuit.bits]]
    return BackendResult(shots=OutcomeArray.from_readouts(bits)).get_counts()


# Name: the dialect, how to run a file, and whose bit order the counts have.
FRAMEWORKS = {
    "qiskit2": ("qasm2", run_qiskit2, "qiskit"),
    "qiskit3": ("qasm3", run_qiskit3, "qiskit"),
    "braket": ("braket", run_braket, "braket"),
    "pennylane": ("pennylane", run_pennylane, "pennylane"),
    "cirq2": ("qasm2", run_cirq, "cirq"),
    "cirq3": ("qasm3", run_cirq, "cirq"),
    "cirq-json": ("cirq", run_cirq_json, "cirq"),
    "pytket": ("qasm2", run_pytket, "pytket"),
}


def sample_counts(directory, circuit, run, shots):
    inputs = {}
    if circuit.values:
        with (directory / circuit.values).open() as table:
            (row,) = (row for row in csv.DictReader(table) if row.pop("id") == circuit.id)
        inputs = {name: float(value) for name, value in row.items()}
    return run((directory / circuit.file).read_text(), shots, **inputs)


def run_round_trip(directory, framework, network=NETWORK, shots=SHOTS, **options):
    dialect, run, order = FRAMEWORKS[framework]
    status = export_circuits(network, ROW, directory, dialect=dialect, **options)
    for _ in network.coefficients:
        assert status.result is None
        counts = {c.id: sample_counts(directory, c, run, shots) for c in status.pending}
        status = decode_counts(directory, counts, counts_from=order)
    assert not status.pending
    return status.result


def assert_matches_ideal(result):
    # The bound on stderr keeps a huge error bar from passing for agreement.
    assert np.all(result.stderr < 0.05)
    assert np.all(np.abs(result.predictions - result.ideal) < 4.5 * result.stderr)


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize(
    "scheme",
    [
        Scheme(),
        Scheme(readout="offset", pack=2),
        Scheme(readout="overlap"),
        Scheme(readout="swap"),
        Scheme(strategy="sequential", pack=3),
    ],
    ids=lambda scheme: f"{scheme.strategy}-{scheme.readout}-{scheme.pack}",
)
def test_two_layer_round_trip(tmp_path, framework, scheme):
    assert_matches_ideal(run_round_trip(tmp_path, framework, scheme=scheme))


@pytest.mark.parametrize("framework", ["qiskit3", "braket", "pennylane", "cirq3"])
def test_parameterized_round_trip(tmp_path, framework):
    assert_matches_ideal(
        run_round_trip(tmp_path, framework, parameterized=True, device="willow", scheme=Scheme())
    )
    assert len(list(tmp_path.glob("layer0/*"))) == 2


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("gates", NATIVE_GATE_NAMES, ids="-".join)
def test_each_framework_runs_each_native_gate_set(tmp_path, framework, gates):
    """The full distribution is compared, with the Walsh transform that the circuit computes."""
    dialect, run, order = FRAMEWORKS[framework]
    scheme = Scheme(readout="overlap")
    (circuit,) = export_circuits(
        ONE_NODE, ROW, tmp_path, dialect=dialect, device=build_line_device(*gates), scheme=scheme
    ).pending
    counts = sample_counts(tmp_path, circuit, run, 4000)
    decode_counts(tmp_path, {circuit.id: counts}, counts_from=order)

    stored = json.loads((tmp_path / "received/part-0001.json").read_text())["counts"][circuit.id]
    layout = json.loads((tmp_path / "manifest.json").read_text())["layouts"][circuit.layout]
    observed = np.zeros(8)
    for bits, count in re.findall(r"(\d+):(\d+)", stored):
        observed[int("".join(bits[bit] for bit in layout["bits"][0]), 2)] = int(count) / 4000
    state = (ONE_NODE.coefficients[0][0] * np.polynomial.chebyshev.chebvander(ROW[0], 3)).ravel()
    assert layout["qubits"] == [2, 9, 11]
    assert observed == pytest.approx((hadamard(8) @ state) ** 2 / (8 * state @ state), abs=0.035)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["torino", "sherbrooke"])
def test_ibm_programs_run_untranspiled_on_aer(tmp_path, name):
    backend = getattr(fake_provider, f"Fake{name.title()}")()
    simulator = AerSimulator.from_backend(backend, method="density_matrix", seed_simulator=1)
    network = Network.random([2, 1, 1], 2, bound=0.7, seed=4)
    status = export_circuits(
        network, ROW, tmp_path, device=f"ibm_{name}", scheme=Scheme(), all_layers=True
    )
    circuits = [qiskit.qasm2.load(tmp_path / circuit.file) for circuit in status.pending]
    assert [is_isa_circuit(circuit, backend.target) for circuit in circuits] == ["", ""]
    counts = simulator.run(circuits, shots=SHOTS).result().get_counts()
    ids = [circuit.id for circuit in status.pending]
    result = decode_counts(
        tmp_path, dict(zip(ids, counts, strict=True)), counts_from="qiskit"
    ).result
    assert result.predictions == pytest.approx(result.ideal, abs=0.1)
