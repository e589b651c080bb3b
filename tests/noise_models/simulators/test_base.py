import cirq
import numpy as np
import pytest
import sympy

from noise_models import ExactEngine
from tests.helpers.noise import NO_SYMBOL_VALUES

A = sympy.Symbol("a")
Q = cirq.LineQubit.range(200)


def build_bell_pair(a, b):
    return [cirq.H(a), cirq.CNOT(a, b)]


def test_keys_may_share_and_span_registers_in_any_order():
    gates = cirq.Circuit(
        [cirq.ry(0.4 + 0.5 * n)(qubit) for n, qubit in enumerate(Q[:6])],
        [cirq.CNOT(Q[0], Q[1]), cirq.CNOT(Q[1], Q[2]), cirq.CNOT(Q[3], Q[4])],
    )
    keys = {"x": [2, 3, 0, 5], "y": [1], "z": [4]}
    circuit = gates + [
        cirq.measure([Q[n] for n in indices], key=key) for key, indices in keys.items()
    ]
    joint = abs(cirq.final_state_vector(gates, dtype=np.complex128).reshape([2] * 6)) ** 2
    program = ExactEngine().compile(circuit, [])
    probabilities = program.probabilities(NO_SYMBOL_VALUES)
    counts = program.counts(NO_SYMBOL_VALUES, 40_000, np.random.default_rng(0))
    for key, indices in keys.items():
        expected = np.einsum(joint, range(6), indices).ravel()
        assert probabilities[key][0] == pytest.approx(expected, abs=1e-12)
        assert counts[key].sum() == 40_000
        assert counts[key][0] / 40_000 == pytest.approx(expected, abs=0.01)


def test_confusion_map_precedes_invert_mask():
    confusion = {(0,): np.array([[0.9, 0.1], [0.3, 0.7]])}
    measurement = cirq.measure(*Q[:2], key="m", invert_mask=(True,), confusion_map=confusion)
    program = ExactEngine().compile(cirq.Circuit(cirq.X(Q[0]), measurement), [])
    assert program.probabilities(NO_SYMBOL_VALUES)["m"][0] == pytest.approx([0.7, 0, 0.3, 0])


def test_noise_after_a_measurement_has_no_effect():
    circuit = cirq.Circuit(cirq.X(Q[0]), cirq.measure(Q[0], key="m"))
    for noise, provided in [
        (cirq.bit_flip(0.1), circuit),
        (None, circuit.with_noise(cirq.bit_flip(0.1))),
    ]:
        probabilities = ExactEngine(noise).compile(provided, []).probabilities(NO_SYMBOL_VALUES)
        assert probabilities["m"][0] == pytest.approx([0.1, 0.9])


def test_measurements_in_subcircuits_are_sampled():
    inner = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(Q[0]), cirq.measure(Q[0], key="m")))
    assert ExactEngine().run(cirq.Circuit(inner), repetitions=3).histogram(key="m") == {1: 3}


def test_samples_are_shuffled_correlated_within_registers_and_independent_across():
    circuit = cirq.Circuit(
        build_bell_pair(*Q[:2]), build_bell_pair(*Q[2:4]), cirq.measure_each(*Q[:4])
    )
    result = ExactEngine(seed=1).run(circuit, repetitions=4000)
    a, b, c, d = (result.measurements[str(qubit)][:, 0] for qubit in Q[:4])
    assert (a == b).all() and (c == d).all()
    assert np.mean(a == c) == pytest.approx(0.5, abs=0.04)
    assert np.mean(a[1:] == a[:-1]) == pytest.approx(0.5, abs=0.04)


def test_wide_key_can_be_sampled_but_not_tabulated():
    circuit = cirq.Circuit(
        map(build_bell_pair, Q[::2], Q[1::2], strict=True), cirq.measure(*Q, key="m")
    )
    bits = ExactEngine(seed=2).run(circuit, repetitions=50).measurements["m"]
    assert (bits[:, ::2] == bits[:, 1::2]).all()
    assert bits.mean() == pytest.approx(0.5, abs=0.04)
    with pytest.raises(ValueError, match="'m' measures 200 qubits"):
        ExactEngine().compile(circuit, []).probabilities(NO_SYMBOL_VALUES)


def test_sweep_is_reproducible_with_independent_runs():
    circuit = cirq.Circuit(cirq.X(Q[0]) ** A, cirq.measure(Q[0], key="m"))
    sweep = cirq.Points("a", [0, 1, *[0.5] * 20])
    first, second = (ExactEngine(seed=3).run_sweep(circuit, sweep, 100) for _ in range(2))
    assert first == second
    assert [result.histogram(key="m") for result in first[:2]] == [{0: 100}, {1: 100}]
    assert len({result.measurements["m"].tobytes() for result in first}) == 22
    assert ExactEngine().run(circuit, {"a": 1}, 0).measurements["m"].shape == (0, 1)
    with pytest.raises(ValueError, match="symbol a has no real value"):
        ExactEngine().run(circuit)


def test_confidence_intervals_cover_the_exact_probability():
    circuit = cirq.Circuit(cirq.ry(A)(Q[0]), cirq.CNOT(*Q[:2]), cirq.measure(Q[1], key="m"))
    program = ExactEngine(cirq.depolarize(0.05)).compile(circuit, [A])
    rng = np.random.default_rng(4)
    values = rng.uniform(0, np.pi, (2000, 1))
    observed = program.counts(values, 1000, rng)["m"][:, 0] / 1000
    error = abs(observed - program.probabilities(values)["m"][:, 0])
    assert 0.92 < np.mean(error < 1.96 * np.sqrt(observed * (1 - observed) / 1000)) < 0.98


MEASUREMENT = cirq.measure(Q[0], key="m")


@pytest.mark.parametrize(
    "operations, message",
    [
        ([cirq.X(Q[0])], "has no measurement"),
        ([MEASUREMENT, cirq.X(Q[0])], "must be terminal"),
        ([MEASUREMENT, cirq.measure(Q[1], key="m")], "measured twice"),
        ([MEASUREMENT, cirq.X(Q[1]).with_classical_controls("m")], "not a gate"),
        ([cirq.measure_single_paulistring(cirq.X(Q[0]), key="m")], "plain cirq.measure"),
        ([cirq.measure(cirq.LineQid(0, 3), key="m")], "3 levels"),
        ([cirq.X(Q[0]) ** A, MEASUREMENT], "symbol a has no value"),
    ],
)
def test_unsupported_circuits_are_rejected(operations, message):
    with pytest.raises(ValueError, match=message):
        ExactEngine().compile(cirq.Circuit(operations), [])
