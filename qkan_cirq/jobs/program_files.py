"""Writers of one template's executions: a program for each, or one program and a CSV of angles."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import cirq

from qkan_cirq.arrays import Floats
from qkan_cirq.circuits.circuit_template import CircuitTemplate
from qkan_cirq.jobs.choices import Dialect
from resource_estimator.interop.flat_circuit import build_flat_circuit
from resource_estimator.interop.native_circuit import build_native_circuit
from resource_estimator.interop.qasm_writer import (
    ANGLE_FORMAT,
    build_qasm_format,
    build_qasm_template,
)


class BoundProgramWriter:
    table_name = None

    def __init__(self, directory: Path, template: CircuitTemplate, dialect: Dialect) -> None:
        self._directory = directory
        self._circuit = build_native_circuit(template)
        self._format = build_qasm_format(self._circuit, dialect).encode()

    def write_executions(self, ids: Sequence[str], angles: Floats) -> list[str]:
        """Writes angles `[execution, symbol]`, and returns each execution's file name."""
        names = [f"{circuit_id}.qasm" for circuit_id in ids]
        for name, row in zip(names, self._circuit.compute_inputs(angles), strict=True):
            _create_file(f"{self._directory}/{name}", self._format % tuple(row.tolist()))
        return names


class ParameterizedProgramWriter:
    def __init__(
        self, directory: Path, template: CircuitTemplate, dialect: Dialect, stem: str
    ) -> None:
        self._compute_inputs: Callable[[Floats], Floats]
        if dialect is Dialect.CIRQ:
            circuit, input_names, angle_table = build_flat_circuit(template)
            self._name, text = f"{stem}.json", cirq.to_json(circuit.unfreeze(), indent=None)
            self._compute_inputs = angle_table.evaluate
        else:
            native = build_native_circuit(template)
            self._name, text = f"{stem}.qasm", build_qasm_template(native, dialect)
            input_names, self._compute_inputs = native.input_names, native.compute_inputs
        self.table_name = f"{stem}.csv"
        self._table_path = directory / self.table_name
        self._row_format = ",".join(["%s", *[ANGLE_FORMAT] * len(input_names)]) + "\n"
        (directory / self._name).write_bytes(text.encode())
        self._table_path.write_bytes(f"{','.join(['id', *input_names])}\n".encode())

    def write_executions(self, ids: Sequence[str], angles: Floats) -> list[str]:
        with self._table_path.open("ab") as table:
            for circuit_id, row in zip(ids, self._compute_inputs(angles), strict=True):
                table.write((self._row_format % (circuit_id, *row.tolist())).encode())
        return [self._name] * len(ids)


def _create_file(path: str, content: bytes) -> None:
    # `Path.write_bytes` takes longer to set up than a short circuit takes to format.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    finally:
        os.close(descriptor)
