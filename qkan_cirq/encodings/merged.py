"""The paper's merged encoding: one state holds all products of a node, or of a group of edges."""

import functools
import math

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import READOUT_CIRCUITS, Terms, compute_norm_gradient
from qkan_cirq.encodings.edge_groups import EdgeGroupEncoding
from qkan_cirq.readouts.base import OffsetPadding, ReadoutCircuit
from qkan_cirq.scheme import Readout
from qkan_cirq.state_preparation.normalization import get_min_width, normalized


@attrs.frozen(kw_only=True, eq=False)
class MergedEncoding(EdgeGroupEncoding):
    """A sum is the overlap of the vector of products `c * T_k(x)` with the uniform state."""

    @functools.cached_property
    def readout(self) -> ReadoutCircuit:
        length = self.entry_count
        width, padding = get_min_width(length), None
        if self.readout_kind is Readout.OFFSET:
            degree = min(self.degree, length - 1)  # A layer without terms has one padding entry.
            padding = OffsetPadding(edge_count=length // (degree + 1), degree=degree, width=width)
        return READOUT_CIRCUITS[self.readout_kind](
            data_width=width,
            length=1 << width if padding else length,
            is_uniform=True,
            offset_padding=padding,
        )

    def encode_basis(self, coefficients: Floats, basis: Floats) -> Terms:
        weights, products = self.gather_entries(coefficients, basis)
        products *= weights
        vectors, width = products.reshape(-1, self.entry_count), self.readout.data_width
        offsets = np.zeros(len(vectors))
        if padding := self.readout.offset_padding:
            vectors, offsets = padding.add_offset(vectors)
        states, norms = normalized(vectors, width)
        return Terms(a=None, b=states, factors=norms * math.sqrt(1 << width), offsets=offsets)

    def compute_noise_gradient(
        self, coefficients: Floats, basis: Floats, weights: Floats
    ) -> Floats:
        return compute_norm_gradient(coefficients, basis**2, weights)
