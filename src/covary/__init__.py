"""Gaussian processes that are right by default.

Names are imported on first use, so that ``import covary`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from covary import kernels as kernels
    from covary import priors as priors
    from covary import solvers as solvers
    from covary.errors import CovaryWarning as CovaryWarning
    from covary.errors import InputError as InputError
    from covary.inference.nuts import NUTS as NUTS
    from covary.models.linear import BayesianLinearRegression as BayesianLinearRegression
    from covary.models.loading import load as load
    from covary.models.regressor import GPRegressor as GPRegressor
    from covary.parameters import Fixed as Fixed
    from covary.parameters import Param as Param
    from covary.tables.reading import read_table as read_table

__version__ = "0.1.0"

_HOMES = {
    "BayesianLinearRegression": "models.linear",
    "CovaryWarning": "errors",
    "Fixed": "parameters",
    "GPRegressor": "models.regressor",
    "InputError": "errors",
    "NUTS": "inference.nuts",
    "Param": "parameters",
    "GPClassifier": "models.classifier",
    "Forecaster": "models.forecaster",
    "compare": "models.explaining",
    "GPLVM": "models.gplvm",
    "DeepGPRegressor": "models.deep",
    "DirichletProcessMixture": "models.dirichlet_mixture",
    "IndianBuffet": "models.buffet",
    "Real": "decide",
    "Integer": "decide",
    "Optimizer": "decide",
    "minimize": "decide",
    "maximize": "decide",
    "most_informative": "decide",
    "load": "models.loading",
    "read_table": "tables.reading",
}
_SUBMODULES = (
    "decide",
    "nonparametric",
    "likelihoods",
    "distributions",
    "kernels",
    "means",
    "priors",
    "solvers",
    "tables",
    "warps",
)
__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"covary.{name}")
    if name in _HOMES:
        return getattr(import_module(f"covary.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'covary' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
