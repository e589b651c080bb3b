"""The paper's original encoding, for the sequential and parallel strategies."""

import functools

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import READOUT_CIRCUITS, Terms, compute_norm_gradient
from qkan_cirq.encodings.edge_groups import EdgeGroupEncoding
from qkan_cirq.readouts.base import ReadoutCircuit
from qkan_cirq.state_preparation.normalization import get_min_width, normalized


@attrs.frozen(kw_only=True, eq=False)
class PerEdgeEncoding(EdgeGroupEncoding):
    """Each edge is the overlap of its coefficients with its polynomial values."""

    @functools.cached_property
    def readout(self) -> ReadoutCircuit:
        return READOUT_CIRCUITS[self.readout_kind](
            data_width=get_min_width(self.entry_count), length=self.entry_count, is_uniform=False
        )

    def encode_basis(self, coefficients: Floats, basis: Floats) -> Terms:
        (a, a_norms), (b, b_norms) = map(normalized, self.gather_entries(coefficients, basis))
        factors = (a_norms * b_norms).ravel()
        return Terms(
            a=np.tile(a, (len(basis), 1)),
            b=b.reshape(-1, b.shape[2]),
            factors=factors,
            offsets=np.zeros_like(factors),
        )

    def compute_noise_gradient(
        self, coefficients: Floats, basis: Floats, weights: Floats
    ) -> Floats:
        # In a pruned layer this is an upper bound, since `b` omits the masked polynomials.
        squared_norms = np.broadcast_to(np.vecdot(basis, basis)[..., None], basis.shape)
        return compute_norm_gradient(coefficients, squared_norms, weights)
