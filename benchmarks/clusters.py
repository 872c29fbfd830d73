"""DirichletProcessMixture against scikit-learn's BayesianGaussianMixture, and the Indian buffet.

scikit-learn needs a limit on its components. It gets several, and is shown at its best.
"""

import time

import numpy as np
import pandas as pd
from datasets import read
from harness import argument_parser, collect, figure, print_table
from sklearn.datasets import load_iris, load_wine

import covary

KEYS = ["part", "case", "repeat", "limit"]
PARTS = ["density", "planted", "single", "large", "buffet"]
SHAPES = ["010111010", "111101111", "100110111", "111010010"]


def planted(count, rows, columns, rng):
    """Clusters of unequal size and shape, no two closer than 8 of the largest deviation."""
    centres = []
    while len(centres) < count:
        centre = rng.uniform(0, 14 * count ** (1 / columns), columns)
        if all(np.linalg.norm(centre - other) > 8 for other in centres):
            centres.append(centre)
    turns = np.linalg.qr(rng.normal(size=(count, columns, columns)))[0]
    roots = turns * rng.uniform(0.4, 1, (count, 1, columns))
    weights = rng.uniform(1, 3, count)
    labels = rng.choice(count, rows, p=weights / weights.sum())
    X = rng.normal(size=(rows, columns))
    for k in range(count):
        X[labels == k] = centres[k] + X[labels == k] @ roots[k].T
    return X


def problems(part, options):
    """Each one's name, repeat, training and test rows, and scikit-learn's limits."""
    rng = np.random.default_rng(0)
    if part == "density":
        tables = {
            name: read(options.data, name).to_numpy(float) for name in ("faithful", "galaxies")
        }
        for name, X in (tables | {"wine": load_wine().data, "iris": load_iris().data}).items():
            fold = rng.permutation(len(X)) % 5
            for k in range(5):
                yield name, k, X[fold != k], X[fold == k], [1, 2, 3, 5, 10]
    for repeat, columns in enumerate([2, 5, 10] if part == "planted" else []):
        for count in range(2, 16):
            X = planted(count, 50 * count + 200, columns, rng)
            yield count, repeat, X[200:], X[:200], [20]
    for repeat, columns in enumerate([1, 2, 3, 5, 10, 20] if part == "single" else []):
        for rows in (50, 300, 1500):
            X = rng.normal(size=(rows + 200, columns)) @ rng.normal(size=(columns, columns))
            yield rows, repeat, X[200:], X[:200], [10]
    for repeat in range(options.repeats if part == "large" else 0):
        X = planted(8, options.rows + 10_000, 5, rng)
        yield options.rows, repeat, X[10_000:], X[:10_000], options.limits


def cases(library, options):
    first = True
    for part in options.parts:
        for case, repeat, X, X_test, limits in problems(part, options):
            for limit in limits if library == "sklearn" else [0]:
                passes = 100 if part == "large" else 1000  # its default, or enough to converge
                settings = {"n_components": limit, "max_iter": passes} if limit else {}
                labels = dict(zip(KEYS, [part, case, repeat, limit], strict=True))
                yield labels, {"X": X, "X_test": X_test, "settings": settings, "first": first}
                first = False


def show(part, records):
    if part == "density":
        means = records.groupby(["case", "library", "limit"])["density"].mean().unstack([1, 2])
        means.loc["mean"] = means.mean()
        header = [f"{name} {limit or ''}" for name, limit in means.columns]
        print_table(["Held-out log density", *header], means.round(3).itertuples())
    elif part == "large":
        rows = records[["repeat", "library", "limit", "seconds", "density", "found"]].round(4)
        header = ["Table", "Library", "Limit", "Seconds", "Held-out log density", "Clusters"]
        print_table(header, rows.sort_values("repeat", kind="stable").to_numpy())
    else:
        right = records["found"] == (records["case"] if part == "planted" else 1)
        rows = [
            [name, f"{right[own.index].sum()} of {len(own)}", figure(own["seconds"].median())]
            for name, own in records.groupby("library")
        ]
        print_table([part.title(), "Right number", "Median seconds"], rows)


def buffet(runs=30):
    """The 6 × 6 images of Griffiths and Ghahramani: four shapes, each in half of 100 rows."""
    shapes = [np.reshape([*map(int, shape)], (3, 3)) for shape in SHAPES]
    blocks = np.array(
        [np.kron(*pair).ravel() for pair in zip(np.eye(4).reshape(4, 2, 2), shapes, strict=True)]
    )
    covary.IndianBuffet().fit(np.eye(3))  # compiles
    rows = []
    for empty, repeats in [(0, runs), (0.2, runs // 3)]:
        right, seconds = 0, []
        for seed in range(repeats):
            rng = np.random.default_rng(100 + seed)
            X = (rng.random((100, 4)) < 0.5) @ blocks + rng.normal(0, 0.5, (100, 36))
            X[rng.random(X.shape) < empty] = np.nan
            start = time.perf_counter()
            found = covary.IndianBuffet(random_state=seed).fit(X).components_
            seconds.append(time.perf_counter() - start)
            right += sorted((found > 0.5).tolist()) == sorted((blocks > 0.5).tolist())
        rows.append([f"{empty:.0%}", f"{right} of {repeats}", figure(np.median(seconds))])
    print_table(["Empty cells", "Exactly the four shapes", "Median seconds"], rows)


def main():
    parser = argument_parser(__doc__, ["covary", "sklearn"])
    parser.add_argument("--data", help="the folder of faithful.csv and galaxies.csv")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=1, help="how many large tables")
    parser.add_argument(
        "--limits", type=int, nargs="+", default=[8, 12], help="for the large table"
    )
    options = parser.parse_args()
    if "density" in options.parts and not options.data:
        parser.error("the density part needs --data")
    records = pd.DataFrame(
        collect("mixture", lambda name: list(cases(name, options)), KEYS, options)
    )
    for part, own in records.groupby("part", sort=False) if len(records) else ():
        show(part, own)
    if "buffet" in options.parts:
        buffet()


if __name__ == "__main__":
    main()
