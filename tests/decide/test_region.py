import numpy as np
import pytest

from covary import CovaryWarning, InputError, Integer, Optimizer, Real
from covary.decide import Choice
from covary.decide.region import Region
from covary.decide.space import Space

SPACE = {"a": (0, 100), "b": (0, 100), "rate (1/s)": Real(1e-3, 10, log=True), "n": Integer(1, 9)}
SPACE |= {"m": Integer(0, 40), "solvent": ["water", "a or b"]}


def test_values_have_their_types_and_equal_shares():
    given = {"x": (1, 8), "n": Integer(1, 4), "s": Real(0.1, 0.45, step=0.1), "k": [64, 16, 4]}
    space = Space(given | {"r": Real(1e-4, 1, log=True), "c": (None, True, "a", (1, 2))})
    rows = space.rows(np.random.default_rng(0).random((6000, 6)))
    values = {name: [space.params(row)[name] for row in rows[:200]] for name in space.names}
    assert {type(x) for x in values["x"]} == {float} and {type(n) for n in values["n"]} == {int}
    assert set(values["s"]) == {0.1, 0.2, 0.3, 0.4} and set(values["k"]) == {4, 16, 64}
    assert set(values["c"]) == {None, True, "a", (1, 2)}
    for k in (1, 2, 3, 5):
        counts = np.unique(rows[:, k], return_counts=True)[1]
        np.testing.assert_allclose(counts, counts.mean(), rtol=0.1)
    assert np.median(rows[:, 4]) == pytest.approx(1e-2, rel=0.2)
    assert space.rows(np.array([[0.0] * 6, [1.0] * 6]))[:, 4].tolist() == [1e-4, 1]


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("a + b <= 30", lambda p: p["a"] + p["b"] <= 30),
        (
            "a + B = 100 and 10 < a < 11",
            lambda p: abs(p["a"] + p["b"] - 100) < 1e-9 and 10 < p["a"] < 11,
        ),
        ("a + 2*m + n == 50", lambda p: abs(p["a"] + 2 * p["m"] + p["n"] - 50) < 1e-9),
        ("3*n + m == 20", lambda p: 3 * p["n"] + p["m"] == 20),
        ("a^2 + b^2 == 2500", lambda p: abs(np.hypot(p["a"], p["b"]) - 50) < 1e-9),
        ("a * rate (1/s) ≥ 900", lambda p: p["a"] * p["rate (1/s)"] >= 900),
        ("log(a - 50) < min(n, 2)", lambda p: 50 < p["a"] < 50 + np.exp(min(p["n"], 2))),
        ("solvent != 'a or b' or `a` < 5", lambda p: p["solvent"] == "water" or p["a"] < 5),
        ("n in (2, 7) and not m > 3", lambda p: p["n"] in (2, 7) and p["m"] <= 3),
        (lambda a, n: a < n, lambda p: p["a"] < p["n"]),
        (lambda p: p["a"] < p["n"], lambda p: p["a"] < p["n"]),
    ],
)
def test_every_suggestion_is_feasible_and_in_bounds(rule, holds):
    optimizer, rng = Optimizer(SPACE, [rule]), np.random.default_rng(0)
    for size in (10, 2, 2):
        for params in optimizer.ask(size):
            assert holds(params) and 0 <= params["a"] <= 100 and 0 <= params["b"] <= 100
            assert 1e-3 <= params["rate (1/s)"] <= 10
            assert params["n"] in range(1, 10) and params["m"] in range(41)
            optimizer.tell(params, rng.normal() - params["a"] - params["b"])


@pytest.mark.parametrize("part", [(0, 100), Integer(0, 100), Real(0, 100, step=0.1)])
def test_a_mixture_of_many_parts_is_covered(part):
    rules = [" + ".join("abcdefgh") + " == 100", "a + b <= 40", "c == 2 * d"]
    rows = Region(Space(dict.fromkeys("abcdefgh", part)), rules, None).sample(
        200, np.random.default_rng(0)
    )
    np.testing.assert_allclose(rows.sum(axis=1), 100, atol=1e-9)
    np.testing.assert_allclose(rows[:, 2], 2 * rows[:, 3], atol=1e-9)
    assert (rows[:, :2].sum(axis=1) <= 40 + 1e-9).all() and rows.min() == 0
    assert (rows.min(axis=1) > 0).sum() > 10 and rows[:, -1].max() > 45


def test_steps_meet_a_bound_despite_rounding():
    tenths = Real(0, 1, step=0.1)
    assert len(Region(Space({"a": tenths, "b": tenths}), ["a + b <= 0.3"], None).pool) == 10
    assert len(Region(Space({"a": tenths, "b": tenths}), ["a + b < 0.3"], None).pool) == 6


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("a + solvnt < 3", "Did you mean 'solvent'"),
        ("a + solvent < 3", "holds labels"),
        ("solvent == 'watr'", "Did you mean 'water'"),
        ("a + b", "compares nothing"),
        ("a + <= 3", "cannot be read"),
        ("a.real < 3", "cannot be read"),
        ("print(a) < 3", "no function"),
        ("1 < 2", "names no setting"),
        ("a + b >= 201", "Loosen"),
        (lambda a: a - 3, "True where"),
        (lambda a, c: True, "asks for 'c'"),
        (3, "text or a function"),
    ],
)
def test_bad_constraints(rule, words):
    with pytest.raises(InputError, match=words):
        Optimizer(SPACE, [rule]).ask()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Real(1, 1),
        lambda: Real(0, 1, log=True),
        lambda: Real(0, np.inf),
        lambda: Real(0, 1, step=0),
        lambda: Integer(0.5, 3),
        lambda: Choice(("a", "a")),
        lambda: Space({"x": (3, 1)}),
        lambda: Space({"x": []}),
        lambda: Space({"x": "abc"}),
        lambda: Space({"x": (1e-3, 1, "log")}),
        lambda: Space([(0, 1)]),
    ],
)
def test_bad_spaces(make):
    with pytest.raises(InputError):
        make()


def test_a_list_that_looks_like_a_range_is_flagged():
    with pytest.warns(CovaryWarning, match="just those two"):
        assert Space({"x": [0.0, 1.0]}).count == 2
