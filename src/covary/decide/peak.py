"""The allowed, untried row of the greatest worth."""

from dataclasses import dataclass

import numpy as np

from covary.decide.ascent import ascend
from covary.decide.region import Exhausted, Region, among
from covary.decide.worth import Worth
from covary.numerics import Array

_CANDIDATES = 128  # spread widely, and as many again near the best trials
_WIDE_STARTS, _NEAR_STARTS = 5, 3
_MOST_MOVES = 6


@dataclass(frozen=True)
class Ground:
    """Where to look, on the unit cube."""

    low: Array
    high: Array
    anchors: Array  # the best trials
    lengths: Array  # over which the objective changes


def untried(
    region: Region, tried: Array, rng: np.random.Generator, count: int = _CANDIDATES
) -> Array:
    """All that is left of a pool, or else a sample."""
    for size in (count, 100 * count):
        rows = region.sample(size, rng) if region.pool is None else region.pool
        if len(rows := rows[~among(rows, tried)]):
            return rows
    raise Exhausted(
        f"The space is exhausted: no allowed setting is left after these {len(tried):,}. "
        "Widen it to go on."
    )


def candidates(region: Region, ground: Ground, rng: np.random.Generator) -> tuple[Array, Array]:
    """Allowed rows across the ground, and at all distances from the best trials."""
    space, width = region.space, ground.high - ground.low
    shape = (_CANDIDATES, len(space))
    anchors = ground.anchors[rng.integers(len(ground.anchors), size=_CANDIDATES)]
    near = anchors + width * rng.standard_normal(shape) * 10 ** rng.uniform(
        -3, -0.5, (len(anchors), 1)
    )
    wide = ground.low + width * rng.random(shape)
    near = np.where(space.ordered, near, np.where(rng.random(shape) < 0.2, wide, anchors))
    place = region.constraints.placed
    return place(wide), place(np.clip(near, ground.low, ground.high))


def find_peak(
    worth: Worth, region: Region, ground: Ground, tried: Array, rng: np.random.Generator
) -> Array:
    space = region.space

    def best(rows: Array, count: int) -> Array:
        rows = rows[~among(rows, tried)]
        return rows[np.argsort(-worth(space.points(rows)), kind="stable")[:count]]

    if region.pool is not None:
        return best(untried(region, tried, rng), 1)[0]
    wide, near = candidates(region, ground, rng)
    if region.constraints and (ground.high - ground.low).min() == 1:
        wide = np.vstack([wide, region.sample(_CANDIDATES, rng)])
    starts = np.vstack([best(wide, _WIDE_STARTS), best(near, _NEAR_STARTS)])
    if not len(starts):
        starts = best(untried(region, tried, rng), _WIDE_STARTS)
    relaxed = space.ordered & ~(space.discrete & region.constraints.uses)
    row = best(np.vstack([_climbed(worth, region, ground, starts, relaxed), starts]), 1)
    if space.discrete.any():
        for _ in range(_MOST_MOVES):
            moves = space.neighbours(row[0])
            before, row = row, best(np.vstack([row, moves[region.constraints.hold(moves)]]), 1)
            if np.array_equal(before, row):
                break
        row = best(np.vstack([_climbed(worth, region, ground, row, ~space.discrete), row]), 1)
    return row[0]


def _climbed(worth: Worth, region: Region, ground: Ground, rows: Array, free: np.ndarray) -> Array:
    space, constraints = region.space, region.constraints
    if not free.any():
        return rows

    def project(points: Array) -> Array:
        points = constraints.repaired(points, free)
        return np.where(constraints.hold(space.rows(points))[:, None], points, np.nan)

    points = space.points(rows)
    low, high = np.minimum(ground.low, points), np.maximum(ground.high, points)
    reach = 0.2 * np.minimum(ground.high - ground.low, ground.lengths) * free
    peaks, _ = ascend(
        worth.with_gradient, points, low, high, reach, project if constraints else None
    )
    rows = space.rows(peaks)
    return rows[constraints.hold(rows)]
