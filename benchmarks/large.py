"""A whole default fit and prediction on large real tables, and on a satellite map beside GPBoost.

The tables are scored on the first 1,000 test rows of their first split.
"""

from pathlib import Path

import datasets
from harness import argument_parser, collect, figure, print_table

MAP = "heaton_satellite"
SETS = [*datasets.LARGE, MAP]


def cases(library, options):
    for name in options.sets if library == "covary" else {MAP} & {*options.sets}:
        X, y, X_test, y_test = datasets.load(name, 0, options.data)
        if name != MAP:
            X_test, y_test = X_test[:1000], y_test[:1000]
        if library != "covary":
            X, X_test = datasets.to_numbers(X, X_test)
        yield {"set": name}, {"X": X, "y": y, "X_test": X_test, "y_test": y_test, "first": False}


def main():
    parser = argument_parser(__doc__, ["covary", "gpboost"])
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = parser.parse_args()
    records = collect("table", lambda name: list(cases(name, options)), ["set"], options)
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
