"""Prints expressions and equations as text, as LaTeX and as source that SymPy parses."""

import builtins
import functools
import keyword
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import attrs

from qkan_cirq.formulas.equations import Equations
from qkan_cirq.formulas.expression import Call, Expression, Sum, Variable
from resource_estimator.reporting.renderers import TERMINAL_WIDTH, escape_latex

_ARGUMENT_EXTRA_DIGITS = 8  # A function's numeric arguments, such as centers, need them.
# SymPy takes quadratic time for `a + b + ...`, and Python's compiler recurses along it.
_MAX_CHAIN_LENGTH = 100
_MAX_INLINED_LENGTH = 20_000
_LATEX_WIDTH = 62

# `{0:p}` adds parentheses to a sum. An unlisted function is written `name({0})`.
_OPERATORS = {"add": "{0} + {1}", "sub": "{0} - {1}", "pow": "{0:p}**{1}"}
_TEMPLATES = {
    "text": _OPERATORS | {"clip": "clip({0}, {1}, {2})", "chebyshev": "T{1}({0})"},
    "latex": {
        **_OPERATORS,
        **{name: rf"\{name}({{0}})" for name in ("sin", "cos", "exp", "tanh", "log")},
        "pow": "{{{0:p}}}^{{{1}}}",
        "abs": r"\lvert {0}\rvert ",
        "asinh": r"\operatorname{{asinh}}({0})",
        "clip": r"\operatorname{{clip}}({0}, {1}, {2})",
        "chebyshev": "T_{{{1}}}({0})",
    },
    "source": {
        **_OPERATORS,
        **dict.fromkeys(["clip", "clip_feature"], "Min({2}, Max({1}, {0}))"),
        "abs": "Abs({0})",
        "chebyshev": "cos({1}*acos(Min(1, Max(-1, {0}))))",
    },
}


class _Argument(NamedTuple):
    text: str
    is_sum: bool

    def __format__(self, specification: str) -> str:
        return f"({self.text})" if specification and self.is_sum else self.text


@attrs.frozen
class _Printer:
    """Prints expressions. In text and LaTeX, a newline between terms permits a line break.

    Attributes:
        format_variable: Returns a variable's name or value, which must bind as tightly as a name.
        digits: Significant digits of coefficients; 17 prints them exactly.
        clips_features: In source, clips a feature at each use. Otherwise the caller states it once.
    """

    syntax: Literal["text", "latex", "source"]
    format_variable: Callable[[Variable], str]
    digits: int = 17
    clips_features: bool = False

    def format_expression(self, expression: Expression) -> str:
        match expression:
            case Variable():
                return self.format_variable(expression)
            case Sum():
                return self._format_sum(expression)
            case Call("clip_feature", (feature, _, _)) if not self.clips_features:
                return self.format_expression(feature)
            case Call(name, arguments):
                template = _TEMPLATES[self.syntax].get(name, name + "({0})")
                return template.format(*map(self._format_argument, arguments))
        return self._format_number(expression, self.digits + _ARGUMENT_EXTRA_DIGITS)

    def format_factor(self, expression: Expression) -> str:
        return format(self._format_argument(expression), "p")

    def _format_sum(self, expression: Sum) -> str:
        constant, terms, omitted_count = expression
        is_latex = self.syntax == "latex"
        parts = [self._format_number(constant, self.digits)] if constant or not terms else []
        for coefficient, term in terms:
            factor = self._format_number(abs(coefficient), self.digits)
            factor = "" if factor == "1" else factor + (r"\," if is_latex else "*")
            sign = ("- " if coefficient < 0 else "+ ") if parts else "-" if coefficient < 0 else ""
            parts.append(sign + factor + self.format_factor(term))
        if omitted_count:
            remark = f"({omitted_count} more inputs)"
            parts.append(rf"+ \cdots \text{{{remark}}}" if is_latex else f"+ ... {remark}")
        if self.syntax != "source":
            return "\n".join(parts)
        return " ".join(parts) if len(parts) <= _MAX_CHAIN_LENGTH else f"Add({', '.join(parts)})"

    def _format_argument(self, expression: Expression) -> _Argument:
        is_offset = isinstance(expression, Call) and expression.function in ("add", "sub")
        return _Argument(
            self.format_expression(expression), is_offset or isinstance(expression, Sum)
        )

    def _format_number(self, value: float, digits: int) -> str:
        text = repr(float(f"{value:.{digits}g}")).removesuffix(".0")
        if self.syntax == "latex":
            return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)
        return text.replace("inf", "oo")


def format_line(expression: Expression, digits: int) -> str:
    printer = _Printer("text", _format_variable, digits)
    return printer.format_expression(expression).replace("\n", " ")


def format_text(equations: Iterable[tuple[Variable, Expression]], digits: int) -> str:
    printer, lines = _Printer("text", _format_variable, digits), []
    for variable, expression in equations:
        terms = f"{variable.name} = {printer.format_expression(expression)}".split("\n")
        lines.append("\n    ".join(_wrap_terms(terms, list(map(len, terms)), TERMINAL_WIDTH - 4)))
    return "\n".join(lines)


def format_latex(equations: Iterable[tuple[Variable, Expression]], digits: int) -> str:
    printer, lines = _Printer("latex", _format_latex_variable, digits), []
    for variable, expression in equations:
        terms = printer.format_expression(expression).split("\n")
        widths = [len(re.sub(r"\\(text|operatorname)?|[{}^_,]", "", term)) for term in terms]
        body = " \\\\\n  &\\quad ".join(_wrap_terms(terms, widths, _LATEX_WIDTH))
        lines.append(f"{_format_latex_variable(variable)} &= {body}")
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"


def _wrap_terms(terms: list[str], widths: list[int], max_width: int) -> list[str]:
    lines, used_width = [terms[0]], widths[0]
    for term, width in zip(terms[1:], widths[1:], strict=True):
        used_width += 1 + width
        if used_width > max_width:
            lines.append(term)
            used_width = width
        else:
            lines[-1] += f" {term}"
    return lines


def _format_variable(variable: Variable) -> str:
    return variable.name if variable.name.isidentifier() else repr(variable.name)


def _format_latex_variable(variable: Variable) -> str:
    pattern = r"(x)([0-9]+)" if variable.is_user_text else r"([a-z]+)_*([0-9]+)"
    if match := re.fullmatch(pattern, variable.name):
        letters = match[1] if len(match[1]) == 1 else rf"\mathit{{{match[1]}}}"
        return f"{letters}_{{{match[2]}}}"
    return rf"\text{{{escape_latex(variable.name)}}}"


@functools.lru_cache(maxsize=4096)
def _format_source_variable(variable: Variable) -> str:
    import sympy

    name = variable.name
    is_reserved = keyword.iskeyword(name) or name in vars(sympy) or name in vars(builtins)
    is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and not is_reserved
    return name if is_plain else f"Symbol({name!r})"


def format_inlined(equations: Equations) -> list[str] | None:
    """Substitutes the definitions, unless that exceeds `_MAX_INLINED_LENGTH` characters."""
    texts: dict[Variable, str] = {}
    printer = _Printer(
        "source", lambda each: texts.get(each) or _format_source_variable(each), clips_features=True
    )
    for stage in equations.stages:
        for variable, expression in stage.items():
            texts[variable] = printer.format_factor(expression)
            if len(texts[variable]) > _MAX_INLINED_LENGTH:
                return None
    outputs = [printer.format_expression(equations.outputs[0])]
    if len(outputs[0]) > _MAX_INLINED_LENGTH:
        return None
    return outputs + [printer.format_expression(output) for output in equations.outputs[1:]]


def format_with_lambdas(equations: Equations) -> list[str]:
    """The first `Lambda` rebinds each feature to its clipped value; SymPy's `Min` is slow."""
    clipped: dict[Any, Expression] = {
        each.arguments[0]: each
        for each in equations.walk_expressions()
        if isinstance(each, Call) and each.function == "clip_feature"
    }
    printer, prefix, suffix = _Printer("source", _format_source_variable), "", ""
    for stage in filter(None, (clipped, *equations.stages)):
        values = map(
            attrs.evolve(printer, clips_features=stage is clipped).format_expression, stage.values()
        )
        prefix += f"Lambda(({', '.join(map(_format_source_variable, stage))},), "
        suffix = f")({', '.join(values)}){suffix}"
    return [prefix + printer.format_expression(output) + suffix for output in equations.outputs]
