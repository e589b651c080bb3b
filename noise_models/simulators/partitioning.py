"""Partitioning of a noisy circuit into unconnected registers that are simulated separately."""

import collections
from collections.abc import Iterator

import attrs
import cirq
import numpy as np
from networkx.utils import UnionFind, groups

from noise_models.errors import InputError

type MeasurementKeys = dict[str, tuple[cirq.Qid, ...]]


@attrs.frozen(eq=False)
class Register:
    """A connected component of a circuit."""

    qubits: tuple[cirq.Qid, ...]  # Sorted.
    operations: tuple[cirq.Operation, ...]  # In time order, without measurements.
    measured: tuple[cirq.Qid, ...]  # Most significant bit first.


def extract_noisy_operations(
    circuit: cirq.AbstractCircuit, noise: cirq.NoiseModel
) -> tuple[list[cirq.Operation], MeasurementKeys]:
    """Returns the gates and channels of `circuit.with_noise(noise)`, and each key's qubits."""
    if any(isinstance(op.untagged, cirq.CircuitOperation) for op in circuit.all_operations()):
        circuit = cirq.unroll_circuit_op(circuit, deep=True, tags_to_check=None)
    _validate_circuit(circuit)
    operations: list[cirq.Operation] = []
    keys: MeasurementKeys = {}
    measured: set[cirq.Qid] = set()
    for op in cirq.flatten_to_ops(noise.noisy_moments(circuit, sorted(circuit.all_qubits()))):
        if measured and not measured.isdisjoint(op.qubits):
            # Noise after a measurement has no effect, unless it also acts on other qubits.
            if not measured.issuperset(op.qubits):
                raise _build_terminal_error(op)
        elif isinstance(op.gate, cirq.MeasurementGate):
            operations.extend(_lower_readout_options(op.gate, op.qubits))
            keys[op.gate.key] = op.qubits
            measured.update(op.qubits)
        else:
            operations.append(op)
    return operations, keys


def partition_circuit(
    circuit: cirq.AbstractCircuit, noise: cirq.NoiseModel
) -> tuple[list[Register], MeasurementKeys]:
    """Returns the noisy circuit's connected components with a measured qubit, and its keys."""
    operations, keys = extract_noisy_operations(circuit, noise)
    operations = [part for op in operations for part in _split_idle(op)]
    measured = [qubit for qubits in keys.values() for qubit in qubits]
    components: UnionFind = UnionFind(measured)
    for qubits in dict.fromkeys(op.qubits for op in operations):
        components.union(*qubits)
    root_of = {qubit: components[qubit] for qubit in list(components)}
    qubits_of = groups(root_of)
    operations_of, measured_of = collections.defaultdict(list), collections.defaultdict(list)
    for op in operations:
        operations_of[root_of[op.qubits[0]]].append(op)
    for qubit in measured:
        measured_of[root_of[qubit]].append(qubit)
    return [
        Register(tuple(sorted(qubits_of[root])), tuple(operations_of[root]), tuple(qubits))
        for root, qubits in measured_of.items()
    ], keys


def _split_idle(op: cirq.Operation) -> list[cirq.Operation]:
    """Drops a global phase, and splits a wait or identity so that it connects no qubits."""
    if len(op.qubits) > 1:
        if type(op.gate) is cirq.WaitGate:
            return cirq.WaitGate(op.gate.duration).on_each(op.qubits)
        if isinstance(op.gate, cirq.IdentityGate):
            return cirq.I.on_each(op.qubits)
    return [op] if op.qubits else []


def _validate_circuit(circuit: cirq.AbstractCircuit) -> None:
    for qubit in circuit.all_qubits():
        if qubit.dimension != 2:
            raise InputError(f"{qubit} has {qubit.dimension} levels; engines support only qubits.")
    keys: set[str] = set()
    measured: set[cirq.Qid] = set()
    for op in circuit.all_operations():
        if not measured.isdisjoint(op.qubits) and cirq.VirtualTag() not in op.tags:
            raise _build_terminal_error(op)
        if isinstance(op.gate, cirq.MeasurementGate):
            if op.gate.key in keys:
                raise InputError(f"Key {op.gate.key!r} is measured twice. Use distinct keys.")
            keys.add(op.gate.key)
            measured.update(op.qubits)
        elif op.gate is None or cirq.measurement_key_objs(op.gate):
            raise InputError(
                f"{op} is not a gate, a channel or a plain cirq.measure, so the engines do not "
                "support it. Use cirq.DensityMatrixSimulator."
            )
    if not keys:
        raise InputError("`circuit` has no measurement. Append cirq.measure.")


def _build_terminal_error(op: cirq.Operation) -> InputError:
    return InputError(
        f"{op} follows a measurement of its qubit; all measurements must be terminal. "
        "Move them to the end, with cirq.defer_measurements if necessary."
    )


def _lower_readout_options(
    gate: cirq.MeasurementGate, qubits: tuple[cirq.Qid, ...]
) -> Iterator[cirq.Operation]:
    for indices, confusion in gate.confusion_map.items():
        basis = np.eye(len(confusion))
        kraus = [
            np.sqrt(probability) * np.outer(basis[reported], basis[actual])
            for (actual, reported), probability in np.ndenumerate(confusion)
        ]
        yield cirq.KrausChannel(kraus, validate=True).on(*(qubits[index] for index in indices))
    for qubit, inverted in zip(qubits, gate.full_invert_mask(), strict=True):
        if inverted:
            yield cirq.X(qubit)
