"""The posterior given sites, and its evidence's gradient, on any solver with per-row noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary.inference.latent_process import LatentProcess
from covary.inference.process import Rows
from covary.inference.sites import Marginals, Sites
from covary.kernels import Kernel
from covary.kernels.base import Pullback
from covary.kernels.layouts import Band, triangle_bands
from covary.numerics import Array, Indices
from covary.numerics.linalg import add_square, cholesky, invert_triangle, square_triangle
from covary.numerics.threads import parallel_map, parallel_sum
from covary.solvers import Dense, Solver, triangle_loops
from covary.solvers.base import Observations, Posterior
from covary.solvers.dense import DensePosterior, not_covariance

SIDE_BY_SIDE = 250  # rows, from which a latent function, or a θ, is worth a thread
_KEPT_BANDS = 4  # up to 720 rows, the kernel's work arrays are kept for the gradient


def cavity(posterior: Posterior, rows: Indices) -> tuple[Array, Array]:
    """The mean and variance of f at these rows, each without its own site."""
    (mean, variance), noise = posterior.leave_one_out(rows), posterior.data.noise[rows]
    return mean, np.maximum(variance - noise, 1e-15 * noise)


@dataclass(frozen=True)
class SiteSolver:
    """At one θ."""

    process: LatentProcess
    rows: Rows
    solver: Solver

    @staticmethod
    def of(process: LatentProcess, rows: Rows, solver: Solver) -> SiteSolver:
        return (_DenseSiteSolver if type(solver) is Dense else SiteSolver)(process, rows, solver)

    @cached_property
    def X(self) -> Array:
        return self.process.warps.points(self.rows.X)

    def each[Result](self, function: Callable[[int], Result]) -> list[Result]:
        """For each latent function."""
        latents = range(len(self.process.kernels))
        if len(self.rows) >= SIDE_BY_SIDE and self.solver.exact:
            return parallel_map(function, latents)
        return [function(k) for k in latents]

    def condition(self, sites: Sites) -> list[Posterior]:
        data = self.process.as_observations(self.X, self.rows.H, sites)
        return self.each(lambda k: self._condition(k, data[k]))

    def _condition(self, latent: int, data: Observations) -> Posterior:
        return self.solver.condition(self.process.kernels[latent], data)

    @cached_property
    def _prior_variance(self) -> Array:
        return np.maximum(self.process.kernels[0].diagonal(self.X), 1e-300)

    def marginals(self, posteriors: list[Posterior], inference: str) -> Marginals:
        """What this method's rule reads."""

        def read(k: int) -> tuple[Array, Array]:
            posterior, noise = posteriors[k], posteriors[k].data.noise
            if not self.solver.exact:
                return posterior.moments(self.X, posterior.data.Y[:, 1:])
            if inference == "laplace":
                mean = posterior.data.Y[:, 0] - noise * posterior.duals()[:, 0]
                return mean, self._prior_variance
            mean, variance = cavity(posterior, np.arange(len(noise)))
            if inference == "ep":
                return mean, variance
            trust = variance / (variance + noise)
            return mean + trust * (posterior.data.Y[:, 0] - mean), trust * noise

        return Marginals(*map(np.array, zip(*self.each(read), strict=True)))

    def gradient(
        self, posteriors: list[Posterior], inputs: bool, nudge: Array | None = None
    ) -> tuple[list[Array], Array]:
        """For each distinct kernel, and for X. It includes u·(dK α), where u is the change in α
        that a `nudge` of the sites' means makes."""
        kernels = self.process.kernels
        by_kernels, by_X = [], np.zeros_like(self.X if inputs else self.X[:, :0])
        for kernel in {id(kernel): kernel for kernel in kernels}.values():
            sharing = [p for p, own in zip(posteriors, kernels, strict=True) if own is kernel]
            by_kernel, *by_points = self._gradient(kernel, sharing, inputs, nudge)
            by_kernels.append(by_kernel)
            by_X += sum(by_points)
        return by_kernels, by_X

    def _gradient(
        self, kernel: Kernel, posteriors: list[Posterior], inputs: bool, nudge: Array | None
    ) -> tuple[Array, ...]:
        def part(weight: float, data: Observations) -> tuple[Array, ...]:
            by = self.solver.evidence(kernel, data, inputs)[1]
            return tuple(weight * each for each in (by.kernel, by.X) if each is not None)

        jobs = [(1.0, posterior.data) for posterior in posteriors]
        if nudge is not None:
            # The gradient is quadratic in α. These two steps keep the linear term, and cancel
            # the square.
            data, step = posteriors[0].data, 1 / (2 + np.sqrt(2))
            moved = np.zeros_like(data.Y)
            moved[:, 0] = step * nudge
            jobs = [
                (2.0, replace(data, Y=data.Y + moved)),
                (-1.0, replace(data, Y=data.Y - np.sqrt(2) * moved)),
            ]
        return tuple(map(sum, zip(*(part(*job) for job in jobs), strict=True)))  # type: ignore[arg-type]


def dual_change(posterior: Posterior, nudge: Array) -> Array:
    """How α changes when the observations move by this."""
    along_trend = posterior.duals()[:, 1:]
    return posterior.solve(nudge[:, None])[:, 0] - along_trend @ (nudge @ along_trend)


class _Factored(DensePosterior):
    """It keeps L⁻¹ while the sites are being found, since the gradient needs that too."""

    @cached_property
    def inverse(self) -> Array:
        inverse = self.L.copy(order="F")
        invert_triangle(inverse)
        return inverse

    def duals(self) -> Array:
        return self.solved @ self.trend.mixing

    def precision_diagonal(self) -> Array:
        return np.einsum("ij,ij->j", self.inverse, self.inverse)


def lightened(posterior: Posterior) -> Posterior:
    """Without what only the search needed."""
    if isinstance(posterior, _Factored):
        return DensePosterior(posterior.kernel, posterior.data, posterior.L, 0.0)
    return posterior


class _DenseSiteSolver(SiteSolver):
    """The kernel is evaluated once for all the iterations, and pulled back once for all classes."""

    @cached_property
    def _pullbacks(self) -> dict[tuple[int, Band], Pullback]:
        return {}

    @cached_property
    def _matrices(self) -> dict[int, Array]:
        def lower_triangle(kernel: Kernel) -> Array:
            n = len(self.rows)
            K, no_noise, kept = np.zeros((n, n), order="F"), np.zeros(n), self._pullbacks

            def fill(band: Band) -> None:
                values, pullback = kernel.evaluate(self.X, self.X, band)
                if len(triangle_bands(n)) <= _KEPT_BANDS:
                    kept[id(kernel), band] = pullback
                triangle_loops.unpack(values, no_noise, band.start, band.stop, K.T)

            parallel_map(fill, triangle_bands(n))
            return K

        distinct = {id(kernel): kernel for kernel in self.process.kernels}
        return {key: lower_triangle(kernel) for key, kernel in distinct.items()}

    def condition(self, sites: Sites) -> list[Posterior]:
        _ = self._matrices  # before the threads ask for them
        return super().condition(sites)

    def _condition(self, latent: int, data: Observations) -> Posterior:
        kernel = self.process.kernels[latent]
        L = self._matrices[id(kernel)].copy(order="F")
        L.ravel(order="F")[:: len(L) + 1] += data.noise
        if not cholesky(L):
            raise not_covariance(self.process.kernel)
        return _Factored(kernel, data, L, 0.0)

    def _gradient(
        self, kernel: Kernel, posteriors: list[Posterior], inputs: bool, nudge: Array | None
    ) -> tuple[Array, ...]:
        """It uses up the posteriors' inverses."""

        def inverted(posterior: Posterior) -> tuple[Array]:
            assert isinstance(posterior, _Factored)
            inverse = posterior.inverse
            del posterior.__dict__["inverse"]
            square_triangle(inverse)
            return (inverse,)

        X, n = self.X, len(self.rows)
        U = np.vstack([posterior.duals().T for posterior in posteriors]).copy(order="C")
        inverse = parallel_sum(inverted, posteriors)[0]
        if nudge is not None:  # u αᵀ + α uᵀ + α αᵀ = (α + u)(α + u)ᵀ − u uᵀ
            u = dual_change(posteriors[0], nudge)
            U[0] += u
            add_square(inverse, u[:, None])

        def pull_back(band: Band) -> tuple[Array, ...]:
            adjoint = np.empty(band.size)
            triangle_loops.pack_adjoint(U, inverse.T, band.start, band.stop, adjoint, np.empty(n))
            pullback = self._pullbacks.get((id(kernel), band)) or kernel.evaluate(X, X, band)[1]
            if not inputs:
                return (pullback(adjoint, None),)
            by_X = np.zeros_like(X)
            return pullback(adjoint, (by_X, by_X)), by_X

        return parallel_sum(pull_back, triangle_bands(n))
