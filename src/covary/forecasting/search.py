"""From a series to its rival models: seasons, scale, outliers and trend, in that order."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from covary import progress
from covary.forecasting import periods
from covary.forecasting.design import TRENDS, Design, Season
from covary.forecasting.history import History, Scale
from covary.forecasting.learning import Filter, Fit
from covary.numerics import Array

_MOST_SEASONS = 4
_LONG_SEASON = 60  # steps, past which a season starts with only its first harmonics
_CLEAR = 2.0  # nats that a further term must gain
_COMMONEST = {12.0: 0.0, 4.0: 0.5, 7.0: 2.5}  # periods in plain numbers, and the nats they need
_EXPECTED = 0.5  # nats in favour of a season of the calendar
_LOST = 8.0  # nats behind, at which a scale is dropped
_OUTLYING = 4.0  # standard deviations
_MOST_OUTLIERS = 0.05  # of the rows; more are no longer exceptions
_FINEST_GRAIN = 1e-5
# No rival is the truth, and the evidence judges one step ahead, so it gets half its say.
_TRUST = 0.5


@dataclass(frozen=True)
class Brief:
    """What the user and the calendar say."""

    scales: tuple[str, ...]
    trends: tuple[str, ...]
    seasons: dict[str, float]  # periods in steps, by name
    stated: bool  # whether those are the seasons, or only the first to try
    regular: bool
    namer: Callable[[float], str]


def search(history: History, brief: Brief) -> tuple[History, list[Fit], Array]:
    """The history with its outliers marked, the rival fits, and their weights."""
    scales, rows = [Scale.of(name, history.y) for name in brief.scales], history.thinned()
    fit = _best([Fit.climb(rows, s, _plain(history, s, brief), {}) for s in scales])
    fit = _with_seasons(fit, brief)
    # An oscillator would stand in for a season, so it comes after. Yet without it, slow movement
    # can hide a season, so they get a second look.
    if (cycling := _with_cycle(fit)) is not fit:
        fit = _with_seasons(cycling, brief)
    fits = [fit if scale is fit.scale else _rescaled(fit, scale, history) for scale in scales]
    fit = _best(fits)
    close = [f.scale for f in fits if f is not fit and f.evidence > fit.evidence - _LOST]
    fit = _regrained(_with_detail(fit))
    history = replace(history, excess=_excess(history, fit))
    if history.excess.any():
        fit = Fit.climb(history.thinned(), fit.scale, fit.design, fit.knobs)

    progress.report("Weighing the rival trends")
    fits = [
        f if trend == f.design.trend else f.changed(replace(f.design, trend=trend))
        for f in [fit, *(_rescaled(fit, scale, history) for scale in close)]
        for trend in brief.trends
    ]
    scores = np.array([_TRUST * f.evidence + np.log(TRENDS[f.design.trend][1]) for f in fits])
    weights = np.exp(scores - scores.max())
    return history, fits, weights / weights.sum()


def _best(fits: list[Fit]) -> Fit:
    return max(fits, key=lambda fit: fit.evidence)


def _spread(history: History, scale: Scale) -> float:
    return float(scale.forward(history.y).var()) or 1.0


def _plain(history: History, scale: Scale, brief: Brief) -> Design:
    trend = "bending" if "bending" in brief.trends else brief.trends[0]
    return Design(float(np.ptp(history.steps)), _spread(history, scale), trend=trend)


def _rescaled(fit: Fit, scale: Scale, history: History) -> Fit:
    design = replace(fit.design, spread=_spread(history, scale))
    return _regrained(Fit.climb(fit.history, scale, design, fit.knobs))


def _regrained(fit: Fit) -> Fit:
    """Priors follow the size of what is still unexplained."""
    later = fit.surprises.variance[len(fit.history) // 2 :]
    grain = max(float(np.median(later)), _FINEST_GRAIN)
    if abs(np.log(grain / fit.design.grain)) < 0.5:
        return fit
    return fit.changed(replace(fit.design, grain=grain))


def _adding(fit: Fit, season: Season, others: tuple[Season, ...]) -> Fit:
    """Started afresh, since the short-term parts have been standing in for the season."""
    progress.report(f"Trying a season: {season.name}")
    design = replace(fit.design, seasons=(*others, periods.with_sidebands(fit, season)))
    kept = {k: v for k, v in fit.knobs.items() if k.startswith(tuple(s.name for s in others))}
    return Fit.climb(fit.history, fit.scale, design, kept)


def _with_seasons(fit: Fit, brief: Brief) -> Fit:
    fit = _regrained(_with_named_seasons(fit, brief))
    return fit if brief.stated else _with_found_seasons(fit, brief)


def _with_named_seasons(fit: Fit, brief: Brief) -> Fit:
    """The user's, or those of the calendar that the evidence supports."""
    known = [season.name for season in fit.design.seasons]
    for name, period in sorted(brief.seasons.items(), key=lambda pair: pair[1]):
        season = periods.season(name, period, fit.design.seasons)
        seen = 2 <= period <= (fit.design.span + 1) / 1.4
        if season.harmonics and name not in known and (brief.stated or seen):
            trial = _adding(fit, season, fit.design.seasons)
            fit = trial if brief.stated or trial.evidence > fit.evidence - _EXPECTED else fit
    return fit


def _cycling(fit: Fit, period: float, **start: float) -> Fit:
    start = {"cycle period": np.log(period)} | start
    return fit.changed(replace(fit.design, cycle=period), **start)


def _with_cycle(fit: Fit) -> Fit:
    """Smooth or oscillating movement, which a Matérn ½ cannot follow."""
    if len(fit.history) < 30 or fit.design.cycle:
        return fit
    trial = _cycling(fit, 3 * fit.design.span**0.25)
    return trial if trial.evidence > fit.evidence + _CLEAR else fit


def _hurdle(fit: Fit, period: float, brief: Brief) -> float:
    """The nats that a season must gain: more if it was picked from many, or has few cycles."""
    few = fit.design.span < 4 * period
    if period in _COMMONEST and not brief.seasons and not fit.design.seasons:
        return _COMMONEST[period] + few
    chance = float(np.log(len(fit.history)))
    usual = period in periods.USUAL and not brief.seasons
    # In a long series even a trifle is significant, and each season slows every later step.
    trifle = 0.02 * max(len(fit.history) - 1200, 0)
    return (
        trifle + _CLEAR + (1.25 * _CLEAR if usual else chance) + few * (_CLEAR if usual else chance)
    )


def _with_found_seasons(fit: Fit, brief: Brief) -> Fit:
    """Periods from the spectrum."""
    refused: set[float] = set()
    sharpened = False
    while len(fit.design.seasons) < _MOST_SEASONS and len(refused) < 2:
        known = [season.period for season in fit.design.seasons]
        options = []
        for period, doubt in periods.candidates(fit, brief.regular):
            if all(abs(1 / period - 1 / p) * fit.design.span >= 1 for p in [*known, *refused]):
                hurdle = _hurdle(fit, period, brief)
                options.append((periods.promise(fit, period) - hurdle, period, doubt, hurdle))
        if not options or max(options)[0] < -_CLEAR:
            break
        if not sharpened:  # or a long season's higher harmonics would pass for other seasons
            before, fit, sharpened = fit, _sharpened(fit), True
            if fit is not before:
                continue
        _, period, doubt, hurdle = max(options)
        trial = _trying(fit, period, doubt, brief)
        rival = fit
        if trial.evidence > fit.evidence + hurdle and hurdle > 2 * _CLEAR:
            # A cycle that drifts out of step, as sunspots do, is no season.
            rival = _best([fit, _cycling(fit, period, **{"cycle quality": 1.5})])
        if trial.evidence > rival.evidence + hurdle:
            fit = _regrained(trial)
        else:
            fit = rival if rival.evidence > fit.evidence + _CLEAR else fit
            refused.add(period)
    return fit


def _trying(fit: Fit, period: float, doubt: float, brief: Brief) -> Fit:
    """With this season, in place of any found earlier that was only one of its harmonics."""
    multiples = {
        season: round(ratio)
        for season in fit.design.seasons
        if abs((ratio := period / season.period) - round(ratio)) < 1e-6
        and season.name not in brief.seasons
        and (ratio < 3.5 or period <= 12)
    }
    others = tuple(season for season in fit.design.seasons if season not in multiples)
    season = periods.season(brief.namer(period), period, others, doubt)
    absorbed = {k * j for old, k in multiples.items() for j in old.harmonics if k * j <= 60}
    season = replace(season, harmonics=tuple(sorted({*season.harmonics, *absorbed})))
    trial = _adding(fit, season, others)
    if not trial.design.cycle:
        return trial
    without = trial.changed(replace(trial.design, cycle=0.0))
    return without if without.evidence + _CLEAR > trial.evidence else trial


def _with_season(fit: Fit, k: int, season: Season) -> Fit:
    """With this in place of the k-th season, if it gains by that."""
    seasons = fit.design.seasons
    if season == seasons[k]:
        return fit
    trial = fit.changed(replace(fit.design, seasons=(*seasons[:k], season, *seasons[k + 1 :])))
    return trial if trial.evidence > fit.evidence + _CLEAR else fit


def _with_harmonics(fit: Fit, k: int) -> Fit:
    season = fit.design.seasons[k]
    return _with_season(fit, k, replace(season, harmonics=periods.finer(fit, season)))


def _sharpened(fit: Fit) -> Fit:
    for k, season in enumerate(fit.design.seasons):
        fit = _with_harmonics(fit, k) if season.period > _LONG_SEASON else fit
    return fit


def _with_detail(fit: Fit) -> Fit:
    """Higher harmonics, and passing departures from a season's shape."""
    for k in range(len(fit.design.seasons)):
        fit = _with_harmonics(fit, k)
        if fit.design.span > 8 * (season := fit.design.seasons[k]).period:
            fit = _with_season(fit, k, replace(season, passing=True))
    return fit


def _excess(history: History, fit: Fit) -> Array:
    """A row far from what both its past and its future say gets the variance to explain that."""
    process, none = fit.mode.process, np.zeros(len(history))
    if len(history) < 20:
        return none
    data = process.observations(history.rows(fit.scale, fit.design.grain))
    mean, variance = Filter().condition(process.kernel, data).leave_one_out(np.arange(len(data)))
    squares = (data.Y[:, 0] - mean) ** 2
    size = squares / variance
    usual = max(np.median(size) / 0.455, 0.25)  # that is the median of a squared normal
    # An outlier drags its neighbours' predictions with it, and the last row may start a new level.
    padded = np.r_[0, size, np.inf]
    outlying = (size > _OUTLYING**2 * usual) & (size >= np.maximum(padded[:-2], padded[2:]))
    if outlying.mean() > _MOST_OUTLIERS or not np.ptp(history.y[~outlying]):
        return none
    return np.where(outlying, squares / fit.design.grain, 0.0)
