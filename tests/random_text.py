"""Kernels and likelihoods as text: mostly well formed, with odd values and slips of the hand."""

import inspect

from covary import kernels, likelihoods, priors

ODD = [
    *("0", "-1", "1", "2", "3", "0.5", "7.5", "1e-300", "1e300", "1e-30", "1e30", "inf", "-inf"),
    *(
        "inf - inf",
        "1000000000",
        "9" * 400,
        "True",
        "None",
        "''",
        "'x0'",
        "'centre'",
        "'2020-01-01'",
    ),
    *(
        "[]",
        "[0]",
        "[1]",
        "[0, 1]",
        "[1, 0]",
        "[1, 2, 3]",
        "[[0, 1], [0, 1]]",
        "[[1], 2]",
        "[0, inf]",
    ),
    *("[None]", "['x1']", "RBF", "Linear", "Search", "Flat", "Fixed(0)", "Fixed(2)", "Param"),
    *("Param(bounds=(1e-300, 1e300))", "Param(bounds=(1e200, None))", "Param(bounds=(2, 3))"),
]


def _exported(module):
    kinds = [getattr(module, name) for name in module.__all__]
    return [kind for kind in kinds if kind.__name__[0].isupper()]


def pick(rng, options):
    return options[rng.integers(len(options))]


def call(rng, kind, depth=1):
    def value(name):
        if depth and name in ("kernel", "before", "after") and rng.random() < 0.9:
            return kernel(rng, depth - 1)
        if depth and rng.random() < 0.1:
            return f"Param(prior={call(rng, pick(rng, list(priors.CATALOGUE.values())), 0)})"
        if name == "columns" and rng.random() < 0.9:
            return pick(rng, ["[0]", "[1]"])
        return pick(rng, ODD if rng.random() < 0.7 else ["1", "2", "0.5"])

    named = inspect.signature(kind).parameters.values()
    given = [
        p.name
        for p in named
        if p.default is p.empty or rng.random() < (0.7 if p.name == "columns" else 0.3)
    ]
    return f"{kind.__name__}({', '.join(f'{name}={value(name)}' for name in given)})"


def kernel(rng, depth=1):
    if depth and rng.random() < 0.2:
        return f"{kernel(rng, 0)} {pick(rng, '+*')} {kernel(rng, 0)}"
    return call(rng, pick(rng, _exported(kernels)), depth)


def likelihood(rng):
    return call(rng, pick(rng, _exported(likelihoods)))


def mistyped(rng, text):
    at = rng.integers(len(text))
    slip = pick(rng, ["", "", *"()[],=.*+-#'\"\\`\0\n²é\ud800", "not ", " if ", ")+(", "lambda:"])
    return text[:at] + slip + text[at + rng.integers(3) :]


def arithmetic(rng, names, depth):
    """Text that means the same to Python as it does in a constraint."""
    if not depth:
        return pick(rng, [*names, *names, "0.5", "2.", "3e0"])
    a, b = (arithmetic(rng, names, rng.integers(depth)) for _ in range(2))
    plain = f"{a} {pick(rng, '+-*/')} {b}"
    others = [f"({plain})", f"-{a}", f"({a})**2", f"abs({a})", f"min({a}, {b})", f"({a}) % 1.5"]
    return pick(rng, [plain] * 4 + others)


def condition(rng, names, depth=2):
    def number():
        return arithmetic(rng, names, rng.integers(4))

    if depth and rng.random() < 0.5:
        a, b = (condition(rng, names, depth - 1) for _ in range(2))
        return pick(rng, [f"{a} and {b}", f"{a} or {b}", f"not {a}", f"({a}) and not ({b})"])
    text = f"{pick(rng, names)} + 0.137 {pick(rng, ['<', '<=', '>', '>='])} {number()}"
    return pick(rng, [text, text, f"{number()} <= {text}", f"kind == 'p' and {text}"])
