"""Hyperparameters, and the immutable objects that hold them."""

import math
from collections.abc import Iterator
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from covary.errors import InputError
from covary.numerics import Array
from covary.priors import Prior


def _numbers(value: Any, what: str) -> float | tuple[float, ...]:
    try:
        array = np.asarray(value)
        if array.dtype.kind in "iuf" and array.ndim <= 1 and array.size:
            return tuple(map(float, array)) if array.ndim else float(array)
    except ValueError:
        pass
    raise InputError(f"{what} must be a number or a list of numbers, not {value!r}.")


@dataclass(frozen=True, repr=False)
class Param:
    """A hyperparameter with a starting value, a prior or bounds, all in the user's units.

    >>> Param(2.0, bounds=(0.1, 10))
    Param(2.0, bounds=(0.1, 10.0))
    """

    value: Any = None
    prior: Prior | None = None
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.value is not None:
            object.__setattr__(self, "value", _numbers(self.value, "A parameter's value"))
        if not isinstance(self.prior, Prior | None):
            raise InputError(f"prior must come from covary.priors, not {self.prior!r}.")
        if self.bounds is not None:
            if np.array(self.bounds, dtype=object).shape != (2,):
                raise InputError(f"bounds must be a pair (low, high), not {self.bounds!r}.")
            ends = zip(self.bounds, (-math.inf, math.inf), strict=True)
            bounds = _numbers([no_end if end is None else end for end, no_end in ends], "bounds")
            object.__setattr__(self, "bounds", bounds)
        low, high = self.limits
        if not low < high:
            raise InputError(f"{self!r} allows no value: low must be below high.")
        if self.value is not None and (np.min(self.value) < low or np.max(self.value) > high):
            raise InputError(f"{self!r} starts outside its bounds. Start between {low} and {high}.")

    @property
    def limits(self) -> tuple[float, float]:
        """The bounds, narrowed to where the prior has any mass."""
        low, high = self.bounds or (-math.inf, math.inf)
        lowest, highest = self.prior.support if self.prior else (low, high)
        return max(low, lowest), min(high, highest)

    def text(self, value: Any) -> str:
        """The text form of this parameter, had it this value."""
        words = [] if value is None else [repr(np.asarray(value).tolist())]
        words += [f"{name}={x!r}" for name in ("prior", "bounds") if (x := getattr(self, name))]
        return f"{type(self).__name__}({', '.join(words)})"

    def __repr__(self) -> str:
        return self.text(self.value)


class Fixed(Param):
    """A hyperparameter that is held at its value."""

    def __init__(self, value: Any) -> None:
        super().__init__(_numbers(value, "A fixed value"))


@dataclass(frozen=True)
class Domain:
    """Where a parameter lives. A positive one is optimised by its logarithm."""

    positive: bool = True
    highest: float = math.inf
    per_column: bool = False
    zero_if_fixed: bool = False


def parameter(*, kw_only: bool = False, default: None = None, **domain: Any) -> Any:
    """Declare a field of a `Parametrised` class to be a hyperparameter. See `Domain`."""
    return field(default=default, kw_only=kw_only, metadata={"domain": Domain(**domain)})


@dataclass(frozen=True)
class Guess:
    """What the data's scales suggest for a parameter: its start, and its prior if it has none.

    That prior is normal over the unconstrained value. The entries of an array have `spread`
    about a common level, which itself has `shared_spread`.
    """

    typical: Any = 1.0
    spread: Any = 1.5
    shared_spread: float = 0.0
    lowest: Any = None
    highest: Any = None
    rivals: tuple[Any, ...] = ()  # other starts, for a surface with several modes


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
@dataclass(frozen=True, eq=False, repr=False)
class Parametrised:
    """A frozen dataclass whose `parameter` fields read as plain numbers.

    `params` keeps what the user said of each. `values` lists every number of the object and then
    of its `parts`; gradients come in that order too.
    """

    domains: ClassVar[dict[str, Domain]] = {}
    listed_last: ClassVar[tuple[str, ...]] = ()
    params: dict[str, Param] = field(init=False)

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)
        cls.domains = {f.name: f.metadata["domain"] for f in cls._fields() if f.metadata}

    @classmethod
    def _fields(cls) -> list[Field[Any]]:
        places = {name: place for place, name in enumerate(cls.listed_last, 1)}
        return sorted(fields(cls), key=lambda f: (f.kw_only is True, places.get(f.name, 0)))

    def __post_init__(self) -> None:
        state, params = self.__dict__, {}
        for name, domain in self.domains.items():
            given, label = state[name], f"{type(self).__name__}'s {name}"
            if not isinstance(given, Param):
                given = Param(None if given is None else _numbers(given, label))
            _check_domain(given, domain, label)
            params[name] = given
            state[name] = _initial_value(given, domain)
        state["params"] = params

    @property
    def parts(self) -> tuple[Parametrised, ...]:
        return ()

    def with_parts(self, parts: list[Any]) -> Self:
        return self

    def frame(self, name: str) -> tuple[float, float]:
        """The origin and unit by which a parameter that is not positive is optimised."""
        return 0.0, 1.0

    def changed(self, **attributes: Any) -> Self:
        """A copy with other attributes, which are not checked again."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **attributes)
        return copy

    def walk(self) -> Iterator[tuple[Parametrised, str]]:
        """Each parameter, as its owner and its name."""
        for name in self.domains:
            yield self, name
        for part in self.parts:
            yield from part.walk()

    @property
    def values(self) -> Array:
        each = (getattr(owner, name) for owner, name in self.walk())
        return np.concatenate([np.empty(0), *each], axis=None)

    def with_values(self, values: Array) -> Self:
        return self._take(values, 0)[0]

    def _take(self, values: Array, at: int) -> tuple[Self, int]:
        copy = self.changed()
        state = copy.__dict__
        for name in self.domains:
            if isinstance(state[name], float):
                state[name], at = float(values[at]), at + 1
            else:
                state[name], at = values[at : at + len(state[name])], at + len(state[name])
        parts = []
        for part in self.parts:
            part, at = part._take(values, at)
            parts.append(part)
        return copy.with_parts(parts) if parts else copy, at

    def settled(self) -> Self:
        """The same object, as if the user had given its present values."""
        params = {
            name: Fixed(getattr(self, name))
            if isinstance(param, Fixed)
            else Param(np.clip(getattr(self, name), *param.limits), param.prior, param.bounds)
            for name, param in self.params.items()
        }
        return self.changed(params=params).with_parts([part.settled() for part in self.parts])

    def __repr__(self) -> str:
        words = []
        for item in self._fields():
            value, param = getattr(self, item.name, None), self.params.get(item.name)
            if param and (param.prior or param.bounds or isinstance(param, Fixed)):
                words.append(f"{item.name}={param!r}")
            elif param:
                if param.value is not None:
                    words.append(f"{item.name}={np.asarray(param.value).tolist()!r}")
            elif item.init and (value is not None or item.default is MISSING):
                shown = value.tolist() if isinstance(value, np.ndarray) else value
                words.append(f"{item.name}={list(shown) if type(shown) is tuple else shown!r}")
        return f"{type(self).__name__}({', '.join(words)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))


def _check_domain(param: Param, domain: Domain, label: str) -> None:
    if domain.positive and param.limits[1] <= 0:
        raise InputError(f"{label} is positive, so its upper bound must be above 0.")
    if param.limits[0] >= domain.highest:
        raise InputError(f"{label} is at most {domain.highest:g}, so its lower bound must be less.")
    if param.value is None:
        return
    value = np.asarray(param.value)
    if value.ndim and not domain.per_column:
        raise InputError(f"{label} must be one number, not {len(value)}.")
    allowed = np.isfinite(value) & (value <= domain.highest)
    if domain.positive:
        allowed &= value >= 0 if domain.zero_if_fixed and isinstance(param, Fixed) else value > 0
    if not allowed.all():
        rule = "finite and above 0" if domain.positive else "finite"
        rule += f", and at most {domain.highest:g}" if domain.highest < math.inf else ""
        raise InputError(f"{label} must be {rule}, not {value.tolist()}.")


def _initial_value(param: Param, domain: Domain) -> float | Array:
    if param.value is None:
        return float(np.clip(float(domain.positive), *param.limits))
    return np.array(param.value) if isinstance(param.value, tuple) else param.value
