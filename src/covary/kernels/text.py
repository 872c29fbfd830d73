"""The text form of kernels and parameters. It is parsed into a tree, and never evaluated."""

import ast
import math
import operator
from collections.abc import Callable
from functools import reduce
from itertools import groupby
from typing import Any

from covary import priors
from covary.errors import InputError, choices
from covary.kernels.base import CATALOGUE, Kernel, Product, Sum
from covary.kernels.spectral import SpectralMixture
from covary.numerics.memory import require_memory
from covary.parameters import Fixed, Param

# A model file holds its kernel as text, so these allow several values for each of 5,000 columns.
MOST_CHARACTERS = 2_000_000
MOST_NESTING = 100
MOST_TERMS = 10_000  # in one sum or product
MOST_PARAMETERS = 50_000  # a list of values counts as one
_FLOATS_A_CHARACTER = 60  # in Python's tree, at worst

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_COMBINATIONS: dict[type, Any] = {ast.Add: Sum, ast.Mult: Product}
_EXAMPLE = "Write it like \"Matern(nu=1.5, columns=['x', 'y']) + Linear()\"."


def parse_kernel(text: str) -> Kernel:
    """The kernel whose `repr` is this text. Letter case and empty brackets are optional.

    >>> parse_kernel("rbf(2.5) * Periodic(period=Fixed(7))")
    RBF(lengthscale=2.5) * Periodic(period=Fixed(7.0))
    """
    kernel = parse(text)
    if not isinstance(kernel, Kernel):
        raise InputError(f"{text[:80]!r} is not a kernel. {_EXAMPLE}")
    return kernel


def parse(text: str) -> Any:
    """A kernel, parameter, prior, number or list."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A kernel's text may have {MOST_CHARACTERS:,} characters at most.")
    require_memory(_FLOATS_A_CHARACTER * len(text), "This kernel's text", "Use fewer terms.")
    try:
        tree = ast.parse(f"({text}\n)", mode="eval")
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", error)
        raise InputError(f"Cannot read the kernel {text[:80]!r}: {reason}. {_EXAMPLE}") from None
    except RecursionError, MemoryError:
        raise _too_large() from None
    return _build(tree.body, 0)


def _too_large() -> InputError:
    return InputError(
        f"A kernel's text may nest {MOST_NESTING} deep, chain {MOST_TERMS:,} terms and hold "
        f"{MOST_PARAMETERS:,} parameters, at most."
    )


def _build(node: ast.expr, depth: int) -> Any:
    if depth > MOST_NESTING:
        raise _too_large()

    held = 0

    def build(child: ast.expr) -> Any:
        nonlocal held
        held += _parameters(built := _build(child, depth + 1))
        if held > MOST_PARAMETERS:
            raise _too_large()
        return built

    try:
        match node:
            case ast.Constant(value=int(whole)) if whole >= 2**63:  # too large for NumPy's
                return float(whole)
            case ast.Constant(value=int() | float() | str() | None):
                return node.value
            case ast.Name(id="inf"):
                return math.inf
            case ast.List() | ast.Tuple():
                return [build(element) for element in node.elts]
            case ast.UnaryOp(op=ast.USub()):
                return -build(node.operand)
            case ast.BinOp():
                first, links = chain(node)
                if all(type(link.op) in _OPERATORS for link in links):
                    return _worked_out(first, links, build)
            case ast.Name() | ast.Attribute():
                return _constructor(node)()
            case ast.Call() if all(keyword.arg for keyword in node.keywords):
                keywords = {str(k.arg): build(k.value) for k in node.keywords}
                if len(keywords) < len(node.keywords):
                    raise TypeError("an argument is given twice")
                return _constructor(node.func)(*map(build, node.args), **keywords)
        reason = "this has no meaning in a kernel"
    except InputError:
        raise
    except (TypeError, ValueError, ArithmeticError) as error:
        reason = str(error).replace(".__init__()", "")
    raise InputError(f"Cannot read the kernel at character {node.col_offset}: {reason}. {_EXAMPLE}")


def _parameters(built: Any) -> int:
    """A short text can stand for many, as a `SpectralMixture` does."""
    if isinstance(built, list):
        return sum(map(_parameters, built))
    return sum(1 for _ in built.walk()) if isinstance(built, Kernel) else 0


def chain(node: ast.expr) -> tuple[ast.expr, list[ast.BinOp]]:
    """The first operand, and each operation after it.

    a + b + c leans left in the tree. A loop takes it, so that a long sum is not a deep one.
    """
    links = []
    while isinstance(node, ast.BinOp):
        links.append(node)
        node = node.left
    return node, links[::-1]


def _worked_out(first: ast.expr, links: list[ast.BinOp], build: Callable[[ast.expr], Any]) -> Any:
    if len(links) >= MOST_TERMS:
        raise _too_large()
    total = build(first)
    for sign, run in groupby(links, lambda link: type(link.op)):
        given = [total, *(build(link.right) for link in run)]
        operands = [x if isinstance(x, Kernel) else float(x) for x in given]
        if sign in _COMBINATIONS and all(isinstance(x, Kernel) for x in operands):
            total = _COMBINATIONS[sign].of(*operands)  # one at a time would copy the rest each time
        else:
            total = reduce(_OPERATORS[sign], operands)
    return total


def _constructor(node: ast.expr) -> Callable[..., Any]:
    known: dict[str, Any] = {**CATALOGUE, "SpectralMixture": SpectralMixture}
    known |= {"Param": Param, "Fixed": Fixed, **priors.CATALOGUE}
    match node:
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="priors" | "kernels"), attr=name):
            lowered = {key.lower(): value for key, value in known.items()}
            if found := known.get(name) or lowered.get(name.lower()):
                return found
            raise InputError(f"There is no kernel or prior called {name!r}. {choices(name, known)}")
    raise TypeError("only kernels, parameters and priors can be called")
