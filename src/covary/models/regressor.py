"""Gaussian process regression."""

from typing import TYPE_CHECKING, Any, Self

from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.errors import InputError
from covary.inference.approximation import Approximation
from covary.kernels import Kernel
from covary.likelihoods import Likelihood
from covary.models import describing, outputs, plotting_fit, slopes
from covary.models.base import Labelled, Regressor
from covary.models.gp import GPModel
from covary.models.on_dask import is_dask
from covary.models.outputs import by_outputs
from covary.models.specification import Specification
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.threads import own_threads
from covary.report.summary import Summary
from covary.solvers.prior import prior_normal
from covary.tables.frames import as_fact, as_table
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema
from covary.warps import Warps

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GPRegressor(Regressor, GPModel):
    """Predictions with calibrated error bars, from arrays or data frames in raw units.

    Parameters
    ----------
    kernel
        None to choose one for the data, a kernel from `covary.kernels`, or its text form.
        "search" grows one from trends, cycles and smooth terms.
    mean
        "constant", "zero", "linear", or a function from X to one number a row. The uncertainty
        of a constant or linear mean is in the error bars.
    noise
        None to learn the noise variance, a variance to hold (0 is noise-free), or a `Param`.
    likelihood
        "gaussian"; "student_t" or "laplace" for outliers; "heteroscedastic" for noise that
        changes; "count", "poisson", "negative_binomial", "binomial", "gamma", "beta", "ordinal";
        or an object from `covary.likelihoods`.
    inference
        For a likelihood that is not Gaussian: "auto", "ep", "laplace", "variational" or "mcmc".
    hyperparameters
        "average" over their posterior, its mode ("map"), the greatest evidence ("ml"), or "fixed".
        "mcmc" or a `NUTS` averages over draws from their exact posterior.
    solver
        "auto", a solver's name, or an object from `covary.solvers`.
    warp
        "auto" lets the evidence pick log-like transforms of the target and inputs, when `kernel`
        is None. "log" models the logarithm of the target. None transforms nothing.
    random_state
        The same data and seed give the same fit.

    Examples
    --------
    >>> import numpy as np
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
        likelihood: Likelihood | str = "gaussian",
        inference: str = "auto",
        hyperparameters: Any = "average",
        solver: Any = "auto",
        warp: str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.mean = mean
        self.noise = noise
        self.likelihood = likelihood
        self.inference = inference
        self.hyperparameters = hyperparameters
        self.solver = solver
        self.warp = warp
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        noise: Any = None,
        exposure: Any = None,
        trials: Any = None,
        censored: Any = None,
    ) -> Self:
        """Learn from these rows. Each keyword is one value, or one for each row.

        `noise` gives known variances, which replace the learned one. `exposure` multiplies the
        mean of a count, and `trials` is a binomial's. `censored` is 1, True or "right" where the
        value is at least y, and −1 or "left" where it is at most y.
        """
        facts = {"exposure": exposure, "trials": trials, "censored": censored}
        if is_dask(X, y):
            from covary.models.on_dask import gp

            gp.fit(self, self._specification(), X, y, None, noise=noise, **facts)
            return self
        if outputs.has_several_columns(y):
            return outputs.fit(self, X, y, noise, **facts)
        return self._fit(self._specification(), Labelled.read(X, y, noise, **facts))

    @by_outputs
    def update(
        self,
        X: Any,
        y: Any,
        *,
        noise: Any = None,
        exposure: Any = None,
        trials: Any = None,
        censored: Any = None,
    ) -> Self:
        """Add rows, and keep the hyperparameters and warps. With normal noise it is O(n²) each."""
        check_is_fitted(self)
        facts = {"exposure": exposure, "trials": trials, "censored": censored}
        return self._update(Labelled.read(X, y, noise, **facts))

    @by_outputs
    def predict_dist(
        self,
        X: Any,
        *,
        latent: bool = False,
        noise: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> Distribution:
        """The distribution of a new observation at each row or, if `latent`, of f itself.

        `noise` gives the new observations' variances, in place of `noise_`. `exposure` and
        `trials` are 1 unless given, so the prediction is then of a rate or of a single trial.
        """
        table, filled = self._read_new(X)
        stated = {"noise": noise, "exposure": exposure, "trials": trials}
        facts = {name: as_fact(name, v, table) for name, v in stated.items() if v is not None}
        if latent and facts:
            name = next(iter(facts))
            raise InputError(
                f"A latent prediction has no {name}. Pass {name}= or latent=, not both."
            )
        known = facts.pop("noise", None)
        given = self._fitted.specification.given(facts, known)
        with own_threads:
            return self._fitted.predict(self.schema_, table, filled, known, latent, given=given)

    @by_outputs
    def _predict_mean(self, X: Any) -> Array:
        table, filled = self._read_new(X)
        with own_threads:
            return self._fitted.predict(self.schema_, table, filled, mean_only=True).mean

    @by_outputs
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

    @by_outputs
    def prior_mean(self, X: Any) -> Array:
        """The mean function at these rows, with its fitted coefficients."""
        table, filled = self._read_new(X)
        query, mode = self._fitted.query(self.schema_, table, filled), self._ensemble.mode
        if isinstance(mode.posterior, Approximation):
            return query.offset + mode.posterior.fitted_mean(query.H)
        level = query.offset - query.H @ mode.posterior.trend.residual[1:]
        return mode.process.warps.target.inverse(level)

    @by_outputs
    def weights(self, X: Any) -> Array:
        """How much each training row counts: mean = prior mean + weights @ (y − prior mean)."""
        filled, mode = self._read_new(X)[1], self._ensemble.mode
        if self.inference_ != "exact":
            raise InputError("Only with normal noise is the mean linear in y, and so has weights.")
        size = 3.0 * filled.X.shape[1] * len(self._fitted.rows)
        require_memory(size, "The matrix of weights", "Ask for fewer rows at once.")
        with own_threads:
            points = mode.process.warps.points(filled.X)
            weights = mode.posterior.weights(points, self._fitted.mean.basis(filled.X))
        return self._fitted.share_out(weights)

    @by_outputs
    def slope(self, X: Any, column: str | int | None = None) -> Distribution:
        """The slope of the fitted function along a column, in the target's units for each of
        the column's (a date's is a day). `column` is needed only if there are several."""
        return slopes.slope(self, X, column)

    @by_outputs
    def summary(self) -> Summary:
        """What was fitted and how well it predicts. Print it."""
        return describing.summarise(self)

    @by_outputs
    def plot(self) -> Figure:
        return plotting_fit.plot(self)

    @property
    @by_outputs
    def noise_(self) -> float:
        """The noise variance at the mode, or the median of the known ones."""
        likelihood = self._ensemble.mode.process.likelihood
        if not hasattr(likelihood, "noise"):
            raise AttributeError(f"{likelihood!r} has no noise variance. See likelihood_.")
        learned = likelihood.noise
        return learned if self._fitted.usual_noise is None else self._fitted.usual_noise

    @property
    @by_outputs
    def dual_coef_(self) -> Array:
        """α, such that mean = prior mean + k(x, X) @ α."""
        posterior = self._ensemble.mode.posterior
        return self._fitted.share_out(posterior.duals()[:, 0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
