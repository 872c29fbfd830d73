"""The variational bound and its gradient at given inducing points, for an ARD Matérn 5/2 kernel.

The peers' gradients, like covary's, leave the points where they are. Exits with an error if the
libraries disagree on the value.
"""

import math

from evidence import problem
from harness import argument_parser, collect, figure, print_table

PEERS = ["gpy", "gpytorch"]
LIBRARIES = ["covary", *PEERS]
KEYS = ["rows", "points"]


def case(library, rows, options):
    table = problem("matern", rows, options.columns)
    arguments = {key: table[key] for key in ("X", "y", "noise")} | {
        "maker": "inducing",
        "lengthscales": table["lengthscales"][0],
        "points": table["X"][: options.points].copy(),
        "seconds": options.seconds,
        "memory": library == "covary",
    }
    return {"rows": rows, "points": options.points}, arguments


def cases(library, options):
    factors = sorted({1, options.growth}) if library == "covary" else [1]
    return [case(library, factor * options.rows, options) for factor in factors]


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    parser.add_argument("--rows", type=int, default=40_000)
    parser.add_argument("--columns", type=int, default=8)
    parser.add_argument("--points", type=int, default=512)
    parser.add_argument("--growth", type=int, default=10, help="covary also takes rows times this")
    parser.add_argument("--seconds", type=float, default=2.0, help="time spent on each median")
    options = parser.parse_args()
    records = collect("evidence", lambda name: cases(name, options), KEYS, options)

    ours = {r["rows"]: r["seconds"] for r in records if r["library"] == "covary"}
    rows = [
        [
            r["library"],
            f"{r['rows']:,}",
            f"{r['value']:.4f}",
            figure(r["seconds"]),
            figure(r["seconds"] / ours.get(r["rows"], math.nan)),
            figure(r["matrices"] * 8 * r["rows"] ** 2 / 1e6) if "matrices" in r else "",
        ]
        for r in records
    ]
    print_table(["Library", "Rows", "Bound", "Median seconds", "Over covary's", "Peak MB"], rows)
    values = [r["value"] for r in records if r["rows"] == options.rows]
    if not math.isclose(min(values), max(values), rel_tol=1e-6):
        raise SystemExit(f"The values differ: {values}")
    print("The values agree to one part in a million.")


if __name__ == "__main__":
    main()
