"""Active learning: the share of the labels that it needs to match the error of random labelling.

Both start from the same 20 rows, add batches and refit. The error is the RMSE on held-out rows or,
for classes, the share that is wrong, averaged over the seeds.
"""

import argparse
import warnings
from pathlib import Path

import datasets
import numpy as np
from harness import figure, print_table, processor

import covary

# Each table's budget of labels, and whether its target is a class.
TABLES = {
    "energy": (120, False),
    "yacht": (120, False),
    "concrete": (120, False),
    "power": (120, False),
    "ionosphere": (120, True),
}
FIRST, BATCH, MOST_ROWS = 20, 10, 1400


def errors(frame, budget, classes, criterion, seed):
    """After each batch. Without a criterion there is only the last."""
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed)
    X, y, pool = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(), int(0.7 * len(frame))
    model = covary.GPClassifier() if classes else covary.GPRegressor()
    labelled, curve = np.arange(FIRST if criterion else budget), []
    while True:
        predicted = model.fit(X.iloc[labelled], y[labelled]).predict(X.iloc[pool:])
        truth = y[pool:]
        curve.append(
            np.mean(predicted != truth) if classes else np.mean((predicted - truth) ** 2) ** 0.5
        )
        if len(labelled) >= budget:
            return curve
        rest = np.setdiff1d(np.arange(pool), labelled)
        chosen = covary.most_informative(model, X.iloc[rest], BATCH, criterion=criterion)
        labelled = np.append(labelled, rest[chosen])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--criteria", nargs="+", default=["integrated"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    options = parser.parse_args()
    warnings.simplefilter("ignore", covary.CovaryWarning)
    rows = []
    for name in options.sets:
        frame, (budget, classes) = datasets.read(options.data, name), TABLES[name]
        curves = {
            criterion: np.mean(
                [errors(frame, budget, classes, criterion, s) for s in options.seeds], 0
            )
            for criterion in [None, *options.criteria]
        }
        goal = curves.pop(None)[0]
        for criterion, curve in curves.items():
            above = np.flatnonzero(curve > goal)  # it must also stay below
            needed = FIRST + BATCH * (above[-1] + 1 if len(above) else 0)
            share = f"{needed} ({needed / budget:.0%})" if needed <= budget else f"over {budget}"
            rows.append([name, criterion, budget, figure(goal), figure(curve[-1]), share])
    print(f"{processor()}\n")
    print_table(["Table", "Criterion", "Labels", "Random", "Active", "Labels to match"], rows)


if __name__ == "__main__":
    main()
