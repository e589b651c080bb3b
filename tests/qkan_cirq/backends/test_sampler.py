import attrs
import cirq
import cirq_google
import numpy as np
import pytest
import qsimcirq
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeOsaka
from qiskit_ibm_runtime.utils.utils import is_isa_circuit

from qkan_cirq import CirqBackend, Network, QiskitBackend, Scheme, run
from resource_estimator.devices.registry import load_device
from resource_estimator.devices.service import Service
from resource_estimator.gates import NativeGates, OneQubitGates, TwoQubitGate

NETWORK = Network.random([2, 2, 1], 2, bound=0.7, seed=4)
DATA = [[0.3, -0.8], [-0.6, 0.1], [0.9, 0.5]]
BACKENDS = {
    "cirq": lambda: CirqBackend(cirq.Simulator(seed=1)),
    "qsimcirq": lambda: CirqBackend(qsimcirq.QSimSimulator(seed=1)),
    "qiskit_aer": lambda: QiskitBackend(SamplerV2(seed=1)),
}


def assert_matches(result):
    assert np.all(result.stderr < 0.1)
    assert np.all(np.abs(result.predictions - result.ideal) < 4.5 * result.stderr)


@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize(
    "scheme", [Scheme(), Scheme(readout="offset", pack=2), Scheme(strategy="sequential", pack=3)]
)
def test_samplers_match_the_exact_network(name, scheme):
    result = run(NETWORK, DATA, BACKENDS[name](), device="grid:3x4", scheme=scheme, shots=5000)
    assert_matches(result)
    assert result.engine.startswith(name)


@pytest.mark.parametrize("name", ["cirq", "qiskit_aer"])
@pytest.mark.parametrize(
    "gates",
    ["any cx", "phased_xz sqrt_iswap", "rz_sx ecr", "rz_rx iswap", "prx cz", "gpi zz", "gpi ms"],
)
def test_samplers_run_every_native_gate_set(name, gates):
    one, two = gates.split()
    native = NativeGates(OneQubitGates(one), TwoQubitGate(two))
    device = attrs.evolve(load_device("line:3"), gates=native)
    network = Network([[[[0.2, -0.5, 0.6, 0.1]]]])
    assert_matches(run(network, [[0.4], [-0.9]], BACKENDS[name](), device=device, shots=5000))


@pytest.mark.parametrize(("device", "processor"), [("willow", "willow_pink"), ("weber", "weber")])
def test_googles_virtual_engine_accepts_the_circuits(device, processor):
    engine = cirq_google.engine.create_noiseless_virtual_engine_from_device(
        processor,
        cirq_google.engine.create_device_from_processor_id(processor),
    )
    backend = CirqBackend(engine.get_sampler(processor))
    result = run(NETWORK, DATA[:2], backend, device=device, scheme=Scheme(), shots=20_000)
    # The engine takes no seed, hence the wide margin.
    assert np.all(np.abs(result.predictions - result.ideal) < np.minimum(6 * result.stderr, 0.2))
    with pytest.raises(ValueError, match="Qubit not on device"):
        run(NETWORK, DATA, backend, device="line:4")


def test_a_layer_is_one_sweep_until_the_batch_is_full():
    class Recording(cirq.Simulator):
        def run_sweep(self, program, params, repetitions=1):
            sweeps.append(len(params))
            return super().run_sweep(program, params, repetitions)

    sweeps = []
    run(NETWORK, DATA, CirqBackend(Recording()), shots=10)
    assert sweeps == [6, 3]
    sweeps = []
    assert_matches(
        run(NETWORK, DATA, CirqBackend(Recording(seed=1), shots_per_batch=20_000), shots=5000)
    )
    assert sweeps == [4, 2, 3]


@pytest.mark.parametrize("fake", [FakeManilaV2, FakeOsaka])
def test_qiskit_samplers_get_isa_circuits(fake):
    class Checking(SamplerV2):
        def run(self, pubs, *, shots=None):
            violations.extend(is_isa_circuit(circuit, backend.target) for circuit, _ in pubs)
            return super().run(pubs, shots=shots)

    backend, violations = fake(), []
    assert_matches(
        run(
            NETWORK,
            DATA,
            QiskitBackend(Checking(seed=1)),
            device=backend,
            scheme=Scheme(),
            shots=5000,
        )
    )
    assert violations == ["", ""]


def test_infinite_shots_are_rejected():
    with pytest.raises(ValueError, match="`shots` >= 1"):
        run(NETWORK, DATA, BACKENDS["cirq"](), shots=0)


class TruncatingSampler(cirq.Simulator):
    def run_sweep(self, program, params, repetitions=1):
        return super().run_sweep(program, params, min(repetitions, 100))


def test_totals_and_stderr_reflect_the_returned_shots():
    truncated = run(NETWORK, DATA, CirqBackend(TruncatingSampler(seed=1)), shots=10_000)
    expected = run(NETWORK, DATA, CirqBackend(cirq.Simulator(seed=1)), shots=100)
    assert truncated.total_shots == 900
    assert truncated.stderr == pytest.approx(expected.stderr)


class RecordingSampler(SamplerV2):
    def __init__(self):
        super().__init__(seed=1)
        self.jobs = []

    def run(self, pubs, *, shots=None):
        self.jobs.append([(len(pub[1]), [*pub, shots][2]) for pub in pubs])
        return super().run(pubs, shots=shots)


def test_shots_above_the_provider_limit_are_split_evenly():
    device = attrs.evolve(load_device("line:4"), service=Service(max_shots=400))
    sampler = RecordingSampler()
    result = run(NETWORK, DATA, QiskitBackend(sampler), device=device, shots=1000)
    assert sampler.jobs == [[(12, 333), (6, 334)], [(6, 333), (3, 334)]]
    assert result.total_shots == 9000


def test_shots_by_execution_need_one_job_per_layer():
    sampler = RecordingSampler()
    result = run(NETWORK, DATA, QiskitBackend(sampler), shots=[4000, 5000, 6000])
    assert sampler.jobs == [[(3, 4000), (3, 5000)], [(3, 6000)]]
    assert_matches(result)


def test_ibm_samplers_get_equal_shots_in_each_job():
    sampler = type("SamplerV2", (RecordingSampler,), {"__module__": "qiskit_ibm_runtime"})()
    run(NETWORK, DATA, QiskitBackend(sampler), shots=[40, 50, 60])
    assert sampler.jobs == [[(3, 40)], [(3, 50)], [(3, 60)]]


@pytest.mark.parametrize(
    ("backend_type", "sampler", "expected"),
    [
        (CirqBackend, SamplerV2(), "cirq.Sampler instance, got SamplerV2"),
        (CirqBackend, cirq.Simulator, "cirq.Sampler instance"),
        (QiskitBackend, cirq.Simulator(), "SamplerV2 instance, got Simulator"),
        (QiskitBackend, None, "SamplerV2 instance, got NoneType"),
    ],
)
def test_sampler_of_another_framework_is_rejected(backend_type, sampler, expected):
    with pytest.raises(ValueError, match=expected):
        backend_type(sampler)
