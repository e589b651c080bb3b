import cirq
import pytest
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import CXGate, RZGate, SwapGate, SXGate
from qiskit.transpiler import InstructionProperties, Target

from resource_estimator import load_device


def test_bare_target():
    target = Target(num_qubits=3)
    target.add_instruction(RZGate(Parameter("angle")))
    target.add_instruction(SXGate(), {(0,): None, (1,): InstructionProperties(40e-9, 1e-3)})
    target.add_instruction(Measure(), {None: InstructionProperties(1e-6, 0.02)})
    target.add_instruction(SwapGate())
    with pytest.raises(ValueError, match=r"no two-qubit gate.*swap"):
        load_device(target)
    target.add_instruction(CXGate(), {None: InstructionProperties(300e-9, 0.01)})
    device = load_device(target)
    a, b = cirq.LineQubit.range(2)
    assert (list(device.indices), device.couplers) == ([a, b], None)
    assert device.calibration.coupler(a, b).gate_error == 0.01
    assert device.calibration.qubit(a).gate_ns == pytest.approx(40)
    assert device.calibration.qubit(a).readout_error == (0.02, 0.02)
