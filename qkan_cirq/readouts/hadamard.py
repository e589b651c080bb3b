"""The Hadamard test, which measures an overlap with its sign."""

import math
from collections.abc import Iterator, Sequence

import attrs
import cirq
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.readouts.base import ReadoutCircuit, StateAngles
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.state_preparation.base import Preparation

# The ratio estimator has less variance than the ancilla's if overlap**2 < 1/3, and a typical
# overlap**2 with the uniform state is 2**-data_width.
_MIN_RATIO_DATA_WIDTH = 3


@attrs.frozen(kw_only=True)
class HadamardTest(ReadoutCircuit):
    """Prepares (|0>|a> + |1>|b>)/sqrt(2) as one real state, and interferes the halves."""

    @property
    def width(self) -> int:
        return self.data_width + 1

    @property
    def estimator(self) -> Estimator:
        use_ratio = self.is_uniform and self.data_width >= _MIN_RATIO_DATA_WIDTH
        return Estimator.RATIO if use_ratio else Estimator.ANCILLA

    @property
    def state_count(self) -> int:
        return 1

    @property
    def state_width(self) -> int:
        return self.width

    @property
    def state_length(self) -> int:
        return (1 << self.data_width) + self.length

    @property
    def has_uniform_half(self) -> bool:
        return self.is_uniform

    def build_states(self, a: Floats | None, b: Floats) -> list[Floats]:
        first_half = np.broadcast_to(1 / math.sqrt(b.shape[1]), b.shape) if a is None else a
        states = np.concatenate([first_half, b], axis=1)
        states /= math.sqrt(2)
        return [states]

    def build_operations(
        self, preparation: Preparation, qubits: Sequence[cirq.Qid], angles: StateAngles
    ) -> Iterator[cirq.OP_TREE]:
        yield preparation.operations(qubits, angles[0])
        yield cirq.H.on_each(qubits[: self.measured_width])


@attrs.frozen(kw_only=True)
class LinearHadamardTest(HadamardTest):
    """The Hadamard test against the uniform state, with an estimator that is linear in counts."""

    @property
    def estimator(self) -> Estimator:
        return Estimator.DIFFERENCE
