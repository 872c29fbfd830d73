"""Deep Gaussian process regression."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.errors import InputError
from covary.kernels import Kernel
from covary.latent.deep_prediction import Query
from covary.latent.deep_training import Design, Trained, train
from covary.models import archive, describing_deep
from covary.models.base import Labelled, Regressor
from covary.models.latent_settings import MOST_INDUCING, as_count, as_kernel
from covary.numerics import Array
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.parameters import Fixed
from covary.report.summary import Summary
from covary.tables.frames import as_variances
from covary.tables.gaps import Filled, Imputer
from covary.tables.schema import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sample(NamedTuple):
    """The training rows, with their gaps, for the summary and for `check`."""

    points: Array
    y: Array


class Fitted(NamedTuple):
    trained: Trained
    sample: Sample


class DeepGPRegressor(Regressor):
    """GPs in layers, for functions that are smooth in some places and abrupt in others.

    Parameters
    ----------
    n_layers
        How many, counting the one that predicts. One layer is a sparse GP.
    width
        How many inputs a hidden layer shifts at most: the most relevant numbers and dates.
    n_inducing
        Inducing points in each layer, or the number of rows if that is less.
    kernel
        Every layer's, or its text form. None is `RBF()`.
    noise
        None to learn the noise variance, or a variance above 0 to hold.
    batch_size
        Rows in a minibatch.
    max_iter
        How many minibatches. None chooses by the table's size.
    random_state
        The same data and seed give the same fit.

    Attributes
    ----------
    kernels_, inducing_points_
        Of each layer, the first hidden one first, in the units of the inputs.
    noise_, lower_bound_
        The noise variance, and the bound on the log evidence.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 40)
    >>> DeepGPRegressor().fit(x, np.sign(x)).predict([-0.3, 0.3]).round(1)
    array([-1.,  1.])
    """

    def __init__(
        self,
        n_layers: int = 2,
        *,
        width: int = 10,
        n_inducing: int = 100,
        kernel: Kernel | str | None = None,
        noise: float | None = None,
        batch_size: int = 512,
        max_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_layers = n_layers
        self.width = width
        self.n_inducing = n_inducing
        self.kernel = kernel
        self.noise = noise
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.random_state = random_state

    @own_threads
    def fit(self, X: Any, y: Any) -> Self:
        kernel, noise, rng = as_kernel(self.kernel), self.noise, generator(self.random_state)
        if not (
            noise is None or (isinstance(noise, int | float | np.number) and 0 < noise < np.inf)
        ):
            raise InputError(f"noise must be None or a variance above 0, not {noise!r}.")
        labelled = Labelled.read(X, y)
        schema, points = Schema.learn(labelled.table, mark_gaps=self.kernel is None)
        design = Design(
            kernel=kernel.bind(schema.columns),
            noise=None if noise is None else Fixed(noise),
            layers=as_count("n_layers", self.n_layers, 20),
            width=as_count("width", self.width, 1000),
            inducing=as_count("n_inducing", self.n_inducing, MOST_INDUCING),
            batch=as_count("batch_size", self.batch_size, 10**9),
            steps=as_count("max_iter", self.max_iter, 10**9, default=0),
        )
        imputer = Imputer.learn(points, schema.numeric)
        filled = imputer.fill(points)
        trained = train(design, filled.X, _doubt(filled), labelled.y, schema.numeric, rng)
        self._remember(schema, imputer, labelled.target, labelled.dropped)
        return self._adopt(trained, points, labelled.y)

    def _adopt(self, trained: Trained, points: Array, y: Array) -> Self:
        self._fitted = Fitted(trained, Sample(points, y))
        bases = [layer.basis for layer in trained.network.layers]
        self.kernels_ = [basis.kernel.settled() for basis in bases]
        self.inducing_points_ = [basis.Z.T.copy() for basis in bases]
        self.noise_, self.lower_bound_ = trained.network.noise, trained.bound
        self.n_iter_ = trained.steps
        return self

    @own_threads
    def predict_dist(self, X: Any, *, latent: bool = False, noise: Any = None) -> Distribution:
        """The distribution of a new observation at each row or, if `latent`, of f itself.

        It is a mixture, so it can be skewed or have two peaks. `noise` gives the new observations'
        variances, in place of `noise_`.
        """
        table, filled = self._read_new(X)
        if latent and noise is not None:
            raise InputError("A latent prediction has no noise. Pass noise= or latent=, not both.")
        usual = 0.0 if latent else self.noise_
        return self._query(filled).distribution(
            as_variances(usual if noise is None else noise, table)
        )

    @own_threads
    def _predict_mean(self, X: Any) -> Array:
        return self._query(self._read_new(X)[1]).mean()

    def _query(self, filled: Filled) -> Query:
        return Query(self._fitted.trained.network, np.ascontiguousarray(filled.X), _doubt(filled))

    def summary(self) -> Summary:
        """What was fitted. Print it. `check` says how well it predicts new rows."""
        check_is_fitted(self)
        return describing_deep.summarise(self)

    def plot(self) -> Figure:
        check_is_fitted(self)
        return describing_deep.plot(self)

    def _state(self) -> archive.Document:
        return {"trained": self._fitted.trained.describe(), **self._fitted.sample._asdict()}

    @own_threads
    def _restore(self, state: archive.Document) -> None:
        columns, points, y = self.schema_.columns, state["points"], state["y"]
        if y.ndim != 1 or points.shape != (len(columns.names), len(y)):
            raise ValueError("its arrays do not match its columns")
        self._adopt(Trained.restore(state["trained"], columns), points, y)


def _doubt(filled: Filled) -> Array | None:
    """The standard deviation of every cell, if any was empty."""
    if not len(filled.rows):
        return None
    doubt = np.zeros_like(filled.X)
    doubt[:, filled.rows] = filled.doubt
    return doubt
