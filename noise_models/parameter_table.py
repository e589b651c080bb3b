"""Batch evaluation of a circuit's symbolic angles."""

import collections
import contextlib
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import cirq
import numpy as np
import scipy.sparse
import sympy
from numpy.typing import ArrayLike, NDArray

from noise_models.errors import InputError

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]
type Symbols = Sequence[sympy.Symbol]

_INVERSE_PI = 1 / sympy.pi
_to_float = functools.lru_cache(maxsize=1024)(float)  # SymPy evaluates constants slowly.


def validate_values(values: ArrayLike, symbol_count: int) -> FloatArray:
    """Returns `values` as a real array `[run, symbol]`."""
    batch = np.asarray(values)
    if batch.ndim != 2 or batch.shape[1] != symbol_count:
        raise InputError(f"`values` has shape {batch.shape}; expected (runs, {symbol_count}).")
    if np.iscomplexobj(batch):
        raise InputError("`values` must be real, got complex numbers.")
    return batch.astype(np.float64, copy=False)


class AngleTable:
    """Numbers and sympy expressions, compiled for evaluation at many values of `symbols`.

    As in Cirq, symbols are matched by name. Columns that no expression uses are never read.
    """

    def __init__(self, expressions: Iterable[cirq.TParamVal], symbols: Symbols) -> None:
        self._expressions = list(expressions)
        self._symbol_count = len(symbols)
        self._column_of = {symbol.name: column for column, symbol in enumerate(symbols)}
        if len(self._column_of) != len(symbols):
            duplicate, _ = collections.Counter(map(str, symbols)).most_common(1)[0]
            raise InputError(f"`symbols` contains the duplicate {duplicate}.")

        self._constants = np.zeros((len(self._expressions), 1))
        self._nonlinear = []
        rows, columns, weights = [], [], []
        for row, expression in enumerate(self._expressions):
            terms = extract_terms(expression)
            constant = terms.pop(None, 0.0)
            if not all(isinstance(term, sympy.Symbol) for term in terms):
                free_symbols = sorted(sympy.sympify(expression).free_symbols, key=str)
                function = sympy.lambdify(free_symbols, expression, "numpy", dummify=True)
                arguments = [self._get_column(symbol.name) for symbol in free_symbols]
                self._nonlinear.append((row, function, arguments))
                continue
            self._constants[row] = constant
            for symbol, weight in terms.items():
                rows.append(row)
                columns.append(self._get_column(symbol.name))
                weights.append(weight)
        self._used_columns, indices = np.unique(np.array(columns, np.intp), return_inverse=True)
        self._weights = scipy.sparse.csr_array(
            (np.array(weights), (np.array(rows, dtype=np.intp), indices)),
            shape=(len(self._expressions), len(self._used_columns)),
        )

    def __len__(self) -> int:
        return len(self._expressions)

    def evaluate(self, values: ArrayLike) -> FloatArray:
        """Maps `[run, symbol]` to `[run, expression]`."""
        batch = validate_values(values, self._symbol_count)
        angles = self._weights @ batch.T[self._used_columns]
        angles += self._constants
        for row, function, columns in self._nonlinear:
            with np.errstate(all="ignore"):
                result = np.asarray(function(*batch.T[columns]))
            angles[row] = np.where(result.imag == 0, result.real, np.nan)
        if not np.isfinite(angles).all():
            row, run = np.argwhere(~np.isfinite(angles))[0]
            raise InputError(
                f"The angle {self._expressions[row]} evaluated to {angles[row, run]}; angles must "
                "be finite real numbers. Check the values of its symbols."
            )
        return angles.T

    def _get_column(self, name: str) -> int:
        if name not in self._column_of:
            raise InputError(f"The symbol {name} has no value. Add it to `symbols`.")
        return self._column_of[name]


def extract_terms(expression: Any) -> dict[Any, float]:
    """Returns the real weight of each symbol or nonlinear term, and the constant under None.

    SymPy's own methods take 100 times as long.
    """
    if isinstance(expression, sympy.Symbol):
        return {expression: 1.0}
    if isinstance(expression, sympy.Add):
        total: dict[Any, float] = {}
        for summand in expression.args:
            for term, weight in extract_terms(summand).items():
                total[term] = total.get(term, 0.0) + weight
        return total
    if isinstance(expression, sympy.Mul):
        if expression.args[1:] == (_INVERSE_PI,) and expression.args[0].is_Symbol:
            return {expression.args[0]: 1 / np.pi}  # As in `cirq.ry(symbol)`.
        factors: list[sympy.Expr] = []
        scale, terms = 1.0, {None: 1.0}
        for factor in expression.args:
            if len(part := extract_terms(factor)) == 1 and None in part:
                scale *= part[None]
            else:
                factors, terms = [*factors, factor], part
        if len(factors) > 1:
            return {sympy.Mul(*factors): scale}
        return {term: scale * weight for term, weight in terms.items()}
    if getattr(expression, "is_number", True):
        with contextlib.suppress(TypeError):  # A complex constant remains a term.
            return {None: _to_float(expression)}
    return {expression: 1.0}
