"""Gaussian process regression."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.errors import InputError, warn
from covary.inference.ensemble import Ensemble
from covary.kernels import Kernel
from covary.models import archive, describing, stored_gp
from covary.models.base import Labelled, Regressor
from covary.models.fitted_gp import FittedGP
from covary.models.specification import Specification
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.report.summary import Summary
from covary.solvers.prior import prior_normal
from covary.tables.frames import as_table, as_variances
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema
from covary.warps import Warps

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GPRegressor(Regressor):
    """Predictions with calibrated error bars, from arrays or data frames in raw units.

    Parameters
    ----------
    kernel
        None to choose one for the data, a kernel from `covary.kernels`, or its text form.
    mean
        "constant", "zero", "linear", or a function from X to one number a row. The uncertainty
        of a constant or linear mean is in the error bars.
    noise
        None to learn the noise variance, a variance to hold (0 is noise-free), or a `Param`.
    likelihood
        "gaussian".
    hyperparameters
        "average" over their posterior, its mode ("map"), the greatest evidence ("ml"), or "fixed".
    solver
        "auto", a solver's name, or an object from `covary.solvers`.
    warp
        "auto" lets the evidence pick log-like transforms of the target and inputs, when `kernel`
        is None. "log" models the logarithm of the target. None transforms nothing.
    random_state
        The same data and seed give the same fit.

    Examples
    --------
    >>> x = np.linspace(0, 6, 30)
    >>> model = GPRegressor().fit(x, 1e4 * np.sin(x))
    >>> model.predict([0.5]).round(-1)
    array([4790.])
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        *,
        mean: Any = "constant",
        noise: Any = None,
        likelihood: str = "gaussian",
        hyperparameters: str = "average",
        solver: Any = "auto",
        warp: str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.mean = mean
        self.noise = noise
        self.likelihood = likelihood
        self.hyperparameters = hyperparameters
        self.solver = solver
        self.warp = warp
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, noise: Any = None) -> Self:
        """Learn from these rows. `noise` gives known variances, which replace the learned one."""
        specification, rng = Specification.of(self), generator(self.random_state)
        labelled = Labelled.read(X, y, noise)
        schema, points = Schema.learn(labelled.table, mark_gaps=specification.is_automatic)
        with own_threads:
            imputer = Imputer.learn(points, schema.numeric)
            fitted = FittedGP.fit(specification, schema, labelled, imputer.fill(points), rng)
        self._remember(schema, imputer, labelled.target, labelled.dropped)
        return self._adopt(fitted)

    def update(self, X: Any, y: Any, *, noise: Any = None) -> Self:
        """Add rows, in O(n²) each, and keep the hyperparameters and warps."""
        check_is_fitted(self)
        labelled = Labelled.read(X, y, noise)
        points, schema = self.schema_.read(labelled.table, type(self).__name__)
        with own_threads:
            fitted = self._fitted.extended(schema, labelled, self.imputer_.fill(points))
        self.schema_, self.n_dropped_ = schema, self.n_dropped_ + labelled.dropped
        return self._adopt(fitted)

    def _adopt(self, fitted: FittedGP) -> Self:
        self._fitted = fitted
        if self.jitter_:
            warn(
                f"The covariance matrix was singular, so {self.jitter_:.2g} was added to the noise "
                "variance. Learn the noise, or use a rougher kernel, to avoid that."
            )
        return self

    def predict_dist(self, X: Any, *, latent: bool = False, noise: Any = None) -> Distribution:
        """The distribution of a new observation at each row or, if `latent`, of f itself.

        `noise` gives the new observations' variances, in place of `noise_`.
        """
        table, filled = self._read_new(X)
        if latent and noise is not None:
            raise InputError("A latent prediction has no noise. Pass noise= or latent=, not both.")
        known = None if noise is None else as_variances(noise, table)
        with own_threads:
            return self._fitted.predict(self.schema_, table, filled, known, latent)

    def _predict_mean(self, X: Any) -> Array:
        table, filled = self._read_new(X)
        with own_threads:
            return self._fitted.predict(self.schema_, table, filled, mean_only=True).mean

    def loo(self) -> Distribution:
        """Each training row's prediction from all the others, at the same hyperparameters."""
        ensemble = self._ensemble
        with own_threads:
            return ensemble.leave_one_out(self._fitted.original)

    def sample_prior(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Array:
        """Joint draws of f before it sees data, of shape (n_samples, rows).

        A fitted model uses its fitted kernel, mean and warps. The seed defaults to the model's.
        """
        if hasattr(self, "_fitted"):
            points, warps = self._read_new(X)[1].X, self.warp_ or Warps()
            kernel, mean = self.kernel_, warps.target.forward(self.prior_mean(X))
        else:
            specification, table = Specification.of(self), as_table(X)
            schema, points = Schema.learn(table, mark_gaps=False)
            points = Imputer.learn(points, schema.numeric).fill(points).X
            kernel, warps = (
                specification.starting_kernel.bind(schema.columns),
                Warps(specification.given_warp),
            )
            mean = specification.known_mean(table)
        prior = prior_normal(kernel, warps.points(points), mean)
        seed = self.random_state if random_state is None else random_state
        return warps.target.inverse(prior.sample(n_samples, seed))

    def prior_mean(self, X: Any) -> Array:
        """The mean function at these rows, with its fitted coefficients."""
        table, filled = self._read_new(X)
        query, mode = self._fitted.query(self.schema_, table, filled), self._ensemble.mode
        level = query.offset - query.H @ mode.posterior.trend.residual[1:]
        return mode.process.warps.target.inverse(level)

    def weights(self, X: Any) -> Array:
        """How much each training row counts: mean = prior mean + weights @ (y − prior mean)."""
        filled, mode = self._read_new(X)[1], self._ensemble.mode
        size = 3.0 * filled.X.shape[1] * len(self._fitted.rows)
        require_memory(size, "The matrix of weights", "Ask for fewer rows at once.")
        with own_threads:
            points = mode.process.warps.points(filled.X)
            weights = mode.posterior.weights(points, self._fitted.mean.basis(filled.X))
        return self._fitted.share_out(weights)

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False) -> Any:
        """The log evidence at `theta`, by default `theta_`, and if asked its gradient."""
        ensemble = self._ensemble
        theta = ensemble.mode.theta if theta is None else np.array(theta, dtype=float, ndmin=1)
        if theta.shape != ensemble.mode.theta.shape or not np.isfinite(theta).all():
            raise InputError(f"theta must hold a finite number for each of {self.theta_names_}.")
        with own_threads:
            evidence = ensemble.evidence
            return evidence.with_gradient(theta) if eval_gradient else evidence.value(theta)

    def summary(self) -> Summary:
        """What was fitted and how well it predicts. Print it."""
        return describing.summarise(self)

    def plot(self) -> "Figure":
        return describing.plot(self)

    @property
    def _ensemble(self) -> Ensemble:
        if not hasattr(self, "_fitted"):
            check_is_fitted(self)
        return self._fitted.ensemble

    @property
    def kernel_(self) -> Kernel:
        """The kernel at the mode, on the warped scale if there is one."""
        return self._ensemble.mode.process.kernel.settled()

    @property
    def noise_(self) -> float:
        """The noise variance at the mode, or the median of the known ones."""
        learned = self._ensemble.mode.process.likelihood.noise
        return learned if self._fitted.usual_noise is None else self._fitted.usual_noise

    @property
    def warp_(self) -> Warps | None:
        return self._ensemble.mode.process.warps.settled() or None

    @property
    def theta_(self) -> Array:
        """The parameters that are not held, at the mode: the logarithms of the positive ones."""
        return self._ensemble.mode.theta.copy()

    @property
    def theta_names_(self) -> list[str]:
        return list(self._ensemble.evidence.space.names())

    @property
    def solver_(self) -> str:
        return self._ensemble.evidence.solver.name

    @property
    def jitter_(self) -> float:
        """What had to be added to the noise variance for the matrix to factor. Usually 0."""
        return self._ensemble.mode.posterior.jitter

    @property
    def dual_coef_(self) -> Array:
        """α, such that mean = prior mean + k(x, X) @ α."""
        posterior = self._ensemble.mode.posterior
        return self._fitted.share_out(posterior.duals()[:, 0])

    @property
    def log_marginal_likelihood_value_(self) -> float:
        mode = self._ensemble.mode
        return self._ensemble.evidence.value(mode.theta, mode.posterior)

    def _state(self) -> archive.Document:
        return stored_gp.describe(self._fitted)

    def _restore(self, state: archive.Document) -> None:
        with own_threads:
            self._fitted = stored_gp.restore(state, Specification.of(self), self.schema_)
