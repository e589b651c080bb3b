"""The SWAP test, which measures a squared overlap on an ancilla."""

from collections.abc import Iterator, Sequence

import attrs
import cirq

from qkan_cirq.readouts.base import ReadoutCircuit, StateAngles
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.state_preparation.base import Preparation


@attrs.frozen(kw_only=True)
class SwapTest(ReadoutCircuit):
    """Prepares `a` and `b` on separate qubits, and swaps them under the ancilla's control."""

    @property
    def width(self) -> int:
        return 2 * self.data_width + 1

    @property
    def estimator(self) -> Estimator:
        return Estimator.SWAP

    def build_operations(
        self, preparation: Preparation, qubits: Sequence[cirq.Qid], angles: StateAngles
    ) -> Iterator[cirq.OP_TREE]:
        ancilla, *data = qubits
        a, b = data[: self.data_width], data[self.data_width :]
        yield cirq.H.on_each(a) if self.is_uniform else preparation.operations(a, angles[1])
        yield preparation.operations(b, angles[0])
        yield cirq.H(ancilla)
        yield [cirq.CSWAP(ancilla, *pair) for pair in zip(a, b, strict=True)]
        yield cirq.H(ancilla)
