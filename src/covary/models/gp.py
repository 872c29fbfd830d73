"""What the GP regressor and classifier share: the fit, and all that describes it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.errors import InputError, warn
from covary.inference import nuts
from covary.inference.ensemble import Ensemble
from covary.kernels import Kernel
from covary.likelihoods import Likelihood
from covary.models import archive, outputs, stored_gp, structure
from covary.models.base import Labelled, Supervised
from covary.models.fitted_gp import FittedGP
from covary.models.outputs import by_outputs
from covary.models.specification import Specification
from covary.numerics import Array
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema
from covary.warps import Warps


class GPModel(Supervised):
    random_state: Any

    def _specification(self) -> Specification:
        return Specification.of(self)

    def _fit(self, specification: Specification, labelled: Labelled) -> Self:
        rng = generator(self.random_state)
        schema, points = Schema.learn(labelled.table, mark_gaps=specification.is_automatic)
        with own_threads:
            imputer = Imputer.learn(points, schema.numeric)
            fitted = FittedGP.fit(specification, schema, labelled, imputer.fill(points), rng)
        self._remember(schema, imputer, labelled.target, labelled.dropped)
        return self._adopt(fitted)

    def _update(self, labelled: Labelled) -> Self:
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

    @by_outputs
    def loo(self) -> Distribution:
        """Each training row's prediction from all the others, at the same hyperparameters."""
        ensemble = self._ensemble
        with own_threads:
            return ensemble.leave_one_out(self._fitted.original)

    @by_outputs
    def describe(self) -> list[str]:
        """The fitted kernel in plain sentences: one for each term, the largest first."""
        return structure.describe(self)

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False) -> Any:
        """The log evidence at `theta`, by default `theta_`, and if asked its gradient."""
        ensemble = self._ensemble
        if self.inference_ == "mode":
            raise InputError("The hinge loss has no evidence. Use likelihood='probit'.")
        theta = ensemble.mode.theta if theta is None else np.array(theta, dtype=float, ndmin=1)
        if theta.shape != ensemble.mode.theta.shape or not np.isfinite(theta).all():
            raise InputError(f"theta must hold a finite number for each of {self.theta_names_}.")
        with own_threads:
            evidence = ensemble.evidence.precise()
            return evidence.with_gradient(theta) if eval_gradient else evidence.value(theta)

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
    def draws_(self) -> pd.DataFrame:
        """Every draw of `hyperparameters="mcmc"`, by chain and draw, in the units of `kernel_`."""
        space, chains = self._ensemble.evidence.space, self._fitted.chains
        if not chains:
            raise AttributeError("There are no draws. Fit with hyperparameters='mcmc'.")
        index = pd.MultiIndex.from_product(
            map(range, chains.diverging.shape), names=["chain", "draw"]
        )
        values = [space.natural(theta) for theta in chains.theta.reshape(len(index), -1)]
        return pd.DataFrame(np.array(values), index, self.theta_names_)

    def to_arviz(self) -> Any:
        """`draws_`, and which of them diverged, as the DataTree that ArviZ takes."""
        draws, chains = self.draws_, self._fitted.chains
        assert chains
        posterior = {name: draws[name].to_numpy().reshape(chains.diverging.shape) for name in draws}
        return nuts.libraries()[0].from_dict(
            {"posterior": posterior, "sample_stats": {"diverging": chains.diverging}}
        )

    @property
    def solver_(self) -> str:
        return self._ensemble.evidence.solver.name

    @property
    def jitter_(self) -> float:
        """What had to be added to the noise variance for the matrix to factor. Usually 0."""
        return self._ensemble.mode.posterior.jitter

    @property
    def log_marginal_likelihood_value_(self) -> float:
        mode = self._ensemble.mode
        return self._ensemble.evidence.value(mode.theta, mode.posterior)

    @property
    def likelihood_(self) -> Likelihood:
        """The likelihood, with its parameters at the mode."""
        return self._ensemble.mode.process.likelihood.settled()

    @property
    def inference_(self) -> str:
        """The method that found the posterior of f."""
        method = getattr(self._ensemble.mode.process, "inference", "exact")
        return "mcmc" if self._fitted.specification.inference == "mcmc" else method

    def _document(self) -> archive.Document:
        document = super()._document()
        document["model"] = next(c.__name__ for c in type(self).__mro__ if GPModel in c.__bases__)
        if isinstance(likelihood := self._settings_of_fit["likelihood"], Likelihood):
            document["settings"]["likelihood"] = repr(likelihood)
        return document

    @by_outputs
    def _state(self) -> archive.Document:
        chains = self._fitted.chains
        state = stored_gp.describe(self._fitted) | {"chains": chains and vars(chains)}
        if type(self._fitted) is not FittedGP:
            from covary.models.on_dask import stored

            state["partitioned"] = stored.describe(self._fitted)  # type: ignore[arg-type]
        return state

    def _restore(self, state: archive.Document) -> None:
        with own_threads:
            if "outputs" in state:
                self._fitted = outputs.restore(state, self)
                return
            if "partitioned" in state:
                from covary.models.on_dask import stored

                self._fitted = stored.restore(
                    state, self._specification(), self.schema_, self.imputer_
                )
                return
            fitted = stored_gp.restore(state, self._specification(), self.schema_)
        self._fitted = replace(fitted, chains=state["chains"] and nuts.Chains(**state["chains"]))
