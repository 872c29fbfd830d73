"""Seeded inputs of any size. Only the process that runs the benchmark imports this."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import softmax

from . import bowl

_HELD_OUT = 1000


def _split(X, y, **more):
    cut = len(X) - _HELD_OUT
    return SimpleNamespace(X=X[:cut], y=y[:cut], X_test=X[cut:], y_test=y[cut:], **more)


def _surface(rng, X):
    """A random function of up to five columns, with a standard deviation of 1 at any size."""
    X, shape = X[:, :5], rng.spawn(1)[0]
    sizes = np.geomspace(0.5, 3, 24)
    frequencies = (
        shape.normal(size=(X.shape[1], 24)) * sizes / np.arange(1, X.shape[1] + 1)[:, None]
    )
    f = np.cos(X @ frequencies + shape.uniform(0, 7, 24)) @ sizes**-1.5
    return (f - f.mean()) / f.std()


def table(rng, rows, columns=8):
    X = rng.normal(size=(rows + _HELD_OUT, columns))
    return _split(X, _surface(rng, X) + 0.2 * rng.normal(size=len(X)))


def narrow(rng, rows):
    return table(rng, rows, 2)


def wide(rng, columns):
    return table(rng, 400, columns)


def levels(rng, count):
    """Three rows a level. The last column is the level's number."""
    X = rng.normal(size=(3 * count + _HELD_OUT, 3))
    level = rng.integers(count, size=len(X))
    y = _surface(rng, X) + 0.7 * rng.normal(size=count)[level] + 0.2 * rng.normal(size=len(X))
    return _split(np.c_[X, level], y)


def groups(rng, count):
    """Sixty rows a group. The last column is the group's number."""
    X = rng.normal(size=(60 * count + _HELD_OUT, 2))
    group = np.arange(len(X)) % count
    y = _surface(rng, X + rng.normal(size=(count, 2))[group]) + 0.2 * rng.normal(size=len(X))
    return _split(np.c_[X, group], y)


def terrain(rng, rows, columns=2):
    """Waves of many lengths over the unit square."""
    X, shape = rng.random((rows + _HELD_OUT, columns)), rng.spawn(1)[0]
    y = 0.2 * rng.normal(size=len(X))
    for frequency in np.geomspace(3, 10 ** (1 + 2 / columns), 40):
        y += np.sin(X @ shape.normal(0, frequency, columns) + frequency) / frequency**0.7
    return _split(X, y)


def series(rng, rows):
    data = terrain(rng, rows, 1)
    order = np.argsort(data.X[:, 0])
    data.X, data.y = data.X[order], data.y[order]
    return data


def outputs(rng, rows):
    X = rng.normal(size=(rows + _HELD_OUT, 2))
    shared = np.outer(_surface(rng, X), [1.0, -0.8, 0.6]) + np.outer(_surface(rng, X), [0, 0.3, 1])
    return _split(X, shared + 0.2 * rng.normal(size=shared.shape))


def plane(rng, rows, columns=20):
    X = rng.normal(size=(rows + _HELD_OUT, columns))
    return _split(X, X @ rng.normal(size=columns) / columns**0.5 + rng.normal(size=len(X)))


def wide_plane(rng, columns):
    return plane(rng, 2000, columns)


def labels(rng, rows, count=2):
    X = rng.normal(size=(rows + _HELD_OUT, 6))
    chances = softmax([2.5 * _surface(rng, X) for _ in range(count)], axis=0)
    return _split(X, rng.multinomial(1, chances.T).argmax(axis=1))


def four_labels(rng, rows):
    return labels(rng, rows, 4)


def counts(rng, rows):
    X = rng.normal(size=(rows + _HELD_OUT, 3))
    return _split(X, rng.poisson(np.exp(1 + 0.8 * _surface(rng, X))).astype(float))


def outliers(rng, rows):
    X = rng.normal(size=(rows + _HELD_OUT, 3))
    return _split(X, _surface(rng, X) + 0.2 * rng.standard_t(2.5, len(X)))


def changing_noise(rng, rows):
    X = rng.normal(size=(rows + _HELD_OUT, 3))
    return _split(X, _surface(rng, X) + 0.2 * np.exp(np.tanh(X[:, 1])) * rng.normal(size=len(X)))


def seasons(rng, rows):
    """A drifting level, a season of 12 and noise. The last 24 rows are held out."""
    t = np.arange(rows + 24.0)
    y = 50 + np.cumsum(rng.normal(0.02, 0.2, len(t))) + rng.normal(0, 0.5, len(t))
    y += 3 * np.sin(t * np.pi / 6) + np.cos(t * np.pi / 3 + 1)
    return SimpleNamespace(X=t[:rows], y=y[:rows], X_test=t[rows:], y_test=y[rows:])


def trials(rng, rows):
    """Past results of a search over the unit cube."""
    X = rng.random((rows, 5))
    return SimpleNamespace(X=X, y=np.array([bowl(x) for x in X]))


def clusters(rng, rows):
    centres, shapes = 3 * rng.normal(size=(5, 4)), 0.5 * rng.normal(size=(5, 4, 4)) + np.eye(4) / 2
    label = rng.choice(5, rows + _HELD_OUT, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    X = centres[label] + np.einsum("nij,nj->ni", shapes[label], rng.normal(size=(len(label), 4)))
    return _split(X, label)


def sheet(rng, rows):
    """A bent sheet in twelve columns."""
    weights, phases = 0.7 * rng.normal(size=(2, 12)), rng.uniform(0, 7, 12)
    places = rng.normal(size=(rows, 2))
    X = np.sin(places @ weights + phases) + 0.05 * rng.normal(size=(rows, 12))
    return SimpleNamespace(X=(X - X.mean(axis=0)) / X.std(axis=0), places=places)


def overlays(rng, rows):
    """Sums of five random patterns."""
    patterns = rng.random((5, 30)) < 0.3
    X = (rng.random((rows, 5)) < 0.4) @ (1.0 * patterns) + rng.normal(0, 0.3, (rows, 30))
    return SimpleNamespace(X=X)


def size(rng, count):
    return SimpleNamespace(count=count)


def write_table(data, path):
    """As a CSV file with the columns x0, x1, … and y."""
    frame = pd.DataFrame(data.X).add_prefix("x")
    (frame.assign(y=data.y) if hasattr(data, "y") else frame).to_csv(path, index=False)


def write_log(rng, megabytes, path):
    """A CSV file of eight numbers, a category and a time in each row."""

    def block(rows=100_000):
        numbers = {f"x{k}": rng.normal(100, 30, rows).round(4) for k in range(8)}
        site = pa.array([f"site {k}" for k in range(50)]).take(rng.integers(50, size=rows))
        time = rng.integers(1.6e9, 1.7e9, rows).astype("datetime64[s]")
        return pa.table(numbers | {"site": site, "time": time})

    with path.open("wb") as file, csv.CSVWriter(file, block(1).schema) as writer:
        while file.tell() < megabytes * 1e6:
            writer.write_table(block())
