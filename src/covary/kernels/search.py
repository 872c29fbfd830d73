"""The request that a model find its own kernel."""

from numbers import Integral
from typing import Self

from covary.errors import InputError
from covary.kernels.base import Kernel, Pullback
from covary.kernels.columns import Columns, Scales
from covary.kernels.layouts import Layout
from covary.numerics import Array
from covary.parameters import Guess


class Search(Kernel):
    """Stands for the best of at most this many `candidates`. Its text form is "search"."""

    candidates: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.candidates, Integral) or self.candidates < 1:
            raise InputError(f"candidates must be a whole number above 0, not {self.candidates!r}.")
        self.__dict__["candidates"] = int(self.candidates)

    def bind(self, table: Columns) -> Self:
        return self.changed(table=table)

    def evaluate(self, A: Array, B: Array, layout: Layout) -> tuple[Array, Pullback]:
        raise _not_a_kernel()

    def guesses(self, scales: Scales) -> list[Guess]:
        raise _not_a_kernel()


def _not_a_kernel() -> InputError:
    return InputError(
        "'search' is no covariance yet. Fit GPRegressor(kernel='search'), with no other term, and "
        "use its kernel_."
    )
