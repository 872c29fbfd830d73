"""The log evidence and its gradient: an ARD Matérn 5/2 kernel, alone or with an ARD RBF.

Exits with an error if the libraries disagree on the value.
"""

import itertools
import math

import numpy as np
from harness import argument_parser, collect, figure, print_table

PEERS = ["sklearn", "gpy", "gpytorch", "tinygp"]
LIBRARIES = ["covary", *PEERS, "lapack"]
KERNELS = ["matern", "sum", "product"]
KEYS = ["kernel", "rows", "columns"]


def problem(kernel, rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = np.sin(X.sum(axis=1) / np.sqrt(columns)) + 0.3 * rng.standard_normal(rows)
    lengthscales = np.sqrt(columns) * rng.uniform(0.7, 1.4, (2, columns))
    return {"X": X, "y": y, "kernel": kernel, "lengthscales": lengthscales, "noise": 0.1}


def shapes(options):
    for kernel in options.kernels:
        columns = options.columns or ([2, 8, 30] if kernel == "matern" else [8])
        yield from itertools.product([kernel], options.rows, columns)


def cases(library, options):
    settings = {"seconds": options.seconds, "memory": library == "covary"}
    for shape in shapes(options):
        yield dict(zip(KEYS, shape, strict=True)), problem(*shape) | settings


def cells(results):
    """One shape's times in milliseconds, then covary's standing."""
    ms = {library: 1000 * record["seconds"] for library, record in results.items()}
    ours = ms.get("covary", math.nan)
    numbers = [
        *(ms.get(library, math.nan) for library in LIBRARIES),
        min((ms[peer] for peer in PEERS if peer in ms), default=math.nan) / ours,
        ours / ms.get("lapack", math.nan),
        results.get("covary", {}).get("matrices", math.nan),
    ]
    return ["" if math.isnan(number) else figure(number) for number in numbers]


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=KERNELS)
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 500, 2000])
    parser.add_argument("--columns", nargs="+", type=int, help="default: 2 8 30; combined: 8")
    parser.add_argument("--seconds", type=float, default=0.5, help="time spent on each median")
    options = parser.parse_args()
    records = collect("evidence", lambda name: list(cases(name, options)), KEYS, options)

    rows, disagreements = [], []
    for shape in shapes(options):
        results = {r["library"]: r for r in records if tuple(r[key] for key in KEYS) == shape}
        rows.append([*shape, *cells(results)])
        values = {name: r["value"] for name, r in results.items() if name != "lapack"}
        pairs = itertools.combinations(values.values(), 2)
        if not all(math.isclose(a, b, rel_tol=1e-6) for a, b in pairs):
            disagreements.append(f"The values differ at {shape}: {values}")
    print("Median milliseconds. The speed-up is over the fastest peer; memory is covary's peak.\n")
    print_table([*KEYS, *LIBRARIES, "speed-up", "covary / lapack", "n × n matrices"], rows)
    if disagreements:
        raise SystemExit("\n".join(disagreements))
    print("The values agree to one part in a million.")


if __name__ == "__main__":
    main()
