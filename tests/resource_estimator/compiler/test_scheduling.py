import collections
import math

import cirq
import numpy as np
import pytest

from noise_models.calibration import Calibration, CouplerCalibration, QubitCalibration
from resource_estimator import (
    Resources,
    compile_for,
    load_device,
)
from tests.helpers.compiler import (
    A,
    B,
    C,
    compile_operations,
)


def test_resources_match_analytic_values():
    calibration = Calibration(
        default_qubit=QubitCalibration(
            gate_error=0.002, gate_ns=20, t1_ns=1e5, t2_ns=5e4, readout_error=(0.01, 0.03)
        ),
        default_coupler=CouplerCalibration(gate_error=0.02, gate_ns=200),
    )
    ops = [cirq.X(A), cirq.CZ(A, B), cirq.CZ(B, C), cirq.T(C), cirq.measure(A, C)]
    resources = compile_operations(ops, calibration=calibration).resources
    idle = cirq.kraus(cirq.amplitude_damp(1 - math.exp(-200 / 1e5)))
    dephase = cirq.kraus(cirq.phase_damp(1 - math.exp(200 / 1e5 - 400 / 5e4)))
    idle_fidelity = sum(abs(np.trace(p @ k)) ** 2 for p in dephase for k in idle) / 4
    assert resources == Resources(
        qubits=3,
        cnots=2,
        two_qubit_gates=2,
        one_qubit_gates=2,
        depth=5,
        duration_ns=20 + 200 + 200 + 1000,
        fidelity=pytest.approx((1 - 0.003) * (1 - 0.025) ** 2 * idle_fidelity * 0.98**2, rel=1e-12),
    )


def test_resources_match_compiled_circuit():
    device = load_device("willow")
    circuit = cirq.testing.random_circuit(5, 12, 0.9, random_state=3)
    result = compile_for(device, circuit + cirq.measure(sorted(circuit.all_qubits())))
    ops = list(result.circuit.all_operations())
    arity_counts = collections.Counter(len(op.qubits) for op in ops)
    resources = result.resources
    assert (resources.one_qubit_gates, resources.two_qubit_gates) == (
        arity_counts[1],
        arity_counts[2],
    )
    assert resources.depth == len(cirq.Circuit(ops))
    assert resources.duration_ns == pytest.approx(
        sum(max(map(device.calibration.get_duration_ns, moment)) for moment in result.circuit)
    )


def test_gates_start_as_late_as_possible():
    circuit = compile_operations(cirq.X(C), [cirq.CZ(A, B), cirq.H(A)] * 3).circuit
    assert [C in moment.qubits for moment in circuit] == [False] * 5 + [True]


def test_slow_gates_share_moments():
    d = cirq.LineQubit(3)
    calibration = Calibration(default_coupler=CouplerCalibration(gate_ns=500))
    ops = [[cirq.CZ(A, B), cirq.H(A)] * 4, [cirq.H(C), cirq.CZ(C, d)] * 4]
    assert (
        compile_operations(ops, calibration=calibration).resources.duration_ns == 4 * 500 + 5 * 25
    )


def test_wait_is_preserved_and_counts_as_idle_time():
    calibration = Calibration(default_qubit=QubitCalibration(t1_ns=1e4, gate_ns=1e-9))
    ops = [cirq.X(A), cirq.wait(A, nanos=1e4), cirq.X(A)]
    result = compile_operations(ops, one_qubit="rz_sx", calibration=calibration)
    assert list(result.circuit.all_operations()) == ops
    assert result.resources.fidelity == pytest.approx((1 + math.exp(-0.5)) ** 2 / 4)
