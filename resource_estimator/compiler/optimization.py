"""Cancellation and merging of two-qubit blocks. Synthesis then rebuilds each merged block.

An axis is a one-qubit Pauli operator along any direction. A controlled gate has one on each wire,
and commutes with every gate that maps those axes to axes.
"""

import functools

import attrs
import cirq
import numpy as np

from resource_estimator.compiler.ir import Block, Program, Run
from resource_estimator.compiler.synthesis import two_qubit
from resource_estimator.compiler.synthesis.angle import Angle
from resource_estimator.compiler.synthesis.rotations import Rotation
from resource_estimator.compiler.synthesis.two_qubit import TOLERANCE, Unitary, count_entanglers
from resource_estimator.gates import TwoQubitGate

type _Axis = np.ndarray | None  # None once a gate has mapped it to a two-qubit operator.

_MAX_COMMUTED_BLOCKS = 32  # On each wire. It keeps the time linear in the block count.
_IDENTITY = np.eye(2)
_PAULIS = np.array([cirq.unitary(pauli) for pauli in (cirq.X, cirq.Y, cirq.Z)])


def optimize_program(program: Program, entangler: TwoQubitGate) -> Program:
    """Returns an equivalent program, up to phases of measurement outcomes, with fewer gates."""
    # Adjacent blocks go first, because commuting one away could prevent their cancellation.
    program = _merge_blocks(program, entangler, commute=False)
    while True:
        reduced = _merge_blocks(_drop_measured_phases(program), entangler, commute=True)
        if len(reduced.blocks) == len(program.blocks):
            return _merge_blocks(reduced, entangler, commute=False)
        program = reduced


def elide_swaps(program: Program, entangler: TwoQubitGate) -> tuple[Program, list[int]]:
    """Relabels wires where that saves gates. Also returns the final wire of each initial one."""
    wires, blocks = list(range(program.wire_count)), []
    for a, b, unitary, *runs in program.blocks:
        pair, mirrored = (wires[a], wires[b]), two_qubit.append_swap(unitary)
        if count_entanglers(mirrored, entangler) < count_entanglers(unitary, entangler):
            unitary, wires[b], wires[a] = mirrored, *pair
        blocks.append(Block(*pair, unitary, *runs))
    final_runs = [program.final_runs[wire] for wire in np.argsort(wires)]
    return Program(blocks, final_runs, frozenset(wires[w] for w in program.measured_wires)), wires


def _merge_blocks(program: Program, entangler: TwoQubitGate, commute: bool) -> Program:
    wires = range(program.wire_count)
    merger = _Merger(entangler, commute, [[] for _ in wires], [[] for _ in wires])
    for a, b, unitary, run_a, run_b in program.blocks:
        merger.runs[a] = merger.runs[a] + run_a
        merger.runs[b] = merger.runs[b] + run_b
        merger.add_block(a, b, unitary)
    final_runs = [run + final for run, final in zip(merger.runs, program.final_runs, strict=True)]
    return Program(list(filter(None, merger.blocks)), final_runs, program.measured_wires)


@attrs.define
class _Merger:
    entangler: TwoQubitGate
    commute: bool
    runs: list[Run]  # After the last block of each wire.
    histories: list[list[int]]  # The indices of each wire's blocks.
    blocks: list[Block | None] = attrs.Factory(list)

    def add_block(self, a: int, b: int, unitary: Unitary) -> None:
        unitary = self._absorb_predecessor(a, b, unitary)
        if self.commute:
            unitary = self._commute_to_earlier_block(a, b, unitary)
        if not count_entanglers(unitary, self.entangler):
            on_a, on_b = two_qubit.factor_local_gate(_to_matrix(unitary))
            self.runs[a], self.runs[b] = [*self.runs[a], on_a], [*self.runs[b], on_b]
            return
        self.blocks.append(Block(a, b, unitary, self.runs[a], self.runs[b]))
        for wire in a, b:
            self.runs[wire] = []
            self.histories[wire].append(len(self.blocks) - 1)

    def _get_block(self, index: int, wire: int) -> Block:
        """Returns the block with `wire` first."""
        block = self.blocks[index]
        assert block
        a, b, unitary, run_a, run_b = block
        return block if a == wire else Block(b, a, two_qubit.reverse_qubits(unitary), run_b, run_a)

    def _count_savings(self, merged: Unitary, *parts: Unitary) -> int:
        total = sum(count_entanglers(part, self.entangler) for part in parts)
        return total - count_entanglers(merged, self.entangler)

    def _absorb_predecessor(self, a: int, b: int, unitary: Unitary) -> Unitary:
        """Removes a directly preceding block on the same wires, and returns the product."""
        if not self.histories[a] or self.histories[a][-1:] != self.histories[b][-1:]:
            return unitary
        on_a, on_b = _multiply_run(self.runs[a]), _multiply_run(self.runs[b])
        if on_a is None or on_b is None:
            return unitary
        previous = self._get_block(self.histories[a][-1], a)
        product = _to_matrix(unitary) @ two_qubit.kron(on_a, on_b) @ _to_matrix(previous.unitary)
        merged = two_qubit.serialize_unitary(product)
        if self._count_savings(merged, unitary, previous.unitary) < 0:  # Possible with iSWAP.
            return unitary
        self.blocks[self.histories[a].pop()] = self.blocks[self.histories[b].pop()] = None
        self.runs[a], self.runs[b] = previous.run_a, previous.run_b
        return merged

    def _commute_to_earlier_block(self, a: int, b: int, unitary: Unitary) -> Unitary:
        """Moves the controlled part into the last block on the same wires; returns the rest."""
        recent_a, recent_b = (set(self.histories[w][-_MAX_COMMUTED_BLOCKS:]) for w in (a, b))
        if not (shared := recent_a & recent_b) or not (parts := _split_controlled_gate(unitary)):
            return unitary
        index, (axis_a, axis_b, phase, local) = max(shared), parts
        if (moved_a := self._pull_back_to_block(axis_a, a, index)) is None:
            return unitary
        if (moved_b := self._pull_back_to_block(axis_b, b, index)) is None:
            return unitary
        earlier = self._get_block(index, a)
        product = _build_controlled_phase(moved_a, moved_b, phase) @ _to_matrix(earlier.unitary)
        merged = two_qubit.serialize_unitary(product)
        if self._count_savings(merged, unitary, earlier.unitary) <= 0:
            return unitary
        self.blocks[index] = earlier._replace(unitary=merged)
        return local

    def _pull_back_to_block(self, axis: _Axis, wire: int, index: int) -> _Axis:
        axis = _pull_back_through_run(axis, self.runs[wire])
        for later_index in reversed(self.histories[wire]):
            if later_index == index or axis is None:
                break
            block = self._get_block(later_index, wire)
            axis = _pull_back_through_run(_pull_back_through_gate(axis, block.unitary), block.run_a)
        return axis


def _drop_measured_phases(program: Program) -> Program:
    """Removes each controlled phase that commutes to the end and is diagonal when measured."""
    axes = [
        _pull_back_through_run(_PAULIS[2] if wire in program.measured_wires else None, run)
        for wire, run in enumerate(program.final_runs)
    ]
    blocks = []
    for a, b, unitary, run_a, run_b in reversed(program.blocks):
        on_a = _pull_back_through_gate(axes[a], unitary)
        on_b = _pull_back_through_gate(axes[b], two_qubit.reverse_qubits(unitary))
        if on_a is not None and on_b is not None and (parts := _split_controlled_gate(unitary)):
            unitary = parts[-1]
        axes[a], axes[b] = _pull_back_through_run(on_a, run_a), _pull_back_through_run(on_b, run_b)
        blocks.append(Block(a, b, unitary, run_a, run_b))
    return attrs.evolve(program, blocks=blocks[::-1])


_to_matrix = two_qubit.deserialize_unitary


def _multiply_run(run: Run) -> np.ndarray | None:
    """Returns None if the run has a symbol or a wait."""
    product = Rotation()
    for gate in run:
        if not isinstance(gate, Rotation):
            return None
        product = product.compose_with(gate)
    return product.to_matrix()


def _pull_back_through_run(axis: _Axis, run: Run) -> _Axis:
    """Returns the axis before `run` that becomes `axis` after it. A wait blocks every axis."""
    for gate in reversed(run):
        if axis is not None and isinstance(gate, Rotation):
            matrix = gate.to_matrix()
            axis = matrix.conj().T @ axis @ matrix
        elif axis is None or not isinstance(gate, Angle) or abs(axis[0, 1]) > TOLERANCE:
            return None
    return axis


def _pull_back_through_gate(axis: _Axis, unitary: Unitary) -> _Axis:
    """`axis` is on the gate's first qubit."""
    if axis is None:
        return None
    local, remainder = _conjugate_axis(axis, _to_matrix(unitary))
    return local if np.abs(remainder).max() < TOLERANCE else None


def _conjugate_axis(axis: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Splits the operator that `matrix` maps to `axis` into a part on that qubit, and the rest."""
    operator = matrix.conj().T @ two_qubit.kron(axis, _IDENTITY) @ matrix
    local = (operator[::2, ::2] + operator[1::2, 1::2]) / 2
    return local, operator - two_qubit.kron(local, _IDENTITY)


@functools.lru_cache(maxsize=1024)
def _split_controlled_gate(
    unitary: Unitary,
) -> tuple[np.ndarray, np.ndarray, complex, Unitary] | None:
    """Returns the axes and the phase of a controlled phase, and the local gate that follows it."""
    inputs, outputs = [], []
    for matrix in _to_matrix(unitary), _to_matrix(two_qubit.reverse_qubits(unitary)):
        remainders = np.array([_conjugate_axis(pauli, matrix)[1].ravel() for pauli in _PAULIS])
        directions, norms, _ = np.linalg.svd(remainders.view(float), full_matrices=False)
        if norms[-1] > TOLERANCE:
            return None
        outputs.append(np.tensordot(directions[:, -1], _PAULIS, 1))
        inputs.append(_conjugate_axis(outputs[-1], matrix)[0])
    before, after = (two_qubit.kron(*np.linalg.eigh(axes)[1]) for axes in (inputs, outputs))
    diagonal = np.diag(after.conj().T @ _to_matrix(unitary) @ before)
    phase = diagonal[0] * diagonal[3] / (diagonal[1] * diagonal[2])
    local = _to_matrix(unitary) @ _build_controlled_phase(inputs[0], inputs[1], 1 / phase)
    return inputs[0], inputs[1], phase, two_qubit.serialize_unitary(local)


def _build_controlled_phase(axis_a: np.ndarray, axis_b: np.ndarray, phase: complex) -> np.ndarray:
    return np.eye(4) + (phase - 1) / 4 * two_qubit.kron(_IDENTITY + axis_a, _IDENTITY + axis_b)
