"""Finding the highest mode with few evaluations on all the rows."""

import numpy as np

from covary.inference.apart import climb_each
from covary.inference.objective import Mode, Objective

_GROWTH = 5  # each pilot has up to this many times the rows of the last
_DISTINCT = 1.5  # how far apart in θ two different modes are


def pilot_sizes(rows: int, smallest: int) -> list[int]:
    """Growing numbers of rows to fit, which end with all of them."""
    if rows < 1.5 * smallest:
        return [rows]
    steps = int(np.ceil(np.log(rows / smallest) / np.log(_GROWTH)))
    return np.geomspace(smallest, rows, steps + 1).round().astype(int).tolist()


def find_mode(
    objective: Objective, order: np.ndarray, sizes: list[int], restarts: int, broad: bool = False
) -> Mode:
    """Climb from the likeliest starts on a few rows, then carry the modes to more and more.

    `order` shuffles the rows. The user's own start, if there is one, is always climbed, except
    that with no `restarts` it only competes with the others for a single climb. If `broad`,
    no start has short length scales.
    """
    beliefs, rows = objective.beliefs, objective.evidence.rows
    rivals, finest = ([beliefs.centre], []) if broad else (beliefs.rivals(), beliefs.finest())
    own = [] if np.array_equal(beliefs.start, beliefs.centre) else [beliefs.start]
    modes: list[Mode] = []
    for size in sizes:
        stage = objective if size == len(rows) else objective.using(rows=rows.take(order[:size]))
        if modes:
            # More rows can reveal detail that the pilot took for noise.
            starts = stage.highest([mode.theta for mode in modes] + own + finest, 1)
        else:
            starts = (
                own + stage.highest(rivals, restarts)
                if restarts
                else stage.highest(own + rivals, 1)
            )
        modes = _distinct(climb_each(stage, starts))
    return modes[0]


def _distinct(modes: list[Mode]) -> list[Mode]:
    kept: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.value):
        if all(np.abs(mode.theta - other.theta).max(initial=0) > _DISTINCT for other in kept):
            kept.append(mode)
    return kept
