"""Likelihoods by name, and by their text form."""

import ast
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from covary.errors import InputError, choices
from covary.likelihoods.base import CATALOGUE, Likelihood
from covary.likelihoods.counts import NegativeBinomial
from covary.likelihoods.labels import Bernoulli

_MOST_CHARACTERS = 100_000
_ALIASES: dict[str, Callable[[], Likelihood]] = {
    "count": NegativeBinomial,  # and the fit may then find Poisson enough
    "probit": Bernoulli,
    "logit": partial(Bernoulli, link="logit"),
}


def name_of(kind: type[Likelihood]) -> str:
    return re.sub("(?<=.)([A-Z])", r"_\1", kind.__name__).lower()


def named(text: str, parse: Callable[[str], Any]) -> Likelihood:
    """From a name such as "student_t", or a `repr`, whose arguments `parse` reads."""
    known = {name_of(kind): kind for kind in CATALOGUE.values()} | _ALIASES
    plain = {name.replace("_", ""): make for name, make in known.items()}
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"A likelihood's text may have {_MOST_CHARACTERS:,} characters at most.")
    head = text.partition("(")[0].strip()
    if not (make := plain.get(re.sub("[-_ ]", "", head.lower()))):
        raise InputError(f"likelihood cannot be {head!r}. {choices(head, sorted(known))}")
    if "(" not in text:
        return make()
    try:
        call = ast.parse("f(" + text.partition("(")[2], mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise TypeError("its arguments must all have names")
        return make(**{str(k.arg): parse(ast.unparse(k.value)) for k in call.keywords})
    except (SyntaxError, TypeError, UnicodeError, RecursionError, MemoryError) as error:
        raise InputError(
            f'Cannot read the likelihood {text[:80]!r}: {error}. Write it like "StudentT(dof=4)".'
        ) from None
