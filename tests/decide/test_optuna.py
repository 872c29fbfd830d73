import math
import pickle
import subprocess
import sys

import optuna
import pytest

from covary.decide.optuna import CovarySampler


def objective(trial):
    rate, n = trial.suggest_float("rate", 1e-5, 1, log=True), trial.suggest_int("n", 2, 20, step=2)
    kind = trial.suggest_categorical("kind", ["a", None, 3])
    trial.suggest_float("held", 1, 1)
    if kind == "a":
        trial.suggest_float("only_a", 0, 1, step=0.1)
    if n == 20:
        raise optuna.TrialPruned
    return (
        math.nan if n == 2 else -((math.log10(rate) + 3) ** 2) - 0.02 * (n - 8) ** 2 - (kind != 3)
    )


def test_an_existing_study_switches_over():
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 8)
    study.sampler = pickle.loads(pickle.dumps(CovarySampler()))
    study.optimize(objective, 22)
    assert study.best_params == {"rate": pytest.approx(1e-3, rel=0.1), "n": 8, "kind": 3, "held": 1}


def test_running_trials_are_not_repeated():
    study = optuna.create_study(sampler=CovarySampler())
    study.optimize(lambda trial: trial.suggest_int("n", 1, 12) ** 2, 6)
    running = [study.ask().suggest_int("n", 1, 12) for _ in range(6)]
    assert sorted(running + [t.params["n"] for t in study.trials[:6]]) == list(range(1, 13))
    assert study.ask().suggest_int("n", 1, 12) in range(1, 13)


def test_constraints():
    study = optuna.create_study(
        sampler=CovarySampler(constraints_func=lambda t: [1 - t.params["x"]])
    )
    study.optimize(lambda trial: trial.suggest_float("x", -3, 3) ** 2, 15)
    assert 1 <= study.best_value < 1.05


def test_an_infinite_constraint_value_is_a_violation():
    def square(trial):
        x = trial.suggest_float("x", -1, 1)
        trial.set_constraint("right", math.inf if x < 0.5 else -1)
        return x * x

    study = optuna.create_study(sampler=CovarySampler())
    study.optimize(square, 20)
    assert 0.5 <= study.best_params["x"] < 0.6


def test_two_objectives():
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=CovarySampler())
    study.optimize(lambda t: ((x := t.suggest_float("x", -9, 9)) ** 2, -((x - 1) ** 2)), 18)
    assert len(study.best_trials) >= 8


def test_the_optimizer_imports_no_heavy_library():
    script = "import covary, sys; covary.Optimizer; print({'optuna', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
