"""The default model's structure: which warps it keeps, and whether it needs a second term."""

from dataclasses import replace

import numpy as np

from covary.inference.evidence import Evidence
from covary.inference.latent_process import LatentProcess
from covary.inference.objective import Mode, Objective
from covary.inference.process import Process
from covary.kernels import Matern, Stationary, Sum
from covary.kernels.columns import Scales
from covary.likelihoods import Poisson
from covary.likelihoods.labels import Labels
from covary.numerics import Array, Mask
from covary.parameters import Fixed
from covary.selection import warping
from covary.solvers import StateSpace
from covary.warps import ShiftedLog, Warp, Warps

_MANY_ROWS, _MANY_LEVELS = 350, 10
_DETAIL_GAIN = 4.0  # nats
_FINE_STARTS = (0.5, 0.8), (4.0, 0.8), (8.0, 8.0)  # of the finest length scale, and of the noise
_DISPERSION_GAIN, _HOPELESS = 1.0, 0.3  # nats, and nats a row that no climb makes up
_SLIGHT_WARP_GAIN, _CLEAR_WARP_GAIN = 0.05, 0.3  # nats a row


def choose(mode: Mode) -> Mode:
    mode = _with_fewer_warps(mode, warping.supported(mode))
    return _with_rough_trend(_with_fair_target(with_detail(mode)))


def _climb(mode: Mode, process: Process, kept: Mask | None = None) -> Mode:
    """Climb a changed structure. If it `kept` only some entries of θ, their curvature serves."""
    objective, theta = mode.rivalled_by(process)
    curvature = None if kept is None else mode.running_curvature[np.ix_(kept, kept)]
    return objective.climb(theta, curvature=curvature)


def _with_fewer_warps(mode: Mode, warps: Warps) -> Mode:
    before = mode.process.warps
    bent = [bool(warps.target)] * len(before.target.values)
    bent += [position in warps.positions for position in before.positions]
    if all(bent):
        return mode
    kept = np.r_[np.ones(len(mode.theta) - len(bent), dtype=bool), bent]
    return _climb(mode, replace(mode.process, warps=warps), kept)


def _with_fair_target(mode: Mode) -> Mode:
    """Give up a warp of the target that gains next to nothing, or a little at the means' cost."""
    process, rows = mode.process, len(mode.objective.evidence.rows)
    if rows < _MANY_ROWS or not isinstance(process.warps.target, ShiftedLog):
        return mode
    straight = _with_fewer_warps(mode, replace(process.warps, target=Warp()))
    gain = (mode.value - straight.value) / rows
    if _SLIGHT_WARP_GAIN < gain < _CLEAR_WARP_GAIN:
        worse = warping.left_out_error(mode) > 1.01 * warping.left_out_error(straight)
        return straight if worse else mode
    return straight if gain <= _SLIGHT_WARP_GAIN else mode


def _with_rough_trend(mode: Mode) -> Mode:
    """Terrain and random walks vary at every scale, as a Matérn ½ does."""
    process = mode.process
    if not isinstance(process.kernel, Sum) or len(mode.objective.evidence.rows.X) > 3:
        return mode
    smooth, detail = process.kernel.kernels
    kernels = [smooth.changed(nu=0.5) + detail]
    if _is_cheap(mode):  # the first term took whichever scale the search found first
        kernels.append(detail.changed(nu=2.5) + smooth.changed(nu=1.5))
    rival = _best([_climb(mode, replace(process, kernel=kernel)) for kernel in kernels])
    return rival if rival.value > mode.value + 1 else mode


def _is_cheap(mode: Mode) -> bool:
    """Whether more trial fits cost next to nothing."""
    solver = mode.objective.evidence.solver
    return isinstance(solver, StateSpace) and not isinstance(mode.process, LatentProcess)


def _best(modes: list[Mode]) -> Mode:
    return max(modes, key=lambda mode: mode.value)


def with_detail(mode: Mode) -> Mode:
    """Add a rougher term with length scales of its own, if the evidence gains by it."""
    process, rows = mode.process, mode.objective.evidence.rows
    smooth = process.kernel
    if not isinstance(smooth, Matern):
        return mode
    assert smooth.table
    groups = np.zeros(len(rows.X), dtype=bool)
    groups[[k for k, each in enumerate(smooth.table.levels) if len(each) >= _MANY_LEVELS]] = True
    if len(rows) < (50 if len(rows.X) <= 3 or groups.any() else _MANY_ROWS):
        return mode
    rough = Matern(nu=1.5).bind(smooth.table)
    if isinstance(process, LatentProcess):
        return _with_latent_detail(mode, smooth, rough)
    noise = rows.noise(process.likelihood.noise, process.warps.target)
    scatter = float(np.median(noise)) + 1e-8 * smooth.variance
    scales = Scales(rows.X, rows.y, scatter)
    finest = rough.suggest(scales)["lengthscale"].rivals[-1]
    finest = np.where(
        smooth.table.categorical, smooth.lengthscale, finest * _closer(mode.objective.evidence)
    )
    sizes = [(0.3 * smooth.lengthscale, 2.0, 1.0), (0.05 * smooth.lengthscale, 0.5, 1.0)]
    # What passed for noise may be structure at the scale of a few rows.
    if smooth.table.categorical.count(False) <= 3:
        sizes += [(factor * finest.squeeze()[()], 0.8, 0.2) for factor in (0.5, 4.0)]
    held = isinstance(process.likelihood.params["noise"], Fixed)

    def option(lengthscale: Array, variance: float, kept: float) -> Process:
        return replace(
            process,
            kernel=smooth + rough.changed(lengthscale=lengthscale, variance=variance),
            likelihood=process.likelihood.changed(
                noise=process.likelihood.noise * (1.0 if held else kept)
            ),
        )

    fine = [option(lengthscale, share * scatter, kept) for lengthscale, share, kept in sizes]
    if groups.any():  # a level for each group, which the first term then need not tell apart
        far = 10 * np.maximum(smooth.lengthscale, rough.suggest(scales)["lengthscale"].typical)
        levels = rough.changed(lengthscale=np.where(groups, 0.5, far), variance=scatter)
        pooled = smooth.changed(lengthscale=np.where(groups, far, smooth.lengthscale))
        return _best_if_richer(mode, fine, [replace(process, kernel=pooled + levels)])
    if not _is_cheap(mode):
        return _best_if_richer(mode, fine)
    slow = [option(k * smooth.lengthscale, 0.3 * smooth.variance, 1.0) for k in (10, 100, 1000)]
    return _best_if_richer(mode, fine[:2], fine[2:], slow)


def _closer(evidence: Evidence) -> float:
    """How much nearer the rows lie than the suggested length scales assume. Those count labels as
    directions, and know only of a sample if the rows are on a cluster."""
    table = evidence.space.template.kernel.table
    assert table
    numbers, rows = max(table.categorical.count(False), 1), evidence.rows
    return evidence.count ** (-1 / numbers) / len(rows) ** (-1 / len(rows.X))


def _with_latent_detail(mode: Mode, smooth: Matern, rough: Matern) -> Mode:
    """A label tells too little for a second term to earn its cost."""
    if isinstance(mode.process.likelihood, Labels):
        return mode
    posterior = mode.posterior
    scatter = min(float(np.median(posterior.data.noise)), smooth.variance)
    options = [
        replace(
            mode.process,
            kernel=smooth
            + rough.changed(lengthscale=factor * smooth.lengthscale, variance=share * scatter),
        )
        for factor, share in [(0.3, 1.0), (0.05, 0.3)]
    ]
    return _best_if_richer(mode, options)


def _best_if_richer(mode: Mode, *families: list[Process]) -> Mode:
    """Climb from the likeliest start of each family."""
    objective, _ = mode.rivalled_by(families[0][0])
    starts = [list(map(objective.evidence.space.theta, family)) for family in families]
    richer = _best([objective.climb(objective.highest(each, 1)[0]) for each in starts])
    return richer if richer.value > mode.value + _DETAIL_GAIN else mode


def with_idle_term_at_work(pilot: Mode, whole: Objective) -> Mode:
    """A sample shows little fine detail, so the term that is meant for it may settle on a slow
    drift, from where no gradient leads back. Try each term at the scale of `whole`'s rows."""
    space, noise = whole.evidence.space, float(np.median(pilot.posterior.data.noise))
    if not isinstance(space.template.kernel, Sum):
        return pilot
    entries = {(id(slot.owner), slot.name): slot.entries for slot in space.slots}
    finest, starts = whole.beliefs.finest(_closer(whole.evidence))[0], []
    for term in space.template.kernel.kernels:
        scale, size = (entries.get((id(term), name)) for name in ("lengthscale", "variance"))
        if not isinstance(term, Stationary) or scale is None or size is None:
            continue
        for factor, share in _FINE_STARTS:
            start = pilot.theta.copy()
            start[scale], start[size] = finest[scale] + np.log(factor), np.log(share * noise)
            start[entries.get((id(space.template.likelihood), "noise"), [])] += np.log(0.2)
            if (start[scale] < pilot.theta[scale] - 2).all():
                starts.append(start)
    if not starts:
        return pilot
    moved = pilot.objective.climb(pilot.objective.highest(starts, 1)[0])
    return moved if moved.value > pilot.value else pilot


def with_poisson_if_enough(mode: Mode) -> Mode:
    """Keep a negative binomial only if its dispersion gains enough to pay for itself."""
    objective, theta = mode.rivalled_by(replace(mode.process, likelihood=Poisson()))
    rows = objective.evidence.rows
    if mode.value - objective.value(theta) > _HOPELESS * len(rows) + _DISPERSION_GAIN:
        return mode
    poisson = objective.climb(theta)
    return mode if mode.value > poisson.value + _DISPERSION_GAIN else poisson
