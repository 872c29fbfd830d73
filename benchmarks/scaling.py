"""Time and peak memory of a whole default fit and 1,000 predictions, as the rows grow.

Each fit has a process of its own, whose memory includes the interpreter and the data.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from harness import figure, print_table, processor

# The solver, the columns, and the numbers of rows.
RUNS = {
    "statespace": ("statespace", 1, [10**5, 10**6, 10**7]),
    "vecchia": ("vecchia", 2, [10**4, 10**5, 10**6]),
    "inducing": ("inducing", 2, [10**4, 10**5]),
    "map": ("auto", 2, [10**6]),
    "crossover": ("auto", 5, [1000, 1500, 1501, 3000, 8000, 8001, 16_000]),
}


def sample(rows, columns, rng):
    """Waves of many lengths, and noise of standard deviation 0.2."""
    X, waves = rng.random((rows, columns)), np.random.default_rng(0)
    y = 0.2 * rng.normal(size=rows)
    for frequency in np.geomspace(2, 2 * 1000 ** (1 / columns), 12):
        y += np.sin(X @ waves.normal(0, frequency, columns) + frequency) / frequency**0.5
    return X, y


def measure(solver, columns, rows):
    from covary import GPRegressor

    rng = np.random.default_rng(1)
    GPRegressor(solver=solver).fit(*sample(2500, columns, rng))  # loads the compiled loops
    (X, y), (X_test, y_test) = sample(rows, columns, rng), sample(1000, columns, rng)
    start = time.perf_counter()
    model = GPRegressor(solver=solver).fit(X, y)
    lower, upper = (dist := model.predict_dist(X_test)).interval(0.95)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    rmse, held = np.sqrt(np.mean((dist.mean - y_test) ** 2)), (lower < y_test) & (y_test < upper)
    return [model.solver_, figure(seconds), f"{peak:.2f}", f"{rmse:.3f}", f"{held.mean():.1%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    table = []
    for solver, columns, sizes in (RUNS[name] for name in parser.parse_args().runs):
        for rows in sizes:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                result = process.submit(measure, solver, columns, rows).result()
            table.append([solver, columns, f"{rows:,}", *result])
    print(f"{processor()}\n")
    header = ["Asked", "Columns", "Rows", "Solver", "Seconds", "Peak GB", "RMSE", "Coverage"]
    print_table(header, table)


if __name__ == "__main__":
    main()
