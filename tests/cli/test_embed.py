import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary
from covary.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t = np.linspace(0, 3, 20)
    pd.DataFrame({"id": range(101, 121), "a": np.sin(t), "b": np.cos(t), "c": t}).to_csv(
        "d.csv", index=False
    )

    def run(options):
        with pytest.raises(SystemExit) as stop:
            main(["embed", "d.csv", *options.split()])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_table_comes_back_with_coordinates(run, tmp_path):
    status, out, err = run("--components 1 --bayesian --save m --plot p.png")
    table = pd.read_csv(io.StringIO(out))
    assert status == 0 and list(table) == ["id", "a", "b", "c", "z1", "z1_std"]
    assert "Bayesian GPLVM of 3 columns" in err and (tmp_path / "p.png").stat().st_size
    assert_allclose(covary.load("m").transform(table)[:, 0], table.z1, atol=1e-4)


def test_a_column_colours_the_plot_and_is_not_fitted(run, tmp_path):
    assert run("--columns id,a,b,c --color C --plot p.svg --save m")[0] == 0
    assert list(covary.load("m").feature_names_in_) == ["id", "a", "b"]
    assert 'id="axes_3"' in (tmp_path / "p.svg").read_text()  # the colour bar


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--components 0", "--components must be"),
        ("--color c", "--color needs --plot"),
        ("--color kind --plot p.png", "'kind'"),
    ],
)
def test_a_mistake_names_the_option(run, options, words):
    status, out, err = run(options)
    assert status and not out and words in err
