"""A linear model's fit to a partitioned table. Each worker's moments add up."""

from dataclasses import replace
from typing import Any

from covary.inference.moments import Moments
from covary.models.fitted_linear import FittedLinear
from covary.models.linear_settings import LinearSettings
from covary.models.on_dask.survey import Part, Survey
from covary.numerics.threads import add_up, own_threads
from covary.tables.gaps import Imputer
from covary.tables.schema import Schema


def fit(settings: LinearSettings, X: Any, y: Any) -> tuple[FittedLinear, Schema, Imputer, str, int]:
    """With the target's name, and how many rows lack it."""
    survey = Survey.of(X, y, seed=0)
    schema, points, with_gaps = survey.schema(mark_gaps=False)
    sample = survey.sample
    with own_threads:
        pilot, imputer = FittedLinear.fit(settings, schema, sample.table, points, sample.y)
        (moments,) = survey.map(_moments, pilot, schema, imputer).reduced(add_up)
        features = pilot.features
        if features.origin is not None:  # the first features are the numbers less the origin
            origin = features.origin + moments.mean[: len(features.origin)]
            features = replace(features, origin=origin)
            moments = moments.mapped(*features.in_terms_of(pilot.features))
        # With these keys, `partial_fit` thins the rows that are kept as if it had seen them all.
        kept = replace(pilot.sample, keys=pilot.sample.keys * len(sample.y) // survey.count)
        with_gaps = 0 if settings.features else with_gaps
        fitted = FittedLinear(settings, features, moments, kept, with_gaps)
    return fitted, schema, imputer, sample.target, sample.dropped


def _moments(pilot: FittedLinear, schema: Schema, imputer: Imputer, part: Part) -> tuple[Moments]:
    table = part.rows.table
    X = pilot.inputs(schema, table, imputer.fill(schema.read(table)[0]))
    return (Moments.of(lambda rows: pilot.features(X[:, rows]), part.rows.y, pilot.features.width),)
