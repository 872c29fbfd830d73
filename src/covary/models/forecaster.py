"""Forecasts of one series over time."""

from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from covary.diagnose.backtest import Backtest
from covary.diagnose.validation import LEVEL
from covary.distributions import Distribution
from covary.errors import InputError, listing, warn
from covary.forecasting.clock import Clock
from covary.forecasting.components import component
from covary.forecasting.fitted import Fitted
from covary.forecasting.history import History
from covary.models import describing_forecast as describing
from covary.models import stored_forecast, timeline
from covary.models.archive import Document
from covary.models.base import Labelled
from covary.models.estimator import Estimator
from covary.models.forecast_brief import brief
from covary.models.tabulating import Tabulating
from covary.numerics import Array
from covary.numerics.memory import require_memory
from covary.numerics.random import generator
from covary.numerics.threads import own_threads
from covary.report.forecast_plots import plot_components, plot_forecast
from covary.report.forecast_verdict import ForecastCheck
from covary.report.summary import Summary
from covary.report.text import label
from covary.solvers.base import require_count
from covary.tables.cells import convert_column
from covary.tables.gaps import Imputer
from covary.tables.names import unique_names
from covary.tables.schema import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_STEPS = 1_000_000
_FEWEST_TIMES = 3
_LEAST_DRAWN = 300  # rows of the past


class Forecaster(Tabulating, Estimator):
    """A series as a trend, seasons, short-term movement, regressors and noise.

    seasons: "auto", None, or one or more periods. Each is a number of steps or, for dates, a word
        such as "week" or a duration such as "12h".
    mode: "auto" (both, by their evidence), "additive" or "multiplicative".
    trend: "auto" (an average of them all), "steady", "wandering", "drifting", "damped", "bending".

    >>> months = pd.date_range("2015-01-01", periods=96, freq="MS")
    >>> sales = 50 + 9 * (months.month == 12) + np.random.default_rng(0).normal(size=96)
    >>> model = Forecaster().fit(months, sales)
    >>> model.seasons_, str(model.forecast(12)["mean"].idxmax().date())
    ([12.0], '2023-12-01')
    """

    # Or scikit-learn would take `t` for metadata, since it is not called X.
    __metadata_request__fit: ClassVar = {"t": UNUSED}
    __metadata_request__predict: ClassVar = {"t": UNUSED}

    def __init__(
        self, seasons: Any = "auto", mode: str = "auto", trend: str = "auto", random_state: Any = 0
    ) -> None:
        self.seasons, self.mode, self.trend, self.random_state = seasons, mode, trend, random_state

    def fit(self, t: Any, y: Any = None, regressors: Any = None) -> Self:
        """`t` holds dates or numbers, in any order. A series that is indexed by time needs no y."""
        if y is None and isinstance(t, pd.Series):
            t, y = t.index, t
        labelled = Labelled.read(timeline.joined(t, regressors), y)
        table = pd.DataFrame(labelled.table).copy()
        table.isetitem(0, timeline.decoded(table.iloc[:, 0]))
        schema, points = Schema.learn(table, mark_gaps=False)
        timeline.require_times(schema, points[0], table)
        if (distinct := len(np.unique(points[0]))) < _FEWEST_TIMES:
            raise InputError(
                f"A forecast needs values at {_FEWEST_TIMES} different times or more, and "
                f"{labelled.target!r} has them at {distinct}."
            )
        timeline.warn_if_stacked(schema.names[0], points)
        clock = Clock.learn(schema.inputs[0], points[0], timeline.zone_of(table.iloc[:, 0]))
        steps, rows = (
            clock.positions(points[0]),
            timeline.regressor_rows(schema, points, table, schema),
        )
        if len(rows) and len(rows) + _FEWEST_TIMES > len(table):
            raise InputError(
                f"The regressors have {len(rows):,} effects to learn from {len(table):,} rows. "
                "Use fewer regressors, or fewer labels in them."
            )
        for name, columns in timeline.groups(schema).items():
            if not np.ptp(rows[columns], axis=1).any():
                warn(f"The regressor {name!r} never changes, so it has no effect on forecasts.")
        order = np.lexsort((labelled.y, steps))
        history = History(steps, labelled.y, rows, np.zeros(len(steps))).take(order)
        fitted = self._learn(self.get_params(), history, clock, labelled.target)
        self._remember_columns(schema, Imputer.learn(points, schema.numeric))
        return self._adopt(fitted, clock, points[0, order], labelled.target)

    @staticmethod
    def _learn(settings: dict[str, Any], history: History, clock: Clock, target: str) -> Fitted:
        rng = generator(settings["random_state"])
        with own_threads:
            return Fitted.learn(history, brief(settings, clock, history.y, target), rng)

    def _adopt(self, fitted: Fitted, clock: Clock, times: Array, target: str) -> Self:
        self._fitted, self._clock, self._times, self.target_name_ = fitted, clock, times, target
        self.seasons_, self.mode_ = fitted.periods, fitted.rivals[0].scale.name
        self.trend_weights_, self.solver_ = describing.shares(fitted, of_scales=False), "statespace"
        self.outliers_ = clock.labels(times)[fitted.history.excess > 0]
        return self

    def _read(self, t: Any, regressors: Any) -> tuple[Array, Array]:
        """New times, and the regressors' features there."""
        check_is_fitted(self)
        schema, name = self.schema_, self.schema_.names[0]
        table = timeline.joined(t, regressors, name)
        if table.shape[1] == 1 and (needed := list(timeline.groups(schema))):
            raise InputError(f"Pass regressors=, with a value of {listing(needed)} for each time.")
        if regressors is not None and len(schema.inputs) == 1:
            raise InputError("This model was fitted without regressors, so pass none.")
        if regressors is not None and not hasattr(regressors, "columns"):
            by_position = table.shape[1] == len(schema.inputs) and not isinstance(regressors, dict)
            table = table.set_axis(schema.names, axis=1) if by_position else table
        if self._clock.unit != "number" and name in table:
            weekly = self._clock.unit != "month"
            table = table.assign(**{name: timeline.decoded(table[name], weekly)})
        if self._clock.zone and name in table and not timeline.has_zone(table[name]):
            if table.index.name == "line":  # the reader drops a file's offsets
                raise InputError(
                    f"This model's times are in the zone {self._clock.zone}, and those read from "
                    "a file have none. Use covary forecast, or tz_localize them in Python."
                )
            dates = convert_column(table[name], "date")
            table = table.assign(**{name: timeline.in_zone(dates, self._clock.zone)})
        points, grown = schema.read(table, "Forecaster")
        timeline.require_times(schema, points[0], table)
        return points[0], timeline.regressor_rows(schema, points, table, grown)

    def predict_dist(
        self, t: Any, regressors: Any = None, *, latent: bool = False, noise: None = None
    ) -> Distribution:
        """The joint distribution of observations at these times, future or past.

        With `latent`, that of the series without its noise.
        """
        if noise is not None:
            raise InputError("A Forecaster learns its noise, and takes none for single rows.")
        times, rows = self._read(t, regressors)
        cases = sum(len(rival.draws) for rival in self._fitted.rivals)
        require_memory(50.0 * cases * len(times), "This forecast", "Ask for fewer times at once.")
        with own_threads:
            return self._fitted.predict(self._clock.positions(times), rows, latent)

    def predict(self, t: Any, regressors: Any = None, return_std: bool = False) -> Any:
        predicted = self.predict_dist(t, regressors)
        return (predicted.mean, predicted.std) if return_std else predicted.mean

    def future_times(self, steps: int) -> pd.Index:
        """The next times by the series' own calendar: month ends, working days and so on."""
        check_is_fitted(self)
        require_count("steps", steps, MOST_STEPS)
        return self._clock.labels(self._clock.following(steps, self._times.max()))

    def forecast(self, steps: int, regressors: Any = None, level: float = LEVEL) -> pd.DataFrame:
        """The mean, std, lower and upper of the next steps, indexed by their times."""
        times = self.future_times(steps)
        return tabulate(self.predict_dist(times, regressors), times, level)

    def components(
        self, t: Any = None, regressors: Any = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """The trend, each season, the short-term part and each regressor's effect, at these times
        or at those of the fit. `components()["trend"]` has a mean, std, lower and upper.

        They add up to the series without its noise. If `mode_` is multiplicative they multiply.
        """
        check_is_fitted(self)
        given = (self._times, self._fitted.history.regressors)
        times, rows = given if t is None else self._read(t, regressors)
        names = [*self._fitted.component_names, *self._regressor_parts]
        return pd.concat({n: self._component(n, times, rows, level) for n in names}, axis=1)

    @property
    def _regressor_parts(self) -> dict[str, list[int]]:
        """The features of each regressor, under a name that no other component has."""
        own, groups = self._fitted.component_names, timeline.groups(self.schema_)
        return dict(zip(unique_names([*own, *groups])[len(own) :], groups.values(), strict=True))

    def _component(self, name: str, times: Array, rows: Array, level: float) -> pd.DataFrame:
        steps, features = self._clock.positions(times), self._regressor_parts.get(name, [])
        with own_threads:
            part = component(self._fitted, name, steps, rows, features)
        return tabulate(part, self._clock.labels(times), level)

    @property
    def _horizon(self) -> int:
        """A natural reach: two of the shortest season, as far as the rows allow."""
        return int(max(min(2 * min(self.seasons_, default=5), len(self._times) // 6), 1))

    def _backtest(self, count: int, horizon: int | None, refit: bool) -> Backtest | None:
        fitted, history = self._fitted, self._fitted.history
        if len(history.regressors) and len(history.regressors) + 3 > len(history) // 2:
            return None
        period, horizon = describing.naive_period(fitted), horizon or self._horizon
        forecast, n_jobs = partial(self._forecast_from, refit), None if refit else 1
        with own_threads:
            return Backtest.run(forecast, history.steps, history.y, period, count, horizon, n_jobs)

    def _forecast_from(self, refit: bool, seen: int, rows: slice) -> Distribution:
        with own_threads:
            history, earlier = self._fitted.history, self._fitted.until(seen)
            if refit:
                past = earlier.history.trusting()
                earlier = self._learn(self._settings_of_fit, past, self._clock, self.target_name_)
            return earlier.predict(history.steps[rows], history.regressors[:, rows])

    def check(self, cv: int = 5, horizon: int | None = None) -> ForecastCheck:
        """Fit anew at `cv` origins in the past, forecast `horizon` rows from each, and judge."""
        check_is_fitted(self)
        if not isinstance(cv, Integral) or not 2 <= cv <= 1000:
            raise InputError(f"cv must be a number of origins from 2 to 1,000, not {cv!r}.")
        if horizon is not None:
            require_count("horizon", horizon, max(len(self._times) // 2 - 1, 1))
        backtest = self._backtest(cv, horizon, refit=True)
        if backtest is None:
            raise InputError("A check needs 10 distinct times or more, and a target that varies.")
        rule = describing.naive_rule(self._fitted, self._clock)
        return ForecastCheck(self.target_name_, backtest, rule)

    def summary(self) -> Summary:
        """What was found, and how forecasts from earlier origins fared. Print it."""
        check_is_fitted(self)
        return describing.summarise(
            self._fitted,
            self._clock,
            self._clock.labels(self._times),
            self.target_name_,
            timeline.features(self.schema_),
            self._backtest(8, None, refit=False),
        )

    def _ahead(self, steps: int | None, regressors: Any) -> tuple[Array, Array]:
        """The times to draw beyond the data. Without their regressors there are none."""
        check_is_fitted(self)
        if steps is None and regressors is None and timeline.groups(self.schema_):
            return self._times[:0], self._fitted.history.regressors[:, :0]
        if steps is None:
            steps = self._horizon if regressors is None else len(timeline.as_table(regressors))
        return self._read(self.future_times(steps), regressors)

    def plot(self, steps: int | None = None, regressors: Any = None) -> Figure:
        """The latest data, and the forecast with its bands."""
        (times, rows), fitted = self._ahead(steps, regressors), self._fitted
        history, labels = fitted.history, self._clock.labels
        if not len(times):  # the last rows stand in for the future
            held = slice(-self._horizon, None)
            times, rows = self._times[held], history.regressors[:, held]
            fitted = fitted.until(len(history) - self._horizon)
        seasons = min(int(3 * max(self.seasons_, default=0)), _LEAST_DRAWN)
        shown = slice(-max(6 * len(times), seasons, _LEAST_DRAWN // 3), None)
        past = pd.Series(history.y[shown], labels(self._times[shown]), name=self.target_name_)
        with own_threads:
            return plot_forecast(
                past, labels(times), fitted.predict(self._clock.positions(times), rows)
            )

    def plot_components(self, steps: int | None = None, regressors: Any = None) -> Figure:
        """Each component with its band. In a long series, all but the trend show their end."""
        (ahead, future), history = self._ahead(steps, regressors), self._fitted.history
        times, rows = np.r_[self._times, ahead], np.hstack([history.regressors, future])
        periods = dict(zip(self._fitted.component_names[1:], self.seasons_, strict=False))
        every, panels = np.arange(len(times)), {}
        for name in [*self._fitted.component_names, *self._regressor_parts]:
            drawn = every[-max(int(3 * periods.get(name, 0)), _LEAST_DRAWN) - len(ahead) :]
            if name == "trend":
                drawn = np.union1d(every[:: 1 + len(times) // 1500], drawn)
            panels[name] = self._component(name, times[drawn], rows[:, drawn], LEVEL)
        kind = "sum" if self.mode_ == "additive" else "product"
        title = f"{label(self.target_name_)} as a {kind} of parts, with {LEVEL:.0%} bands"
        return plot_components(panels, title, self._clock.labels(self._times[-1:])[0])

    def _state(self) -> Document:
        state = stored_forecast.describe(self._fitted, self._clock, self._times)
        return state | {"target": self.target_name_}

    def _restore(self, state: Document) -> None:
        column, width = self.schema_.inputs[0], timeline.features(self.schema_).width
        self._adopt(*stored_forecast.restore(state, column, width), str(state["target"]))


def tabulate(predicted: Distribution, times: pd.Index, level: float) -> pd.DataFrame:
    lower, upper = predicted.interval(level)
    columns = {"mean": predicted.mean, "std": predicted.std, "lower": lower, "upper": upper}
    return pd.DataFrame(columns, index=times)
