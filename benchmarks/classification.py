"""Classification: log loss with defaults, speed at an equal kernel and method, and many rows.

"default": covary gets the raw table; the peers get it standardised.
"methods": the same, with another inference, or without averaging.
"equal": one RBF length scale, zero mean and the greatest evidence, from the same start. These are
the models of Kuss & Rasmussen (2005). Ionosphere is left as it is, and the rest are standardised.
"large": 100,000 synthetic rows, whose least possible log loss is known.
"""

from pathlib import Path

import datasets
import numpy as np
import pandas as pd
from harness import argument_parser, collect, figure, print_table
from scipy.special import entr, expit
from sklearn import datasets as bundled
from sklearn.model_selection import StratifiedKFold

# Each set, and how many of its five folds to run.
FOLDS = {"ionosphere": 5, "sonar": 5, "glass": 5, "iris": 5, "wine": 5, "breast_cancer": 5}
FOLDS |= {"oil_flow": 1, "digits": 1}
GPY_FOLDS = 3
MODELS = {
    "default": {"covary": ["default"], "sklearn": ["default", "logistic"]},
    "methods": {"covary": ["ep", "laplace", "mode_only"]},
    "equal": {
        "covary": ["logit_laplace", "probit_laplace", "probit_ep"],
        "sklearn": ["logit_laplace"],
        "gpy": ["probit_ep"],
    },
    "large": {"covary": ["default"], "sklearn": ["logistic"]},
}


def load(name, data):
    if hasattr(bundled, f"load_{name}"):
        return getattr(bundled, f"load_{name}")(return_X_y=True)
    frame = datasets.read(data, name)
    return frame.iloc[:, :-1].to_numpy(float), pd.factorize(frame.iloc[:, -1], sort=True)[0]


def large(rows):
    """Ten columns, of which five matter, and the probability of each row's label being 1."""
    X, f = bundled.make_friedman1(rows, n_features=10, random_state=0)
    chance = expit(0.6 * (f - 14.4))
    return X, (np.random.default_rng(0).random(rows) < chance).astype(int), chance


def splits(options):
    if options.part == "large":
        X, y, chance = large(120_000)
        print(f"The least possible log loss: {np.mean(entr(chance) + entr(1 - chance)):.4f}\n")
        yield "friedman", 0, X, y, np.arange(100_000), np.arange(100_000, 120_000)
        return
    equal = options.part == "equal"
    for name in options.sets or (["sonar", "ionosphere", "breast_cancer"] if equal else FOLDS):
        X, y = load(name, options.data)
        if equal and name != "ionosphere":
            X = (X - X.mean(axis=0)) / X.std(axis=0)
        folds = StratifiedKFold(10 if equal else 5, shuffle=True, random_state=0).split(X, y)
        for fold, rows in enumerate(list(folds)[: 10 if equal else FOLDS[name]]):
            yield name, fold, X, y, *rows


def cases(library, tables, part):
    for model in MODELS[part].get(library, []):
        for name, fold, X, y, train, test in tables:
            if library == "gpy" and fold >= GPY_FOLDS:
                continue
            rows = {"X": X[train], "y": y[train], "X_test": X[test], "y_test": y[test]}
            yield (
                {"set": name, "model": model, "fold": fold},
                rows | {"model": model, "first": not fold},
            )


def main():
    parser = argument_parser(__doc__, ["covary", "sklearn", "gpy"])
    parser.add_argument("part", choices=MODELS)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=FOLDS)
    options = parser.parse_args()
    options.only = [library for library in options.only if library in MODELS[options.part]]
    tables, keys = list(splits(options)), ["set", "model", "fold"]
    records = collect(
        "classify", lambda name: list(cases(name, tables, options.part)), keys, options
    )
    summary = {
        "fold": "size",
        "seconds": "mean",
        "log_loss": "mean",
        "wrong": "mean",
        "gigabytes": "max",
    }
    scores = pd.DataFrame(records).groupby(["set", "library", "model"]).agg(summary)
    print_table(
        ["Set", "Library", "Model", "Folds", "Seconds", "Log loss", "Wrong", "Peak GB"],
        [
            [*key, folds, figure(seconds), f"{loss:.4f}", f"{wrong:.2%}", f"{memory:.2f}"]
            for key, folds, seconds, loss, wrong, memory in scores.itertuples()
        ],
    )
    if options.part == "default" and scores.index.get_level_values("library").nunique() == 2:
        best = scores["log_loss"].groupby(["set", "library"]).min().unstack().dropna()
        print(f"Log loss is {(1 - best.covary / best.sklearn).mean():.1%} below the better peer's")
        print(f"on average, and at worst {(best.covary - best.sklearn).max():+.3f} from it.")


if __name__ == "__main__":
    main()
