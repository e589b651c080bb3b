"""Multi-start Levenberg-Marquardt fitting of ansatz angles for a batch of states."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.state_preparation.base import FitResult
from qkan_cirq.state_preparation.compact.amplitudes import AnsatzArrays, compute_state
from qkan_cirq.state_preparation.compact.kernel import inlined, kernel, subroutine
from qkan_cirq.state_preparation.compact.normal_equations import factorize_gram, solve_factorized
from resource_estimator.numba_notice import announce_compilation

_TOLERANCE = 1e-11  # The maximum Euclidean distance, including sign, of a converged fit.
_TARGET_ERROR = 1e-12
_RY_PERIOD = 4 * np.pi
_MAX_STEPS = 400
_MAX_CORRECTIONS = 12
_MIN_DAMPING = 1e-26
# A start is abandoned if a window of steps retains more than this fraction of the error.
_STALL_WINDOW, _STALL_RATIO = 10, 0.92
# Warm starts come only from earlier chunks of rows, so results do not depend on thread timing.
_MIN_CHUNK, _MAX_CHUNK = 16, 1024
_WARM_WINDOW = 1024  # Searching only this many recent rows keeps the cost linear.
_MIN_WARM_OVERLAP = 0.8
_MIN_TASK_SIZE = 256  # In amplitudes. Smaller tasks do not amortize the thread overhead.


@subroutine
def _compute_residual(state: Floats, target: Floats, residual: Floats) -> float:
    total = 0.0
    for index in range(len(state)):
        residual[index] = state[index] - target[index]
        total += residual[index] * residual[index]
    return np.sqrt(total)


@inlined
def _minimize_distance(ansatz: AnsatzArrays, target: Floats, angles: Floats) -> float:
    """Runs Levenberg-Marquardt on `angles` in place, and returns the distance from `target`.

    Amplitudes of very different magnitudes make the problem ill-conditioned and nonlinear, so each
    step is corrected, reusing its factorization, until the residual matches the linear model.
    """
    size, angle_count = len(target), len(angles)
    jacobian, factor = np.empty((size, angle_count)), np.empty((size, size))
    state, residual, multipliers = np.empty(size), np.empty(size), np.empty(size)
    trial, no_jacobian = np.empty(angle_count), np.empty((0, 0))

    compute_state(ansatz, angles, state, no_jacobian)
    error = window_error = _compute_residual(state, target, residual)
    damping_scale = 0.3  # The damping also decreases with the error.
    for step in range(1, _MAX_STEPS + 1):
        if error <= _TARGET_ERROR:
            break
        compute_state(ansatz, angles, state, jacobian)
        _compute_residual(state, target, residual)
        damping = max(damping_scale * error**1.5, _MIN_DAMPING)
        factorize_gram(jacobian, damping, factor)

        for k in range(angle_count):
            trial[k] = angles[k]
        for index in range(size):
            multipliers[index] = 0.0
        previous_error = last_mismatch = error
        for correction in range(_MAX_CORRECTIONS):
            solve_factorized(factor, residual)
            for index in range(size):
                delta = residual[index]
                multipliers[index] += delta
                for k in range(angle_count):
                    trial[k] -= delta * jacobian[index, k]
            for k in range(angle_count):
                trial[k] -= _RY_PERIOD * np.rint(trial[k] / _RY_PERIOD)
            compute_state(ansatz, trial, state, no_jacobian)
            trial_error = _compute_residual(state, target, residual)
            if trial_error < error:
                error = trial_error
                for k in range(angle_count):
                    angles[k] = trial[k]
            # The linear model predicts the residual `damping * multipliers`.
            mismatch = 0.0
            for index in range(size):
                residual[index] -= damping * multipliers[index]
                mismatch += residual[index] * residual[index]
            mismatch = np.sqrt(mismatch)
            is_diverging = correction and mismatch > 2 * last_mismatch
            if mismatch < 0.03 * error or error <= _TARGET_ERROR or is_diverging:
                break
            last_mismatch = mismatch

        damping_scale = damping_scale / 2 if error < previous_error else 4 * damping / error**1.5
        if step % _STALL_WINDOW == 0:
            if error > _STALL_RATIO * window_error:
                break
            window_error = error
    return error


@subroutine
def _find_nearest(states: Floats, errors: Floats, end: int, target: Floats) -> tuple[int, float]:
    """Returns the recent converged row before `end` nearest to `target`, and their overlap."""
    nearest, best_overlap = 0, 0.0
    for row in range(max(end - _WARM_WINDOW, 0), end):
        overlap = 0.0
        for index in range(len(target)):
            overlap += states[np.uint64(row), index] * target[index]
        if abs(overlap) > abs(best_overlap) and errors[row] <= _TOLERANCE:
            nearest, best_overlap = row, overlap
    return nearest, best_overlap


@kernel
def _fit_rows(
    ansatz: AnsatzArrays,
    cold_starts: Floats,
    states: Floats,
    angles: Floats,
    errors: Floats,
    offset: int,
    first_row: int,
    stop: int,
) -> None:
    for row in range(first_row, stop):
        nearest, overlap = _find_nearest(states, errors, offset, states[row])
        for attempt in range(-1 if abs(overlap) > _MIN_WARM_OVERLAP else 0, len(cold_starts)):
            start = angles[nearest] if attempt < 0 else cold_starts[attempt]
            for k in range(len(start)):
                angles[row, k] = start[k]
            if attempt < 0 and overlap < 0:
                # Shifting any RY angle by 2 pi negates the state.
                angles[row, 0] -= np.copysign(2 * np.pi, start[0])
            errors[row] = _minimize_distance(ansatz, states[row], angles[row])
            if errors[row] <= _TOLERANCE:
                break


announce_compilation(_fit_rows, "compact preparation")


def fit_batch(ansatz: AnsatzArrays, states: Floats, start_count: int) -> FitResult:
    """Fits each unit vector from a warm start, if any, then from `start_count` seeded points."""
    state_count, size = states.shape
    angle_count = size.bit_length() - 1 + 2 * len(ansatz.bit_masks)
    cold_starts = np.random.default_rng(0).uniform(-np.pi, np.pi, (start_count, angle_count))
    angles, errors = np.empty((state_count, angle_count)), np.empty(state_count)
    fit_rows = functools.partial(_fit_rows, ansatz, cold_starts, states, angles, errors)

    thread_count = numba.get_num_threads()
    with ThreadPoolExecutor(thread_count) as pool:
        offset = 0
        while offset < state_count:
            stop = min(offset + min(max(offset, _MIN_CHUNK), _MAX_CHUNK), state_count)
            step = max(_MIN_TASK_SIZE // size, (stop - offset) // (8 * thread_count), 1)
            bounds = [*range(offset, stop, step), stop]
            map_tasks = pool.map if thread_count > 1 and len(bounds) > 2 else map
            list(map_tasks(functools.partial(fit_rows, offset), bounds[:-1], bounds[1:]))
            offset = stop
    return FitResult(angles, errors <= _TOLERANCE)
