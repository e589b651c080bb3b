import os
import subprocess
import sys

import numpy as np
import pytest

from noise_models.errors import InputError
from qkan_cirq import FaultTolerantMachine, Network, Scheme, build_circuits, estimate_fault_tolerant
from qkan_cirq.estimation.fault_tolerance import import_estimator
from resource_estimator.devices.registry import load_device

NETWORK, ROW = Network.random([3, 2, 1], 3, seed=0), [0.3, -0.8, 0.1]
ROTATION = Scheme(strategy="rotation", pack=1)


def test_totals_match_an_estimate_of_each_circuit():
    qre = import_estimator()
    frontiers = [
        qre.estimate(
            qre.application.CirqApplication(circuit),
            qre.models.GateBased(error_rate=1e-3, gate_time=50, measurement_time=100),
            qre.models.SurfaceCode.q() * qre.models.Litinski19Factory.q(),
            max_error=1e-3,
            use_graph=False,
        )
        for layer in build_circuits(NETWORK, ROW)
        for circuit in layer
    ]
    size = max(min(entry.qubits for entry in frontier) for frontier in frontiers)
    runtimes = [min(e.runtime for e in frontier if e.qubits <= size) for frontier in frontiers]
    resources = estimate_fault_tolerant(NETWORK, ROW, shots=[200, 50])
    assert (resources.logical_qubits, resources.executions, resources.shots) == (5, 3, 450)
    assert resources.physical_qubits == size
    assert resources.seconds == pytest.approx(np.dot(runtimes, [200, 200, 50]) / 1e9)


def test_t_count_depends_on_the_bound_angles():
    # The circuit is RY(arccos x): a Clifford gate, a T gate, and a synthesized rotation.
    network = Network([[[[0.0, 1.0]]]])
    clifford, t_gate, generic = (
        estimate_fault_tolerant(network, [x], scheme=ROTATION, shots=7) for x in (0, 0.5**0.5, 0.3)
    )
    assert clifford.t_count == 0
    assert t_gate.t_count == t_gate.executions
    # Synthesis to 1e-3 takes 0.53 log2(1000) + 4.86 = 10.1 T gates.
    assert 10 <= generic.t_count / generic.executions <= 13
    assert generic.total_t_count == 7 * generic.t_count


def test_better_qubits_need_a_smaller_machine():
    default, better = (
        estimate_fault_tolerant(NETWORK, machine=FaultTolerantMachine(error_rate=rate))
        for rate in (1e-3, 1e-4)
    )
    assert better.physical_qubits < default.physical_qubits / 2
    assert better.code_distance < default.code_distance


def test_device_noise_and_topology_do_not_change_the_figures():
    scheme, device = Scheme(strategy="balanced", pack=2), load_device("line:8")
    noisy = estimate_fault_tolerant(NETWORK, scheme=scheme, device=device.with_noise(error_2q=0.01))
    assert noisy == estimate_fault_tolerant(NETWORK, scheme=scheme)


def test_unreachable_error_budget_is_an_input_error(capsys):
    with pytest.raises(InputError, match="`max_error`"):
        estimate_fault_tolerant(NETWORK, machine=FaultTolerantMachine(max_error=1e-30))
    assert capsys.readouterr().out == ""


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "qdk.qre.application", None)
    with pytest.raises(ImportError, match=r"\.\[fault-tolerant\]"):
        estimate_fault_tolerant(NETWORK)


def test_telemetry_is_off_after_an_earlier_import(monkeypatch):
    import_estimator()  # Its sender thread never starts, so a queued event would go nowhere.
    telemetry = sys.modules["qdk.telemetry"]
    monkeypatch.setattr(telemetry, "TELEMETRY_ENABLED", True)
    estimate_fault_tolerant(NETWORK)
    assert telemetry.telemetry_queue.empty()


@pytest.mark.slow
def test_telemetry_is_off_although_the_environment_enables_it():
    # `os._exit` skips the handler that would send queued events.
    script = """
import os, sys
try:
    from qkan_cirq.estimation.fault_tolerance import import_estimator
    import_estimator()
    telemetry = sys.modules["qdk.telemetry"]
    print(hasattr(telemetry, "telemetry_thread"), telemetry.telemetry_queue.qsize(), flush=True)
finally:
    os._exit(0)
"""
    environment = os.environ | {"QDK_PYTHON_TELEMETRY": "1", "QSHARP_PYTHON_TELEMETRY": "true"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.split() == ["False", "0"]
