"""The interface of a readout circuit."""

import abc
import math
from collections.abc import Iterator, Sequence

import attrs
import cirq
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.readouts.estimators import Estimator
from qkan_cirq.state_preparation.base import Preparation

type StateAngles = Sequence[Sequence[cirq.TParamVal]]


@attrs.frozen(kw_only=True)
class OffsetPadding:
    """Makes a merged vector's sum non-negative by adding its L1 norm, for the offset readout.

    The norm goes into the padding and the T_0 entries only. Spread over the entries that depend
    on the input, it would put the sum itself into the classically computed L2 norm.
    """

    edge_count: int
    degree: int
    width: int

    @property
    def length(self) -> int:
        return self.edge_count * (self.degree + 1)

    def add_offset(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Returns padded vectors `[term, 2**width]`, and the offset `[term]` of their sums."""
        offsets = np.abs(vectors).sum(axis=1)
        indices = np.arange(1 << self.width)
        mask = (indices >= self.length) | (indices % (self.degree + 1) == 0)
        padded = offsets[:, None] * (mask / mask.sum())
        padded[:, : self.length] += vectors
        return padded, offsets


@attrs.frozen(kw_only=True)
class ReadoutCircuit(abc.ABC):
    """One register, which measures the overlap of unit vectors `a` and `b`.

    Attributes:
        data_width: Each vector has `2**data_width` entries.
        length: The number of leading entries that can be nonzero.
        is_uniform: Whether `a` is the uniform state, passed as `None`.
        offset_padding: The transformation that the offset readout applies to `b`.
    """

    data_width: int
    length: int
    is_uniform: bool
    offset_padding: OffsetPadding | None = None

    @property
    @abc.abstractmethod
    def width(self) -> int:
        """The number of qubits, including the ancilla."""

    @property
    @abc.abstractmethod
    def estimator(self) -> Estimator: ...

    @abc.abstractmethod
    def build_operations(
        self, preparation: Preparation, qubits: Sequence[cirq.Qid], angles: StateAngles
    ) -> Iterator[cirq.OP_TREE]:
        """Yields all operations except the measurement, for angles `[state, angle]`."""

    @property
    def measured_width(self) -> int:
        """The number of leading qubits that are measured."""
        return 1 if self.estimator.is_ancilla_only else self.width

    @property
    def state_count(self) -> int:
        return 1 if self.is_uniform else 2

    @property
    def state_width(self) -> int:
        return self.data_width

    @property
    def state_length(self) -> int:
        return self.length

    @property
    def has_uniform_half(self) -> bool:
        """Whether the first half of each prepared state is uniform."""
        return False

    def build_states(self, a: Floats | None, b: Floats) -> list[Floats]:
        """Returns the `state_count` arrays `[term, 2**state_width]` that the circuit prepares."""
        return [b] if a is None else [b, a]

    def compute_exact_overlaps(self, a: Floats | None, b: Floats) -> Floats:
        """For classical signs, references and forecasts; never for a measured sign or value."""
        return b.sum(axis=1) / math.sqrt(b.shape[1]) if a is None else np.einsum("te,te->t", a, b)
