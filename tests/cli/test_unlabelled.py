import json
from types import SimpleNamespace

import pytest

from covary import InputError
from covary.cli.source import Source
from covary.cli.unlabelled import Outputs, Selection, run

EVERYTHING = Selection([], [], [])


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("name;x;lot;twice\n=a;1,5;01;7\nb;2,5;02;8\n")
    return Source(str(path))


def double(table):
    model = SimpleNamespace(summary=lambda: f"Used {table.dtypes.astype(str).to_dict()}")
    return model, {"twice": 2 * table["x"].to_numpy()}


def test_every_column_is_written_back_and_only_the_chosen_are_used(source, capsys):
    run(source, Selection([], ["name,twice"], ["lot"]), Outputs(None, None, None, False), double)
    out, err = capsys.readouterr()
    assert out == "name,x,lot,twice_2,twice\n'=a,1.5,01,7,3\nb,2.5,02,8,5\n"
    assert "{'x': 'float64', 'lot': 'category'}" in err and "written as 'twice_2'" in err


def test_json_in_a_file(source, tmp_path):
    run(source, EVERYTHING, Outputs(str(tmp_path / "out"), None, None, True), double)
    assert [row["twice"] for row in json.loads((tmp_path / "out").read_text())] == [3, 5]


def test_mistakes_are_refused_before_the_work(source):
    with pytest.raises(InputError, match="overwrite the data"):
        run(source, EVERYTHING, Outputs(None, source.path, None, False), None)
    with pytest.raises(InputError, match="leaves no column"):
        run(source, Selection(["x"], ["x"], []), Outputs(None, None, None, False), None)
