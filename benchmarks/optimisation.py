"""Bayesian optimisation: the regret after equal evaluations, or the time of one suggestion.

Every library is at its defaults, and none is told the budget or whether there is noise.
"""

import json

import numpy as np
import pandas as pd
from harness import argument_parser, collect, figure, print_table
from jobs.search.problems import PROBLEMS

LIBRARIES = ["covary", "optuna", "botorch"]
TIMED = ["hartmann6", "griewank"]
KEYS = ["problem", "seed", "rows"]
FLOOR = 1e-4  # a smaller regret counts as this, so that one solved problem cannot carry the mean


def cases(library, options):
    if options.times:
        grid = [(name, 0, rows) for name in TIMED for rows in (20, 100, 500)]
    else:
        grid = [(name, seed, None) for seed in options.seeds for name in options.problems]
    earlier = json.loads(options.load.read_text()) if options.resume else []
    done = {tuple(r[key] for key in KEYS) for r in earlier if r["library"] == library}
    return [(dict(zip(KEYS, case, strict=True)),) * 2 for case in grid if case not in done]


def print_regrets(results):
    seen = results.groupby("problem")["value"].transform("min")
    least = results["problem"].map(lambda name: PROBLEMS[name].least).astype(float).fillna(seen)
    groups = results.assign(regret=results["value"] - least).groupby(["problem", "library"])
    names = [name for name in PROBLEMS if name in set(results["problem"])]
    regrets, seeds = groups["regret"].median().unstack().loc[names], groups.size().unstack()
    rows = [
        [name, PROBLEMS[name].size, PROBLEMS[name].calls, seeds.loc[name].min(), *map(figure, row)]
        for name, row in regrets.iterrows()
    ]
    floored = regrets.clip(lower=FLOOR)
    rows.append(["geometric mean", "", "", "", *map(figure, np.exp(np.log(floored).mean()))])
    seconds = results.groupby("library")["seconds"].mean()[regrets.columns]
    rows.append(["seconds a search", "", "", "", *map(figure, seconds)])
    print_table(["Problem", "Dimensions", "Evaluations", "Seeds", *regrets.columns], rows)
    if "covary" in floored and len(floored.columns) > 1:
        ratios = floored["covary"] / floored.drop(columns="covary").min(axis=1)
        print(f"Against the better peer on each problem: {np.exp(np.log(ratios).mean()):.3f}")


def print_times(results):
    times = 1000 * results.pivot(index=["problem", "rows"], columns="library", values="seconds")
    if "covary" in times and len(times.columns) > 1:
        times["speed-up"] = times.drop(columns="covary").min(axis=1) / times["covary"]
    rows = [[*case, *map(figure, row)] for case, row in times.iterrows()]
    print_table(["Milliseconds on", "Observations", *times.columns], rows)


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    add = parser.add_argument
    add("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    add("--seeds", nargs="+", type=int, default=range(10))
    add("--times", action="store_true", help="time suggestions at 20, 100 and 500 observations")
    add("--resume", action="store_true", help="run only what --load lacks")
    options = parser.parse_args()
    results = pd.DataFrame(collect("search", lambda name: cases(name, options), KEYS, options))
    (print_times if options.times else print_regrets)(results)


if __name__ == "__main__":
    main()
