import subprocess
import sys

import cirq
import numpy as np
import pytest

from qkan_cirq import prepare_state
from resource_estimator import compile_for, load_device
from tests.helpers.state_preparation import (
    count_two_qubit_gates,
    normalize_vectors,
    sample_product_vector,
    simulate_circuit,
)


@pytest.mark.parametrize("method", ["compact", "mottonen"])
@pytest.mark.parametrize(
    ("vector", "expected"),
    [
        ([-1, -2, -3, -4], normalize_vectors([-1, -2, -3, -4])),
        ([0, 0, 3, 4], [0, 0, 0.6, 0.8]),
        ([-5], [-1, 0]),
        ([3e-200, 4e-200], [0.6, 0.8]),
        ([3e200, 4e200], [0.6, 0.8]),
        ([1, 1e-310, 0, 0], [1, 0, 0, 0]),
        ([-1] + [0] * 15, [-1] + [0] * 15),
        ([0] * 15 + [-1], [0] * 15 + [-1]),
        ([1] * 32, normalize_vectors([1] * 32)),
        (range(-20, 0), normalize_vectors(range(-20, 0), 32)),
    ],
)
def test_circuit_prepares_signed_amplitudes(method, vector, expected):
    np.testing.assert_allclose(
        simulate_circuit(prepare_state(vector, method=method)), expected, atol=2e-11
    )


def test_ill_conditioned_vector_falls_back_to_mottonen():
    rng = np.random.default_rng(7)
    counts = set()
    for _ in range(12):
        state = normalize_vectors(sample_product_vector(rng, 4) + 1e-8 * rng.normal(size=16))
        circuit = prepare_state(state)
        assert np.linalg.norm(simulate_circuit(circuit) - state) < 2e-11
        counts.add(count_two_qubit_gates(circuit.all_operations()))
    assert 11 in counts


def test_provided_qubits_are_used_in_order():
    qubits = [cirq.NamedQubit(name) for name in "dacbe"]
    vector = np.random.default_rng(8).normal(size=16)
    circuit = prepare_state(vector, qubits)
    assert circuit.all_qubits() == set(qubits)
    assert count_two_qubit_gates(circuit.all_operations()) == 7
    np.testing.assert_allclose(
        simulate_circuit(circuit, qubits), normalize_vectors(vector, 32), atol=2e-11
    )


@pytest.mark.parametrize(
    ("name", "gate_count"), [("line:5", 14), ("willow", 14), ("ibm_torino", 14), ("weber", 16)]
)
def test_compilation_adds_no_two_qubit_gate(name, gate_count):
    device, state = load_device(name), normalize_vectors(np.random.default_rng(9).normal(size=32))
    compiled = compile_for(device, prepare_state(state, device=device))
    assert count_two_qubit_gates(compiled.circuit.all_operations()) == gate_count
    order = [compiled.final_placement[qubit] for qubit in cirq.LineQubit.range(5)]
    cirq.testing.assert_allclose_up_to_global_phase(
        simulate_circuit(compiled.circuit, order), state, atol=1e-9
    )


@pytest.mark.slow
def test_mottonen_does_not_import_numba():
    code = (
        "import sys; from qkan_cirq import prepare_state; "
        "prepare_state(range(9), method='mottonen'); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vector": [1, np.nan]}, r"vector\[1\] is nan"),
        ({"vector": [1, 2, 3j]}, r"vector\[2\] is 3j"),
        ({"vector": [0, 0]}, "`vector`.*nonzero"),
        ({"vector": []}, "`vector`.*nonzero"),
        ({"vector": [[1, 2]]}, "one-dimensional"),
        ({"vector": [1, 2, 3], "qubits": [cirq.q(0)]}, "at least 2 distinct"),
        ({"vector": [1, 2, 3], "qubits": [cirq.q(0), cirq.q(0)]}, "distinct"),
        ({"vector": [1, 2], "method": "fast"}, "`method`.*mottonen, compact"),
    ],
)
def test_invalid_arguments_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        prepare_state(**arguments)
