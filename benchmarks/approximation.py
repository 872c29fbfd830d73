"""How far the default fit is from an exact one, at sizes where that is still possible.

"Exact" is the default model with solver="dense" throughout. "Approximate" is the default with its
dense predictions switched off, which is what a larger table gets.
"""

import argparse
import json
import time
from pathlib import Path
from unittest import mock

import numpy as np
from harness import figure, print_table, processor

from covary import GPRegressor
from covary.selection import solver_choice

# Rows, columns, smoothness, and the noise as a share of the signal's standard deviation.
CASES = [
    *(
        (3000, d, kind, noise)
        for d in (1, 2, 8, 20)
        for kind in ("smooth", "rough")
        for noise in (0.01, 0.3, 3.0)
    ),
    (5000, 4, "smooth", 0.1),
    (8000, 2, "rough", 1.0),
    (8000, 8, "smooth", 0.01),
]
TEST_ROWS = 2000


def problem(rows, columns, kind, noise):
    """A draw from an RBF or Matérn ½ GP, by random Fourier features. Later columns matter less."""
    rng = np.random.default_rng([rows, columns, len(kind), round(100 * noise)])
    lengthscales = 0.05 * columns**1.2 * np.geomspace(1, 4, columns)
    frequencies = rng.normal(size=(columns, 3000)) / lengthscales[:, None]
    if kind == "rough":
        frequencies /= 2 * np.abs(rng.normal(size=3000))
    X = rng.random((rows + TEST_ROWS, columns))
    f = np.cos(X @ frequencies + rng.uniform(0, 2 * np.pi, 3000)) @ rng.normal(size=3000)
    y = f / f.std() + noise * rng.normal(size=len(f))
    return X[:rows], y[:rows], X[rows:], y[rows:]


def scores(case, **settings):
    X, y, X_test, y_test = problem(*case)
    start = time.perf_counter()
    model = GPRegressor(**settings).fit(X, y)
    seconds, dist = time.perf_counter() - start, model.predict_dist(X_test)
    rmse = np.sqrt(np.mean((dist.mean - y_test) ** 2))
    return {
        "solver": model.solver_,
        "seconds": seconds,
        "density": dist.log_prob(y_test).mean(),
        "rmse": rmse,
    }


def against(ours, exact):
    density, rmse = ours["density"] - exact["density"], ours["rmse"] / exact["rmse"] - 1
    return [ours["solver"], figure(ours["seconds"]), f"{density:+.3f}", f"{rmse:+.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exact", type=Path, help="keep the slow exact fits' scores in this file")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)))
    options = parser.parse_args()
    exact = (
        json.loads(options.exact.read_text()) if options.exact and options.exact.exists() else {}
    )
    table = []
    for case in (CASES[i] for i in options.cases):
        if str(case) not in exact:
            exact[str(case)] = scores(case, solver="dense")
            if options.exact:
                options.exact.write_text(json.dumps(exact))
        default, reference = scores(case), exact[str(case)]
        with mock.patch.object(solver_choice, "PREDICT_DENSELY", 0):
            approximate = scores(case)
        table.append(
            [
                *case,
                figure(reference["seconds"]),
                *against(default, reference),
                *against(approximate, reference),
            ]
        )
    print(f"{processor()}\n")
    each = ["s", "nats", "RMSE"]
    print_table(
        [
            "Rows",
            "Columns",
            "Function",
            "Noise",
            "Exact, s",
            "Default",
            *each,
            "Approximate",
            *each,
        ],
        table,
    )


if __name__ == "__main__":
    main()
