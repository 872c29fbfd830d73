"""Effective samples a second of NUTS over a GP's hyperparameters, beside NumPyro.

Each library keeps 1,000 draws from each of two chains. The time includes tuning and, for covary,
finding the mode and conditioning on the draws. It leaves out compilation.
"""

import arviz
import numpy as np
from harness import argument_parser, collect, figure, print_table

SIZES = [(50, 1), (100, 4), (200, 4)]


def cases(library):
    for rows, columns in SIZES:
        rng = np.random.default_rng(rows)
        X = rng.normal(size=(rows, columns))
        y = np.sin(X * rng.uniform(0.3, 2, columns)).mean(axis=1) + 0.2 * rng.normal(size=rows)
        yield {"rows": rows, "columns": columns}, {"X": X, "y": y}


def main():
    options = argument_parser(__doc__, ["covary", "numpyro"]).parse_args()
    table = []
    for r in collect("nuts", lambda name: list(cases(name)), ["rows", "columns"], options):
        each = np.moveaxis(r["draws"], 2, 0)
        least, r_hat = min(map(arviz.ess, each)), max(map(arviz.rhat, each))
        figures = [*map(figure, [r["seconds"], least, least / r["seconds"]]), f"{r_hat:.3f}"]
        table.append([r["rows"], r["columns"], r["library"], *figures, f"{each[0].mean():.2f}"])
    header = ["Rows", "Columns", "Library", "Seconds", "Least ESS", "A second", "R̂", "Mean log ℓ₁"]
    print_table(header, sorted(table))


if __name__ == "__main__":
    main()
