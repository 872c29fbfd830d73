"""Effective samples a second of NUTS over a GP's hyperparameters, beside NumPyro.

Each library keeps 1,000 draws from each of two chains. The time includes tuning and, for covary,
finding the mode and conditioning on the draws. NumPyro compiles each new model, and the rate
is given without and with that time.
"""

import arviz
import numpy as np
from harness import argument_parser, collect, figure, print_table

COLUMNS = {50: 1, 100: 4, 200: 4}  # for each number of rows


def cases(sizes):
    for rows in sizes:
        rng, columns = np.random.default_rng(rows), COLUMNS[rows]
        X = rng.normal(size=(rows, columns))
        y = np.sin(X * rng.uniform(0.3, 2, columns)).mean(axis=1) + 0.2 * rng.normal(size=rows)
        yield {"rows": rows, "columns": columns}, {"X": X, "y": y}


def main():
    parser = argument_parser(__doc__, ["covary", "numpyro"])
    parser.add_argument("--rows", type=int, nargs="+", choices=COLUMNS, default=list(COLUMNS))
    options = parser.parse_args()
    table = []
    for r in collect("nuts", lambda _: list(cases(options.rows)), ["rows", "columns"], options):
        each = np.moveaxis(r["draws"], 2, 0)
        least, r_hat = min(map(arviz.ess, each)), max(map(arviz.rhat, each))
        rates = [least / r["seconds"], least / (r["seconds"] + r["compiling"])]
        figures = [*map(figure, [r["seconds"], least, *rates]), f"{r_hat:.3f}"]
        table.append([r["rows"], r["columns"], r["library"], *figures, f"{each[0].mean():.2f}"])
    header = ["Rows", "Columns", "Library", "Seconds", "Least ESS", "A second", "With compiling"]
    header += ["R̂", "Mean log ℓ₁"]
    print_table(header, sorted(table))


if __name__ == "__main__":
    main()
