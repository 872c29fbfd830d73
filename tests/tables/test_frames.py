import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from covary import InputError
from covary.tables.frames import as_table, as_target, as_variances, row_names
from covary.tables.schema import Schema

COLUMNS = {"a": [1.0, None, 3.0], "b": [4, 5, 6]}
POINTS = np.array([[1, np.nan, 3], [4, 5, 6]])
FRAME = pd.DataFrame(COLUMNS, index=[7, 8, 9])


@pytest.mark.parametrize(
    "X",
    [
        POINTS.T,
        POINTS.T.astype(np.float32),
        np.ma.masked_equal([[1, 4], [0, 5], [3, 6]], 0),
        np.rec.fromarrays(POINTS, names="a,b"),
        [[1, 4], [None, 5], [3, 6]],
        [["1", 4], ["", 5], ["3", 6]],
        COLUMNS,
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype(object),
        FRAME.to_dict("records"),
        pa.table(COLUMNS),
    ],
)
def test_every_form_of_a_table_gives_the_same_points(X):
    assert_array_equal(Schema.learn(as_table(X), mark_gaps=False)[1], POINTS)


@pytest.mark.parametrize("X", [[4, 5, 6], range(4, 7), FRAME.b, pd.Index([4, 5, 6])])
def test_one_dimension_is_one_column(X):
    assert_array_equal(as_table(X), [[4], [5], [6]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (sparse.eye(3), "toarray"),
        (3.0, "table or one column"),
        (np.ones((2, 2, 2)), "table or one column"),
        ([[1, 2], [3]], "differ in length"),
        ({"a": [1, 2], "b": [3]}, "differ in length"),
        ({"a": 1, "b": 2}, "single row"),
        (np.ones((2, 0)), "0 feature"),
        (np.ones((1, 5001)), "at most 5,000"),
        ([1j], "Complex"),
        (FRAME[["a", "a"]], "more than one column called 'a'"),
    ],
)
def test_wrong_tables(X, message):
    with pytest.raises(InputError, match=message):
        as_table(X)


@pytest.mark.parametrize(
    "y",
    [
        [1, None, 3],
        ["1", "", "3"],
        FRAME.a,
        FRAME.a.astype("Int64"),
        np.ma.masked_invalid(POINTS[0]),
    ],
)
def test_targets(y):
    assert_array_equal(as_target(y, FRAME)[0], POINTS[0])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "y is None"),
        ([1, 2], "each of the 3 rows"),
        ([1, [2, 3], 4], "each of the 3 rows"),
        (["low", "high", "low"], "holds 'low', 'high'"),
        ([1, np.inf, 3], "inf in row 8"),
        (pd.date_range("2020", periods=3), "times"),
        (FRAME.b[::-1], "different orders"),
    ],
)
def test_wrong_targets(y, message):
    with pytest.raises(InputError, match=message):
        as_target(y, FRAME)


def test_variances():
    assert_array_equal(as_variances(2, FRAME), [2, 2, 2])
    assert_array_equal(as_variances(FRAME[["b"]], FRAME), [4, 5, 6])
    with pytest.raises(InputError, match=r"-1\.0 in row 9"):
        as_variances([1, 0, -1], FRAME)
    with pytest.raises(InputError, match="different orders"):
        as_variances(FRAME.b[::-1], FRAME)


def test_rows_are_named_as_the_user_knows_them():
    assert row_names(FRAME, [0]) == "row 7"
    assert row_names(FRAME.rename_axis("line"), [0, 2]) == "lines 7, 9"
    assert row_names(np.ones(9), range(9)) == "rows 0, 1, 2, 3, 4 and 4 more"
