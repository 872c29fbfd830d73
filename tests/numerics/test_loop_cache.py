"""Loops in modules of their own, each time imported afresh as by a new process."""

import importlib
import sys

import numba
import pytest
from mishaps import full_disk

import covary
from covary.numerics import loop_cache

LOOP = """
from covary.numerics.compiler import compiled
from covary.some_constant import STEP

@compiled
def loop(x):
    return x + STEP
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    (tmp_path / "some_loop.py").write_text(LOOP)
    monkeypatch.setattr(covary, "__path__", [*covary.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def forget():
        for name in ("some_loop", "some_constant"):
            sys.modules.pop(f"covary.{name}", None)
            vars(covary).pop(name, None)

    def imported(step=1):
        forget()
        (tmp_path / "some_constant.py").write_text(f"STEP = {step}")
        importlib.invalidate_caches()
        loop_cache._stamp.cache_clear()
        return importlib.import_module("covary.some_loop").loop

    yield imported
    forget()


def test_a_loop_is_compiled_once_and_again_when_what_it_imports_changes(fresh):
    assert fresh()(1) == 2
    again = fresh()
    assert again(1) == 2 and again.stats.cache_hits
    assert fresh(step=5)(1) == 6


def test_a_damaged_file_is_passed_over(fresh, tmp_path):
    assert fresh()(1) == 2
    (file,) = (tmp_path / "__pycache__").iterdir()
    file.write_bytes(file.read_bytes()[:-99])
    assert fresh()(1) == 2


def test_a_full_disk_fails_no_call_and_leaves_no_stale_code(fresh):
    assert fresh()(1) == 2
    loop = fresh(step=5)
    with full_disk(1000):
        found = loop(1)
    assert found == fresh(step=5)(1) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is found another way")
@pytest.mark.parametrize("home", ["writable", "read-only"])
def test_a_read_only_install(fresh, tmp_path, monkeypatch, home):
    """A file in a folder's place stops even root from writing there."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "read-only").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / home))
    assert fresh()(1) == 2
    again = fresh()
    assert again(1) == 2 and bool(again.stats.cache_hits) == (home == "writable")
