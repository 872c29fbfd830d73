"""Functions to minimise over the unit cube, with their optima moved by the seed.

The formulas are the usual ones, as collected in Surjanovic & Bingham's virtual library.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


def branin(x):
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def goldstein_price(x):
    a, b = x
    first = 19 - 14 * a + 3 * a * a - 14 * b + 6 * a * b + 3 * b * b
    second = 18 - 32 * a + 12 * a * a + 48 * b - 36 * a * b + 27 * b * b
    return (1 + (a + b + 1) ** 2 * first) * (30 + (2 * a - 3 * b) ** 2 * second)


def _wells(x, widths, centres):
    squares = (np.array(widths) * (x - 1e-4 * np.array(centres)) ** 2).sum(axis=1)
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-squares)


def hartmann3(x):
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return _wells(x, [[3, 10, 30], [0.1, 10, 35]] * 2, centres)


def hartmann6(x):
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return _wells(x, widths, centres)


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum()


def styblinski_tang(x):
    return 0.5 * (x**4 - 16 * x**2 + 5 * x).sum()


def ackley(x):
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(x * x)))
    return 20 + np.e - funnel - np.exp(np.cos(2 * np.pi * x).mean())


def griewank(x):
    return 1 + x @ x / 4000 - np.cos(x / np.sqrt(np.arange(1, len(x) + 1))).prod()


def svr(x):
    """The cross-validated squared error of a support vector regression on the diabetes table."""
    from sklearn.datasets import load_diabetes
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVR

    X, y = load_diabetes(return_X_y=True)
    model = SVR(C=10 ** x[0], gamma=10 ** x[1], epsilon=10 ** x[2])
    return -cross_val_score(model, X, y, cv=3, scoring="neg_mean_squared_error").mean()


@dataclass(frozen=True)
class Problem:
    function: Callable
    size: int
    low: object
    high: object
    calls: int
    least: float | None  # None where only the searches themselves tell
    optimum: float | None = None  # the same in every coordinate, and so moved anywhere in the box
    noise: float = 0.0

    def shifted(self, seed):
        """The function on the unit cube. Its optimum moves to anywhere in the middle 80% of each
        range or, where the box belongs to the function, by up to a tenth of it."""
        low, width = np.array(self.low), np.subtract(self.high, self.low)
        draw = np.random.default_rng([seed, self.size]).uniform(-1, 1, self.size)
        if self.optimum is not None:
            low = self.optimum - (0.5 + 0.4 * draw) * width
        elif self.least is not None:
            low = low + 0.1 * draw * width
        return lambda u: float(self.function(low + width * np.asarray(u)))


PROBLEMS = {
    "branin": Problem(branin, 2, (-5, 0), (10, 15), 30, 5 / (4 * np.pi)),
    "goldstein_price": Problem(goldstein_price, 2, -2, 2, 30, 3.0),
    "hartmann3_noisy": Problem(hartmann3, 3, 0, 1, 30, -3.86278, noise=0.1),
    "rosenbrock": Problem(rosenbrock, 4, -2.048, 2.048, 40, 0.0, optimum=1.0),
    "styblinski_noisy": Problem(styblinski_tang, 4, -5, 5, 40, -156.664663, noise=2.0),
    "ackley": Problem(ackley, 5, -32.768, 32.768, 50, 0.0, optimum=0.0),
    "hartmann6": Problem(hartmann6, 6, 0, 1, 50, -3.3223680114),
    "griewank": Problem(griewank, 20, -600, 600, 60, 0.0, optimum=0.0),
    "svr_tuning": Problem(svr, 3, (-1, -2, -1), (4, 2, 2), 30, None),
}
