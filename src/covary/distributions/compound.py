"""An observation that comes from a likelihood, whose latent values are normal."""

from itertools import product

import numpy as np
from scipy.special import ndtri

from covary.distributions.base import Distribution
from covary.distributions.empirical import Empirical
from covary.distributions.inversion import invert
from covary.distributions.normal import Normal
from covary.distributions.warped import NODES, mehler
from covary.errors import InputError
from covary.likelihoods import Likelihood
from covary.likelihoods.gaussian import Additive
from covary.likelihoods.labels import Labels
from covary.numerics import Array


class Compound(Distribution):
    """The latent functions are independent of each other."""

    def __init__(self, latents: list[Normal], likelihood: Likelihood) -> None:
        self.latents, self.likelihood, self.whole = latents, likelihood, likelihood.whole
        self._means = np.array([latent.mean for latent in latents])
        self._variances = np.maximum([latent.var for latent in latents], 1e-16 * likelihood.units)
        self.mean, self.var = self._moments()

    @staticmethod
    def of(latents: list[Normal], likelihood: Likelihood) -> Compound:
        return (Classes if isinstance(likelihood, Labels) else Compound)(latents, likelihood)

    def _moments(self) -> Array:
        return np.array(self._ask("moments"))

    def _ask(self, method: str, *y: Array) -> list[Array]:
        rows = len(y[0]) if y else self._means.shape[1]
        both = [np.broadcast_to(a, (len(a), rows)) for a in (self._means, self._variances)]
        with np.errstate(all="ignore"):
            return self.likelihood.by_blocks(
                method, *y, *(a[0] if len(a) == 1 else a for a in both)
            )

    @property
    def cov(self) -> Array:
        first = self.latents[0]
        if isinstance(self.likelihood, Additive):
            covariance = first.cov
        else:
            responses = self.likelihood.response(first.mean + first.std * NODES[:, None])
            covariance = mehler(first, responses.T)
        np.fill_diagonal(covariance, self.var)
        return covariance

    def _cdf(self, y: Array) -> Array:
        return np.clip(self._ask("cdf", np.clip(y, -1e100, 1e100))[0], 0, 1)

    def _log_prob(self, y: Array) -> Array:
        return self._ask("log_predictive", y)[0]

    def _bracket(self, q: Array) -> Array:
        """y is beyond these ends only if f is far out, or y is far out given f."""

        def given(chance: Array) -> Array:
            moves = np.sqrt(self._variances) * ndtri(chance)
            turns = product([1], *[(1, -1)] * (len(moves) - 1))
            corners = (self._means + moves * np.array(signs)[:, None] for signs in turns)
            with np.errstate(all="ignore"):
                ask = self.likelihood.quantile_given
                return np.array([ask(chance, f[0] if len(f) == 1 else f) for f in corners])

        return np.array([given(q / 4).min(axis=0), given(1 - (1 - q) / 4).max(axis=0)])

    def _quantile(self, q: Array) -> Array:
        return invert(self, q, *self._bracket(q))

    def _sample(self, count: int, rng: np.random.Generator) -> Array:
        draws = [latent._sample(count, rng) for latent in self.latents]
        return self.likelihood.sample(draws[0] if len(draws) == 1 else np.stack(draws, 1), rng)

    def _linear(self, A: Array) -> Distribution:
        return Empirical.of_linear(self, A)


class Classes(Compound):
    """`probabilities` has a row for each prediction, and a column for each of the `codes`."""

    likelihood: Labels

    def _moments(self) -> Array:
        self.probabilities, self.codes = self._ask("probabilities")[0].T, self.likelihood.codes
        mean = self.probabilities @ self.codes
        return np.array(
            [mean, (self.probabilities * (self.codes - mean[:, None]) ** 2).sum(axis=1)]
        )

    @property
    def cov(self) -> Array:
        if len(self.latents) > 1:
            raise InputError("Classes without an order have no covariance. Use sample.")
        return super().cov

    def _cdf(self, y: Array) -> Array:
        return np.minimum((self.probabilities * (self.codes <= y[:, None])).sum(axis=1), 1)

    def _log_prob(self, y: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log((self.probabilities * (self.codes == y[:, None])).sum(axis=1))

    def _quantile(self, q: Array) -> Array:
        return self.codes[(self.probabilities.cumsum(axis=1)[:, :-1] < q[:, None]).sum(axis=1)]

    def _bracket(self, q: Array) -> Array:
        return Distribution._bracket(self, q)
