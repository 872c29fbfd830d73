from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose
from solvers.conformance import Conformance, numeric_gradient

from covary import Fixed, GPRegressor, Param
from covary.errors import InputError
from covary.kernels import Periodic, parse_kernel
from covary.kernels.columns import Columns
from covary.solvers import Dense, StateSpace
from covary.solvers.base import Observations
from covary.solvers.statespace import sweep

# Each new state of up to 8 entries is compiled, so the tests share a few. Larger ones share a loop.
SMOOTH = "Matern(2.5, lengthscale={})"
OSCILLATOR = "DampedOscillator({}, {})"
LARGE = (
    "Matern(1.5, lengthscale=2.0) * Periodic(1.7, lengthscale=1.2) + Periodic(2.9)"
    " + Constant(0.7) * (DampedOscillator(3.0, 0.3) * Linear(0.1) + Matern(2.5, lengthscale=[2]))"
)
PRECISE = StateSpace(tolerance=1e-12)


def bound(text, columns=1):
    return parse_kernel(text).bind(Columns(tuple("abc"[:columns]), (False,) * columns))


def series(n=60, noise=0.1):
    rng = np.random.default_rng(0)
    t = np.sort(rng.integers(0, 2**13, n)) / 2**10  # exact even after a timestamp is added
    y = np.sin(t) + np.sqrt(noise) * rng.normal(size=n)
    return Observations(t[None], np.array([y, np.ones(n)]).T, np.full(n, noise))


class TestStateSpace(Conformance):
    columns = 1
    kernels = (
        "Matern(0.5, lengthscale=1.3, variance=0.8) + Linear(0.2) + Constant(0.3)",
        SMOOTH.format(0.7),
        OSCILLATOR.format(1.9, 4),
        LARGE,
        "Matern(0.5, lengthscale=3.0) * CentredPeriodic(1.7, lengthscale=1.4)",
    )

    def solver(self):
        return PRECISE


class TestAcrossCheckpoints(TestStateSpace):
    kernels = (SMOOTH.format(0.7), LARGE)
    test_draws = None  # slow with such short stretches: see test_draws_across_checkpoints

    @pytest.fixture(autouse=True)
    def short_stretches(self, monkeypatch):
        monkeypatch.setattr(sweep, "MOST_ROWS", 11)

    def test_draws_across_checkpoints(self):
        posterior = PRECISE.condition(bound(SMOOTH.format(3.0)), series())
        X = np.array([[9.0, 0.5, 2.0, 4.0, -1.0]])
        draws = posterior.conditional_draws(X, 20_000, np.random.default_rng(0))
        root = np.linalg.cholesky(posterior.conditional_covariance(X))
        assert_allclose(np.cov(np.linalg.solve(root, draws.T)), np.eye(5), atol=0.04)

    def test_a_point_alone_is_predicted_as_in_a_batch(self, case):
        X, H = self.new
        alone = [self.posterior.moments(X[:, [i]], H[[i]]) for i in range(len(H))]
        self.close(np.hstack(alone), self.posterior.moments(X, H))

    def test_covariance_within_the_series(self, case):
        X, H = np.array([[3.1, 2.9, 3.0]]), self.new[1][:3]
        self.close(self.posterior.covariance(X, H), self.textbook.predict(X, H)[1])

    @pytest.mark.parametrize("first", [1, 22, 40, 59])
    def test_rows_appended_in_time(self, first):
        kernel, data = bound(SMOOTH.format(0.7)), series()
        early = Observations(data.X[:, :first], data.Y[:first], data.noise[:first])
        extended = PRECISE.condition(kernel, early).extended(data, PRECISE)
        whole = Dense().condition(kernel, data)
        self.close(extended.trend.log_evidence, whole.trend.log_evidence)
        self.close(extended.moments(data.X, data.Y[:, 1:]), whole.moments(data.X, data.Y[:, 1:]))


@pytest.mark.parametrize("quality", [0.002, 0.3, 0.5, 0.5001, 300.0])
@pytest.mark.parametrize("period", [0.01, 2.0, 500.0])
def test_every_damping_agrees_with_dense(period, quality):
    arguments = bound(OSCILLATOR.format(period, quality)), series(), True
    (value, by), (expected, dense) = PRECISE.evidence(*arguments), Dense().evidence(*arguments)
    assert_allclose(value, expected, rtol=1e-10)
    assert_allclose(by.kernel, dense.kernel, rtol=1e-7, atol=1e-7)
    assert_allclose(by.X, dense.X, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_timestamps_and_units_change_nothing(scale):
    text = "Constant({}) * (Matern(2.5) + Periodic(1.7) * DampedOscillator(9.0, 2.0))"
    data, X, H = series(), np.array([[-0.5, 3.25, 9.0]]), np.ones((3, 1))
    moved = Observations(data.X + 1.7e9, data.Y * [scale, 1], data.noise * scale**2)
    plain = PRECISE.condition(bound(text.format(1.0)), data)
    raw = PRECISE.condition(bound(text.format(scale**2)), moved)
    shift = (len(data) - 1) * np.log(scale)
    assert_allclose(raw.trend.log_evidence + shift, plain.trend.log_evidence, rtol=1e-11)
    assert_allclose(raw.gradient(False).kernel[1:], plain.gradient(False).kernel[1:], rtol=1e-8)
    mean, variance = raw.moments(X + 1.7e9, H)
    assert_allclose((mean / scale, variance / scale**2), plain.moments(X, H), rtol=1e-9)


def exact_evidence(t, y, lengthscale, noise):
    """Of a Matérn 5/2, by elimination in 60 digits."""
    with localcontext(prec=60):
        t, y = (np.array([Decimal(x) for x in values]) for values in (t, y))
        s = abs(t[:, None] - t) * Decimal(5).sqrt() / Decimal(lengthscale)
        C = (1 + s + s * s / 3) * np.exp(-s) + np.eye(len(t), dtype=object) * Decimal(noise)
        total = 0
        while len(y):
            total += C[0, 0].ln() + y[0] ** 2 / C[0, 0]
            gain = C[1:, 0] / C[0, 0]
            y, C = y[1:] - gain * y[0], C[1:, 1:] - np.outer(gain, C[0, 1:])
    return -0.5 * (float(total) + len(t) * np.log(2 * np.pi))


@pytest.mark.parametrize(("lengthscale", "noise"), [(1e2, 0.0), (1e4, 1e-8), (1e9, 1e-6)])
def test_long_length_scales_keep_their_digits(lengthscale, noise):
    t = np.arange(50.0)
    y = np.sin(t / lengthscale) + np.sqrt(noise) * np.random.default_rng(0).normal(size=50)
    data = Observations(t[None], y[:, None], np.full(50, noise))
    posterior = PRECISE.condition(bound(SMOOTH.format(lengthscale)), data)
    assert posterior.jitter == 0
    expected = exact_evidence(t, y, lengthscale, noise)
    assert_allclose(posterior.trend.log_evidence, expected, rtol=1e-9)


def test_zero_noise_interpolates_and_takes_jitter_only_for_a_tie():
    kernel, t = bound(SMOOTH.format(1.0)), np.linspace(0, 8, 40)
    for times, tied in [(t, False), (np.r_[t, t[7]], True)]:
        data = Observations(times[None], np.sin(times)[:, None], np.zeros(len(times)))
        posterior = PRECISE.condition(kernel, data)
        assert posterior.jitter == (1e-12 if tied else 0)
        mean, variance = posterior.moments(t[None], np.empty((40, 0)))
        assert_allclose(mean, np.sin(t), atol=1e-10)
        assert variance.max() < (1e-7 if tied else 1e-13)  # a tie loses digits to 1 / jitter


@pytest.mark.parametrize("lengthscale", [0.1, 0.5, 1.0, 30.0, 1e12])
def test_the_series_is_within_its_stated_error(lengthscale):
    kernel, solver = bound(f"Periodic(1.7, lengthscale={lengthscale}) + {LARGE}"), StateSpace()
    stated = float(solver.budget(kernel).split()[-6])
    ignored = replace(series(), noise=np.full(60, 1e15))
    X = np.linspace(0, 2, 30)[None]
    error = solver.condition(kernel, ignored).conditional_covariance(X) - kernel.matrix(X, X)
    assert np.abs(error).max() <= 3 * stated < 1e-5  # three terms are periodic


def test_the_evidence_is_smooth_where_a_harmonic_enters():
    solver, data = StateSpace(tolerance=1e-3), series(noise=1e-3)

    def kernel(lengthscale):
        return bound(f"Periodic(1.7, lengthscale={float(lengthscale)!r}) + {LARGE}")

    def value(lengthscale):
        return solver.log_evidence(kernel(lengthscale[0]), data)

    short, long = 0.8, 1.3
    size = solver.state_size(kernel(long), 1e-3)
    while long - short > 1e-11:
        middle = (short + long) / 2
        grown = solver.state_size(kernel(middle), 1e-3) > size
        short, long = (middle, long) if grown else (short, middle)
    assert value([short]) == pytest.approx(value([long]), abs=1e-8)
    for lengthscale in (short, short - 0.05):
        slope = solver.evidence(kernel(lengthscale), data, False)[1].kernel[1]
        assert_allclose(slope, numeric_gradient(value, np.array([lengthscale])), rtol=1e-4)


def test_a_named_column_among_several():
    kernel, data = bound("Matern(2.5, columns=['b'])", 2), series()
    data = replace(data, X=np.vstack([np.cos(data.X), -data.X]))
    (value, by), (expected, dense) = (s.evidence(kernel, data, True) for s in (PRECISE, Dense()))
    assert_allclose(value, expected)
    assert_allclose(by.X, dense.X, atol=1e-9)


def test_sorted_rows_are_not_copied():
    data = series()
    posterior = PRECISE.condition(bound(SMOOTH.format(1.0)), data)
    assert all(
        map(np.shares_memory, posterior.series[:3], (data.X, data.Y, data.noise), strict=True)
    )


def test_state_size_and_budget():
    kernel = bound("Matern(2.5) + Matern(1.5) * Linear() + Constant() + DampedOscillator()")
    assert StateSpace.supports(kernel)
    assert (StateSpace.state_size(kernel), StateSpace().budget(kernel)) == (8, "exact")
    assert StateSpace.state_size(bound("Periodic() * Matern(1.5)")) == 2 * (1 + 2 * 7)


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        ("Matern(1.5) + RBF()", 1, r"RBF\(\): it takes"),
        ("Matern(inf)", 1, r"nu=inf"),
        ("Linear() + Matern(0.5) * Matern(1.5)", 1, r"take Matern\(nu=0.5\) \* Matern"),
        ("Periodic() * Linear()", 1, "a product may have"),
        ("Periodic(lengthscale=0.01)", 1, "harmonics"),
        ("Matern()", 2, "one column"),
        ("Matern(columns=[0]) + Linear(columns=[1])", 2, "same column"),
    ],
)
def test_refusals_name_the_term_and_a_way_out(text, columns, words):
    assert not StateSpace.supports(bound(text, columns))
    with pytest.raises(InputError, match=f"{words}.*'dense'"):
        StateSpace().check(bound(text, columns), 10)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6, 1e-12])
@pytest.mark.parametrize("name", ["Periodic", "CentredPeriodic"])
def test_the_shortest_periodic_lengthscale_is_the_last_that_it_takes(name, tolerance):
    solver = StateSpace(tolerance)
    shortest = solver.lowest(parse_kernel(f"{name}()"), "lengthscale")
    solver.check(bound(f"{name}(lengthscale={shortest})", 1), 10)
    with pytest.raises(InputError, match="harmonics"):
        solver.check(bound(f"{name}(lengthscale={0.9 * shortest})", 1), 10)


def test_a_cycle_too_sharp_for_its_harmonics_still_gets_the_best_other_values():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 5, 400))
    y = np.sin(2 * np.pi * 35 * t) + 0.1 * rng.normal(size=len(t))
    shortest = StateSpace().lowest(Periodic(), "lengthscale")
    kernels = {
        "statespace": Periodic(Fixed(1.0), lengthscale=0.1),
        "dense": Periodic(Fixed(1.0), lengthscale=Param(0.1, bounds=(shortest, 10))),
    }
    fitted, best = (
        GPRegressor(kernel, solver=solver, hyperparameters="ml").fit(t, y)
        for solver, kernel in kernels.items()
    )
    assert_allclose(fitted.kernel_.lengthscale, shortest)
    assert_allclose(fitted.kernel_.variance, best.kernel_.variance, rtol=0.05)
    assert_allclose(fitted.noise_, best.noise_, rtol=0.01)
