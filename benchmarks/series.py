"""The log evidence of a long, unevenly spaced series, alone and with its gradient.

Exits with an error if the libraries disagree on the value.
"""

import itertools
import math

import numpy as np
from harness import argument_parser, collect, figure, print_table

PEERS = ["celerite2", "tinygp"]
LIBRARIES = ["covary", *PEERS]
KEYS = ["kernel", "rows", "gradient"]

# Sums of Matérn terms of variance 1, as pairs of ν and a length scale.
KERNELS = {
    "3/2": [(1.5, 2.0)],
    "5/2": [(2.5, 2.0)],
    "3/2+3/2": [(1.5, 2.0), (1.5, 30.0)],
    "5/2+3/2": [(2.5, 2.0), (1.5, 30.0)],
}


def cases(library, options):
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, options.rows / 100, options.rows))
    y = np.sin(t) + 0.3 * rng.standard_normal(options.rows)
    shared = {"t": t, "y": y, "noise": 0.1, "seconds": options.seconds, "memory": False}
    for kernel, gradient in itertools.product(options.kernels, [False, True]):
        # celerite2 has no Matérn 5/2, and its NumPy interface no gradient.
        if library != "celerite2" or not (gradient or "5/2" in kernel):
            labels = {"kernel": kernel, "rows": options.rows, "gradient": gradient}
            yield (
                labels,
                shared | {"maker": "series", "terms": KERNELS[kernel], "gradient": gradient},
            )


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=list(KERNELS))
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--seconds", type=float, default=1.0, help="time spent on each median")
    options = parser.parse_args()
    records = collect("evidence", lambda name: list(cases(name, options)), KEYS, options)

    rows, disagreements = [], []
    for case in itertools.product(options.kernels, [options.rows], [False, True]):
        results = {r["library"]: r for r in records if tuple(r[key] for key in KEYS) == case}
        ms = {name: 1000 * results.get(name, {}).get("seconds", math.nan) for name in LIBRARIES}
        numbers = [*ms.values(), *(ms[peer] / ms["covary"] for peer in PEERS)]
        cells = ["" if math.isnan(number) else figure(number) for number in numbers]
        rows.append([case[0], "yes" if case[2] else "no", *cells])
        values = {name: record["value"] for name, record in results.items()}
        pairs = itertools.combinations(values.values(), 2)
        if not all(math.isclose(a, b, rel_tol=1e-6) for a, b in pairs):
            disagreements.append(f"The values differ at {case}: {values}")
    print(f"Median milliseconds for {options.rows:,} rows.\n")
    print_table(["Matérn", "Gradient", *LIBRARIES, *(f"{peer} / covary" for peer in PEERS)], rows)
    if disagreements:
        raise SystemExit("\n".join(disagreements))
    print("The values agree to one part in a million.")


if __name__ == "__main__":
    main()
