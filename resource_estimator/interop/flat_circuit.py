"""A compiled Cirq circuit with a plain symbol in place of each symbolic expression."""

import functools
from typing import NamedTuple

import cirq
import sympy

from noise_models.parameter_table import AngleTable
from resource_estimator.interop.native_circuit import CompiledTemplate, list_input_names

MEASUREMENT_KEY = "c"


class FlatCircuit(NamedTuple):
    """`angle_table` maps the template's angles to the values of the symbols `input_names`."""

    circuit: cirq.FrozenCircuit
    input_names: list[str]
    angle_table: AngleTable


@functools.lru_cache(maxsize=32)
def build_flat_circuit(template: CompiledTemplate) -> FlatCircuit:
    """Returns the circuit with one measurement, whose bits are those of its `NativeCircuit`.

    Samplers resolve expressions slowly, through SymPy, and services serialize only some of them.
    """
    *gates, measurements = template.compiled.circuit
    flat, symbols_by_expression = cirq.flatten(cirq.Circuit(gates))
    input_names = list_input_names(len(symbols_by_expression))
    renaming = dict(
        zip(symbols_by_expression.values(), map(sympy.Symbol, input_names), strict=True)
    )
    circuit = cirq.resolve_parameters(flat, renaming, recursive=False)
    measured_qubits = sorted(measurements.qubits, key=template.device.indices.__getitem__)
    circuit.append(cirq.Moment(cirq.measure(measured_qubits, key=MEASUREMENT_KEY)))
    return FlatCircuit(
        circuit.freeze(), input_names, AngleTable(symbols_by_expression, template.symbols)
    )
