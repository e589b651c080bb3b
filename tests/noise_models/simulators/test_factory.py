import cirq
import numpy as np
import pytest

from noise_models import make_engine
from tests.helpers.noise import NO_SYMBOL_VALUES

Q = cirq.LineQubit.range(60)


def build_ring_circuit(*widths):
    """One entangled register of each width."""
    circuit = cirq.Circuit()
    for index, width in enumerate(widths):
        qubits = Q[30 * index :][:width]
        circuit.append(
            [
                cirq.ry(1.0)(qubits[0]),
                *map(cirq.CNOT, qubits, qubits[1:] + qubits[:1], strict=True),
            ]
            * 3
        )
    return circuit + [cirq.measure(Q[30 * n], key=f"m{n}") for n in range(len(widths))]


@pytest.mark.parametrize(
    "widths, noisy, shots, expected",
    [
        ([5], True, 1, "exact"),
        ([11], True, 1000, "qsim"),
        ([11], True, 10**6, "exact"),
        ([11], True, 0, "exact"),
        ([14], True, 10**6, "qsim"),
        ([3, 14], True, 1000, "exact+qsim"),
        ([13], False, 1000, "exact"),
        ([24], False, 1000, "qsim"),
        ([24], False, 0, "exact"),
    ],
)
def test_auto_engine_selects_by_cost_and_memory(widths, noisy, shots, expected):
    engine = make_engine("auto", cirq.depolarize(0.001) if noisy else None, shots=shots)
    assert engine.compile(build_ring_circuit(*widths), []).engine == expected


def test_engines_agree_within_sampling_error():
    circuit = build_ring_circuit(4) + cirq.measure(*Q[1:4], key="m")
    exact, qsim = (
        make_engine(name, cirq.amplitude_damp(0.03)).compile(circuit, [])
        for name in ("exact", "qsim")
    )
    assert (exact.engine, qsim.engine) == ("exact", "qsim")
    expected = 10_000 * exact.probabilities(NO_SYMBOL_VALUES)["m"]
    counts = qsim.counts(NO_SYMBOL_VALUES, 10_000, np.random.default_rng(5))["m"]
    assert (abs(counts - expected) < 4 * np.sqrt(expected) + 1).all()


def test_unknown_engine_name_is_rejected():
    with pytest.raises(ValueError, match=r"'aer'.*auto, qsim or exact"):
        make_engine("aer")
