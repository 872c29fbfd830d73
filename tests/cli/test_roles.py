import pytest

from covary import CovaryWarning
from covary.cli.roles import Roles
from covary.cli.source import Source

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def inputs(tmp_path):
    def inputs(text, target="y", only=()):
        (path := tmp_path / "data.csv").write_text(text)
        return list(Roles(target, None, [*only], [], []).split(Source(str(path)).read(), [])[0])

    return inputs


def test_the_row_numbers_of_r_and_pandas_are_no_input(inputs):
    text = '"","x","y"\n"1",0.5,2\n"3",0.1,4\n'
    with pytest.warns(CovaryWarning, match="only numbers the rows"):
        assert inputs(text) == ["x"]
    assert inputs(text, only=["column_1,x"]) == ["column_1", "x"]


def test_other_unnamed_columns_are(inputs):
    assert inputs(",y\n1,2\n2,4\n") == ["column_1"]
    assert inputs(",x,y\n1990,0.5,2\n1991,0.1,4\n") == ["column_1", "x"]
    assert inputs("1,0.5,2\n2,0.1,4\n", "column_3") == ["column_1", "column_2"]
