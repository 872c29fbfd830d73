"""Past each limit in docs/limits.md there is a reason, and no large allocation."""

import zipfile
from functools import reduce
from itertools import count

import numpy as np
import psutil
import pytest
from oracles import smooth

import covary
from covary import GPClassifier, GPRegressor, InputError, Optimizer, solvers
from covary.kernels import RBF

resource = pytest.importorskip("resource")
X, Y = smooth(12)
BOX = {"a": (0, 1), "b": (0, 1)}
HUGE = 10**9


@pytest.fixture(autouse=True)
def memory_cap():
    GPRegressor().fit(X, Y)  # the compiler and the threads reserve addresses of their own
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def gp(*kernel, **settings):
    return lambda: GPRegressor(*kernel, **settings).fit(X, Y)


def search(space=BOX, *constraints, **settings):
    return lambda: Optimizer(space, constraints, **settings).ask()


def wide(columns, rows=12):
    return np.random.default_rng(0).random((rows, columns))


PAST = {
    "columns": (lambda: GPRegressor().fit(wide(5001), Y), "5,000"),
    "values": (lambda: GPRegressor().fit(1e101 * X, Y), "1e100"),
    "narrow column": (lambda: GPRegressor().fit(1e-72 * X, Y), "1e-70"),
    "narrow target": (lambda: GPRegressor().fit(X, 1e-72 * Y), "1e-70"),
    "wide target": (lambda: GPRegressor().fit(X, 1e72 * Y), r"1e\+70"),
    "vanishing features": (
        lambda: covary.BayesianLinearRegression(20).fit(1e-9 * X[:, 0], Y),
        "vanish",
    ),
    "length scale": (gp("RBF(1e-300)"), "1e-150"),
    "kernel depth": (lambda: reduce(lambda k, _: k * RBF() + RBF(), range(126), RBF()), "250 deep"),
    "chains": (gp(hyperparameters=covary.NUTS(10**6, 10**6, 10**6)), "GB"),
    "outputs": (lambda: GPRegressor().fit(X, wide(101)), "100 columns"),
    "classes": (lambda: GPClassifier().fit(wide(1, 202), np.arange(202) % 101), "2 to 100"),
    "kernel characters": (gp(" " * 2_000_001), "2,000,000"),
    "kernel tree": (gp("1," * 999_000), "GB"),
    "kernel nesting": (gp("Rotated(" * 101 + "RBF" + ")" * 101), "100 deep"),
    "kernel terms": (gp("RBF+" * 10_000 + "RBF"), "10,000 terms"),
    "kernel parameters": (gp("SpectralMixture(50)+" * 9000 + "RBF"), "50,000 parameters"),
    "rank": (gp(f"Coregion(rank={HUGE})"), "1 to 100"),
    "likelihood characters": (gp(likelihood=" " * 100_001), "100,000"),
    "softmax": (gp(likelihood=f"Softmax(classes={HUGE})"), "2 to 100"),
    "neighbours": (lambda: solvers.Vecchia(2001), "2,000"),
    "inducing points": (lambda: solvers.Inducing(20_001), "20,000"),
    "dense": (lambda: GPRegressor(solver="dense").fit(*smooth(20_000)), "GB"),
    "draws": (lambda: GPRegressor().sample_prior(X, HUGE), "GB"),
    "features": (lambda: covary.BayesianLinearRegression(2).fit(wide(100), Y), "5,000"),
    "steps": (lambda: covary.Forecaster(None).fit(X[:, 0], Y).forecast(10**6 + 1), "1,000,000"),
    "layers": (lambda: covary.DeepGPRegressor(21).fit(X, Y), "1 to 20"),
    "deep": (lambda: covary.DeepGPRegressor(20, n_inducing=2000).fit(*smooth(2000)), "GB"),
    "coordinates": (lambda: covary.GPLVM(51).fit(X), "1 to 50"),
    "mixture": (lambda: covary.DirichletProcessMixture().fit(wide(301)), "300"),
    "concentration": (lambda: covary.IndianBuffet(1e300).fit(X), "1,000,000"),
    "choices": (search({"a": count()}), "1,000,000"),
    "bound": (search({"a": (0, 10**400)}), "finite"),
    "constraint characters": (search(BOX, "a + " * 25_000 + "b < 1"), "100,000"),
    "constraint nesting": (search(BOX, "-" * 200 + "a < 1"), "200 deep"),
    "constraint far too deep": (search(BOX, "a**" * 9000 + "b < 1"), "200 deep"),
    "constraints": (search(BOX, *(f"a + {k} * b <= 0.001" for k in range(600))), "GB"),
    "limit": (search(limits="a" + " " * 200_000 + "b"), "cannot be read"),
    "batch": (lambda: Optimizer(BOX).ask(1001), "1,000"),
}


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@pytest.mark.parametrize("name", PAST)
def test_past_a_limit(name):
    job, reason = PAST[name]
    with pytest.raises(InputError, match=reason):
        job()


@pytest.mark.parametrize(
    ("member", "size", "reason"),
    [("model.json", 2**28 + 1, "too large"), ("model.json", 2**27, "GB"), ("1.npy", 2**40, "GB")],
)
def test_a_model_file_that_would_expand_to_too_much(tmp_path, member, size, reason):
    with zipfile.ZipFile(path := tmp_path / "model", "w") as archive:
        for name in ("model.json", "1.npy"):
            archive.writestr(name, "{}")
        archive.getinfo(member).file_size = size
    with pytest.raises(InputError, match=reason):
        covary.load(path)
