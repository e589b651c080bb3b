"""The rules for when crosstalk acts, which the noise model and the compiler share."""

from collections.abc import Collection, Mapping
from typing import NamedTuple


class ActiveGate(NamedTuple):
    """The gate on a qubit in one moment. It starts with the moment."""

    qubit_count: int
    duration_ns: float


NO_GATE = ActiveGate(0, 0.0)


def is_simultaneous[Q](
    qubits: Collection[Q], active: Mapping[Q, ActiveGate], neighbors: Mapping[Q, list[Q]] | None
) -> bool:
    """Whether a gate at least as wide acts next to `qubits`. `None` makes all qubits neighbors."""
    nearby = active if neighbors is None else (n for q in qubits for n in neighbors.get(q, ()))
    return any(
        other not in qubits and active.get(other, NO_GATE).qubit_count >= len(qubits)
        for other in nearby
    )


def compute_zz_duration_ns(moment_ns: float, first: ActiveGate, second: ActiveGate) -> float:
    """Returns the part of a moment in which no calibrated gate error includes a pair's ZZ."""
    pulses_ns = [gate.duration_ns for gate in (first, second) if gate.qubit_count == 1]
    return moment_ns - max(pulses_ns, default=min(first.duration_ns, second.duration_ns))
