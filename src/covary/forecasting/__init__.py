"""Forecasting: a series as a sum of trend, seasons and short-term movement, each a GP in time.

`clock` turns times into steps. A `design` says which terms there are, and `learning` climbs its
evidence. `search` finds the seasons (with `periods`) and weighs the rival trends. `fitted` holds
the result, whose predictions are a `blend`.
"""
