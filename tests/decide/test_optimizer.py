import math

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist

import covary
from covary import CovaryWarning, InputError, Integer, Optimizer, Real, maximize, minimize
from covary.decide import Exhausted

SQUARE = {"x": (-2, 3), "y": (-2, 3)}


def bowl(x, y):
    return (x - 1) ** 2 + 3 * (y + 0.5) ** 2 + math.sin(x - 1) ** 2


def told(optimizer, function, count):
    for _ in range(count):
        params = optimizer.ask()
        optimizer.tell(params, function(**params))
    return optimizer


@pytest.mark.parametrize("acquisition", ["nei", "ei", "ucb", "thompson"])
def test_each_acquisition_converges(acquisition):
    calls = []
    result = minimize(lambda **p: calls.append(p) or bowl(**p), SQUARE, 25, acquisition=acquisition)
    assert len(calls) == result.n_calls == 25
    assert result.fun == bowl(**result.x) == min(bowl(**p) for p in calls) < 1e-3


def test_a_mixed_space():
    def f(rate, n, solvent):
        return -((math.log10(rate) + 3) ** 2) - 0.1 * (n - 6) ** 2 - (solvent != "b")

    space = {"rate": Real(1e-6, 1, log=True), "n": Integer(1, 20), "solvent": ["a", "b", "c"]}
    best = maximize(f, space, 30).x
    assert best == {"rate": pytest.approx(1e-3, rel=0.1), "n": 6, "solvent": "b"}


def test_a_badly_scaled_objective():
    assert minimize(lambda x, y: math.expm1(2 * bowl(x, y)), SQUARE, 40).fun < 0.05


def test_a_few_settings_matter_among_many():
    space = {f"x{k}": (-2, 3) for k in range(15)}
    assert minimize(lambda x3, x11, **_: bowl(x3, x11), space, 40).fun < 0.02


def test_units_and_origins_change_nothing():
    plain = minimize(bowl, SQUARE, 9).trials
    space = {"x": (-2e8, 3e8), "y": (998, 1003)}
    moved = maximize(lambda x, y: 1e-8 * (5 - bowl(x / 1e8, y - 1000)), space, 9).trials
    np.testing.assert_allclose([moved.x / 1e8, moved.y - 1000], [plain.x, plain.y], atol=1e-4)


def test_the_seed_decides():
    a, b, c = (minimize(bowl, SQUARE, 9, random_state=seed).trials for seed in (0, 0, 1))
    assert a.equals(b) and not a.equals(c)


def test_noise_is_seen_through():
    rng = np.random.default_rng(0)
    trials = minimize(lambda x, y: bowl(x, y) + rng.normal(0, 0.3), SQUARE, 35).trials
    assert np.median(list(map(bowl, trials.x[-10:], trials.y[-10:], strict=True))) < 0.3


@pytest.mark.parametrize("value", [0.0, 7.0, math.nan])
@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
def test_results_that_never_differ_keep_it_spreading(value):
    assert pdist(minimize(lambda x, y: value, SQUARE, 12).trials[["x", "y"]]).min() > 0.3


def test_six_points_are_tried_once_each():
    space = {"n": Integer(1, 3), "c": ["a", "b"]}
    optimizer = told(Optimizer(space), lambda n, c: n, 6)
    assert not optimizer.trials.duplicated(["n", "c"]).any()
    with pytest.raises(Exhausted, match="exhausted"):
        optimizer.ask()
    with pytest.warns(CovaryWarning, match="exhausted"):
        assert minimize(lambda n, c: n, space, 10).n_calls == 6
    with pytest.warns(CovaryWarning, match="only 6 of 8"):
        assert len(Optimizer(space).ask(8)) == 6


def test_a_large_grid_has_no_repeats():
    space = {"x": Integer(-200, 300), "y": Integer(-200, 300)}
    result = minimize(lambda x, y: bowl(x / 100, y / 100), space, 35)
    assert result.x == {"x": 100, "y": -50} and not result.trials.duplicated(["x", "y"]).any()


def test_a_pool():
    pool = pd.DataFrame(np.random.default_rng(0).uniform(-2, 3, (300, 2)), columns=["x", "y"])
    result = minimize(bowl, candidates=pool, constraints="x <= 0", n_calls=18)
    assert len(result.trials.merge(pool)) == 18 and result.trials.x.max() <= 0
    assert result.fun == min(map(bowl, *pool[pool.x <= 0].to_numpy().T, strict=True))


@pytest.mark.parametrize("acquisition", ["nei", "ei", "ucb", "thompson"])
def test_a_batch_is_spread_and_pending(acquisition):
    optimizer = told(Optimizer(SQUARE, acquisition=acquisition), bowl, 6)
    batch = [*optimizer.ask(3), optimizer.ask()]
    apart = pdist(pd.DataFrame(batch))
    # Thompson's are separate draws, so any two may fall close by chance.
    assert (np.median(apart) if acquisition == "thompson" else apart.min()) > 0.02
    assert optimizer.pending == batch
    optimizer.tell({name: round(x, 2) for name, x in batch[1].items()}, 1.0)
    optimizer.forget(batch[2])
    assert optimizer.pending == [batch[0], batch[3]]


def test_it_learns_where_trials_fail():
    def f(x, y):
        if x > 1.3:
            raise OverflowError
        return (x - 1) ** 2 + y * y

    result = minimize(f, {"x": (-2, 6), "y": (-2, 3)}, 35, catch=OverflowError)
    assert result.fun < 0.01 and (result.trials.status[10:] == "failed").mean() < 0.3
    with pytest.raises(OverflowError, match="catch="):
        minimize(f, {"x": (2, 6), "y": (-2, 3)})


def test_an_optimum_on_a_known_constraint():
    target = np.array([0.7, 0.5, -0.2, 0.1])
    result = minimize(
        lambda **p: ((np.array(list(p.values())) - target) ** 2).sum(),
        dict.fromkeys("abcd", (0, 1)),
        25,
        constraints=["a + b + c + d == 1", "a <= 0.5"],
    )
    np.testing.assert_allclose(list(result.x.values()), [0.5, 0.45, 0, 0.05], atol=0.01)


def test_a_limit_that_is_only_measured():
    def f(x, y):
        return {"value": x + y, "radius": math.hypot(x - 2, y - 2)}

    result = minimize(f, SQUARE, 30, limits=["radius <= 0.5"])
    assert f(**result.x)["radius"] <= 0.5 and result.fun < 4 - 0.5**0.5 + 0.03
    assert result.trials.value.min() < result.fun


def test_two_objectives():
    def f(x, y):
        return x * x + y * y, -((x - 1) ** 2) - y * y

    result = minimize(f, SQUARE, 30, direction={"cost": "minimize", "gain": "maximize"})
    front = result.pareto
    assert len(front) == len(result.x) >= 12 and np.array_equal(front[["cost", "gain"]], result.fun)
    inside = front[(front.cost < 1) & (front.gain > -1)]
    area = np.diff([*inside.cost, 1]) @ (1 + inside.gain)
    assert area > 0.93 * 5 / 6  # that of the true front, √cost + √−gain = 1


def test_parallel_trials_give_the_same_as_batches_in_order():
    from joblib import parallel_config

    with parallel_config("threading"):
        result = minimize(bowl, SQUARE, 11, n_jobs=3)
    optimizer = Optimizer(SQUARE)
    for size in (3, 3, 3, 2):
        for params in optimizer.ask(size)[::-1]:
            optimizer.tell(params, bowl(**params))
    assert result.trials.equals(optimizer.trials)


def test_a_callback_stops_the_search():
    assert minimize(bowl, SQUARE, callback=lambda result: result.n_calls == 3).n_calls == 3


def test_past_runs_outside_the_bounds_teach_but_do_not_win():
    runs = pd.DataFrame(np.random.default_rng(0).uniform(-2, 3, (30, 2)), columns=["x", "y"])
    optimizer = Optimizer({"x": (2, 3), "y": (-2, 3)})
    optimizer.tell(runs, runs.apply(lambda row: bowl(**row), axis=1))
    assert optimizer.result().x["x"] >= 2
    assert optimizer.ask() == {"x": 2, "y": pytest.approx(-0.5, abs=0.3)}
    lower, upper = optimizer.predict_dist({"x": 0, "y": 0}).interval(0.99)
    assert lower < bowl(0, 0) < upper < lower + 2


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda o: o.tell({"x": 1}, 1), "lack 'y'"),
        (lambda o: o.tell({"x": 1, "y": 1, "z": 1}, 1), "no 'z'"),
        (lambda o: o.tell({"x": 1, "y": math.nan}, 1), "'y'"),
        (lambda o: o.tell({"x": 1, "y": 1}, None), "NaN for a failed"),
        (lambda o: o.tell({"x": 1, "y": 1}, (1, 2)), "a number"),
        (lambda o: o.tell([{"x": 1, "y": 1}] * 2, [1, "2"]), "a number"),
        (lambda o: o.tell([{"x": 1, "y": 1}], [1, 2]), "1 settings and 2"),
        (lambda o: o.forget({"x": 1, "y": 1}), "not pending"),
        (lambda o: o.ask(0), "n must be"),
        (lambda o: o.plot(), "nothing to plot"),
        (lambda o: o.plot_acquisition(), "no acquisition"),
        (lambda o: Optimizer(SQUARE, direction="max"), "direction cannot"),
        (lambda o: Optimizer(SQUARE, acquisition="pi"), "acquisition cannot"),
        (lambda o: Optimizer(SQUARE, limits=["x < 1"]), "use constraints"),
        (lambda o: Optimizer(SQUARE, limits=["z == 1"]), "cannot be read"),
        (lambda o: Optimizer(candidates=[{"x": 1}, {"x": math.nan}]), "Candidate 1"),
    ],
)
def test_slips_are_refused_and_change_nothing(act, words):
    optimizer = Optimizer(SQUARE)
    with pytest.raises(InputError, match=words):
        act(optimizer)
    assert optimizer.trials.empty and optimizer.result().x is None


def test_plots_show_the_best_and_the_next_and_change_nothing():
    space = {"x": (-2, 3), "$^$": ["$^$", "b"]}
    optimizer = told(covary.Optimizer(space), lambda x, **_: bowl(x, 0), 8)
    progress, acquisition = optimizer.plot(), optimizer.plot_acquisition()
    acquisition.canvas.draw()
    assert progress.axes[0].lines[1].get_ydata()[-1] == optimizer.result().fun
    assert acquisition.axes[0].lines[-1].get_xdata()[0] == optimizer.ask()["x"]
    pyplot.close("all")
