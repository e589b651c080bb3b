"""Detects counts in reversed bit order, from invariants that hold for any encoded vectors.

1. Registers are not entangled with each other, so their bits are uncorrelated.
2. A Hadamard test against the uniform state with overlap `o` gives
   P(ancilla 0, data 0) = (1 + o)**2 / 4 and P(ancilla 1, data 0) = (1 - o)**2 / 4. The data bits
   are thus all 0 in at least half of the shots, and otherwise the ancilla is unbiased.
3. The signal of a calibration circuit increases with its reference overlap.

Noise violates these invariants too. A violation is therefore no evidence unless the reversed order
satisfies the invariant, in a way that independent errors of single qubits cannot produce.
"""

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from qkan_cirq.arrays import Floats
from qkan_cirq.backends.base import count_register_outcomes
from qkan_cirq.jobs.counts_store import parse_histograms
from qkan_cirq.jobs.manifest import ExportedCircuit, Layout
from qkan_cirq.readouts.decoder import Decoder

type _Sample = tuple[Floats, Floats]  # Bits `[outcome, bit]` and counts `[outcome]`.

_MAX_SAMPLED_CIRCUITS = 48
_MAX_SAMPLED_CHARACTERS = 5_000_000
_MIN_Z_SCORE = 5
_MIN_GAIN_DIFFERENCE = 0.1
_MIN_CHI_SQUARE_RATIO = 10
# Correctly ordered counts reach at most (1 + sqrt(2)) / 2 = 1.21 under depolarizing noise.
_MIN_ZERO_DATA_RATIO = 1.25
# The noiseless maximum is 1/2. The margin allows for readout errors that favor 1.
_MAX_DATA_BIT_MEAN = 0.65
# The chi-square per shot and register that crosstalk or weak noise may cause.
_NOISE_TOLERANCE = 0.01


class _ChiSquare(NamedTuple):
    excess: float  # Over its expected value.
    degrees_of_freedom: float

    @property
    def threshold(self) -> float:
        return _MIN_Z_SCORE * (math.sqrt(2 * self.degrees_of_freedom) + _MIN_Z_SCORE)

    @property
    def mean_excess(self) -> float:
        return self.excess / max(self.degrees_of_freedom, 1)

    def dominates(self, other: _ChiSquare) -> bool:
        return self.excess > max(2 * self.threshold, _MIN_CHI_SQUARE_RATIO * other.excess)


class _HadamardStatistics(NamedTuple):
    zero_data_count: float
    independent_zero_data_count: float  # Expected from the marginals of the data bits.
    ancilla_dependence: _ChiSquare  # On the data bits, where these are not all 0.
    ancilla_signal: _ChiSquare  # Its dependence on whether the data bits are all 0.
    noiseless_misfit: _ChiSquare
    data_bit_misfit: _ChiSquare  # Of means above `_MAX_DATA_BIT_MEAN`.


def is_bit_order_reversed(
    layout: Layout, histograms: Sequence[str], circuits: Sequence[ExportedCircuit] = ()
) -> bool:
    """Returns whether the histograms of one layout clearly fit it better with reversed bits.

    `circuits` parallels `histograms`. It is needed for twirled circuits, and for invariant 3.
    """
    if is_symmetric(layout):
        return False
    orders = np.array(layout.bits), len(layout.qubits) - 1 - np.array(layout.bits)
    flips = _list_flipped_bits(layout)

    def load_samples(indices: Sequence[int]) -> tuple[list[int], list[list[_Sample]]]:
        """Returns a subset of `indices`, and its samples with the flips of each order undone."""
        step = max(
            math.ceil(len(indices) / (_MAX_SAMPLED_CIRCUITS * len(flips))),
            math.ceil(sum(len(histograms[i]) for i in indices) / _MAX_SAMPLED_CHARACTERS),
        )
        samples: list[list[_Sample]] = [[], []]
        for index in indices[::step]:
            bits, counts, _ = parse_histograms([histograms[index]], len(layout.qubits))
            mask = flips[circuits[index].twirl if circuits else 0]
            samples[0].append(((bits ^ mask).astype(float), counts))
            samples[1].append(((bits ^ mask[::-1]).astype(float), counts))
        return list(indices[::step]), samples

    if calibration := [i for i, circuit in enumerate(circuits) if circuit.reference is not None]:
        indices, samples = load_samples(calibration)
        references = np.array([circuits[index].reference for index in indices])
        if _is_calibration_reversed(layout, references, samples, orders):
            return True
    _, samples = load_samples(range(len(histograms)))
    shot_count = len(layout.bits) * sum(counts.sum() for _, counts in samples[0])
    if len(layout.bits) > 1 and _are_registers_mixed(samples[0], orders, shot_count):
        return True
    return layout.estimator.has_two_outcomes and _is_hadamard_test_reversed(
        samples, orders, shot_count
    )


def is_symmetric(layout: Layout) -> bool:
    """Returns whether both bit orders satisfy the same invariants."""
    return set(_list_roles(layout, reverse=False)) == set(_list_roles(layout, reverse=True))


def is_ambiguous(layout: Layout) -> bool:
    """Returns whether reversing the bits exchanges registers, and changes no invariant."""
    is_permuted = _list_roles(layout, reverse=False) != _list_roles(layout, reverse=True)
    return is_permuted and is_symmetric(layout)


def _list_flipped_bits(layout: Layout) -> NDArray[np.bool_]:
    """Returns `[twirl, classical bit]`."""
    masks = np.array(layout.flips or [[0] * len(layout.bits)])
    bits = masks[..., None] >> np.arange(len(layout.bits[0]))[::-1] & 1
    return bits.reshape(len(masks), -1)[:, np.argsort(layout.bits, axis=None)].astype(bool)


def _list_roles(layout: Layout, reverse: bool) -> list[Hashable]:
    """Lists each register's ancilla bit, if any, its reference sign, and its bits and flips."""
    flips = [column.tobytes() for column in _list_flipped_bits(layout).T]
    positions = range(len(flips))[:: -1 if reverse else 1]
    return [
        (
            positions[bits[0]] if layout.estimator.has_two_outcomes else None,
            sign,
            frozenset((positions[bit], flips[bit]) for bit in bits),
        )
        for bits, sign in zip(
            layout.bits, layout.reference_signs or itertools.repeat(1), strict=False
        )
    ]


def _is_calibration_reversed(
    layout: Layout,
    references: Floats,
    samples: Sequence[Sequence[_Sample]],
    orders: Sequence[NDArray[np.intp]],
) -> bool:
    """Compares the slopes of the measured signal over the ideal one."""
    ideal = layout.estimator.compute_ideal_signal(references)
    if np.ptp(ideal) < 1e-9:
        return False
    ideal = np.outer(layout.reference_signs or [1] * len(layout.bits), ideal - ideal.mean())
    weights = ideal / np.sum(ideal**2)
    decoder = Decoder(estimator=layout.estimator, measured_width=len(layout.bits[0]))
    gains, variance = [], 0.0
    for order_samples, order in zip(samples, orders, strict=True):
        bits, counts = zip(*order_samples, strict=True)
        indices = np.arange(len(counts)).repeat(list(map(len, counts)))
        outcomes = np.vstack(bits).astype(np.int8), np.concatenate(counts), indices
        signal = decoder.estimate_signal(count_register_outcomes(*outcomes, order.tolist()))
        gains.append(np.sum(weights * signal.value))
        variance += np.sum(weights**2 * signal.variance)
    stated, reverse = gains
    margin = max(_MIN_Z_SCORE * math.sqrt(variance), _MIN_GAIN_DIFFERENCE)
    return bool(reverse > max(stated, 0) + margin)


def _is_hadamard_test_reversed(
    samples: Sequence[Sequence[_Sample]], orders: Sequence[NDArray[np.intp]], shot_count: float
) -> bool:
    stated, reverse = map(_compute_hadamard_statistics, samples, orders, strict=True)
    if reverse.ancilla_signal.excess < reverse.ancilla_signal.threshold / 2:
        return False  # A defective data qubit gives the same counts as an ancilla at overlap 0.
    if stated.data_bit_misfit.dominates(reverse.data_bit_misfit):
        return True
    # Without noise, the reversed order satisfies invariant 2 exactly.
    misfit = reverse.noiseless_misfit
    if (
        misfit.excess < misfit.threshold / 2 + _NOISE_TOLERANCE * shot_count
        and stated.noiseless_misfit.excess > 2 * max(misfit.excess, 0)
        and stated.ancilla_dependence.dominates(reverse.ancilla_dependence)
    ):
        return True
    # With noise, it still has more shots with all data bits 0. A relaxed ancilla does that too,
    # but only through its marginal, which the second comparison divides out.
    count, reversed_count = stated.zero_data_count, reverse.zero_data_count
    margin = _MIN_Z_SCORE * math.sqrt(count + reversed_count) / 2
    marginal_ratio = (reverse.independent_zero_data_count + 1) / (
        stated.independent_zero_data_count + 1
    )
    return (
        count < shot_count / 2
        and reversed_count > _MIN_ZERO_DATA_RATIO * count + margin
        and reversed_count > 1.05 * marginal_ratio * count + margin
    )


def _compute_hadamard_statistics(
    samples: Sequence[_Sample], registers: NDArray[np.intp]
) -> _HadamardStatistics:
    ancilla_pairs = np.zeros((registers.shape[1],) * 2, dtype=bool)
    ancilla_pairs[0, 1:] = True
    tables, dependences, means = [], [], []
    for all_bits, counts in samples:
        for register in registers:
            bits = all_bits[:, register]
            has_data = bits[:, 1:].any(axis=1)
            tables.append(np.bincount(2 * has_data + bits[:, 0].astype(int), counts, minlength=4))
            moments = _compute_pair_moments(bits, counts * has_data)
            dependences.append(_test_pairs(moments, ancilla_pairs))
            means.append(counts @ bits[:, 1:] / counts.sum())
    observed = np.transpose(tables)  # `[2 * has_data + ancilla, register]`
    shots = observed.sum(axis=0)
    p = (1 + (observed[0] - observed[1]) / shots) / 2  # Maximum likelihood of (1 + o) / 2.
    expected = shots * np.array([p**2, (1 - p) ** 2, p * (1 - p), p * (1 - p)])
    cells = observed.reshape(2, 2, -1)
    independent = cells.sum(axis=0) * cells.sum(axis=1)[:, None] / shots
    overshoot = np.maximum(np.array(means) - _MAX_DATA_BIT_MEAN, 0)
    return _HadamardStatistics(
        observed[:2].sum(),
        float(shots @ np.prod(1 - np.array(means), axis=1)),
        _ChiSquare(*np.sum(dependences, axis=0)),
        _test_fit(cells, independent, len(shots)),
        _test_fit(observed, expected, 2 * len(shots)),
        _ChiSquare(4 * np.sum(shots @ overshoot**2), int(np.count_nonzero(overshoot))),
    )


def _test_fit(observed: Floats, expected: Floats, degrees_of_freedom: int) -> _ChiSquare:
    g_statistic = 2 * rel_entr(observed, expected).sum()
    return _ChiSquare(g_statistic - degrees_of_freedom, degrees_of_freedom)


def _are_registers_mixed(
    samples: Sequence[_Sample], orders: Sequence[NDArray[np.intp]], shot_count: float
) -> bool:
    """Tests the pairs of bits that lie in different registers: in one order only, and in both."""
    indices = (np.argsort(registers, axis=None) // registers.shape[1] for registers in orders)
    stated_pairs, reversed_pairs = (np.triu(index[:, None] != index) for index in indices)
    common_pairs = stated_pairs & reversed_pairs
    masks = stated_pairs & ~common_pairs, reversed_pairs & ~common_pairs, common_pairs
    pooled, by_circuit = np.zeros((3, *common_pairs.shape)), np.zeros((len(masks), 2))
    for bits, counts in samples:
        moments = _compute_pair_moments(bits, counts)
        pooled += moments
        by_circuit += [_test_pairs(moments, mask) for mask in masks]
    # Pooling has power at few shots per circuit, but cancels correlations of varying sign.
    tests = [_ChiSquare(*row) for row in by_circuit], [_test_pairs(pooled, m) for m in masks]
    return any(
        stated.dominates(reverse)
        and stated.excess > _NOISE_TOLERANCE * shot_count
        and stated.mean_excess > _MIN_CHI_SQUARE_RATIO * common.mean_excess  # Chip-wide noise.
        for stated, reverse, common in tests
    )


def _compute_pair_moments(bits: Floats, counts: Floats) -> Floats:
    """Returns `[3, bit, bit]`: excess coincidences, their variance, and the least expected cell."""
    shot_count = max(counts.sum(), 1)
    mean = counts @ bits / shot_count
    factors = np.array([mean, mean * (1 - mean), np.minimum(mean, 1 - mean)])
    moments = shot_count * factors[:, :, None] * factors[:, None]
    moments[0] = (bits.T * counts) @ bits - moments[0]
    moments[1] *= shot_count / max(shot_count - 1, 1)
    return moments


def _test_pairs(moments: Floats, mask: NDArray[np.bool_]) -> _ChiSquare:
    """Sums the Mantel-Haenszel statistic over the pairs in `mask` for which it is valid."""
    excess, variance, _ = moments[:, mask & (moments[2] >= 5)]
    return _ChiSquare(np.sum(excess**2 / variance - 1), len(excess))
