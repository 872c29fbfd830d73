"""Counts beside a negative binomial GLM; changing noise and outliers beside normal noise.

covary gets the raw table. The GLM gets indicators of each level of the calendar's columns too.
In a set with outliers, 5% of the training targets are moved by 5 to 15 standard deviations.
"""

from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from harness import argument_parser, collect, figure, print_table
from sklearn.model_selection import KFold

COUNTS = {"quine": 10, "coal_yearly": 10, "bike_hourly_counts": 1}  # how many of ten folds to run
OUTLIERS = {"snelson": 5, "mcycle": 5, "diabetes": 3, "yacht": 3, "concrete": 1}
SETS = {
    **{name: (folds, ["count"]) for name, folds in COUNTS.items()},
    **{name: (folds, ["gaussian", "student_t"]) for name, folds in OUTLIERS.items()},
    **{f"{name}+outliers": (folds, ["gaussian", "student_t"]) for name, folds in OUTLIERS.items()},
}
SETS["mcycle"] = (5, ["gaussian", "student_t", "heteroscedastic"])
CALENDAR = ["season", "mnth", "hr", "weekday", "weathersit"]


def table(name, library, data):
    frame = datasets.diabetes(data) if name == "diabetes" else datasets.read(data, name)
    if name == "bike_hourly_counts":
        frame["dteday"] = pd.to_datetime(frame["dteday"])
        frame = frame if library == "covary" else frame.astype(dict.fromkeys(CALENDAR, "category"))
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(float)


def with_outliers(y, seed):
    rng, moved = np.random.default_rng(seed), y.copy()
    rows = rng.choice(len(y), round(0.05 * len(y)), replace=False)
    moved[rows] += rng.choice([-1, 1], len(rows)) * rng.uniform(5, 15, len(rows)) * y.std()
    return moved


def cases(library, options):
    for name in options.sets if library == "covary" else [s for s in options.sets if s in COUNTS]:
        (X, y), (count, likelihoods) = table(name.split("+")[0], library, options.data), SETS[name]
        folds = KFold(10 if name in COUNTS else 5, shuffle=True, random_state=0).split(X)
        for fold, (train, test) in enumerate(list(folds)[:count]):
            pair = X.iloc[train], X.iloc[test]
            pair = pair if library == "covary" else datasets.to_numbers(*pair)
            seen = with_outliers(y[train], fold) if "+" in name else y[train]
            rows = {"X": pair[0], "y": seen, "X_test": pair[1], "y_test": y[test]}
            for each in likelihoods:
                yield {"set": name, "likelihood": each, "fold": fold}, rows | {"likelihood": each}


def main():
    parser = argument_parser(__doc__, ["covary", "statsmodels"])
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options = parser.parse_args()
    keys = ["set", "likelihood", "fold"]
    records = collect("counts", lambda name: list(cases(name, options)), keys, options)
    summary = {"seconds": "median", "density": "mean", "squared_error": "mean", "coverage": "mean"}
    scores = pd.DataFrame(records).groupby(["set", "library", "likelihood"]).agg(summary)
    print_table(
        ["Set", "Library", "Likelihood", "Seconds", "Log density", "RMSE", "Coverage"],
        [
            [*key, figure(seconds), f"{density:.3f}", figure(squares**0.5), f"{coverage:.1%}"]
            for key, seconds, density, squares, coverage in scores.itertuples()
        ],
    )


if __name__ == "__main__":
    main()
