"""About minus the Hessian of an approximate evidence.

For the kernels it is the average information of the sites, taken as observations. For the
likelihood it is the sum of the squares of each row's score (Berndt, Hall, Hall & Hausman 1974).
"""

import numpy as np

from covary.inference.approximation import Approximation
from covary.inference.latent_evidence import LatentEvidence, scores
from covary.inference.sites import Targets
from covary.kernels import Stationary
from covary.kernels.layouts import Band, Metric
from covary.kernels.pair_loops import SQUARED_GAP
from covary.likelihoods import Likelihood
from covary.numerics import Array, Mask
from covary.solvers.base import Posterior
from covary.solvers.dense import DensePosterior, multiply

_STEP = 1e-3


def site_information(evidence: LatentEvidence, theta: Array, known: Posterior | None) -> Array:
    """`evidence` is dense."""
    usable = isinstance(known, Approximation) and isinstance(known.latents[0], DensePosterior)
    posterior = known if usable else evidence.rough().posterior(theta)
    assert isinstance(posterior, Approximation)
    space, rows, latents = evidence.space, evidence.rows, posterior.latents
    duals = [latent.duals() for latent in latents]
    alphas = np.array([each[:, 0] for each in duals])

    def products(at: Array) -> Array:
        process = evidence.process(at)
        X, kernels = process.warps.points(rows.X), process.kernels
        if process.likelihood.shift_free:
            return kernels[0].times(X, X, alphas.T).T
        return np.array([multiply(k, X, alpha) for k, alpha in zip(kernels, alphas, strict=True)])

    own = np.zeros(len(theta), dtype=bool)
    for slot in space.slots:
        own[slot.entries] = isinstance(slot.owner, Likelihood)
    V = np.zeros((len(theta), *alphas.shape))
    left = ~own
    for slot in space.slots:
        if slot.owner is space.template.kernel and slot.name == "lengthscale":
            kernel = posterior.process.kernel
            if isinstance(kernel, Stationary) and len(slot.entries) == len(kernel.inputs):
                sharing = slice(1 if posterior.process.noise_kernel else None)
                numbers, responses = _by_length_scales(kernel, posterior.data.X, alphas[sharing])
                V[slot.entries[numbers], sharing], left[slot.entries[numbers]] = responses, False
    base, *moved = evidence.each(products, [theta, *(theta + _STEP * np.eye(len(theta))[left])])
    V[left] = (np.reshape(moved, (-1, *alphas.shape)) - base) / _STEP
    total = np.zeros((len(theta), len(theta)))
    for latent, each, responses in zip(latents, duals, V.swapaxes(0, 1), strict=True):
        along_trend = responses @ each[:, 1:]
        total += 0.5 * (responses @ latent.solve(responses.T) - along_trend @ along_trend.T)
    if own.any():
        total += _likelihood_information(evidence, theta, posterior)
    values, vectors = np.linalg.eigh(0.5 * (total + total.T))
    return (vectors * np.maximum(values, 0)) @ vectors.T


def _by_length_scales(kernel: Stationary, X: Array, alphas: Array) -> tuple[Mask, Array]:
    """Which columns are numbers, and (∂K/∂ log ℓ) α for each. Expanding (z − z′)² turns all of
    them into one product, where differences would take a kernel matrix each."""
    n, numbers = X.shape[1], kernel.terms == SQUARED_GAP
    weights = kernel.lengthscale**-2.0 * np.ones(len(numbers))
    squares = Band(0, n, n).sums(X, X, Metric(kernel.inputs, kernel.terms, weights))
    slope = kernel.profile(squares)[1].reshape(n, n)
    z = X[kernel.inputs[numbers]]
    z = ((z - z.mean(axis=1, keepdims=True)) * np.sqrt(weights[numbers, None]))[:, None]
    first, second = ((alphas * z**k).reshape(-1, n) @ slope for k in (1, 2))
    shape = (len(z), *alphas.shape)
    total = z * z * (alphas @ slope) - 2 * z * first.reshape(shape) + second.reshape(shape)
    return numbers, -2 * kernel.variance * total


def _likelihood_information(
    evidence: LatentEvidence, theta: Array, posterior: Approximation
) -> Array:
    process, rows = posterior.process, evidence.rows
    at = posterior.cavities(np.arange(len(rows)))

    def left_out(targets: Targets) -> Array:
        return targets.likelihood.log_predictive(targets.y, *targets.arguments(at))

    each = np.nan_to_num(scores(process.targets(rows), left_out))
    first = len(process.kernel.values)
    by_values = np.zeros((len(process.values), len(rows)))
    by_values[first : first + len(each)] = each
    by_theta = by_values[evidence.space.free] * np.exp(theta * evidence.space.positive)[:, None]
    return by_theta @ by_theta.T
