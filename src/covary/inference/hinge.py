"""The mode under the hinge loss, which is the soft-margin SVM, by an interior-point method.

With labels s = ±1 and f = K(s·a), the mode has 0 ≤ a ≤ 1 and s·f − 1 = margin − loss, where
a·margin = (1 − a)·loss = 0. Each Newton step on those conditions is a regression on sites.
"""

import numpy as np

from covary.inference.fixed_point import NotConverged
from covary.inference.site_solving import SiteSolver
from covary.inference.sites import Sites, Targets

_MOST_STEPS, _GAP = 100, 1e-10


def hinge_sites(solver: SiteSolver, targets: Targets) -> Sites:
    """Sites under which the posterior's mean is the mode."""
    sign, n = 2 * targets.y - 1, len(targets.y)
    a, room, margin, loss = np.full(n, 0.5), np.full(n, 0.5), np.ones(n), np.ones(n)
    share, infeasible = 0.3, 1.0
    for _ in range(_MOST_STEPS):
        gap = (a @ margin + room @ loss) / (2 * n)
        barrier, noise = share * gap, margin / a + loss / room
        mean = sign * (1 + barrier / a - barrier / room + noise * a)
        sites = Sites.of(mean - targets.offset, noise[None])
        if gap < _GAP and infeasible < _GAP:
            return sites
        move = sign * solver.condition(sites)[0].duals()[:, 0] - a
        now = np.array([a, room, margin, loss])
        change = np.array(
            [move, -move, (barrier - margin * move) / a, (barrier + loss * move) / room]
        )
        change[2:] -= now[2:]
        step = 1 / max(1.0, float((-change / now).max()) / 0.99)
        a, room, margin, loss = now + step * change
        share, infeasible = max((1 - step) ** 2, 0.05), infeasible * (1 - step)
    raise NotConverged(
        f"The hinge's mode was not found in {_MOST_STEPS} steps. Use a kernel of less variance."
    )
