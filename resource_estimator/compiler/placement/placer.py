"""Selection of a region, and of a route where necessary, for each register of a circuit."""

import functools
import itertools
import math
from collections.abc import Hashable, Sequence

import attrs
import cirq
import networkx as nx
import numpy as np

from noise_models.errors import InputError
from resource_estimator.compiler.errors import DoesNotFitError
from resource_estimator.compiler.ir import PlacedProgram, Program
from resource_estimator.compiler.placed_schedule import PlacedSchedule
from resource_estimator.compiler.placement.embedding import (
    Embedding,
    EmbeddingSearch,
    PlacementCost,
    find_any_embedding,
)
from resource_estimator.compiler.placement.packing import Region, pack_regions, pack_regions_exactly
from resource_estimator.compiler.placement.regions import list_regions
from resource_estimator.compiler.routing.router import Route, find_route
from resource_estimator.compiler.target import Target, is_homogeneous

# Shorter programs get more attempts: (total blocks over all attempts, maximum attempt count).
_SCHEDULING_BUDGET = 600, 12
_ROUTING_BUDGET = 2000, 8
_MAX_SPACED_OCCUPANCY = 0.7  # A fuller device has no room for gaps between registers.


def place_program(
    program: Program,
    qubits: list[cirq.Qid],
    target: Target,
    keep_qubits: bool,
    minimize_gates: bool,
) -> list[tuple[Sequence[int], PlacedProgram]]:
    """Returns the wires and the placed program of each register.

    `minimize_gates` ranks routes by their entangler count first, and only then by their loss.
    """
    wires, name = range(len(qubits)), target.device.name
    if not wires:
        return []
    if keep_qubits:
        return [(wires, _place_on_given_qubits(program, qubits, target))]
    if is_homogeneous(target.device):
        if len(wires) > len(target.qubits):
            raise _build_size_error(name, len(wires), len(target.qubits))
        return [(wires, PlacedProgram.from_unrouted(program, list(wires)))]
    groups, registers = zip(*program.split_registers(), strict=True)
    connected_count = max(map(len, nx.connected_components(target.graph)), default=0)
    if len(wires) > len(target.qubits):
        raise _build_size_error(name, len(wires), connected_count)
    if len(groups[0]) > connected_count:
        raise _build_size_error(name, len(groups[0]), connected_count)
    placer = _Placer(target, registers, minimize_gates)
    if not (placed := placer.place_greedily() or placer.place_by_packing()):
        raise DoesNotFitError(
            f"The circuit requires {len(wires)} qubits, in {len(groups)} registers of up to "
            f"{len(groups[0])} connected qubits; {name} has {connected_count} connected qubits, "
            "but no such partition was found. Reduce the number of registers."
        )
    has_room = len(wires) <= _MAX_SPACED_OCCUPANCY * len(target.qubits)
    if target.device.calibration.has_crosstalk and len(registers) > 1 and has_room:
        placements = filter(None, [placed, placer.place_greedily(avoid_crosstalk=True)])
        placed = min(placements, key=lambda p: PlacedSchedule.from_registers(p, target).loss)
    return list(zip(groups, placed, strict=True))


def _build_size_error(name: str, required_count: int, connected_count: int) -> DoesNotFitError:
    return DoesNotFitError(
        f"The circuit requires {required_count} qubits; {name} has {connected_count} connected "
        "qubits. Use a larger device or fewer qubits."
    )


def _place_on_given_qubits(
    program: Program, qubits: list[cirq.Qid], target: Target
) -> PlacedProgram:
    """Starts each wire on its own qubit, and routes through the qubits between them."""
    device = target.device
    if unusable := [qubit for qubit in qubits if qubit not in target.sites]:
        examples = ", ".join(map(repr, itertools.islice(device.indices, 2)))
        raise InputError(
            f"{unusable[0]!r} is not a usable qubit of {device.name}. Use the device's qubits, "
            f"such as {examples}, or set `keep_qubits=False`."
        )
    sites = [target.sites[qubit] for qubit in qubits]
    if is_homogeneous(device):
        return PlacedProgram.from_unrouted(program, sites)
    graph, region = target.graph, dict.fromkeys(sites)
    pairs = [(sites[a], sites[b]) for a, b in program.build_interaction_graph().edges]
    if not (uncoupled_pairs := [pair for pair in pairs if not graph.has_edge(*pair)]):
        return PlacedProgram.from_unrouted(program, sites)

    def compute_edge_weight(a: int, b: int, edge: dict[str, float]) -> float:
        return 1 + (b not in region) / 2 + edge["loss"]

    for a, b in uncoupled_pairs:
        if not nx.has_path(graph, a, b):
            raise DoesNotFitError(
                f"No path of usable couplers on {device.name} connects {target.qubits[a]} and "
                f"{target.qubits[b]}. Use other qubits, or set `keep_qubits=False`."
            )
        region.update(dict.fromkeys(nx.shortest_path(graph, a, b, weight=compute_edge_weight)))
    route = find_route(program, graph, list(region), device.gates.two_qubit, range(len(sites)))
    return route.apply_to(program, list(region))


def _count_attempts(program: Program, total_block_count: int, max_count: int) -> int:
    return max(1, min(max_count, total_block_count // (len(program.blocks) + 1)))


@attrs.frozen(eq=False)
class _Candidate:
    """A route (None if swap-free) for all programs of one structure, and one valid embedding."""

    route: Route | None
    cost: PlacementCost
    sites: list[int]
    _routed: dict[Program, PlacedProgram] = attrs.Factory(dict)

    @functools.cached_property
    def entangler_count(self) -> float:
        return self.cost.graph.size(weight="count")

    def place_program(self, program: Program, sites: list[int]) -> PlacedProgram:
        if not self.route:
            return PlacedProgram.from_unrouted(program, sites)
        if program not in self._routed:
            self._routed[program] = self.route.apply_to(program, sites)
        return attrs.evolve(self._routed[program], sites=sites)

    def find_embeddings(
        self, target: Target, free: np.ndarray, max_count: int, avoid_crosstalk: bool
    ) -> list[Embedding]:
        cost = self.cost.add_neighbor_crosstalk(target, free) if avoid_crosstalk else self.cost
        embeddings = EmbeddingSearch(cost, target, free).find_embeddings(max_count)
        return embeddings or ([Embedding(math.inf, self.sites)] if free[self.sites].all() else [])


class _Placer:
    def __init__(self, target: Target, registers: Sequence[Program], minimize_gates: bool) -> None:
        self.target, self.registers, self.minimize_gates = target, registers, minimize_gates
        self.candidates: dict[Hashable, list[_Candidate]] = {}

    def place_greedily(self, avoid_crosstalk: bool = False) -> list[PlacedProgram] | None:
        """Places each register on the best free sites. Returns None if one does not fit."""
        free = np.ones(len(self.target.qubits), bool)
        placed = []
        for program in self.registers:
            if not (best := self._find_best_placement(program, free, avoid_crosstalk)):
                return None
            placed.append(best)
            free[best.sites] = False
        return placed

    def place_by_packing(self) -> list[PlacedProgram] | None:
        """Reserves a region for every register, then moves each to better free sites if any."""
        graph, registers = self.target.graph, self.registers
        patterns = [program.build_interaction_graph() for program in registers]
        needs_swaps = [bool(self._get_candidates(program)[0].route) for program in registers]

        def is_preferred(i: int, region: Region) -> bool:
            return needs_swaps[i] or bool(find_any_embedding(patterns[i], graph, sorted(region)))

        sizes = [program.wire_count for program in registers]
        regions = (
            (None if all(needs_swaps) else pack_regions(graph, sizes, is_preferred, strict=True))
            or pack_regions(graph, sizes, is_preferred, strict=False)
            or pack_regions_exactly(graph, sizes)
        )
        if not regions:
            return None
        free = np.ones(len(self.target.qubits), bool)
        free[list(itertools.chain(*regions))] = False
        placed = []
        for program, region in zip(registers, map(sorted, regions), strict=True):
            free[region] = True
            if not (best := self._find_best_placement(program, free)):
                candidate = self._embed_wires(program, region) or self._add_swaps(program, region)
                self._get_candidates(program).append(candidate)
                best = candidate.place_program(program, candidate.sites)
            placed.append(best)
            free[best.sites] = False
        return placed

    def _find_best_placement(
        self, program: Program, free: np.ndarray, avoid_crosstalk: bool = False
    ) -> PlacedProgram | None:
        """Searches by first-order loss, then ranks the best results by their scheduled loss."""
        target = self.target
        count = _count_attempts(program, *_SCHEDULING_BUDGET) if len(self.registers) == 1 else 1
        results = [
            (embedding, candidate)
            for candidate in self._get_candidates(program)
            for embedding in candidate.find_embeddings(target, free, count, avoid_crosstalk)
        ]
        if self.minimize_gates and results:
            min_count = min(candidate.entangler_count for _, candidate in results)
            results = [result for result in results if result[1].entangler_count == min_count]
        results.sort(key=lambda r: (round(r[0].loss, 12), r[1].entangler_count))
        best = [c.place_program(program, embedding.sites) for embedding, c in results[:count]]
        if len(best) < 2 or math.isclose(results[0][0].loss, results[-1][0].loss):
            return next(iter(best), None)
        return min(
            best, key=lambda p: PlacedSchedule.from_registers([p], target).compute_sort_key()
        )

    def _get_candidates(self, program: Program) -> list[_Candidate]:
        """Returns the swap-free candidate if one exists, or else routes on several regions."""
        if (key := program.build_structure_key()) not in self.candidates:
            if candidate := self._embed_wires(program, list(self.target.graph)):
                self.candidates[key] = [candidate]
            else:
                regions = list_regions(self.target.graph, program.wire_count)
                regions = regions[: _count_attempts(program, *_ROUTING_BUDGET)]
                self.candidates[key] = [self._add_swaps(program, region) for region in regions]
        return self.candidates[key]

    def _embed_wires(self, program: Program, region: list[int]) -> _Candidate | None:
        target = self.target
        if sites := find_any_embedding(program.build_interaction_graph(), target.graph, region):
            return _Candidate(None, PlacementCost.from_program(program, target), sites)
        return None

    def _add_swaps(self, program: Program, region: list[int]) -> _Candidate:
        route = find_route(program, self.target.graph, region, self.target.device.gates.two_qubit)
        placed = route.apply_to(program, region)
        cost = PlacementCost.from_program(placed.program, self.target)
        return _Candidate(route, cost, region, {program: placed})
