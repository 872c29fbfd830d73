import io

import numpy as np
import pandas as pd
import pytest

import covary
from covary.cli import main


def test_cluster_adds_two_columns_and_leaves_out_a_row_number(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    group = np.arange(60) % 3 == 0
    table = pd.DataFrame({"x": 20 * group + np.random.default_rng(0).normal(size=60)})
    table.to_csv("data.csv", index_label="id")
    with pytest.raises(SystemExit) as stop:
        main(["cluster", "data.csv", "--save", "m", "--plot", "p.svg"])
    out, err = capsys.readouterr()
    result = pd.read_csv(io.StringIO(out))
    assert stop.value.code == 0 and list(result) == ["id", "x", "cluster", "probability"]
    assert (result.cluster == group).all() and result.probability.min() > 0.99
    assert "'id' only numbers the rows" in err and "Dirichlet process mixture" in err
    assert (covary.load("m").predict(table) == group).all() and (tmp_path / "p.svg").exists()
