"""Packing of disjoint connected regions into a nearly full device, ignoring calibration."""

import collections
import heapq
from collections.abc import Callable, Iterator, Sequence

import attrs
import networkx as nx
import numpy as np
import scipy.optimize
import scipy.sparse

type Region = frozenset[int]
type _State = tuple[Region, tuple[Region, ...]]  # The free sites, and the assigned regions.

_CORNER_COUNT = 12
_EXTRA_BUDGET = 600  # Total size of the regions tried per corner, beyond the device's size.
_BEAM_BUDGET = 160  # Beam width times region size.
_MAX_EXACT_REGIONS = 3000
_MAX_EXACT_NODES = 200


def pack_regions(
    graph: nx.Graph, sizes: Sequence[int], is_preferred: Callable[[int, Region], bool], strict: bool
) -> list[Region] | None:
    """Finds a region for each of the descending `sizes`, by backtracking from several corners.

    Regions with `is_preferred(index, region)` are tried first; with `strict`, no others are.
    """
    neighbors = {site: frozenset(graph[site]) for site in graph}
    budget = len(graph) + _EXTRA_BUDGET
    for corner in sorted(graph, key=lambda site: (graph.degree[site], site))[:_CORNER_COUNT]:
        depths = dict.fromkeys(graph, 0) | nx.single_source_shortest_path_length(graph, corner)
        if regions := _Packer(neighbors, depths, sizes, is_preferred, strict, budget).run_search():
            return regions
    return None


@attrs.define
class _Packer:
    neighbors: dict[int, Region]
    depths: dict[int, int]  # Distance from the corner.
    sizes: Sequence[int]
    is_preferred: Callable[[int, Region], bool]
    strict: bool
    budget: int

    def run_search(self) -> list[Region] | None:
        stack = [self._expand_state(frozenset(self.neighbors), ())]
        while stack and self.budget > 0:
            if (state := next(stack[-1], None)) is None:
                stack.pop()
            elif len(state[1]) == len(self.sizes):
                return list(state[1])
            else:
                stack.append(self._expand_state(*state))
        return None

    def _expand_state(self, free: Region, assigned: tuple[Region, ...]) -> Iterator[_State]:
        """Yields each assignment of the next region, rooted at the least connected site first."""
        index, roots = len(assigned), free
        while roots and self.budget > 0 and self._has_capacity(free, index):
            root = min(roots, key=lambda s: (len(self.neighbors[s] & free), self.depths[s], s))
            fallbacks = []
            for region in self._grow_regions(root, free, self.sizes[index]):
                if not self._has_capacity(free - region, index + 1):
                    continue
                if self.is_preferred(index, region):
                    yield free - region, (*assigned, region)
                elif not self.strict:
                    fallbacks.append(region)
            yield from ((free - region, (*assigned, region)) for region in fallbacks)
            roots -= {root}
            if self.sizes[index] == self.sizes[-1]:  # No smaller region could include `root`.
                free = roots

    def _grow_regions(self, root: int, free: Region, size: int) -> list[Region]:
        """Beam search that minimizes the couplers to other free sites, then the total depth."""
        self.budget -= size
        regions = {frozenset([root]): (0, 0)}
        for _ in range(size - 1):
            scores = {}
            for region, (cut_size, total_depth) in regions.items():
                frontier = {other for site in region for other in self.neighbors[site]}
                for site in (frontier & free) - region:
                    adjacent = self.neighbors[site]
                    delta = len(adjacent & free) - 2 * len(adjacent & region)
                    scores[region | {site}] = cut_size + delta, total_depth + self.depths[site]
            beam = heapq.nsmallest(max(2, _BEAM_BUDGET // size), scores, key=scores.__getitem__)
            regions = {region: scores[region] for region in beam}
        return list(regions)

    def _has_capacity(self, free: Region, index: int) -> bool:
        """Whether the connected components of `free` are large enough for `sizes[index:]`."""
        sizes = self.sizes[index:]
        if not sizes or len(free) > 2 * sum(sizes) + sizes[0]:
            return True
        capacity, unvisited = 0, set(free)
        while unvisited:
            component = [unvisited.pop()]
            for site in component:
                component += self.neighbors[site] & unvisited
                unvisited -= self.neighbors[site]
            if sizes[0] == sizes[-1]:
                capacity += len(component) - len(component) % sizes[0]
            elif len(component) >= sizes[-1]:
                capacity += len(component)
        return capacity >= sum(sizes)


def pack_regions_exactly(graph: nx.Graph, sizes: Sequence[int]) -> list[Region] | None:
    """Solves an integer program over all regions. Returns None if infeasible or too large."""
    size_counts = collections.Counter(sizes)
    regions: list[Region] = []
    level = {frozenset([site]) for site in graph}
    for size in range(1, max(sizes) + 1):
        if size > 1:
            level = {r | {new} for r in level for site in r for new in graph[site] if new not in r}
        if len(level) > _MAX_EXACT_REGIONS:
            return None
        if size in size_counts:
            regions += sorted(level, key=sorted)
    incidence = scipy.sparse.lil_array((len(graph), len(regions)))
    for column, region in enumerate(regions):
        incidence[list(region), column] = 1
    has_size = np.equal.outer(list(size_counts), [len(region) for region in regions])
    counts = list(size_counts.values())
    result = scipy.optimize.milp(
        np.zeros(len(regions)),
        integrality=1,
        constraints=[(incidence, 0, 1), (has_size, counts, counts)],
        options={"node_limit": _MAX_EXACT_NODES},
    )
    if not result.success:
        return None
    return sorted((regions[i] for i in np.flatnonzero(result.x > 0.5)), key=len, reverse=True)
