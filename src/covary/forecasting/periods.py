"""Which periods are worth a trial fit, and with which harmonics."""

from dataclasses import replace
from typing import Any

import numpy as np

from covary.forecasting.clock import YEAR
from covary.forecasting.design import Season
from covary.forecasting.learning import Fit, Surprises
from covary.forecasting.seasonal import waves
from covary.numerics import Array
from covary.numerics.spectrum import likely_periods

USUAL = (4, 7, 12, 24, 48, 52, YEAR / 7, 96, 168, 336, YEAR, 24 * YEAR)  # steps, in plain numbers
FEWEST_CYCLES = 1.9
_FIRST_HARMONICS, _MOST_HARMONICS = 6, 60
_MOST_PICKED = 12  # of a long season's higher harmonics: the time goes with the square of them all
_COST = 2.0  # nats that a harmonic must gain; by chance it gains 1


def harmonics(period: float, others: tuple[Season, ...], most: int) -> tuple[int, ...]:
    """The first few that the steps can resolve and that no other season has."""
    taken = np.array([j / season.period for season in others for j in season.harmonics])
    orders = range(1, min(max(int(period / 2 + 0.01), 1), most) + 1)
    return tuple(j for j in orders if not np.isclose(j / period, taken, rtol=1e-4, atol=0).any())


def season(name: str, period: float, others: tuple[Season, ...], doubt: float = 0.0) -> Season:
    most = 2 * _FIRST_HARMONICS if period <= 4 * _FIRST_HARMONICS else _FIRST_HARMONICS
    return Season(name, float(period), harmonics(period, others, most), doubt)


def gains(fit: Fit, period: float, orders: tuple[int, ...]) -> Array:
    """The nats that each harmonic would add to this fit, by generalised least squares."""
    posterior: Any = fit.mode.posterior
    series = posterior.series
    columns = waves(series.times, period, orders).reshape(2 * len(orders), -1)
    cos, sin = np.split(Surprises.filter(posterior.model, series._replace(Y=columns)).standard, 2)
    pairs = np.stack([cos, sin], axis=1)
    gram, pull = pairs @ pairs.mT, pairs @ fit.surprises.standard
    # The ridge drops a sine that is zero at every step.
    gram += (1e-3 * np.trace(gram, axis1=1, axis2=2)[:, None, None] + 1e-300) * np.eye(2)
    return 0.5 * (pull * np.linalg.solve(gram, pull[..., None])[..., 0]).sum(axis=1)


def promise(fit: Fit, period: float) -> float:
    """What the first harmonics would gain, net of their cost."""
    first = Season("", period, harmonics(period, fit.design.seasons, _FIRST_HARMONICS))
    orders = first.harmonics and with_sidebands(fit, first).harmonics
    return float((gains(fit, period, orders) - _COST).sum()) if orders else -np.inf


def with_sidebands(fit: Fit, new: Season) -> Season:
    """A week changes the shape of its days, and that shows in high harmonics beside the day's,
    at times in none of the first. So it is tried with those. Other periods are not, since picked
    harmonics would lend any of them some support."""
    days = [round(new.period / season.period, 6) for season in fit.design.seasons]
    is_week = new.period > _MOST_HARMONICS and not {5, 6, 7}.isdisjoint(days)
    return replace(new, harmonics=finer(fit, new)) if is_week else new


def finer(fit: Fit, known: Season) -> tuple[int, ...]:
    """The season's harmonics, and as many more as pay their way."""
    more = harmonics(known.period, fit.design.seasons, _MOST_HARMONICS)
    if known.period <= _MOST_HARMONICS:  # few enough to take in a run, as a sharp peak needs
        if not (more := tuple(j for j in more if j > max(known.harmonics))):
            return known.harmonics
        net = np.cumsum(gains(fit, known.period, more) - _COST)
        return known.harmonics + (more[: net.argmax() + 1] if net.max() > _COST else ())
    more = tuple(j for j in more if j not in known.harmonics)
    room = _FIRST_HARMONICS + _MOST_PICKED - len(known.harmonics)
    if not more or room <= 0:
        return known.harmonics
    each = gains(fit, known.period, more)
    best = [more[k] for k in np.argsort(-each)[:room] if each[k] > 2.5 * _COST]
    return tuple(sorted([*known.harmonics, *best]))


def candidates(fit: Fit, regular: bool) -> list[tuple[float, float]]:
    """Periods that the fit's surprises suggest, each with the doubt about its logarithm.

    A peak of the spectrum may be a harmonic, so its multiples are tried too.
    """
    span, found = fit.design.span, dict.fromkeys(USUAL if regular else (), 0.0)
    for peak in likely_periods(fit.history.steps, fit.surprises.standard, 3):
        doubt = 0.2 * peak / span
        for period in peak * np.arange(1, 5):
            known = min([*USUAL, round(period)], key=lambda p: abs(p - period) / (1 + (p in USUAL)))
            if regular and abs(known / period - 1) < doubt:
                found[known] = 0.0
            else:
                found[period] = doubt
    return [(p, doubt) for p, doubt in found.items() if 2 <= p <= (span + 1) / FEWEST_CYCLES]
