"""Fits `offset + amplitude * f(slope * (x - center))` to an edge, for several functions `f`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np
import scipy  # It loads `scipy.optimize` on first use.

from qkan_cirq.arrays import Floats
from qkan_cirq.formulas.expression import (
    Expression,
    Sum,
    Variable,
    build_affine,
    build_call,
    evaluate_expression,
)
from qkan_cirq.formulas.graph import Layer
from qkan_cirq.formulas.operands import Operand, clip_variable

MAX_FITTED_EDGE_COUNT = 100
# Each additional parameter must reduce the error by this factor.
_PARAMETER_PENALTY = 3.0
# Relative errors below this value count as equal, so that the simpler function wins.
_ERROR_FLOOR = 1e-3
_ARGUMENT, _EXPONENT = Variable("z"), Variable("p")


@attrs.frozen
class NamedEdge:
    """An edge that a named function replaces.

    Attributes:
        layer: Index into `Network.coefficients`.
        node: Index into that layer's nodes.
        input: Index into that layer's inputs.
        function: `linear`, `square`, `cube`, `reciprocal`, `exponential`, `logarithm`, `power`,
            `sine`, `tanh` or `gaussian`.
        error: The RMS deviation from the edge, over the edge's standard deviation.
        fitted_range: The range of the fit, in a feature's units or of a hidden node's sum.
        expression: The internal form of the function.
    """

    layer: int
    node: int
    input: int
    function: str
    error: float
    fitted_range: tuple[float, float]
    expression: Sum = attrs.field(repr=False)


class _Family(NamedTuple):
    """A function, with grids for `x` in [-1, 1]. A parameter whose grid has one value is fixed."""

    function: str
    slopes: Sequence[float] | Floats = (1,)
    centers: Sequence[float] | Floats = (0,)
    exponents: Sequence[float] = (1,)
    takes_magnitude: bool = False

    @property
    def is_free(self) -> np.ndarray:
        return np.array([len(grid) > 1 for grid in (self.slopes, self.centers, self.exponents)])

    def build_term(self, argument: Expression, exponent: Expression) -> Expression:
        if self.function == "gaussian":
            return build_call("exp", Sum(0.0, [(-1.0, build_call("pow", argument, 2))]))
        if self.function == "pow":
            return argument if exponent == 1 else build_call("pow", argument, exponent)
        return build_call(self.function, argument)


_SLOPES = np.geomspace(0.3, 16, 40)
_INNER = np.linspace(-2, 2, 33)
_OUTER = np.outer([-1, 1], 1 + np.geomspace(1e-4, 5, 14)).ravel()
_ANYWHERE = np.r_[_INNER, _OUTER]
_FAMILIES = {
    "linear": _Family("pow"),
    "square": _Family("pow", centers=_ANYWHERE, exponents=[2]),
    "cube": _Family("pow", centers=_ANYWHERE, exponents=[3]),
    "reciprocal": _Family("pow", centers=_OUTER, exponents=[-1]),
    "exponential": _Family("exp", np.r_[-_SLOPES, _SLOPES]),
    "logarithm": _Family("log", centers=_OUTER, takes_magnitude=True),
    "power": _Family("pow", [1], _ANYWHERE, [-2, 0.5, 1, 1.5, 2.5, 4], takes_magnitude=True),
    "sine": _Family("sin", _SLOPES, _INNER),
    "tanh": _Family("tanh", _SLOPES[::3], _INNER),
    "gaussian": _Family("gaussian", _SLOPES[::3], _INNER),
}


def fit_edges(layers: list[Layer], tolerance: float) -> Iterator[NamedEdge]:
    for layer_index, layer in enumerate(layers):
        for node, index in sorted(layer.list_strongest_edges(MAX_FITTED_EDGE_COUNT)):
            operand, (x, y) = layer.operands[index], layer.sample_edge(node, index)
            is_linear = not layer.coefficients[node, index, 2:].any()
            if (is_linear and operand.transform is None) or not np.ptp(y):
                continue
            if fit := _fit_edge(operand, x, y, tolerance, ["linear"] if is_linear else _FAMILIES):
                yield NamedEdge(layer_index, node, index, *fit)


@np.errstate(all="ignore")
def _fit_edge(
    operand: Operand, x: Floats, y: Floats, tolerance: float, names: Iterable[str]
) -> tuple[str, float, tuple[float, float], Sum] | None:
    """Returns the simplest fit of `y[point]` at ascending `x[point]`, if within `tolerance`."""
    middle, half_span = x[0] / 2 + x[-1] / 2, x[-1] / 2 - x[0] / 2
    points, values = (x - middle) / half_span, (y - y.mean()) / y.std()
    best, best_cost = None, math.inf
    for name in names:
        penalty = _PARAMETER_PENALTY ** _FAMILIES[name].is_free.sum()
        if penalty * _ERROR_FLOOR < best_cost:
            error, parameters = _fit_parameters(_FAMILIES[name], points, values)
            if error <= tolerance and (cost := penalty * max(error, _ERROR_FLOOR)) < best_cost:
                best, best_cost = (name, error, parameters), cost
    if best is None:
        return None
    name, error, (slope, center, exponent) = best
    slope = slope / half_span if len(_FAMILIES[name].slopes) > 1 else 1.0
    max_error = min(tolerance, 1.2 * error + _ERROR_FLOOR / 10)
    parameters = np.array([slope, middle + center * half_span, exponent])
    for term in _generate_roundings(_FAMILIES[name], operand, parameters, middle, half_span):
        basis = evaluate_expression(term, {operand.variable: x})
        amplitudes, residuals = _project_values(basis, values)
        if (error := float(_compute_error(residuals))) <= max_error:
            amplitude = float(amplitudes.item() * y.std())
            expression = Sum(float(y.mean() - amplitude * basis.mean()), [(amplitude, term)])
            return name, error, (float(x[0]), float(x[-1])), expression
    return None


def _project_values(basis: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Returns the least-squares amplitudes and residuals, for `basis[..., point]`."""
    centered = basis - basis.mean(axis=-1, keepdims=True)
    amplitudes = (centered @ values / np.sum(centered**2, axis=-1))[..., None]
    fitted = amplitudes * centered  # A singular or constant basis explains nothing.
    return amplitudes, values - np.where(np.isfinite(fitted), fitted, 0)


def _compute_error(residuals: Floats) -> Floats:
    return np.sqrt(np.mean(residuals**2, axis=-1))


def _fit_parameters(family: _Family, points: Floats, values: Floats) -> tuple[float, Floats]:
    """Returns the error and `(slope, center, exponent)`, by a grid search and least squares."""
    is_free = family.is_free
    argument = build_call("abs", _ARGUMENT) if family.takes_magnitude else _ARGUMENT
    term = family.build_term(argument, _EXPONENT if is_free[2] else family.exponents[0])

    def compute_residuals(parameters: Floats) -> Floats:
        slope, center, exponent = parameters[..., None]
        variables = {_ARGUMENT: slope * (points - center), _EXPONENT: exponent}
        return _project_values(evaluate_expression(term, variables), values)[1]

    def compute_free_residuals(free: Floats) -> Floats:
        parameters[is_free] = free
        return compute_residuals(parameters)

    axes = np.meshgrid(family.slopes, family.centers, family.exponents)
    grid = np.array(axes, float).reshape(3, -1)
    parameters = grid[:, _compute_error(compute_residuals(grid)).argmin()].copy()
    if is_free.any():
        start = parameters[is_free]
        result = scipy.optimize.leastsq(compute_free_residuals, start, full_output=True, maxfev=60)
        parameters[is_free] = result[0]
    at_center = evaluate_expression(term, {_ARGUMENT: np.zeros(1), _EXPONENT: parameters[2]})
    if abs(parameters[1]) <= 1 and not np.isfinite(at_center).all():
        return math.inf, parameters  # A pole between two points would go unnoticed.
    return float(_compute_error(compute_residuals(parameters))), parameters


def _generate_roundings(
    family: _Family, operand: Operand, parameters: Floats, middle: float, half_span: float
) -> Iterator[Expression]:
    """Yields the function in the variable's units, with increasingly precise parameters."""
    slope, center, exponent = parameters.tolist()
    origin = 0.0 if abs(middle) <= 10 * half_span else middle
    if family.function == "sin":
        # Selects the quarter period nearest to the origin. The amplitude absorbs the sign.
        quarter_count = round((center - origin) * slope / (math.pi / 2))
        center -= quarter_count * (math.pi / 2) / slope
        if quarter_count % 2:
            family = family._replace(function="cos")
    elif len(family.centers) == 1:
        center = origin
    variable = clip_variable(operand.variable, operand.bounds)
    for digits in range(7):
        rounded_center = float(round(center, digits - 1 - math.floor(math.log10(half_span))))
        rounded_slope, rounded_exponent = (float(f"{v:.{digits + 1}g}") for v in (slope, exponent))
        argument = build_affine(variable, rounded_slope, rounded_center)
        if family.takes_magnitude and rounded_center > operand.bounds[0]:
            argument = build_call("abs", argument)
        power = rounded_exponent if family.is_free[2] else family.exponents[0]
        yield family.build_term(argument, power)
