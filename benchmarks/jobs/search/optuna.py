"""Optuna's GPSampler at its defaults. With greenlet installed it climbs from its starts at once."""

import optuna

PACKAGES = ["optuna", "torch", "greenlet"]


def searcher(size, seed, X, y, sampler=optuna.samplers.GPSampler):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler(seed=seed))
    space = {f"x{k}": optuna.distributions.FloatDistribution(0, 1) for k in range(size)}
    for u, value in zip(X, y, strict=True):
        params = dict(zip(space, u, strict=True))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=value))

    def step(function):
        trial = study.ask(space)
        study.tell(trial, function([trial.params[name] for name in space]))

    return step
