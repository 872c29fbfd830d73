import math
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import covary
from covary import InputError, Integer, Optimizer, Real, minimize
from covary.models import archive

SPACE = {"x": (-2, 3), "r": Real(0.1, 10, log=True), "n": Integer(1, 8), "c": ["a", None, (1, 2)]}


def f(x, r, n, c):
    return math.nan if x > 2.5 else (x - 1) ** 2 + math.log(r) ** 2 + 0.1 * n + (c is None)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.covary"


def test_a_restart_gives_the_same_next_points(path):
    optimizer = Optimizer(SPACE, ["x + n <= 7"], random_state=None)
    for count in (8, 1, 3):
        for params in optimizer.ask(count)[:7]:
            optimizer.tell(params, f(**params))
        optimizer.save(path)
        again, copy = covary.load(path), pickle.loads(pickle.dumps(optimizer))
        assert again.pending == optimizer.pending
        assert again.ask(2) == copy.ask(2) == optimizer.ask(2)


def test_a_killed_search_loses_nothing_and_resumes_exactly(path):
    script = f"""
import os, covary
calls = []
def f(x, y):
    calls.append(x)
    if len(calls) == 10:
        os._exit(9)  # no clean-up runs, as under a kill
    return x * x + abs(y)
covary.minimize(f, dict(x=(-2, 3), y=(-2, 3)), 14, path={str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert covary.load(path).result().n_calls == 9
    space, calls = {"x": (-2, 3), "y": (-2, 3)}, []
    resumed = minimize(lambda x, y: calls.append(x) or x * x + abs(y), space, 14, path=path)
    assert len(calls) == 5
    assert resumed.trials.equals(minimize(lambda x, y: x * x + abs(y), space, 14).trials)


def test_an_error_in_a_batch_keeps_the_other_results(path):
    from joblib import parallel_config

    with parallel_config("threading"), pytest.raises(ZeroDivisionError):
        minimize(lambda x: 1 / x, {"x": (-1, 1)}, n_jobs=4, path=path)
    study = covary.load(path)
    assert study.result().n_calls == 3 and study.pending == [{"x": 0}]


def test_a_loaded_study_goes_on_saving_itself(path):
    Optimizer({"x": (0, 1)}, path=path).tell({"x": 0.1}, 1)
    covary.load(path).tell({"x": 0.2}, 2)
    assert covary.load(path).trials.value.tolist() == [1, 2]


def test_another_searchs_results_are_never_erased(path):
    first, second = (Optimizer({"x": (0, 1)}, path=path) for _ in range(2))
    first.tell({"x": 0.1}, 1)
    with pytest.raises(InputError, match="Another search"):
        second.tell({"x": 0.2}, 2)
    assert covary.load(path).trials.value.tolist() == [1]


def test_other_files_are_left_alone(path):
    minimize(f, SPACE, 2, path=path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="differs in its direction"):
        covary.maximize(f, SPACE, 3, path=path)
    with pytest.raises(InputError, match="differs in its space"):
        Optimizer({"x": (0, 1)}, path=path)
    assert path.read_bytes() == before
    path.write_text("notes")
    with pytest.raises(InputError, match="not a study"):
        Optimizer(SPACE, path=path)
    assert path.read_text() == "notes"


def test_code_is_not_stored(path):
    def rule(x):
        return x < 0

    Optimizer(SPACE, [rule, "n > 6"]).save(path)
    with pytest.raises(InputError, match="constraints="):
        covary.load(path)
    assert all(p["x"] < 0 < p["n"] - 6 for p in covary.load(path, constraints=[rule]).ask(3))
    with pytest.raises(InputError, match="cannot hold"):
        Optimizer({"f": [min, max]}).save(path)


def test_a_newer_file_is_refused(path):
    Optimizer(SPACE).save(path)
    with path.open("rb") as stream:
        archive.write(path, archive.read(stream) | {"study_version": 2})
    with pytest.raises(InputError, match="Upgrade"):
        covary.load(path)


def test_a_file_of_format_1_opens():
    """Never write this file again: it stands for those that users hold."""
    optimizer = covary.load(Path(__file__).with_name("study-1.covary"))
    trials = optimizer.trials
    assert list(trials) == [*SPACE, "value", "load", "status"] and len(optimizer.pending) == 1
    for *settings, value in trials[trials.status == "done"].iloc[:, :5].to_numpy(object):
        assert value - f(*settings[:3], "a") in (pytest.approx(0), pytest.approx(1))
    assert all(params["x"] + params["n"] <= 7 for params in optimizer.ask(2))
