"""Gaussian process classification."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from covary.distributions import Distribution
from covary.errors import InputError
from covary.kernels import Kernel
from covary.likelihoods import Bernoulli, Hinge, Likelihood, Ordinal, Softmax
from covary.likelihoods.names import name_of
from covary.models import archive, describing_classes
from covary.models.base import Labelled
from covary.models.gp import GPModel
from covary.models.on_dask import by_partition, is_dask
from covary.models.scoring import Scoring
from covary.models.specification import Specification
from covary.numerics import Array
from covary.numerics.threads import own_threads
from covary.report.summary import Summary
from covary.tables.frames import as_table
from covary.tables.labels import Coding

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _has_probabilities(model: GPClassifier) -> bool:
    given = getattr(model, "_settings_of_fit", vars(model))["likelihood"]
    return not (isinstance(given, Hinge) or str(given).lower().startswith("hinge"))


class GPClassifier(Scoring, ClassifierMixin, GPModel):
    """Calibrated probabilities for two or more classes, from arrays or data frames in raw units.

    Parameters
    ----------
    kernel
        None to choose one for the data, a kernel from `covary.kernels`, or its text form.
    mean
        Of the latent function: "constant", "zero", "linear", or a function of X.
    likelihood
        "auto" is "probit" for two classes and "softmax" for more. Or "logit"; "ordinal" for
        classes in an order; "hinge" for a support vector machine; or an object.
    inference
        "auto", "ep", "laplace", "variational" or "mcmc".
    hyperparameters
        "average" over their posterior, its mode ("map"), the greatest evidence ("ml"), or "fixed".
        "mcmc" or a `NUTS` averages over draws from their exact posterior.
    solver
        "auto", "dense", "statespace", "inducing", or an object from `covary.solvers`.
    random_state
        The same data and seed give the same fit.

    Examples
    --------
    >>> x = np.linspace(0, 6, 60)
    >>> model = GPClassifier().fit(x, np.where(np.sin(x) > 0, "up", "down"))
    >>> model.predict([1.5, 4.5]).tolist()
    ['up', 'down']
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        *,
        mean: Any = "constant",
        likelihood: Likelihood | str = "auto",
        inference: str = "auto",
        hyperparameters: Any = "average",
        solver: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.mean = mean
        self.likelihood = likelihood
        self.inference = inference
        self.hyperparameters = hyperparameters
        self.solver = solver
        self.random_state = random_state

    def _specification(self, coding: Coding | None = None) -> Specification:
        count = len((coding or self._coding).classes)
        default = Bernoulli() if count == 2 else Softmax()
        automatic = isinstance(self.likelihood, str) and self.likelihood == "auto"
        specification = Specification.of(self, default if automatic else None)
        likelihood = specification.likelihood
        name = name_of(type(likelihood))
        if isinstance(likelihood, Softmax):
            likelihood = likelihood.changed(classes=count)
        elif isinstance(likelihood, Ordinal):
            likelihood = likelihood.changed(levels=tuple(range(count)))
        elif not isinstance(likelihood, Bernoulli | Hinge):
            raise InputError(
                f"The {name} likelihood is not one of classes. Use GPRegressor for it, or choose "
                "from 'auto', 'probit', 'logit', 'softmax', 'ordinal' and 'hinge'."
            )
        elif count > 2:
            raise InputError(
                f"The {name} likelihood is for two classes, and there are {count}. Use "
                "likelihood='softmax', or 'ordinal' if they have an order."
            )
        return replace(specification, likelihood=likelihood)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from these rows. Labels may be text, whole numbers, booleans or categories."""
        table, labels = (None, y) if is_dask(X, y) else (as_table(X), y)
        if table is None:
            from covary.models.on_dask import gp, survey

            labels = survey.distinct(y)
        coding = Coding.learn(labels, labels if table is None else table)
        specification = self._specification(coding)
        if isinstance(specification.likelihood, Ordinal):
            coding = coding.in_order(labels)
        if table is None:
            gp.fit(self, specification, X, y, coding)
        else:
            self._fit(specification, Labelled.read(table, coding.read(y, table)))
        self._coding, self.classes_ = coding, coding.classes
        return self

    def update(self, X: Any, y: Any) -> Self:
        """Add rows of the same classes, and keep the hyperparameters."""
        check_is_fitted(self)
        table = as_table(X)
        return self._update(Labelled.read(table, self._coding.read(y, table)))

    def predict_dist(self, X: Any, *, latent: bool = False) -> Distribution:
        """The distribution of each row's class, as its position in `classes_` or, if they are
        ordinal, in their order. If `latent`, that of f: with softmax, a column for each class."""
        table, filled = self._read_new(X)
        with own_threads:
            return self._fitted.predict(self.schema_, table, filled, latent=latent)

    @available_if(_has_probabilities)
    @by_partition
    def predict_proba(self, X: Any) -> Array:
        """A row for each of X's, and a column for each of `classes_`."""
        return self.predict_dist(X).probabilities[:, self._coding.codes]  # type: ignore[attr-defined]

    @available_if(_has_probabilities)
    @by_partition
    def predict_log_proba(self, X: Any) -> Array:
        return np.log(np.maximum(self.predict_proba(X), 1e-300))

    @by_partition
    def decision_function(self, X: Any) -> Array:
        """The second class's log odds, or each class's log probability. For the hinge, f's mode."""
        if not _has_probabilities(self):
            return self.predict_dist(X, latent=True).mean
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    @by_partition
    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def summary(self) -> Summary:
        """What was fitted and how well it predicts. Print it."""
        return describing_classes.summarise(self)

    def plot(self) -> Figure:
        return describing_classes.plot(self)

    def _state(self) -> archive.Document:
        return super()._state() | {"classes": self._coding.describe()}

    def _restore(self, state: archive.Document) -> None:
        self._coding = Coding.restore(state["classes"])
        self.classes_ = self._coding.classes
        super()._restore(state)
