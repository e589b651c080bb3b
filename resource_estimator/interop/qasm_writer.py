"""Writes a native circuit as OpenQASM, in the dialect `qasm2`, `qasm3`, `braket` or `pennylane`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from resource_estimator.gates import ONE_QUBIT_TABLE, TWO_QUBIT_TABLE, GateRow, OneQubitGates
from resource_estimator.interop.native_circuit import NativeCircuit

# 17 digits round-trip a double, and `#` keeps the decimal point that strict parsers require.
ANGLE_FORMAT = "%#.17g"

_GATE_ROWS: dict[str, GateRow[Any]] = {**ONE_QUBIT_TABLE, **TWO_QUBIT_TABLE}
_DEFINITIONS = {k: row.qasm_definition for k, row in _GATE_ROWS.items() if row.qasm_definition}
_BRAKET_NAMES = {k: row.braket_name for k, row in _GATE_ROWS.items() if row.braket_name}
_BRAKET_HARDWARE = (OneQubitGates.RZ_RX, OneQubitGates.PRX, OneQubitGates.GPI)


def build_qasm_format(circuit: NativeCircuit, dialect: str) -> str:
    """Returns the program as a `%` format string of the circuit's inputs."""
    return _QasmWriter(circuit, [ANGLE_FORMAT] * len(circuit.input_names)).format_program(dialect)


def build_qasm_template(circuit: NativeCircuit, dialect: str) -> str:
    """Returns the program with an `input` declaration for each of the circuit's inputs."""
    declarations = [f"input float[64] {name};" for name in circuit.input_names]
    return _QasmWriter(circuit, circuit.input_names, declarations).format_program(dialect)


@attrs.frozen
class _QasmWriter:
    circuit: NativeCircuit
    inputs: Sequence[str]
    declarations: Sequence[str] = ()

    def format_program(self, dialect: str) -> str:
        generate_lines = {
            "qasm2": self._generate_qasm2,
            "qasm3": self._generate_qasm3,
            "braket": self._generate_braket,
            "pennylane": self._generate_pennylane,
        }[dialect]
        qubit_count, bit_count = self.circuit.qubits[-1] + 1, len(self.circuit.measured_qubits)
        return "\n".join(generate_lines(qubit_count, bit_count)) + "\n"

    def _generate_qasm2(self, qubit_count: int, bit_count: int) -> Iterator[str]:
        yield from ["OPENQASM 2.0;", 'include "qelib1.inc";', *self._format_definitions()]
        yield from [f"qreg q[{qubit_count}];", f"creg c[{bit_count}];"]
        yield from self._format_gates("q[{}]")
        yield from self._format_bits("measure q[{qubit}] -> c[{bit}];")

    def _generate_qasm3(self, qubit_count: int, bit_count: int) -> Iterator[str]:
        yield from ["OPENQASM 3.0;", 'include "stdgates.inc";', *self._format_definitions("sx")]
        yield from [*self.declarations, f"qubit[{qubit_count}] q;", f"bit[{bit_count}] c;"]
        # Programs without inputs have no barriers, which Cirq's importer rejects.
        yield from self._format_gates("q[{}]", has_barriers=bool(self.declarations))
        yield from self._format_bits("c[{bit}] = measure q[{qubit}];")

    def _generate_braket(self, qubit_count: int, bit_count: int) -> Iterator[str]:
        yield from ["OPENQASM 3.0;", *self.declarations, f"bit[{bit_count}] c;"]
        if self.circuit.gates.one_qubit in _BRAKET_HARDWARE:
            # Outside a verbatim box, the service would place and compile the circuit again.
            yield from ["#pragma braket verbatim", "box {"]
            yield from [*self._format_gates("${}", _BRAKET_NAMES, has_barriers=True), "}"]
            yield from self._format_bits("c[{bit}] = measure ${qubit};")
        else:
            yield from [f"qubit[{qubit_count}] q;", *self._format_gates("q[{}]", _BRAKET_NAMES)]
            yield from self._format_bits("c[{bit}] = measure q[{qubit}];")

    def _generate_pennylane(self, qubit_count: int, bit_count: int) -> Iterator[str]:
        # PennyLane can neither measure one qubit of a register nor apply a defined gate to one.
        yield from ["OPENQASM 3.0;", *self._format_definitions("sx"), *self.declarations]
        yield from (f"qubit q{qubit};" for qubit in self.circuit.qubits)
        yield from self._format_bits("output bit c{bit};")
        yield from self._format_gates("q{}")
        yield from self._format_bits("c{bit} = measure q{qubit};")

    def _format_definitions(self, *built_in_names: str) -> list[str]:
        names = {instruction.name for instruction in self.circuit.instructions} - {*built_in_names}
        return [f"gate {text}" for name, text in _DEFINITIONS.items() if name in names]

    def _format_gates(
        self, qubit_format: str, aliases: Mapping[str, str] = {}, has_barriers: bool = False
    ) -> Iterator[str]:
        for index, (name, angles, qubits) in enumerate(self.circuit.bind_inputs(self.inputs)):
            if has_barriers and index in self.circuit.barrier_indices:
                yield f"barrier {','.join(map(qubit_format.format, self.circuit.qubits))};"
            literals = [a if isinstance(a, str) else ANGLE_FORMAT % a for a in angles]
            arguments = f"({','.join(literals)})" if literals else ""
            operands = ",".join(map(qubit_format.format, qubits))
            yield f"{aliases.get(name, name)}{arguments} {operands};"

    def _format_bits(self, line_format: str) -> Iterator[str]:
        for bit, qubit in enumerate(self.circuit.measured_qubits):
            yield line_format.format(bit=bit, qubit=qubit)
