"""Selection of the candidate preparations for a register."""

import networkx as nx

from qkan_cirq.scheme import Prep
from qkan_cirq.state_preparation.base import Preparation
from qkan_cirq.state_preparation.mottonen.preparation import mottonen_for
from resource_estimator.gates import TwoQubitGate

MAX_FITTED_WIDTH = 8
"""Wider states use Möttönen only: each additional qubit makes a fit several times slower."""


def list_preparation_candidates(
    method: str,
    width: int,
    *,
    coupling: nx.Graph | None = None,
    entangler: TwoQubitGate = TwoQubitGate.CZ,
    length: int | None = None,
    uniform_half: bool = False,
) -> tuple[Preparation, ...]:
    """Lists preparations by increasing native gate count. The last, Möttönen, always converges.

    Args:
        method: "mottonen", or "compact" to include the ansatzes that are cheaper than it.
        width: Number of qubits.
        coupling: Coupling graph; None means all-to-all. An ansatz requires a `width`-qubit path.
        entangler: Native two-qubit gate of the device.
        length: Number of leading amplitudes that may be nonzero.
        uniform_half: Whether the first half of the amplitudes are equal, as in the Hadamard test
            of a merged node. Like padding, this permits a shorter first ansatz.
    """
    mottonen = mottonen_for(width, coupling, length)
    if Prep(method) is Prep.MOTTONEN or not 2 <= width <= MAX_FITTED_WIDTH:
        return (mottonen,)
    if coupling is not None and not _contains_path(coupling, width):
        return (mottonen,)

    # Deferred, so that Möttönen preparation does not import Numba.
    from qkan_cirq.state_preparation.compact.catalog import GIVENS_GATES, list_ansatzes

    mottonen_cost = mottonen.cnot_count * (2 if entangler in GIVENS_GATES else 1)
    ansatzes = list_ansatzes(mottonen.width, entangler, mottonen.length, uniform_half)
    return (*(ansatz for ansatz in ansatzes if len(ansatz.pairs) < mottonen_cost), mottonen)


def _contains_path(coupling: nx.Graph, width: int) -> bool:
    return nx.isomorphism.GraphMatcher(coupling, nx.path_graph(width)).subgraph_is_monomorphic()
