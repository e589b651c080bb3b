import attrs
import cirq
import numpy as np
import pytest
import qiskit.qasm2
from qiskit.quantum_info import Statevector

import qkan_cirq
from noise_models import WholeRegisterDepolarizing
from qkan_cirq.experiments.paper.protocol import GRADIENT_METHODS, BatchTrainer, Model
from qkan_cirq.experiments.paper.sampling import MERGED_SCHEME, ORIGINAL_SCHEME, ClosedFormSampler
from qkan_cirq.experiments.tasks import CONFIGURATIONS, Configuration, sample_regression_task
from resource_estimator import load_device

both_schemes = pytest.mark.parametrize(
    "scheme", [ORIGINAL_SCHEME, MERGED_SCHEME], ids=["original", "merged"]
)


def build_sampler(scheme, p=0.0, rng=None, shots=1000):
    return ClosedFormSampler(scheme == MERGED_SCHEME, shots, WholeRegisterDepolarizing(p), rng)


class RecordingGenerator:
    """A random generator that records its binomial samples."""

    def __init__(self):
        self.rng, self.samples = np.random.default_rng(0), []

    def binomial(self, shots, probabilities):
        self.samples.append(self.rng.binomial(shots, probabilities))
        return self.samples[-1]


def sample_layer(configuration, row_count):
    rng, (width, degree) = np.random.default_rng(1), configuration
    return rng.uniform(-1, 1, (width, width, degree + 1)), rng.uniform(-1, 1, (row_count, width))


@both_schemes
@pytest.mark.parametrize("configuration", CONFIGURATIONS, ids=str)
def test_probabilities_match_exported_circuits(configuration, scheme, tmp_path):
    coefficients, inputs = sample_layer(configuration, row_count=3)
    network = qkan_cirq.Network([coefficients])
    pending = qkan_cirq.export_circuits(network, inputs, tmp_path, scheme=scheme).pending
    simulated = []
    for entry in pending:
        circuit = qiskit.qasm2.load(tmp_path / entry.file)
        measured = [circuit.find_bit(op.qubits[0]).index for op in circuit if op.name == "measure"]
        state = Statevector(circuit.remove_final_measurements(inplace=False))
        simulated.append(state.probabilities(measured)[0])
    probabilities, factors = build_sampler(scheme).compute_terms(coefficients, inputs)
    assert probabilities.T.ravel() == pytest.approx(simulated, abs=1e-10)
    assert factors.T.ravel() == pytest.approx([entry.factors[0] for entry in pending])


@both_schemes
def test_sums_match_decode_counts(scheme, tmp_path):
    coefficients, inputs = sample_layer(Configuration(3, 4), row_count=20)
    recorder = RecordingGenerator()
    sums, _ = build_sampler(scheme, rng=recorder, shots=50).sample_sums(0, coefficients, inputs)
    network = qkan_cirq.Network([coefficients])
    pending = qkan_cirq.export_circuits(network, inputs, tmp_path, scheme=scheme).pending
    counts = {
        entry.id: {0: zero_count, 1: 50 - zero_count}
        for entry, zero_count in zip(pending, recorder.samples[0].T.ravel().tolist(), strict=True)
    }
    status = qkan_cirq.decode_counts(tmp_path, counts, counts_from="qiskit")
    assert sums == pytest.approx(status.result.predictions)


@both_schemes
def test_depolarizing_equals_a_density_matrix_simulation(scheme):
    coefficients, inputs = sample_layer(Configuration(2, 2), row_count=1)
    plan = qkan_cirq.plan_layers([2, 2], 2, scheme, load_device())[0]
    terms, noise = plan.encoding.terms(coefficients, inputs), WholeRegisterDepolarizing(0.2)
    if scheme == MERGED_SCHEME:
        qubits, state = cirq.LineQubit.range(3), terms.b[0]
        circuit = cirq.Circuit(noise.on(*qubits), cirq.H.on_each(qubits))
    else:
        ancilla, a0, a1, b0, b1 = cirq.LineQubit.range(5)
        state = np.kron([1, 0], np.kron(terms.a[0], terms.b[0]))
        swaps = cirq.CSWAP(ancilla, a0, b0), cirq.CSWAP(ancilla, a1, b1)
        circuit = cirq.Circuit(
            noise.on(a0, a1), noise.on(b0, b1), cirq.H(ancilla), swaps, cirq.H(ancilla)
        )
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    rho = simulator.simulate(circuit, initial_state=state.astype(complex)).final_density_matrix
    expected = np.diag(rho).real[: 1 if scheme == MERGED_SCHEME else 16].sum()
    assert build_sampler(scheme, 0.2).compute_terms(coefficients, inputs)[0].flat[
        0
    ] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scheme", "executions_per_step"), [(ORIGINAL_SCHEME, 146_400), (MERGED_SCHEME, 36_600)]
)
def test_central_differences_resample_every_execution(scheme, executions_per_step):
    inputs, targets = sample_regression_task(4)
    trainer, recorder = (
        BatchTrainer(Configuration(4, 5), inputs, targets[:, None]),
        RecordingGenerator(),
    )
    objective = attrs.evolve(
        trainer.exact_objective, measure=build_sampler(scheme, rng=recorder).sample_sums
    )
    start = trainer.initialize_parameters(Model.ORIGINAL, [(0,), (1,)])
    GRADIENT_METHODS["central"](objective, start, trainer.inputs, trainer.targets)
    assert sum(sample.size for sample in recorder.samples) == 2 * executions_per_step
    assert len({sample.tobytes() for sample in recorder.samples}) == len(recorder.samples)
