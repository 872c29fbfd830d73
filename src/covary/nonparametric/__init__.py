"""Priors whose size the data decides: the processes, and the samplers of the models on them."""

from covary.nonparametric.processes import (
    BetaProcess,
    ChineseRestaurantProcess,
    IndianBuffetProcess,
    StickBreaking,
)

__all__ = ["BetaProcess", "ChineseRestaurantProcess", "IndianBuffetProcess", "StickBreaking"]
