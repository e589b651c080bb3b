"""The two real-valued state representations: Pauli expectations and amplitudes."""

import functools
import operator
from collections.abc import Callable, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.simulators.lowering import IZ_TO_OUTCOMES, Channel, Instruction, Matrix, Rotation


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Representation:
    """A tensor with `axis_length` entries per qubit and a last axis of `part_count` entries.

    A one-qubit action is a 4 x 4 matrix on the qubit's axis and the last axis.

    Attributes:
        initializer: Expands the first entry on a qubit's axis to state 0, ignoring the others.
        max_qubits: The largest qubit count whose state fits in 512 MB.
    """

    axis_length: int
    part_count: int
    max_qubits: int
    initializer: Matrix
    get_matrix: Callable[[Channel], Matrix]

    @property
    def pair_size(self) -> int:
        return self.axis_length**2 * self.part_count

    def swap_qubits(self, pair_matrix: Matrix) -> Matrix:
        return pair_matrix.take(self._swap_indices)

    def embed_in_pair(self, matrix: Matrix, position: int) -> Matrix:
        """Extends a one-qubit matrix to a pair, acting on `position` 0 or 1."""
        embedded = np.zeros((self.pair_size, self.pair_size))
        for offset in range(0, self.pair_size, 4):
            embedded[offset : offset + 4, offset : offset + 4] = matrix
        return embedded if position else self.swap_qubits(embedded)

    @functools.cached_property
    def _swap_indices(self) -> NDArray[np.intp]:
        indices = np.arange(self.pair_size).reshape(self.axis_length, self.axis_length, -1)
        order = indices.swapaxes(0, 1).ravel()
        return np.add.outer(order * self.pair_size, order)


PAULIS = Representation(
    axis_length=4,
    part_count=1,
    max_qubits=13,
    initializer=np.outer([1.0, 1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0]),
    get_matrix=operator.attrgetter("pauli_matrix"),
)
AMPLITUDES = Representation(
    axis_length=2,
    part_count=2,
    max_qubits=25,
    initializer=np.diag([1.0, 1.0, 0.0, 0.0]),
    get_matrix=operator.attrgetter("amplitude_matrix"),
)


def split_readout_noise(
    instructions: Sequence[Instruction], measured: Sequence[int]
) -> tuple[list[Instruction], dict[int, Matrix]] | None:
    """Returns the unitary part and confusions `[reported, actual]`; None if there is gate noise."""
    unitary: list[Instruction] = []
    noise: dict[int, Matrix] = {}
    for action, qubits in instructions:
        is_unitary = isinstance(action, Rotation) or action.is_unitary
        if is_unitary and noise.keys().isdisjoint(qubits):
            unitary.append((action, qubits))
        elif isinstance(action, Rotation) or len(qubits) > 1:
            return None
        else:
            noise[qubits[0]] = action.pauli_matrix @ noise.get(qubits[0], np.eye(4))
    confusions = {}
    for qubit in noise.keys() & measured:
        if abs(noise[qubit][1, 2:]).max() > 1e-15:  # The outcome depends on X or Y.
            return None
        confusions[qubit] = 2 * IZ_TO_OUTCOMES @ noise[qubit][:2, :2] @ IZ_TO_OUTCOMES
    return unitary, confusions
