"""The deep GP: a training step beside GPyTorch's, and whole fits on kin8nm and a step function."""

from itertools import groupby
from pathlib import Path

import numpy as np
from datasets import load
from harness import argument_parser, collect, figure, print_table

LIBRARIES = ["covary", "gpytorch"]
KEYS = ["task", "model", "split"]
MODELS = {0: "GPRegressor", 1: "1 layer", 2: "2 layers", 3: "3 layers"}


def jump(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows + 2000, 1))
    y = (x[:, 0] > 0) + 0.05 * rng.normal(size=len(x))
    return x[:rows], y[:rows], x[rows:], y[rows:]


def steps(library, options):
    X, y = (np.asarray(part) for part in load("kin8nm", 0, options.data)[:2])
    variants = {"float64, 2 draws": {}}
    if library == "gpytorch":
        pairs = [(64, 2), (32, 2), (32, 1)]
        variants = {f"float{b}, {d} draw{'s' * (d > 1)}": {"bits": b, "draws": d} for b, d in pairs}
    for batch in (256, 1024):
        for name, settings in variants.items():
            labels = {"task": f"step of {batch} rows", "model": name, "split": 0}
            yield labels, {"X": X, "y": y, "points": 100, "batch": batch, **settings}


def fits(options):
    kin8nm = [load("kin8nm", split, options.data) for split in range(options.splits)]
    tasks = [("kin8nm", kin8nm, [1, 2])]
    tasks += [(f"jump, {n} rows", [jump(n, s) for s in range(5)], [0, 2]) for n in (50, 200)]
    for task, splits, depths in tasks:
        for layers in depths:
            for split, (X, y, *test) in enumerate(splits):
                arguments = {"X": np.asarray(X), "y": y, "test": [np.asarray(t) for t in test]}
                labels = {"task": task, "model": MODELS[layers], "split": split}
                yield labels, arguments | {"layers": layers}


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=4, help="of kin8nm")
    options = parser.parse_args()

    def cases(library):
        return [*steps(library, options), *(fits(options) if library == "covary" else [])]

    records = collect("deep", cases, KEYS, options)
    timed = sorted((r for r in records if "rmse" not in r), key=lambda r: r["task"])
    ours = {r["task"]: r["seconds"] for r in timed if r["library"] == "covary"}
    rows = [
        [
            *(r[key] for key in ("task", "library", "model")),
            figure(1000 * r["seconds"]),
            figure(r["seconds"] / ours.get(r["task"], np.nan)),
        ]
        for r in timed
    ]
    print_table(["Task", "Library", "Set-up", "Median ms", "Over covary's"], rows)
    rows, scores = [], ("rmse", "density", "coverage", "seconds")
    for labels, group in groupby(records, lambda r: (r["task"], r["model"])):
        if each := [[r[score] for score in scores] for r in group if "rmse" in r]:
            rows.append([*labels, len(each), *map(figure, np.mean(each, axis=0))])
    print_table(["Task", "Model", "Splits", "RMSE", "Log density", "In 95%", "Seconds"], rows)


if __name__ == "__main__":
    main()
