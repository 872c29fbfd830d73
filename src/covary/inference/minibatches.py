"""Natural-gradient steps on minibatches, which bring many rows' sites near their fixed point.

A step renews the sites of one block of rows, and that block's share of the inducing points' sums.
So the posterior moves many times in a pass, and forgets nothing of the other blocks.
"""

from functools import reduce

import numpy as np

from covary.inference.latent_process import LatentProcess
from covary.inference.process import Rows
from covary.inference.sites import Marginals, Sites, natural_step
from covary.solvers import Inducing
from covary.solvers.base import Observations, Posterior
from covary.solvers.inducing_bound import Bound, InducingPosterior
from covary.solvers.inducing_sums import Basis, Sums

_ROWS_A_POINT = 12  # in a batch, so that the O(M³) of a step is slight
_MOST_BATCHES, _PASSES, _STEP = 16, 2, 0.8


def _observations(process: LatentProcess, block: Rows, sites: Sites) -> list[Observations]:
    return process.as_observations(process.warps.points(block.X), block.H, sites)


def block_sums(process: LatentProcess, bases: list[Basis], block: Rows, sites: Sites) -> list[Sums]:
    """For each latent function. Those of separate blocks add up."""
    return list(map(Sums.of, bases, _observations(process, block, sites), strict=True))


def block_marginals(process: LatentProcess, posteriors: list[Posterior], block: Rows) -> Marginals:
    X = process.warps.points(block.X)
    moments = [p.moments(X, process.basis(block.H, k)) for k, p in enumerate(posteriors)]
    return Marginals(*map(np.array, zip(*moments, strict=True)))


def block_sites(
    process: LatentProcess, posteriors: list[Posterior], block: Rows, sites: Sites, step: float
) -> Sites:
    """The block's sites after a natural-gradient step from these posteriors."""
    at = block_marginals(process, posteriors, block)
    with np.errstate(all="ignore"):
        proposed = np.array(natural_step(process.targets(block), at)[0])
    # Where the posterior is still far off, a site moves only so far.
    trusted = step * np.minimum(1, 10 * sites.precision / proposed[0])
    moved = sites + trusted * (proposed - sites)
    return Sites(*np.where(np.isfinite(moved).all(axis=0), moved, sites))


def swept(process: LatentProcess, rows: Rows, solver: Inducing, sites: Sites) -> Sites:
    """The sites after a few passes over the rows, if those make several batches."""
    count = min(len(rows) // (_ROWS_A_POINT * len(solver.points)), _MOST_BATCHES)
    if count < 4:
        return sites
    bases = [Basis.of(kernel, solver.points.T) for kernel in process.kernels]
    batches = np.array_split(np.random.default_rng(0).permutation(len(rows)), count)
    blocks = [rows.take(batch) for batch in batches]
    parts = [sites.take(batch) for batch in batches]
    sums = [block_sums(process, bases, *each) for each in zip(blocks, parts, strict=True)]
    everything = _observations(process, rows, sites)  # read only where the noise is tiny
    for b in list(range(count)) * _PASSES:
        totals = [reduce(Sums.joined, latent) for latent in zip(*sums, strict=True)]
        posteriors: list[Posterior] = [
            InducingPosterior(Bound.of(basis, data, total), data, solver.points)
            for basis, total, data in zip(bases, totals, everything, strict=True)
        ]
        parts[b] = block_sites(process, posteriors, blocks[b], parts[b], _STEP)
        sums[b] = block_sums(process, bases, blocks[b], parts[b])
    return Sites(*np.concatenate(parts, axis=-1)).take(np.argsort(np.concatenate(batches)))
