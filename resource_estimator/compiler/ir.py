"""The intermediate representation: two-qubit blocks on wires, which are logical qubit indices."""

import collections
import functools
from collections.abc import Hashable
from typing import NamedTuple

import attrs
import cirq
import networkx as nx

from resource_estimator.compiler.synthesis.rotations import AnyRotation
from resource_estimator.compiler.synthesis.two_qubit import Unitary

type Run = list[AnyRotation | cirq.WaitGate]  # Consecutive one-qubit gates on one wire.


class Block(NamedTuple):
    """A constant gate on wires `a` and `b`, with the run that precedes it on each."""

    a: int
    b: int
    unitary: Unitary
    run_a: Run
    run_b: Run


@attrs.frozen(eq=False)
class Program:
    """Blocks in time order, then one final run for each wire, then the measurements."""

    blocks: list[Block]
    final_runs: list[Run]
    measured_wires: frozenset[int]

    @property
    def wire_count(self) -> int:
        return len(self.final_runs)

    @functools.cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The distinct ordered pairs of wires that have a block, in order of first use."""
        return list(dict.fromkeys([block[:2] for block in self.blocks]))

    def build_structure_key(self) -> Hashable:
        """Returns a key that is equal for programs that differ only in one-qubit gates."""
        return self.wire_count, self.measured_wires, tuple(block[:3] for block in self.blocks)

    def build_interaction_graph(self) -> nx.Graph:
        graph = nx.empty_graph(self.wire_count)
        graph.add_edges_from(self.pairs)
        return graph

    def split_registers(self) -> list[tuple[list[int], Program]]:
        """Returns the wires and the program of each connected component, largest first."""
        components = map(sorted, nx.connected_components(self.build_interaction_graph()))
        groups = sorted(components, key=len, reverse=True)
        if len(groups) == 1:
            return [(groups[0], self)]
        group_index = {wire: index for index, group in enumerate(groups) for wire in group}
        local = {wire: index for group in groups for index, wire in enumerate(group)}
        blocks = collections.defaultdict(list)
        for block in self.blocks:
            blocks[group_index[block.a]].append(Block(local[block.a], local[block.b], *block[2:]))
        registers = []
        for index, group in enumerate(groups):
            measured_wires = frozenset(local[wire] for wire in group if wire in self.measured_wires)
            final_runs = [self.final_runs[wire] for wire in group]
            registers.append((group, Program(blocks[index], final_runs, measured_wires)))
        return registers


@attrs.frozen(eq=False)
class PlacedProgram:
    """A routed program whose wire `w` is the physical qubit `sites[w]`.

    Its swaps move wire `w` of the unrouted program from `initial_layout[w]` to `final_layout[w]`.
    """

    program: Program
    sites: list[int]
    initial_layout: list[int]
    final_layout: list[int]
    swap_count: int = 0

    @staticmethod
    def from_unrouted(program: Program, sites: list[int]) -> PlacedProgram:
        wires = list(range(program.wire_count))
        return PlacedProgram(program, sites, wires, wires)
