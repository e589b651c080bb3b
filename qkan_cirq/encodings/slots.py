"""The base of encodings that split the products `c * T_k(x)` over many small registers.

The assignment depends on the weights and the device, and never on the measured rows.
"""

import abc
import math
from typing import ClassVar, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from qkan_cirq.arrays import Floats
from qkan_cirq.encodings.apportionment import apportion
from qkan_cirq.encodings.base import Encoding
from qkan_cirq.readouts.base import ReadoutCircuit

# Spare slots let large products be split. More would add executions for little less variance.
MIN_SLOTS_PER_PRODUCT = 1.4


@attrs.frozen(kw_only=True, eq=False)
class SlotEncoding(Encoding):
    """Each slot of a register holds a fixed fraction of one product with k >= 1.

    Attributes:
        register_nodes: `[term]`, the node of each register.
        product_indices: `[term, slot]`, into the node's flattened `[input, k]`.
        fractions: `[term, slot]`; 0 for an empty slot. Those of one product sum to 1.
        signs: `[term]`, seeded random signs, which turn a register's bias into zero-mean error.
    """

    READOUT: ClassVar[ReadoutCircuit]
    SLOT_COUNT: ClassVar[int]

    register_nodes: NDArray[np.intp]
    product_indices: NDArray[np.intp]
    fractions: Floats
    signs: Floats

    @classmethod
    def from_weights(
        cls,
        coefficients: Floats,
        mask: NDArray[np.bool_],
        mean_squares: Floats,
        sensitivities: Floats,
        register_count: int,
    ) -> Self:
        """Allocates whole executions so as to minimize the outputs' variance.

        Args:
            coefficients: `[node, input, k]`.
            mask: `[node, input, k]`, the products to encode.
            mean_squares: `[input, k]`, of each polynomial.
            sensitivities: `[node]`, the mean squared derivative of the outputs by each sum.
            register_count: The registers in one execution.
        """
        node_count, fan_in, order_count = coefficients.shape
        is_encoded = (mask & (np.arange(order_count) > 0)).reshape(node_count, -1)
        deviations = np.sqrt(cls.compute_unit_variances(mean_squares))
        magnitudes = np.abs(coefficients * deviations).reshape(node_count, -1) * is_encoded
        magnitudes /= magnitudes.max() or 1.0
        registers = cls._allocate_registers(magnitudes, is_encoded, sensitivities, register_count)
        # A product has at most one slot in a register.
        slots = apportion(
            magnitudes, registers * cls.SLOT_COUNT, 1 * is_encoded, is_encoded * registers[:, None]
        )
        # Dealing a node's slots round-robin puts a product's copies in different registers.
        products = np.arange(slots.size).repeat(slots.ravel())
        nodes, slots_by_node = products // slots.shape[1], slots.sum(axis=1)
        positions = np.arange(len(products)) - (slots_by_node.cumsum() - slots_by_node)[nodes]
        slot_indices, register_offsets = np.divmod(positions, registers[nodes])
        term_indices = (registers.cumsum() - registers)[nodes] + register_offsets
        rng, shape = np.random.default_rng(0), (int(registers.sum()), cls.SLOT_COUNT)
        slot_orders = rng.permuted(np.broadcast_to(np.arange(cls.SLOT_COUNT), shape), axis=1)
        cells = term_indices, slot_orders[term_indices, slot_indices]
        product_indices, fractions = np.zeros(shape, dtype=np.intp), np.zeros(shape)
        product_indices[cells] = products % slots.shape[1]
        fractions[cells] = 1 / slots.ravel()[products]
        return cls(
            fan_in=fan_in,
            node_count=node_count,
            degree=order_count - 1,
            register_nodes=np.arange(node_count).repeat(registers),
            product_indices=product_indices,
            fractions=fractions,
            signs=rng.choice(np.array([-1.0, 1.0]), shape[0]),
        )

    @classmethod
    def _allocate_registers(
        cls,
        magnitudes: Floats,
        is_encoded: NDArray[np.bool_],
        sensitivities: Floats,
        register_count: int,
    ) -> NDArray[np.intp]:
        product_counts = is_encoded.sum(axis=1)
        minimum = -(-product_counts // cls.SLOT_COUNT)
        required = max(minimum.sum(), MIN_SLOTS_PER_PRODUCT * product_counts.sum() / cls.SLOT_COUNT)
        total = np.array([math.ceil(required / register_count) * register_count])
        # The second bound applies where a few large products reach their limit of slots.
        norms = np.maximum(
            magnitudes.sum(axis=1), math.sqrt(cls.SLOT_COUNT) * np.linalg.norm(magnitudes, axis=1)
        )
        weights = np.sqrt(sensitivities) * norms
        return apportion(weights[None], total, minimum[None], (minimum[None] > 0) * total)[0]

    @property
    def readout(self) -> ReadoutCircuit:
        return self.READOUT

    @property
    def node_indices(self) -> NDArray[np.intp]:
        return self.register_nodes

    def compute_constants(self, coefficients: Floats) -> Floats:
        return coefficients[:, :, 0].sum(axis=1)

    def compute_slot_weights(self, coefficients: Floats) -> Floats:
        """Returns `[term, slot]`, the multiple of its polynomial that each slot holds."""
        flattened = coefficients.reshape(len(coefficients), -1)
        return flattened[self.register_nodes[:, None], self.product_indices] * self.fractions

    def compute_noise_gradient(
        self, coefficients: Floats, basis: Floats, weights: Floats
    ) -> Floats:
        # Slots follow the magnitudes, so the standard error is proportional to their L1 norm.
        scales = np.sqrt(self.compute_unit_variances(np.mean(basis**2, axis=0)))
        scales[:, 0] = 0.0
        norms = np.sum(np.abs(coefficients) * scales, axis=(1, 2))
        scaled_weights = weights.sum(axis=0) / np.where(norms > 0, norms, 1.0)
        return np.sign(coefficients) * scales * scaled_weights[:, None, None]

    @staticmethod
    @abc.abstractmethod
    def compute_unit_variances(mean_squares: Floats) -> Floats:
        """Returns the relative shot noise variance of a polynomial, given its mean square."""

    @staticmethod
    def list_reference_overlaps(count: int) -> Floats:
        """Pairs `+o, -o`. Large overlaps determine the gain best."""
        return np.outer(np.linspace(0.9, 0.4, count // 2), [1, -1]).ravel()
