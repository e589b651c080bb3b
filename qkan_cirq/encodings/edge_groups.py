"""The base of the paper's encodings, in which a term holds one edge or a group of edges."""

import functools

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.scheme import Readout


@attrs.frozen(kw_only=True, eq=False)
class EdgeGroupEncoding(Encoding):
    """A term's entries are the encoded products of up to `max_edge_count` edges of one node.

    Attributes:
        mask: `[node, input, k]`, the encoded products. An edge without any belongs to no term.
    """

    readout_kind: Readout
    mask: NDArray[np.bool_]
    max_edge_count: int = 1

    @functools.cached_property
    def _layout(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each term's node, and indices `[term, entry]` into `[input, k]`; -1 marks padding."""
        edge_totals = self.mask.any(axis=2).cumsum(axis=1)
        group_counts = -(-edge_totals[:, -1:] // self.max_edge_count)
        # Groups of equal size minimize the width: 5 edges in groups of at most 4 become 3 and 2.
        group_sizes = np.maximum(-(-edge_totals[:, -1:] // np.maximum(group_counts, 1)), 1)
        edge_terms = group_counts.cumsum(axis=0) - group_counts + (edge_totals - 1) // group_sizes
        nodes, inputs, orders = np.nonzero(self.mask)
        terms = edge_terms[nodes, inputs]
        lengths = np.bincount(terms)
        entries = np.arange(len(terms)) - (lengths.cumsum() - lengths)[terms]
        indices = np.full((len(lengths), lengths.max(initial=1)), -1)
        indices[terms, entries] = inputs * (self.degree + 1) + orders
        return np.arange(self.node_count).repeat(group_counts.ravel()), indices

    @property
    def node_indices(self) -> NDArray[np.intp]:
        return self._layout[0]

    @property
    def entry_count(self) -> int:
        """The number of products in the longest term."""
        return self._layout[1].shape[1]

    def compute_constants(self, coefficients: Floats) -> Floats:
        return np.sum(coefficients[:, :, 0], axis=1, where=~self.mask[:, :, 0])

    def gather_entries(self, coefficients: Floats, basis: Floats) -> tuple[Floats, Floats]:
        """Returns zero-padded coefficients `[term, entry]` and polynomials `[row, term, entry]`."""
        nodes, indices = self._layout
        weights, values = (
            np.column_stack([array.reshape(len(array), -1), np.zeros(len(array))])
            for array in (coefficients, basis)
        )
        return weights[nodes[:, None], indices], values.take(indices, axis=1)
