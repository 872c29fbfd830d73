"""Several estimators on the same rows and the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from covary.diagnose.examples import Examples
from covary.diagnose.folds import Folds, make_folds
from covary.diagnose.held_out import hold_out, in_parallel, refit, refitting
from covary.errors import InputError
from covary.numerics.random import generator


@dataclass(frozen=True)
class Contest:
    examples: Examples
    folds: Folds
    scored: dict[str, pd.DataFrame]
    evidence: dict[str, float]  # NaN for a model that has none


def compare(
    models: Mapping[str, Any],
    examples: Examples,
    cv: Any = 5,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Contest:
    folds, scored = make_folds(examples, cv, groups, time, generator(random_state)), {}
    for name, model in models.items():
        try:
            scored[name] = hold_out(refitting(model), examples, folds.splits, n_jobs)
        except InputError as error:
            raise InputError(f"Model {name!r}: {error}") from None
    jobs = [partial(_evidence, model, examples) for model in models.values()]
    return Contest(
        examples, folds, scored, dict(zip(models, in_parallel(jobs, n_jobs), strict=True))
    )


def _evidence(model: Any, examples: Examples) -> float:
    return float(getattr(refit(model, examples), "log_marginal_likelihood_value_", np.nan))
