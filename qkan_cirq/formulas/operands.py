"""The inputs of each layer as expressions in the features' own names and units."""

import itertools
import math
import re

import attrs
import numpy as np

from qkan_cirq.arrays import Floats
from qkan_cirq.formulas.expression import Expression, Sum, Variable, build_affine, build_call
from qkan_cirq.model.network import Network
from qkan_cirq.model.preprocessing import EncodedFeature, FeatureTransform, TanhTransform, Transform

# Above this degree, the coefficients of powers cancel too much to be rounded.
_MAX_POWER = 6
_UNBOUNDED = (-math.inf, math.inf)


@attrs.frozen(eq=False)
class Operand:
    """One input of a layer. Its edges are polynomials in `argument`, on `[low, high]`.

    Attributes:
        variable: A feature, a principal component, or a hidden node's sum.
        bounds: The range to which `variable` is clipped.
        transform: Maps `variable` to `argument`; without one, they are equal.
        definition: The variable that `argument` needs, with its expression.
    """

    variable: Variable
    argument: Expression
    low: float = -1.0
    high: float = 1.0
    bounds: tuple[float, float] = _UNBOUNDED
    transform: Transform | None = None
    definition: tuple[Variable, Expression] | None = None
    is_indicator: bool = False

    def invert_inputs(self, inputs: Floats) -> Floats:
        """Returns the values of `variable` for the layer's inputs in [-1, 1]."""
        values = self.low * ((1 - inputs) / 2) + self.high * ((1 + inputs) / 2)
        if isinstance(self.transform, TanhTransform):  # Saturated values have no finite preimage.
            values = np.clip(values, -1 + 1e-15, 1 - 1e-15)
        return values if self.transform is None else self.transform.invert(values)

    def build_basis(self, degree: int) -> tuple[list[Expression], Floats]:
        """Returns terms, and the matrix `[k, 1 + term]` from T_k to a constant and these terms."""
        middle, half_span = self.low / 2 + self.high / 2, self.high / 2 - self.low / 2
        orders = range(1, degree + 1)
        if degree > _MAX_POWER or not 1e-30 < half_span < 1e30:
            scaled = build_affine(self.argument, 1 / half_span, middle)
            return [build_call("chebyshev", scaled, k) for k in orders], np.eye(degree + 1)
        center = 0.0  # Unless the powers about 0 would cancel; then a round number.
        if abs(middle) > half_span * (10 ** (1 / degree) - 1):
            center = round(middle, -math.floor(math.log10(half_span)))
        base = build_affine(self.argument, 1, center)
        # Multiplies a polynomial in `base` by the input in [-1, 1]. NumPy's classes take 5 ms.
        by_input = ((center - middle) * np.eye(degree + 1) + np.eye(degree + 1, k=1)) / half_span
        rows = [np.eye(degree + 1)[0], by_input[0]]
        for _ in orders[1:]:
            rows.append(2 * rows[-1] @ by_input - rows[-2])
        return [base if k == 1 else build_call("pow", base, k) for k in orders], np.array(rows)


def build_operands(network: Network) -> list[list[Operand]]:
    """Returns each layer's operands. Hidden nodes are numbered across the layers."""
    prefixes = {prefix: select_prefix(network, prefix) for prefix in ("u", "pc", "s", "h")}
    first_layer = []
    for index, (low, high) in enumerate(network.input_range.tolist()):
        if network.projection is None:
            argument = Variable(f"{prefixes['u']}{index + 1}")
            first_layer.append(_build_feature(network.encoded_features[index], argument, low, high))
        else:
            component = Variable(f"{prefixes['pc']}{index + 1}")
            definition = component, build_call("clip", _build_component(network, index), low, high)
            first_layer.append(Operand(component, component, low, high, definition=definition))

    def build_hidden(number: int) -> Operand:
        total, activation = (Variable(f"{prefixes[prefix]}{number}") for prefix in "sh")
        definition = activation, build_call("tanh", total)
        return Operand(total, activation, transform=TanhTransform(), definition=definition)

    hidden = map(build_hidden, itertools.count(1))
    return [first_layer, *(list(itertools.islice(hidden, width)) for width in network.shape[1:-1])]


def select_prefix(network: Network, prefix: str) -> str:
    """Appends underscores until no feature or target is named by the prefix and a number."""
    names = *network.features, *(network.target_names or ())
    while any(re.fullmatch(rf"{prefix}\d*", name) for name in names):
        prefix += "_"
    return prefix


def clip_variable(variable: Variable, bounds: tuple[float, float]) -> Expression:
    return variable if bounds == _UNBOUNDED else build_call("clip_feature", variable, *bounds)


def get_transform_bounds(feature: EncodedFeature) -> tuple[float, float]:
    transform = feature.transform
    return (
        (transform.low, transform.high) if isinstance(transform, FeatureTransform) else _UNBOUNDED
    )


def _transform_feature(feature: EncodedFeature, bounds: tuple[float, float]) -> Expression:
    clipped = clip_variable(Variable(feature.name, is_user_text=True), bounds)
    match feature.transform:
        case TanhTransform():
            return build_call("tanh", clipped)
        case FeatureTransform(origin=origin, width=width) if width:
            return build_call("asinh", build_affine(clipped, 1 / width, origin))
    return clipped


def _build_feature(feature: EncodedFeature, argument: Variable, low: float, high: float) -> Operand:
    variable, transform = Variable(feature.name, is_user_text=True), feature.transform
    if feature.category is not None and (low, high) == (0, 1):
        return Operand(variable, variable, low, high, is_indicator=True)
    # Transforms are monotonic, so the clipping after one moves in front of it.
    limits = np.array(get_transform_bounds(feature))
    transformed = limits if transform is None else transform.apply(limits)
    clipped = np.clip(transformed, low, high)
    inverted = clipped if transform is None else transform.invert(clipped)
    bounds = tuple(np.where(clipped == transformed, limits, inverted).tolist())
    expression = _transform_feature(feature, bounds)
    if expression == clip_variable(variable, bounds):
        return Operand(variable, expression, low, high, bounds)
    return Operand(variable, argument, low, high, bounds, transform, (argument, expression))


def _build_component(network: Network, index: int) -> Sum:
    assert network.projection is not None
    constant, terms = 0.0, []
    weights, means = network.projection.components[index].tolist(), network.projection.mean.tolist()
    for feature, weight, mean in zip(network.encoded_features, weights, means, strict=True):
        if weight:
            center = float(f"{mean:.4g}")
            constant += weight * (center - mean)
            value = _transform_feature(feature, get_transform_bounds(feature))
            terms.append((weight, build_affine(value, 1, center)))
    return Sum(constant, terms)
