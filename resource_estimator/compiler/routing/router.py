"""Swap insertion within a region, so that the wires of each two-qubit gate are adjacent."""

import functools
from collections.abc import Sequence

import attrs
import networkx as nx
import numpy as np

from resource_estimator.compiler.ir import Block, PlacedProgram, Program, Run
from resource_estimator.compiler.routing.table import RoutingTable, build_routing_table
from resource_estimator.compiler.synthesis.two_qubit import (
    SWAP,
    Unitary,
    append_swap,
    count_entanglers,
)
from resource_estimator.gates import TwoQubitGate

_SEARCH_BUDGET = 80_000  # Beam width times gate count times wire count.
_BEAM_WIDTH_RANGE = 8, 256
_REVERSE_PASS_COUNT = 2
_SWAP_PENALTY = 0.01  # Breaks ties in gate count in favor of fewer swaps.


@attrs.frozen(eq=False)
class Route:
    """An initial layout, and one move of the beam search for each block."""

    table: RoutingTable
    initial_layout: list[int]
    moves: np.ndarray

    def apply_to(self, program: Program, sites: list[int]) -> PlacedProgram:
        """Inserts the swaps, merging each with a preceding gate on the same pair if possible."""
        from resource_estimator.compiler.routing.beam_search import apply_move

        node_count = len(self.table.distance)
        layout, swaps = np.array(self.initial_layout), np.empty((node_count, 2), np.int64)
        blocks: list[Block] = []
        last_block: dict[int, int] = {}
        swap_count = 0

        def add_block(block: Block) -> None:
            last_block[block.a] = last_block[block.b] = len(blocks)
            blocks.append(block)

        def add_swap(p: int, q: int) -> None:
            if (index := last_block.get(p)) is not None and index == last_block.get(q):
                blocks[index] = blocks[index]._replace(unitary=append_swap(blocks[index].unitary))
            else:
                add_block(Block(p, q, SWAP, [], []))

        for block, move in zip(program.blocks, self.moves.tolist(), strict=True):
            merged_swap = move & 1
            count = apply_move(layout, block.a, block.b, move - merged_swap, self.table, swaps)
            for p, q in swaps[:count].tolist():
                add_swap(p, q)
            p, q = layout.item(block.a), layout.item(block.b)
            add_block(block._replace(a=p, b=q))
            if merged_swap:
                add_swap(p, q)
                layout[block.a], layout[block.b] = q, p
            swap_count += count + merged_swap
        final_layout = layout.tolist()
        runs: list[Run] = [[] for _ in range(node_count)]
        for node, run in zip(final_layout, program.final_runs, strict=True):
            runs[node] = run
        routed = Program(blocks, runs, frozenset(final_layout[w] for w in program.measured_wires))
        return PlacedProgram(routed, sites, self.initial_layout, final_layout, swap_count)


def find_route(
    program: Program,
    graph: nx.Graph,
    region: Sequence[int],
    entangler: TwoQubitGate,
    initial_layout: Sequence[int] | None = None,
) -> Route:
    """Routes with node `i` on site `region[i]`. Searches for `initial_layout` if it is None."""
    adjacency = tuple(tuple(other in graph[site] for other in region) for site in region)
    gates = tuple(block[:3] for block in program.blocks)
    start = initial_layout and tuple(initial_layout)
    return _search_route(gates, program.wire_count, adjacency, entangler, start)


# Templates that differ in their register count or their one-qubit gates share routes.
@functools.lru_cache(maxsize=64)
def _search_route(
    gates: tuple[tuple[int, int, Unitary], ...],
    wire_count: int,
    adjacency: tuple[tuple[bool, ...], ...],
    entangler: TwoQubitGate,
    initial_layout: tuple[int, ...] | None,
) -> Route:
    # Deferred, because Numba takes 0.6 s to load and most circuits need no swaps.
    from resource_estimator.compiler.routing.beam_search import search_moves

    table = build_routing_table(np.array(adjacency, float))
    pairs = np.array([gate[:2] for gate in gates])
    overhead = {
        u: count_entanglers(append_swap(u), entangler) - count_entanglers(u, entangler)
        for u in {unitary for *_, unitary in gates}
    }
    costs = np.array([overhead[unitary] + _SWAP_PENALTY for *_, unitary in gates])
    width = int(np.clip(_SEARCH_BUDGET // (len(pairs) * wire_count), *_BEAM_WIDTH_RANGE))

    def search_forward(starts: np.ndarray) -> tuple[float, list[int], np.ndarray, np.ndarray]:
        cost, index, moves, ends = search_moves(pairs, costs, starts, table, width)
        return cost, starts[index].tolist(), moves, ends

    if initial_layout is not None:
        attempts = [search_forward(np.array([initial_layout]))]
    else:
        # As in SABRE, the final layouts of the reversed circuit are good initial layouts.
        attempts = [search_forward(_build_greedy_layouts(pairs, table.distance, width))]
        shuffled = np.random.default_rng(0).random((4 * width, wire_count)).argsort(axis=1)
        for _ in range(_REVERSE_PASS_COUNT):
            ends = np.concatenate([attempts[-1][-1], shuffled])
            *_, starts = search_moves(pairs[::-1].copy(), costs[::-1].copy(), ends, table, width)
            attempts.append(search_forward(starts))
    _, layout, moves, _ = min(attempts, key=lambda attempt: attempt[0])
    return Route(table, layout, moves)


def _build_greedy_layouts(pairs: np.ndarray, distance: np.ndarray, count: int) -> np.ndarray:
    """Assigns each wire, in order of first use, to the free node nearest to its neighbors."""
    node_count = len(distance)
    weights = np.zeros((node_count, node_count))
    np.add.at(weights, tuple(pairs.T), 1 / (1 + np.arange(len(pairs)) / node_count))
    weights += weights.T
    first_wire, *other_wires = dict.fromkeys(pairs.ravel().tolist())
    layouts = np.zeros((min(count, node_count), node_count), np.int64)
    layouts[:, first_wire] = np.linspace(0, node_count - 1, len(layouts))
    free = np.arange(node_count) != layouts[:, [first_wire]]
    adjacency, assigned = (distance == 1).astype(float), [first_wire]
    for wire in other_wires:
        neighbors = [other for other in assigned if weights[wire, other]] or assigned[-1:]
        cost = (weights[wire, neighbors] + 1e-3) @ distance[layouts[:, neighbors]]
        # Ties go to the node with the fewest free neighbors.
        layouts[:, wire] = np.where(free, cost + 1e-5 * free @ adjacency, np.inf).argmin(axis=1)
        free[np.arange(len(layouts)), layouts[:, wire]] = False
        assigned.append(wire)
    return layouts
