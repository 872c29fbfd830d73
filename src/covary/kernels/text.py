"""The text form of kernels and parameters. It is parsed into a tree, and never evaluated."""

import ast
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

from covary import priors
from covary.errors import InputError, choices
from covary.kernels.base import CATALOGUE, Kernel
from covary.kernels.spectral import SpectralMixture
from covary.parameters import Fixed, Param

MOST_CHARACTERS = 200_000
MOST_NESTING = 100
MOST_TERMS = 1000  # in one sum or product

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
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
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"({text}\n)", mode="eval")
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", error)
        raise InputError(f"Cannot read the kernel {text[:80]!r}: {reason}. {_EXAMPLE}") from None
    except RecursionError, MemoryError:
        raise _too_deep() from None
    return _build(tree.body, 0)


def _too_deep() -> InputError:
    return InputError(
        f"A kernel's text may nest {MOST_NESTING} deep, and chain {MOST_TERMS:,} terms, at most."
    )


def _build(node: ast.expr, depth: int) -> Any:
    if depth > MOST_NESTING:
        raise _too_deep()

    def build(child: ast.expr) -> Any:
        return _build(child, depth + 1)

    try:
        match node:
            case ast.Constant(value=int() | float() | str() | None):
                return node.value
            case ast.Name(id="inf"):
                return math.inf
            case ast.List() | ast.Tuple():
                return [build(element) for element in node.elts]
            case ast.UnaryOp(op=ast.USub()):
                return -build(node.operand)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _chain(node, build)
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


def _chain(node: ast.expr, build: Callable[[ast.expr], Any]) -> Any:
    """a + b + c leans left in the tree. A loop takes it, so that a long sum is not a deep one."""
    links = []
    while isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        links.append(node)
        node = node.left
    if len(links) >= MOST_TERMS:
        raise _too_deep()
    total = build(node)
    for link in reversed(links):
        operands = (x if isinstance(x, Kernel) else float(x) for x in (total, build(link.right)))
        total = _OPERATORS[type(link.op)](*operands)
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
