"""The paper's merged circuit on small registers, with amplitudes of similar magnitude."""

import math

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import Terms
from qkan_cirq.encodings.slots import SlotEncoding
from qkan_cirq.readouts.hadamard import LinearHadamardTest
from qkan_cirq.state_preparation.normalization import normalized


@attrs.frozen(kw_only=True, eq=False)
class BalancedEncoding(SlotEncoding):
    """A register's slots are the amplitudes of one merged state.

    With balanced amplitudes, the variance is inversely proportional to the number of registers and
    independent of their size. So they have the minimum size at which a product fills no more than a
    quarter of the slots; with fewer, the classical norm would reveal its magnitude.
    """

    SLOT_COUNT = 4
    READOUT = LinearHadamardTest(data_width=2, length=SLOT_COUNT, is_uniform=True)

    def encode_basis(self, coefficients: Floats, basis: Floats) -> Terms:
        vectors = basis.reshape(len(basis), -1).take(self.product_indices, axis=1)
        vectors *= self.compute_slot_weights(coefficients) * self.signs[:, None]
        states, norms = normalized(vectors)
        factors = (norms * (self.signs * math.sqrt(self.SLOT_COUNT))).ravel()
        states = states.reshape(-1, self.SLOT_COUNT)
        return Terms(a=None, b=states, factors=factors, offsets=np.zeros_like(factors))

    @staticmethod
    def compute_unit_variances(mean_squares: Floats) -> Floats:
        return mean_squares

    def build_reference_vectors(self, count: int, rng: np.random.Generator) -> tuple[None, Floats]:
        overlaps = self.list_reference_overlaps(count)[::2, None]
        orthogonal = rng.normal(size=(len(overlaps), self.SLOT_COUNT))
        orthogonal, _ = normalized(orthogonal - orthogonal.mean(axis=1, keepdims=True))
        vectors = overlaps / math.sqrt(self.SLOT_COUNT) + np.sqrt(1 - overlaps**2) * orthogonal
        return None, np.stack([vectors, -vectors], axis=1).reshape(count, -1)
