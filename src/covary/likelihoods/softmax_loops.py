"""Averages of the softmax over independent normals, by an integral in one dimension.

Class c has the softmax's probability of having the greatest u_c = f_c + Gumbel noise. With p_c
and F_c the density and distribution function of u_c, that is ∫ p_c Π_{k≠c} F_k. The Gumbel density
is written as a mixture of normals, so that p and F have closed forms.
"""

import numpy as np

from covary.numerics import Array
from covary.numerics.compiler import compiled, inlined
from covary.numerics.vector_maths import decay

# A least-squares fit of the density, whose distribution function is within 1e-4 everywhere.
WEIGHTS = np.array([0.022466, 0.124519, 0.25618, 0.284464, 0.196806, 0.088489, 0.024169, 0.002907])
MEANS = np.array([-1.256367, -0.73222, -0.14778, 0.533225, 1.356918, 2.383961, 3.691212, 5.356744])
SPREADS = np.array([0.350856, 0.423717, 0.518801, 0.646357, 0.821704, 1.071074, 1.447269, 2.096319])
_NODES = 32


@inlined
def _tabulate(mean: Array, variance: Array, grid: Array, table: Array) -> None:
    """Nodes and weights into `grid`; each class's F, p, p′ and p″ at the nodes into `table`."""
    low, high, top, least = -np.inf, -np.inf, -np.inf, np.inf
    for c in range(len(mean)):
        reach = 4.5 * np.sqrt(variance[c])
        low, high = max(low, mean[c] - reach), max(high, mean[c] + reach)
        top, least = max(top, mean[c]), min(least, variance[c])
    width = 3 * np.sqrt(1.5 + least)
    first, last = np.arcsinh((low - 3 - top) / width), np.arcsinh((high + 14 - top) / width)
    step = (last - first) / (_NODES - 1)
    rising, growth = np.exp(first), np.exp(step)
    for j in range(_NODES):
        grid[0, j] = top + 0.5 * width * (rising - 1 / rising)
        grid[1, j] = 0.5 * width * step * (rising + 1 / rising)
        rising *= growth
    table[:] = 1e-30
    u = grid[0]
    for c in range(len(mean)):
        F, p, p1, p2 = table[c, 0], table[c, 1], table[c, 2], table[c, 3]
        for k in range(len(WEIGHTS)):
            scale, centre = 1 / np.sqrt(variance[c] + SPREADS[k] ** 2), mean[c] + MEANS[k]
            weight = WEIGHTS[k]
            for j in range(_NODES):
                z = (u[j] - centre) * scale
                density = weight * 0.3989422804014327 * decay(0.5 * z * z)
                t = 1 / (1 + 0.2316419 * abs(z))  # Abramowitz & Stegun, 26.2.17
                series = 1.781477937 + t * (-1.821255978 + t * 1.330274429)
                tail = density * t * (0.319381530 + t * (-0.356563782 + t * series))
                F[j] += weight - tail if z > 0 else tail
                p[j] += density * scale
                p1[j] -= density * scale * scale * z
                p2[j] += density * scale * scale * scale * (z * z - 1)
    for c in range(len(mean)):  # the weights take in Π F, and each class's entries lose their F
        for j in range(_NODES):
            grid[1, j] *= table[c, 0, j]
            inverse = 1 / table[c, 0, j]
            table[c, 1, j] *= inverse
            table[c, 2, j] *= inverse
            table[c, 3, j] *= inverse


@compiled
def tilt(
    labels: Array, mean: Array, variance: Array, value: Array, first: Array, second: Array
) -> None:
    """The log of each label's average probability, and its derivatives in each mean."""
    grid, table = np.empty((2, _NODES)), np.empty((len(mean), 4, _NODES))
    for i in range(len(labels)):
        _tabulate(mean[:, i], variance[:, i], grid, table)
        y, total, bend, pull = labels[i], 1e-300, 0.0, 0.0
        for j in range(_NODES):
            bend += grid[1, j] * table[y, 3, j]
            grid[1, j] *= table[y, 1, j]
            total += grid[1, j]
        for c in range(len(mean)):
            if c != y:
                slope, curve = 0.0, 0.0
                for j in range(_NODES):
                    slope -= grid[1, j] * table[c, 1, j]
                    curve += grid[1, j] * table[c, 2, j]
                first[c, i], second[c, i] = slope / total, curve / total - (slope / total) ** 2
                pull -= slope / total
        value[i], first[y, i], second[y, i] = np.log(total), pull, bend / total - pull * pull


@compiled
def average(mean: Array, variance: Array, log_total: Array, shares: Array, slopes: Array) -> None:
    """E log Σ exp f, which is E max u less the Gumbel's mean, and its derivatives in each mean."""
    grid, table = np.empty((2, _NODES)), np.empty((len(mean), 4, _NODES))
    for i in range(len(log_total)):
        _tabulate(mean[:, i], variance[:, i], grid, table)
        total, greatest = 0.0, 0.0
        for c in range(len(mean)):
            share, slope = 0.0, 0.0
            for j in range(_NODES):
                share += grid[1, j] * table[c, 1, j]
                greatest += grid[1, j] * table[c, 1, j] * grid[0, j]
                slope -= grid[1, j] * table[c, 2, j]
            shares[c, i], slopes[c, i] = share, slope
            total += share
        for c in range(len(mean)):
            shares[c, i] = max(shares[c, i] / total, 1e-16)
        log_total[i] = greatest / total - 0.5772156649015329
