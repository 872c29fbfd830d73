import numpy as np
import pytest
import random_text
from numpy.testing import assert_array_equal
from oracles import LEAVES, random_kernel, smooth

from covary import Fixed, GPRegressor, InputError, Param, priors
from covary.kernels import RBF, Linear, Matern, Periodic, Sum, parse_kernel


@pytest.mark.parametrize(
    "kernel",
    [
        *(leaf() for leaf in LEAVES),
        *(random_kernel(np.random.default_rng(seed), [0, 1], 3, [2]) for seed in range(10)),
        Matern(np.inf, lengthscale=Fixed([1e-300, 1e300])),
        Matern(np.float32(1.5), columns=np.array(["it's", 'a "b"\n', "größe"])),
        RBF(Param(2, priors.LogNormal(-1, 2), (None, 9)), variance=Param(prior=priors.Flat())),
        Sum.of(*(RBF(columns=[k]) for k in range(1200))),
        RBF(np.geomspace(1, 2, 5000))
        + RBF(np.geomspace(2, 3, 5000))
        + RBF(np.geomspace(3, 4, 5000)),
    ],
)
def test_round_trip(kernel):
    parsed = parse_kernel(repr(kernel))
    assert parsed == kernel
    assert_array_equal(parsed.values, kernel.values)
    assert [o.params[name] for o, name in parsed.walk()] == [
        o.params[name] for o, name in kernel.walk()
    ]


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        (" rbf ", RBF()),
        ("kernels.matern(1.5)\n + LINEAR", Matern(1.5) + Linear()),
        ("(RBF + Linear) * Periodic(Fixed(1))", (RBF() + Linear()) * Periodic(Fixed(1))),
        ("RBF + Linear * RBF", RBF() + (Linear() * RBF())),
        ("2**2 * RBF(3 / 2 - 1)", 4 * RBF(0.5)),
        ("RBF(Param(prior=priors.Gamma(2, 1)))", RBF(Param(prior=priors.Gamma(2, 1)))),
    ],
)
def test_text_as_people_write_it(text, kernel):
    assert parse_kernel(text) == kernel


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a kernel"),
        ("3", "not a kernel"),
        ("RBF(", "Cannot read"),
        ("RBF\0", "Cannot read"),
        ("Matren()", "Did you mean 'Matern'"),
        ("RBF(Param(prior=LogNormol()))", "Did you mean 'LogNormal'"),
        ("RBF(length=2)", "length"),
        ("RBF(1, lengthscale=2)", "lengthscale"),
        ("RBF(lengthscale=1, lengthscale=2)", "twice"),
        ("RBF(-1)", "above 0"),
        ("RBF - RBF", "Cannot read"),
        ("RBF(1 / 0)", "division"),
        ("RBF(9**9**9)", "Cannot read"),
        ("RBF(**{})", "no meaning"),
        ("RBF([x for x in (1, 2)])", "no meaning"),
        ("RBF().bind(1)", "only kernels"),
        ("RBF.__class__", "only kernels"),
        ("print('evaluated')", "no kernel or prior called 'print'"),
        ("-" * 150 + "1", "at most"),
        ("-" * 100_000 + "1", "at most"),
        ("RBF+" * 10_000 + "RBF", "at most"),
        ("RBF+" * 40_000 + "RBF", "at most"),
        (" " * 3_000_000, "characters at most"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_kernel(text)


@pytest.mark.filterwarnings("ignore")  # a variance of 1e300 overflows on its way to a refusal
@pytest.mark.parametrize(("setting", "count"), [("kernel", 400), ("likelihood", 150)])
def test_random_text_gives_a_model_or_a_reason(setting, count):
    (X, y), rng, fitted = smooth(8), np.random.default_rng(0), 0
    X[:, 1], y = np.floor(X[:, 1]), 1.0 * (y > np.median(y))
    for _ in range(count):
        text = getattr(random_text, setting)(rng)
        text = random_text.mistyped(rng, text) if rng.random() < 0.2 else text
        try:
            model = GPRegressor(**{setting: text}, hyperparameters="fixed").fit(X, y)
            predicted = model.predict(X + 0.1)
        except InputError:
            continue
        assert np.isfinite(predicted).all(), text
        assert parse_kernel(repr(model.kernel_)) == model.kernel_, text
        fitted += 1
    assert fitted > count / 10
