"""A linear model's features: products of the numbers, then a 0/1 for each level of a category."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from covary.errors import InputError
from covary.numerics import Array
from covary.tables.frames import MOST_COLUMNS
from covary.tables.schema import Input


@dataclass(frozen=True)
class Features:
    """Products are taken about `origin`, since powers of years are collinear to the last digit."""

    inputs: tuple[Input, ...]
    degree: int
    origin: Array | None = None  # of the numbers; None is 0

    def __post_init__(self) -> None:
        if self.width > MOST_COLUMNS:
            widest = max(self.inputs, key=lambda column: len(column.levels))
            way_out = (
                f"Group the {len(widest.levels):,} labels of column {widest.name!r}, or drop it."
                if len(widest.levels) > self.products
                else "Lower degree, choose the terms with features=, or use GPRegressor."
            )
            raise InputError(
                f"degree={self.degree} makes {self.width:,} features of these columns, and "
                f"{MOST_COLUMNS:,} is the most. {way_out}"
            )

    @cached_property
    def numbers(self) -> list[int]:
        return [k for k, column in enumerate(self.inputs) if column.kind in ("number", "date")]

    @cached_property
    def products(self) -> int:
        return math.comb(len(self.numbers) + self.degree, self.degree) - 1

    @cached_property
    def spans(self) -> dict[int, range]:
        """The features of each category."""
        sizes = {k: len(column.levels) for k, column in enumerate(self.inputs) if column.levels}
        edges = itertools.pairwise(itertools.accumulate(sizes.values(), initial=self.products))
        return {k: range(*pair) for k, pair in zip(sizes, edges, strict=True)}

    @cached_property
    def width(self) -> int:
        return self.products + sum(map(len, self.spans.values()))

    @cached_property
    def terms(self) -> dict[tuple[int, ...], int]:
        """The numbers that each product multiplies, and its place."""
        choose, count = itertools.combinations_with_replacement, len(self.numbers)
        terms = (term for order in range(self.degree) for term in choose(range(count), order + 1))
        return {term: place for place, term in enumerate(terms)}

    @property
    def names(self) -> list[str]:
        def power(k: int, exponent: int) -> str:
            return self.inputs[self.numbers[k]].name + f"^{exponent}" * (exponent > 1)

        products = [" ".join(itertools.starmap(power, Counter(t).items())) for t in self.terms]
        return products + [f"{c.name}={level}" for c in self.inputs for level in c.levels]

    def __call__(self, points: Array) -> Array:
        """One feature in each row. A level that the fit never saw has none."""
        if self.degree == 1 and len(self.numbers) == len(points):
            return points
        result = np.zeros((self.width, points.shape[1]))
        numbers = points[self.numbers]
        result[: self.products] = self.multiply(
            numbers if self.origin is None else numbers - self.origin[:, None]
        )
        for k, span in self.spans.items():
            rows = np.flatnonzero(points[k] < len(span))
            result[span.start + points[k, rows].astype(int), rows] = 1
        return result

    def multiply(self, numbers: Array) -> Array:
        """The products, in the order of `terms`."""
        count = len(numbers)
        orders = [numbers]
        for order in range(1, self.degree if count else 0):
            # The products that use no number before the kth are the last ones of their order.
            tails = (math.comb(count - k + order - 1, order) for k in range(count))
            orders.append(
                np.concatenate([numbers[k] * orders[-1][-n:] for k, n in enumerate(tails)])
            )
        return np.concatenate(orders)

    def unseen(self, points: Array, deviations: Array) -> sparse.csr_array:
        """A column for each new level, holding the typical deviation of its category's others."""
        rows, columns, values, width = [], [], [], 0
        for k, span in self.spans.items():
            new = np.flatnonzero(points[k] >= len(span))
            levels = points[k, new].astype(int) - len(span)
            rows += new.tolist()
            columns += (width + levels).tolist()
            values += [np.sqrt(np.mean(deviations[span] ** 2))] * len(new)
            width += levels.max(initial=-1) + 1
        return sparse.csr_array((values, (rows, columns)), shape=(points.shape[1], width))

    def in_terms_of(self, other: Features) -> tuple[sparse.csr_array, Array]:
        """T and t with self(x) = T other(x) + t, by the binomial theorem."""
        zero = np.zeros(len(self.numbers))
        ours, theirs = (zero if f.origin is None else f.origin for f in (self, other))
        shift, entries = theirs - ours, []
        for term, place in self.terms.items():
            powers = Counter(term)
            choices = (range(0 if shift[k] else n, n + 1) for k, n in powers.items())
            for kept in itertools.product(*choices):
                pairs = list(zip(powers.items(), kept, strict=True))
                factor = math.prod(math.comb(n, j) * shift[k] ** (n - j) for (k, n), j in pairs)
                lower = tuple(k for (k, _), j in pairs for _ in range(j))
                entries.append((place, self.terms.get(lower, other.width), factor))
        for k, span in self.spans.items():
            entries += [(*pair, 1.0) for pair in zip(span, other.spans[k], strict=False)]
        rows, columns, values = np.array(entries).reshape(-1, 3).T
        places = rows.astype(int), columns.astype(int)
        T = sparse.csr_array((values, places), shape=(self.width, other.width + 1))
        return T[:, :-1], T[:, -1:].toarray().ravel()
