"""Selection of the native gates from a vendor's list of gate names."""

from collections.abc import Collection, Mapping

import networkx as nx

from noise_models.errors import InputError
from resource_estimator.devices.assembly import CouplerRecord, Pair, is_dead
from resource_estimator.devices.device import Note
from resource_estimator.gates import (
    ONE_QUBIT_TABLE,
    TWO_QUBIT_TABLE,
    OneQubitGates,
    TwoQubitGate,
)

ONE_WAY_GATES = (TwoQubitGate.ECR, TwoQubitGate.CX)
TWO_QUBIT_GATES = {
    name: TwoQubitGate(key) for key, row in TWO_QUBIT_TABLE.items() for name in row.vendor_names
}
_GATE_SETS = {name: r.gate_sets[0] for r in ONE_QUBIT_TABLE.values() for name in r.vendor_names}


def select_one_qubit_gates(device: str, names: Collection[str]) -> tuple[str, OneQubitGates]:
    """Returns the name of the pulse whose calibration applies, and its gate set."""
    pulse = _filter_supported(device, "one", names, _GATE_SETS)[0]
    return pulse, OneQubitGates(_GATE_SETS[pulse])


def list_two_qubit_names(device: str, names: Collection[str]) -> list[str]:
    """Returns the two-qubit gates of `names` that the compiler supports, preferred first."""
    return _filter_supported(device, "two", names, TWO_QUBIT_GATES)


def select_best_connected_gate(
    couplers: Mapping[str, Mapping[Pair, CouplerRecord]], notes: list[Note]
) -> str:
    """Returns the gate with the largest connected component, and notes the excluded couplers."""
    graphs = {
        name: nx.Graph([pair for pair, record in records.items() if not is_dead(record)])
        for name, records in couplers.items()
    }
    best = max(graphs, key=lambda g: max(map(len, nx.connected_components(graphs[g])), default=0))
    if count := nx.compose_all(graphs.values()).size() - graphs[best].size():
        text = f"Circuits use {best} alone, which leaves out {count} coupler(s) with another gate."
        notes.append(Note(text))
    return best


def _filter_supported(
    device: str, arity: str, names: Collection[str], supported: Collection[str]
) -> list[str]:
    if matches := [name for name in supported if name in names]:
        return matches
    raise InputError(
        f"{device} has no {arity}-qubit gate that the compiler supports: expected one of "
        f"{', '.join(supported)}, got {', '.join(sorted(names)) or 'none'}. Use another device."
    )
