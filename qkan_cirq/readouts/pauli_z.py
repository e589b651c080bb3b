"""The measurement of one qubit, for the rotation baseline."""

from collections.abc import Iterator, Sequence

import attrs
import cirq

from qkan_cirq.arrays import Floats
from qkan_cirq.readouts.base import ReadoutCircuit, StateAngles
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.state_preparation.base import Preparation


@attrs.frozen(kw_only=True)
class PauliZMeasurement(ReadoutCircuit):
    """Prepares the one-qubit state `b`. Its "overlap" is `<b|Z|b>`, and it has no `a`."""

    @property
    def width(self) -> int:
        return 1

    @property
    def estimator(self) -> Estimator:
        return Estimator.ANCILLA

    def build_operations(
        self, preparation: Preparation, qubits: Sequence[cirq.Qid], angles: StateAngles
    ) -> Iterator[cirq.OP_TREE]:
        yield preparation.operations(qubits, angles[0])

    def compute_exact_overlaps(self, a: Floats | None, b: Floats) -> Floats:
        return b[:, 0] ** 2 - b[:, 1] ** 2
