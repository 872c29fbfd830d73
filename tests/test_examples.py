"""Each example of the course runs, draws its figure, and shows what it says that it shows."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

COURSE = sorted((Path(__file__).parents[1] / "examples").glob("[0-9]*.py"))
LESSONS = {
    "01": lambda e: (np.diff(e.spreads) < 0).all() and e.spreads[-1] < 0.1,
    "02": lambda e: min(e.evidence["parabola"], e.evidence["GP"]) > e.evidence["line"] + 5,
    "03": lambda e: all(np.allclose(*pair, atol=1e-3) for pair in e.pairs.values()),
    "04": lambda e: np.allclose(e.by_hand, [e.second.mean[0], e.second.std[0]]),
    "05": lambda e: e.doubt["Periodic"] < 0.1 * e.doubt["RBF: smooth"],
    "06": lambda e: (e.modes["smooth"] > 3 * e.modes["wiggly"]).all(),
    "07": lambda e: (e.lengths.idxmin(), e.importance.idxmax()) == ("wavy", "straight"),
    "08": lambda e: e.error < 0.5 * e.ppm[~e.past].std(),
    "09": lambda e: min(e.widths, key=e.widths.get) == "greatest evidence",
    "10": lambda e: e.errors["most informative"][-1] < e.errors["at random"][-1],
    "11": lambda e: e.result.fun < min(e.at_random[-1], e.LEAST + 0.1),
    "12": lambda e: e.errors["GPLVM"] < 0.5 * e.errors["PCA"],
    "13": lambda e: e.density["deep GP"] > e.density["GP"],
    "14": lambda e: e.mixture.n_clusters_ == 4,
    "15": lambda e: e.model.n_components_ == 4,
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *arguments])
        return SimpleNamespace(**runpy.run_path(str(path), run_name="__main__"))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    return run


@pytest.mark.parametrize("path", COURSE, ids=lambda path: path.stem)
def test_an_example_teaches_its_lesson(run, path):
    assert LESSONS[path.name[:2]](run(path))
    assert plt.imread(f"{path.stem}.png").std() > 0.01


def test_stopping_distances_may_come_from_a_file(run):
    Path("cars.csv").write_text("mph,ft\n" + "".join(f"{v},{2 * v + v % 3}\n" for v in range(12)))
    assert run(COURSE[1], "cars.csv").distance[-1] == 24
