"""Candidate regions, which are connected sets of sites, for routing."""

import functools
import random
import statistics
from collections.abc import Callable

import networkx as nx
import rustworkx as rx

from resource_estimator.compiler.placement.embedding import to_rustworkx

type _Losses = dict[int, dict[int, float]]  # Of the coupler from a site to each neighbor.
type _Heuristic = Callable[[int, float, int], tuple[float, ...]]

_ROOT_COUNT = 24
# Sort keys for the next site of a region, from its coupler count into the region and the loss and
# depth of its best coupler. They produce compact, densely coupled and elongated regions.
_HEURISTICS: tuple[_Heuristic, ...] = (
    lambda coupler_count, loss, depth: (-coupler_count, depth, loss),
    lambda coupler_count, loss, depth: (-coupler_count, loss),
    lambda coupler_count, loss, depth: (loss / coupler_count, -depth),
)


@functools.lru_cache(maxsize=32)
def list_regions(graph: nx.Graph, size: int) -> list[list[int]]:
    """Returns regions of distinct shapes, alternating between most compact and lowest loss."""
    sites = [site for part in nx.connected_components(graph) if len(part) >= size for site in part]
    sites.sort(key=lambda site: (-graph.degree[site], graph.degree(site, weight="loss"), site))
    rng = random.Random(0)
    losses = {a: {b: edge["loss"] for b, edge in row.items()} for a, row in graph.adjacency()}
    shapes: dict[tuple[float, ...], tuple[float, list[int]]] = {}
    for root in sites[:_ROOT_COUNT]:
        for heuristic in _HEURISTICS:
            region = _grow_region(losses, root, size, heuristic, rng)
            # The sorted distance sums of its sites are a shape invariant.
            shape = tuple(sorted(rx.distance_matrix(to_rustworkx(graph, region)).sum(axis=1)))
            loss = statistics.fmean(losses[a][b] for a in region for b in losses[a] if b in region)
            shapes[shape] = min(shapes.get(shape, (loss, region)), (loss, region))
    by_distance = sorted(shapes, key=sum)
    by_loss = sorted(shapes, key=lambda shape: sum(shape) * shapes[shape][0])
    interleaved = (shape for pair in zip(by_distance, by_loss, strict=True) for shape in pair)
    return [shapes[shape][1] for shape in dict.fromkeys(interleaved)]


def _grow_region(
    losses: _Losses, root: int, size: int, heuristic: _Heuristic, rng: random.Random
) -> list[int]:
    site, depths = root, {root: 0}
    frontier: dict[int, list[tuple[float, int]]] = {}

    def compute_sort_key(site: int) -> tuple[float, ...]:
        return *heuristic(len(frontier[site]), *min(frontier[site])), rng.random()

    while len(depths) < size:
        for neighbor, loss in losses[site].items():
            if neighbor not in depths:
                frontier.setdefault(neighbor, []).append((loss, depths[site] + 1))
        site = min(frontier, key=compute_sort_key)
        depths[site] = min(depth for _, depth in frontier.pop(site))
    return list(depths)
