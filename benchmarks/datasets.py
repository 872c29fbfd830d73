"""The regression tables, and their splits into training and test rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, make_friedman1

# Sets with the test rows that the literature uses, in `splits/NAME.csv`.
STANDARD = ["concrete", "energy", "yacht", "wine_red"]
LARGE = ["kin8nm", "power", "pol", "elevators", "kin40k", "protein"]


def read(data, name):
    """The table in `NAME.csv` or `NAME.csv.gz`."""
    path = Path(data) / f"{name}.csv"
    return pd.read_csv(path if path.exists() else path.with_suffix(".csv.gz"))


def meuse(data):
    categories = ["ffreq", "soil", "lime", "landuse"]
    frame = read(data, "meuse")[["x", "y", "elev", "dist", "om", *categories, "zinc"]]
    return frame.astype(dict.fromkeys(categories, "category"))


def bike_days(data):
    frame = read(data, "as_saved/day").drop(columns=["instant", "casual", "registered"])
    return frame.assign(dteday=pd.to_datetime(frame["dteday"]))


def diabetes(data):
    return load_diabetes(as_frame=True, scaled=False).frame


def friedman(data):
    """Five columns that matter among 50."""
    X, y = make_friedman1(n_samples=5000, n_features=50, noise=1.0, random_state=0)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


# Sets with seeded splits: a file or a function, and how many rows to train on, with 500 to test.
# None trains on four fifths of the rows and tests on the rest.
SEEDED = {
    "stopping": ("stopping", None),
    "mcycle": ("mcycle", None),
    "meuse": (meuse, None),
    "quine": ("quine", None),
    "bike_days": (bike_days, None),
    "diabetes": (diabetes, None),
    "power200": ("power", 200),
    "kin8nm200": ("kin8nm", 200),
    "protein200": ("protein", 200),
    "pol200": ("pol", 200),
    "elevators200": ("elevators", 200),
    "friedman50": (friedman, 150),
}
NAMES = [*STANDARD, *SEEDED]


def load(name, split, data):
    """`X_train, y_train, X_test, y_test` from the folder `data`: raw frames, and float arrays."""
    if name == "heaton_satellite":
        frame = read(data, name)
        train, test = (np.flatnonzero(frame["split"] == part) for part in ("train", "test"))
        frame = frame.drop(columns="split")
    elif name in STANDARD + LARGE:
        frame, splits = read(data, name), read(data, f"splits/{name}")
        test = splits["test_row"][splits["split"] == split].to_numpy()
        if not len(test):
            raise ValueError(f"{name} has no split {split}")
        train = np.setdiff1d(np.arange(len(frame)), test)
    else:
        source, rows = SEEDED[name]
        frame = source(data) if callable(source) else read(data, source)
        rows = rows or round(0.8 * len(frame))
        order = np.random.default_rng(split).permutation(len(frame))
        train, test = order[:rows], order[rows : rows + 500]
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(float)
    return X.iloc[train], y[train], X.iloc[test], y[test]


def to_numbers(train, test):
    """Both frames as arrays: categories one-hot, dates in days, gaps filled with the median.

    Levels and medians are the training rows'. Columns that are constant there are dropped.
    """
    frame, n = pd.concat([train, test], ignore_index=True), len(train)
    for name in frame.select_dtypes("datetime"):
        frame[name] = (frame[name] - frame[name][0]) / pd.Timedelta(days=1)
    frame = pd.get_dummies(frame).astype(float)
    X = frame.fillna(frame[:n].median()).to_numpy()
    X = np.ascontiguousarray(X[:, np.ptp(X[:n], axis=0) > 0])
    return X[:n], X[n:]
