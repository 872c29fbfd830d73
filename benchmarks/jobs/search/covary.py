"""covary's Optimizer at its defaults."""

import covary

PACKAGES = ["covary", "numba"]


def searcher(size, seed, X, y):
    space = {f"x{k}": (0, 1) for k in range(size)}
    optimizer = covary.Optimizer(space, random_state=seed)
    for u, value in zip(X, y, strict=True):
        optimizer.tell(dict(zip(space, u, strict=True)), value)

    def step(function):
        params = optimizer.ask()
        optimizer.tell(params, function(list(params.values())))

    return step
