"""Interrupts, a full disk, threads, fork and joblib leave right results and whole files."""

import copy
import filecmp
import multiprocessing
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
import pytest
from every_model import CASES, table
from mishaps import full_disk, interrupted
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

import covary
from covary.cli import main
from covary.numerics.threads import own_threads

pytestmark = pytest.mark.filterwarnings("ignore::covary.CovaryWarning")

KINDS = ["default", "statespace", "vecchia", "inducing", "outputs", "probit", "linear"]
KINDS += ["forecaster", "deep", "gplvm", "mixture", "buffet"]
each_kind = pytest.mark.parametrize("name", KINDS)
SEED = 0


def rows(name, seed=0):
    return table(np.random.default_rng(seed), CASES[name].columns, 16)


def fit(name):
    return CASES[name].fit(*rows(name))


def answer(name, model=None):
    return CASES[name].answer(model or fit(name), rows(name)[0])


fitted = cache(fit)


@cache
def expected(name):
    return answer(name, fitted(name))


def moments_to_stop_at(job, count):
    calls = interrupted(job)
    return np.random.default_rng(SEED).integers(1, calls + 1, count).tolist()


@each_kind
def test_an_interrupted_fit_leaves_the_earlier_one(name):
    model, limits, (X, y) = copy.deepcopy(fitted(name)), threadpool_info(), rows(name, seed=1)
    for at in (20, 60) if name == "linear" else (30, 300):
        interrupted(partial(model.fit, 9 * X, CASES[name].target(y)), at)
        assert_array_equal(answer(name, model), expected(name))
    assert threadpool_info() == limits


def test_an_interrupt_at_any_moment_gives_the_threads_back():
    limits, job = threadpool_info(), own_threads(lambda: None)
    for at in range(1, interrupted(job) + 1):
        interrupted(job, at)
        assert threadpool_info() == limits


@pytest.mark.parametrize("name", KINDS[:7])
def test_an_interrupted_update_adds_all_its_rows_or_none(name):
    X, y = rows(name, seed=1)

    def update(model):
        add = getattr(model, "partial_fit", None) or model.update
        return add(X[:6], CASES[name].target(y)[:6])

    outcomes = expected(name), answer(name, update(copy.deepcopy(fitted(name))))
    for at in moments_to_stop_at(partial(update, copy.deepcopy(fitted(name))), 3):
        interrupted(partial(update, model := copy.deepcopy(fitted(name))), at)
        assert any(np.allclose(answer(name, model), outcome, rtol=1e-9) for outcome in outcomes)


@each_kind
def test_a_save_that_is_cut_short_leaves_the_old_file(name, tmp_path):
    save = partial(fitted(name).save, path := tmp_path / "model")
    stops = moments_to_stop_at(save, 3)
    size = path.stat().st_size
    path.write_bytes(b"old")
    for room in (0, size // 2, size - 1):
        with pytest.raises(OSError, match="model"), full_disk(room):
            save()
        assert path.read_bytes() == b"old"
    for at in stops:
        interrupted(save, at)
        assert path.read_bytes() == b"old" or np.allclose(
            answer(name, covary.load(path)), expected(name)
        )
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_search_resumes_to_the_same_trials(tmp_path):
    def search(path):
        return covary.minimize(lambda x: (x - 1) ** 2, {"x": (-2, 3)}, 7, path=path)

    whole = search(None).trials
    for k, at in enumerate(moments_to_stop_at(partial(search, tmp_path / "count"), 3)):
        interrupted(partial(search, path := tmp_path / str(k)), at)
        assert search(path).trials.equals(whole)


def test_a_result_that_the_disk_had_no_room_for_is_saved_with_the_next(tmp_path):
    optimizer = covary.Optimizer({"x": (0, 1)}, path=(path := tmp_path / "study"))
    optimizer.tell({"x": 0.1}, 1)
    with pytest.raises(OSError, match="study"), full_disk(100):
        optimizer.tell({"x": 0.2}, 2)
    assert covary.load(path).trials.value.tolist() == [1]
    optimizer.tell({"x": 0.3}, 3)
    assert covary.load(path).trials.value.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "command", ["fit rows.csv --target y --out old.covary", "predict m rows.csv --out old.csv"]
)
def test_the_command_says_that_the_disk_is_full(command, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = rows("default")
    pd.DataFrame(X, columns=["x0", "x1"]).assign(y=y).to_csv("rows.csv", index=False)
    fitted("default").save("m")
    shutil.copy("m", out := tmp_path / command.split()[-1])
    with pytest.raises(SystemExit, match="1"), full_disk(100):
        main(command.split())
    assert f"Error: {out.name}: " in capsys.readouterr().err
    assert filecmp.cmp(out, "m", shallow=False) and not list(tmp_path.glob(".*"))


def test_threads_fit_at_once_and_share_a_fitted_model():
    filters, limits = list(warnings.filters), threadpool_info()
    shared = {name: copy.deepcopy(fitted(name)) for name in KINDS}
    jobs = [(name, model) for name in KINDS for model in (None, shared[name], shared[name])]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(answer, *zip(*jobs, strict=True)))
    for (name, _), each in zip(jobs, found, strict=True):
        assert_allclose(each, expected(name), rtol=1e-9)
    assert threadpool_info() == limits
    assert ("ignore", None, Warning, None, 0) not in [
        f for f in warnings.filters if f not in filters
    ]


def test_threads_that_save_to_one_path_leave_one_whole_file(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda model: model.save(tmp_path / "m"), list(map(fitted, KINDS[:4])) * 3))
    model = covary.load(tmp_path / "m")
    assert any(model.kernel_ == fitted(name).kernel_ for name in KINDS[:4])
    assert len(list(tmp_path.iterdir())) == 1


def test_work_goes_on_after_the_main_thread_has_ended():
    script = """
import threading
from threadpoolctl import threadpool_limits
from covary.numerics.threads import parallel_map
def late():
    threading.main_thread().join()
    with threadpool_limits(2):
        print(parallel_map(abs, [-1, -2, -3]))
threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, 2, 3]\n"


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_child_fits_as_its_parent_does():
    wanted, context = list(map(expected, KINDS)), multiprocessing.get_context("fork")

    def check():
        for name, each in zip(KINDS, wanted, strict=True):
            assert_array_equal(answer(name), each)

    (child := context.Process(target=check, daemon=True)).start()
    child.join(300)
    assert child.exitcode == 0


def test_joblib_workers_fit_and_send_back_the_same_models():
    jobs = [joblib.delayed(CASES[name].fit)(*rows(name)) for name in KINDS]
    for name, model in zip(KINDS, joblib.Parallel(2, batch_size=len(jobs))(jobs), strict=True):
        assert_allclose(answer(name, model), expected(name), rtol=1e-6)


@pytest.mark.parametrize("name", KINDS[:7])
def test_a_model_that_joblib_maps_read_only_answers(name, tmp_path):
    joblib.dump(fitted(name), tmp_path / "model")
    assert_allclose(answer(name, joblib.load(tmp_path / "model", "r")), expected(name), rtol=1e-9)
