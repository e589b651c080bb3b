"""The ansatzes in use, all on a line of qubits. scripts/search_ansatzes.py finds them.

Each entangler adds two angles, so a dense state on `w` qubits needs at least `(2**w - w) / 2`.
Structured states need fewer: with the amplitudes split into equal blocks, a block of padding or a
repeated uniform block does not increase the Schmidt rank across that cut. A short prefix of gates
then completes the leading qubits.
"""

import itertools
from typing import NamedTuple

import cirq
import numpy as np

from qkan_cirq.state_preparation.compact.ansatz import Ansatz
from resource_estimator.gates import TwoQubitGate

GIVENS_GATES = {
    TwoQubitGate.SQRT_ISWAP: cirq.givens(np.pi / 4),
    TwoQubitGate.ISWAP: cirq.givens(np.pi / 2),
}
"""Real gates that cost one native gate, on the devices where a CZ would cost two."""

_CZ, _ISWAP = cirq.CZ, GIVENS_GATES[TwoQubitGate.ISWAP]
_ROOT = GIVENS_GATES[TwoQubitGate.SQRT_ISWAP]


class _Entry(NamedTuple):
    """A pattern for states with at most `rank` distinct nonzero blocks out of `block_count`."""

    pattern: str
    gate_counts: dict[cirq.Gate, int]
    rank: int = 1
    block_count: int = 1


_RANK_3 = "12 23 01 12 34 12"
_RANK_3_GIVENS = "12 23 01 34 12 23 12 01"
_RANK_4 = "23 12 34 23 01 45 12 23 12 34 12 01 34 12 45 01 34"

# By width, shortest first. The last entry of each width is for dense states.
_ENTRIES = {
    2: [_Entry("01", {_CZ: 1, _ISWAP: 1, _ROOT: 1})],
    3: [_Entry("01 12", {_CZ: 3, _ISWAP: 3, _ROOT: 4})],
    4: [
        _Entry("01 12 23", {_CZ: 6}, rank=3, block_count=4),
        _Entry("01 12 23", {_CZ: 7, _ISWAP: 7, _ROOT: 8}),
    ],
    5: [
        _Entry(f"{_RANK_3} | 23 34 23 23 34 34", {_CZ: 12}, rank=3, block_count=4),
        _Entry("12 23 01 34 12 23", {_CZ: 14, _ISWAP: 14, _ROOT: 16}),
    ],
    6: [
        _Entry(f"{_RANK_4} | 45 34", {_CZ: 22}, rank=4, block_count=8),
        _Entry(f"{_RANK_3} | 45 23 34", {_CZ: 24}, rank=3, block_count=4),
        _Entry(f"{_RANK_3_GIVENS} | 34 23 45", {_ISWAP: 27, _ROOT: 29}, rank=3, block_count=4),
        _Entry("23 12 34 23 01 45 12 34 23", {_CZ: 30, _ISWAP: 30, _ROOT: 32}),
    ],
    7: [
        _Entry(f"{_RANK_4} 12 01 | 56 45 34", {_CZ: 43}, rank=4, block_count=8),
        _Entry(f"{_RANK_3} | 45 23 34 56", {_CZ: 48}, rank=3, block_count=4),
        _Entry(f"{_RANK_3_GIVENS} | 34 56 23 45", {_ISWAP: 52, _ROOT: 55}, rank=3, block_count=4),
        _Entry("23 34 12 45 23 34 01 56 12 45 23 34", {_CZ: 62, _ISWAP: 62, _ROOT: 65}),
    ],
    8: [
        _Entry(f"{_RANK_4} 12 01 | 56 45 67 34", {_CZ: 76}, rank=4, block_count=8),
        _Entry(f"{_RANK_3} | 45 23 34 67 56", {_CZ: 97}, rank=3, block_count=4),
        _Entry(
            f"{_RANK_3_GIVENS} | 34 23 45 67 56", {_ISWAP: 102, _ROOT: 108}, rank=3, block_count=4
        ),
        _Entry("34 23 45 12 56 01 67", {_CZ: 126, _ISWAP: 126, _ROOT: 130}),
    ],
}


def get_real_entangler(native_gate: TwoQubitGate) -> cirq.Gate:
    """Returns a gate with a real matrix that costs one `native_gate`."""
    return GIVENS_GATES.get(native_gate, cirq.CZ)


def expand_pattern(pattern: str, gate_count: int) -> tuple[tuple[int, int], ...]:
    """Returns `gate_count` pairs. "12" couples qubits 1 and 2; the part after "|" repeats."""
    prefix, _, cycle = pattern.rpartition("|")
    tokens = itertools.chain(prefix.split(), itertools.cycle(cycle.split() or prefix.split()))
    return tuple((int(token[0]), int(token[1])) for token in itertools.islice(tokens, gate_count))


def list_ansatzes(width: int, gate: TwoQubitGate, length: int, uniform_half: bool) -> list[Ansatz]:
    """Lists the applicable ansatzes, shortest first, then a longer one as a fallback."""
    entangler = get_real_entangler(gate)
    options = []
    for pattern, gate_counts, rank, block_count in _ENTRIES[width]:
        nonzero_count = -(-length * block_count // 2**width)
        duplicate_count = max(block_count // 2 - 1, 0) if uniform_half else 0
        if entangler in gate_counts and nonzero_count - duplicate_count <= rank:
            options.append((pattern, gate_counts[entangler]))
    pattern, gate_count = options[-1]
    options.append((pattern, gate_count + gate_count // 4 + 1))
    # Wide ansatzes have fewer local minima, and each start is far more expensive.
    start_count = min(24, 2 ** (11 - width))
    return [Ansatz(width, expand_pattern(*option), entangler, start_count) for option in options]
