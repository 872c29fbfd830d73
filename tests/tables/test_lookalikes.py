"""Clean data that only looks like what the reader tidies away."""

import io

import pandas as pd
import pytest

from covary.cli.roles import model_inputs
from covary.errors import CovaryWarning
from covary.tables.reading import read_cells, read_table
from covary.tables.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def save(tmp_path):
    def save(text):
        (path := tmp_path / "table.csv").write_text(text)
        return path

    return save


def assert_whole(table, text):
    assert table.to_csv(index=False, float_format="%g") == pd.read_csv(io.StringIO(text)).to_csv(
        index=False, float_format="%g"
    )


@pytest.mark.parametrize(
    "text",
    [
        "longitude,y\n-99.9,1\n-98.5,2\n-97.1,3\n-96,4\n",
        "element,atoms\nC,1\nH,3\nO,2\nN,2\n",
        "imputer,score\nknn,0.971\nmice,0.975\nzero,0.967\nmean,0.973\nmedian,0.97\n",
        "a,b\n1,10\n2,20\n3,30\n,20\n",
        "blend,y\n70:30,1\n50:50,2\n30:70,3\n",
    ],
)
def test_a_clean_table_is_read_as_it_is(save, text):
    assert_whole(read_table(save(text)), text)


@pytest.mark.parametrize(
    "text",
    [
        "brand,price,shop\nShell,1.5,0\nBP,1.6,1\nEsso,1.4,0\nTotal,1.65,1\n",
        "brand,price\nTotal,1.45\nShell,1.5\nBP,1.6\nEsso,1.4\n",
        "eclipse,seen\nPartial,yes\nAnnular,no\nTotal,yes\n",
    ],
)
def test_a_total_that_sums_nothing_is_data(save, text):
    with pytest.warns(CovaryWarning, match="is read as data"):
        assert_whole(read_table(save(text)), text)


@pytest.mark.parametrize(
    "text",
    [
        "town,people,rate\nA,10,0.5\nB,30,0.1\nC,20,0.2\nTotal,60,0.21\n",
        "town,people,rate\nTotal,75,0.21\nA,10,0.5\nB,30,0.1\nC,20,0.2\n",
        "town,people\nA,10\nB,30\nNorth Total,40\nC,20\nSouth Total,20\nGrand Total,60\n",
        "town,change\nA,-10\nB,30\nC,-25\nTotal,-5\n",
        "town,people\nA,10\nB,30\nC,21\nMean,20.3\nSD,10\n",
    ],
)
def test_a_summary_among_labels_is_still_left_out(save, text):
    with pytest.warns(CovaryWarning, match="is left out"):
        assert read_table(save(text)).town.tolist() == ["A", "B", "C"]


def test_the_warning_names_the_way_to_keep_a_run_of_nines(save):
    path = save("x\n-99.9\n0\n99\n")
    with pytest.warns(CovaryWarning, match="--missing '' "):
        assert read_table(path).x.hasnans
    assert read_table(path, missing=[""]).x.tolist() == [-99.9, 0, 99]


def test_new_rows_keep_nines_within_the_range_of_the_fit(save):
    schema = Schema.learn(pd.DataFrame({"a": [-120.0, 30], "b": [0.0, 30]}), False)[0]
    with pytest.warns(CovaryWarning, match="'b' has -99.9"):
        table = model_inputs(schema, read_cells(save("a,b\n-99.9,-99.9\n5,5\n9,9\n")), [])[0]
    assert table.a.tolist() == [-99.9, 5, 9]
    assert table.b.isna().tolist() == [True, False, False]


def test_a_new_symbol_is_not_taken_for_one_of_the_fit():
    schema = Schema.learn(pd.DataFrame({"k": ["Co", "M", "Oslo", "mPa"]}), False)[0]
    points, grown = schema.read(pd.DataFrame({"k": ["CO", "Co", "MPa", "OSLO"]}))
    levels = grown.inputs[0].levels
    assert [levels[int(at)] for at in points[0]] == ["CO", "Co", "MPa", "Oslo"]
    with pytest.warns(CovaryWarning, match="'m', which is read as the fit's 'M'"):
        assert schema.read(pd.DataFrame({"k": ["m"]}))[0].item() == 1
