"""Shot sampling by quantum trajectories, for registers too wide for the exact engine."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from noise_models.errors import InputError
from noise_models.parameter_table import FloatArray, IntArray, Symbols
from noise_models.readout import apply_bit_matrices
from noise_models.simulators.base import Engine, RegisterProgram
from noise_models.simulators.lowering import Rotation, lower_register
from noise_models.simulators.partitioning import Register
from noise_models.simulators.trajectory.qsim_batch import NO_JUMPS, States, evolve_states
from noise_models.simulators.trajectory.segments import BoundSegment, Segment, Step, split_steps
from noise_models.simulators.trajectory.unraveling import Unraveling, unravel_channel

MAX_QUBITS = 28
MAX_SHOTS = 100_000_000

_AMPLITUDES_PER_BATCH = 2**23
_SHOTS_PER_BATCH = 2**13
_BOUND_STEPS_PER_BATCH = 2**17

type SegmentBindings = Sequence[tuple[Segment, BoundSegment]]


class QsimEngine(Engine):
    """Samples quantum trajectories on single-precision state vectors.

    A register may have 28 qubits. Time grows with the number of shots that contain a jump. Exact
    probabilities require that all noise is readout error.

    Args:
        noise: As for `Engine`.
        seed: As for `Engine`.
    """

    name = "qsim"

    def compile_register(self, register: Register, symbols: Symbols) -> TrajectoryProgram:
        return TrajectoryProgram(register, symbols)


class TrajectoryProgram(RegisterProgram):
    """Shots without a jump so far share one state, which is evolved once."""

    engine = "qsim"

    def __init__(self, register: Register, symbols: Symbols) -> None:
        if len(register.qubits) > MAX_QUBITS:
            raise InputError(
                f"The circuit connects {len(register.qubits)} qubits; the qsim engine supports "
                f"{MAX_QUBITS} per register. Split the circuit into unconnected registers."
            )
        order = list(dict.fromkeys([*register.measured, *register.qubits]))
        index_of = [order.index(qubit) for qubit in register.qubits]
        steps: list[Step] = []
        for action, qubits in lower_register(register):
            unraveled = action if isinstance(action, Rotation) else unravel_channel(action)
            steps.append((tuple(index_of[qubit] for qubit in qubits), unraveled))
        steps, self._confusions = _extract_final_bit_flips(steps, len(register.measured))
        self._segments = [Segment(part, symbols) for part in split_steps(steps)]
        self._runs_per_batch = max(1, _BOUND_STEPS_PER_BATCH // (len(steps) + 1))
        self._has_channels = any(segment.channel_count for segment in self._segments)
        self._amplitude_count = 2 ** max(2, len(order))  # A block needs two qubits.
        self._outcome_count = 2 ** len(register.measured)

    def probabilities(self, values: FloatArray) -> FloatArray:
        if self._has_channels:
            raise InputError(
                "The qsim engine samples gate noise, so it cannot compute infinite-shot "
                "probabilities. Use the exact engine, or set `shots` above 0."
            )
        table = np.empty((len(values), self._outcome_count))
        for run, segments in enumerate(self._bind_segments(values)):
            state = self._build_ground_state()
            for segment, bound in segments:
                evolve_states(state, segment.pairs, bound.blocks, NO_JUMPS)
            table[run] = self._compute_distributions(state)[0]
        return apply_bit_matrices(table, self._confusions)

    def counts(self, values: FloatArray, shots: int, rng: Generator) -> IntArray:
        if not self._has_channels:
            return super().counts(values, shots, rng)
        if shots > MAX_SHOTS:
            raise InputError(
                f"`shots` must be at most {MAX_SHOTS:,} on the qsim engine with gate noise, got "
                f"{shots:,}. Use the exact engine."
            )
        batch_size = min(_SHOTS_PER_BATCH, max(1, _AMPLITUDES_PER_BATCH // self._amplitude_count))
        table = np.zeros((len(values), self._outcome_count), dtype=np.int64)
        for run, segments in enumerate(self._bind_segments(values)):
            for start in range(0, shots, batch_size):
                outcomes = self._sample_outcomes(segments, min(batch_size, shots - start), rng)
                np.add.at(table[run], outcomes, 1)
        return table

    def _bind_segments(self, values: FloatArray) -> Iterator[SegmentBindings]:
        for first in range(0, len(values), self._runs_per_batch):
            runs = values[first : first + self._runs_per_batch]
            by_segment = [segment.bind_values(runs) for segment in self._segments]
            for bounds in zip(*by_segment, strict=True):
                yield list(zip(self._segments, bounds, strict=True))

    def _sample_outcomes(self, segments: SegmentBindings, shots: int, rng: Generator) -> NDArray:
        states, state_of_shot = self._build_ground_state(), np.zeros(shots, dtype=np.intp)
        for segment, bound in segments:
            states, state_of_shot = _evolve_segment(segment, bound, states, state_of_shot, rng)
        # Each distribution sums to 1, so that of state k spans [k, k+1) of the cumulative sum.
        edges = np.cumsum(self._compute_distributions(states))
        indices = np.searchsorted(edges[:-1], state_of_shot + rng.random(shots), side="right")
        outcomes = indices % self._outcome_count
        for shift, confusion in enumerate(reversed(self._confusions)):
            bits = outcomes >> shift & 1
            outcomes ^= (rng.random(shots) < confusion[1 - bits, bits]) << shift
        return outcomes

    def _build_ground_state(self) -> States:
        return np.eye(1, self._amplitude_count, dtype=np.complex64)

    def _compute_distributions(self, states: States) -> FloatArray:
        weights = _compute_squared_norms(states.reshape(len(states), self._outcome_count, -1))
        return weights / weights.sum(axis=1, keepdims=True)


def _evolve_segment(
    segment: Segment, bound: BoundSegment, states: States, state_of_shot: NDArray, rng: Generator
) -> tuple[States, NDArray]:
    """Evolves every shot through `segment`, with new proposals for rejected shots."""
    pending = np.arange(len(state_of_shot))
    accepted_states: list[States] = []
    new_state_of_shot = np.empty_like(state_of_shot)
    while pending.size:
        jumps = segment.propose_jumps(bound, len(pending), rng)
        sources = state_of_shot[pending]
        histories = sources.copy()
        histories[jumps.lanes] = len(states) + jumps.lanes
        _, first_shots, lane_of_shot = np.unique(histories, return_index=True, return_inverse=True)
        evolved = states[sources[first_shots]]
        jumps = attrs.evolve(jumps, lanes=lane_of_shot[jumps.lanes])
        evolve_states(evolved, segment.pairs, bound.blocks, jumps)

        acceptance = _compute_squared_norms(evolved)
        is_accepted = rng.random(len(pending)) < acceptance[lane_of_shot]
        accepted_lanes, position = np.unique(lane_of_shot[is_accepted], return_inverse=True)
        new_state_of_shot[pending[is_accepted]] = sum(map(len, accepted_states)) + position
        accepted_states.append(evolved[accepted_lanes])
        inverse_norms = np.float32(acceptance[accepted_lanes, None] ** -0.5)
        accepted_states[-1].view(np.float32)[:] *= inverse_norms
        pending = pending[~is_accepted]
    return np.concatenate(accepted_states), new_state_of_shot


def _compute_squared_norms(amplitudes: States) -> FloatArray:
    return np.square(np.abs(amplitudes)).sum(axis=-1).astype(np.float64)


def _extract_final_bit_flips(
    steps: Sequence[Step], measured_count: int
) -> tuple[list[Step], list[FloatArray]]:
    """Replaces trailing bit-flip steps, such as readout error, with confusion matrices.

    Trailing one-qubit steps on unmeasured qubits (index >= `measured_count`) are dropped.
    """
    confusions = [np.eye(2)] * measured_count
    blocked: set[int] = set()
    remaining = []
    for qubits, action in reversed(steps):
        if len(qubits) == 1 and (qubit := qubits[0]) not in blocked:
            if qubit >= measured_count:
                continue
            if isinstance(action, Unraveling) and action.confusion is not None:
                confusions[qubit] = confusions[qubit] @ action.confusion
                continue
        blocked.update(qubits)
        remaining.append((qubits, action))
    return remaining[::-1], [confusion / confusion.sum(axis=0) for confusion in confusions]
