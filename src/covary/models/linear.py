"""Bayesian linear regression."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution, Mixture
from covary.errors import InputError
from covary.inference.moments import Moments
from covary.models import archive, describing_linear
from covary.models.base import Labelled, Regressor
from covary.models.fitted_linear import FittedLinear, Sample
from covary.models.linear_settings import LinearSettings
from covary.models.on_dask import is_dask
from covary.numerics import Array
from covary.numerics.threads import own_threads
from covary.report.summary import Summary
from covary.tables.features import Features
from covary.tables.frames import as_table, as_variances
from covary.tables.gaps import Imputer
from covary.tables.schema import Input, Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BayesianLinearRegression(Regressor):
    """A linear or polynomial fit with calibrated error bars, from tables in raw units.

    Parameters
    ----------
    degree
        The features are all products of up to this many numeric columns, and a 0/1 for each level
        of a category. There is never a constant among them.
    features
        A function from X to a table of numbers, which then stands in for X.
    noise
        The noise variance, or None to learn it.
    prior_mean
        Of `coef_`, in its units: one number, or one for each feature. None is 0.
    prior_variance
        Of `coef_`, in its units, whatever `standardize` is: one number, one for each feature, or
        a covariance matrix. None learns it.
    fit_intercept
        Whether to add an intercept. Its prior is flat, and its uncertainty is in the error bars.
    standardize
        Whether a learned prior variance is shared by the standardised features, so that units do
        not matter, or by the features as they are.
    hyperparameters
        "average" over the posterior of the learned variances, or take those of greatest
        evidence ("ml").
    random_state
        The default seed of `sample_prior` and `sample_coef`. The fit draws nothing at random.

    Examples
    --------
    >>> year = np.arange(2000, 2020)
    >>> model = BayesianLinearRegression(degree=2).fit(year, 3 * (year - 2010) ** 2)
    >>> model.feature_names_, model.coef_.round(2).tolist()
    (['x0', 'x0^2'], [-12060.0, 3.0])
    """

    def __init__(
        self,
        degree: int = 1,
        *,
        features: Callable[[Any], Any] | None = None,
        noise: float | None = None,
        prior_mean: Any = None,
        prior_variance: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        hyperparameters: str = "average",
        random_state: Any = 0,
    ) -> None:
        self.degree = degree
        self.features = features
        self.noise = noise
        self.prior_mean = prior_mean
        self.prior_variance = prior_variance
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.hyperparameters = hyperparameters
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if is_dask(X, y):
            from covary.models.on_dask import linear

            return self._adopt(*linear.fit(LinearSettings.of(self), X, y))
        settings, labelled = LinearSettings.of(self), Labelled.read(X, y)
        schema, points = Schema.learn(labelled.table, mark_gaps=False)
        return self._absorb(settings, schema, points, labelled, None)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add rows. The posterior is that of one fit on all the rows so far."""
        if not hasattr(self, "_fitted"):
            return self.fit(X, y)
        settings, before = LinearSettings.of(self), self._fitted.settings
        if any(getattr(settings, s) != getattr(before, s) for s in ("degree", "intercept")) or (
            bool(settings.features) != bool(before.features)
        ):
            raise InputError(
                "degree, features and fit_intercept cannot change between batches. "
                "Call fit to start again."
            )
        labelled = Labelled.read(X, y)
        points, schema = self.schema_.read(labelled.table, type(self).__name__)
        return self._absorb(settings, schema, points, labelled, self._fitted)

    @own_threads
    def _absorb(
        self,
        settings: LinearSettings,
        schema: Schema,
        points: Array,
        rows: Labelled,
        earlier: FittedLinear | None,
    ) -> Self:
        fitted, imputer = FittedLinear.fit(settings, schema, rows.table, points, rows.y, earlier)
        target, dropped = (self.target_name_, self.n_dropped_) if earlier else (rows.target, 0)
        return self._adopt(fitted, schema, imputer, target, dropped + rows.dropped)

    @own_threads
    def _adopt(
        self, fitted: FittedLinear, schema: Schema, imputer: Imputer, target: str, dropped: int
    ) -> Self:
        fitted.posterior.weights  # noqa: B018  (a prior that does not fit must fail here)
        self._remember(schema, imputer, target, dropped)
        self._fitted: FittedLinear = fitted
        return self

    def predict_dist(self, X: Any, *, latent: bool = False, noise: Any = None) -> Distribution:
        """The distribution of a new observation at each row or, if `latent`, of f itself.

        `noise` gives the new observations' variances, in place of `noise_`.
        """
        table, filled = self._read_new(X)
        if latent and noise is not None:
            raise InputError("A latent prediction has no noise. Pass noise= or latent=, not both.")
        noise = 0.0 if latent else noise
        known = None if noise is None else as_variances(noise, table)
        inputs = self._fitted.inputs(self.schema_, table, filled)
        with own_threads:
            return Mixture.of(self._fitted.predict(inputs, filled, known))

    def _predict_mean(self, X: Any) -> Array:
        table, filled = self._read_new(X)
        return self._fitted.mean(self._fitted.inputs(self.schema_, table, filled))

    def loo(self) -> Distribution:
        """Each row's prediction from all the others. Past 1,000 rows, for a sample of them."""
        return self._checked_fit.leave_one_out(self.imputer_)

    def sample_prior(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Array:
        """Joint draws of f before it sees data, of shape (n_samples, rows).

        Until the model is fitted, a prior variance that is to be learned counts as 1.
        """
        if hasattr(self, "_fitted"):
            (table, filled), schema = self._read_new(X), self.schema_
            fitted, strength = self._fitted, self._fitted.strength
        else:
            schema, points = Schema.learn(table := as_table(X), mark_gaps=False)
            y, strength = np.zeros(len(table)), 1.0
            fitted, imputer = FittedLinear.fit(LinearSettings.of(self), schema, table, points, y)
            filled = imputer.fill(points)
        prior = fitted.prior_of_f(fitted.inputs(schema, table, filled), strength)
        return self._draw(prior, n_samples, random_state)

    def coef_dist(self, *, prior: bool = False) -> Distribution:
        """The posterior of the coefficients, or their prior, with intervals and joint draws."""
        fitted = self._checked_fit
        return fitted.coefficient_prior() if prior else fitted.coefficient_posterior()

    def sample_coef(
        self, n_samples: int = 1, random_state: Any = None, *, prior: bool = False
    ) -> Array:
        """Draws of the coefficients, of shape (n_samples, features)."""
        return self._draw(self.coef_dist(prior=prior), n_samples, random_state)

    def _draw(self, distribution: Distribution, n_samples: int, seed: Any) -> Array:
        return distribution.sample(n_samples, self.random_state if seed is None else seed)

    def summary(self) -> Summary:
        """What was fitted and how well it predicts. Print it."""
        return describing_linear.summarise(self)

    def plot(self) -> Figure:
        return describing_linear.plot(self)

    @property
    def _checked_fit(self) -> FittedLinear:
        if not hasattr(self, "_fitted"):
            check_is_fitted(self)
        return self._fitted

    @property
    def feature_names_(self) -> list[str]:
        """What each coefficient multiplies."""
        return self._checked_fit.features.names

    @property
    def coef_(self) -> Array:
        return self._checked_fit.coefficients.copy()

    @property
    def coef_cov_(self) -> Array:
        return self.coef_dist().cov

    @property
    def intercept_(self) -> float:
        return self._checked_fit.intercept

    @property
    def noise_(self) -> float:
        """The noise variance that was given, or that of greatest evidence."""
        return self._checked_fit.posterior.mode[0].item()

    @property
    def prior_variance_(self) -> float | Array:
        """The same for the prior variance of `coef_`, in a form that `prior_variance` takes."""
        return self._checked_fit.prior_variance

    @property
    def log_marginal_likelihood_value_(self) -> float:
        """The log evidence at `noise_` and `prior_variance_`."""
        return float(self._checked_fit.posterior.log_evidence)

    @property
    def n_samples_seen_(self) -> int:
        return self._checked_fit.moments.count

    def _state(self) -> archive.Document:
        fitted = self._fitted
        own = [column.name for column in fitted.features.inputs] if self.features else None
        return {
            "own": own,
            "origin": fitted.features.origin,
            "moments": vars(fitted.moments),
            "sample": vars(fitted.sample),
            "with_gaps": fitted.with_gaps,
        }

    @own_threads
    def _restore(self, state: archive.Document) -> None:
        settings, own = LinearSettings.of(self), state["own"]
        inputs = tuple(Input(name, "number") for name in own) if own else self.schema_.inputs
        features = Features(inputs, settings.degree, state["origin"])
        moments, sample = Moments(**state["moments"]), Sample(**state["sample"])
        self._fitted = FittedLinear(settings, features, moments, sample, int(state["with_gaps"]))
        self._fitted.posterior.weights  # noqa: B018  (a damaged file must fail here)
