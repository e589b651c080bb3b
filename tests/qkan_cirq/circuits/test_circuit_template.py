import cirq
import numpy as np
import pytest

from qkan_cirq import Network, Scheme, plan_layers, simulate
from resource_estimator import DoesNotFitError, load_device


def compute_zero_probability(circuit, measured):
    order = [*measured, *sorted(circuit.all_qubits() - set(measured))]
    state = circuit[:-1].final_state_vector(qubit_order=order, dtype=np.complex128)
    return np.sum(np.abs(state.reshape(2 ** len(measured), -1)[0]) ** 2)


@pytest.mark.parametrize(
    ("readout", "expected"), [("swap", 0.68), ("overlap", 0.36), ("hadamard", 0.8)]
)
def test_bound_circuits_in_cirqs_own_simulator(readout, expected):
    scheme = Scheme(strategy="sequential", readout=readout)
    circuit, measured = build_bound_circuit(scheme, [1, 0], [0.6, 0.8])
    assert compute_zero_probability(circuit, measured) == pytest.approx(expected, abs=1e-12)


def build_bound_circuit(scheme, a, b, device="line:9"):
    (plan,) = plan_layers([1, 1], len(b) - 1, scheme, load_device(device))
    template = plan.get_templates()[0]
    states = plan.encoding.readout.build_states(a and np.array([a], float), np.array([b], float))
    angles, _ = template.fit_angles(states, np.array([[0]]))
    return template.bind(angles[0]), template.measured_qubits[0]


def test_a_layer_that_does_not_fit_is_rejected():
    network = Network.random([4, 4, 1], 5)
    with pytest.raises(DoesNotFitError, match=r"requires 64.*`pack`"):
        simulate(network, np.zeros(4), device="line:20", scheme=Scheme(strategy="parallel"))


def test_templates_are_plain_symbolic_circuits():
    (plan,) = plan_layers([4, 1], 5, Scheme(readout="overlap"), load_device())
    template = plan.get_templates()[0]
    assert cirq.parameter_symbols(template.compiled.circuit) == set(template.symbols)
    assert template.resources.cnots <= 2**5 - 5 - 1
