"""The exact engine against Aer's density matrix, on routed circuits with Willow's full noise."""

import functools
from collections.abc import Callable

import cirq
import numpy as np
import qiskit
import qiskit_aer
import sympy
from qiskit.quantum_info import Kraus, SuperOp

from benchmarks.harness import measure_call, measure_min_seconds, print_table
from noise_models import DeviceNoiseModel, ExactEngine
from noise_models.parameter_table import AngleTable
from noise_models.simulators.partitioning import extract_noisy_operations
from qkan_cirq.state_preparation.mottonen.preparation import mottonen_for
from resource_estimator.compiler.pipeline import compile_for
from resource_estimator.devices.registry import load_device

BATCH_SIZE = 1000
AER_BATCH_SIZES = {3: BATCH_SIZE, 4: BATCH_SIZE, 5: BATCH_SIZE, 6: 100, 7: 10, 8: 2}
AER_SETTINGS = {
    "plain": {"fusion_enable": False},
    "fusion": {"fusion_enable": True, "fusion_threshold": 1},
    "runtime binds": {"fusion_enable": False, "runtime_parameter_bind_enable": True},
    "fusion, runtime binds": {
        "fusion_enable": True,
        "fusion_threshold": 1,
        "runtime_parameter_bind_enable": True,
    },
}


def build_routed_preparation(device, width: int, run_count: int):
    """Returns a compiled state preparation, its symbols, and their values for random states."""
    preparation = mottonen_for(width, device.graph)
    qubits = cirq.LineQubit.range(width)
    symbols = sympy.symbols(f"a:{preparation.angle_count}")
    circuit = cirq.Circuit(preparation.operations(qubits, symbols), cirq.measure(*qubits, key="m"))
    states = np.random.default_rng(width).normal(size=(run_count, 2**width))
    values = preparation.fit(states / np.linalg.norm(states, axis=1, keepdims=True)).angles
    return compile_for(device, circuit).circuit, symbols, values


def convert_to_aer(circuit, noise) -> tuple[qiskit.QuantumCircuit, dict]:
    """Returns the noisy circuit for Aer, and the expression of each parameter.

    To favor Aer, consecutive constant gates and channels are fused into superoperators.
    """
    operations, keys = extract_noisy_operations(circuit, noise)
    (measured,) = keys.values()
    index = {qubit: n for n, qubit in enumerate(reversed(measured))}
    for qubit in sorted(circuit.all_qubits()):
        index.setdefault(qubit, len(index))
    steps, open_step, expressions = [], {}, {}
    for op in operations:
        targets = [index[qubit] for qubit in reversed(op.qubits)]
        step = open_step.get(targets[0])
        if cirq.is_parameterized(op):
            angles = {
                qiskit.circuit.Parameter(f"p{len(steps)}_{n}"): a for n, a in list_u_angles(op)
            }
            expressions |= angles
            steps.append([qiskit.circuit.library.UGate(*angles), targets])
            open_step.pop(targets[0], None)
        elif step and all(open_step.get(target) is step for target in targets):
            step[0] = step[0].compose(
                build_superoperator(op.gate), [step[1].index(t) for t in targets]
            )
        else:
            steps.append([build_superoperator(op.gate), targets])
            open_step |= dict.fromkeys(targets, steps[-1])
    translated = qiskit.QuantumCircuit(len(index))
    for action, targets in steps:
        if isinstance(action, SuperOp):
            action = qiskit.circuit.Instruction("superop", len(targets), 0, [action.data])
        translated.append(action, targets)
    translated.save_probabilities(range(len(measured)))
    return translated, expressions


@functools.cache
def build_superoperator(gate: cirq.Gate) -> SuperOp:
    return SuperOp(Kraus([np.array(operator, complex) for operator in cirq.kraus(gate)]))


def list_u_angles(op: cirq.Operation):
    """Enumerates the angles of Qiskit's U gate, for Willow's two kinds of one-qubit gate."""
    if isinstance(op.gate, cirq.ZPowGate):
        half_turns = (0, 0, op.gate.exponent)
    else:
        axis = op.gate.axis_phase_exponent
        half_turns = (op.gate.x_exponent, op.gate.z_exponent + axis - 0.5, 0.5 - axis)
    return enumerate(np.pi * angle for angle in half_turns)


def build_aer_job(
    circuit, angles: np.ndarray, parameters, setting: str
) -> Callable[[], np.ndarray]:
    simulator = qiskit_aer.AerSimulator(
        method="density_matrix",
        max_parallel_threads=1,
        **AER_SETTINGS[setting],
    )
    binds = [dict(zip(parameters, angles.T.tolist(), strict=True))]

    def run_batch() -> np.ndarray:
        result = simulator.run(circuit, parameter_binds=binds, shots=1).result()
        return np.array([result.data(run)["probabilities"] for run in range(len(angles))])

    return run_batch


def compare_with_aer(device, width: int) -> dict[str, object]:
    noise = DeviceNoiseModel(device.calibration)
    circuit, symbols, values = build_routed_preparation(device, width, BATCH_SIZE)
    compile_seconds, program = measure_call(ExactEngine(noise).compile, circuit, symbols)
    actual = program.probabilities(values)["m"]
    seconds = (
        measure_min_seconds(lambda: program.probabilities(values), 5 if width < 7 else 1)
        / BATCH_SIZE
    )

    translated, expressions = convert_to_aer(circuit, noise)
    # Angle evaluation is excluded from Aer's time.
    angles = AngleTable(expressions.values(), symbols).evaluate(values[: AER_BATCH_SIZES[width]])
    trial = angles[: max(2, len(angles) // 10)]
    setting = min(
        AER_SETTINGS,
        key=lambda name: measure_min_seconds(
            build_aer_job(translated, trial, expressions, name), 1
        ),
    )
    aer_seconds, expected = measure_call(build_aer_job(translated, angles, expressions, setting))
    aer_seconds /= len(angles)
    return {
        "Qubits": len(circuit.all_qubits()),
        "CZ gates": sum(op.gate == cirq.CZ for op in circuit.all_operations()),
        "Compile once, ms": 1e3 * compile_seconds,
        "Exact, ms per circuit": 1e3 * seconds,
        "Aer, ms per circuit": 1e3 * aer_seconds,
        "Aer's circuits": len(angles),
        "Aer's best setting": setting,
        "Speed-up": aer_seconds / seconds,
        "Largest difference": float(abs(actual[: len(expected)] - expected).max()),
    }


def main() -> None:
    willow = load_device("willow")
    print_table(
        f"Möttönen preparations on Willow with full noise, in batches of {BATCH_SIZE}",
        (compare_with_aer(willow, width) for width in AER_BATCH_SIZES),
    )


if __name__ == "__main__":
    main()
