import numpy as np
import pytest
import sympy

from noise_models.parameter_table import AngleTable

SYMBOLS = A, B, C = sympy.symbols("a b c")


def test_evaluation_matches_sympy():
    expressions = [
        *(0, 0.25, np.float64(2), sympy.pi / 3, sympy.sqrt(2), C),
        *(A / sympy.pi, sympy.pi * (A - 2 * (B + 1) / sympy.pi), sympy.Rational(1, 3) * C - A),
        *(A * B, A**2 + 1, sympy.cos(C) * 2 + B, 1 / (A + 5), sympy.Mod(A, 2)),
    ]
    values = np.random.default_rng(0).normal(size=(4, 3))
    expected = [
        [float(sympy.sympify(e).subs(zip(SYMBOLS, row, strict=True))) for e in expressions]
        for row in values
    ]
    np.testing.assert_allclose(AngleTable(expressions, SYMBOLS).evaluate(values), expected, 1e-14)


def test_symbols_with_arbitrary_names_are_matched_by_name():
    non_identifier = sympy.Symbol("lambda x[0]")
    table = AngleTable([sympy.Symbol("a", real=True), non_identifier**2], [non_identifier, A])
    assert table.evaluate([[3, 4]]).tolist() == [[4, 9]]


def test_empty_tables_and_batches():
    assert AngleTable([], SYMBOLS).evaluate(np.ones((2, 3))).shape == (2, 0)
    assert AngleTable([A, A * B], SYMBOLS).evaluate(np.ones((0, 3))).shape == (0, 2)
    assert AngleTable([1.5], []).evaluate(np.ones((2, 0))).tolist() == [[1.5], [1.5]]


@pytest.mark.parametrize(
    "expression, symbols, values, message",
    [
        (A + B, [A], [[1]], "symbol b has no value"),
        (A * B, [A], [[1]], "symbol b has no value"),
        (A, [A, B, A], [[1, 2, 3]], "`symbols` contains the duplicate a"),
        (A, [A, B], [1, 2], r"shape \(2,\).*\(runs, 2\)"),
        (A, [A, B], [[1]], r"shape \(1, 1\)"),
        (A, [A], [[1j]], "complex"),
        (2 * A, [A], [[0], [np.nan]], r"2\*a evaluated to nan"),
        (1 / A, [A], [[0]], "evaluated to inf"),
        (sympy.sqrt(A), [A], [[-1]], "finite real"),
        (sympy.I * A, [A], [[1]], "finite real"),
    ],
)
def test_invalid_symbols_and_values_are_rejected(expression, symbols, values, message):
    with pytest.raises(ValueError, match=message):
        AngleTable([expression], symbols).evaluate(values)
