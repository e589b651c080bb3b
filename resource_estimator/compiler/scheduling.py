"""As-late-as-possible scheduling of native instructions into moments."""

import collections
import functools
import math
from collections.abc import Callable

import attrs
import numpy as np

from noise_models.crosstalk import NO_GATE, ActiveGate, compute_zz_duration_ns, is_simultaneous
from resource_estimator.compiler.synthesis.one_qubit import GateKind
from resource_estimator.compiler.translation import NativeProgram, Wires

type _Pattern = tuple[float, set[Wires], dict[int, ActiveGate]]

_MAX_DURATION_RATIO = 1.5  # Gates up to this much slower than the critical one share its moment.
_PHYSICAL_KINDS = GateKind.PULSE, GateKind.ENTANGLER


@attrs.frozen(eq=False)
class _Dependencies:
    """The parts of a program's schedules that do not depend on gate durations."""

    predecessors: list[list[int]]
    successor_counts: list[int]
    gate_counts: collections.Counter[Wires]
    physical_wires: list[Wires | None]  # None for a virtual Z or a wait.


@attrs.frozen(eq=False)
class Schedule:
    """Moments of instruction indices, followed by one moment of measurements.

    It refers to wires, not sites, so placements with equal gate durations share it.
    """

    program: NativeProgram
    durations_ns: list[float]
    moments: list[list[int]]
    timed_moments: list[tuple[list[int], float]]  # Those of nonzero duration, with the duration.
    _dependencies: _Dependencies
    _zz_exposures: dict[tuple[int, int, bool], tuple[collections.Counter[float], float]] = (
        attrs.field(factory=dict)
    )

    @property
    def gate_counts(self) -> collections.Counter[Wires]:
        """The number of pulses on each wire, and of entanglers on each ordered pair."""
        return self._dependencies.gate_counts

    @functools.cached_property
    def duration_ns(self) -> float:
        return sum(moment_ns for _, moment_ns in self.timed_moments)

    @functools.cached_property
    def idle_periods(self) -> tuple[np.ndarray, np.ndarray]:
        """The wire and the nanoseconds of each idle period after a wire's first pulse."""
        wires, periods_ns = [], []
        idle_since: dict[int, float] = {}
        physical_wires, now = self._dependencies.physical_wires, 0.0
        for moment, moment_ns in self.timed_moments:
            for index in moment:
                for wire in physical_wires[index] or ():
                    wires.append(wire)
                    periods_ns.append(now - idle_since.get(wire, now))
                    idle_since[wire] = now + self.durations_ns[index]
            now += moment_ns
        wires += self.program.measured_wires
        periods_ns += [now - idle_since.get(wire, now) for wire in self.program.measured_wires]
        return np.array(wires, int), np.array(periods_ns)

    @functools.cached_property
    def _patterns(self) -> tuple[list[_Pattern], list[int]]:
        """The distinct moments as (duration, gates, gate of each wire), and their time order."""
        physical_wires, durations_ns = self._dependencies.physical_wires, self.durations_ns
        indices: dict[object, int] = {}
        patterns: list[_Pattern] = []
        sequence = []
        for moment in self.moments:
            gates = {physical_wires[index]: durations_ns[index] for index in moment}
            if None in gates:  # Several waits can share the key.
                gates[None] = max(map(durations_ns.__getitem__, moment))
            if (key := tuple(gates.items())) == ((None, 0.0),):
                continue
            if key not in indices:
                indices[key] = len(patterns)
                active = {
                    w: ActiveGate(len(wires), ns) for wires, ns in key if wires for w in wires
                }
                patterns.append((max(gates.values()), set(filter(None, gates)), active))
            sequence.append(indices[key])
        return patterns, sequence

    def count_simultaneous_gates(
        self, neighbors: dict[int, list[int]] | None
    ) -> collections.Counter[Wires]:
        """The part of `gate_counts` that is subject to crosstalk, given each wire's neighbors."""
        patterns, sequence = self._patterns
        counts = collections.Counter[Wires]()
        for index, count in collections.Counter(sequence).items():
            _, gates, active = patterns[index]
            for wires in gates if len(gates) > 1 else ():
                if is_simultaneous(wires, active, neighbors):
                    counts[wires] += count
        return counts

    def get_zz_exposure(
        self, a: int, b: int, is_entangler_diagonal: bool
    ) -> tuple[collections.Counter[float], float]:
        """Counts the nanoseconds of ZZ between consecutive gates that do not commute with it.

        Also returns the nanoseconds after the last such gate.
        """
        if (key := (a, b, is_entangler_diagonal)) not in self._zz_exposures:
            patterns, sequence = self._patterns
            rotating_sizes = (1,) if is_entangler_diagonal else (1, 2)
            steps = []
            for moment_ns, _, active in patterns:
                on_a, on_b = active.get(a, NO_GATE), active.get(b, NO_GATE)
                mask = (on_a.qubit_count in rotating_sizes) + 2 * (
                    on_b.qubit_count in rotating_sizes
                )
                steps.append((mask, compute_zz_duration_ns(moment_ns, on_a, on_b)))
            periods_ns, pending_ns, started_mask = [], 0.0, 0
            for mask, zz_ns in map(steps.__getitem__, sequence):
                if mask:
                    periods_ns.append(pending_ns)
                    pending_ns, started_mask = 0.0, started_mask | mask
                if started_mask == 0b11:
                    pending_ns += zz_ns
            self._zz_exposures[key] = collections.Counter(periods_ns), pending_ns
        return self._zz_exposures[key]


def build_schedule(program: NativeProgram, get_gate_ns: Callable[[Wires], float]) -> Schedule:
    """Returns the shortest of three list schedules, each built in reverse time order."""
    gates = _find_dependencies(program).gate_counts
    return _select_schedule(program, tuple(map(get_gate_ns, gates)))


@functools.lru_cache(maxsize=8)
def _find_dependencies(program: NativeProgram) -> _Dependencies:
    predecessors = []
    successor_counts = [0] * len(program.wires)
    last_on_wire = [-1] * program.wire_count
    for index, wires in enumerate(program.wires):
        previous = []
        for wire in wires:
            if (last := last_on_wire[wire]) >= 0:
                previous.append(last)
                successor_counts[last] += 1
            last_on_wire[wire] = index
        predecessors.append(previous)
    physical_wires = [
        wires if gate.kind in _PHYSICAL_KINDS else None
        for gate, wires in zip(program.gates, program.wires, strict=True)
    ]
    gate_counts = collections.Counter(filter(None, physical_wires))
    return _Dependencies(predecessors, successor_counts, gate_counts, physical_wires)


@functools.lru_cache(maxsize=8)
def _select_schedule(program: NativeProgram, gate_durations_ns: tuple[float, ...]) -> Schedule:
    dependencies, gates = _find_dependencies(program), program.gates
    predecessors = dependencies.predecessors
    by_wires = dict(zip(dependencies.gate_counts, gate_durations_ns, strict=True))
    durations = [
        by_wires[wires] if wires else gate.wait_ns
        for gate, wires in zip(gates, dependencies.physical_wires, strict=True)
    ]
    pulse_ns = [ns * (g.kind is GateKind.PULSE) for g, ns in zip(gates, durations, strict=True)]
    path_ns: list[float] = []  # The longest path that ends with each instruction.
    for duration, previous in zip(durations, predecessors, strict=True):
        longest = max(path_ns[previous[0]], path_ns[previous[-1]]) if previous else 0.0
        path_ns.append(duration + longest)
    sinks = [index for index, count in enumerate(dependencies.successor_counts) if not count]

    def schedule_in_reverse(
        get_limit_ns: Callable[[list[int]], float], cutoff_ns: float
    ) -> Schedule | None:
        pending_counts = dependencies.successor_counts.copy()
        instant, ready = [i for i in sinks if not durations[i]], [i for i in sinks if durations[i]]
        moments, timed_moments = [], []
        while instant or ready:
            if instant:
                moment, instant = instant, []
            else:
                if path_ns[ready[0]] > cutoff_ns:
                    return None
                if len(ready) == 1:
                    moment, ready, moment_ns = ready, [], durations[ready[0]]
                else:
                    limit_ns = get_limit_ns(ready)
                    moment, candidates, ready, moment_ns = [], ready, [], 0.0
                    for index in candidates:
                        if (duration := durations[index]) > limit_ns:
                            ready.append(index)
                        else:
                            moment.append(index)
                            moment_ns = duration if duration > moment_ns else moment_ns
                timed_moments.append((moment, moment_ns))
                cutoff_ns -= moment_ns
            moments.append(moment)
            for index in moment:
                for predecessor in predecessors[index]:
                    pending_counts[predecessor] -= 1
                    if not pending_counts[predecessor]:
                        (ready if durations[predecessor] else instant).append(predecessor)
        return Schedule(program, durations, moments[::-1], timed_moments[::-1], dependencies)

    policies: list[Callable[[list[int]], float]] = [
        lambda ready: max(map(pulse_ns.__getitem__, ready)) or math.inf,
        lambda ready: durations[max(ready, key=path_ns.__getitem__)] * _MAX_DURATION_RATIO,
        lambda ready: math.inf,
    ]
    best, best_ns, critical_ns = None, math.inf, round(max(path_ns, default=0.0), 6)
    for policy in policies:
        candidate = schedule_in_reverse(policy, best_ns) if best_ns > critical_ns else None
        if candidate and round(candidate.duration_ns, 6) < best_ns:
            best, best_ns = candidate, round(candidate.duration_ns, 6)
    assert best
    return best
