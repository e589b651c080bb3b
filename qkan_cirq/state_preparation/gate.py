"""Möttönen preparation of a single real vector as a Cirq gate."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, Self

import attrs
import cirq
import sympy
from cirq._compat import proper_repr

from qkan_cirq.state_preparation.mottonen.preparation import mottonen_for
from qkan_cirq.state_preparation.normalization import get_min_width, normalized, validate_vector


def _convert_amplitudes(amplitudes: Iterable[cirq.TParamVal]) -> tuple[cirq.TParamVal, ...]:
    entries = list(amplitudes)
    symbolic = {
        index: entry
        for index, entry in enumerate(entries)
        if isinstance(entry, sympy.Expr) and entry.free_symbols
    }
    placeholders = [1 if index in symbolic else entry for index, entry in enumerate(entries)]
    numbers = validate_vector(placeholders, "amplitudes").tolist()
    return tuple(symbolic.get(index, number) for index, number in enumerate(numbers))


@attrs.frozen(repr=False)
class MottonenGate(cirq.Gate):
    """Maps |0...0> to a zero-padded, normalized real vector, including its sign.

    The first qubit is the most significant. On q qubits the gate decomposes into RY gates and at
    most 2^q - q - 1 CNOTs, assuming all-to-all coupling.

    Attributes:
        amplitudes: Finite real numbers, not all zero, or sympy expressions, which must be
            resolved before decomposition.
        inverted: Whether the gate is the inverse of the preparation.
    """

    amplitudes: tuple[cirq.TParamVal, ...] = attrs.field(converter=_convert_amplitudes)
    inverted: bool = attrs.field(default=False, kw_only=True)

    def _num_qubits_(self) -> int:
        return get_min_width(len(self.amplitudes))

    def _decompose_(self, qubits: Sequence[cirq.Qid]) -> cirq.OP_TREE | None:
        if self._is_parameterized_():
            return None
        preparation = mottonen_for(len(qubits), length=len(self.amplitudes))
        states, _ = normalized([self.amplitudes])
        operations = preparation.operations(qubits, preparation.fit(states).angles[0].tolist())
        return cirq.inverse(operations) if self.inverted else operations

    def _has_unitary_(self) -> bool:
        return not self._is_parameterized_()

    def __pow__(self, exponent: cirq.TParamVal) -> Self:
        if exponent not in (1, -1):
            return NotImplemented
        return attrs.evolve(self, inverted=self.inverted ^ (exponent == -1))

    def _is_parameterized_(self) -> bool:
        return not all(isinstance(entry, float) for entry in self.amplitudes)

    def _parameter_names_(self) -> Set[str]:
        return cirq.parameter_names(self.amplitudes)

    def _resolve_parameters_(self, resolver: cirq.ParamResolver, recursive: bool) -> Self:
        resolved = [resolver.value_of(entry, recursive) for entry in self.amplitudes]
        return attrs.evolve(self, amplitudes=resolved)

    def _approx_eq_(self, other: object, atol: float) -> bool:
        if not isinstance(other, MottonenGate):
            return NotImplemented
        return self.inverted == other.inverted and cirq.approx_eq(
            self.amplitudes, other.amplitudes, atol=atol
        )

    def _qasm_(self, args: cirq.QasmArgs, qubits: Sequence[cirq.Qid]) -> str | None:
        operations = cirq.decompose_once_with_qubits(self, qubits, default=None)
        if operations is None:
            return None
        return "".join(cirq.qasm(operation, args=args) for operation in operations)

    def _circuit_diagram_info_(self, args: cirq.CircuitDiagramInfoArgs) -> cirq.CircuitDiagramInfo:
        name = "Möttönen" if args.use_unicode_characters else "Mottonen"
        labels = (f"#{position}" for position in range(2, self.num_qubits() + 1))
        return cirq.CircuitDiagramInfo(
            (name, *labels), exponent=-1 if self.inverted else 1, exponent_qubit_index=0
        )

    def __repr__(self) -> str:
        entries = ", ".join(map(proper_repr, self.amplitudes))
        return f"qkan_cirq.MottonenGate([{entries}]{', inverted=True' if self.inverted else ''})"

    @classmethod
    def _json_namespace_(cls) -> str:
        return "qkan_cirq"

    def _json_dict_(self) -> dict[str, Any]:
        return {"amplitudes": self.amplitudes, "inverted": self.inverted}

    @classmethod
    def _from_json_dict_(cls, **fields: Any) -> Self:
        return cls(fields["amplitudes"], inverted=fields["inverted"])


def json_resolver(cirq_type: str) -> type[MottonenGate] | None:
    """Resolves this package's types in `cirq.read_json(..., resolvers=[json_resolver, ...])`.

    Args:
        cirq_type: Value of the "cirq_type" key of a JSON object.

    Returns:
        The class, or None to defer to the next resolver.
    """
    return MottonenGate if cirq_type == cirq.json_cirq_type(MottonenGate) else None
