"""Noise that an echo refocuses: static ZZ, and the difference between Ramsey and echo decay."""

import collections
import enum
import functools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence

import cirq
import numpy as np
from networkx.utils import UnionFind

from noise_models.crosstalk import NO_GATE, ActiveGate, compute_zz_duration_ns

type Pair = tuple[cirq.Qid, cirq.Qid]

_DIAGONAL_GATES = cirq.ZPowGate | cirq.CZPowGate | cirq.ZZPowGate
_IDLE_GATES = cirq.WaitGate | cirq.IdentityGate


class _Commutation(enum.Enum):
    """The relation of a gate to Z on its qubits."""

    COMMUTES = enum.auto()
    ANTICOMMUTES = enum.auto()
    NEITHER = enum.auto()


class PhaseTracker:
    """Accumulates diagonal noise, and emits it before the next gate that does not commute with it.

    A pi pulse negates what its qubit has accumulated. ZZ within a register is a controlled phase.
    Between registers, each qubit receives the marginal channel for a maximally mixed neighbor.
    """

    def __init__(
        self,
        moments: Sequence[cirq.Moment],
        zz_hz: Mapping[Pair, float],
        refocusable_rates: Mapping[cirq.Qid, float],
    ) -> None:
        self._zz_hz, self._rates = zz_hz, refocusable_rates
        registers: UnionFind = UnionFind()
        for op in (op for moment in moments for op in moment if len(op.qubits) > 1):
            if not isinstance(op.gate, _IDLE_GATES | cirq.MeasurementGate):
                registers.union(*op.qubits)
        self._internal_pairs = {(a, b) for a, b in zz_hz if registers[a] == registers[b]}
        self._pairs_of: dict[cirq.Qid, list[Pair]] = collections.defaultdict(list)
        for pair in zz_hz:
            for qubit in pair:
                self._pairs_of[qubit].append(pair)
        # Angles are in radians. A qubit in its initial state 0 has no entry in `_idle_ns`.
        self._idle_ns: dict[cirq.Qid, float] = {}
        self._pair_angles: dict[Pair, float] = collections.defaultdict(float)
        self._mean_angles: dict[cirq.Qid, float] = collections.defaultdict(float)
        self._coherences: dict[cirq.Qid, float] = {}

    def process_moment(
        self, moment: cirq.Moment, moment_ns: float, active: Mapping[cirq.Qid, ActiveGate]
    ) -> list[cirq.Operation]:
        """Returns the noise that precedes `moment`, and accumulates that of its duration."""
        noise: list[cirq.Operation] = []
        measured = {q for op in moment if cirq.is_measurement(op) for q in op.qubits}
        for op in moment:
            commutation = _classify_gate(op.gate)
            for qubit in op.qubits if commutation is not _Commutation.COMMUTES else ():
                noise += self._flush_pairs(qubit, commutation, measured)
                if commutation is _Commutation.ANTICOMMUTES:
                    self._idle_ns[qubit] = -self._idle_ns.get(qubit, 0.0)
                    self._mean_angles[qubit] *= -1
                elif qubit in measured:  # The outcome is independent of the qubit's phase.
                    self._flush_qubit(qubit)
                else:
                    noise += self._flush_qubit(qubit)
                    self._idle_ns[qubit] = 0.0
        if moment_ns:
            self._accumulate_noise(moment_ns, active)
        return noise

    def flush_all(self) -> list[cirq.Operation]:
        """Returns the noise that is pending at the end of the circuit."""
        noise: list[cirq.Operation] = []
        for qubit in list(self._idle_ns):
            noise += self._flush_pairs(qubit, _Commutation.NEITHER, set())
            noise += self._flush_qubit(qubit)
        return noise

    def _accumulate_noise(self, moment_ns: float, active: Mapping[cirq.Qid, ActiveGate]) -> None:
        for qubit in self._idle_ns:
            self._idle_ns[qubit] += moment_ns - active.get(qubit, NO_GATE).duration_ns
        for pair, zz_hz in self._zz_hz.items():
            a, b = pair
            if a in self._idle_ns and b in self._idle_ns:
                gates = active.get(a, NO_GATE), active.get(b, NO_GATE)
                angle = -math.tau * zz_hz * 1e-9 * compute_zz_duration_ns(moment_ns, *gates)
                self._pair_angles[pair] += angle
                if pair not in self._internal_pairs:
                    self._mean_angles[a] += angle / 2
                    self._mean_angles[b] += angle / 2

    def _flush_pairs(
        self, qubit: cirq.Qid, commutation: _Commutation, measured: set[cirq.Qid]
    ) -> Iterable[cirq.Operation]:
        for pair in self._pairs_of[qubit]:
            if not (angle := self._pair_angles.pop(pair, 0.0)):
                continue
            if pair in self._internal_pairs:
                if not measured.issuperset(pair):
                    yield cirq.CZPowGate(exponent=angle / math.pi).on(*pair)
            elif commutation is _Commutation.ANTICOMMUTES:
                self._pair_angles[pair] = -angle
            else:
                for end in pair:
                    self._coherences[end] = self._coherences.get(end, 1.0) * math.cos(angle / 2)

    def _flush_qubit(self, qubit: cirq.Qid) -> list[cirq.Operation]:
        decay = self._rates.get(qubit, 0.0) * abs(self._idle_ns.pop(qubit, 0.0))
        coherence = self._coherences.pop(qubit, 1.0) * math.exp(-decay)
        exponent = self._mean_angles.pop(qubit, 0.0) / math.pi + (coherence < 0)
        noise = [cirq.ZPowGate(exponent=exponent).on(qubit)] if exponent else []
        if (dephasing := 1 - coherence**2) > 1e-15:
            noise.append(cirq.phase_damp(dephasing).on(qubit))
        return noise


def _classify_gate(gate: cirq.Gate | None) -> _Commutation:
    if isinstance(gate, _DIAGONAL_GATES | _IDLE_GATES):
        return _Commutation.COMMUTES
    if isinstance(gate, cirq.PhasedXZGate):  # The phases may be symbolic.
        gate = cirq.XPowGate(exponent=gate.x_exponent)
    elif isinstance(gate, cirq.PhasedXPowGate):
        gate = cirq.XPowGate(exponent=gate.exponent)
    is_cacheable = gate is not None and isinstance(gate, Hashable)
    return _classify_unitary(gate) if is_cacheable else _Commutation.NEITHER


@functools.lru_cache(maxsize=1024)
def _classify_unitary(gate: cirq.Gate) -> _Commutation:
    if cirq.num_qubits(gate) <= 2 and (unitary := cirq.unitary(gate, None)) is not None:
        if cirq.is_diagonal(unitary):
            return _Commutation.COMMUTES
        if len(unitary) == 2 and np.allclose(np.diag(unitary), 0):
            return _Commutation.ANTICOMMUTES
    return _Commutation.NEITHER
