"""Assembles a network's layers into equations, in which hidden nodes have names."""

import heapq
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from qkan_cirq.formulas.expression import (
    Call,
    Expression,
    Sum,
    Variable,
    build_call,
    walk_expression,
)
from qkan_cirq.formulas.graph import Layer, select_strongest
from qkan_cirq.formulas.operands import select_prefix
from qkan_cirq.model.network import Network

_ABBREVIATED_NODE_COUNT = 10
_ABBREVIATED_INPUT_COUNT = 3

type Replacements = Mapping[tuple[int, int, int], Sum]


class Equations(NamedTuple):
    """Each stage defines variables by the features and earlier stages' variables."""

    stages: list[dict[Variable, Expression]]
    outputs: list[Sum]

    def walk_expressions(self) -> Iterator[Expression]:
        for expression in (*self.outputs, *(e for stage in self.stages for e in stage.values())):
            yield from walk_expression(expression)


def name_outputs(network: Network) -> list[str]:
    output_count = network.shape[-1]
    if network.labels is not None:
        return [f"logit({label})" for label in network.labels[-output_count:]]
    if network.target_names is not None:
        return list(network.target_names)
    prefix = select_prefix(network, "output")
    return [prefix] if output_count == 1 else [f"{prefix}{i + 1}" for i in range(output_count)]


def build_equations(
    network: Network, layers: list[Layer], replacements: Replacements, *, abbreviate: bool = False
) -> Equations:
    """Defines only what the outputs use. `replacements` are keyed by `(layer, node, input)`."""
    max_node_count = _ABBREVIATED_NODE_COUNT if abbreviate else None
    max_input_count = _ABBREVIATED_INPUT_COUNT if abbreviate else None
    used: set[Variable] = set()

    def build_sums(layer_index: int, nodes: list[int]) -> list[Sum]:
        sums = _build_sums(layers[layer_index], layer_index, nodes, replacements, max_input_count)
        used.update(e for each in sums for e in walk_expression(each) if isinstance(e, Variable))
        return sums

    last_sums = build_sums(len(layers) - 1, list(range(network.shape[-1]))[:max_node_count])
    outputs = [
        Sum(scale * constant + shift, [(scale * c, term) for c, term in terms if scale], omitted)
        for (constant, terms, omitted), scale, shift in zip(
            last_sums, network.scale.tolist(), network.shift.tolist(), strict=False
        )
    ]
    stages: list[dict[Variable, Expression]] = []
    for layer_index in reversed(range(1, len(layers))):
        operands = layers[layer_index].operands
        is_used = [each.variable in used or each.argument in used for each in operands]
        scores = layers[layer_index].importance.sum(axis=0) * is_used
        nodes = sorted(select_strongest(scores, max_node_count))
        sums: dict[Variable, Expression] = {}
        activations: dict[Variable, Expression] = {}
        for node, total in zip(nodes, build_sums(layer_index - 1, nodes), strict=True):
            variable, definition = operands[node].variable, operands[node].definition
            assert definition is not None
            if variable in used:  # A named function takes the sum itself.
                sums[variable] = total
            if definition[0] in used:
                argument = variable if variable in used else total
                activations[definition[0]] = build_call("tanh", argument)
        stages[:0] = [sums, activations]
    definitions = (each.definition for each in layers[0].operands if each.definition)
    inputs = {
        name: _abbreviate_component(e, max_input_count) for name, e in definitions if name in used
    }
    return Equations([stage for stage in (inputs, *stages) if stage], outputs)


def _build_sums(
    layer: Layer,
    layer_index: int,
    nodes: list[int],
    replacements: Replacements,
    max_input_count: int | None,
) -> list[Sum]:
    sums, bases = [], {}
    for node in nodes:
        constant = float(layer.biases[node])
        terms: list[tuple[float, Expression]] = []
        indices = sorted(select_strongest(layer.importance[node], max_input_count))
        for index in indices:
            if (edge := replacements.get((layer_index, node, index))) is None:
                degree = int(np.flatnonzero(layer.coefficients[node, index])[-1])
                if (index, degree) not in bases:
                    bases[index, degree] = layer.operands[index].build_basis(degree)
                basis, matrix = bases[index, degree]
                offset, *weights = (layer.coefficients[node, index, : degree + 1] @ matrix).tolist()
                edge = Sum(offset, [pair for pair in zip(weights, basis, strict=True) if pair[0]])
            constant += edge.constant
            terms += edge.terms
        omitted_count = int(np.count_nonzero(layer.importance[node])) - len(indices)
        sums.append(Sum(constant, terms, omitted_count))
    return sums


def _abbreviate_component(expression: Expression, max_count: int | None) -> Expression:
    match expression:
        case Call("clip", (Sum(constant, terms), *bounds)) if max_count and len(terms) > max_count:
            largest = heapq.nlargest(max_count, terms, key=lambda term: abs(term[0]))
            return build_call("clip", Sum(constant, largest, len(terms) - max_count), *bounds)
    return expression
