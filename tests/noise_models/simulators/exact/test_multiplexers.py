"""Runs of RY and CZ gates on one target, against Cirq's simulator."""

import cirq
import numpy as np
import pytest
import sympy

from noise_models import ExactEngine
from noise_models.simulators.partitioning import partition_circuit

TARGET, SPECTATOR, *CONTROLS = (cirq.LineQubit(n) for n in (3, 5, 8, 0, 1, 7, 2, 6, 4, 9))
QUBITS = sorted([TARGET, SPECTATOR, *CONTROLS])


def build_circuit(build_interruption, angles):
    """A Gray code over the controls, between two layers that make relative phases observable."""
    operations = [cirq.PhasedXPowGate(phase_exponent=0.1 * q.x, exponent=0.4)(q) for q in QUBITS]
    layer = operations.copy()
    operations.append(cirq.ISWAP(SPECTATOR, TARGET) ** 0.3)
    for index, angle in enumerate(angles, start=1):
        if index % 11:
            operations.append(cirq.Y(TARGET) ** (-angle if index % 7 == 0 else angle))
        pair = TARGET, CONTROLS[(index & -index).bit_length() - 1]
        operations.append(cirq.CZ(*pair[:: (-1) ** (index // 5)]))
        if index == 100:
            operations.append(build_interruption(angle))
    return cirq.Circuit(operations, layer)


@pytest.mark.parametrize(
    ("build_interruption", "multiplexer_count"),
    [
        (lambda angle: [], 1),
        (lambda angle: cirq.H(CONTROLS[7]), 1),  # Precedes that control's first CZ.
        (lambda angle: cirq.H(CONTROLS[0]), 2),
        (lambda angle: cirq.rx(angle)(TARGET), 2),
        (lambda angle: cirq.S(TARGET), 2),
        (lambda angle: cirq.CZ(TARGET, SPECTATOR) ** 0.5, 2),
        (lambda angle: cirq.CZ(CONTROLS[0], SPECTATOR), 2),
    ],
)
def test_multiplexed_rotations_match_cirq(build_interruption, multiplexer_count):
    symbols = sympy.symbols("a:200")
    circuit = build_circuit(build_interruption, symbols)
    values = np.random.default_rng(0).normal(size=(9, len(symbols)))
    (register,), _ = partition_circuit(circuit + cirq.measure(QUBITS), cirq.NO_NOISE)
    program = ExactEngine().compile_register(register, symbols)
    assert len(program.plan.multiplexed) == multiplexer_count
    resolved = build_circuit(build_interruption, values[-1])
    expected = abs(resolved.final_state_vector(dtype=np.complex128)) ** 2
    assert program.probabilities(values)[-1] == pytest.approx(expected, abs=1e-12)
