"""The interface that all state preparations implement."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import cirq
import numpy as np
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats, as_finite_array

type IntArray = NDArray[np.int64]


class FitResult(NamedTuple):
    """RY angles `[state, angle]` in radians, and whether they prepare each state `[state]`."""

    angles: Floats
    converged: NDArray[np.bool_]


class Preparation(Hashable, Protocol):
    """A fixed gate sequence that maps |0...0> to a real state, including its sign.

    Each angle parameterizes exactly one RY gate, so the parameter-shift rule applies.
    """

    @property
    def width(self) -> int: ...

    @property
    def angle_count(self) -> int: ...

    def operations(
        self, qubits: Sequence[cirq.Qid], angles: Sequence[cirq.TParamVal]
    ) -> list[cirq.Operation]:
        """Builds the gates from numeric or symbolic angles; `qubits[0]` is most significant."""

    def fit(self, states: Floats) -> FitResult:
        """Computes the angles for unit vectors `[state, 2**width]`."""


def validate_states(states: ArrayLike, width: int) -> Floats:
    """Converts `states` to finite floats `[state, 2**width]`."""
    array = as_finite_array(states, "states")
    if array.shape[1:] != (1 << width,):
        raise InputError(f"`states` must have shape [state, {1 << width}], got {array.shape}.")
    return array
