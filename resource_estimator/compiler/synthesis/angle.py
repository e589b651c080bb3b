"""Angles that are affine in symbols, with much faster arithmetic than SymPy's."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cirq
import sympy

from noise_models.errors import InputError
from noise_models.parameter_table import extract_terms

ANGLE_TOLERANCE = 1e-14  # Rounding error of a product of a few exact gates, in half turns.


def normalize_angle(half_turns: float) -> float:
    """Wraps to (-1, 1] and removes rounding error around multiples of 1/4."""
    angle = math.remainder(half_turns, 2)
    nearest = round(angle * 4) / 4
    if abs(angle - nearest) < ANGLE_TOLERANCE:
        angle = nearest
    return 1.0 if angle == -1 else angle


class Angle(NamedTuple):
    """`constant` plus the sum of `(expression, coefficient)` terms, in half turns.

    Each expression is a symbol or a nonlinear subexpression such as `sin(a)`. During synthesis it
    is an index, which `substitute_terms` resolves.
    """

    constant: float = 0.0
    terms: tuple[tuple[Any, float], ...] = ()

    @staticmethod
    def from_cirq(value: cirq.TParamVal) -> Angle:
        terms: dict = extract_terms(value) if isinstance(value, sympy.Expr) else {None: value}
        constant = float(terms.pop(None, 0.0))
        if not math.isfinite(constant) or any(term.is_number for term in terms):
            raise InputError(f"Gate angles in `circuit` must be finite and real, got {value}.")
        return Angle(constant, tuple(terms.items()))

    def __add__(self, other: Angle | float) -> Angle:  # type: ignore[override]
        if not isinstance(other, Angle):
            return Angle(self.constant + other, self.terms)
        if not (self.terms and other.terms):
            return Angle(self.constant + other.constant, self.terms or other.terms)
        terms = dict(self.terms)
        for expression, coefficient in other.terms:
            terms[expression] = terms.get(expression, 0.0) + coefficient
        return Angle(self.constant + other.constant, tuple(t for t in terms.items() if t[1]))

    def __mul__(self, scale: float) -> Angle:  # type: ignore[override]
        return Angle(self.constant * scale, tuple((e, c * scale) for e, c in self.terms))

    def __neg__(self) -> Angle:
        return self * -1

    def substitute_terms(self, expressions: Sequence[sympy.Expr]) -> Angle:
        if not self.terms:
            return self
        return Angle(self.constant, tuple([(expressions[i], c) for i, c in self.terms]))

    def is_close(self, half_turns: float) -> bool:
        """Whether this is the constant `half_turns`, modulo full turns and rounding error."""
        return not self.terms and normalize_angle(self.constant - half_turns) == 0

    def to_cirq(self, scale: float = 1.0) -> cirq.TParamVal:
        """Returns half turns times `scale`, as a float or a SymPy expression."""
        constant = normalize_angle(self.constant) * scale
        if not self.terms:
            return constant
        [(term, coefficient), *others] = self.terms
        if not others and term.is_Symbol and coefficient:
            # The arguments are in SymPy's canonical order; evaluating them takes 50 times as long.
            if (coefficient := coefficient * scale) != 1:
                term = sympy.Mul(_to_sympy(coefficient), term, evaluate=False)
            return sympy.Add(_to_sympy(constant), term, evaluate=False) if constant else term
        summands = [_to_sympy(c * scale) * expression for expression, c in self.terms]
        total = sympy.Add(*summands, _to_sympy(constant))
        return float(total) if total.is_number else total


@functools.lru_cache(maxsize=1024)
def _to_sympy(number: float) -> sympy.Expr:
    return sympy.Integer(int(number)) if number.is_integer() else sympy.Float(number)
