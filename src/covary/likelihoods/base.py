"""The likelihood contract. All but `observation` has a default, by quadrature or differences.

Rows lie along the last axis of every array. With several latent values a row, those lie along
the axis before it.
"""

from dataclasses import field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from covary.likelihoods import quadrature
from covary.numerics import Array, Mask
from covary.numerics.threads import blocks, parallel_map
from covary.parameters import Guess, Parametrised

CATALOGUE: dict[str, type[Likelihood]] = {}

_ROWS_A_BLOCK = 2048
_OFFSETS = np.arange(-3.0, 4.0)[:, None]
# The value and three derivatives at 0 of the polynomial through those seven points.
_STENCILS = np.linalg.inv(_OFFSETS ** np.arange(7))[:4] * np.array([[1], [1], [2], [6]])


class Local(NamedTuple):
    """A function of each row's latent mean, with its first and second derivatives."""

    value: Array
    first: Array
    second: Array


class Frozen:
    """What `family(*arguments)` is to `scipy.stats`, which takes a millisecond to make one."""

    def __init__(self, family: Any, *arguments: Any) -> None:
        self.family, self.arguments = family, arguments

    def __getattr__(self, name: str) -> Any:
        method = getattr(vars(self).get("family"), name)
        return lambda *at, **options: method(*at, *self.arguments, **options)


class Likelihood(Parametrised):
    """p(y | f). A subclass lists its parameters as fields, and gives `observation`.

    >>> from scipy import stats
    >>> from covary.parameters import parameter
    >>> class Weibull(Likelihood):
    ...     shape: float = parameter()
    ...
    ...     def observation(self, f):
    ...         return stats.weibull_min(self.shape, scale=np.exp(f))
    >>> Weibull(shape=2.0).log_density(np.array([1.0]), np.array([0.0])).round(3)
    array([-0.307])
    """

    methods: ClassVar[tuple[str, ...]] = ("ep", "laplace", "variational", "mcmc")  # the best first
    domain: ClassVar[str] = "values that the likelihood allows"  # for the message about others
    fact: ClassVar[str | None] = None  # the keyword for what is `given` about each row
    usual: ClassVar[float] = 1.0  # where that keyword is left out
    level: ClassVar[float] = 9.0  # the prior variance of a constant mean; infinite for a flat prior
    shift_free: ClassVar[bool] = (
        False  # adding one number to all of a row's latents changes nothing
    )
    given: Any = field(init=False, default=1.0)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__name__.startswith("_"):
            CATALOGUE[cls.__name__] = cls

    def observation(self, f: Array) -> Any:
        """The distribution of y, from `scipy.stats`. It must move up as f does."""
        raise NotImplementedError

    def log_density(self, y: Array, f: Array) -> Array:
        distribution = self.observation(f)
        return distribution.logpmf(y) if hasattr(distribution, "pmf") else distribution.logpdf(y)

    @property
    def whole(self) -> bool:
        """Whether y takes whole numbers only."""
        return hasattr(self.observation(np.zeros(1)), "pmf")

    @property
    def latents(self) -> int:
        return 1

    @property
    def unit(self) -> float:
        """About the variance of f that one informative row leaves."""
        return 1.0

    @property
    def units(self) -> Array:
        """`unit`, in a row for each latent function. Only the first can have the target's units."""
        return np.array([[self.unit]] + [[1.0]] * (self.latents - 1))

    def bind(self, y: Array) -> Self:
        """Ready for a target with these values."""
        return self

    def on(self, given: Array | None) -> Self:
        """For rows with these exposures, trials or sides of censoring."""
        return self.changed(given=self.usual if given is None else given)

    def by_blocks(self, method: str, *arrays: Array) -> list[Array]:
        """A method's results for many rows, whose nodes would not fit the cache all at once."""
        rows = arrays[0].shape[-1]

        def block(part: slice) -> Any:
            given = self.given[part] if np.size(self.given) > 1 else self.given
            out = getattr(self.on(given), method)(*(array[..., part] for array in arrays))
            return out if isinstance(out, tuple) else (out,)

        results = parallel_map(block, blocks(rows, _ROWS_A_BLOCK))
        return [np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True)]

    def allows(self, y: Array) -> Mask:
        with np.errstate(all="ignore"):
            return np.isfinite(self.log_density(y, self.stand_in(y)[0]))

    def guesses(self, variance: float) -> list[Guess]:
        """One for each parameter, where f has about this variance."""
        return [Guess(1.0 if d.positive else 0.0, spread=3.0) for d in self.domains.values()]

    def stand_in(self, y: Array) -> tuple[Array, Array]:
        """The mean and variance of a rough normal in f, in place of each row's likelihood."""
        reach = 30 + 2 * np.abs(y)
        with np.errstate(all="ignore"):
            centre = quadrature.peak(
                lambda f: self.log_density(y, f) - 0.5 * (f / reach) ** 2, -reach, reach, 8
            )
            bend = self._differences(y, centre, np.full(len(y), 0.02))[2]
        return centre, 1 / np.where(-bend * reach**2 > 30, -bend, 0.25)  # or it is one-sided

    def start(self, y: Array) -> tuple[Array, Array]:
        """The first sites, as means and variances."""
        return self.stand_in(y)

    def rivals(self, y: Array) -> list[Self]:
        """The same with other first sites, from which a search may reach another mode."""
        return []

    def signal(self, centres: Array) -> float:
        """A guess at the variance of f, from the means of the first sites."""
        return max(float(np.var(centres)), 0.05)

    def slopes(self, y: Array, f: Array) -> Array:
        """The log density and its first three derivatives in f."""
        return self._differences(y, f, 0.03 * np.sqrt(np.minimum(self.stand_in(y)[1], self.unit)))

    def _differences(self, y: Array, f: Array, step: Array) -> Array:
        values = self.log_density(y, f + step * _OFFSETS)
        out = _STENCILS @ (values - values[3]) / step ** np.arange(4)[:, None]
        out[0] = values[3]
        return out

    def _feature(self, y: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """Where the stand-in times the normal peaks, its width, and the stand-in's own place, all
        in the normal's standard deviations."""
        centre, own = self.stand_in(y)
        place, share = (centre - mean) / np.sqrt(variance), variance / (variance + own)
        return place * share, np.sqrt(own / (variance + own)), place

    def _bulk(self, y: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Nodes and weights for an average over the normal itself."""
        centre, width, _ = self._feature(y, mean, variance)
        far = np.abs(centre) > 2 * quadrature.NEAR  # the feature then has no weight
        centre = np.where(far, 0.0, np.clip(centre, -quadrature.NEAR, quadrature.NEAR))
        z, log_weights = quadrature.nodes(centre, np.where(far, 1.0, width))
        return z, quadrature.normalised(log_weights)[0]

    def expected(self, y: Array, mean: Array, variance: Array) -> Local:
        """E log p(y | f) for a normal f, or a lower bound. `second` is twice its slope in the
        variance. The derivatives come from Stein's identity, so they need none of the density's."""
        (z, weights), std = self._bulk(y, mean, variance), np.sqrt(variance)
        values = self.log_density(y, mean + std * z)
        value = (weights * values).sum(axis=0)
        centred = weights * (values - value) * z
        return Local(value, centred.sum(axis=0) / std, (centred * z).sum(axis=0) / variance)

    def tilted(self, y: Array, mean: Array, variance: Array) -> Local:
        """log E p(y | f) for a normal f: the predictive density, and EP's normaliser."""
        (centre, width, place), std = self._feature(y, mean, variance), np.sqrt(variance)
        if (far := np.abs(centre) > quadrature.NEAR).any():  # the stand-in's tails do not hold
            best = quadrature.peak(
                lambda z: self.log_density(y, mean + std * z) - 0.5 * z * z, 0 * place, place
            )
            centre = np.where(far, best, centre)
        z, log_weights = quadrature.nodes(centre, width)
        weights, value = quadrature.normalised(log_weights + self.log_density(y, mean + std * z))
        shift = (weights * z).sum(axis=0)
        spread = (weights * (z - shift) ** 2).sum(axis=0)
        return Local(value, shift / std, (spread - 1) / variance)

    def log_predictive(self, y: Array, mean: Array, variance: Array) -> Array:
        allowed = self.allows(y)
        return np.where(allowed, self.tilted(y, mean, variance).value, -np.inf)

    def response(self, f: Array) -> Array:
        """The mean of y given f."""
        return self.observation(f).mean()

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Of y, for a normal f."""
        z, log_weights = quadrature.nodes(np.zeros(1), np.ones(1))
        weights = quadrature.normalised(log_weights)[0]
        means, variances = self.observation(mean + np.sqrt(variance) * z).stats()
        overall = (weights * means).sum(axis=0)
        return overall, (weights * (variances + (means - overall) ** 2)).sum(axis=0)

    def cdf(self, y: Array, mean: Array, variance: Array) -> Array:
        z, weights = self._bulk(y, mean, variance)
        return (weights * self.observation(mean + np.sqrt(variance) * z).cdf(y)).sum(axis=0)

    def quantile_given(self, q: Array, f: Array) -> Array:
        return self.observation(f).ppf(q)

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return np.asarray(self.observation(f).rvs(size=f.shape, random_state=rng), dtype=float)
