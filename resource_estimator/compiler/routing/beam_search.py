"""The router's kernel: a beam search over layouts, one two-qubit gate at a time.

A layout maps each wire to a node of the region. A move swaps a gate's wires toward each other on
a shortest path until they are adjacent. Its bit 0 appends a swap that merges with the gate, bit 1
selects one of two paths, and the higher bits give the number of swaps applied to the first wire.
"""

import numba
import numpy as np

from resource_estimator.compiler.routing.table import RoutingTable
from resource_estimator.numba_notice import announce_compilation

_SWAP_COST = 3.0
_LOOKAHEAD_WEIGHT = 0.3


@numba.njit(cache=True)
def apply_move(
    layout: np.ndarray, a: int, b: int, move: int, table: RoutingTable, swaps: np.ndarray
) -> int:
    """Updates `layout` in place, writes the node pairs to `swaps`, and returns their count."""
    path, swap_count_a = (move >> 1) & 1, move >> 2
    swap_count = table.distance[layout[a], layout[b]] - 1 + (move & 1)
    for index in range(swap_count):
        moving_wire, fixed_wire = (a, b) if index < swap_count_a else (b, a)
        source = layout[moving_wire]
        destination = table.next_hop[path, source, layout[fixed_wire]]
        for wire in range(len(layout)):
            if layout[wire] == destination:
                layout[wire] = source
        layout[moving_wire] = destination
        swaps[index, 0], swaps[index, 1] = source, destination
    return swap_count


@numba.njit(cache=True)
def search_moves(
    pairs: np.ndarray, merge_costs: np.ndarray, starts: np.ndarray, table: RoutingTable, width: int
) -> tuple[float, int, np.ndarray, np.ndarray]:
    """Returns the best route's cost, index in `starts` and moves, and the beam's final layouts."""
    gate_count, wire_count = len(pairs), starts.shape[1]
    horizon = 8 + 2 * wire_count
    decay = 1 - 3 / horizon
    capacity = max(width, len(starts)) * 4 * table.distance.max()
    layouts, costs = starts.copy(), np.zeros(len(starts))
    candidates = np.empty((capacity, wire_count), np.int64)
    origins = np.empty((capacity, 2), np.int64)
    candidate_costs, scores = np.empty(capacity), np.empty(capacity)
    history = np.empty((gate_count, width, 2), np.int32)
    swaps = np.empty((wire_count, 2), np.int64)
    has_second_path = (table.next_hop[0] != table.next_hop[1]).any()  # A tree has none.
    for gate in range(gate_count):
        a, b = pairs[gate, 0], pairs[gate, 1]
        count = 0
        for parent in range(len(layouts)):
            swap_count = table.distance[layouts[parent, a], layouts[parent, b]] - 1
            for move in range(4 * (swap_count + 1) if swap_count else 2):
                if move & 2 and not has_second_path:
                    continue
                layout = candidates[count]
                for wire in range(wire_count):
                    layout[wire] = layouts[parent, wire]
                apply_move(layout, a, b, move, table, swaps)
                cost = costs[parent] + _SWAP_COST * swap_count + merge_costs[gate] * (move & 1)
                weight, score = _SWAP_COST * _LOOKAHEAD_WEIGHT, cost
                for next_gate in range(gate + 1, min(gate + horizon, gate_count)):
                    p, q = layout[pairs[next_gate, 0]], layout[pairs[next_gate, 1]]
                    score += weight * (table.distance[p, q] - 1)
                    weight *= decay
                candidate_costs[count], scores[count] = cost, score
                origins[count, 0], origins[count, 1] = parent, move
                count += 1
        selected = _select_distinct_layouts(candidates, scores[:count], width)
        layouts, costs = candidates[selected], candidate_costs[selected]
        for rank, index in enumerate(selected):
            history[gate, rank, 0], history[gate, rank, 1] = origins[index, 0], origins[index, 1]
    moves = np.empty(gate_count, np.int64)
    state = 0
    for gate in range(gate_count - 1, -1, -1):
        state, moves[gate] = history[gate, state, 0], history[gate, state, 1]
    return costs[0], state, moves, layouts


announce_compilation(search_moves, "the router")


@numba.njit(cache=True)
def _select_distinct_layouts(layouts: np.ndarray, scores: np.ndarray, width: int) -> np.ndarray:
    selected = np.empty(width, np.int64)
    hashes: set[int] = set()
    for index in np.argsort(scores, kind="mergesort"):
        layout_hash = 0
        for node in layouts[index]:
            layout_hash = layout_hash * 1_000_003 + node
        if layout_hash not in hashes:
            selected[len(hashes)] = index
            hashes.add(layout_hash)
            if len(hashes) == width:
                break
    return selected[: len(hashes)]
