"""Clustering and density estimation, with the number of clusters left to the data."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from covary.errors import InputError, choices
from covary.models import archive
from covary.models.estimator import Estimator
from covary.models.unlabelled_rows import learn_rows, read_rows
from covary.nonparametric.draws import some
from covary.nonparametric.mixture import fitting
from covary.nonparametric.mixture.clusters import Clusters, Prior, Tally
from covary.nonparametric.mixture.components import Components
from covary.nonparametric.mixture.hyperprior import first_prior
from covary.nonparametric.mixture.rows import Coding, Rows
from covary.nonparametric.processes import positive, whole
from covary.numerics import Array, Indices
from covary.numerics.memory import require_memory
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.report import clusters as report
from covary.report.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METHODS = {"gibbs": fitting.by_sampling, "variational": fitting.by_variation}
_MOST_SHOWN = 5000


class DirichletProcessMixture(ClusterMixin, Estimator):
    """A mixture with as many clusters as the rows call for.

    Within a cluster the numbers and dates are jointly normal, and each category is independent.
    Any cell may be empty.

    Parameters
    ----------
    concentration
        The Dirichlet process's α: more makes more clusters. None infers it.
    inference
        "gibbs", "variational", or "auto" for the first up to 5,000 rows and the second beyond.
    n_sweeps
        Of the sampler, of which the first half warm it up. None is 600, or 120 where it only
        starts variational inference.
    random_state
        The same data and seed give the same result.

    Attributes
    ----------
    labels_, n_clusters_
        One representative partition, with the largest cluster first.
    n_clusters_posterior_
        The probability of each number of clusters, however small they are.
    weights_, means_, covariances_
        Each cluster's share of the rows, and the moments of its `numeric_names_`.
    concentration_, inference_
        The posterior mean of α, and the method that was used.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = np.r_[rng.normal(0, 1, 60), rng.normal(12, 2, 40)]
    >>> model = DirichletProcessMixture().fit(x)
    >>> model.n_clusters_, model.predict([1, 11]).tolist()
    (2, [0, 1])
    """

    def __init__(
        self,
        concentration: float | None = None,
        *,
        inference: str = "auto",
        n_sweeps: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.concentration = concentration
        self.inference = inference
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    @own_threads
    def fit(self, X: Any, y: Any = None) -> Self:
        if self.inference not in (known := ["auto", *_METHODS]):
            raise InputError(
                f"inference cannot be {self.inference!r}. {choices(self.inference, known)}"
            )
        learn_alpha = self.concentration is None
        alpha = None if learn_alpha else positive("concentration", self.concentration)
        sweeps = None if self.n_sweeps is None else whole("n_sweeps", self.n_sweeps, 2)
        rng = generator(self.random_state)
        schema, imputer, points = learn_rows(X)
        coding = Coding.learn(points, schema.inputs)
        rows, method = coding.read(points), self.inference
        if method == "auto":
            method = "gibbs" if rows.size <= fitting.MOST_SAMPLED else "variational"
        prior = first_prior(rows, coding.edges, alpha)
        if rows.numbers.size or rows.codes.size:
            sweeps = sweeps or (600 if method == "gibbs" else 120)
            posterior = _METHODS[method](coding.blurred(rows, rng), prior, learn_alpha, sweeps, rng)
        else:
            posterior = fitting.undivided(rows, prior)
        posterior, labels = fitting.labelled(posterior, rows)
        shown = some(rows.size, _MOST_SHOWN, rng)
        self._remember_columns(schema, imputer)
        self._adopt(coding, posterior, method, labels, points[:, shown])
        return self

    def _adopt(
        self,
        coding: Coding,
        posterior: fitting.Posterior,
        method: str,
        labels: Indices,
        shown: Array,
    ) -> None:
        self._coding, self._posterior, self._shown = coding, posterior, shown
        self._components = components = posterior.clusters.predictive()
        self.labels_, self.n_clusters_, self.inference_ = labels, len(components), method
        self.concentration_, size = posterior.alpha, posterior.clusters.tally.size
        counts = pd.Series(posterior.counts, name="probability").rename_axis("clusters")
        self.n_clusters_posterior_ = counts[counts > 0]
        centre, scale = coding.centre[coding.numbers], coding.scale[coding.numbers]
        self.numeric_names_ = [self.schema_.names[k] for k in coding.numbers]
        self.weights_, self.means_ = size / size.sum(), centre + scale * components.mean
        widening = (components.dof / (components.dof - 2))[:, None, None]
        self.covariances_ = widening * np.linalg.inv(components.precision) * np.outer(scale, scale)

    def predict(self, X: Any) -> Indices:
        """The likeliest cluster of the representative partition."""
        rows = self._rows(X)
        return self._components.likeliest(rows)

    def predict_proba(self, X: Any) -> Array:
        """Rows × clusters, given that a row belongs to one of them."""
        rows = self._rows(X)
        return self._components.shares(rows).T

    def score_samples(self, X: Any) -> Array:
        """The log predictive density of each row's filled cells, averaged over partitions."""
        rows = self._rows(X)
        return self._posterior.predictive.log_density(rows) + self._coding.log_jacobian(rows)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def coclustering(self, X: Any = None) -> Array:
        """The probability that each two rows share a cluster: the fit's rows, or those of X."""
        check_is_fitted(self)
        partitions = self._posterior.partitions
        if X is None and not len(partitions):
            raise InputError(
                "A variational fit keeps no partitions. Pass the rows: coclustering(X)."
            )
        shares = None if X is None else self.predict_proba(X)
        n = len(self.labels_ if shares is None else shares)
        require_memory(1.2 * n * n, f"Co-clustering {n:,} rows", "Pass fewer rows.")
        if shares is None:
            shares = np.hstack([np.eye(p.max() + 1)[p] for p in partitions])
            shares /= np.sqrt(len(partitions))
        together = shares @ np.ascontiguousarray(shares.T)
        np.fill_diagonal(together, 1)
        return np.minimum(together, 1, out=together)

    def summary(self) -> Summary:
        return report.summarise(self._described())

    def plot(self) -> Figure:
        """The rows by cluster, and the posterior of the number of clusters."""
        return report.plot(self._described())

    def _described(self) -> report.Clustering:
        check_is_fitted(self)
        return report.Clustering(
            self.schema_.inputs, self._coding, self._posterior, self.inference_, self.labels_,
            self.means_, self.covariances_, self._shown,
        )  # fmt: skip

    def _rows(self, X: Any) -> Rows:
        points = read_rows(self, X)
        return self._coding.read(points)

    def _state(self) -> archive.Document:
        posterior = self._posterior
        return {
            "coding": vars(self._coding),
            "prior": posterior.clusters.prior._asdict(),
            "tally": posterior.clusters.tally._asdict(),
            "predictive": posterior.predictive.arrays(),
            "rest": [posterior.counts, posterior.alpha, posterior.partitions],
            "inference": self.inference_,
            "labels": self.labels_,
            "shown": self._shown,
        }

    def _restore(self, state: archive.Document) -> None:
        clusters = Clusters(Prior(**state["prior"]), Tally(**state["tally"]))
        posterior = fitting.Posterior(clusters, Components(**state["predictive"]), *state["rest"])
        coding, shown = Coding(**state["coding"]), state["shown"]
        self._adopt(coding, posterior, str(state["inference"]), state["labels"], shown)
        for components in (self._components, posterior.predictive):
            if not np.isfinite(components.log_density(coding.read(shown[:, :1]))).all():
                raise ValueError("its clusters have no density")
