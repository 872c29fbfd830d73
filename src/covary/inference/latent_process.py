"""A GP whose likelihood is not handled exactly."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from covary.inference.process import Process, Rows
from covary.inference.sites import Sites, Targets
from covary.kernels import Constant, Kernel, Sum
from covary.kernels.columns import Scales
from covary.numerics import Array
from covary.parameters import Fixed, Guess, Parametrised
from covary.solvers.base import Observations

_LOG_NOISE_VARIANCE = 2.0


class LatentProcess(Process):
    """The latent functions share `kernel`, except that a second one may have `noise_kernel`."""

    inference: str = "ep"
    noise_kernel: Kernel | None = None
    has_level: bool = False  # whether the first column of the mean's basis is the constant

    @property
    def parts(self) -> tuple[Parametrised, ...]:
        extra = [self.noise_kernel] if self.noise_kernel else []
        return self.kernel, self.likelihood, *extra, self.warps

    def with_parts(self, parts: list[Any]) -> Self:
        extra = parts[2] if self.noise_kernel else None
        return self.changed(
            kernel=parts[0], likelihood=parts[1], noise_kernel=extra, warps=parts[-1]
        )

    def changed(self, **attributes: Any) -> Self:
        copy = super().changed(**attributes)
        copy.__dict__.pop("kernels", None)
        return copy

    @property
    def level_in_kernel(self) -> bool:
        """A flat prior on the level has no posterior if, say, every count is 0."""
        return self.has_level and bool(np.isfinite(self.likelihood.level))

    @cached_property
    def kernels(self) -> list[Kernel]:
        """For each latent function."""
        first = self.kernel
        if self.level_in_kernel:
            assert first.table
            first = Sum.of(first, Constant(Fixed(self.likelihood.level)).bind(first.table))
        return (
            [first, self.noise_kernel] if self.noise_kernel else [first] * self.likelihood.latents
        )

    def basis(self, H: Array, latent: int) -> Array:
        """The columns of the mean's basis that have a flat prior in this latent function."""
        return H[:, :0] if latent and self.noise_kernel else H[:, self.level_in_kernel :]

    def gathered(self, by_kernels: list[Array], by_likelihood: Array, by_warps: Array) -> Array:
        """The gradient for `values`, from those for each distinct one of `kernels` and the rest."""
        first, *others = by_kernels
        own = first[: len(first) - self.level_in_kernel]
        return np.concatenate([own, by_likelihood, *others, by_warps])

    def spread(self, values: Array | float) -> Array:
        """Values for each latent function, from those for the first alone if that is all."""
        values = np.atleast_2d(values)
        out = np.zeros((self.likelihood.latents, values.shape[1]))
        out[: len(values)] = values
        return out

    def targets(self, rows: Rows) -> Targets:
        y = self.warps.target.forward(rows.y)
        return Targets(self.likelihood.on(rows.given), y, self.spread(rows.offset))

    def displacement(self, rows: Rows) -> Array:
        """How far the target's warp moves each row."""
        return self.warps.target.forward(rows.y) - rows.y

    def as_observations(self, X: Array, H: Array, sites: Sites) -> list[Observations]:
        """The sites as a solver sees them. X is on the warped scale."""
        return [
            Observations(X, np.vstack([mean, self.basis(H, k).T]).T.copy("F"), 1 / precision)
            for k, (mean, precision) in enumerate(zip(sites.mean, sites.precision, strict=True))
        ]

    def observations(self, rows: Rows) -> Observations:
        sites = self.targets(rows).first_sites()
        return self.as_observations(self.warps.points(rows.X), rows.H, sites)[0]

    def guesses(self, rows: Rows) -> list[Guess]:
        """For the kernels and the likelihood."""
        targets = self.targets(rows)
        X, centres = self.warps.points(rows.X), targets.first_sites().mean[0]
        variance = targets.likelihood.signal(centres if np.ptp(centres) else centres + rows.offset)
        signal = variance if self.has_level else max(variance, float(np.mean(centres**2)))
        out = [*self.kernel.guesses(Scales(X, centres, signal)), *self.likelihood.guesses(variance)]
        if self.noise_kernel:
            out += self.noise_kernel.guesses(Scales(X, centres, _LOG_NOISE_VARIANCE))
        return out
