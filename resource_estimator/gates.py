"""Native gate sets, and the table of native gates. All equalities hold up to a global phase."""

import enum
import math

import attrs
import cirq
import numpy as np

# IBM's echoed cross-resonance gate, (XI - YX) / sqrt(2). A matrix gate needs no JSON resolver.
ECR = cirq.MatrixGate(
    np.array([[0, 0, 1, 1j], [0, 0, 1j, 1], [1, -1j, 0, 0], [-1j, 1, 0, 0]]) / np.sqrt(2),
    name="ECR",
)


class OneQubitGates(enum.StrEnum):
    ANY = "any"  # Every one-qubit unitary. The compiler emits rz, ry and PhasedXZ.
    PHASED_XZ = "phased_xz"  # Google
    RZ_SX = "rz_sx"  # IBM
    RZ_RX = "rz_rx"  # Rigetti
    PRX = "prx"  # IQM
    GPI = "gpi"  # IonQ


class TwoQubitGate(enum.StrEnum):
    CZ = "cz"
    CX = "cx"
    ECR = "ecr"
    ISWAP = "iswap"
    SQRT_ISWAP = "sqrt_iswap"
    ZZ = "zz"  # IonQ Forte, fully entangling
    MS = "ms"  # IonQ Aria, fully entangling

    @property
    def gate(self) -> cirq.Gate:
        return TWO_QUBIT_TABLE[self].cirq_gate


@attrs.frozen
class GateRow[Gate]:
    """One native gate. Its key in the table is its OpenQASM name.

    Attributes:
        cirq_gate: The Cirq class of a one-qubit gate, or the instance of a two-qubit gate.
        gate_sets: The values of the `OneQubitGates` that include it.
        vendor_names: The names in a vendor's gate list that select this gate, or `gate_sets[0]`.
        exponents: The allowed values of the Cirq gate's `exponent`; empty if unrestricted.
        qasm_definition: The text after the keyword `gate`; None if OpenQASM 2 and 3 both have it.
        qasm_half_turns: The constant OpenQASM arguments of a two-qubit gate, in half turns.
        braket_name: The name in Braket's OpenQASM, if different.
    """

    cirq_gate: Gate
    gate_sets: tuple[str, ...] = ()
    vendor_names: tuple[str, ...] = ()
    exponents: tuple[float, ...] = ()
    qasm_definition: str | None = None
    qasm_half_turns: tuple[float, ...] = ()
    braket_name: str | None = None


# Both tables are in order of preference, for a device that lists several gates.
ONE_QUBIT_TABLE: dict[str, GateRow[type[cirq.Gate]]] = {
    "sx": GateRow(
        cirq.XPowGate,
        ("rz_sx",),
        vendor_names=("sx",),
        exponents=(0.5,),
        qasm_definition="sx a { rx(pi/2) a; }",
        braket_name="v",
    ),
    "u3": GateRow(cirq.PhasedXZGate, ("any", "phased_xz"), ("u3", "u"), braket_name="U"),
    "prx": GateRow(
        cirq.PhasedXPowGate,
        ("prx",),
        vendor_names=("prx", "r"),
        qasm_definition="prx(p0,p1) a { rz(-p1) a; rx(p0) a; rz(p1) a; }",
    ),
    "gpi": GateRow(
        cirq.PhasedXPowGate,
        ("gpi",),
        exponents=(1,),
        qasm_definition="gpi(p0) a { rz(-p0) a; rx(pi) a; rz(p0) a; }",
    ),
    "gpi2": GateRow(
        cirq.PhasedXPowGate,
        ("gpi",),
        vendor_names=("gpi2",),
        exponents=(0.5,),
        qasm_definition="gpi2(p0) a { rz(-p0) a; rx(pi/2) a; rz(p0) a; }",
    ),
    "rx": GateRow(cirq.XPowGate, ("rz_rx",), ("rx",), exponents=(-1, -0.5, 0.5, 1)),
    "ry": GateRow(cirq.YPowGate, ("any",)),
    "rz": GateRow(cirq.ZPowGate, ("any", "phased_xz", "rz_sx", "rz_rx")),
    "x": GateRow(cirq.XPowGate, ("rz_sx",), exponents=(1,)),
}
TWO_QUBIT_TABLE: dict[str, GateRow[cirq.Gate]] = {
    "cz": GateRow(cirq.CZ, vendor_names=("cz",)),
    "ecr": GateRow(
        ECR,
        vendor_names=("ecr",),
        qasm_definition="ecr a,b { rz(pi/2) a; rx(pi/2) b; cx a,b; x a; }",
    ),
    "cx": GateRow(cirq.CNOT, vendor_names=("cx", "cnot"), braket_name="cnot"),
    "iswap": GateRow(
        cirq.ISWAP,
        vendor_names=("iswap",),
        qasm_definition="iswap a,b { rz(pi/2) a; rz(pi/2) b; h a; cx a,b; cx b,a; h b; }",
    ),
    "sqrt_iswap": GateRow(
        cirq.SQRT_ISWAP,
        qasm_definition="sqrt_iswap a,b { rx(pi/2) a; rx(pi/2) b; cx a,b; rx(-pi/4) a; "
        "rz(-pi/4) b; cx a,b; rx(-pi/2) a; rx(-pi/2) b; }",
        braket_name=f"xy({math.pi / 2})",
    ),
    "zz": GateRow(
        cirq.ZZ**0.5,
        vendor_names=("zz", "rzz"),
        qasm_definition="zz(p0) a,b { cx a,b; rz(p0) b; cx a,b; }",
        qasm_half_turns=(0.5,),
    ),
    "ms": GateRow(
        cirq.XX**0.5,
        vendor_names=("ms", "xx", "rxx"),
        qasm_definition="ms(p0,p1,p2) a,b { rz(-p0) a; rz(-p1) b; cx a,b; rx(p2) a; cx a,b; "
        "rz(p0) a; rz(p1) b; }",
        qasm_half_turns=(0.0, 0.0, 0.5),
    ),
}


@attrs.frozen
class NativeGates:
    """The one-qubit gate set and the two-qubit gate that a device executes."""

    one_qubit: OneQubitGates = OneQubitGates.ANY
    two_qubit: TwoQubitGate = TwoQubitGate.CZ

    def supports_operation(self, op: cirq.Operation) -> bool:
        """Whether `op` is a native gate, a measurement or a wait. Its qubits are not checked."""
        gate = op.gate
        if isinstance(gate, cirq.MeasurementGate | cirq.WaitGate):
            return True
        if gate is None or len(op.qubits) != 1:
            return gate == self.two_qubit.gate
        if self.one_qubit is OneQubitGates.ANY:
            values = dict.fromkeys(cirq.parameter_names(gate), 0.5)
            return cirq.has_unitary(cirq.resolve_parameters(gate, values))
        return any(
            not row.exponents or getattr(gate, "exponent", None) in row.exponents
            for row in ONE_QUBIT_TABLE.values()
            if self.one_qubit in row.gate_sets and isinstance(gate, row.cirq_gate)
        )
