"""Choosing the next trials, one at a time, each with the earlier ones as pending."""

from dataclasses import replace
from functools import partial

import numpy as np

from covary.decide import design, pareto
from covary.decide.acquisitions import (
    ACQUISITIONS,
    log_chance_above,
    log_chance_below,
    log_chance_of_success,
)
from covary.decide.outlook import Outlook, View
from covary.decide.peak import candidates, find_peak, untried
from covary.decide.region import Exhausted
from covary.decide.study import Study
from covary.decide.worth import Factor, Worth, area, averaged
from covary.errors import InputError
from covary.numerics import Array, Mask

_SCENARIOS = 16
_MOST_DRAWN = 512
_RISKY = 0.4  # a rate of failure
_CONTENDERS = 12  # trials that may truly be the best
_NEGLIGIBLE = 2e-5  # a noise variance, as a share of the squared range


def extended(study: Study, count: int) -> Study:
    """With so many more pending trials, or as many as are left."""
    outlook, before = Outlook(study), len(study.rows)
    try:
        for _ in range(count):
            study = study.with_pending(_next(study, outlook)[0][None])
    except Exhausted:
        if len(study.rows) == before:
            raise
    return replace(study, starts=outlook.starts)


def preview(study: Study) -> tuple[Array, Worth]:
    """The next row, and the acquisition that chooses it."""
    row, worth = _next(study, Outlook(study))
    if worth is None:
        raise InputError(
            f"There is no acquisition until {design.first_trials(study.space)} trials have "
            "finished, with results that differ."
        )
    return row, worth


def _next(study: Study, outlook: Outlook) -> tuple[Array, Worth | None]:
    region, space, number = study.region, study.space, len(study.rows)
    rng = np.random.default_rng([study.seed, number])
    informative = len(np.unique(np.nan_to_num(study.outcomes[study.done], nan=np.inf), axis=0)) > 1
    if (
        study.done.sum() < design.first_trials(space)
        or study.succeeded.sum() < 2
        or not informative
    ):
        rows = untried(region, study.rows, rng)
        rows = rows[rng.permutation(len(rows))[: 64 if number else None]]
        if not number and region.pool is None:
            rows = np.vstack([region.constraints.placed(np.full((1, len(space)), 0.5)), rows])
        return rows[design.least_crowded(space, space.points(rows), study.points)], None
    refines = len(study.goals.signs) == 1 and region.pool is None and study.eligible.any()
    view = outlook.local if refines and number % 2 else outlook.whole
    worth = _worth(study, outlook, view, rng)
    return find_peak(worth, region, view.ground, study.rows, rng), worth


def _worth(study: Study, outlook: Outlook, view: View, rng: np.random.Generator) -> Worth:
    pending = study.points[~study.done]
    failed = study.points[study.done & ~study.succeeded]
    chances, hopeful = _chances(study, outlook, pending)
    if not len(view.rivals) and not hopeful.any():  # first find anything that is allowed
        return Worth(chances)
    # Where a trial failed, or is expected to miss a limit, there is no more to learn.
    spent = np.vstack([failed, pending[~hopeful]])
    beliefs = [model.belief.believing(spent) for model in view.models]
    if len(beliefs) > 1:
        rivals = np.vstack([view.rivals, pending[hopeful]])
        losses = np.column_stack([belief.mean(rivals) for belief in beliefs])
        beliefs = [belief.believing(pending[hopeful]) for belief in beliefs]
        return Worth(
            [area(beliefs, losses[pareto.front(losses)], pareto.reference(losses)), *chances]
        )

    belief, pending = beliefs[0], pending[hopeful]
    means = belief.mean(view.rivals)
    best = means.min(initial=np.inf)[None]
    if study.acquisition == "thompson":
        # A draw at many points, and the smooth function through it, which can be climbed.
        rows = study.region.pool
        if rows is None:
            rows = np.vstack(candidates(study.region, view.ground, rng))
        support = study.space.points(rng.permutation(rows)[:_MOST_DRAWN])
        belief = belief.believing(pending)
        best = np.minimum(best, belief.mean(pending).min(initial=np.inf))
        belief = belief.imagining(support, belief.draws(support, 1, rng))
    elif study.acquisition == "nei" and (len(pending) or view.models[0].noise > _NEGLIGIBLE):
        # Letham et al. 2019: draw the true values of whatever could be the best.
        contenders = np.vstack([view.rivals[np.argsort(means)[:_CONTENDERS]], pending])
        draws = belief.draws(contenders, _SCENARIOS, rng)
        belief, best = belief.imagining(contenders, draws), draws.min(axis=0)
    elif len(pending):
        belief, best = belief.believing(pending), np.minimum(best, belief.mean(pending).min())
    return Worth([averaged(ACQUISITIONS[study.acquisition], belief, best), *chances])


def _chances(study: Study, outlook: Outlook, pending: Array) -> tuple[list[Factor], Mask]:
    """Of not failing and of meeting each limit, and which pending trials are expected to."""
    factors, hopeful = [], np.ones(len(pending), dtype=bool)
    if model := outlook.failure:
        hopeful &= model.belief.mean(pending) <= _RISKY
        chance = partial(log_chance_of_success, noise=model.noise)
        factors.append(averaged(chance, model.belief, np.array([_RISKY])))
    for k, sign, bound in study.goals.limits:
        if model := outlook.outcomes[k]:
            limit, upper = model.scaled(bound * outlook.signs[k : k + 1]), sign == outlook.signs[k]
            hopeful &= (model.belief.mean(pending) <= limit) == upper
            within = log_chance_below if upper else log_chance_above
            factors.append(averaged(within, model.belief.believing(pending), limit))
    return factors, hopeful
