"""ETS, chosen by AICc among the forms that R's `ets` tries by default."""

import itertools
import warnings

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from . import Normal

PACKAGES = ["statsmodels"]


def forecast(t, y, t_new, period):
    warnings.simplefilter("ignore")
    kinds = ["add", "mul"] if y.min() > 0 else ["add"]
    seasonal = 1 < period <= len(y) / 2
    trends = [(None, False), ("add", False), ("add", True)]
    fits = []
    for error, (trend, damped), season in itertools.product(
        kinds, trends, [None, *kinds * seasonal]
    ):
        if (error, season) != ("add", "mul"):
            # Estimating a long season's first states takes minutes, and gains little.
            start = "heuristic" if season and len(y) > 500 else "estimated"
            model = ETSModel(pd.Series(y), error, trend, damped, season, period, start)
            fits.append(model.fit(disp=False))
    best = min(fits, key=lambda fit: np.nan_to_num(fit.aicc, nan=np.inf))
    ahead = best.get_prediction(len(y), len(y) + len(t_new) - 1, rng=0)
    return Normal(ahead.predicted_mean, np.sqrt(np.asarray(ahead.forecast_variance)))
