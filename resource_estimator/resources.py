"""Resource counts of a compiled circuit."""

import attrs


@attrs.frozen(kw_only=True)
class Resources:
    """Gate counts, duration and estimated fidelity of one shot of a compiled circuit.

    Attributes:
        qubits: Number of physical qubits that a gate or measurement acts on.
        cnots: Number of two-qubit gates before routing, in CNOTs.
        two_qubit_gates: Number of native two-qubit gates after routing.
        one_qubit_gates: Number of native one-qubit gates, including virtual Z rotations.
        depth: Length of the longest path of operations, including the measurement.
        duration_ns: Nanoseconds from the first gate to the end of the measurement.
        fidelity: Estimated probability that no gate, idle, crosstalk or readout error occurs.
    """

    qubits: int
    cnots: int
    two_qubit_gates: int
    one_qubit_gates: int
    depth: int
    duration_ns: float
    fidelity: float

    def to_record(self) -> dict[str, float]:
        """Returns the fields under the JSON keys that reports use."""
        return {
            "qubits": self.qubits,
            "cnots": self.cnots,
            "two_qubit_gates": self.two_qubit_gates,
            "one_qubit_gates": self.one_qubit_gates,
            "depth": self.depth,
            "duration_ns": self.duration_ns,
            "fidelity": self.fidelity,
        }
