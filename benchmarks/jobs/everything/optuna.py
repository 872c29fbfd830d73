from jobs.search import optuna

from . import suggesting

PACKAGES = optuna.PACKAGES

suggest = sampler = suggesting(optuna.searcher)
