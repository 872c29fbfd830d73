"""What a fitted model does not know about some rows, in one form for numbers and for classes.

A label is a signal, which the model can learn, plus scatter, which it cannot. For counts and
classes the signal is the expected label, regressed on the latent function to make it normal.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr, ndtri

from covary.distributions import Distribution, Mixture
from covary.numerics import Array

_MOST_MEMBERS = 4  # of a mixture over hyperparameters, for the joint covariance
_DRAWS = 128


@dataclass(frozen=True)
class Doubt:
    """The first axis runs over the classes, if there are more than two."""

    variance: Array  # of the signal
    scatter: Array
    information: Array  # in nats, that each row's label holds about the function
    covariance: Array | None  # of the signal


def doubt(model: Any, X: Any, joint: bool) -> Doubt:
    observed = model.predict_dist(X)
    members = _members(observed)
    if hasattr(members[0], "latents"):
        return _through_likelihood(members, joint)
    latent = model.predict_dist(X, latent=True)
    scatter = np.maximum(observed.var - latent.var, 1e-9 * latent.var.max() + 1e-300)
    covariance = Mixture.of(_members(latent)).cov[None] if joint else None
    return Doubt(latent.var[None], scatter[None], 0.5 * np.log1p(latent.var / scatter), covariance)


def _members(distribution: Distribution) -> list[Any]:
    members = list(getattr(distribution, "components", [distribution]))
    return members[:: -(-len(members) // _MOST_MEMBERS)]


def _through_likelihood(members: list[Any], joint: bool) -> Doubt:
    classes = hasattr(members[0], "probabilities")
    likelihood, rows = members[0].likelihood, len(members[0])
    count = likelihood.latents if classes else 1
    quantiles = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    z = np.random.default_rng(0).permuted(np.tile(quantiles, (count, 1)), axis=1).T[:, :, None]
    variance, total, information = np.zeros((count, rows)), np.zeros((count, rows)), np.zeros(rows)
    covariance = np.zeros((count, rows, rows)) if joint else None
    for member in members:
        latents = member.latents[:count]
        std = np.maximum([latent.std for latent in latents], 1e-100)
        f = np.array([latent.mean for latent in latents]) + std * z
        if classes:
            chances = member.likelihood.chances_given(f if count > 1 else f[:, 0])
            gained = entr(chances.mean(axis=1)).sum(axis=0) - entr(chances).sum(axis=0).mean(axis=0)
        if count > 1:
            signal, spread = chances.swapaxes(0, 1), member.probabilities.T
            spread = spread * (1 - spread)
        else:
            signal, spread = member.likelihood.response(f[:, 0])[:, None], member.var[None]
        slope = (signal * z).mean(axis=0)
        if not classes:
            gained = -0.5 * np.log1p(-np.minimum(slope[0] ** 2 / spread[0], 1 - 1e-9))
        variance += slope**2 / len(members)
        total += spread / len(members)
        information += gained / len(members)
        if covariance is not None:
            for k, scale in enumerate(slope / std):
                covariance[k] += np.outer(scale / len(members), scale) * latents[k].cov
    return Doubt(
        variance, np.maximum(total - variance, 1e-9 * total + 1e-300), information, covariance
    )
