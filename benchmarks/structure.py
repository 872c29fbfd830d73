"""What `kernel="search"` finds: on the CO₂ record, in planted series and in pure noise."""

import argparse
import time

import numpy as np
from datasets import read
from harness import print_table, processor

from covary import GPRegressor
from covary.kernels import CentredPeriodic, Constant, Linear, Periodic, Product, Sum

EXPERT = -108.5  # Rasmussen & Williams, §5.4.3
KINDS = {Linear: "line", Periodic: "cycle", CentredPeriodic: "cycle"}


def terms(kernel):
    """Each term as its factors' kinds, and the periods. RBF and Matérn both count as smooth."""
    kinds, periods = [], []
    for term in kernel.kernels if isinstance(kernel, Sum) else [kernel]:
        factors = term.kernels if isinstance(term, Product) else [term]
        names = [KINDS.get(type(k), "smooth") for k in factors]
        kinds += [] if isinstance(term, Constant) else ["*".join(sorted(names))]
        periods += [k.period for k in factors if isinstance(k, Periodic)]
    return sorted(kinds), sorted(periods)


def planted(structure, rng, rows=200):
    """A series with this structure, at random times and in random units, and its periods."""
    u, y, periods = np.sort(rng.random(rows)), np.zeros(rows), []
    for term in structure:
        part = np.ones(rows)
        if "line" in term:
            part *= 3 * (u + 0.1) * rng.choice([-1, 1])
        if "smooth" in term:  # a draw of an RBF process, by random features
            scale = 0.25 if "cycle" in term else rng.uniform(0.08, 0.15)
            angles = np.outer(u, rng.normal(0, 1 / scale, 50)) + rng.uniform(0, 2 * np.pi, 50)
            draw = np.cos(angles).sum(axis=1)
            part *= draw / draw.std()
        if "cycle" in term:
            periods.append(rng.uniform(0.04, 0.06) * 2.6 ** len(periods))
            phase = 2 * np.pi * u / periods[-1] + rng.uniform(0, 2 * np.pi)
            part *= np.sin(phase) + 0.4 * np.cos(2 * phase)
        y += part
    unit, size = 10.0 ** rng.uniform(-2, 4, 2)
    y = size * (y + rng.normal(10, 0.2, rows))
    return unit * (u + rng.uniform(0, 50)), y, unit * np.array(periods)


STRUCTURES = [
    [],
    ["line"],
    ["smooth"],
    ["cycle"],
    ["cycle", "line"],
    ["cycle", "smooth"],
    ["cycle", "cycle"],
    ["cycle*line"],
    ["cycle*smooth"],
    ["cycle*line", "line"],
    ["cycle*smooth", "line"],
]


def recovery(seeds):
    rows = []
    for number, structure in enumerate(STRUCTURES):
        missed, start = [], time.perf_counter()
        for seed in seeds:
            x, y, periods = planted(structure, np.random.default_rng([number, seed]))
            kinds, found = terms(GPRegressor("search").fit(x, y).kernel_)
            if kinds != structure or not np.allclose(found, periods, rtol=0.03):
                missed.append(" + ".join(kinds) + " (another period)" * (kinds == structure))
        seconds = (time.perf_counter() - start) / len(seeds)
        right = f"{len(seeds) - len(missed)} of {len(seeds)}"
        rows.append([" + ".join(structure) or "noise", right, f"{seconds:.1f}", "; ".join(missed)])
    print_table(["Planted", "Found exactly", "Seconds each", "Found instead"], rows)


def carbon_dioxide(data):
    table, rows = read(data, "co2_rw_1958_2003"), []
    for mean in ("zero", "constant"):
        y = table["co2_ppm"] - table["co2_ppm"].mean() * (mean == "zero")
        start = time.perf_counter()
        model = GPRegressor("search", mean=mean).fit(table[["year"]], y)
        seconds, evidence = time.perf_counter() - start, model.log_marginal_likelihood_value_
        rows.append([mean, f"{evidence:.1f}", EXPERT, f"{seconds:.1f}"])
    print_table(["Mean", "Log evidence", "Expert's, zero mean", "Seconds"], rows)
    print("\n".join(model.describe()), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder with co2_rw_1958_2003.csv")
    parser.add_argument("--seeds", type=int, nargs="*", default=range(100, 105))
    options = parser.parse_args()
    GPRegressor("search").fit(*planted(["cycle"], np.random.default_rng(0), 40)[:2])  # compiles
    print(f"{processor()}\n")
    if options.data:
        carbon_dioxide(options.data)
    if options.seeds:
        recovery(options.seeds)


if __name__ == "__main__":
    main()
