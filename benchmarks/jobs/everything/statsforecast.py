from functools import partial

from jobs.forecast import statsforecast

from . import fitting

PACKAGES = statsforecast.PACKAGES

forecast = fitting(partial(statsforecast.forecast, period=12))
