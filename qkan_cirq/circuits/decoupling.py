"""Dynamical decoupling: pairs of X pulses in idle windows, where calibration data predicts a gain.

`cirq.add_dynamical_decoupling` counts moments instead of nanoseconds, and fills every window.
"""

import collections
import itertools
import math

import attrs
import cirq
import numpy as np

from qkan_cirq.arrays import Floats
from resource_estimator.compiler.pipeline import CompiledCircuit
from resource_estimator.gates import OneQubitGates
from resource_estimator.interop.native_circuit import TIMED_TAG

_X_PULSES: dict[OneQubitGates, cirq.Gate] = {
    OneQubitGates.RZ_SX: cirq.X,
    OneQubitGates.RZ_RX: cirq.rx(math.pi),
    OneQubitGates.PRX: cirq.PhasedXPowGate(phase_exponent=0),
    OneQubitGates.GPI: cirq.PhasedXPowGate(phase_exponent=0),
}
_GENERAL_X_PULSE = cirq.PhasedXZGate(x_exponent=1, z_exponent=0, axis_phase_exponent=0)
# Two pulses, and the ratio of a Pauli error to an average infidelity.
_PAIR_LOSS_PER_GATE_ERROR = 2 * 1.5
_MAX_CANDIDATE_COUNT = 64


def insert_decoupling(compiled: CompiledCircuit) -> CompiledCircuit:
    """Returns an equivalent circuit of the same duration."""
    calibration, moments = compiled.device.calibration, list(compiled.circuit)
    pulse = _X_PULSES.get(compiled.device.gates.one_qubit, _GENERAL_X_PULSE)
    durations = np.array([max(map(calibration.get_duration_ns, moment)) for moment in moments])
    # Between barriers, a pulse beside an entangler could run at either end of that long moment.
    is_short = np.array([len(moment) == len(moment.qubits) for moment in moments])
    busy_moments = collections.defaultdict(list)
    for index, moment in enumerate(moments):
        for qubit in moment.qubits:
            busy_moments[qubit].append(index)
    couplings = collections.defaultdict(list)
    for pair, zz_hz in calibration.list_zz_couplings(sorted(busy_moments)).items():
        for qubit, neighbor in itertools.permutations(pair):
            couplings[qubit].append((neighbor, math.pi * zz_hz * 1e-9))
    # The sign of each qubit's Z in each moment. It makes neighbors stagger their pulses.
    signs = {qubit: np.ones(len(moments)) for qubit in busy_moments}
    pulse_count = 0
    for qubit, indices in sorted(busy_moments.items()):
        entry = calibration.qubit(qubit)
        mean_rate = sum(rate for _, rate in couplings[qubit])
        # A Z rotation does not move a qubit out of state 0, where it needs no decoupling.
        active = itertools.dropwhile(lambda index: not durations[index], indices)
        for previous, end in itertools.pairwise(active):
            window = slice(previous + 1, end)
            starts = np.flatnonzero(is_short[window] & (durations[window] >= entry.gate_ns))
            if len(starts) < 2:
                continue
            starts = starts[:: math.ceil(len(starts) / _MAX_CANDIDATE_COUNT)]
            idle_ns = _tabulate_signed_sums(durations[window], starts)
            losses = entry.get_refocusable_rate() * np.abs(idle_ns) / 2
            losses += (mean_rate * idle_ns) ** 2 / 4
            for neighbor, rate in couplings[qubit]:
                signed_ns = (durations * signs[neighbor])[window]
                losses += (rate * _tabulate_signed_sums(signed_ns, starts)) ** 2 / 4
            best = np.unravel_index(losses.argmin(), losses.shape)
            gain = losses[0, 0] - losses[best] - _PAIR_LOSS_PER_GATE_ERROR * entry.gate_error
            if gain > 0:
                first, second = sorted(window.start + starts[list(best)])
                signs[qubit][first:second] = -1
                for index in first, second:
                    moments[index] += pulse(qubit).with_tags(TIMED_TAG)
                pulse_count += 2
    if not pulse_count:
        return compiled
    resources = attrs.evolve(
        compiled.resources, one_qubit_gates=compiled.resources.one_qubit_gates + pulse_count
    )
    circuit = cirq.FrozenCircuit.from_moments(*moments)
    return attrs.evolve(compiled, circuit=circuit, resources=resources)


def _tabulate_signed_sums(durations: Floats, starts: np.ndarray) -> Floats:
    """Returns `[start, start]`: the sum with the moments between two starts negated."""
    later, earlier = np.maximum.outer(starts, starts), np.minimum.outer(starts, starts)
    offsets = durations.cumsum() - durations
    return durations.sum() - 2 * (offsets[later] - offsets[earlier])
