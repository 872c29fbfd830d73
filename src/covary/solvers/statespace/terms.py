"""A kernel as a sum of terms, each a Markov process times features."""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from covary.kernels import (
    CentredPeriodic,
    Constant,
    DampedOscillator,
    Kernel,
    Linear,
    Matern,
    Periodic,
    Product,
    Sum,
)
from covary.numerics import Array
from covary.solvers.base import NotCovariance
from covary.solvers.statespace.features import (
    MOST_HARMONICS,
    CentredHarmonics,
    Features,
    Harmonics,
    Line,
)
from covary.solvers.statespace.processes import MaternProcess, OscillatorProcess, Process

_PROCESSES: dict[type, type[Process]] = {Matern: MaternProcess, DampedOscillator: OscillatorProcess}
FEATURES: dict[type, type[Features]] = {
    Periodic: Harmonics,
    CentredPeriodic: CentredHarmonics,
    Linear: Line,
}
_MOST_STATES = 1024

Factor = tuple[Any, int]  # a kernel with no parts, and where its values start among the whole's


class Term:
    def __init__(self, factors: list[Factor], tolerance: float) -> None:
        self.factors = factors
        kernels = [kernel for kernel, _ in factors]
        moving = [k for k in kernels if type(k) in _PROCESSES]
        shaping = [k for k in kernels if type(k) in FEATURES]
        if len(moving) > 1 or len(shaping) > 1:
            raise _refusal(
                Product.of(*kernels),
                "a product may have one Matern or DampedOscillator, and one Periodic or Linear",
            )
        self.variance = prod(kernel.variance for kernel in kernels)
        first, second = next(iter(moving), None), next(iter(shaping), None)
        self.process = _PROCESSES.get(type(first), Process)(first, self.variance)
        self.features = FEATURES.get(type(second), Features)(second, tolerance)
        if second and self.features.count > 2 * MOST_HARMONICS + 1:
            reason = f"a lengthscale this short needs over {MOST_HARMONICS} harmonics"
            raise _refusal(second.settled(), reason)
        self.size = self.process.size * max(self.features.count, 1)

    def add_gradient(
        self,
        by_scale: float,
        by_process: dict[str, float],
        by_features: dict[str, float],
        out: Array,
    ) -> None:
        """Add to the whole kernel's gradient. `by_scale` is for the log of the term's variance."""
        for kernel, start in self.factors:
            by_name = by_process if type(kernel) in _PROCESSES else by_features
            for at, name in enumerate(kernel.domains, start):
                out[at] += by_scale / kernel.variance if name == "variance" else by_name[name]


class Refusal(NotCovariance):
    """A fit also steps back from this, as when a periodic term would need too many harmonics."""


def _refusal(kernel: Kernel, reason: str) -> Refusal:
    return Refusal(
        f"The state-space solver cannot take {kernel!r}: {reason}. "
        "Use solver='dense', or 'vecchia' for many rows."
    )


def expand(kernel: Kernel, tolerance: float) -> tuple[list[Term], int]:
    """The terms, and the position of the column that they act on."""
    products = _products(kernel, 0)
    varying = [k for factors in products for k, _ in factors if type(k) is not Constant]
    columns = {int(k.inputs[0]) for k in varying if k.table}
    if len(columns) > 1:
        raise _refusal(kernel, "its terms must all act on the same column")
    terms = [Term(factors, tolerance) for factors in products]
    if (states := sum(term.size for term in terms)) > _MOST_STATES:
        raise _refusal(kernel, f"it needs {states:,} states, and {_MOST_STATES:,} is the most")
    return terms, max(columns, default=0)


def _products(kernel: Any, start: int) -> list[list[Factor]]:
    """The kernel with its brackets multiplied out."""
    if not isinstance(kernel, Sum | Product):
        _check(kernel)
        return [[(kernel, start)]]
    parts = []
    for part in kernel.kernels:
        parts.append(_products(part, start))
        start += sum(np.size(getattr(owner, name)) for owner, name in part.walk())
    if isinstance(kernel, Sum):
        return [factors for part in parts for factors in part]
    if prod(map(len, parts)) > _MOST_STATES:
        raise _refusal(kernel, f"it multiplies out to more than {_MOST_STATES:,} terms")
    return [[factor for factors in choice for factor in factors] for choice in product(*parts)]


def _check(kernel: Any) -> None:
    if type(kernel) is Constant:
        return
    markov = getattr(kernel, "nu", 0.5) in (0.5, 1.5, 2.5)
    if type(kernel) not in _PROCESSES | FEATURES or not markov:
        raise _refusal(
            kernel,
            "it takes Matern (nu 0.5, 1.5 or 2.5), DampedOscillator, Periodic, Linear and Constant",
        )
    several = any(np.size(getattr(kernel, name)) > 1 for name in kernel.domains)
    if several or (kernel.table and (len(kernel.inputs) != 1 or kernel.categorical[0])):
        raise _refusal(kernel, "it must act on one column of numbers or dates")
