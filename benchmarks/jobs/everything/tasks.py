"""What is timed. Each task runs at its size, and at ten times that."""

from collections.abc import Callable
from dataclasses import dataclass

from . import data


@dataclass(frozen=True)
class Task:
    title: str
    function: str  # of each library's module
    make: Callable
    size: int
    peers: tuple[str, ...] = ()
    score: str | None = None  # a function of scores.py
    unit: str = "rows"
    library: str = "covary"


def _command(title, function, make, size, peers=(), unit="rows"):
    return Task(title, function, make, size, peers, unit=unit, library="command")


SK, GPY, BOOST, EXACT = ("sklearn",), ("gpy",), ("gpboost",), ("sklearn", "gpy")
SCRIPT, ARIMA = ("script",), ("statsforecast",)

TASKS = {
    "tiny": Task("Fit 2 columns", "regress", data.narrow, 30, EXACT, "density"),
    "table": Task("Fit 8 columns", "regress", data.table, 100, EXACT, "density"),
    "large": Task("Fit 8 columns, large", "regress", data.table, 2000, BOOST, "density"),
    "wide": Task("Fit 400 wide rows", "regress", data.wide, 50, GPY, "density", "columns"),
    "levels": Task("Fit a category", "levels", data.levels, 100, BOOST, "density", "levels"),
    "groups": Task("`ByGroup`", "groups", data.groups, 3, (), "density", "groups"),
    "map": Task("Fit a map", "survey", data.terrain, 5000, BOOST, "density"),
    "series": Task("Fit a series", "series", data.series, 20_000, ("celerite2",), "density"),
    "outputs": Task("Fit 3 outputs", "outputs", data.outputs, 40, GPY, "density"),
    "search": Task("Search for a kernel", "search", data.seasons, 40, (), "density"),
    "nuts": Task("NUTS, 2,000 draws", "nuts", data.narrow, 15, ("numpyro",)),
    "evidence": Task("Evidence and gradient", "evidence", data.table, 100, GPY, "value"),
    "kriging": Task("Krige 1,000 places", "krige", data.terrain, 200, ("pykrige",), "density"),
    "one-row": Task("Predict one row", "predict_one", data.table, 100, EXACT),
    "predict": Task("Predict 10,000 rows", "predict_many", data.table, 100, EXACT),
    "sample": Task("Draw at 1,000 rows", "sample", data.table, 100, SK),
    "update": Task("Add 10 rows", "update", data.table, 100, SK),
    "slope": Task("Slopes at 1,000 rows", "slope", data.table, 100),
    "save": Task("Save a model", "save", data.table, 100, SK),
    "load": Task("Load a model and predict", "load", data.table, 100, SK),
    "summary": Task("`summary`", "summary", data.table, 100),
    "check": Task("`check`", "check", data.table, 50, SK),
    "explain": Task("`explain`", "explain", data.table, 50, SK),
    "compare": Task("`compare`", "compare", data.table, 50),
    "report": Task("`report`", "report", data.table, 50),
    "linear": Task("Linear, 20 columns", "linear", data.plane, 100, SK, "density"),
    "linear-large": Task("Linear, large", "linear", data.plane, 50_000, SK, "density"),
    "linear-wide": Task("Linear, wide", "linear", data.wide_plane, 50, SK, "density", "columns"),
    "linear-row": Task("Linear, predict one row", "linear_one", data.plane, 1000, SK),
    "classes": Task("2 classes", "classify", data.labels, 100, SK, "classes"),
    "multiclass": Task("4 classes", "classify", data.four_labels, 60, SK, "classes"),
    "classes-large": Task("2 classes, large", "classify", data.labels, 2000, BOOST, "classes"),
    "counts": Task("Counts", "counts", data.counts, 80, BOOST, "density"),
    "outliers": Task("Student-t noise", "outliers", data.outliers, 80, BOOST, "density"),
    "noise": Task("Changing noise", "changing_noise", data.changing_noise, 50, (), "density"),
    "forecast": Task("Forecast", "forecast", data.seasons, 100, ARIMA, "density"),
    "suggest": Task("5 suggestions", "suggest", data.trials, 30, ("optuna",)),
    "optuna": Task("5 trials of `CovarySampler`", "sampler", data.trials, 30, ("optuna",)),
    "active": Task("`most_informative`", "active", data.table, 100),
    "clusters": Task("Clusters", "cluster", data.clusters, 200, SK, "mixture"),
    "clusters-large": Task("Clusters, large", "cluster", data.clusters, 10_000, SK, "mixture"),
    "buffet": Task("Indian buffet", "buffet", data.overlays, 50),
    "gplvm": Task("GPLVM", "embed", data.sheet, 40, GPY, "neighbours"),
    "deep": Task("Deep GP", "deep", data.table, 100, (), "density"),
    "processes": Task("Draw from the processes", "processes", data.size, 1000),
    "read": Task("Read a CSV file", "read", data.write_log, 100, ("pandas",), unit="MB"),
    "import": _command("`import covary`, and a model", "start", data.size, 0, SCRIPT),
    "help": _command("`covary --help`", "usage", data.size, 0),
    "fit-command": _command("`covary fit`", "fit", data.table, 100, SCRIPT),
    "predict-command": _command("`covary predict`", "predict", data.table, 100, SCRIPT),
    "check-command": _command("`covary check`", "check", data.table, 50),
    "explain-command": _command("`covary explain`", "explain", data.table, 50),
    "compare-command": _command("`covary compare`", "compare", data.table, 50),
    "report-command": _command("`covary report`", "report", data.table, 50),
    "forecast-command": _command("`covary forecast`", "forecast", data.seasons, 100),
    "suggest-command": _command("`covary suggest`", "suggest", data.trials, 30),
    "embed-command": _command("`covary embed`", "embed", data.sheet, 40),
    "cluster-command": _command("`covary cluster`", "cluster", data.clusters, 200),
}
