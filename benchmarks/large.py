"""A whole default fit and prediction on large real tables, and on a satellite map beside GPBoost.

The tables are scored on the first 1,000 test rows of their first split. Sixteen years of hourly
electricity load are fitted with daily and weekly terms, and scored on 1,000 random hours left out.
"""

import time
from pathlib import Path

import datasets
import numpy as np
from harness import argument_parser, collect, figure, print_table

import covary

MAP, LOAD = "heaton_satellite", "pjm_hourly_load"
SETS = [*datasets.LARGE, MAP, LOAD]
SEASONS = "Matern(1.5) + Matern(0.5) * Periodic(Fixed(1)) + Periodic(Fixed(7))"  # in days


def cases(library, options):
    for name in options.sets:
        if name == LOAD or (library != "covary" and name != MAP):
            continue
        X, y, X_test, y_test = datasets.load(name, 0, options.data)
        if name != MAP:
            X_test, y_test = X_test[:1000], y_test[:1000]
        if library != "covary":
            X, X_test = datasets.to_numbers(X, X_test)
        yield {"set": name}, {"X": X, "y": y, "X_test": X_test, "y_test": y_test, "first": False}


def hourly_load(data):
    frame = datasets.read(data, LOAD).sample(frac=1, random_state=0)
    days, y = frame["hour"].to_numpy() / 24, frame["load_mw"].to_numpy(float)
    start = time.perf_counter()
    dist = covary.GPRegressor(SEASONS).fit(days[1000:], y[1000:]).predict_dist(days[:1000])
    (lower, upper), y = dist.interval(0.95), y[:1000]
    return {
        "set": LOAD,
        "library": "covary",
        "seconds": time.perf_counter() - start,
        "density": dist.log_prob(y).mean(),
        "rmse": np.sqrt(np.mean((dist.mean - y) ** 2)),
        "coverage": np.mean((lower <= y) & (y <= upper)),
    }


def main():
    parser = argument_parser(__doc__, ["covary", "gpboost"])
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = parser.parse_args()
    records = collect("table", lambda name: list(cases(name, options)), ["set"], options)
    if LOAD in options.sets:
        records.append(hourly_load(options.data))
    rows = [
        [
            r["set"],
            r["library"],
            figure(r["seconds"]),
            f"{r['density']:.3f}",
            f"{r['rmse']:.4g}",
            f"{r['coverage']:.1%}",
        ]
        for r in records
    ]
    print_table(["Set", "Library", "Seconds", "Log density", "RMSE", "Coverage"], rows)


if __name__ == "__main__":
    main()
