"""Every code block of the README and the manual runs, a page at a time, in an empty folder.

Two kinds cannot run here. A benchmark needs hours and data that is not ours to ship, so it runs
only until it has accepted its options. The page on GPUs is only compiled.
"""

import argparse
import re
import runpy
import shlex
import sys
import tomllib
import webbrowser
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from named_files import make_those_in

from covary.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::covary.CovaryWarning")

ROOT = Path(__file__).parents[1]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page.relative_to(ROOT).as_posix()
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if "```" in page.read_text("utf-8")
]
NOT_CODE = ("text", "json")
NEEDS_A_GPU = "docs/gpu.md"


class Accepted(Exception):
    pass


@pytest.fixture(autouse=True)
def nothing_waits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: None)
    monkeypatch.setattr(webbrowser, "open", lambda address: None)
    monkeypatch.setattr("covary.explore.server.run_until_stopped", lambda app, listener: None)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, monkeypatch):
    text, names = (ROOT / page).read_text("utf-8"), {"__name__": "__main__"}
    blocks = list(FENCED.finditer(text))
    assert 2 * len(blocks) == text.count("```"), "A block is indented or left open."
    for block in blocks:
        language, code = block.groups()
        if language == "python":
            program = compile(
                "\n" * text.count("\n", 0, block.start(2)) + code, ROOT / page, "exec"
            )
            if page != NEEDS_A_GPU:
                make_those_in(code)
                exec(program, names)
        elif language not in NOT_CODE and page != NEEDS_A_GPU:
            for line in commands(language, code):
                print("$", line)
                run(line, monkeypatch)


def commands(language, code):
    lines = code.replace("\\\n", " ").splitlines()
    if language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    for above, line in zip(["", *lines], lines, strict=False):
        run_by_ci = f'readme "{above[2:].partition(":")[0]}"' in (ROOT / ".ci/run").read_text()
        if shlex.split(line, comments=True) and not run_by_ci:
            yield line


def run(line, monkeypatch):
    match shlex.split(line, comments=True):
        case ["covary", *arguments]:
            make_those_in(line)
            with pytest.raises(SystemExit, match=r"^0$"):
                main(arguments)
        case ["python", script, *arguments] if script.startswith("benchmarks/"):
            with monkeypatch.context() as patch, pytest.raises(Accepted):
                stop_after_parsing(patch)
                run_script(ROOT / script, arguments, patch)
        case ["python", script, *arguments]:
            run_script(ROOT / script, arguments, monkeypatch)
        case ["pip", "install", target]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
            assert set(re.findall(r"\w+", target)) <= project["optional-dependencies"].keys()
        case _:
            pytest.fail(f"No way to run {line!r}. If it is output, mark its block as text.")


def run_script(path, arguments, monkeypatch):
    monkeypatch.syspath_prepend(path.parent)
    monkeypatch.setattr(sys, "argv", [str(path), *arguments])
    runpy.run_path(str(path), run_name="__main__")


def stop_after_parsing(monkeypatch):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser)
        raise Accepted

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
