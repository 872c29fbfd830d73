"""`model.describe`: what the fitted kernel says of the data."""

from typing import TYPE_CHECKING

import numpy as np

from covary.likelihoods.gaussian import Additive
from covary.numerics.threads import own_threads
from covary.report import sentences
from covary.report.summary import Fact
from covary.solvers import Dense

if TYPE_CHECKING:
    from covary.models.gp import GPModel

_MOST_ROWS = 1000  # from which the size of each term is worked out


def describe(model: GPModel) -> list[str]:
    mode, rows = model._ensemble.mode, model._ensemble.evidence.rows
    some = rows.sample(_MOST_ROWS)
    medians = np.median(np.vstack([rows.X[:, some], rows.y[some]]), axis=1)
    with own_threads:
        posterior = Dense().condition(mode.process.kernel, mode.posterior.data.take(some))
        warps = mode.process.warps
        target = model.target_name_
        if not isinstance(mode.process.likelihood, Additive):
            target = f"the latent function of {target}"
        noisy = model.inference_ == "exact"
        return sentences.describe(posterior, warps, model.schema_, target, medians, noisy)


def structure_facts(model: GPModel) -> list[Fact]:
    """For the summary of a kernel that was given or searched for: a line for each sentence."""
    said = [] if model._fitted.specification.kernel is None else describe(model)
    labels = ["Structure", *[""] * len(said)]
    return [Fact(name, text, {"structure": said}) for name, text in zip(labels, said, strict=False)]
