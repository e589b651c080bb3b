"""Exact outcome probabilities for a batch of parameter values."""

import concurrent.futures
import functools
import math

import numpy as np

from noise_models.errors import InputError
from noise_models.hadamard import apply_hadamard_transform
from noise_models.parameter_table import AngleTable, FloatArray, Symbols
from noise_models.simulators.base import Engine, RegisterProgram
from noise_models.simulators.exact import kernel
from noise_models.simulators.exact.plan import Plan, build_plan
from noise_models.simulators.exact.representations import AMPLITUDES, PAULIS, split_readout_noise
from noise_models.simulators.exact.simd import LANES
from noise_models.simulators.lowering import lower_register
from noise_models.simulators.partitioning import Register
from noise_models.simulators.threads import get_thread_count

_MIN_SECONDS_PER_THREAD = 5e-4
_ANGLES_PER_CHUNK = 2**16
_CACHE_BYTES = 2**25
_MAX_SIMD_BYTES = 2**29
_MAX_TOTAL_BYTES = 2**30

# By the size of a state with all its lanes: in cache, in memory, or too large for SIMD.
_SECONDS_PER_MULTIPLICATION = {_CACHE_BYTES: 1.5e-11, _MAX_SIMD_BYTES: 5e-11, math.inf: 1e-10}


class RegisterWidthError(InputError):
    """A register's state exceeds the memory limit of the exact engine."""


class ExactProgram(RegisterProgram):
    """One register's plan and angles. `estimated_seconds` is per batched run on one core."""

    engine = "exact"

    def __init__(self, plan: Plan, symbols: Symbols, outcome_count: int) -> None:
        self.plan = plan
        self._outcome_count = outcome_count
        self._angles = AngleTable([rotation.exponent for rotation in plan.rotations], symbols)
        self._to_turns = np.array([rotation.scale / 2 for rotation in plan.rotations])[:, None]
        self._chunk_size = LANES * max(1, _ANGLES_PER_CHUNK // LANES // (1 + len(plan.rotations)))
        self._simd_bytes = 8 * LANES * plan.state_size
        tier = min(limit for limit in _SECONDS_PER_MULTIPLICATION if self._simd_bytes <= limit)
        self.estimated_seconds = plan.multiplication_count * _SECONDS_PER_MULTIPLICATION[tier]

    def probabilities(self, values: FloatArray) -> FloatArray:
        run_count = len(values)
        probabilities = np.empty((run_count, self._outcome_count))
        # Unused lanes are free while the state fits in the cache.
        limit = _MAX_SIMD_BYTES if run_count >= LANES // 2 else _CACHE_BYTES
        lane_count = LANES if self._simd_bytes <= limit else 1
        pass_count = -(-run_count // lane_count)
        thread_count = min(
            pass_count,
            int(run_count * self.estimated_seconds / _MIN_SECONDS_PER_THREAD),
            _MAX_TOTAL_BYTES // (8 * lane_count * self.plan.state_size),
        )
        simulate_into = functools.partial(
            self._simulate_into, kernel.build_simulator(self.plan.tables, lane_count), lane_count
        )
        if thread_count <= 1 or (thread_count := min(thread_count, get_thread_count())) == 1:
            simulate_into(probabilities, values)
            return probabilities
        splits = lane_count * (pass_count * np.arange(1, thread_count) // thread_count)
        slices = np.split(probabilities, splits), np.split(values, splits)
        # A pool that outlived the call would hang in a forked process.
        with concurrent.futures.ThreadPoolExecutor(thread_count) as pool:
            list(pool.map(simulate_into, *slices))
        return probabilities

    def _simulate_into(
        self,
        simulate: kernel.Simulator,
        lane_count: int,
        probabilities: FloatArray,
        values: FloatArray,
    ) -> None:
        state = _allocate_aligned(self.plan.state_size, lane_count)
        scratch = _allocate_aligned(kernel.SCRATCH_ANGLES + len(self._angles), lane_count)
        for start in range(0, len(values), self._chunk_size):
            chunk = slice(start, start + self._chunk_size)
            turns = np.multiply(self._angles.evaluate(values[chunk]).T, self._to_turns, order="C")
            for rotations in self.plan.multiplexed:
                apply_hadamard_transform(turns[rotations])
            simulate(turns, state, scratch, probabilities[chunk])


class ExactEngine(Engine):
    """Computes exact probabilities in double precision, and samples shots from them.

    A register may have 13 qubits, or 25 if its only noise is readout error. Results are independent
    of the thread count, `numba.get_num_threads()`.

    Args:
        noise: As for `Engine`.
        seed: As for `Engine`.
    """

    name = "exact"

    def compile_register(self, register: Register, symbols: Symbols) -> ExactProgram:
        qubit_count = len(register.qubits)
        _validate_width(qubit_count, AMPLITUDES.max_qubits)
        measured = [register.qubits.index(qubit) for qubit in register.measured]
        instructions = lower_register(register)
        if pure := split_readout_noise(instructions, measured):
            unitary, confusions = pure
            plan = build_plan(unitary, qubit_count, measured, AMPLITUDES, confusions)
        else:
            _validate_width(qubit_count, PAULIS.max_qubits)
            plan = build_plan(instructions, qubit_count, measured, PAULIS, {})
        return ExactProgram(plan, symbols, 2 ** len(measured))


def _validate_width(qubit_count: int, max_qubits: int) -> None:
    if qubit_count > max_qubits:
        raise RegisterWidthError(
            f"A register has {qubit_count} connected qubits; the exact engine supports "
            f"{AMPLITUDES.max_qubits}, or {PAULIS.max_qubits} with gate noise. Use the qsim engine."
        )


def _allocate_aligned(length: int, lane_count: int) -> FloatArray:
    """Returns zeros with the lanes of each element on one cache line."""
    if lane_count == 1:
        return np.zeros(length)
    memory = np.zeros((length + 1) * lane_count)
    start = -(memory.ctypes.data // 8) % lane_count
    return memory[start : start + length * lane_count].reshape(length, lane_count)
