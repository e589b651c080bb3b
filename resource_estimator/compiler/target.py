"""The compiler's view of a device: its usable qubits, with the duration and loss of each gate.

A site is the index of a physical qubit. A loss is `-log(fidelity)`, so losses are additive.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cirq
import networkx as nx
import numpy as np

from resource_estimator.devices.device import Device


class GateProperties(NamedTuple):
    duration_ns: float
    loss: float


class CouplerTable(NamedTuple):
    """Arrays `[site, k]` for the k-th coupler of each site, padded with a sentinel site."""

    neighbor: np.ndarray
    duration_ns: np.ndarray
    loss: np.ndarray
    zz_loss: np.ndarray  # From idling for the duration of one entangler.
    crosstalk_loss: np.ndarray  # Of a simultaneous entangler.


class Target:
    def __init__(self, device: Device, qubits: Iterable[cirq.Qid]) -> None:
        self.device = device
        self.qubits = [q for q in sorted(qubits) if device.calibration.qubit(q).gate_error < 1]
        self.sites = {qubit: site for site, qubit in enumerate(self.qubits)}
        self._gates: dict[tuple[int, ...], GateProperties] = {}
        records = [device.calibration.qubit(qubit) for qubit in self.qubits]
        self.readout_ns = np.array([qubit.readout_ns for qubit in records])
        self.readout_loss = np.array([_to_loss(sum(qubit.readout_error) / 2) for qubit in records])
        self._t1_ns = np.array([qubit.t1_ns for qubit in records])
        # The compiler inserts no echoes, so idle qubits decay with their Ramsey T2.
        t2_ns = [min(qubit.t2_ns, qubit.t2_ramsey_ns or math.inf) for qubit in records]
        self._t2_ns = np.minimum(t2_ns, 2 * self._t1_ns)
        self._has_coupler: dict[tuple[int, int], bool] = {}
        self._crosstalk_losses: dict[tuple[int, ...], float] = {}

    def get_gate(self, sites: tuple[int, ...]) -> GateProperties:
        """Returns the properties of a pulse on one site, or of the entangler on two."""
        if sites not in self._gates:
            key = sites
            if len(sites) == 2:  # Both directions usually share one entry of the calibration.
                pair = self.device.calibration.get_coupler_key(*(self.qubits[s] for s in sites))
                key = self.sites[pair[0]], self.sites[pair[1]]
            gate = self._gates.get(key) or self._build_gate(key, simultaneous=False)
            self._gates[sites] = self._gates[key] = gate
        return self._gates[sites]

    def get_crosstalk_loss(self, sites: tuple[int, ...]) -> float:
        """Returns the additional loss of the gate on `sites` while its neighbors run gates."""
        if sites not in self._crosstalk_losses:
            loss = self._build_gate(sites, simultaneous=True).loss
            self._crosstalk_losses[sites] = loss - self.get_gate(sites).loss
        return self._crosstalk_losses[sites]

    def _build_gate(self, sites: tuple[int, ...], simultaneous: bool) -> GateProperties:
        calibration = self.device.calibration
        gate = cirq.X if len(sites) == 1 else self.device.gates.two_qubit.gate
        op = gate.on(*(self.qubits[site] for site in sites))
        error = calibration.effective_error(op, simultaneous=simultaneous)
        pauli_error = error * (1 + 2.0 ** -len(sites))
        return GateProperties(calibration.get_duration_ns(op), _to_loss(pauli_error))

    @functools.cached_property
    def neighbors(self) -> dict[int, list[int]] | None:
        """`Calibration.neighbors`, by site."""
        if (neighbors := self.device.calibration.neighbors) is None:
            return None
        return {
            site: [self.sites[other] for other in neighbors.get(qubit, ()) if other in self.sites]
            for qubit, site in self.sites.items()
        }

    @functools.cached_property
    def zz_hz(self) -> dict[tuple[int, int], float]:
        """The nonzero static ZZ of each ascending pair of sites."""
        couplings = self.device.calibration.list_zz_couplings(self.qubits)
        return {(self.sites[a], self.sites[b]): zz_hz for (a, b), zz_hz in couplings.items()}

    def compute_idle_loss(self, sites: np.ndarray, duration_ns: np.ndarray | float) -> np.ndarray:
        decay, dephasing = duration_ns / self._t1_ns[sites], duration_ns / self._t2_ns[sites]
        return -np.log1p((np.expm1(-decay) + 2 * np.expm1(-dephasing)) / 4)

    def has_coupler(self, a: int, b: int) -> bool:
        """Whether the entangler is usable on the ordered pair of sites."""
        if (a, b) not in self._has_coupler:
            pair, couplers = (self.qubits[a], self.qubits[b]), self.device.couplers
            is_listed = couplers is None or pair in couplers
            self._has_coupler[a, b] = (
                is_listed and self.device.calibration.coupler(*pair).gate_error < 1
            )
        return self._has_coupler[a, b]

    @functools.cached_property
    def is_entangler_diagonal(self) -> bool:
        return cirq.is_diagonal(cirq.unitary(self.device.gates.two_qubit.gate))

    @functools.cached_property
    def graph(self) -> nx.Graph:
        """Sites and usable couplers, each with the properties of its lower-loss direction."""
        sites, couplers = self.sites, self.device.couplers
        pairs = couplers if couplers is not None else itertools.permutations(self.qubits, 2)
        site_pairs = sorted((sites[a], sites[b]) for a, b in pairs if a in sites and b in sites)
        usable_pairs = [pair for pair in site_pairs if self.has_coupler(*pair)]
        graph = nx.empty_graph(len(self.qubits))
        for pair in sorted(usable_pairs, key=lambda pair: -self.get_gate(pair).loss):
            graph.add_edge(*pair, **self.get_gate(pair)._asdict())
        return graph

    @functools.cached_property
    def coupler_table(self) -> CouplerTable:
        site_count = len(self.qubits)
        shape = site_count + 1, max([2, *dict(self.graph.degree).values()])
        table = CouplerTable(np.full(shape, site_count), *np.zeros((4, *shape)))
        for site, neighbors in self.graph.adjacency():
            for k, (neighbor, edge) in enumerate(sorted(neighbors.items())):
                table.neighbor[site, k] = neighbor
                table.duration_ns[site, k], table.loss[site, k] = edge["duration_ns"], edge["loss"]
                if self.device.calibration.has_crosstalk:
                    pair = min(site, neighbor), max(site, neighbor)
                    zz_hz = self.zz_hz.get(pair, 0.0)
                    table.zz_loss[site, k] = compute_zz_loss(zz_hz, edge["duration_ns"])
                    table.crosstalk_loss[site, k] = self.get_crosstalk_loss(pair)
        return table

    @functools.cached_property
    def pulse_loss(self) -> np.ndarray:
        return np.array([self.get_gate((site,)).loss for site in range(len(self.qubits))])

    @functools.cached_property
    def median_gate_ns(self) -> dict[int, float]:
        """The median gate duration, keyed by qubit count."""
        pulses = [self.get_gate((site,)).duration_ns for site in self.graph]
        entanglers = list(nx.get_edge_attributes(self.graph, "duration_ns").values())
        return {1: float(np.median(pulses)), 2: float(np.median(entanglers or pulses))}


def is_homogeneous(device: Device) -> bool:
    """Whether the device is all-to-all and uniformly calibrated, so all placements are equal."""
    calibration = device.calibration
    return device.couplers is None and not calibration.qubits and not calibration.couplers


def build_target(device: Device, qubits: Sequence[cirq.Qid], keep_qubits: bool) -> Target:
    """Indexes only `len(qubits)` qubits of a homogeneous device, which can be very large."""
    if not is_homogeneous(device):
        return _build_full_target(device)
    if keep_qubits:
        return Target(device, (qubit for qubit in qubits if qubit in device.indices))
    return Target(device, itertools.islice(device.indices, len(qubits)))


@functools.lru_cache(maxsize=16)
def _build_full_target(device: Device) -> Target:
    return Target(device, device.indices)


def compute_zz_loss(zz_hz: float, duration_ns: float) -> float:
    """Returns the loss of the controlled phase. It saturates instead of reviving at a full turn."""
    angle = min(math.tau * abs(zz_hz) * 1e-9 * duration_ns, math.pi)
    return _to_loss(3 / 8 * (1 - math.cos(angle)))


def _to_loss(error: float) -> float:
    return -math.log1p(-min(error, 1 - 1e-15))
