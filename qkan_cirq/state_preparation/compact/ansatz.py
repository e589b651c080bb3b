"""A fixed sequence of real gates whose angles are fitted to each state."""

import functools
from collections.abc import Sequence

import attrs
import cirq
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.base import FitResult, validate_states
from qkan_cirq.state_preparation.compact.amplitudes import AnsatzArrays
from qkan_cirq.state_preparation.compact.fitting import fit_batch


@attrs.frozen
class Ansatz:
    """An RY on every qubit; then, for each pair, the entangler and an RY on both its qubits."""

    width: int
    pairs: tuple[tuple[int, int], ...]  # Qubit indices of each entangler, in time order.
    entangler: cirq.Gate = cirq.CZ  # Must have a real matrix.
    start_count: int = 24  # The maximum number of random starting points for a state.

    @property
    def angle_count(self) -> int:
        return self.width + 2 * len(self.pairs)

    @functools.cached_property
    def arrays(self) -> AnsatzArrays:
        return AnsatzArrays(
            bit_masks=1 << (self.width - 1 - np.array(self.pairs, dtype=np.int64)),
            entangler=np.ascontiguousarray(cirq.unitary(self.entangler).real),
        )

    def operations(
        self, qubits: Sequence[cirq.Qid], angles: Sequence[cirq.TParamVal]
    ) -> list[cirq.Operation]:
        targets = [*qubits, *(qubits[position] for pair in self.pairs for position in pair)]
        rotations = [cirq.ry(angle).on(qubit) for angle, qubit in zip(angles, targets, strict=True)]
        operations = rotations[: self.width]
        for k in range(self.width, self.angle_count, 2):
            operations += [self.entangler.on(*targets[k : k + 2]), *rotations[k : k + 2]]
        return operations

    def fit(self, states: Floats) -> FitResult:
        """Warm starts make the angles depend on the batch, but not on Numba's thread count."""
        states = np.require(validate_states(states, self.width), requirements=["C", "W"])
        return fit_batch(self.arrays, states, self.start_count)
