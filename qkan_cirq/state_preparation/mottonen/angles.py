"""Closed-form angles of a multiplexer cascade for a batch of states.

A bitstring holds the bits that the multiplexers create, the first being the most significant.
Each wire holds a parity of those bits, represented as a mask.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from noise_models.hadamard import apply_hadamard_transform
from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.base import IntArray
from qkan_cirq.state_preparation.mottonen.cascade import Cascade, Multiplexer

_AMPLITUDES_PER_BLOCK = 1 << 16


@attrs.frozen(kw_only=True, eq=False)
class _WalshSystem:
    """The permutations and signs that reduce a multiplexer's equations to a Walsh system."""

    rows: IntArray
    row_signs: Floats
    columns: IntArray
    column_signs: Floats

    def solve_angles(self, net_angles: Floats) -> Floats:
        """Returns RY angles `[gate, state]` that sum to `net_angles[control bitstring, state]`."""
        values = np.ascontiguousarray(net_angles[self.rows] * self.row_signs)
        solve_walsh(values)
        return values[self.columns] * self.column_signs


class AngleSolver:
    """Precomputes the linear systems of a cascade, and solves them for any batch."""

    def __init__(self, cascade: Cascade, length: int) -> None:
        width = len(cascade.wires)
        masks = [0] * width
        entry_masks = []
        for bit, multiplexer in enumerate(cascade.multiplexers):
            for control, target in multiplexer.list_shift_cnots():
                masks[target] ^= masks[control]
            entry_masks.append([mask >> (width - bit) for mask in masks])
            last_parity = _compute_parities(multiplexer)[-1]
            for index, route in enumerate(multiplexer.routes):
                if (last_parity >> index) & 1:
                    masks[multiplexer.target] ^= masks[route[0]]
            masks[multiplexer.target] ^= 1 << (width - 1 - bit)
        final_masks = [masks[wire] for wire in reversed(cascade.wires)]
        self._basis_states = _evaluate_wires(final_masks, width)
        last_bitstring = int(np.argmax(self._basis_states == length - 1))
        self._systems = [
            _build_system(multiplexer, entry_masks[bit], last_bitstring >> (width - bit))
            for bit, multiplexer in enumerate(cascade.multiplexers)
        ]

    def solve_batch(self, states: Floats) -> Floats:
        """Returns angles `[state, gate]` in time order for unit vectors `[state, amplitude]`."""
        angles = np.empty((len(states), sum(len(system.columns) for system in self._systems)))
        block_size = max(1, _AMPLITUDES_PER_BLOCK // len(self._basis_states))
        for start in range(0, len(states), block_size):
            block = slice(start, start + block_size)
            angles[block] = self._solve_block(states[block]).T
        return angles

    def _solve_block(self, states: Floats) -> Floats:
        amplitudes = states.T[self._basis_states]
        angles = []
        for system in reversed(self._systems):
            # The last multiplexer encodes the signs; the others encode only norms.
            zero, one = amplitudes[0::2], amplitudes[1::2]
            angles.append(system.solve_angles(2 * np.arctan2(one, zero)))
            amplitudes = np.sqrt(zero * zero + one * one)
        return np.concatenate(angles[::-1])


def _build_system(
    multiplexer: Multiplexer, masks: Sequence[int], last_bitstring: int
) -> _WalshSystem:
    """The control patterns that occur, and the parities visited, are each 0..n-1 XOR a shift."""
    control_masks = [masks[route[0]] for route in multiplexer.routes]
    patterns = _evaluate_wires(control_masks, len(control_masks))
    parities = _compute_parities(multiplexer)
    last_index = multiplexer.rotation_count - 1
    pattern_shift, parity_shift = patterns[last_bitstring] ^ last_index, parities[-1] ^ last_index
    unshifted = np.arange(multiplexer.rotation_count)
    rows = np.argsort(patterns)[unshifted ^ pattern_shift]
    target_signs = _compute_signs(rows & masks[multiplexer.target])
    return _WalshSystem(
        rows=rows,
        row_signs=target_signs * _compute_signs(unshifted & parity_shift),
        columns=parities ^ parity_shift,
        column_signs=_compute_signs(parities & pattern_shift),
    )


def _compute_parities(multiplexer: Multiplexer) -> IntArray:
    """Returns the mask of controls XORed into the target at each rotation; bit r is route r."""
    wire_masks = {route[0]: 1 << index for index, route in enumerate(multiplexer.routes)}
    route_masks = [sum(wire_masks[wire] for wire in route[:-1]) for route in multiplexer.routes]
    step_masks = [route_masks[index] for index in multiplexer.list_gray_steps()]
    return np.bitwise_xor.accumulate([0, *step_masks])


def _evaluate_wires(masks: Sequence[int], bit_count: int) -> IntArray:
    """Returns the wires' integer value for each bitstring; `masks[0]` is least significant."""
    bitstrings = np.arange(1 << bit_count)
    numbers = np.zeros_like(bitstrings)
    for position, mask in enumerate(masks):
        numbers |= (np.bitwise_count(bitstrings & mask) & 1).astype(np.int64) << position
    return numbers


def _compute_signs(numbers: IntArray) -> Floats:
    return np.where(np.bitwise_count(numbers) & 1, -1.0, 1.0)[:, np.newaxis]


def solve_walsh(values: Floats) -> None:
    """Overwrites contiguous `values[row, batch]` with the x of `H[:n, :n] @ x = values`.

    Here `H[i, j] = (-1) ** popcount(i & j)`, for any row count n. The cost is O(n log n).
    """
    size = 1 << (len(values).bit_length() - 1)
    head, tail = values[:size], values[size:]
    if len(tail):
        # Rows i and size + i differ only in the sign of the columns from `size` on.
        tail[:] = (head[: len(tail)] - tail) / 2
        solve_walsh(tail)
    apply_hadamard_transform(head)
    head /= size
    head[: len(tail)] -= tail
