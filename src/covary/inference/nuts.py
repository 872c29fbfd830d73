"""Draws of the hyperparameters from their posterior, by nutpie's No-U-Turn sampler."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit

from covary.errors import InputError, warn
from covary.inference.chains import Density, run_chains
from covary.inference.objective import Mode
from covary.numerics import Array, Mask
from covary.numerics.memory import require_memory

_MIXED, _ENOUGH_DRAWS = 1.02, 200  # R̂, and the effective sample size
_STUCK = 1.1  # an R̂ that gives no answer
_LONGER = (1, 4)  # the lengths tried, in multiples of the one asked for


@dataclass(frozen=True)
class NUTS:
    """`hyperparameters=NUTS(...)` is "mcmc" with your own lengths. Chains that have not mixed
    are run again, four times as long.

    Parameters
    ----------
    draws, tune
        How many draws each chain keeps, and how many it spends on tuning before those.
    chains
        How many chains.
    """

    draws: int = 400
    tune: int = 150
    chains: int = 4

    def __post_init__(self) -> None:
        for name, least in {"draws": 10, "tune": 20, "chains": 2}.items():
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or not least <= value <= 10**6:
                raise InputError(
                    f"{name} must be a whole number from {least} to a million, not {value!r}."
                )


@dataclass(frozen=True)
class Chains:
    theta: Array  # by chain, draw and parameter
    diverging: Mask  # by chain and draw
    r_hat: Array  # rank-normalised and split (Vehtari et al. 2021)
    effective: Array  # the bulk effective sample size

    @classmethod
    def of(cls, theta: Array, diverging: Mask) -> Self:
        arviz, each = libraries()[0], np.moveaxis(theta, 2, 0)
        with np.errstate(all="ignore"):  # a chain that never moved has no R̂
            measures = [[arviz.rhat(one), arviz.ess(one)] for one in each]
        r_hat, effective = np.array(measures, dtype=float).T.copy()
        return cls(theta, diverging, np.nan_to_num(r_hat, nan=np.inf), np.nan_to_num(effective))

    @property
    def mixed(self) -> bool:
        wanted = min(_ENOUGH_DRAWS, self.diverging.size / 8)
        return bool(self.r_hat.max() <= _MIXED and self.effective.min() >= wanted)

    def __str__(self) -> str:
        chains, draws = self.diverging.shape
        return (
            f"{chains} chains of {draws:,} draws; R̂ at most {self.r_hat.max():.3f}, effective "
            f"sample size at least {self.effective.min():,.0f}, {self.diverging.sum():,} divergent"
        )

    def thinned(self, count: int) -> list[Array]:
        """At most this many draws, evenly spaced."""
        draws = self.theta.reshape(-1, self.theta.shape[2])
        count = min(count, len(draws))
        return list(draws[((np.arange(count) + 0.5) * len(draws) / count).astype(int)])


def libraries() -> tuple[Any, Any]:
    """ArviZ and nutpie."""
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            import arviz
            import nutpie.compiled_pyfunc
    except ImportError as error:
        raise InputError(
            f"hyperparameters='mcmc' needs {error.name}. Install covary with its extra 'mcmc', "
            "on Python 3.14."
        ) from None
    return arviz, nutpie


@dataclass(frozen=True)
class _Chart:
    """Maps all of space onto the bounds' box, so that the posterior is about a standard normal.

    It is linear but for the last standard deviation before a bound, where it bends as a softplus.
    """

    centre: Array
    root: Array
    lower: Array
    upper: Array
    width: Array

    @classmethod
    def about(cls, mode: Mode) -> Self:
        spreads, axes = np.linalg.eigh(mode.curvature)
        root = axes / np.sqrt(np.maximum(spreads, 1 / 9)) @ axes.T
        lower, upper = mode.objective.beliefs.lower, mode.objective.beliefs.upper
        # Narrow bounds tell more than the curvature does.
        root *= np.minimum((upper - lower) / 4 / np.linalg.norm(root, axis=1), 1)[:, None]
        return cls(mode.theta, root, lower, upper, np.linalg.norm(root, axis=1) + 1e-300)

    def _margins(self, z: Array) -> tuple[Array, Array]:
        straight = self.centre + z @ self.root.T
        return (straight - self.lower) / self.width, (self.upper - straight) / self.width

    def theta(self, z: Array) -> Array:
        above, below = self._margins(z)
        return self.lower + self.width * (above + log_expit(below) - log_expit(above))

    def density(self, of_theta: Density, z: Array) -> tuple[float, Array]:
        """dθ/du is σ(above) σ(below) times a constant."""
        margins = above, below = self._margins(z)
        value, gradient = of_theta(self.theta(z))
        low, high = expit(margins)
        gradient = gradient * low * high * -np.expm1(-above - below) + (high - low) / self.width
        return value + float(log_expit(margins).sum()), gradient @ self.root


def sample(mode: Mode, settings: NUTS, rng: np.random.Generator) -> Chains:
    chart, objective = _Chart.about(mode), mode.objective
    floats = settings.chains * (settings.draws + settings.tune) * (4.0 * len(mode.theta) + 40)
    require_memory(floats, "This run of NUTS", "Ask for fewer draws or chains.")
    for factor in _LONGER:
        z, diverging = run_chains(
            objective,
            chart.density,
            len(mode.theta),
            seeds=rng.integers(1, 2**31, settings.chains).tolist(),
            draws=settings.draws * factor,
            tune=settings.tune * factor,
            target_accept=0.8 if factor == 1 else 0.9,
        )
        if (chains := Chains.of(chart.theta(z), diverging)).mixed:
            return chains
    advice = "Give the parameters priors, use a simpler kernel, or run longer with covary.NUTS()."
    if chains.r_hat.max() > _STUCK:
        worst = list(objective.evidence.space.names())[chains.r_hat.argmax()]
        raise InputError(f"The chains did not converge, above all in {worst}: {chains}. {advice}")
    warn(f"The chains mixed slowly: {chains}. {advice}")
    return chains
