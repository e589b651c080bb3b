"""Conversion of calibration values to Cirq channels, and the infidelity of those channels."""

import functools
import math
import numbers
from typing import Any

import cirq
import numpy as np

type Channels = tuple[cirq.Gate, ...]

_cached = functools.lru_cache(maxsize=1 << 14)


@_cached
def build_relaxation(duration_ns: float, t1_ns: float, t2_ns: float) -> Channels:
    """Returns amplitude damping, then the phase damping that is required to reach T2."""
    decay = -math.expm1(-duration_ns / t1_ns)
    dephasing = -math.expm1(min(0.0, duration_ns / t1_ns - 2 * duration_ns / t2_ns))
    channels = (cirq.amplitude_damp(decay), cirq.phase_damp(dephasing))
    return tuple(channel for channel in channels if channel.gamma > 0)


@_cached
def build_readout_flip(one_given_zero: float, zero_given_one: float) -> Channels:
    """Returns the asymmetric bit flip that models readout error before a measurement."""
    total = one_given_zero + zero_given_one
    if total > 1:  # Equivalent to a more accurate readout of the inverted bit.
        return (cirq.X, *build_readout_flip(1 - zero_given_one, 1 - one_given_zero))
    return (cirq.generalized_amplitude_damp(zero_given_one / total, total),) if total else ()


def is_invertible_readout(error: Any) -> bool:
    """Returns whether `error` is a pair of probabilities with a sum below 1."""
    is_pair = isinstance(error, tuple | list | np.ndarray) and len(error) == 2
    is_real = is_pair and all(isinstance(value, numbers.Real) for value in error)
    return is_real and min(error) >= 0 and sum(error) < 1


@_cached
def build_depolarizing_remainder(error: float, floor: float, qubit_count: int) -> Channels:
    """Returns the channel that raises a gate's average infidelity from `floor` to `error`."""
    if error <= floor:
        return ()
    mixed_fraction = (error - floor) / (get_max_infidelity(qubit_count) - floor)
    return (cirq.depolarize(mixed_fraction * (1 - 4.0**-qubit_count), n_qubits=qubit_count),)


def get_max_infidelity(qubit_count: int) -> float:
    """Returns the average infidelity of complete depolarization."""
    return 1 - 2.0**-qubit_count


@_cached
def compute_infidelity(per_qubit: tuple[Channels, ...], unitary: cirq.Gate | None = None) -> float:
    """Returns the average infidelity of `unitary` followed by the channels of each qubit."""
    dimension = 2 ** len(per_qubit)
    matrix = np.eye(dimension) if unitary is None else cirq.unitary(unitary)
    subscripts = "iab,ba->i" if len(per_qubit) == 1 else "iab,jcd,bdac->ij"
    kraus = map(_compose_kraus, per_qubit)
    traces = np.einsum(subscripts, *kraus, matrix.reshape((2, 2) * len(per_qubit)))
    process_fidelity = np.sum(np.abs(traces) ** 2) / dimension**2
    return max(0.0, float(1 - process_fidelity) * dimension / (dimension + 1))


@_cached
def _compose_kraus(channels: Channels) -> np.ndarray:
    kraus = np.eye(2)[None]
    for channel in channels:
        kraus = (np.array(cirq.kraus(channel))[:, None] @ kraus).reshape(-1, 2, 2)
    return kraus
