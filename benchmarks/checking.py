"""How often `check` and `importance` are right on planted data, and what they cost on concrete."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import figure, print_table, processor

import covary
from covary.kernels import Matern


def from_the_prior(rng, rows=120):
    X = rng.uniform(size=(rows, 2))
    covariance = Matern(nu=2.5, lengthscale=0.4)(X, X) + 0.2**2 * np.eye(rows)
    return X, np.linalg.cholesky(covariance) @ rng.normal(size=rows)


def in_groups(rng, jitter, groups=30, size=5):
    """Each group has its own traits, and an offset that they do not explain."""
    group = np.repeat(np.arange(groups), size)
    X = rng.normal(size=(groups, 3))[group] + jitter * rng.normal(size=(len(group), 3))
    return X, X[:, 0] + rng.normal(size=groups)[group] + 0.2 * rng.normal(size=len(group)), group


def passes(model, X, y, *_):
    return model.fit(X, y).check().passed


def warned_of_declared_groups(rng):
    X, y, group = in_groups(rng, 0.02)
    findings = covary.GPRegressor().fit(X, y).check(groups=group).findings
    return "random_folds_flatter" in [finding.code for finding in findings]


def ranks_the_planted_first(rng):
    """Friedman's function of five columns, among twenty that do nothing."""
    X = rng.uniform(size=(200, 25))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    order = covary.GPRegressor().fit(X, y + rng.normal(size=200)).importance().columns
    return set(order[:5]) == {f"x{k}" for k in range(5)}


GP = covary.GPRegressor
TRIALS = {
    "Passes the default model on a draw from a GP": lambda rng: passes(GP(), *from_the_prior(rng)),
    "Fails it with the noise held at half its true standard deviation": lambda rng: (
        not passes(
            GP(Matern(nu=2.5, lengthscale=covary.Fixed(0.4)), noise=0.1**2), *from_the_prior(rng)
        )
    ),
    "Fails groups that it is not told of, with equal inputs": lambda rng: (
        not passes(GP(), *in_groups(rng, 0.0))
    ),
    "Fails groups that it is not told of, with nearly equal inputs": lambda rng: (
        not passes(GP(), *in_groups(rng, 0.02))
    ),
    "Warns that random folds flatter, when told the groups": warned_of_declared_groups,
    "Ranks 5 relevant columns above 20 irrelevant ones": ranks_the_planted_first,
}


def seconds(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def costs(data, repeats):
    table = pd.read_csv(data / "concrete.csv")
    X, y = table.drop(columns="strength_mpa"), table["strength_mpa"]
    model = GP().fit(X, y)
    model.effect(0)  # compile
    jobs = {"fit": lambda: GP().fit(X, y), "check": model.check, "explain": model.explain}
    jobs["check(groups=False)"] = lambda: model.check(groups=False)
    times = {name: seconds(job, repeats) for name, job in jobs.items()}
    rows = [[f"`{name}`", figure(t), f"{t / times['fit']:.1f}"] for name, t in times.items()]
    print_table(["On concrete", "Seconds", "Fits"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--trials", type=int, default=40, help="data sets of each kind")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each time")
    options = parser.parse_args()
    print(f"{processor()}\n")
    if options.trials:
        rows = []
        for name, trial in TRIALS.items():
            right = sum(trial(np.random.default_rng(seed)) for seed in range(options.trials))
            rows.append([name, f"{right} of {options.trials}"])
        print_table(["Outcome", "Data sets"], rows)
    if options.repeats:
        costs(options.data, options.repeats)


if __name__ == "__main__":
    main()
