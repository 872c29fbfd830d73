"""Rows as sums of binary features, with the number of features left to the data."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from covary.errors import InputError, warn
from covary.models import archive
from covary.models.estimator import Estimator
from covary.models.unlabelled_rows import learn_rows, read_rows
from covary.nonparametric.buffet import fitting
from covary.nonparametric.buffet.features import Dishes
from covary.nonparametric.buffet.sampler import MOST_FEATURES
from covary.nonparametric.processes import positive, whole
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.report import dishes as report
from covary.report.summary import Summary
from covary.tables.frames import MOST_COLUMNS
from covary.tables.schema import Input

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CONCENTRATION = 1_000_000


class IndianBuffet(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Each row is an offset, plus some of a set of features, plus normal noise.

    A category counts as a 0/1 column for each of its labels. Any cell may be empty.

    Parameters
    ----------
    concentration
        The Indian buffet's α, the prior mean of a row's number of features. None infers it.
    n_sweeps
        Of the sampler, after the search that starts it. None is 300, and fewer past 3,000 rows.
    random_state
        The same data and seed give the same result.

    Attributes
    ----------
    components_, offset_, noise_
        What each feature adds to each of `column_names_`, a row with no feature, and each
        column's noise variance. The commonest feature is first.
    n_components_, n_components_posterior_
        The number of features, and the probability of each number, however rare they are.
    weights_, concentration_
        The share of rows that have each feature, and the posterior mean of α.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = (rng.random((200, 2)) < [0.6, 0.3]) @ [[3, 3, 0, 0], [0, 2, 2, 2]]
    >>> model = IndianBuffet().fit(X + rng.normal(0, 0.3, X.shape))
    >>> model.transform([[3, 5, 2, 2], [0, np.nan, 2, 2]]).tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """

    __metadata_request__inverse_transform: ClassVar = {"Z": UNUSED}  # it is the data

    def __init__(
        self,
        concentration: float | None = None,
        *,
        n_sweeps: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.concentration = concentration
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    @own_threads
    def fit(self, X: Any, y: Any = None) -> Self:
        given = self.concentration
        alpha = None if given is None else positive("concentration", given)
        if alpha and alpha > _MOST_CONCENTRATION:
            raise InputError(f"concentration may be {_MOST_CONCENTRATION:,} at most, not {given}.")
        sweeps = None if self.n_sweeps is None else whole("n_sweeps", self.n_sweeps, 2)
        rng = generator(self.random_state)
        schema, imputer, points = learn_rows(X)
        rows = points.shape[1]
        sweeps = sweeps or int(np.clip(1e6 / rows, 10, 300))
        posterior = fitting.fit(_spread_out(schema.inputs, points), alpha, sweeps, rng)
        if len(posterior.counts) > MOST_FEATURES:
            warn(
                f"The fit reached {MOST_FEATURES} features, the most that it can hold. The rows "
                "may vary smoothly, which GPLVM describes better."
            )
        self._remember_columns(schema, imputer)
        self._adopt(posterior, rows)
        return self

    def _adopt(self, posterior: fitting.Posterior, rows: int) -> None:
        self._posterior, self._rows, dishes = posterior, rows, posterior.dishes
        self.components_, self.offset_, self.noise_ = dishes.weights, dishes.offset, dishes.noise
        self.weights_, self.concentration_ = dishes.shares, posterior.alpha
        self.n_components_ = self._n_features_out = len(dishes.shares)
        counts = pd.Series(posterior.counts, name="probability").rename_axis("features")
        self.n_components_posterior_ = counts[counts > 0]
        self.column_names_ = [name for name, _, _ in _columns(self.schema_.inputs)]

    def transform(self, X: Any) -> Array:
        """Rows × features: 1 for those that a row most probably has, given its filled cells."""
        points = read_rows(self, X)
        return self._posterior.dishes.likeliest(_spread_out(self.schema_.inputs, points))

    def inverse_transform(self, Z: Any) -> Array:
        """The expected row, over `column_names_`, for each row of features."""
        check_is_fitted(self)
        Z = np.asarray(Z)
        if Z.ndim != 2 or Z.shape[1] != self.n_components_ or Z.dtype.kind not in "biuf":
            raise InputError(
                f"Z must be numbers, with a column for each of the {self.n_components_} features, "
                f"as transform gives them. Its shape is {Z.shape}."
            )
        return self.offset_ + Z @ self.components_

    def summary(self) -> Summary:
        check_is_fitted(self)
        return report.summarise(self._posterior, self.column_names_, self._rows)

    def plot(self, shape: tuple[int, int] | None = None) -> Figure:
        """What each feature adds to each column; as pictures, given a row's `shape` as one."""
        check_is_fitted(self)
        return report.plot(self._posterior, self.column_names_, shape)

    def _state(self) -> archive.Document:
        dishes, counts, alpha = self._posterior
        return {"dishes": vars(dishes), "counts": counts, "alpha": alpha, "rows": self._rows}

    def _restore(self, state: archive.Document) -> None:
        dishes = Dishes(**state["dishes"])
        self._adopt(fitting.Posterior(dishes, state["counts"], state["alpha"]), int(state["rows"]))
        count, width = self.n_components_, len(self.column_names_)
        shapes = [(count, width), (width,), (width,), (count,)]
        for part, shape in zip(vars(dishes).values(), shapes, strict=True):
            if part.shape != shape or not np.isfinite(part).all():
                raise ValueError("its features are not whole")


def _columns(inputs: tuple[Input, ...]) -> list[tuple[str, int, int | None]]:
    """Each modelled column's name, its input, and the level that it stands for."""
    columns: list[tuple[str, int, int | None]] = []
    for k, column in enumerate(inputs):
        if column.kind == "category":
            named = enumerate(column.levels)
            columns += [(f"{column.name}={name}", k, level) for level, name in named if name]
        else:
            columns.append((column.name, k, None))
    return columns


def _spread_out(inputs: tuple[Input, ...], points: Array) -> Array:
    """Rows × columns. A label that is empty, or that the fit never saw, leaves NaN."""
    columns = _columns(inputs)
    if len(columns) > MOST_COLUMNS:
        widest = max(inputs, key=lambda column: len(column.levels))
        raise InputError(
            f"The labels make {len(columns):,} columns, and {MOST_COLUMNS:,} is the most. "
            f"Group the {len(widest.levels):,} labels of column {widest.name!r}, or drop it."
        )
    rows = points.shape[1]
    require_memory(6 * rows * (len(columns) + 10), f"A buffet of {rows:,} rows", "Pass fewer rows.")
    known = {
        k: np.isin(points[k], [level for level, name in enumerate(column.levels) if name])
        for k, column in enumerate(inputs)
        if column.levels
    }
    X = np.empty((rows, len(columns)))
    for j, (_, k, level) in enumerate(columns):
        X[:, j] = points[k] if level is None else np.where(known[k], points[k] == level, np.nan)
    return X
