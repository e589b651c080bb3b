"""The real state that an ansatz prepares, and its exact Jacobian."""

from typing import NamedTuple

import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.base import IntArray
from qkan_cirq.state_preparation.compact.kernel import subroutine

type Row = tuple[float, float, float, float]


class AnsatzArrays(NamedTuple):
    """An ansatz in a form that Numba accepts."""

    bit_masks: IntArray  # [gate, 2]: the bit of the amplitude index for each qubit of the gate.
    entangler: Floats  # [4, 4]


@subroutine
def _add_scaled(a: float, x: Row, b: float, y: Row) -> Row:
    return a * x[0] + b * y[0], a * x[1] + b * y[1], a * x[2] + b * y[2], a * x[3] + b * y[3]


@subroutine
def _dot(x: Row, y: Row) -> float:
    return x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3]


@subroutine
def _build_block(entangler: Floats, first_angle: float, second_angle: float) -> tuple[Row, ...]:
    """Returns the matrix rows of the entangler followed by an RY on each of its qubits."""
    a = entangler[0, 0], entangler[0, 1], entangler[0, 2], entangler[0, 3]
    b = entangler[1, 0], entangler[1, 1], entangler[1, 2], entangler[1, 3]
    c = entangler[2, 0], entangler[2, 1], entangler[2, 2], entangler[2, 3]
    d = entangler[3, 0], entangler[3, 1], entangler[3, 2], entangler[3, 3]
    cos, sin = np.cos(second_angle / 2), np.sin(second_angle / 2)
    a, b = _add_scaled(cos, a, -sin, b), _add_scaled(sin, a, cos, b)
    c, d = _add_scaled(cos, c, -sin, d), _add_scaled(sin, c, cos, d)
    cos, sin = np.cos(first_angle / 2), np.sin(first_angle / 2)
    a, c = _add_scaled(cos, a, -sin, c), _add_scaled(sin, a, cos, c)
    b, d = _add_scaled(cos, b, -sin, d), _add_scaled(sin, b, cos, d)
    return a, b, c, d


@subroutine
def _differentiate_ry(state: Floats, bit: int, derivative: Floats) -> None:
    """Fills the derivative of `state` with respect to the angle of a final RY on `bit`."""
    for index in range(len(state)):
        derivative[index] = (0.5 if index & bit else -0.5) * state[np.uint64(index ^ bit)]


@subroutine
def compute_state(ansatz: AnsatzArrays, angles: Floats, state: Floats, jacobian: Floats) -> None:
    """Fills `state` and, unless it is empty, `jacobian` `[amplitude, angle]`."""
    width = len(angles) - 2 * len(ansatz.bit_masks)
    state[0] = 1.0
    for qubit in range(width):
        cos, sin = np.cos(angles[qubit] / 2), np.sin(angles[qubit] / 2)
        for index in range((1 << qubit) - 1, -1, -1):
            state[2 * index + 1] = sin * state[index]
            state[2 * index] = cos * state[index]
    if jacobian.size:
        for qubit in range(width):
            _differentiate_ry(state, len(state) >> (qubit + 1), jacobian[:, qubit])

    for gate in range(len(ansatz.bit_masks)):
        column = width + 2 * gate
        first, second = ansatz.bit_masks[gate, 0], ansatz.bit_masks[gate, 1]
        both = first | second
        a, b, c, d = _build_block(ansatz.entangler, angles[column], angles[column + 1])
        index = 0
        while index < len(state):
            # Unsigned indices avoid Numba's negative-index check.
            i, j = np.uint64(index), np.uint64(index | second)
            k, m = np.uint64(index | first), np.uint64(index | both)
            x = state[i], state[j], state[k], state[m]
            state[i], state[j], state[k], state[m] = _dot(a, x), _dot(b, x), _dot(c, x), _dot(d, x)
            if jacobian.size:
                for n in range(np.uint64(column)):
                    x = jacobian[i, n], jacobian[j, n], jacobian[k, n], jacobian[m, n]
                    jacobian[i, n], jacobian[j, n] = _dot(a, x), _dot(b, x)
                    jacobian[k, n], jacobian[m, n] = _dot(c, x), _dot(d, x)
            index = ((index | both) + 1) & ~both
        if jacobian.size:
            _differentiate_ry(state, first, jacobian[:, column])
            _differentiate_ry(state, second, jacobian[:, column + 1])
