"""What `covary suggest` may try: the ranges typed, and otherwise those of the past runs."""

from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from covary.decide.dimensions import Choice, Dimension, Real
from covary.errors import InputError
from covary.numerics import Array
from covary.tables.names import find_columns
from covary.tables.reading import Cells

_MOST_STEPS = 1e6  # numbers with finer digits than this were not typed, so have no step
_ROUNDED = 0.015  # of a total, by which shares may miss it


def typed(texts: list[str], cells: Cells) -> dict[str, str]:
    """Each --range, by its column."""
    pairs = [text.rpartition("=") for text in texts]
    for text, (name, _, rule) in zip(texts, pairs, strict=True):
        if not name or not rule:
            raise InputError(f"--range {text} must read like temperature=20:80 or solvent=a,b.")
    names = find_columns([name for name, _, _ in pairs], cells.names, cells.source)
    return {name: rule for name, (_, _, rule) in zip(names, pairs, strict=True)}


def dimension(column: pd.Series, rule: str | None) -> Dimension:
    """For labels it holds the past ones too, which the model needs. See `barred`."""
    if column.dtype.kind != "f":
        return Choice(tuple(dict.fromkeys([*column, *_labels(rule)])), ordered=False)
    seen = column.to_numpy()
    if rule is None:
        low, high = float(seen.min()), float(seen.max())
        if low == high:
            return Choice((low,))
        return Real(low, high, _by_ratios(seen), _step(seen, [], high - low))
    words = [word.strip() for word in rule.split(":" if ":" in rule else ",")]
    log = words[-1].lower() == "log"
    try:
        numbers = [Decimal(word) for word in words[: len(words) - log]]
        if not all(number.is_finite() for number in numbers):
            raise InvalidOperation
        if ":" not in rule and not log:
            return Choice(tuple(map(float, numbers)))
        low, high, *step = map(float, numbers)
        if step or log:
            return Real(low, high, log, *step)
        return Real(low, high, step=_step(seen, numbers, high - low))
    except InputError as error:
        raise InputError(f"--range {column.name}={rule}: {error}") from None
    except InvalidOperation, TypeError, ValueError:
        raise InputError(
            f"--range {column.name}={rule} must read like 20:80, 20:80:5, 0.001:1:log or 10,20,50."
        ) from None


def _by_ratios(seen: Array) -> bool:
    """Whether the runs crowd at the low end. A search that has moved on to high values still has
    its first runs there, where even steps would have put one in fifty."""
    low, high, distinct = seen.min(), seen.max(), np.unique(seen)
    crowded = np.count_nonzero(distinct < high / 50) >= max(3, len(distinct) / 10)
    return bool(high >= 100 * low > 0 and (crowded or np.median(seen) < low + 0.1 * (high - low)))


def _labels(rule: str | None) -> list[str]:
    return [word.strip() for word in (rule or "").split(",") if word.strip()]


def barred(column: pd.Series, rule: str | None) -> list[str]:
    """Constraints against the past labels that a --range leaves out."""
    if rule is None or column.dtype.kind == "f" or set(column) <= set(_labels(rule)):
        return []
    return [f"`{column.name}` in {_labels(rule)!r}"]


def _step(seen: Array, ends: list[Decimal], width: float) -> float | None:
    """The last decimal place in use, so that suggestions are no finer than the runs were."""
    digits = [Decimal(f"{x:.12g}").normalize() for x in np.unique(seen)] + ends
    step = float(Decimal(10) ** min(0, *(int(x.as_tuple().exponent) for x in digits)))
    return step if width < _MOST_STEPS * step else None


def mixture(settings: pd.DataFrame) -> tuple[list[str], float] | None:
    """Columns that add up to the same total in every run, and that total."""
    numeric = settings.select_dtypes("float").drop_duplicates()
    numeric = numeric.loc[:, numeric.nunique() > 1]
    if not 2 <= numeric.shape[1] < len(numeric) - 1:
        return None
    centred = numeric - numeric.mean()
    for weights in np.linalg.svd(centred / centred.std(), full_matrices=False)[2][::-1]:
        parts = numeric.loc[:, np.abs(weights) > 0.03]
        totals = parts.sum(axis=1)
        if np.ptp(totals) <= 2 * _ROUNDED * min(
            abs(totals.mean()), 3 * np.ptp(parts, axis=0).min()
        ):
            return list(parts.columns), float(f"{totals.median():.10g}")
    return None


def describe(dimension: Dimension) -> str:
    if isinstance(dimension, Choice):
        return ", ".join(f"{x:.10g}" if dimension.ordered else x for x in dimension.options)
    steps = f" in steps of {dimension.step:g}" if dimension.step else ""
    return f"{dimension.low:.10g} to {dimension.high:.10g}{steps}{', by ratios' * dimension.log}"
