"""The methods that judge and explain any supervised model.

Their work is imported when one is called, so that a fit or a prediction pays nothing for it.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from covary.report.check import CheckResult
    from covary.report.comparison import Comparison
    from covary.report.explanation import Effect, Explanation, Importance


class Explaining:
    """With several outputs, each method's result is a dictionary of results, by output."""

    def check(
        self,
        cv: Any = 5,
        groups: Any = None,
        *,
        time: Any = None,
        X: Any = None,
        y: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        **facts: Any,
    ) -> CheckResult:
        """Refit without each fold of the rows, predict that fold, and say whether to trust it.

        Parameters
        ----------
        cv
            How many folds; "rolling" for five in time order; or a scikit-learn splitter.
        groups
            A column's name, or a label for each row. A group's rows are held out together.
            With None, groups are looked for in the inputs. False says that there are none.
        time
            A column's name, or a date or number for each row. Each fold is then a stretch of the
            later half, predicted from all earlier rows.
        X, y, **facts
            The rows, with what else `fit` takes about each, such as `noise`. By default they are
            those that the model has kept.
        n_jobs
            For joblib, whose `parallel_config` also applies.

        Examples
        --------
        >>> import numpy as np, covary
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 80))
        >>> covary.GPRegressor().fit(x, np.sin(2 * x) + 0.1 * noise).check().passed
        True
        """
        from covary.diagnose.checking import check
        from covary.models.linear import BayesianLinearRegression
        from covary.models.subject import examples_of
        from covary.report.check import CheckResult

        examples, linear = examples_of(self, X, y, facts), BayesianLinearRegression()
        model = self._as_fitted()
        checks = check(model, examples, linear, cv, groups, time, n_jobs, random_state)
        return _one_or_each({each.examples.target: CheckResult(each) for each in checks})

    def _as_fitted(self: Any) -> Any:
        """An unfitted copy with the settings of the fit, which `set_params` may have changed."""
        from sklearn.base import clone

        return clone(self).set_params(**getattr(self, "_settings_of_fit", {}))

    def importance(self, X: Any = None, *, random_state: Any = 0) -> Importance:
        """How far each column moves the prediction, in the target's units, with intervals.

        It is the prediction's standard deviation as that column varies and the rest are held,
        over the rows of X, by default the model's own. For a line that is |slope| × std.
        """
        from covary.models.subject import responses_of
        from covary.report.explanation import Importance

        each = responses_of(self, X)
        return _one_or_each({r.target: Importance.of(r, random_state) for r in each})

    def effect(
        self, column: str | int, values: Any = None, X: Any = None, *, random_state: Any = 0
    ) -> Effect:
        """The average prediction with this column set to each value, with a 95% band.

        The values are by default the column's range or levels. The average is over the rows of X,
        by default the model's own. The band is about that average, so it holds no noise.
        """
        from covary.models.subject import responses_of
        from covary.report.explanation import Effect

        each = responses_of(self, X)
        return _one_or_each({r.target: Effect.of(r, column, values, random_state) for r in each})

    def explain(
        self, columns: Sequence[str | int] | None = None, X: Any = None, *, random_state: Any = 0
    ) -> Explanation:
        """`importance`, and the `effect` of these columns or of the eight that matter most."""
        from covary.models.subject import responses_of
        from covary.report.explanation import Explanation

        each = responses_of(self, X)
        return _one_or_each({r.target: Explanation.of(r, columns, random_state) for r in each})

    def plot_draws(self, n_samples: int = 5, *, random_state: Any = 0) -> Figure:
        """The fit to one input, with its band and some draws of the function."""
        from covary.models import picturing

        return picturing.plot_draws(self, n_samples, random_state)

    def plot_map(
        self, x: str | int | None = None, y: str | int | None = None, *, output: Any = None
    ) -> Figure:
        """Maps of the mean and its uncertainty over two inputs, with the rest at typical values.

        `output` picks a class, or one of several targets.
        """
        from covary.models import picturing

        return picturing.plot_map(self, x, y, output)

    def plot_evidence(self, x: str | None = None, y: str | None = None) -> Figure:
        """The log evidence over two of `theta_names_`: by default a length scale and the noise."""
        from covary.models import picturing

        return picturing.plot_evidence(self, x, y)


def _one_or_each(results: dict[str, Any]) -> Any:
    from covary.report.result import ByOutput

    return ByOutput(results) if len(results) > 1 else next(iter(results.values()))


def compare(
    models: Mapping[str, Any],
    X: Any = None,
    y: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    **facts: Any,
) -> Comparison:
    """Rank models by their log density on the same held-out rows, and give each one's evidence.

    The models need not be fitted, and are left as they are. Other libraries' estimators may take
    part if they have `predict_proba` or `predict(X, return_std=True)`. Without X and y the rows
    are those that the models were fitted to. The other arguments are those of `check`.

    Examples
    --------
    >>> import numpy as np, covary
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 80))
    >>> models = {"line": covary.BayesianLinearRegression(), "gp": covary.GPRegressor()}
    >>> compare(models, x, np.sin(2 * x) + 0.1 * noise).best
    'gp'
    """
    from covary.diagnose import comparing
    from covary.models.subject import shared_examples
    from covary.report.comparison import Comparison

    examples = shared_examples(models, X, y, facts)
    named = {str(name): model for name, model in models.items()}
    return Comparison(comparing.compare(named, examples, cv, groups, time, n_jobs, random_state))
