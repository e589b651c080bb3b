import cirq
import pytest

from resource_estimator import compile_for
from resource_estimator.reporting.circuit_plots import plot_circuit, plot_placement

QUBITS = cirq.LineQubit.range(5)
CIRCUIT = cirq.Circuit(
    cirq.CNOT(*QUBITS[:2]), cirq.CNOT(*QUBITS[2:4]), cirq.X(QUBITS[4]), cirq.measure(QUBITS)
)


@pytest.mark.parametrize("device", ["grid:2x3", "line:6"])
def test_placement_counts_connected_registers(device):
    (figure,) = plot_placement(compile_for(device, CIRCUIT), "pairs")
    assert "3 registers" in figure.caption


def test_all_to_all_device_has_only_a_schedule():
    (figure,) = plot_circuit(compile_for(None, CIRCUIT), "pairs")
    assert "as scheduled" in figure.caption
