"""AutoARIMA, with the approximate search that R's `auto.arima` uses on longer series."""

import warnings

from statsforecast.models import AutoARIMA

from . import Normal

PACKAGES = ["statsforecast"]


def forecast(t, y, t_new, period):
    warnings.simplefilter("ignore")
    model = AutoARIMA(season_length=period, approximation=len(y) > 150 or period > 12)
    ahead = model.forecast(y, len(t_new), level=[95])
    return Normal(ahead["mean"], (ahead["hi-95"] - ahead["mean"]) / 1.959964)
