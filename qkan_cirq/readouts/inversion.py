"""The inversion test, which measures a squared overlap without an ancilla."""

from collections.abc import Iterator, Sequence

import attrs
import cirq

from qkan_cirq.readouts.base import ReadoutCircuit, StateAngles
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.state_preparation.base import Preparation


@attrs.frozen(kw_only=True)
class InversionTest(ReadoutCircuit):
    """Prepares `b` and applies the inverse preparation of `a`."""

    @property
    def width(self) -> int:
        return self.data_width

    @property
    def estimator(self) -> Estimator:
        return Estimator.ALL_ZERO

    def build_operations(
        self, preparation: Preparation, qubits: Sequence[cirq.Qid], angles: StateAngles
    ) -> Iterator[cirq.OP_TREE]:
        yield preparation.operations(qubits, angles[0])
        if self.is_uniform:
            yield cirq.H.on_each(qubits)
        else:
            yield cirq.inverse(preparation.operations(qubits, angles[1]))
