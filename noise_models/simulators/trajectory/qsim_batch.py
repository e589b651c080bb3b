"""Evolution of many trajectories as one qsim state. Only this module imports qsim.

The overhead of a qsim call dominates for small states, so extra qubits index the trajectories, or
lanes: a shared gate is applied once, and a jump is controlled on its lane's index.
"""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from noise_models.simulators.threads import get_thread_count
from noise_models.simulators.trajectory.unraveling import Matrices

type States = NDArray[np.complex64]

# A jump scans the whole call's state, so larger batches are slower.
_QUBITS_PER_CALL = 14
_MIN_THREADED_QUBITS = 20


@attrs.frozen(eq=False)
class Jumps:
    """Two-qubit matrices that follow a block on one lane only, in the order of application."""

    lanes: NDArray[np.intp]
    blocks: NDArray[np.intp]
    matrices: Matrices


NO_JUMPS = Jumps(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, 4, 4), np.complex128))


def evolve_states(
    states: States, pairs: Sequence[tuple[int, int]], matrices: Matrices, jumps: Jumps
) -> None:
    """Applies each block's matrix to its qubit pair, in place on `states[lane, amplitude]`.

    Qubit 0 is the most significant. States are not normalized.
    """
    qsim, options = _load_qsim()
    width = states.shape[1].bit_length() - 1
    targets = [[width - 1 - qubit for qubit in pair] for pair in pairs]
    block_gates = _interleave_parts(matrices)
    max_lanes = 2 ** max(0, _QUBITS_PER_CALL - width)
    order = np.argsort(jumps.lanes // max_lanes, kind="stable")
    lanes, blocks = jumps.lanes[order].tolist(), jumps.blocks[order].tolist()
    jump_gates = _interleave_parts(jumps.matrices[order])
    thread_count = get_thread_count() if width >= _MIN_THREADED_QUBITS else 1
    jump = 0
    for first in range(0, len(states), max_lanes):
        batch = states[first : first + max_lanes]
        index_width = (len(batch) - 1).bit_length()
        controls, lane_bits = list(range(width, width + index_width)), _list_lane_bits(index_width)
        circuit = qsim.Circuit()
        circuit.num_qubits = width + index_width
        for block, (qubits, matrix) in enumerate(zip(targets, block_gates, strict=True)):
            qsim.add_matrix_gate(block + jump, qubits, matrix, circuit)
            while jump < len(lanes) and blocks[jump] == block and lanes[jump] < first + max_lanes:
                qsim.add_matrix_gate(block + jump + 1, qubits, jump_gates[jump], circuit)
                if controls:
                    qsim.control_last_gate(controls, lane_bits[lanes[jump] - first], circuit)
                jump += 1
        initial = batch
        if len(batch) < 2**index_width:
            initial = np.zeros((2**index_width, 2**width), dtype=np.complex64)
            initial[: len(batch)] = batch
        final = qsim.qsim_simulate_fullstate(
            {**options, "c": circuit, "t": thread_count}, initial.view(np.float32).ravel()
        )
        batch[:] = final.view(np.complex64).reshape(initial.shape)[: len(batch)]


@functools.cache
def _load_qsim() -> tuple[Any, dict[str, Any]]:
    """Returns the binding beneath `QSimSimulator`, which accepts raw matrices."""
    try:
        import qsimcirq
    except ImportError as error:
        raise ImportError(
            f"qsim cannot be loaded ({error}). Install qsimcirq, or use the exact engine."
        ) from error
    return qsimcirq.qsim, {**qsimcirq.QSimOptions().as_dict(), "s": 0}


@functools.cache
def _list_lane_bits(bit_count: int) -> list[list[int]]:
    return [[lane >> bit & 1 for bit in range(bit_count)] for lane in range(2**bit_count)]


def _interleave_parts(matrices: Matrices) -> list[list[float]]:
    return np.ascontiguousarray(matrices).view(np.float64).reshape(-1, 32).tolist()
