"""Refit an estimator without some rows, and score its predictions of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from covary.diagnose import scores
from covary.diagnose.examples import Examples, quietly
from covary.diagnose.folds import Split
from covary.diagnose.validation import LEVEL, ranks
from covary.distributions import Distribution, Normal
from covary.errors import InputError
from covary.numerics import Array
from covary.numerics.jobs import run_jobs

_LEAST_PROBABILITY = 1e-6  # for a class that a refit never saw

# From training and test rows to a frame of scores, indexed by position among the test rows.
Scorer = Callable[[Examples, Examples], pd.DataFrame]


def in_parallel(jobs: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    return run_jobs([partial(_run, job) for job in jobs], n_jobs, "Refitting")


def _run(job: Callable[[], Any]) -> Any:
    with quietly():
        return job()


def hold_out(
    scorer: Scorer, examples: Examples, splits: Sequence[Split], n_jobs: int | None = None
) -> pd.DataFrame:
    """The scores of all the test rows, indexed by their positions."""
    jobs = [partial(_score, scorer, examples, split) for split in splits]
    frames = [frame.assign(fold=k) for k, frame in enumerate(in_parallel(jobs, n_jobs))]
    return pd.concat(frames).sort_index(kind="stable")


def _score(scorer: Scorer, examples: Examples, split: Split) -> pd.DataFrame:
    try:
        frame = scorer(*map(examples.take, split))
    except InputError as error:
        raise InputError(f"With {len(split[1]):,} rows held out: {error}") from None
    return frame.set_axis(split[1][frame.index])


def refit(model: Any, examples: Examples) -> Any:
    return clone(model).fit(examples.X, examples.y_to_fit, **_accepted(model.fit, examples))


def _accepted(method: Callable[..., Any], examples: Examples) -> dict[str, Any]:
    return {k: v for k, v in examples.facts.items() if k in signature(method).parameters}


def refitting(model: Any) -> Scorer:
    """Any estimator will do that has predict_proba, predict_dist or predict(return_std=True)."""
    return partial(_refit_and_score, clone(model))


def _refit_and_score(model: Any, train: Examples, test: Examples) -> pd.DataFrame:
    if test.classes and not hasattr(model, "predict_proba"):
        raise InputError(f"This {type(model).__name__} gives no probabilities to score.")
    fitted = refit(model, train)
    if test.classes:
        return score_classes(fitted.predict_proba(test.X), fitted.classes_, test.y)
    if test.outputs:
        return pd.concat(_score_outputs(fitted, test))
    return score_numbers(_predict(fitted, test), test)


def _score_outputs(model: Any, test: Examples) -> Iterator[pd.DataFrame]:
    """A row of scores for each cell that has a value."""
    if not hasattr(model, "predict_dist"):
        raise InputError(f"Several outputs need predict_dist, which {type(model).__name__} lacks.")
    for name, column in zip(test.outputs, test.y.T, strict=True):
        if len(rows := np.flatnonzero(~np.isnan(column))):
            seen = test.take(rows)
            predicted: Any = _predict(model, seen)
            yield (
                score_numbers(predicted[name], seen.output(name)).set_axis(rows).assign(output=name)
            )


def _predict(model: Any, test: Examples) -> Distribution:
    if hasattr(model, "predict_dist"):
        return model.predict_dist(test.X, **_accepted(model.predict_dist, test))
    try:
        mean, std = model.predict(test.X, return_std=True)
    except TypeError:
        raise InputError(
            f"{type(model).__name__} gives no error bars to score. It needs predict_dist, or "
            "predict(X, return_std=True)."
        ) from None
    return Normal.independent_rows(mean, std**2)


def score_numbers(predicted: Distribution, test: Examples) -> pd.DataFrame:
    """`tail` is the chance of a value this far out, on either side."""
    y = test.y
    (lower, upper), log_density = predicted.interval(LEVEL), predicted.log_prob(y)
    upto, step = predicted.cdf(y), np.exp(log_density) if predicted.whole else 0.0
    frame = {"observed": y, "mean": predicted.mean, "std": predicted.std}
    frame |= {"lower": lower, "upper": upper, "error": y - predicted.mean}
    frame |= {"log_density": log_density, "crps": scores.crps(predicted, y)}
    tail = np.clip(2 * np.minimum(upto, 1 - upto + step), 0, 1)
    frame |= {"rank": ranks(predicted, y), "tail": tail}
    scored = pd.DataFrame(frame).assign(discrete=predicted.whole)
    return _censor(scored, test.facts["censored"]) if "censored" in test.facts else scored


def _censor(scored: pd.DataFrame, side: Array) -> pd.DataFrame:
    """A limit is scored by the chance of a value beyond it, and errs only if the mean is not."""
    upto, exact = scored["rank"], side == 0
    beyond = np.where(side > 0, 1 - upto, upto)
    luck = np.random.default_rng(0).random(len(side))
    return scored.assign(
        error=scored["error"].where(side * scored["error"] >= 0, 0.0),
        log_density=scored["log_density"].where(exact, np.log(np.maximum(beyond, 1e-16))),
        crps=scored["crps"].where(exact),
        rank=upto + side * luck * beyond,
        tail=scored["tail"].where(exact, np.minimum(2 * beyond, 1)),
    )


def score_classes(probabilities: Array, classes: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """`error` is the root of the Brier score, so that it adds up as a number's error does."""
    truth = np.asarray(y, dtype=object)[:, None] == np.asarray(classes, dtype=object)
    given, best = (probabilities * truth).sum(axis=1), probabilities.argmax(axis=1)
    brier = ((probabilities - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
    frame = {"observed": y, "predicted": classes[best], "confidence": probabilities.max(axis=1)}
    frame |= {"correct": truth[np.arange(len(y)), best], "probability": given}
    frame |= {"error": np.sqrt(brier), "log_density": np.log(np.maximum(given, _LEAST_PROBABILITY))}
    return pd.DataFrame(frame)
