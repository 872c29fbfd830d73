"""What a fitted forecaster says of itself."""

from collections import defaultdict

import numpy as np
import pandas as pd

from covary.diagnose.backtest import Backtest
from covary.forecasting.clock import Clock
from covary.forecasting.components import effects
from covary.forecasting.design import TRENDS
from covary.forecasting.fitted import Fitted
from covary.report.forecast_verdict import backtest_table, backtest_verdict
from covary.report.summary import Fact, Listing, Summary
from covary.report.text import count, figure, label
from covary.tables.features import Features


def shares(fitted: Fitted, of_scales: bool) -> dict[str, float]:
    """The weight of each scale or of each trend, greatest first."""
    total: dict[str, float] = defaultdict(float)
    for rival in fitted.rivals:
        total[rival.scale.name if of_scales else rival.design.trend] += rival.weight
    return dict(sorted(total.items(), key=lambda pair: -pair[1]))


def naive_period(fitted: Fitted) -> float:
    """The steps that the naive rule looks back: the longest season that it can follow exactly."""
    whole = [p for p in fitted.periods if abs(p - round(p)) < 1e-6]
    return max(whole) if whole else min(fitted.periods, default=1.0)


def naive_rule(fitted: Fitted, clock: Clock) -> str:
    period = naive_period(fitted)
    value = f"the value {clock.spell(period)} before" if period > 1 else "the last value"
    return f"{value} plus drift"


def summarise(
    fitted: Fitted,
    clock: Clock,
    times: pd.Index,
    target: str,
    regressors: Features,
    backtest: Backtest | None,
) -> Summary:
    rule = naive_rule(fitted, clock)
    listings = [
        _trends(fitted),
        _effects(fitted, regressors),
        backtest_table(backtest, rule, False),
    ]
    facts = [_rows(clock, times), _form(fitted), *_seasons(fitted, clock), _outliers(fitted, times)]
    return Summary("Forecaster", target, facts, listings, verdict=backtest_verdict(backtest, rule))


def _shown(time: object) -> str:
    return f"{time:.10g}" if isinstance(time, float) else str(time).removesuffix(" 00:00:00")


def _rows(clock: Clock, times: pd.Index) -> Fact:
    first, last, step = _shown(times[0]), _shown(times[-1]), clock.spell(1)
    spacing = f"in steps of {step}" if clock.regular else f"uneven, about {step} apart"
    spacing += f", {len(clock.slots)} to a week" * bool(clock.slots)
    values = {
        "rows": len(times),
        "first": first,
        "last": last,
        "step": step,
        "solver": "statespace",
    }
    return Fact("Rows", f"{len(times):,}, from {first} to {last}, {spacing}", values)


def _form(fitted: Fitted) -> Fact:
    scales = shares(fitted, of_scales=True)
    text = ", ".join(name + f" ({w:.0%})" * (len(scales) > 1) for name, w in scales.items())
    return Fact("Form", text, {"mode": fitted.rivals[0].scale.name, "mode_weights": scales})


def _seasons(fitted: Fitted, clock: Clock) -> list[Fact]:
    best = fitted.rivals[0]
    dated = clock.unit != "number"
    text = ", ".join(clock.spell(p) + f" ({p:.5g} steps)" * dated for p in fitted.periods)
    cycle = best.knobs["cycle period"] if best.knobs.get("cycle quality", 0) > 1 else None
    about = f"about {clock.spell(cycle)} long, and not keeping time" if cycle else ""
    return [
        Fact("Seasons", text or "none", {"seasons": fitted.periods}),
        Fact("Cycle", about, {"cycle": cycle}),
    ]


def _outliers(fitted: Fitted, times: pd.Index) -> Fact:
    excess = fitted.history.excess
    rows = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess)]
    shown = [_shown(time) for time in times[rows]]
    text = f"{count(len(rows), 'row')} given little weight, above all {', '.join(shown[:3])}"
    return Fact("Outliers", text if len(rows) else "", {"outliers": shown})


def _trends(fitted: Fitted) -> Listing:
    trends = shares(fitted, of_scales=False)
    rows = [[name, f"{weight:.0%}", TRENDS[name][2]] for name, weight in trends.items()]
    return Listing("Rival trends", ["", "weight", ""], rows, {"trend_weights": trends})


def _effects(fitted: Fitted, features: Features) -> Listing:
    """Only differences between a category's labels mean anything, so the commonest is the base."""
    names, changes, bases = features.names, np.eye(features.width), []
    for span in features.spans.values():
        bases.append(span[fitted.history.regressors[span].sum(axis=1).argmax()])
        changes[span, bases[-1]] -= 1
    kept = np.flatnonzero(changes.any(axis=1))
    each = list(zip([names[k] for k in kept], *effects(fitted, changes[kept]), strict=True))
    logged = fitted.rivals[0].scale.name == "multiplicative"
    rows = [
        [label(name), figure(mean), figure(std), *[f"× {figure(np.exp(min(mean, 700)))}"] * logged]
        for name, mean, std in each
    ]
    causes = ["for one unit more"] * bool(features.numbers)
    causes += [f"from {', '.join(label(names[k]) for k in bases)}"] * bool(bases)
    changed = "the target's logarithm" if logged else "the target"
    return Listing(
        "Regressors",
        ["", "effect", "±", *["as a factor"] * logged],
        rows,
        {"regressors": {name: {"effect": mean, "std": std} for name, mean, std in each}},
        f"The change in {changed} {', or '.join(causes)}.",
    )
