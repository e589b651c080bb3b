"""Möttönen preparation of real states, adapted to a coupling graph and to zero padding."""

import functools
from collections.abc import Sequence

import attrs
import cirq
import networkx as nx
import numpy as np

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.base import FitResult, validate_states
from qkan_cirq.state_preparation.mottonen.angles import AngleSolver
from qkan_cirq.state_preparation.mottonen.cascade import Cascade, Tree, build_cascade, find_hub_tree
from qkan_cirq.state_preparation.normalization import get_min_width

MAX_WIDTH = 20
_NORM_TOLERANCE = 1e-9


@attrs.frozen(kw_only=True)
class MottonenPreparation:
    """RY and CNOT gates that prepare any real state, including its sign.

    Attributes:
        width: Number of qubits.
        length: Number of leading amplitudes that may be nonzero.
        tree: Couplers used, as the path from each wire to the hub. None means all-to-all.
    """

    width: int
    length: int
    tree: Tree | None

    @functools.cached_property
    def _cascade(self) -> Cascade:
        # Leading qubits that the padding keeps at zero need no gates.
        return build_cascade(get_min_width(self.length), self.length, self.tree)

    @functools.cached_property
    def _solver(self) -> AngleSolver:
        return AngleSolver(self._cascade, self.length)

    @property
    def angle_count(self) -> int:
        """Number of angles, one for each RY gate."""
        return sum(multiplexer.rotation_count for multiplexer in self._cascade.multiplexers)

    @property
    def cnot_count(self) -> int:
        """Number of CNOT gates."""
        return self._cascade.cnot_count

    def operations(
        self, qubits: Sequence[cirq.Qid], angles: Sequence[cirq.TParamVal]
    ) -> list[cirq.Operation]:
        """Returns the gates in time order.

        Args:
            qubits: `width` qubits, most significant first.
            angles: `angle_count` numbers or symbols, in radians.

        Raises:
            InputError: `qubits` or `angles` has the wrong length.
        """
        if (len(qubits), len(angles)) != (self.width, self.angle_count):
            raise InputError(
                f"`qubits` and `angles` must have lengths {self.width} and {self.angle_count}, "
                f"got {len(qubits)} and {len(angles)}."
            )
        wires = self._cascade.wires
        qubit = dict(zip(wires, qubits[-len(wires) :], strict=True))
        cnot = functools.cache(lambda control, target: cirq.CNOT(qubit[control], qubit[target]))
        remaining_angles = iter(angles)
        operations: list[cirq.Operation] = []
        for multiplexer in self._cascade.multiplexers:
            for pairs in multiplexer.list_cnots_per_rotation():
                operations.extend(cnot(*pair) for pair in pairs)
                operations.append(cirq.ry(next(remaining_angles)).on(qubit[multiplexer.target]))
        return operations

    def fit(self, states: Floats) -> FitResult:
        """Computes the angles of a batch in closed form.

        Args:
            states: Real unit vectors `[state, 2**width]` that are zero from index `length` on.

        Returns:
            `angles` `[state, angle]` in radians, and `converged` `[state]`, which is all True.

        Raises:
            InputError: `states` has the wrong shape, norms or padding, or is not finite.
        """
        states = validate_states(states, self.width)
        if states[:, self.length :].any():
            row, index = np.argwhere(states[:, self.length :])[0] + (0, self.length)
            raise InputError(
                f"`states` must be zero from index {self.length} on, got {states[row, index]} at "
                f"[{row}, {index}]. Increase `length`."
            )
        norms = np.sqrt(np.vecdot(states, states))
        if (is_invalid := np.abs(norms - 1) > _NORM_TOLERANCE).any():
            raise InputError(
                f"`states` must be unit vectors, got norm {norms[is_invalid][0]} in row "
                f"{is_invalid.argmax()}. Apply qkan_cirq.normalized first."
            )
        return FitResult(self._solver.solve_batch(states), np.ones(len(states), dtype=np.bool_))


_get_cached_preparation = functools.lru_cache(maxsize=256)(MottonenPreparation)


def mottonen_for(
    width: int, coupling: nx.Graph | None = None, length: int | None = None
) -> MottonenPreparation:
    """Returns the Möttönen preparation with the fewest CNOTs that needs no swaps on a graph.

    Args:
        width: Number of qubits, from 1 to 20.
        coupling: Coupling graph; None means all-to-all. If no connected component is large
            enough, a line is assumed.
        length: Number of leading amplitudes that may be nonzero. Defaults to `2**width`.

    Raises:
        InputError: `width` or `length` is not an integer in its range.
    """
    if width not in range(1, MAX_WIDTH + 1):
        raise InputError(f"`width` must be an integer from 1 to {MAX_WIDTH}, got {width!r}.")
    size = 1 << int(width)
    length = size if length is None else length
    if not 1 <= length <= size or length % 1:
        raise InputError(f"`length` must be an integer from 1 to {size}, got {length!r}.")
    width, length = int(width), int(length)
    tree = None if coupling is None else find_hub_tree(coupling, get_min_width(length), length)
    return _get_cached_preparation(width=width, length=length, tree=tree)
