"""The gate structure of Möttönen's multiplexed rotations, on a coupler tree or all-to-all.

Multiplexer k creates bit k of the state. Its target alternates RY gates with CNOTs that add
control bits in Gray-code order, so each RY acts under a different parity of the controls. The
residual CNOTs only permute basis states, so the amplitudes are permuted instead of uncomputing.
"""

import collections
import functools
import itertools

import attrs
import networkx as nx

type Path = tuple[int, ...]
type Tree = tuple[Path, ...]  # The path from each wire to the hub.
type Cnot = tuple[int, int]

_HUB = 1  # The target wire of every multiplexer of a tree except the first.


@attrs.frozen(kw_only=True)
class Multiplexer:
    """One uniformly controlled RY.

    Attributes:
        shift_path: Wires from the target to an unused wire. Each passes its bit to the next.
        routes: Wires from each control to the target, most frequently used control first.
        rotation_count: Number of RY gates, and of control patterns with a prescribed angle.
    """

    shift_path: Path
    routes: tuple[Path, ...]
    rotation_count: int

    @property
    def target(self) -> int:
        return self.shift_path[0]

    @property
    def cnot_count(self) -> int:
        step_count = self.rotation_count - 1
        return (len(self.shift_path) - 1) + sum(
            (((step_count >> index) + 1) >> 1) * (2 * len(route) - 3)
            for index, route in enumerate(self.routes)
        )

    def list_shift_cnots(self) -> list[Cnot]:
        """One CNOT per hop suffices, because the target may keep a parity of the other wires."""
        return list(itertools.pairwise(self.shift_path))[::-1]

    def list_gray_steps(self) -> list[int]:
        """Lists the index of the route applied between each rotation and the next."""
        return [(step & -step).bit_length() - 1 for step in range(1, self.rotation_count)]

    def list_cnots_per_rotation(self) -> list[list[Cnot]]:
        """Lists the CNOTs that precede each rotation."""
        chains = [list(itertools.pairwise(route)) for route in self.routes]
        round_trips = [chain + chain[-2::-1] for chain in chains]
        return [self.list_shift_cnots(), *(round_trips[index] for index in self.list_gray_steps())]


@attrs.frozen
class Cascade:
    """Multiplexers in time order, and their wires from most to least significant."""

    multiplexers: tuple[Multiplexer, ...]
    wires: tuple[int, ...]

    @property
    def cnot_count(self) -> int:
        return sum(multiplexer.cnot_count for multiplexer in self.multiplexers)


def build_cascade(width: int, length: int, tree: Tree | None) -> Cascade:
    """Builds the cascade for `length` amplitudes, on wires first used in the order 0, 1, 2..."""
    multiplexers = []
    newest_bit: dict[int, int] = {}  # The newest bit that each wire depends on.
    for bit in range(width):
        path = (bit,) if tree is None or bit <= _HUB else tree[bit][::-1]
        newest_bit |= {after: newest_bit[before] for before, after in itertools.pairwise(path)}
        target = path[0]
        newest_bit.pop(target, None)
        routes = tuple(
            (wire, target) if tree is None else tree[wire]
            for wire in sorted(newest_bit, key=newest_bit.__getitem__, reverse=True)
        )
        # The Gray code can skip the padding only if the controls are in order of significance.
        pattern_count = ((length - 1) >> (width - bit)) + 1
        truncated = Multiplexer(shift_path=path, routes=routes, rotation_count=pattern_count)
        full = Multiplexer(
            shift_path=path, routes=tuple(sorted(routes, key=len)), rotation_count=1 << bit
        )
        multiplexers.append(min(truncated, full, key=lambda option: option.cnot_count))
        newest_bit[target] = bit
    return Cascade(tuple(multiplexers), tuple(sorted(newest_bit, key=newest_bit.__getitem__)))


def find_hub_tree(coupling: nx.Graph, width: int, length: int) -> Tree | None:
    """Finds the subtree with the fewest CNOTs, or None if all `width` wires can be coupled."""
    indices = {node: index for index, node in enumerate(coupling)}
    edges = tuple((indices[a], indices[b]) for a, b in coupling.edges())
    return None if width <= 2 else _search_hubs(edges, width, length)


@functools.lru_cache(maxsize=256)
def _search_hubs(edges: tuple[tuple[int, int], ...], width: int, length: int) -> Tree | None:
    graph = nx.Graph(list(edges))
    if len(graph) >= width and nx.density(graph) == 1:
        return None
    hubs = [node for part in nx.connected_components(graph) if len(part) >= width for node in part]
    if not hubs:
        return find_hub_tree(nx.path_graph(width), width, length)
    # Ties go to the tree that embeds at the most hubs, which gives placement the most options.
    counts = collections.Counter(_grow_tree(graph, hub, width) for hub in hubs)
    return min(
        counts, key=lambda tree: (build_cascade(width, length, tree).cnot_count, -counts[tree])
    )


def _grow_tree(graph: nx.Graph, hub: int, width: int) -> Tree:
    """Grows breadth first, in round-robin order of branches to keep new bits near the hub."""
    paths: dict[int, Path] = {hub: (hub,)}
    last_extended = {hub: 0}
    while len(paths) < width:
        path = min(
            ((node, *paths[end]) for end in paths for node in graph[end] if node not in paths),
            key=lambda path: (len(path), [last_extended[node] for node in path[:0:-1]]),
        )
        paths[path[0]] = path
        last_extended |= dict.fromkeys(path, len(paths))
    nodes = list(paths)
    nodes.insert(_HUB, nodes.pop(0))
    return tuple(tuple(map(nodes.index, paths[node])) for node in nodes)
