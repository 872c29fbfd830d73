"""Predictions for a Dask frame or array: lazy, and with the same partitions."""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from covary.errors import InputError
from covary.inference.approximation import Approximation
from covary.inference.ensemble import Ensemble
from covary.inference.evidence import Evidence
from covary.models.fitted_gp import FittedGP
from covary.models.on_dask import is_dask
from covary.models.on_dask.batches import Batch, batches, located
from covary.models.on_dask.gp import PartitionedGP
from covary.numerics import Indices
from covary.partitioned.layout import Layout
from covary.partitioned.partitions import Partitions, relayed_warnings
from covary.partitioned.summed import SummedPosterior
from covary.partitioned.tiled_posterior import Local, TiledPosterior
from covary.partitioned.tiles import Indexed
from covary.solvers import Dense
from covary.solvers.base import Posterior
from covary.tables.frames import as_table


def lazily(method: str, model: Any, X: Any, *options: Any, **keywords: Any) -> Any:
    """What the method gives for a table in memory, as Dask's frame, array or tuple of arrays."""
    check_is_fitted(model)
    if keywords.get("return_cov") or (method == "predict" and any(options[1:])):
        raise InputError("A covariance joins all the rows. Pass X.compute(), or use return_std.")
    facts = {name: value for name, value in keywords.items() if is_dask(value) or np.ndim(value)}
    settings = {name: value for name, value in keywords.items() if name not in facts}
    question, rows = _Question(method, options, settings), batches(X, **facts)
    nothing = Batch(0, _no_rows(X), dict.fromkeys(facts, np.ones(0)))
    example, fitted = question.answer(model, nothing), getattr(model, "_fitted", None)
    if not isinstance(fitted, PartitionedGP):
        answers = rows.map(located, question.frame, model)
    elif isinstance(posterior := fitted.ensemble.mode.posterior, TiledPosterior):
        answers = _by_tiles(question, model, posterior, rows, _frame(example, nothing.X))
    else:
        answers = rows.map(located, question.frame, _with_posterior(model, _light(posterior)))
    if isinstance(example, pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            divisions = getattr(X, "divisions", None)
            return dd.from_delayed(answers.delayed(), example, divisions, verify_meta=False)
    if not isinstance(example, tuple):
        return _array(answers, example, X)
    return tuple(_array(answers, like, X, k) for k, like in enumerate(example))


def _no_rows(X: Any) -> Any:
    return np.empty((0, *X.shape[1:]), X.dtype) if hasattr(X, "chunks") else as_table(X._meta)


def _array(answers: Partitions, like: np.ndarray, X: Any, place: int = 0) -> Any:
    """The array at this place of each answer."""
    pieces = answers.map(_values, like, place).delayed()
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(pieces)
    shapes = ((length, *like.shape[1:]) for length in lengths)
    blocks = [da.from_delayed(*each, meta=like) for each in zip(pieces, shapes, strict=True)]
    return da.concatenate(blocks, allow_unknown_chunksizes=True)


def _values(like: np.ndarray, place: int, frame: pd.DataFrame) -> np.ndarray:
    width = math.prod(like.shape[1:])
    values = frame.iloc[:, place * width : (place + 1) * width].to_numpy(like.dtype)
    return values.reshape(len(frame), *like.shape[1:])


def _frame(answer: Any, X: Any) -> pd.DataFrame:
    if isinstance(answer, pd.DataFrame):
        return answer
    values = np.column_stack(answer if isinstance(answer, tuple) else [answer])
    kind = object if values.dtype.kind == "U" else values.dtype
    return pd.DataFrame(values, getattr(X, "index", None), dtype=kind)


@dataclass(frozen=True)
class _Question:
    method: str
    options: tuple[Any, ...]
    settings: dict[str, Any]

    def answer(self, model: Any, batch: Batch) -> Any:
        return getattr(model, self.method)(batch.X, *self.options, **self.settings, **batch.facts)

    def frame(self, model: Any, batch: Batch) -> pd.DataFrame:
        with relayed_warnings():
            return _frame(self.answer(model, batch), batch.X)


def _light(posterior: Any) -> Posterior:
    if not isinstance(posterior, Approximation):
        return SummedPosterior(posterior.bound.for_rows(), posterior.data)
    return Approximation(
        posterior.process, posterior.sites, list(map(_light, posterior.latents)), 0
    )


def _with_posterior(model: Any, posterior: Any) -> Any:
    """A copy that knows nothing of the partitions, and so is small enough to send."""
    fitted, light = model._fitted, copy(model)
    evidence, mode = fitted.ensemble.evidence, replace(fitted.ensemble.mode, posterior=posterior)
    ensemble = Ensemble(Evidence(evidence.space, fitted.rows, Dense()), mode, [])
    state = fitted.specification, fitted.mean, fitted.rows, None, ensemble, fitted.solver_report
    light._fitted = FittedGP(*state)
    return light


def _by_tiles(
    question: _Question,
    model: Any,
    posterior: TiledPosterior,
    rows: Partitions,
    empty: pd.DataFrame,
) -> Partitions:
    """Each row goes to the tile that it lies in, and its result comes back to its place."""
    plan, light = posterior.require_plan(), _with_posterior(model, None)
    layout = plan.tiling.layout
    asked = rows.map(located, _deal, light, layout).exchanged(len(layout))
    answers = plan.indexed.paired(asked).map(_answer, question, light, posterior.local)
    return answers.exchanged(len(rows.delayed())).map(_in_order, empty)


type Parcel = tuple[Indices, Batch]  # some rows of a partition, and their places in it


def _deal(model: Any, layout: Layout, batch: Batch) -> dict[int, Parcel]:
    X = model.imputer_.fill(model.schema_.read(batch.X, type(model).__name__)[0]).X
    return {box: (places, batch.take(places)) for box, places in layout.members(X)}


def _answer(
    question: _Question, model: Any, local: Local, job: tuple[Indexed, list[Parcel]]
) -> dict[int, tuple[Indices, pd.DataFrame]]:
    near = _with_posterior(model, local.on(job[0]))
    return {batch.number: (at, located(question.frame, near, batch)) for at, batch in job[1]}


def _in_order(empty: pd.DataFrame, answers: list[tuple[Indices, pd.DataFrame]]) -> pd.DataFrame:
    if not answers:
        return empty
    places, frames = zip(*answers, strict=True)
    return pd.concat(frames).iloc[np.argsort(np.concatenate(places))]
