"""Constraints typed as text. They are parsed into NumPy operations, and never run as code."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from covary.decide.dimensions import is_number
from covary.decide.space import Space
from covary.errors import InputError, choices, listing
from covary.kernels.text import chain
from covary.numerics import Array, Mask
from covary.tables.names import match_names

Formula = Callable[[Array], Any]  # of rows

MOST_CHARACTERS = 100_000
MOST_NESTING = 200

_OPERATIONS: dict[type, Any] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
_RELATIONS: dict[type, Any] = {
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: lambda a, b: np.isclose(a, b, 1e-12, 0),
    ast.NotEq: lambda a, b: ~np.isclose(a, b, 1e-12, 0),
}  # fmt: skip
_FUNCTIONS: dict[str, Any] = {
    "abs": np.abs, "sqrt": np.sqrt, "log": np.log, "log10": np.log10, "exp": np.exp,
    "min": np.minimum, "max": np.maximum,
}  # fmt: skip
_SPELLINGS = {"=": "==", "^": "**", "≤": "<=", "≥": ">=", "−": "-", "×": "*"}


@dataclass(frozen=True)
class Comparison:
    """excess(rows) ≤ 0, or = 0. Its slope shows the way back into the allowed region."""

    excess: Formula
    equality: bool
    strict: bool
    uses: Mask


def parse(text: str, space: Space) -> list[Comparison | Formula]:
    """The parts that must all hold. Those with `or`, `not` or labels only give true or false."""
    shown = repr(text if len(text) <= 200 else f"{text[:200]}…")
    try:
        return _Reader(space).parts(_tree(text, space))
    except InputError as error:
        raise InputError(f"The constraint {shown}: {error}") from None
    except SyntaxError, ValueError, OverflowError:
        raise InputError(
            f"The constraint {shown} cannot be read. Write it like 'a + 2*b <= 100', with the "
            f"names {listing(space.names)}."
        ) from None


def _tree(text: str, space: Space) -> ast.expr:
    too_large = InputError(
        f"it may have {MOST_CHARACTERS:,} characters and nest {MOST_NESTING} deep, at most. Give "
        "a function instead."
    )
    if len(text) > MOST_CHARACTERS:
        raise too_large
    try:
        level = [tree := ast.parse(_with_codes(text, space), mode="eval").body]
    except RecursionError, MemoryError:
        raise too_large from None
    for _ in range(MOST_NESTING):
        level = [inner for node in level for inner in _operands(node)]
    if level:
        raise too_large
    return tree


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp):
        first, links = chain(node)
        return [first, *(link.right for link in links)]
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _with_codes(text: str, space: Space) -> str:
    """Each name becomes _0, _1…, so that it may hold spaces and signs, as columns' names do."""
    names = [n for n in sorted(space.names, key=len, reverse=True) if re.search(r"[^\d.\s]", n)]
    plain = "".join(f"{re.escape(name)}|" for name in names)
    pattern = (
        rf"`(?P<quoted>[^`]*)`|(?<![\w.])(?P<plain>{plain}[^\W\d]\w*)(?!\w)(?P<call>\s*\()?"
        r"""|"[^"]*"|'[^']*'|(?<![<>=!])=(?!=)|[\^≤≥−×]"""
    )

    def replace(found: re.Match[str]) -> str:
        word, call = found["quoted"] or found["plain"], found["call"] or ""
        if not word or word in ("and", "or", "not", "in", "True", "False"):
            return _SPELLINGS.get(found[0], found[0])
        if call:
            if word not in _FUNCTIONS:
                raise InputError(f"{word!r} is no function here. {choices(word, _FUNCTIONS)}")
            return found[0]
        if (name := match_names([word], space.names)[0]) is None:
            raise InputError(f"there is no setting {word!r}. {choices(word, space.names)}")
        return f"_{space.names.index(name)}"

    return re.sub(pattern, replace, text.strip())


@dataclass(frozen=True)
class _Reader:
    space: Space

    def parts(self, node: ast.expr) -> list[Comparison | Formula]:
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            return [part for value in node.values for part in self.parts(value)]
        if not isinstance(node, ast.Compare):
            return [self.truth(node)]
        return [self.comparison(*link) for link in _links(node)]

    def comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> Comparison | Formula:
        uses = np.zeros(len(self.space), dtype=bool)
        for node in (*ast.walk(left), *ast.walk(right)):
            if isinstance(node, ast.Name) and node.id not in _FUNCTIONS:
                uses[int(node.id[1:])] = True
        if not uses.any():
            raise InputError(f"it names no setting. They are {listing(self.space.names)}.")
        if isinstance(sign, ast.NotEq | ast.In | ast.NotIn) or not self.space.ordered[uses].all():
            return self.relation(left, sign, right)
        if isinstance(sign, ast.Gt | ast.GtE):
            left, right = right, left
        small, large = self.number(left), self.number(right)
        equality, strict = isinstance(sign, ast.Eq), isinstance(sign, ast.Lt | ast.Gt)
        return Comparison(lambda rows: small(rows) - large(rows), equality, strict, uses)

    def truth(self, node: ast.expr) -> Formula:
        match node:
            case ast.BoolOp(op=word, values=values):
                join = np.logical_and if isinstance(word, ast.And) else np.logical_or
                return _folded(join, [self.truth(value) for value in values])
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _applied(np.logical_not, self.truth(operand))
            case ast.Compare():
                return _folded(np.logical_and, [self.relation(*link) for link in _links(node)])
        raise InputError("it compares nothing. Use <=, >= or ==.")

    def relation(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> Formula:
        if isinstance(sign, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List):
            among = _folded(np.logical_or, [self.relation(left, ast.Eq(), x) for x in right.elts])
            return among if isinstance(sign, ast.In) else _applied(np.logical_not, among)
        if type(sign) not in _RELATIONS:
            raise SyntaxError
        for name, label in ((left, right), (right, left)):
            match name, label, sign:
                case ast.Name(id=code), ast.Constant(value=value), ast.Eq() | ast.NotEq():
                    k = int(code[1:])
                    number = self.space.dimensions[k].number(value)
                    return _applied(_RELATIONS[type(sign)], _column(k), _constant(number))
        return _applied(_RELATIONS[type(sign)], self.number(left), self.number(right))

    def number(self, node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=value) if is_number(value):
                return _constant(float(value))  # type: ignore[arg-type]
            case ast.Name(id=code):
                if not self.space.ordered[k := int(code[1:])]:
                    name = self.space.names[k]
                    raise InputError(f"{name!r} holds labels. Compare it as in {name} == 'label'.")
                return _column(k)
            case ast.BinOp():
                first, links = chain(node)
                if all(type(link.op) in _OPERATIONS for link in links):
                    steps = [(_OPERATIONS[type(x.op)], self.number(x.right)) for x in links]
                    return _stepped(self.number(first), steps)
            case ast.UnaryOp(op=unary, operand=operand) if type(unary) in _OPERATIONS:
                return _applied(_OPERATIONS[type(unary)], self.number(operand))
            case ast.Call(func=ast.Name(id=name), args=given, keywords=[]) if name in _FUNCTIONS:
                function, arguments = _FUNCTIONS[name], [self.number(x) for x in given]
                if function.nin == 2 and len(arguments) > 1:
                    return _folded(function, arguments)
                if function.nin == len(arguments):
                    return _applied(function, *arguments)
        raise SyntaxError


def _links(node: ast.Compare) -> list[tuple[ast.expr, ast.cmpop, ast.expr]]:
    """a < b < c is a < b and b < c."""
    if any(isinstance(sign, ast.Is | ast.IsNot) for sign in node.ops):
        raise SyntaxError
    sides = pairwise([node.left, *node.comparators])
    return [(left, sign, right) for (left, right), sign in zip(sides, node.ops, strict=True)]


def _column(k: int) -> Formula:
    return lambda rows: rows[..., k]


def _constant(number: float) -> Formula:
    return lambda rows: np.full(rows.shape[:-1], number)


def _applied(function: Callable[..., Any], *arguments: Formula) -> Formula:
    return lambda rows: function(*(argument(rows) for argument in arguments))


def _stepped(first: Formula, steps: list[tuple[Any, Formula]]) -> Formula:
    return lambda rows: reduce(lambda x, step: step[0](x, step[1](rows)), steps, first(rows))


def _folded(function: Callable[..., Any], arguments: list[Formula]) -> Formula:
    if not arguments:
        raise SyntaxError
    return lambda rows: reduce(function, (argument(rows) for argument in arguments))
