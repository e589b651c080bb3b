"""Averaging of a merged state over cyclic shifts of its entries.

Noise attenuates the entries of a merged Hadamard test unequally, which no single gain inverts. A
sum is invariant under permutation, so averaging over shifts equalizes the attenuation.

Only the exports and checkpoints of release 0.1 use this stage.
"""

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import Encoding, Terms
from qkan_cirq.encodings.merged import MergedEncoding
from qkan_cirq.mitigation.base import MitigationStage

PERMUTATION_COUNT = 3


@attrs.frozen(kw_only=True, eq=False)
class _PermutedEncoding(MergedEncoding):
    """Replaces each term by `PERMUTATION_COUNT` shifted copies of alternating sign."""

    @property
    def node_indices(self) -> NDArray[np.intp]:
        return super().node_indices.repeat(PERMUTATION_COUNT)

    def encode_basis(self, coefficients: Floats, basis: Floats) -> Terms:
        terms, length = super().encode_basis(coefficients, basis), self.readout.length
        signs = (-1.0) ** np.arange(PERMUTATION_COUNT)
        states = np.zeros((len(terms.b), PERMUTATION_COUNT, terms.b.shape[1]))
        for index, sign in enumerate(signs):
            shift = index * length // PERMUTATION_COUNT
            states[:, index, :length] = sign * np.roll(terms.b[:, :length], shift, axis=1)
        factors = np.outer(terms.factors, signs / PERMUTATION_COUNT).ravel()
        return Terms(
            a=None,
            b=states.reshape(-1, states.shape[2]),
            factors=factors,
            offsets=np.zeros_like(factors),
        )


@attrs.frozen
class PermutationAveraging(MitigationStage):
    def transform_encoding(self, encoding: Encoding) -> Encoding:
        if isinstance(encoding, MergedEncoding) and encoding.readout.has_uniform_half:
            return _PermutedEncoding(**attrs.asdict(encoding, recurse=False))
        return encoding
