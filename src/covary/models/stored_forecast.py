"""A fitted forecaster in the model file. It holds the rows and the knobs, and is filtered again."""

from dataclasses import asdict

import numpy as np

from covary.forecasting.blend import Tails
from covary.forecasting.clock import Clock
from covary.forecasting.design import Design, Season
from covary.forecasting.fitted import Fitted, Rival
from covary.forecasting.history import History, Scale
from covary.models.archive import Document
from covary.numerics import Array
from covary.tables.schema import Input


def describe(fitted: Fitted, clock: Clock, times: Array) -> Document:
    history = fitted.history
    return {
        "clock": {name: value for name, value in vars(clock).items() if name != "column"},
        "times": times,
        "history": {name: getattr(history, name) for name in ("y", "regressors", "excess")},
        "tails": vars(fitted.tails),
        "rivals": [
            vars(rival) | {"scale": rival.scale.name, "design": asdict(rival.design)}
            for rival in fitted.rivals
        ],
    }


def restore(state: Document, column: Input, width: int) -> tuple[Fitted, Clock, Array]:
    clock = Clock(column, **state["clock"] | {"slots": tuple(state["clock"]["slots"])})
    times = state["times"]
    history = History(clock.positions(times), **state["history"])
    rivals = []
    for stored in state["rivals"]:
        design = stored["design"]
        seasons = [Season(**s | {"harmonics": tuple(s["harmonics"])}) for s in design["seasons"]]
        design = Design(**design | {"seasons": tuple(seasons)})
        scale = Scale.of(stored["scale"], history.y)
        rivals.append(Rival(**stored | {"scale": scale, "design": design}))
    # Compiled loops trust these shapes.
    n = len(times)
    expected: list[tuple[Array, tuple[int, ...]]]
    expected = [(times, (n,)), (history.y, (n,)), (history.excess, (n,))]
    expected += [(history.regressors, (width, n))]
    expected += [(t, (len(r.design.space),)) for r in rivals for t in (r.mode, r.draws[0])]
    if not rivals or not all(a.shape == shape and np.isfinite(a).all() for a, shape in expected):
        raise ValueError("its arrays do not match its columns")
    return Fitted(history, rivals, Tails(**state["tails"])), clock, times
