"""A whole fit and prediction on real tables: time, log predictive density, RMSE and coverage.

covary gets the raw data frame. Peers get numbers, standardised, and run L-BFGS from one start to
their default convergence, with an ARD Matérn 5/2 kernel and learned noise (BoTorch: its defaults).
"""

from pathlib import Path

import datasets
import pandas as pd
from harness import argument_parser, collect, figure, print_table

LIBRARIES = ["covary", "sklearn", "gpy", "botorch", "tinygp"]
SUMMARY = {"seconds": "median", "density": "mean", "rmse": "mean", "coverage": "mean"}


def cases(library, options):
    for name in options.sets:
        for split in range(options.splits or (3 if name in datasets.STANDARD else 5)):
            X, y, X_test, y_test = datasets.load(name, split, options.data)
            if library != "covary":
                X, X_test = datasets.to_numbers(X, X_test)
            arguments = {"X": X, "y": y, "X_test": X_test, "y_test": y_test, "first": split == 0}
            yield {"set": name, "split": split}, arguments


def summarise(results):
    """One set's scores by library, on the splits that every library finished."""
    finished = results.groupby("split")["library"].transform("size")
    shared = results[finished == finished.max()]
    return shared.groupby("library", sort=False).agg({"split": "size", **SUMMARY})


def print_scores(scores):
    header = ["Set", "Library", "Splits", "Seconds", "Log density", "RMSE", "Coverage"]
    rows = [
        [name, library, splits, figure(seconds), f"{density:.3f}", figure(rmse), f"{coverage:.1%}"]
        for name, table in scores.items()
        for library, splits, seconds, density, rmse, coverage in table.itertuples()
    ]
    print_table(header, rows)


def print_comparison(scores):
    """covary against whichever peer is best on each set, at each score."""
    rows, gains = [], {}
    for name, table in scores.items():
        if "covary" not in table.index or len(table) < 2:
            continue
        ours, peers = table.loc["covary"], table.drop("covary")
        gains[name] = ours.density - peers.density.max()
        rows.append(
            [
                name,
                f"{peers.seconds.min() / ours.seconds:.1f}x ({peers.seconds.idxmin()})",
                f"{gains[name]:+.3f} ({peers.density.idxmax()})",
                f"{ours.rmse / peers.rmse.min():.3f} ({peers.rmse.idxmin()})",
                f"{ours.coverage:.1%}",
            ]
        )
    if rows:
        print_table(["Set", "Speed-up", "Density gained", "RMSE ratio", "Coverage"], rows)
    for label, names in [("standard", datasets.STANDARD), ("other", datasets.SEEDED)]:
        if group := [gains[name] for name in names if name in gains]:
            print(f"Mean gain on {len(group)} {label} sets: {sum(group) / len(group):+.3f} nats.")


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=datasets.NAMES, default=datasets.NAMES)
    parser.add_argument("--splits", type=int, help="default: 3 of the standard sets, 5 of the rest")
    options = parser.parse_args()
    records = collect("table", lambda name: list(cases(name, options)), ["set", "split"], options)
    if not records:
        raise SystemExit("No library finished a fit.")
    by_set = dict(list(pd.DataFrame(records).groupby("set")))
    scores = {name: summarise(by_set[name]) for name in options.sets if name in by_set}
    print_scores(scores)
    print_comparison(scores)


if __name__ == "__main__":
    main()
