"""About minus the Hessian of an approximate evidence.

For the kernels it is the average information of the sites, taken as observations. For the
likelihood it is the sum of the squares of each row's score (Berndt, Hall, Hall & Hausman 1974).
"""

from operator import attrgetter

import numpy as np

from covary.inference.approximation import Approximation
from covary.inference.latent_evidence import LatentEvidence, scores
from covary.inference.responses import STEP, kernel_responses, of_responses, semidefinite
from covary.inference.sites import Targets
from covary.likelihoods import Likelihood
from covary.numerics import Array
from covary.solvers.base import Posterior
from covary.solvers.dense import DensePosterior


def site_information(evidence: LatentEvidence, theta: Array, known: Posterior | None) -> Array:
    """`evidence` is dense."""
    usable = isinstance(known, Approximation) and isinstance(known.latents[0], DensePosterior)
    posterior = known if usable else evidence.rough().posterior(theta)
    assert isinstance(posterior, Approximation)
    latents = posterior.latents
    duals = [latent.duals() for latent in latents]
    alphas = np.array([each[:, 0] for each in duals])
    apart = int(posterior.process.noise_kernel is not None)  # the last latent function's own kernel
    shared = alphas[: len(alphas) - apart]
    V = [*kernel_responses(evidence, theta, attrgetter("kernel"), shared).swapaxes(0, 1)]
    if apart:
        V.append(kernel_responses(evidence, theta, attrgetter("noise_kernel"), alphas[-1:])[:, 0])
    for slot in evidence.space.slots:
        if slot.owner is evidence.space.template.warps.target:  # the sites move with the targets
            moved = evidence.process(theta + STEP * np.isin(np.arange(len(theta)), slot.entries))
            change = moved.displacement(evidence.rows) - posterior.process.displacement(
                evidence.rows
            )
            V[0][slot.entries] = -2 * change / STEP
    total = np.sum(list(map(of_responses, latents, duals, V, strict=True)), axis=0)
    if any(isinstance(slot.owner, Likelihood) for slot in evidence.space.slots):
        total += _likelihood_information(evidence, theta, posterior)
    return semidefinite(total)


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
