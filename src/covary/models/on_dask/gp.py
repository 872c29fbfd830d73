"""A GP's fit to a partitioned table: a sample gives the structure, and the workers the rest."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from covary import progress
from covary.errors import InputError
from covary.inference.ensemble import Ensemble, Member
from covary.inference.latent_process import LatentProcess
from covary.inference.moments import Moments
from covary.inference.objective import Mode
from covary.inference.process import Process, Rows
from covary.likelihoods import Ordinal
from covary.means import Mean
from covary.models import gap_noise
from covary.models.fitted_gp import FittedGP, as_rows, learn_exact
from covary.models.on_dask.survey import SAMPLE, Part, Survey, distinct
from covary.models.specification import Specification
from covary.numerics import Array, Indices
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.partitioned import learning
from covary.partitioned.whole import Piece, Whole
from covary.selection import kernel_search, latent_choice
from covary.selection.comparison import EXACT_UP_TO
from covary.solvers import Vecchia
from covary.tables.gaps import Imputer
from covary.tables.labels import Coding
from covary.tables.schema import Schema

if TYPE_CHECKING:
    from covary.models.gp import GPModel

_PARTITIONED = ("inducing", "vecchia")


@dataclass(frozen=True, kw_only=True)
class PartitionedGP(FittedGP):
    """Its `rows` are a sample."""

    reader: Reader
    with_gaps: int
    classes: list[int]  # how many rows each has, if there are any
    origin: dict[str, Any] | None = None  # where the command read the rows from

    @property
    def whole(self) -> Whole:
        return self.ensemble.evidence.whole  # type: ignore[attr-defined]

    @property
    def tally(self) -> tuple[int, int, int]:
        return self.whole.count, 0, self.with_gaps

    def class_counts(self, classes: int) -> Indices:
        return np.array(self.classes)

    def extended(self, *_: Any) -> NoReturn:
        raise InputError("A GP that was fitted on Dask takes no update. Fit it to all the rows.")


@dataclass(frozen=True)
class Reader:
    """Turns a partition into numbers, on its worker."""

    specification: Specification
    schema: Schema
    imputer: Imputer
    mean: Mean
    pilot: Member | None = None  # which tells how much noise a row's gaps add

    def piece(self, part: Part) -> Piece:
        labelled = part.rows
        self.specification.check_target(labelled.y, labelled.table)
        filled = self.imputer.fill(self.schema.read(labelled.table)[0])
        rows = as_rows(self.specification, self.mean, self.schema, labelled, filled.X)
        if self.pilot:
            rows = replace(rows, gap_noise=gap_noise.effect(self.pilot, self.mean, filled)[1])
        return Piece(rows, part.start)

    def guided(self, process: Process, rows: Rows) -> Reader:
        """With a pilot that the model file is enough to make again."""
        data = process.observations(rows)
        posterior = Vecchia().plan(process.kernel, data).condition(process.kernel, data)
        return replace(self, pilot=Member(np.zeros(0), process, posterior))

    def whole(self, survey: Survey) -> Whole:
        sample = self.piece(Part(0, 0, survey.sample)).rows
        return Whole(survey.count, sample, survey.seed, survey.map(Reader.piece, self), survey.size)


def fit(
    model: GPModel,
    specification: Specification,
    X: Any,
    y: Any,
    coding: Coding | None,
    **facts: Any,
) -> None:
    rng = generator(model.random_state)
    survey = Survey.of(X, y, int(generator(model.random_state).integers(2**20)), coding, **facts)
    if survey.is_whole and _name(specification) not in _PARTITIONED:
        model._fit(specification, survey.sample)
        return
    if isinstance(likelihood := specification.likelihood, Ordinal) and not coding:
        levels = distinct(y).dropna().to_numpy(float)
        specification = replace(specification, likelihood=likelihood.bind(levels))
    specification = specification.for_rows(survey.sample)
    _check(specification)
    schema, points, with_gaps = survey.schema(specification.is_automatic)
    with own_threads:
        imputer = Imputer.learn(points, schema.numeric)
        fitted = _fit(
            Reader(specification, schema, imputer, Mean.known(points)), survey, with_gaps, rng
        )
    fitted.whole.release()
    model._remember(schema, imputer, survey.sample.target, survey.sample.dropped)
    model._adopt(fitted)


def _name(specification: Specification) -> str:
    return getattr(specification.solver, "name", str(specification.solver))


def _check(specification: Specification) -> None:
    if specification.sampler:
        wrong, right = "hyperparameters='mcmc'", "'average'"
    elif _name(specification) not in ("auto", *_PARTITIONED):
        wrong, right = f"solver={_name(specification)!r}", "'auto', 'inducing' or 'vecchia'"
    elif specification.is_exact:
        return
    elif _name(specification) == "vecchia":
        wrong, right = "solver='vecchia' for this likelihood", "'auto' or 'inducing'"
    elif "variational" not in specification.likelihood.methods:
        wrong, right = repr(specification.likelihood), "another likelihood"
    elif specification.inference not in ("auto", "variational"):
        wrong, right = f"inference={specification.inference!r}", "'auto'"
    else:
        return
    raise InputError(
        f"On Dask, past {SAMPLE:,} rows, there is no {wrong}. Use {right}, or bring the table into "
        "memory with .compute()."
    )


def _fit(reader: Reader, survey: Survey, with_gaps: int, rng: np.random.Generator) -> PartitionedGP:
    specification, schema, sample = reader.specification, reader.schema, survey.sample
    reader = replace(reader, mean=_mean(reader, survey))
    rows, recipe = reader.piece(Part(0, 0, sample)).rows, specification.recipe(rng)
    if specification.is_exact:
        filled = reader.imputer.fill(schema.read(sample.table)[0])
        rows, _, pilot = learn_exact(specification, schema, sample, filled, reader.mean, rows, rng)
        kept = kept_rows(rows)
        reader = reader.guided(pilot.process, kept) if with_gaps else reader
        options = specification.may_rescale, specification.counts_copies_once(rows)
        mode, report = learning.with_normal_noise(
            pilot, reader.whole(survey), kept, recipe, specification.solver, *options
        )
    else:
        mode, report = learning.with_other_likelihood(
            _latent_pilot(specification, schema, rows, rng),
            reader.whole(survey),
            kept_rows(rows),
            recipe,
            specification.solver,
        )
    evidence = mode.objective.evidence
    ensemble = Ensemble(evidence, Member.at(mode), [])
    state = specification, reader.mean, evidence.rows, None, ensemble, report
    return PartitionedGP(*state, reader=reader, with_gaps=with_gaps, classes=survey.classes)


def kept_rows(sample: Rows) -> Rows:
    """For the summary and plots, and as many as a check against exact inference would take."""
    kept = min(len(sample), EXACT_UP_TO)
    return sample.take(np.arange(kept) * len(sample) // kept)


def _latent_pilot(
    specification: Specification, schema: Schema, rows: Rows, rng: np.random.Generator
) -> Mode:
    asked, recipe = specification.solver, specification.recipe(rng)
    process = kernel_search.resolved(specification.process(rows, schema), rows, recipe, asked)
    assert isinstance(process, LatentProcess)
    named = "inducing" if asked == "auto" else asked
    process, solver = latent_choice.choose(process, len(rows), "variational", named)
    return latent_choice.learn(recipe, process, rows, solver, isinstance(asked, str))[0]


def _mean(reader: Reader, survey: Survey) -> Mean:
    """That of all the rows, where the evidence depends on it."""
    specification, sample = reader.specification, Part(0, 0, survey.sample)
    if specification.mean == "linear" or (
        specification.mean == "constant" and not specification.is_exact
    ):
        progress.report(f"Averaging {survey.count:,} rows")
        moments = survey.map(_moments, reader).reduced(_added)
    else:
        moments = _moments(reader, sample)
    *X, y = moments.stand_ins()
    if specification.mean != "linear":
        X = [np.zeros_like(y)] * len(reader.schema.numeric)
    return specification.mean_of(np.array(X), y, reader.schema)


def _moments(reader: Reader, part: Part) -> Moments:
    specification, rows = reader.specification, reader.piece(part).rows
    X: Array = rows.X if specification.mean == "linear" else rows.X[:0]
    y = specification.latent_target(rows.y, rows.given)
    return Moments.of(lambda some: X[:, some], y, len(X))


def _added(moments: tuple[Moments, ...]) -> Moments:
    return sum(moments[1:], moments[0])
