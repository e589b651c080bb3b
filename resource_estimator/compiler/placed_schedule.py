"""A schedule on physical qubits: its loss, its resources and its Cirq circuit."""

import collections
import functools
import math
from collections.abc import Iterator, Sequence

import attrs
import cirq
import numpy as np

from resource_estimator.compiler.ir import PlacedProgram
from resource_estimator.compiler.scheduling import Schedule, build_schedule
from resource_estimator.compiler.synthesis.one_qubit import GateKind
from resource_estimator.compiler.target import Target, compute_zz_loss
from resource_estimator.compiler.translation import NativeProgram, Wires, translate_program
from resource_estimator.resources import Resources


@attrs.frozen(eq=False)
class PlacedSchedule:
    """A schedule whose wire `w` is the physical qubit `sites[w]`."""

    schedule: Schedule
    sites: list[int]
    target: Target

    @staticmethod
    def from_registers(registers: Sequence[PlacedProgram], target: Target) -> PlacedSchedule:
        programs, sites = [], []
        for placed in registers:
            reversed_pairs = frozenset(
                (a, b)
                for a, b in placed.program.pairs
                if not target.has_coupler(placed.sites[a], placed.sites[b])
            )
            programs.append(translate_program(placed.program, target.device.gates, reversed_pairs))
            sites += placed.sites
        schedule = build_schedule(
            NativeProgram.from_registers(programs),
            lambda wires: target.get_gate(_get_sites(sites, wires)).duration_ns,
        )
        return PlacedSchedule(schedule, sites, target)

    @functools.cached_property
    def loss(self) -> float:
        schedule, target, sites = self.schedule, self.target, np.array(self.sites, int)
        loss = sum(
            count * target.get_gate(_get_sites(self.sites, wires)).loss
            for wires, count in schedule.gate_counts.items()
        )
        idle_wires, idle_ns = schedule.idle_periods
        loss += target.compute_idle_loss(sites[idle_wires], idle_ns).sum()
        loss += target.readout_loss[sites[schedule.program.measured_wires]].sum()
        if target.device.calibration.has_crosstalk:
            loss += sum(self._list_crosstalk_losses())
        return float(loss)

    def _list_crosstalk_losses(self) -> Iterator[float]:
        schedule, target, sites = self.schedule, self.target, self.sites
        wire_of = {sites[wire]: wire for wires in schedule.gate_counts for wire in wires}
        neighbors = target.neighbors and {
            wire: [wire_of[other] for other in target.neighbors[site] if other in wire_of]
            for site, wire in wire_of.items()
        }
        for wires, count in schedule.count_simultaneous_gates(neighbors).items():
            yield count * target.get_crosstalk_loss(_get_sites(sites, wires))
        measured_wires = set(schedule.program.measured_wires)
        for (a, b), zz_hz in target.zz_hz.items():
            if a in wire_of and b in wire_of:
                pair = min(wire_of[a], wire_of[b]), max(wire_of[a], wire_of[b])
                counts, final_ns = schedule.get_zz_exposure(*pair, target.is_entangler_diagonal)
                yield from (count * compute_zz_loss(zz_hz, ns) for ns, count in counts.items())
                # A phase directly before the measurement does not change the outcome.
                if not measured_wires.issuperset(pair):
                    yield compute_zz_loss(zz_hz, final_ns)

    def compute_sort_key(self) -> tuple[float, int]:
        """Returns the loss and, to break ties, the entangler count. Lower is better."""
        return round(self.loss, 12), self.count_entanglers()

    def count_entanglers(self) -> int:
        return sum(count for wires, count in self.schedule.gate_counts.items() if len(wires) == 2)

    def count_resources(self, cnot_count: int) -> Resources:
        program = self.schedule.program
        depths = [0] * program.wire_count
        for wires in program.wires:
            if len(wires) == 1:
                depths[wires[0]] += 1
            else:
                depths[wires[0]] = depths[wires[1]] = 1 + max(depths[wires[0]], depths[wires[1]])
        for wire in program.measured_wires:
            depths[wire] += 1
        kind_counts = collections.Counter([gate.kind for gate in program.gates])
        readout_ns = self.target.readout_ns[[self.sites[wire] for wire in program.measured_wires]]
        return Resources(
            qubits=len(depths) - depths.count(0),
            cnots=cnot_count,
            two_qubit_gates=kind_counts[GateKind.ENTANGLER],
            one_qubit_gates=kind_counts[GateKind.PULSE] + kind_counts[GateKind.VIRTUAL_Z],
            depth=max(depths, default=0),
            duration_ns=self.schedule.duration_ns + float(readout_ns.max(initial=0.0)),
            fidelity=math.exp(-self.loss),
        )

    def build_circuit(self, measurements: Sequence[cirq.Operation]) -> cirq.FrozenCircuit:
        program, qubits = self.schedule.program, [self.target.qubits[site] for site in self.sites]
        # Equal operations and moments are built once, and are identified by their index.
        indices: dict[object, int] = {}
        ops: list[cirq.Operation] = []
        op_indices = []
        for gate, wires, expressions in zip(
            program.gates, program.wires, program.expressions, strict=True
        ):
            key = (gate, wires, expressions) if gate.is_symbolic else (gate, wires)
            op_indices.append(index := indices.setdefault(key, len(ops)))
            if index == len(ops):
                ops.append(gate.to_cirq(expressions).on(*map(qubits.__getitem__, wires)))

        @functools.cache
        def build_moment(*moment: int) -> cirq.Moment:
            return cirq.Moment.from_ops(*map(ops.__getitem__, moment))

        moments = [build_moment(*map(op_indices.__getitem__, m)) for m in self.schedule.moments]
        if measurements:
            moments.append(cirq.Moment(measurements))
        return cirq.FrozenCircuit.from_moments(*moments)


def _get_sites(sites: list[int], wires: Wires) -> tuple[int, ...]:
    return tuple(map(sites.__getitem__, wires))
