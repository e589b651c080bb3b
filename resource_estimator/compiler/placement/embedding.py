"""Minimum-loss embeddings of an interaction graph in the coupling graph, by branch and bound.

The bound is exact on a spanning tree of the interactions, except that distant wires may share a
site. The budget is a step count rather than a timeout, so that results are reproducible.
"""

import functools
import heapq
import math
from typing import NamedTuple

import networkx as nx
import numpy as np
import rustworkx as rx

from resource_estimator.compiler.ir import Program
from resource_estimator.compiler.scheduling import build_schedule
from resource_estimator.compiler.target import Target
from resource_estimator.compiler.translation import translate_program

_STEPS_PER_ROOT = 2_000
_ROOT_BUDGET = 6  # The total budget, in multiples of one root's.
_VF2_STEPS_PER_SITE = 300


class Embedding(NamedTuple):
    loss: float
    sites: list[int]


class PlacementCost(NamedTuple):
    """The first-order loss of a program on each site and coupler."""

    graph: nx.Graph  # The interaction graph; each edge has its native entangler `count`.
    site_loss: np.ndarray  # `[wire, site]`, from pulses, idling and readout.
    coupler_loss: np.ndarray  # Per entangler, indexed like `Target.coupler_table`.

    @staticmethod
    def from_program(program: Program, target: Target) -> PlacementCost:
        wires, measured = range(program.wire_count), list(program.measured_wires)
        native = translate_program(program, target.device.gates, frozenset())
        schedule = build_schedule(native, lambda wires: target.median_gate_ns[len(wires)])
        counts, graph = schedule.gate_counts, program.build_interaction_graph()
        for a, b in graph.edges:
            graph.edges[a, b]["count"] = counts[a, b] + counts[b, a]
        loss_per_ns = target.compute_idle_loss(np.arange(len(target.qubits)), 1.0)
        site_loss = np.outer(np.bincount(*schedule.idle_periods, len(wires)), loss_per_ns)
        site_loss += np.outer([counts[wire,] for wire in wires], target.pulse_loss)
        site_loss[measured] += target.readout_loss
        # About half of the other qubits idle during an entangler, at the lower-quartile rate.
        idle_rate = max(len(wires) - 2, 0) / 2 * np.quantile(loss_per_ns, 0.25)
        couplers = target.coupler_table
        coupler_loss = couplers.loss + idle_rate * couplers.duration_ns
        # In a register of three or more wires, a pair idles for about each entangler that it runs.
        return PlacementCost(graph, site_loss, coupler_loss + (len(wires) > 2) * couplers.zz_loss)

    def add_neighbor_crosstalk(self, target: Target, free: np.ndarray) -> PlacementCost:
        """Adds the crosstalk with the sites that other registers occupy, assuming equal load."""
        table = target.coupler_table
        is_occupied = np.append(~free, False)[table.neighbor]
        pulse_loss = [[target.get_crosstalk_loss((site,))] for site in range(len(free))]
        # Both registers suffer, and about half of their gates coincide.
        per_neighbor = (table.zz_loss + table.crosstalk_loss)[:-1] + pulse_loss
        site_loss = (is_occupied[:-1] * per_neighbor).sum(axis=1)
        counts = [max(1, self.graph.degree(w, weight="count")) for w in range(len(self.site_loss))]
        return self._replace(site_loss=self.site_loss + np.outer(counts, site_loss))


def find_any_embedding(pattern: nx.Graph, graph: nx.Graph, region: list[int]) -> list[int] | None:
    """Finds a site of `region` for each wire of `pattern` with VF2, ignoring loss."""
    graphs = to_rustworkx(graph, region), to_rustworkx(pattern, list(pattern))
    limit = _VF2_STEPS_PER_SITE * len(region)
    found = rx.vf2_mapping(*graphs, subgraph=True, induced=False, id_order=False, call_limit=limit)
    for mapping in found:
        return [region[node] for node, _ in sorted(mapping.items(), key=lambda item: item[1])]
    return None


def to_rustworkx(graph: nx.Graph, nodes: list[int]) -> rx.PyGraph:
    """Returns the subgraph on `nodes`, indexed in their order."""
    index = {node: i for i, node in enumerate(nodes)}
    edges = [
        (index[a], index[b])
        for a in nodes
        for b in graph.neighbors(a)
        if index.get(b, -1) > index[a]
    ]
    result = rx.PyGraph(multigraph=False)
    result.add_nodes_from(nodes)
    result.add_edges_from_no_data(edges)
    return result


class EmbeddingSearch:
    """Searches the sites where `free` is True. Wires are indexed in search order."""

    def __init__(self, cost: PlacementCost, target: Target, free: np.ndarray) -> None:
        self.order, self.edges, required_degree = _order_wires(cost.graph)
        self.neighbor, self.coupler_loss = target.coupler_table.neighbor, cost.coupler_loss
        usable = np.append(free, False)
        degree = usable[self.neighbor].sum(axis=1)
        subtree = np.zeros((len(self.order), len(usable)))
        subtree[:, :-1] = cost.site_loss[self.order]
        subtree[~usable | (degree < required_degree[:, None])] = math.inf
        # bounds[wire][site, k]: the bound of a wire's subtree, given its parent's site and coupler.
        self.bounds: dict[int, np.ndarray] = {}
        correction = np.zeros((len(self.order), *self.neighbor.shape))
        sites = np.arange(len(usable))
        for wire in range(len(self.order) - 1, 0, -1):
            parent, count = self.edges[wire][0]
            bounds = count * self.coupler_loss + subtree[wire][self.neighbor] + correction[wire]
            self.bounds[wire] = bounds
            best, second_best = np.sort(bounds, axis=1)[:, :2].T
            subtree[parent] += best
            # The wire's best site is unavailable if its grandparent occupies it.
            best_site = self.neighbor[sites, bounds.argmin(axis=1)]
            regret = second_best - np.where(np.isfinite(best), best, 0)
            is_occupied = best_site[self.neighbor] == sites[:, None]
            correction[parent] += np.where(is_occupied, regret[self.neighbor], 0)
        self._rows: dict[tuple[int, int], dict[int, float]] = {}
        self.root_bounds = subtree[0]
        self.min_loss = self.coupler_loss[usable[self.neighbor]].min(initial=math.inf)

    def find_embeddings(self, max_count: int) -> list[Embedding]:
        """Returns up to `max_count` embeddings, in ascending order of loss."""
        heap: list[tuple[float, list[int]]] = []  # Negated losses, so the worst is first.
        limit = math.inf
        step_cost = max(1, self.neighbor.shape[1] * max(map(len, self.edges)) // 8)
        steps_per_root = _STEPS_PER_ROOT // step_cost + 5 * len(self.order)
        budget = _ROOT_BUDGET * steps_per_root
        non_tree_loss = sum(count * self.min_loss for edges in self.edges for _, count in edges[1:])
        for root in np.argsort(self.root_bounds, kind="stable").tolist():
            stack = [(self.root_bounds.item(root) + non_tree_loss, 0, root)]
            if budget <= 0 or not stack[0][0] < limit:
                break
            min_budget = budget - steps_per_root
            sites: list[int] = []
            while stack and budget > min_budget:
                bound, depth, site = stack.pop()
                if bound >= limit:
                    continue
                budget -= 1
                sites[depth:] = [site]
                if len(sites) < len(self.order):
                    stack += sorted(self._list_branches(sites, bound), reverse=True)
                    continue
                heapq.heappush(heap, (-bound, sites.copy()))
                if len(heap) > max_count:
                    heapq.heappop(heap)
                if len(heap) == max_count:
                    limit = -heap[0][0] - 1e-12
        position = np.argsort(self.order)
        return sorted(Embedding(-loss, [sites[i] for i in position]) for loss, sites in heap)

    def _list_branches(self, sites: list[int], bound: float) -> list[tuple[float, int, int]]:
        """Returns `(bound, wire, site)` for each feasible site of the next wire."""
        wire = len(sites)
        (parent, _), *non_tree_edges = self.edges[wire]
        grandparent_site = sites[self.edges[parent][0][0]] if parent else None
        losses = self._index_by_neighbor(self.bounds[wire], sites[parent])
        bound -= min([loss for site, loss in losses.items() if site != grandparent_site])
        for other_wire, count in non_tree_edges:
            edge_losses = self._index_by_neighbor(self.coupler_loss, sites[other_wire])
            losses = {
                site: loss + count * (edge_losses[site] - self.min_loss)
                for site, loss in losses.items()
                if site in edge_losses
            }
        return [
            (bound + loss, wire, site)
            for site, loss in losses.items()
            if loss < math.inf and site not in sites
        ]

    def _index_by_neighbor(self, values: np.ndarray, site: int) -> dict[int, float]:
        if (row := self._rows.get(key := (id(values), site))) is None:
            neighbors = self.neighbor[site].tolist()
            row = self._rows[key] = dict(zip(neighbors, values[site].tolist(), strict=True))
        return row


@functools.lru_cache(maxsize=16)
def _order_wires(graph: nx.Graph) -> tuple[list[int], list[list[tuple[int, int]]], np.ndarray]:
    """Returns wires most constrained first, their `(earlier position, count)` edges and degrees.

    A wire's first edge has the highest entangler count, and leads to its spanning-tree parent.
    """
    position: dict[int, int] = {}
    edges: list[list[tuple[int, int]]] = []
    root = max(graph, key=lambda wire: graph.degree(wire, weight="count"))
    frontier: dict[int, list[tuple[int, int]]] = {root: []}
    while frontier:
        wire = max(frontier, key=lambda w: (len(frontier[w]), sum(n for _, n in frontier[w])))
        position[wire] = len(edges)
        edges.append(sorted(frontier.pop(wire), key=lambda edge: -edge[1]))
        for neighbor, edge in graph[wire].items():
            if neighbor not in position:
                frontier.setdefault(neighbor, []).append((position[wire], edge["count"]))
    return list(position), edges, np.array([graph.degree[wire] for wire in position])
