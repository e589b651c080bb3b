"""The baseline without entanglement: each product has qubits of its own."""

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.base import Terms
from qkan_cirq.encodings.slots import SlotEncoding
from qkan_cirq.readouts.pauli_z import PauliZMeasurement


@attrs.frozen(kw_only=True, eq=False)
class RotationEncoding(SlotEncoding):
    """After `RY(k * arccos(x))`, the expectation of Z is `T_k(x)`."""

    SLOT_COUNT = 1
    READOUT = PauliZMeasurement(data_width=1, length=2, is_uniform=True)

    def encode_basis(self, coefficients: Floats, basis: Floats) -> Terms:
        input_indices, orders = np.divmod(self.product_indices[:, 0], self.degree + 1)
        inputs = basis[:, input_indices, np.ones_like(orders)]
        angles = orders * np.arccos(inputs) + np.pi * (self.signs < 0)
        factors = np.tile(self.compute_slot_weights(coefficients)[:, 0] * self.signs, len(basis))
        states = _rotate_zero_state(angles.ravel())
        return Terms(a=None, b=states, factors=factors, offsets=np.zeros_like(factors))

    @staticmethod
    def compute_unit_variances(mean_squares: Floats) -> Floats:
        return np.maximum(1 - mean_squares, 0.0)

    def build_reference_vectors(self, count: int, rng: np.random.Generator) -> tuple[None, Floats]:
        return None, _rotate_zero_state(np.arccos(self.list_reference_overlaps(count)))


def _rotate_zero_state(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles / 2), np.sin(angles / 2)])
