"""The compiled loops that apply a table of steps to a batch of states.

The functions here emit code, which is compiled on first use: one function for each kind of step,
and one that iterates over the runs and the steps.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noise_models.parameter_table import FloatArray
from noise_models.simulators.exact.simd import INTEGER, KEEP, SCALAR, Array, Emitter

# Step kinds: the operation that is applied to each group of state entries.
ONE_QUBIT = 0  # Applies the first chain.
SQUARE = 1  # Converts an amplitude to a probability.
PAULI_PERMUTATION = 2  # Two chains, then a Clifford gate with Pauli noise.
PAULI_PARITY = 3  # Two chains, then a channel that preserves X/Y parity, such as fSim.
PAULI_DENSE = 4
AMPLITUDE_PERMUTATION = 5
AMPLITUDE_DENSE = 6
MULTIPLEXED_RY = 7  # Rotates by another angle for each outer offset.

# A step visits the groups that start at `offsets[i] + offsets[j]`, for i in `outer` and j in
# `inner`. Relative to that start, it reads at `offsets[reads:]` and writes at `offsets[writes:]`.
# A chain's matrices start at `constants[matrices]`; a negative index skips the chain.
STEP = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "reads", "writes", "coefficients")),
        *((name, np.int64, 2) for name in ("outer", "inner")),
        *((name, np.int64, 2) for name in ("matrices", "first_rotation", "rotation_count")),
    ]
)

_STEP_LENGTH = STEP.itemsize // 8

# The scratch array holds the matrices of two chains, then all angles.
SCRATCH_ANGLES = 32


def _number_entries(mask: NDArray[np.bool_]) -> NDArray[np.int_]:
    return np.where(mask, np.cumsum(mask).reshape(mask.shape), 0)


def _embed_pattern(outer: int, pattern: NDArray[np.int_], inner: int) -> NDArray[np.int_]:
    return np.kron(np.kron(np.eye(outer, dtype=int), pattern), np.eye(inner, dtype=int))


_ODD = np.logical_xor.outer(np.arange(4) >= 2, np.arange(4) >= 2).ravel()
PARITY_MASK = np.equal.outer(_ODD, _ODD)

_DENSE_4X4 = _number_entries(np.ones((4, 4), dtype=bool))
_CHANNEL = np.vstack([[KEEP, 0, 0, 0], _DENSE_4X4[1:]])  # The expectation of I never changes.
_ROTATION = np.array([[KEEP, 0, 0, 0], [0, KEEP, 0, 0], [0, 0, 1, 3], [0, 0, 2, 1]])
_RY = np.array([[1, 0, 3, 0], [0, 1, 0, 3], [2, 0, 1, 0], [0, 2, 0, 1]])
_SWAP = [0, 1, 4, 5, 2, 3, 6, 7]

_PAULI_CHAINS = _embed_pattern(1, _CHANNEL, 4), _embed_pattern(4, _CHANNEL, 1)
_AMPLITUDE_SECOND = _embed_pattern(2, _DENSE_4X4, 1)
_AMPLITUDE_CHAINS = _AMPLITUDE_SECOND[_SWAP][:, _SWAP], _AMPLITUDE_SECOND
# For each two-qubit kind: the patterns of its chains, and the mask of its constant matrix.
_BLOCK_PATTERNS = {
    PAULI_PERMUTATION: (_PAULI_CHAINS, np.eye(16, dtype=bool)),
    PAULI_PARITY: (_PAULI_CHAINS, PARITY_MASK),
    PAULI_DENSE: (_PAULI_CHAINS, np.ones((16, 16), dtype=bool)),
    AMPLITUDE_PERMUTATION: (_AMPLITUDE_CHAINS, np.eye(8, dtype=bool)),
    AMPLITUDE_DENSE: (_AMPLITUDE_CHAINS, np.ones((8, 8), dtype=bool)),
}

type Simulator = Callable[[FloatArray, FloatArray, FloatArray, FloatArray], None]


def build_simulator(tables: tuple[NDArray, ...], lane_count: int) -> Simulator:
    """Returns `simulate(turns, state, scratch, probabilities)`, for C-contiguous arrays.

    It fills `probabilities[run, outcome]` from the angles `turns[rotation, run]`. `state` need only
    be finite: a qubit's first chain multiplies stale entries by 0.
    """
    steps, _, _, outcome_outer, outcome_inner = tables
    function = _compile_batch_loop(lane_count)
    step_functions = (ctypes.c_void_p * (1 + MULTIPLEXED_RY))()
    for kind in set(steps["kind"].tolist()):  # ctypes keeps a reference to each function.
        step_functions[kind] = ctypes.cast(_compile_step(kind, lane_count), ctypes.c_void_p)

    def simulate(
        turns: FloatArray, state: FloatArray, scratch: FloatArray, probabilities: FloatArray
    ) -> None:
        addresses = [a.ctypes.data for a in (*tables, turns, state, scratch, probabilities)]
        counts = len(steps), len(outcome_outer), len(outcome_inner), *turns.shape
        function(ctypes.addressof(step_functions), *addresses, *counts)

    return simulate


def _get_field(step: Array, name: str, index: int = 0) -> Any:
    return step[STEP.fields[name][1] // 8 + index]  # type: ignore[index]


@functools.cache
def _compile_batch_loop(lane_count: int) -> Any:
    emit = Emitter(15, lane_count)
    functions, steps, offsets, constants, outer, inner, turns, state, scratch, probabilities = (
        emit.function.args[:10]
    )
    step_count, outer_count, inner_count, rotation_count, run_count = emit.function.args[10:]
    outcome_count, total = (
        emit.mul(outer_count, inner_count),
        Array(emit, emit.alloca(SCALAR), SCALAR),
    )

    def get_row(address: Any, index: Any, length: Any) -> Array:
        return Array(emit, address, SCALAR) + emit.mul(index, length)

    width = INTEGER(lane_count)
    for first_run in emit.iterate(0, run_count, lane_count):
        remaining = emit.sub(run_count, first_run)
        active_lane_count = emit.select(emit.icmp_signed("<", remaining, width), remaining, width)
        for rotation in emit.iterate(0, rotation_count):
            source = get_row(turns, rotation, run_count) + first_run
            target = get_row(scratch, rotation, width) + SCRATCH_ANGLES * lane_count
            for lane in emit.iterate(0, active_lane_count):
                target[lane] = source[lane]
        Array(emit, state, emit.lanes).scatter([1.0, 0.0])

        for start in emit.iterate(0, emit.mul(step_count, INTEGER(_STEP_LENGTH)), _STEP_LENGTH):
            step = Array(emit, steps, INTEGER) + start
            for position in emit.iterate(0, 2):
                _multiply_chain(emit, step + position, position, constants, scratch)
            function = Array(emit, functions, INTEGER)[_get_field(step, "kind")]
            address = emit.ptrtoint(step.pointer, INTEGER)
            emit.call_address(function, address, offsets, constants, scratch, state)

        # Rounding can leave an entry below 0 or the sum above 1, which samplers reject.
        for lane in emit.iterate(0, active_lane_count):
            row = get_row(probabilities, emit.add(first_run, lane), outcome_count)
            total[0] = 0.0
            for i in emit.iterate(0, outer_count):
                for j in emit.iterate(0, inner_count):
                    index = emit.add(Array(emit, outer, INTEGER)[i], Array(emit, inner, INTEGER)[j])
                    value = emit.call_intrinsic("maxnum", get_row(state, index, width)[lane], 0.0)
                    (row + emit.mul(i, inner_count))[j] = value
                    total[0] = emit.fadd(total[0], value)
            for outcome in emit.iterate(0, outcome_count):
                row[outcome] = emit.fdiv(row[outcome], total[0])
    return emit.compile_function()


def _multiply_chain(
    emit: Emitter, step: Array, position: Any, constants: Any, scratch: Any
) -> None:
    """Stores the matrix product of a chain in `scratch`. `step` is offset by `position`."""
    start, scratch = _get_field(step, "matrices"), Array(emit, scratch, emit.lanes)
    with emit.if_then(emit.icmp_signed(">=", start, INTEGER(0))):
        matrices = Array(emit, constants, SCALAR) + start
        angles = scratch + SCRATCH_ANGLES + _get_field(step, "first_rotation")
        product = scratch + emit.mul(position, INTEGER(16))
        product.scatter(matrices.gather(16))
        for rotation in emit.iterate(0, _get_field(step, "rotation_count")):
            cos_sin = emit.compute_cos_sin(angles[rotation])
            rotated = emit.apply_matrix(
                _embed_pattern(1, _ROTATION, 4), cos_sin, product.gather(16)
            )
            following = matrices + emit.mul(rotation, INTEGER(16)) + 16
            product.scatter(emit.apply_matrix(_embed_pattern(1, _DENSE_4X4, 4), following, rotated))


@functools.cache
def _compile_step(kind: int, lane_count: int) -> Any:
    """One pass over the state. Each group stays in CPU registers from gather to scatter."""
    emit = Emitter(5, lane_count)
    element_types = INTEGER, INTEGER, SCALAR, emit.lanes, emit.lanes
    step, offsets, constants, scratch, state = (
        Array(emit, *pair) for pair in zip(emit.function.args, element_types, strict=True)
    )
    reads, writes = (offsets + _get_field(step, name) for name in ("reads", "writes"))
    coefficients = constants + _get_field(step, "coefficients")
    has_chain = [
        emit.icmp_signed(">=", _get_field(step, "matrices", n), INTEGER(0)) for n in (0, 1)
    ]
    outer_range, inner_range = (
        [_get_field(step, name, n) for n in (0, 1)] for name in ("outer", "inner")
    )
    for outer in emit.iterate(*outer_range):
        outer_base = state + offsets[outer]
        if kind == MULTIPLEXED_RY:
            angles = scratch + SCRATCH_ANGLES + _get_field(step, "first_rotation")
            cos_sin = emit.compute_cos_sin(angles[emit.sub(outer, outer_range[0])])
        for inner in emit.iterate(*inner_range):
            group = outer_base + offsets[inner]
            if kind == ONE_QUBIT:
                group.scatter(
                    emit.apply_matrix(_DENSE_4X4, scratch, group.gather(4, reads)), writes
                )
            elif kind == MULTIPLEXED_RY:
                group.scatter(emit.apply_matrix(_RY, cos_sin, group.gather(4, reads)), writes)
            elif kind == SQUARE:
                parts = group.gather(2)
                group.scatter(emit.apply_matrix(np.array([[1, 2]]), parts, parts))
            else:
                chains, mask = _BLOCK_PATTERNS[kind]
                values = group.gather(len(mask), reads)
                for position, pattern in enumerate(chains):
                    apply_chain = functools.partial(
                        emit.apply_matrix, pattern, scratch + 16 * position
                    )
                    values = emit.map_if(has_chain[position], apply_chain, values)
                group.scatter(
                    emit.apply_matrix(_number_entries(mask), coefficients, values), writes
                )
    return emit.compile_function()
