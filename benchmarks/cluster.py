"""Fits on a Dask cluster of one-thread worker processes: speed-up, traffic, memory and accuracy."""

import argparse
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from datasets import load
from distributed import Client
from harness import figure, print_table, processor

import covary
from covary import progress
from covary.cli.local_cluster import local_cluster
from covary.solvers import Inducing, Vecchia

POINTS = 256
KERNEL = "Matern(lengthscale=1.5)"


def partition(number, rows, width, kind):
    rng = np.random.default_rng(number)
    X = rng.random((rows, width))
    f = np.sin(4 * X[:, 0]) + X[:, 1] ** 2
    if kind == "map":
        f += 0.5 * np.sin(300 * X[:, 0]) * np.cos(200 * X[:, 1])
    y = rng.poisson(np.exp(f)) if kind == "counts" else f + 0.3 * rng.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=y * 1.0)


def table(rows, parts, columns=8, kind="table"):
    return dd.from_map(partition, range(parts), args=[rows // parts, columns, kind])


def split(frame):
    return frame.drop(columns="y"), frame["y"]


@contextmanager
def workers(count, **options):
    with local_cluster(count, **options) as cluster, Client(cluster) as client:
        yield client


def evaluation(job, rows, parts):
    """A function that does one iteration of a fit, on all the rows."""
    X, y = split(table(rows, parts, 2 if job == "map" else 8, job))
    if job == "linear":
        return lambda: covary.BayesianLinearRegression(3).fit(X, y)
    model = covary.GPRegressor(
        "Matern(lengthscale=0.01)" if job == "map" else KERNEL,
        likelihood="poisson" if job == "counts" else "gaussian",
        hyperparameters="fixed",
        solver=Vecchia() if job == "map" else Inducing(POINTS),
    ).fit(X, y)
    evidence, theta = model._ensemble.evidence, model.theta_
    moves = iter(range(1, 1000))
    return lambda: evidence.with_gradient(theta + 0.01 * next(moves))


def cost(function):
    """Seconds, and bytes between all processes."""

    def now():
        return time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent

    before = now()
    function()
    return np.subtract(now(), before)


def measured(function):
    function()
    return cost(function)


JOBS = {"table": 200_000, "counts": 60_000, "map": 400_000, "linear": 800_000}


def speed_up(options):
    """The two clusters take turns, since a shared machine's speed drifts. The least time counts."""
    lines = []
    with workers(1) as alone, workers(2) as pair:
        for job in options.jobs:
            functions, times = {}, {alone: [], pair: []}
            for client in [alone, pair] * 5:
                with dask.config.set(scheduler=client):
                    if client not in functions:
                        functions[client] = evaluation(job, JOBS[job], 8)
                    times[client].append(cost(functions[client])[0])
            one, two = (min(each[1:]) for each in times.values())
            lines.append([job, f"{JOBS[job]:,}", *map(figure, (one, two, one / two))])
    print_table(["Job", "Rows", "One worker, s", "Two, s", "Speed-up"], lines)


def traffic(options):
    lines = []
    with workers(2):
        for job in [job for job in options.jobs if job != "linear"]:
            for factor in (1 / 4, 1, 4):
                rows = int(JOBS[job] * factor)
                parts = 8 if job == "map" else int(16 * factor)
                seconds, size = measured(evaluation(job, rows, parts))
                lines.append([job, f"{rows:,}", parts, figure(seconds), figure(size / 1e6)])
    print_table(["Job", "Rows", "Partitions", "An iteration, s", "MB sent"], lines)


def overhead(options):
    """Many small partitions, read again at each pass, as on a large cluster."""
    from covary.partitioned import whole

    whole._HELD_SHARE, lines = 0, []
    with workers(2):
        for parts in (100, 400):
            seconds = measured(evaluation("table", 40_000, parts))[0]
            lines.append([parts, figure(seconds), figure(500 * seconds / parts)])
    print_table(["Partitions", "An iteration, s", "A partition and pass, ms"], lines)


@contextmanager
def peak_memory(client):
    """Yields a list that ends up holding the most that any worker used."""
    pids = sorted(client.run(lambda: psutil.Process().pid).values())
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            peak[0] = max(peak[0], *(psutil.Process(pid).memory_info().rss for pid in pids))

    (thread := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()
    assert pids == sorted(client.run(lambda: psutil.Process().pid).values()), "a worker died"


def memory(options):
    limit, columns = options.limit * 1e6, options.columns
    rows = 250_000 * 8 // columns
    parts = int(np.ceil(options.times * 2 * limit / (rows * 8 * (columns + 1))))

    def note(activity):
        print(
            f"{time.perf_counter() - start:.0f} s, {peak[0] / 1e6:.0f} MB: {activity}",
            file=sys.stderr,
        )

    with tempfile.TemporaryDirectory() as folder, workers(2, memory_limit=limit) as client:
        data, out = Path(folder, "data"), Path(folder, "out")
        kind = "map" if columns == 2 else "table"
        table(rows * parts, parts, columns, kind).to_parquet(data, write_index=False)
        size = sum(file.stat().st_size for file in data.iterdir())
        with peak_memory(client) as peak, progress.listening(note):
            start = time.perf_counter()
            X, y = split(dd.read_parquet(data))
            model = covary.GPRegressor().fit(X, y)
            fitted = time.perf_counter()
            note(f"Predicting with {model._fitted.solver_report}")
            model.predict_table(X).to_parquet(out)
            done = time.perf_counter()
        first = pd.read_parquet(out / "part.0.parquet")
        truth = pd.read_parquet(data / "part.0.parquet")["y"]
        assert len(dd.read_parquet(out)) == rows * parts
    held = np.mean((first["lower"] <= truth) & (truth <= first["upper"]))
    results = size / 1e9, size / (2 * limit), peak[0] / 1e6, fitted - start, done - fitted
    results += np.std(first["mean"] - truth), 100 * held
    header = ["Rows", "Solver", "Parquet, GB", "÷ limits", "Peak, MB", "Fit, s", "Predict, s"]
    line = [f"{rows * parts:,}", model._fitted.solver_report.budget, *map(figure, results)]
    print_table([*header, "RMSE", "In 95%"], [line])


def accuracy(options):
    lines = []
    for name in options.sets:
        X, y, X_test, y_test = load(name, 0, options.data)
        frame = dd.from_pandas(X.assign(y=y), npartitions=4, sort=False)
        for place in ("one machine", "Dask"):
            with workers(2 if place == "Dask" else 0):
                start = time.perf_counter()
                model = covary.GPRegressor().fit(*(split(frame) if place == "Dask" else (X, y)))
                dist = model.predict_dist(X_test[:: 1 + len(X_test) // 4000])
                truth = y_test[:: 1 + len(X_test) // 4000]
                scores = np.sqrt(np.mean((dist.mean - truth) ** 2)), dist.log_prob(truth).mean()
                seconds = time.perf_counter() - start
            lines.append(
                [name, place, model.solver_, figure(seconds), *(f"{s:.4g}" for s in scores)]
            )
    print_table(["Set", "Where", "Solver", "Seconds", "RMSE", "Log density"], lines)


PARTS = {part.__name__: part for part in (speed_up, traffic, overhead, memory, accuracy)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS))
    parser.add_argument("--limit", type=float, default=700, help="MB for each worker")
    parser.add_argument("--times", type=float, default=2.42, help="the set's floats, in all limits")
    parser.add_argument("--columns", type=int, default=40, help="of the large set; 2 is a map")
    parser.add_argument("--data", help="the folder of public data, for `accuracy`")
    parser.add_argument("--sets", nargs="*", default=["heaton_satellite", "kin40k"])
    options = parser.parse_args()
    print(f"{processor()}\n")
    for name in options.only:
        if options.data or name != "accuracy":
            PARTS[name](options)


if __name__ == "__main__":
    main()
