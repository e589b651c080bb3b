import re

import attrs
import numpy as np
import pytest
import sympy
from numpy.polynomial import Chebyshev

from qkan_cirq import Network, extract_formulas
from qkan_cirq.formulas import printing
from qkan_cirq.model.feature_encoder import Categories
from qkan_cirq.model.preprocessing import FeatureTransform, Projection, TanhTransform

NAMES = [
    *("E", "gamma", "lambda", "Symbol", "None", "max", "h1", "a_b", "_", "µ", "温度"),
    *("bill length", 'it\'s "x"', "$a^2$", "a\\b\nc", "1st", "x') + exit('"),
]


def evaluate(expression, names, row):
    return float(
        expression.xreplace(
            {sympy.Symbol(n): sympy.Float(x) for n, x in zip(names, row, strict=True)}
        )
    )


def build_network(shape, degree, **options):
    return attrs.evolve(Network.random(shape, degree, bound=0.4, seed=0), **options)


def build_edge(function, low, high):
    coefficients = Chebyshev.interpolate(function, 24, [low, high]).coef
    return Network([[[coefficients]]], input_range=[[low, high]], features=["x"])


CASES = {
    "names": build_network([len(NAMES), 1, 1], 1, features=NAMES),
    "units": build_network(
        [3, 2, 2], 3, input_range=[[1990, 2020], [-3, 1], [2, 2]], scale=[40, -1], shift=[7, 0]
    ),
    "transforms": build_network(
        [4, 1],
        2,
        input_range=[[-1, 1.5], [-1, 1], [-2, 1], [-0.5, 1]],
        transforms={
            0: FeatureTransform(-9, 2, 1, 0.5),
            1: TanhTransform(),
            2: FeatureTransform(-1, 3),
            3: TanhTransform(),
        },
    ),
    "projection": Network(
        Network.random([2, 1], 2, seed=0).coefficients,
        projection=Projection(
            np.array([0.123456, 0, -1]), np.array([[0.3, 0.1, 0], [0.2, -0.4, 0.1]])
        ),
        transforms={0: FeatureTransform(-2, 2, 0, 1)},
    ),
    "high degree": build_network([1, 1], 30),
    "constant": build_network([2, 2, 1], 0),
    "extreme range": build_network([1, 1], 3, input_range=[[-1e200, 1e200]]),
    "lambdas": build_network([2, 2, 1, 1], 2, features=["h1", "E"]),
}


@pytest.mark.parametrize("case", CASES)
def test_strings_and_expressions_evaluate_to_predictions(case, monkeypatch):
    if case == "lambdas":  # SymPy takes seconds to parse a network that is large enough.
        monkeypatch.setattr(printing, "_MAX_INLINED_LENGTH", 0)
    network = CASES[case]
    rows = np.random.default_rng(0).uniform(-1, 1, (2, len(network.features))) * [[1], [4]]
    if case in ("units", "extreme range"):
        rows = network.input_range.mean(axis=1) + rows * (
            np.ptp(network.input_range, axis=1) / 2 + 1
        )
    formulas = extract_formulas(network)
    assert formulas.to_strings()[0].startswith("Lambda") == (case == "lambdas")
    for expressions in (sympy.sympify(formulas.to_strings()), formulas.to_sympy()):
        values = [[evaluate(each, network.features, row) for each in expressions] for row in rows]
        np.testing.assert_allclose(values, network.predict(rows), rtol=1e-10, atol=1e-11)


def test_category_is_a_linear_indicator():
    categories = {0: Categories(("f", "m"), ("m",))}
    network = build_network(
        [2, 1], 3, features=["sex", "age"], input_range=[[0, 1], [0, 90]], categories=categories
    )
    (expression,) = extract_formulas(network).to_sympy()
    expected = network.predict({"sex": ["f", "m"], "age": [30, 30]})[:, 0]
    assert [evaluate(expression, ["sex=m", "age"], [x, 30]) for x in (0, 1)] == pytest.approx(
        expected
    )
    assert str(extract_formulas(network)).count("sex=m") == 1


def test_text_and_latex_omit_pruned_parts_and_name_hidden_nodes():
    first, second = np.zeros((3, 3, 3)), np.zeros((1, 3, 3))
    first[0, 0, 1], first[0, 1, 2] = 2, 0.25
    first[1, 2, 1] = 1  # It reaches no output.
    first[2, 0, 0], second[0, 2, 1] = np.arctanh(0.5), 1  # A constant node.
    second[0, 0, 1] = -1
    network = Network(
        [first, second],
        features=["mass_$ kg", "t", "unused"],
        input_range=[[1000, 1020], [-1, 1], [0, 1]],
        scale=[4e-7],
        target_names=["force"],
    )
    formulas = extract_formulas(network)
    assert formulas.to_text().split("\n") == [
        "h1 = tanh(-0.25 + 0.2*('mass_$ kg' - 1010) + 0.5*t**2)",
        "force = 2e-07 - 4e-07*h1",
    ]
    assert formulas.to_latex().split("\n")[1:3] == [
        r"h_{1} &= \tanh(-0.25 + 0.2\,(\text{mass\_\$ kg} - 1010) + 0.5\,{\text{t}}^{2}) \\",
        r"\text{force} &= 2 \cdot 10^{-7} - 4 \cdot 10^{-7}\,h_{1}",
    ]


def test_large_network_is_abbreviated_to_its_strongest_inputs():
    first, second = (
        layer.copy() for layer in Network.random([200, 32, 20], 3, bound=0.01, seed=0).coefficients
    )
    first[:, 122] *= 100
    text = extract_formulas(Network([first, second])).to_text()
    hidden = re.findall(r"^h\d+ = .*?\)\)$", text, re.M | re.S)
    assert len(text) < 6000
    assert len(hidden) == 10
    assert all("x123" in equation and "197 more inputs" in equation for equation in hidden)


@pytest.mark.parametrize(
    ("function", "bounds", "name", "expected"),
    [
        (lambda x: 1 + 2 * np.sin(3 * x), (0, 4), "sine", "1 + 2*sin(3*x)"),
        (lambda x: 1 + 2 * np.cos(0.05 * x), (-70, 90), "sine", "1 + 2*cos(0.05*x)"),
        (lambda x: 1 + 5 * np.exp(-0.2 * x), (0, 20), "exponential", "1 + 5*exp(-0.2*x)"),
        (lambda x: 1 + 3 * x**1.5, (1, 9), "power", "1 + 3*x**1.5"),
        (lambda x: 1 + 3 * np.log(x), (1, 9), "logarithm", "1 + 3*log(x)"),
        (lambda x: 1 + 3 / x, (1, 9), "reciprocal", "1 + 3*x**-1"),
        (lambda x: 1 - (x - 2005) ** 2, (1990, 2030), "square", "1 - (x - 2005)**2"),
    ],
)
def test_named_function_is_recovered_in_feature_units(function, bounds, name, expected):
    formulas = extract_formulas(build_edge(function, *bounds), named=True)
    assert [edge.function for edge in formulas.named_edges] == [name]
    assert formulas.to_text() == f"output = {expected}"


def test_edge_outside_tolerance_stays_a_polynomial():
    network = build_edge(lambda x: np.sin(6 * x) + 0.2 * x, -1, 1)
    assert extract_formulas(network, named=True).named_edges == ()
    (edge,) = extract_formulas(network, named=True, tolerance=0.3).named_edges
    assert edge.error == pytest.approx(0.15, abs=0.03)


def test_stated_output_error_is_that_of_the_formula():
    network = build_network([2, 2, 1], 3, scale=[50], transforms={0: TanhTransform()})
    rows = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    formulas = extract_formulas(network, rows, named=True, tolerance=0.2)
    function = sympy.lambdify(sympy.symbols("x1 x2"), sympy.sympify(formulas.to_strings()[0]))
    errors = function(*rows.T) - network.predict(rows)[:, 0]
    assert {edge.layer for edge in formulas.named_edges} == {0, 1}
    assert formulas.max_error == pytest.approx([abs(errors).max()])
    assert formulas.rms_error == pytest.approx([np.sqrt(np.mean(errors**2))])
