"""Gate fusion into two-qubit blocks, each of which takes one pass over the state."""

from collections.abc import Sequence

import attrs
import numpy as np

from noise_models.simulators.exact.representations import Representation
from noise_models.simulators.lowering import Instruction, Matrix, Rotation


@attrs.define(eq=False)
class Chain:
    """Consecutive actions on one qubit: constant matrices alternating with rotations."""

    matrices: list[Matrix]
    rotations: list[Rotation] = attrs.field(factory=list)

    @property
    def is_identity(self) -> bool:
        return not self.rotations and self.matrices[0] is IDENTITY

    def append_matrix(self, matrix: Matrix) -> None:
        last = self.matrices[-1]
        self.matrices[-1] = matrix if last is IDENTITY else matrix.dot(last)

    def append_rotation(self, rotation: Rotation) -> None:
        self.rotations.append(rotation)
        self.matrices.append(IDENTITY)


@attrs.define(eq=False)
class Block:
    """A chain on each of two qubits, followed by a constant matrix on both."""

    qubits: tuple[int, ...]
    chains: list[Chain]
    matrix: Matrix


IDENTITY = np.eye(4)


def fuse_instructions(
    instructions: Sequence[Instruction], qubit_count: int, representation: Representation
) -> tuple[list[Block], list[Chain]]:
    """Returns the blocks in time order, and the trailing chain of each qubit."""
    blocks: list[Block] = []
    pending = [Chain([representation.initializer]) for _ in range(qubit_count)]
    latest: list[Block | None] = [None] * qubit_count
    for action, qubits in instructions:
        if isinstance(action, Rotation):
            pending[qubits[0]].append_rotation(action)
            continue
        matrix = representation.get_matrix(action)
        if len(qubits) == 1:
            pending[qubits[0]].append_matrix(matrix)
            continue
        a, b = qubits
        block = latest[a]
        if block is None or block is not latest[b] or pending[a].rotations or pending[b].rotations:
            latest[a] = latest[b] = block = Block(qubits, [pending[a], pending[b]], matrix)
            blocks.append(block)
        else:
            for position, qubit in enumerate(block.qubits):
                if (between := pending[qubit].matrices[0]) is not IDENTITY:
                    block.matrix = representation.embed_in_pair(between, position).dot(block.matrix)
            oriented = matrix if qubits == block.qubits else representation.swap_qubits(matrix)
            block.matrix = oriented.dot(block.matrix)
        pending[a], pending[b] = Chain([IDENTITY]), Chain([IDENTITY])
    return blocks, pending
