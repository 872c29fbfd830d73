"""What a trial measures: objectives, and outcomes that must stay within limits."""

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from covary.errors import InputError, choices, listing
from covary.numerics import Array, Mask

_SIGNS = {"minimize": 1.0, "maximize": -1.0}


class Limit(NamedTuple):
    """sign · outcome ≤ sign · bound."""

    outcome: int
    sign: float
    bound: float


class Goals:
    def __init__(self, direction: Any, limits: Sequence[str]) -> None:
        if isinstance(direction, str):
            direction = {"value": direction}
        elif isinstance(direction, Sequence):
            direction = {f"value_{k}": way for k, way in enumerate(direction, 1)}
        if not isinstance(direction, Mapping) or len(direction) not in (1, 2):
            raise InputError(
                "direction must be 'minimize', 'maximize', or a dict that gives one of them for "
                "each of one or two objectives. Make any further objective a limit."
            )
        for way in direction.values():
            if not isinstance(way, str) or way not in _SIGNS:
                raise InputError(f"direction cannot be {way!r}. {choices(way, _SIGNS)}")
        self.direction, self.texts = {str(name): way for name, way in direction.items()}, [*limits]
        self.names = list(self.direction)
        self.signs = np.array([_SIGNS[way] for way in direction.values()])
        self.limits: list[Limit] = []
        for name, sign, bound in (limit for text in limits for limit in parse_limit(text)):
            self.names += [name] * (name not in self.names)
            self.limits.append(Limit(self.names.index(name), sign, bound))

    def read(self, result: Any) -> Array:
        """The outcomes in the order of `names`. Whatever is not finite becomes NaN."""
        if hasattr(result, "keys"):
            if absent := [name for name in self.names if name not in result]:
                raise InputError(f"The result lacks {listing(absent)}. Give NaN if it is unknown.")
            values = [result[name] for name in self.names]
        else:
            result = result.tolist() if hasattr(result, "tolist") else result
            values = list(result) if isinstance(result, list | tuple) else [result]
        values = [value.item() if getattr(value, "ndim", 1) == 0 else value for value in values]
        if all(isinstance(value, numbers.Real) for value in values):
            outcomes = np.array(values, dtype=float)
            outcomes[~np.isfinite(outcomes)] = np.nan
            if len(outcomes) == len(self.names) or (len(outcomes) == 1 and np.isnan(outcomes[0])):
                return np.resize(outcomes, len(self.names))
        wanted = f"a number for each of {listing(self.names)}" if self.names[1:] else "a number"
        raise InputError(f"A result must be {wanted}, or NaN for a failed trial, not {result!r}.")

    def losses(self, outcomes: Array) -> Array:
        """The objectives, signed so that less is better."""
        return outcomes[:, : len(self.signs)] * self.signs

    def succeeded(self, outcomes: Array) -> Mask:
        return np.isnan(outcomes[:, : len(self.signs)]).sum(axis=1) == 0

    def met(self, outcomes: Array) -> Mask:
        met = self.succeeded(outcomes)
        for outcome, sign, bound in self.limits:
            met &= sign * outcomes[:, outcome] <= sign * bound
        return met


def parse_limit(text: str) -> list[tuple[str, float, float]]:
    """Each bound, as the outcome's name, the sign that makes it an upper one, and the number.

    >>> parse_limit("6.5 <= pH of feed <= 7")
    [('pH of feed', -1.0, 6.5), ('pH of feed', 1.0, 7.0)]
    """
    pieces = re.split(r"([<>])=?|([≤≥])", text) if isinstance(text, str) else []
    sides = [_number_or_name(side.strip()) for side in pieces[::3]]
    signs = [
        1.0 if (a or b) in "<≤" else -1.0 for a, b in zip(pieces[1::3], pieces[2::3], strict=True)
    ]
    match sides:
        case [str(name), float(bound)] if name:
            return [(name, signs[0], bound)]
        case [float(bound), str(name)] if name:
            return [(name, -signs[0], bound)]
        case [float(a), str(name), float(b)] if signs[0] == signs[1] and signs[0] * (b - a) > 0:
            return [(name, -signs[0], a), (name, signs[0], b)]
    raise InputError(
        f"The limit {text!r} cannot be read. Write it like 'purity >= 0.95' or '6 <= pH <= 8'."
    )


def _number_or_name(text: str) -> float | str:
    try:
        return number if math.isfinite(number := float(text)) else text
    except ValueError:
        return text.strip("`")
