"""A network's formulas as text, LaTeX and SymPy."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.typing import ArrayLike

from noise_models.errors import InputError
from qkan_cirq.arrays import Floats
from qkan_cirq.formulas import printing
from qkan_cirq.formulas.equations import Equations, build_equations, name_outputs
from qkan_cirq.formulas.expression import Expression, Variable, evaluate_expression
from qkan_cirq.formulas.graph import Layer, build_layers
from qkan_cirq.formulas.named_functions import NamedEdge, fit_edges
from qkan_cirq.formulas.operands import Operand
from qkan_cirq.model.chebyshev import compute_layer_sums
from qkan_cirq.model.forward import apply_activation, compute_rms
from qkan_cirq.model.network import Network, validate_network

_MAX_UNABBREVIATED_TERM_COUNT = 400
_MAX_SOURCE_TERM_COUNT = 4_000_000


@attrs.frozen(eq=False, repr=False)
class Formulas:
    """The result of `extract_formulas`. It prints as text, and a notebook typesets it.

    Attributes:
        network: The model.
        layers: The internal form of its layers.
        named_edges: The replaced edges.
        rms_error: `[output]`: the RMS change that they cause on the sample, in the outputs' units.
        max_error: `[output]`: the largest such change.
    """

    network: Network
    layers: list[Layer]
    named_edges: tuple[NamedEdge, ...]
    rms_error: Floats
    max_error: Floats

    @property
    def outputs(self) -> list[str]:
        """The name of each output."""
        return name_outputs(self.network)

    @property
    def term_count(self) -> int:
        """The number of nonconstant terms that affect an output."""
        return sum(int(np.count_nonzero(layer.coefficients)) for layer in self.layers)

    @property
    def is_large(self) -> bool:
        """Whether text and LaTeX are abbreviated by default."""
        projection = self.network.projection
        count = self.term_count + (0 if projection is None else projection.components.size)
        return count > _MAX_UNABBREVIATED_TERM_COUNT

    def to_text(self, *, digits: int = 4, details: bool = False) -> str:
        """Returns an equation for each hidden node and output. Features' clipping is implied.

        Args:
            digits: Significant digits of the coefficients, from 1 to 17.
            details: Prints a large model in full, rather than its strongest nodes and inputs.
        """
        return printing.format_text(self._list_equations(details), _validate_digits(digits))

    def to_latex(self, *, digits: int = 4, details: bool = False) -> str:
        """Returns the equations of `to_text` as an amsmath `align*` environment.

        Args:
            digits: As in `to_text`.
            details: As in `to_text`.
        """
        return printing.format_latex(self._list_equations(details), _validate_digits(digits))

    def to_sympy(self) -> list[Any]:
        """Returns a SymPy expression for each output, in `Symbol(feature)`, with the clipping."""
        import sympy

        names = (feature.name for feature in self.network.encoded_features)
        values = {Variable(name, is_user_text=True): sympy.Symbol(name) for name in names}
        stages, outputs = self.build_equations()
        for stage in stages:
            values |= {name: evaluate_expression(e, values, sympy) for name, e in stage.items()}
        return [evaluate_expression(output, values, sympy) for output in outputs]

    def to_strings(self) -> list[str]:
        """Returns the expressions of `to_sympy` as strings that `sympy.sympify` parses.

        A large model's hidden nodes are bound by `Lambda`, so that each is written once.

        Raises:
            InputError: If the strings would hold more than 4 million terms.
        """
        if self.term_count * len(self.outputs) > _MAX_SOURCE_TERM_COUNT:
            raise InputError(
                f"{len(self.outputs):,} formulas of {self.term_count:,} terms exceed the limit of "
                f"{_MAX_SOURCE_TERM_COUNT:,} terms. Prune the model, or print it as text."
            )
        equations = self.build_equations()
        return printing.format_inlined(equations) or printing.format_with_lambdas(equations)

    def build_equations(self, *, abbreviate: bool = False) -> Equations:
        """Returns the internal expression trees; with `abbreviate`, only the strongest parts."""
        replacements = {(e.layer, e.node, e.input): e.expression for e in self.named_edges}
        return build_equations(self.network, self.layers, replacements, abbreviate=abbreviate)

    def _list_equations(self, details: bool) -> Iterator[tuple[Variable, Expression]]:
        stages, outputs = self.build_equations(abbreviate=self.is_large and not details)
        for stage in stages:
            yield from stage.items()
        for name, expression in zip(self.outputs, outputs, strict=False):
            label = name if name.isprintable() else repr(name)
            yield Variable(label, is_user_text=True), expression

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_latex_(self) -> str:
        return self.to_latex()


def extract_formulas(
    network: Network, data: ArrayLike | None = None, *, named: bool = False, tolerance: float = 0.02
) -> Formulas:
    """Expresses a network's outputs in the features' own names and units.

    Args:
        network: The model. Pruned edges and nodes are omitted.
        data: `[row, feature]`, or a DataFrame. Up to 1000 of its rows are the sample on which edges
            are ranked and fitted, and errors are measured. By default inputs are sampled uniformly.
        named: Replaces an edge by a named function where one fits. The 100 strongest edges of
            each layer are tried. Otherwise the formulas are exact.
        tolerance: With `named`, the largest RMS error over an edge's standard deviation.

    Raises:
        InputError: If `data` does not fit the network, or `tolerance` is not between 0 and 1.
    """
    if not 0 < tolerance < 1:
        raise InputError(f"`tolerance` must be a number between 0 and 1, got {tolerance!r}.")
    layers = build_layers(validate_network(network), data)
    edges = tuple(fit_edges(layers, tolerance)) if named else ()
    changes = _compute_sums(layers, edges) - _compute_sums(layers, ())
    errors = np.abs(network.scale * changes)
    rms_error = np.array([compute_rms(column) for column in errors.T])
    return Formulas(network, layers, edges, rms_error, errors.max(axis=0))


def _compute_sums(layers: list[Layer], edges: tuple[NamedEdge, ...]) -> Floats:
    """Returns the last layer's sums `[row, node]` on the sample, with `edges` replaced."""
    inputs = layers[0].samples
    values = np.array([*map(Operand.invert_inputs, layers[0].operands, inputs.T, strict=True)]).T
    for layer_index, layer in enumerate(layers):
        sums = compute_layer_sums(layer.coefficients, inputs) + layer.biases
        for edge in (each for each in edges if each.layer == layer_index):
            variables = {layer.operands[edge.input].variable: values[:, edge.input]}
            exact = chebval(inputs[:, edge.input], layer.coefficients[edge.node, edge.input])
            sums[:, edge.node] += evaluate_expression(edge.expression, variables) - exact
        values, inputs = sums, apply_activation(sums)
    return values


def _validate_digits(digits: int) -> int:
    if digits not in range(1, 18):
        raise InputError(f"`digits` must be an integer from 1 to 17, got {digits!r}.")
    return int(digits)
