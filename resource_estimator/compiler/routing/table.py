"""Shortest paths between the nodes of a region."""

from typing import NamedTuple

import numpy as np
import scipy.sparse.csgraph


class RoutingTable(NamedTuple):
    distance: np.ndarray  # [node, node]
    next_hop: np.ndarray  # [path, source node, destination node]


def build_routing_table(adjacency: np.ndarray) -> RoutingTable:
    """Stores two shortest paths per pair: via the lowest- and the highest-indexed neighbors."""
    lengths = scipy.sparse.csgraph.shortest_path(adjacency, unweighted=True)
    distance = np.nan_to_num(lengths, posinf=0).astype(np.int64)
    next_hop = np.zeros((2, *distance.shape), np.int64)
    for node, row in enumerate(adjacency):
        if (neighbors := np.flatnonzero(row)).size:
            for path, ordered in enumerate((neighbors, neighbors[::-1])):
                next_hop[path, node] = ordered[distance[ordered].argmin(axis=0)]
    return RoutingTable(distance, next_hop)
