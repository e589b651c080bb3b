"""An expression tree, and its evaluation with NumPy or SymPy.

SymPy's own trees would take minutes for a large network, and would expand `a*(x - 200)`.
"""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

type Expression = Variable | Sum | Call | float


@attrs.frozen(cache_hash=True)
class Variable:
    """A feature or label if `is_user_text`; otherwise a generated name such as `h2`."""

    name: str
    is_user_text: bool = False


class Sum(NamedTuple):
    """`constant + sum(coefficient * term)`. An abbreviated sum omits further inputs."""

    constant: float
    terms: Sequence[tuple[float, Expression]]
    omitted_input_count: int = 0


class Call(NamedTuple):
    """An operator, an elementary function, `chebyshev`, `clip` or `clip_feature`."""

    function: str
    arguments: tuple[Expression, ...]


def build_call(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments)


def build_affine(variable: Expression, slope: float, center: float) -> Expression:
    """Returns `slope * (variable - center)`, without the parts that have no effect."""
    if center:
        variable = Call("sub" if center > 0 else "add", (variable, abs(center)))
    return variable if slope == 1 else Sum(0.0, [(slope, variable)])


def _apply_function(module: Any, name: str, value: Any, *others: Any) -> Any:
    # SymPy would test whether each argument is zero, which takes minutes for nested tanh.
    options = {} if module is np else {"evaluate": False}
    match name:
        case "abs" | "add" | "sub" | "pow":
            return getattr(operator, name)(value, *others)
        case "clip" | "clip_feature" if module is np:
            return np.clip(value, *others)
        case "clip" | "clip_feature":
            return module.Min(others[1], module.Max(others[0], value, **options), **options)
        case "chebyshev":  # SymPy's expands to monomials, which lose all digits at a high degree.
            angle = module.acos(_apply_function(module, "clip", value, -1, 1))
            return module.cos(others[0] * angle)
    return getattr(module, name)(value, **options)


def evaluate_expression(
    expression: Expression, values: Mapping[Variable, Any], module: Any = np
) -> Any:
    """Returns an array for the `module` NumPy, or an expression for SymPy."""
    match expression:
        case Variable():
            return values[expression]
        case Call(function, arguments):
            operands = (evaluate_expression(each, values, module) for each in arguments)
            return _apply_function(module, function, *operands)
        case Sum(constant, terms):
            products = (c * evaluate_expression(term, values, module) for c, term in terms)
            return sum(products, constant) if module is np else module.Add(constant, *products)
    return expression


def walk_expression(expression: Expression) -> Iterator[Expression]:
    """Yields the expression and all of its subexpressions."""
    yield expression
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from walk_expression(argument)
    elif isinstance(expression, Sum):
        for _, term in expression.terms:
            yield from walk_expression(term)
