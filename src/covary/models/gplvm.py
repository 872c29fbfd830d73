"""The Gaussian process latent variable model."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from covary.errors import InputError
from covary.kernels import Kernel
from covary.latent import cells
from covary.latent.gplvm_fit import Design, Embedding, coordinates
from covary.latent.outputs import Outputs
from covary.models import archive
from covary.models.estimator import Estimator
from covary.models.latent_settings import MOST_INDUCING, as_count, as_flag, as_kernel
from covary.models.unlabelled_rows import learn_rows, read_rows
from covary.numerics import Array, Indices
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.report import embedding as report
from covary.report.summary import Summary
from covary.tables.frames import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_ROWS = 3
MOST_COMPONENTS = 50


class GPLVM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Coordinates for a table's rows, such that each column is a smooth function of them.

    Parameters
    ----------
    n_components
        How many coordinates. In the Bayesian model, how many at most.
    bayesian
        Whether each row's position is a normal distribution, and not a point. Coordinates that
        the data do not need are then switched off.
    kernel
        On the coordinates z1, z2, …, or its text form. None is `RBF()`, and `Linear()` gives PCA.
    n_inducing
        How many inducing points. None chooses by the table's size.
    standardize
        Whether every column counts alike. False keeps their sizes, which suits pixels and spectra.
    max_iter
        The most steps of the climb from the best start.
    random_state
        The same data and seed give the same fit.

    Attributes
    ----------
    embedding_, embedding_std_
        Where the training rows are, and how sure that is.
    relevance_
        How much the columns depend on each coordinate, as a share of the greatest.

    Examples
    --------
    >>> t = np.linspace(0, 4, 40)
    >>> model = GPLVM(n_components=1).fit(np.column_stack([t, np.sin(t), np.cos(t)]))
    >>> model.fill([[2.0, np.nan, np.nan]]).round(1)
    array([[ 2. ,  0.9, -0.4]])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        bayesian: bool = False,
        kernel: Kernel | str | None = None,
        n_inducing: int | None = None,
        standardize: bool = True,
        max_iter: int = 300,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.bayesian = bayesian
        self.kernel = kernel
        self.n_inducing = n_inducing
        self.standardize = standardize
        self.max_iter = max_iter
        self.random_state = random_state

    @own_threads
    def fit(self, X: Any, y: Any = None) -> Self:
        size = as_count("n_components", self.n_components, MOST_COMPONENTS)
        design = Design(
            kernel=_on_coordinates(as_kernel(self.kernel), size),
            bayesian=as_flag("bayesian", self.bayesian),
            inducing=as_count("n_inducing", self.n_inducing, MOST_INDUCING, default=0),
            steps=as_count("max_iter", self.max_iter, 10**6),
            ordered=self.kernel is None,
        )
        standardize, rng = as_flag("standardize", self.standardize), generator(self.random_state)
        schema, imputer, points = learn_rows(X)
        if (rows := points.shape[1]) < _FEWEST_ROWS:
            raise InputError(f"X has {rows} sample(s). An embedding takes {_FEWEST_ROWS} or more.")
        outputs = Outputs.learn(schema.inputs, points, standardize)
        embedding = Embedding.fit(design, outputs.read(points), rng)
        self._remember_columns(schema, imputer)
        return self._adopt(outputs, embedding)

    def _adopt(self, outputs: Outputs, embedding: Embedding) -> Self:
        self._outputs, self._embedding = outputs, embedding
        self.embedding_, self.embedding_std_ = embedding.mean.copy(), embedding.std.copy()
        self.relevance_, self.n_iter_ = embedding.relevance, embedding.steps
        basis = embedding.encoder.layer.basis
        self.kernel_, self.inducing_points_ = basis.kernel.settled(), basis.Z.T.copy()
        self.noise_, self.lower_bound_ = embedding.encoder.noise, embedding.bound
        self._n_features_out = len(self.relevance_)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).embedding_.copy()

    @own_threads
    def transform(self, X: Any, return_std: bool = False) -> Any:
        """Each row's coordinates, from the cells that it has, and if asked their uncertainty."""
        points = read_rows(self, X)
        mean, std = self._embedding.encoder.locate(self._outputs.read(points))
        return (mean, std) if return_std else mean

    @own_threads
    def inverse_transform(self, X: Any, return_std: bool = False) -> Any:
        """The rows at these coordinates and, if asked, the spread of a new row there.

        They are a data frame, unless the model was fitted to an array of numbers.
        """
        check_is_fitted(self)
        mean, variance = self._embedding.decode(self._coordinates(X), return_std)
        table, std = cells.as_rows(self.schema_, *self._outputs.points(mean, variance))
        return (table, std) if return_std else table

    @own_threads
    def fill(self, X: Any, return_std: bool = False) -> Any:
        """A copy of X with its empty cells estimated and, if asked, their standard deviations.

        Those are 0 for a cell that was there, and in days for a date. A category gets its
        likeliest label, and NaN for a standard deviation.
        """
        check_is_fitted(self)
        table = as_table(X)
        points, grown = self.schema_.read(table, type(self).__name__)

        def estimate(rows: Indices) -> tuple[Array, Array]:
            known = self._outputs.read(points[:, rows])
            return self._outputs.points(*self._embedding.filler(known))

        filled, std = cells.with_gaps_filled(grown, table, points, estimate)
        return (filled, std) if return_std else filled

    def summary(self) -> Summary:
        check_is_fitted(self)
        with own_threads:
            return report.summarise(self._embedding, self._outputs)

    def plot(self, color: Any = None) -> Figure:
        """The rows on the two most relevant coordinates. `color` has a label or number for each."""
        check_is_fitted(self)
        with own_threads:
            return report.plot(self._embedding, color)

    def _coordinates(self, X: Any) -> Array:
        rule = f"X must hold {self._n_features_out} finite coordinate(s) a row, as transform gives."
        try:
            places = np.array(as_table(X), dtype=float)
        except TypeError, ValueError:
            raise InputError(rule) from None
        if places.shape[1] != self._n_features_out or not (np.abs(places) < 1e100).all():
            raise InputError(rule)
        return np.ascontiguousarray(places.T)

    def _state(self) -> archive.Document:
        return {"outputs": self._outputs.describe(), "embedding": self._embedding.describe()}

    @own_threads
    def _restore(self, state: archive.Document) -> None:
        outputs = Outputs.restore(state["outputs"], self.schema_.inputs)
        self._adopt(outputs, Embedding.restore(state["embedding"], len(outputs.varying)))


def _on_coordinates(kernel: Kernel, size: int) -> Kernel:
    bound = kernel.bind(coordinates(size))
    if all(getattr(axis, "categorical", False) for axis in bound.axes()):
        raise InputError(
            f"The kernel {kernel!r} does not vary smoothly with the coordinates, so it cannot "
            "place rows. Use one such as RBF() or Linear()."
        )
    return bound
