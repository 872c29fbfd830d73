"""What holds for every model and solver: in any units, on degenerate tables, with any kernel."""

import numpy as np
import pytest
from every_model import CASES, DEGENERATE, UNITS, table
from numpy.testing import assert_allclose
from oracles import kriging, random_kernel

import covary
from covary import GPRegressor, InputError, solvers
from covary.kernels import Constant, DampedOscillator, Linear, Matern, Periodic

pytestmark = pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
each_model = pytest.mark.parametrize("name", CASES)

SEED = 0  # another gives other tables, units and kernels, all of which should pass
TOO_LITTLE = "more rows than|1 class|different times|3 or more|nothing to embed"
# Each of these takes seconds.
LONG = {("search", "wild input"), ("search", "nearly tied"), ("buffet", "nearly tied")}
LONG |= {("laplace", "wild target"), ("laplace", "exact line")}


def source(*words):
    return np.random.default_rng([SEED, *"".join(map(str, words)).encode()])


def units(rng):
    return UNITS[rng.integers(len(UNITS))]


def assert_within(found, expected, share):
    """Of the spread, or else to the rounding of the values."""
    assert (np.abs(found - expected) <= share * expected[1] + 1e-12 * np.abs(expected)).all()


@each_model
def test_units_and_origins_change_nothing(name):
    case, rng = CASES[name], source(name)
    (X, y), new = table(rng, case.columns), table(rng, case.columns, 6)[0]
    scales, origins = np.transpose([units(rng) for _ in range(case.columns)])
    scale, origin = units(rng)
    expected = case.answer(case.fit(X, y), new)
    found = case.answer(case.fit(X * scales + origins, y * scale + origin), new * scales + origins)
    found = (found - [[origin], [0]]) / scale if case.in_units else found
    # That climb is cut off after 20 steps, while rounding still moves its path.
    assert_within(found, expected, 0.1 if name == "bayesian_gplvm" else 1e-3)


def test_a_target_far_from_zero_gets_the_same_warp():
    case, (X, y) = CASES["inducing"], table(np.random.default_rng([1, *b"inducing"]), 2)
    expected = case.answer(case.fit(X, y), X)
    assert_within(case.answer(case.fit(X, y - 1e9), X) + np.array([[1e9], [0]]), expected, 5e-4)


def check_degenerate(name, kind, path):
    case, rng = CASES[name], source(name, kind)
    (X, y), (x_unit, x_origin), (y_unit, y_origin) = (
        table(rng, case.columns),
        units(rng),
        units(rng),
    )
    new = X[:5] * x_unit + x_origin
    X, y = DEGENERATE[kind](X * x_unit + x_origin, y * y_unit + y_origin)
    new = np.vstack([X[0], new])
    try:
        model = case.fit(X, y)
    except InputError as refusal:
        assert len(np.unique(X, axis=0)) <= 3, refusal
        assert any(reason in str(refusal) for reason in TOO_LITTLE.split("|"))
        return
    answer = case.answer(model, new)
    assert np.isfinite(answer).all() and (answer[1] >= 0).all()
    if case.in_units:  # at a row of the fit
        assert abs(answer[0, 0] - y.mean()) <= 2 * np.ptp(y) + 1e-6 * abs(y[0])
    assert str(model.summary())
    model.save(path)
    assert_within(case.answer(covary.load(path), new), answer, 1e-3)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for k, name in enumerate(CASES)
        for j, kind in enumerate(DEGENERATE)
        if (name, kind) not in LONG and (j + k + SEED) % CASES[name].stride == 0
    ],
)
def test_a_degenerate_table_gives_a_finite_model_that_saves_or_a_reason(name, kind, tmp_path):
    check_degenerate(name, kind, tmp_path / "model")


@pytest.mark.parametrize("name", ["default", "statespace", "vecchia", "inducing", "student_t"])
def test_one_wild_cell_spoils_no_other_row(name):
    case, rng = CASES[name], source(name)
    (X, y), new = table(rng, case.columns, 60), table(rng, case.columns, 20)[0]
    expected = case.answer(case.fit(X, y), new)
    spoiled = DEGENERATE["wild target" if name == "student_t" else "wild input"](X, y)
    assert (np.abs(case.answer(case.fit(*spoiled), new) - expected)[0] < expected[1]).all()


def series_kernel(rng):
    """Of two structures, since each is compiled."""
    a, b, c, d = rng.uniform(0.8, 1.9, 4)
    if rng.random() < 0.5:
        return Matern(1.5, lengthscale=a, variance=b)
    season = Matern(0.5, lengthscale=a) * Periodic(b, lengthscale=c)
    return season + DampedOscillator(d) + Linear(c) + Constant(a)


EXACT = {
    "dense": lambda X: solvers.Dense(),
    "statespace": lambda X: solvers.StateSpace(tolerance=1e-12),
    "vecchia": lambda X: solvers.Vecchia(len(X), len(X)),
    "inducing": lambda X: solvers.Inducing(points=X),
}


@pytest.mark.parametrize("kind", [kind for kind in DEGENERATE if kind != "wild input"])
@pytest.mark.parametrize("solver", EXACT)
def test_each_solver_is_the_textbook_on_any_kernel_and_table(solver, kind):
    rng, series = source(solver, kind), solver == "statespace"
    X, y = DEGENERATE[kind](*table(rng, 1 if series else 2))
    kernel = series_kernel(rng) if series else random_kernel(rng, [0, 1])
    new, noise = table(rng, X.shape[1], 6)[0], rng.uniform(0.05, 0.5)
    points = np.vstack([X, new]) if solver == "inducing" else X
    model = GPRegressor(kernel, noise=noise, hyperparameters="fixed", solver=EXACT[solver](points))
    found = model.fit(X, y).predict_dist(new, latent=True)
    mean, covariance, evidence = kriging(kernel, X, y, noise, new, lambda X: X[:, :1] ** 0)
    assert_allclose(found.mean, mean, atol=1e-5 * np.abs(y).max())
    assert_allclose(found.var, covariance.diagonal(), rtol=1e-5, atol=1e-6)
    assert_allclose(model.log_marginal_likelihood_value_, evidence, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.takes_any_kernel])
def test_a_random_kernel_is_learned_and_saved(name, tmp_path):
    case, rng = CASES[name], source(name)
    X, y = table(rng, case.columns)
    columns = [0] if "gplvm" in name else list(range(case.columns))
    model = case.fit(X, y, kernel=Matern() + random_kernel(rng, columns, depth=1))
    answer = case.answer(model, X)
    assert np.isfinite(answer).all()
    if case.in_units:
        assert np.std(answer[0] - case.target(y).ravel()) < 0.8 * np.std(y)
    model.save(tmp_path / "model")
    assert_within(case.answer(covary.load(tmp_path / "model"), X), answer, 1e-3)


@pytest.mark.parametrize("kind", ["constant", "wild", "failing", "two levels"])
def test_a_search_suggests_new_allowed_settings_whatever_the_results(kind):
    rng = source(kind)
    (scale, origin), (unit, level) = units(rng), units(rng)
    optimizer = covary.Optimizer({"x": (origin, origin + scale), "z": (0, 1)}, "z >= 0.25")
    for k in range(9):
        params = optimizer.ask()
        assert origin <= params["x"] <= origin + scale and 0.25 <= params["z"] <= 1
        value = {"constant": 1, "wild": 1e9 if k == 2 else params["z"], "two levels": k % 2}
        optimizer.tell(params, level + unit * value.get(kind, np.nan))
    assert not optimizer.trials[["x", "z"]].duplicated().any()
