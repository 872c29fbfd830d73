import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same, mixed

from covary import CovaryWarning, GPRegressor, InputError
from covary.tables.frames import as_target
from covary.tables.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")
FRAME, Y = mixed()
DAYS = pd.to_timedelta([0, 1, 31], "D")
DATES = pd.Timestamp("2020-01-01") + DAYS


@pytest.fixture(scope="module")
def model():
    return GPRegressor().fit(FRAME, Y)


def learn(column):
    return Schema.learn(pd.DataFrame({"x": column}), mark_gaps=False)


@pytest.mark.parametrize(
    ("column", "kind", "points"),
    [
        ([True, False, True], "number", [1, 0, 1]),
        ([True, None, False], "category", [2, 0, 1]),
        (["1.5", "2", None], "number", [1.5, 2, np.nan]),
        (DAYS, "number", [0, 1, 31]),
        (["b", "a", None], "category", [2, 1, 0]),
        (pd.Categorical([10, 30, 10]), "category", [0, 1, 0]),
        (DATES, "date", [0, 1, 31]),
        (DATES.as_unit("s"), "date", [0, 1, 31]),
        (DATES.date, "date", [0, 1, 31]),
        (DATES.to_period("D"), "date", [0, 1, 31]),
        (DATES.tz_localize("Asia/Tokyo"), "date", [0, 1, 31]),
        (["2020-01-01", None, "2020-02-01"], "date", [0, np.nan, 31]),
    ],
)
def test_kinds_of_column(column, kind, points):
    schema, found = learn(column)
    assert schema.inputs[0].kind == kind
    assert_allclose(found[0], points)
    assert Schema.restore(json.loads(json.dumps(schema.describe()))) == schema
    for row in range(3):
        assert_allclose(schema.read(pd.DataFrame({"x": column})[row : row + 1])[0], points[row])


def test_an_instant_is_the_same_in_any_time_zone():
    schema, points = learn(instants := DATES.tz_localize("UTC"))
    assert_array_equal(
        schema.read(pd.DataFrame({"x": instants.tz_convert("Asia/Tokyo")}))[0], points
    )


def test_a_numbered_category_matches_however_it_is_stored():
    schema, _ = learn(pd.Categorical([10, 30]))
    for column in ([30, 10], [30.0, 10.0], ["30", "10"]):
        assert_array_equal(schema.read(pd.DataFrame({"x": column}))[0], [[1, 0]])


def test_a_label_means_the_same_whatever_rows_come_with_it():
    schema, _ = learn(["Oslo", "Rome", "NA"])
    cells = ["oslo", "Oslo", "ROME ", "NA", None]
    expected = [1, 1, 2, 0, 0]
    assert_array_equal(schema.read(pd.DataFrame({"x": cells * 30}))[0], [expected * 30])
    for cell, place in zip(cells, expected, strict=True):
        assert schema.read(pd.DataFrame({"x": [cell]}))[0] == place


@pytest.mark.parametrize("spelling", ["{}.5 ± 0.1", "{}-Jan", "week {} of 2024"])
def test_values_do_not_turn_into_labels_unnoticed(spelling):
    with pytest.warns(CovaryWarning, match="not read as numbers or dates.* 9 unrelated labels"):
        learn([spelling.format(k) for k in range(1, 10)] * 2)
    learn([f"{k}-{k + 4}" for k in range(0, 50, 5)] * 2)


def test_sizes_that_floats_cannot_square_are_refused():
    with pytest.raises(InputError, match=r"'x' spans 1e-200.*another unit"):
        learn([0, 1e-200])
    for size in (1e-99, 1e99):
        with pytest.raises(InputError, match=r"target 'y' spans 1e.99"):
            GPRegressor().fit([0, 1], [0, size])


def test_a_fill_value_in_a_frame_is_flagged_and_kept():
    with pytest.warns(CovaryWarning, match="'x' has -9999 in row 1.*make it NaN"):
        assert learn([1.5, -9999, 2])[1].min() == -9999
    with pytest.warns(CovaryWarning, match="'y' has -9999 in row 1"):
        as_target([1.5, -9999, 2], np.zeros((3, 1)))


def test_serial_days_in_a_frame_are_dates():
    with pytest.warns(CovaryWarning, match="read as dates"):
        schema, points = Schema.learn(pd.DataFrame({"date": [43831, 43832, 43862]}), False)
    assert_array_equal(schema.read(pd.DataFrame({"date": DATES}))[0], points)


def test_new_rows_may_come_as_text(model):
    assert_same(model.predict_dist(FRAME.astype(str)), model.predict_dist(FRAME))
    assert_same(model.predict_dist(FRAME.to_numpy()), model.predict_dist(FRAME))


def test_dates_are_days(model):
    days = FRAME.assign(day=(FRAME.day - FRAME.day.min()).dt.days)
    as_dates, as_days = (GPRegressor(warp=None).fit(X, Y).predict_dist(X) for X in (FRAME, days))
    assert_same(as_dates, as_days)


@pytest.mark.parametrize(
    ("column", "reason"), [(np.nan, "is empty"), ([f"id{i}" for i in range(60)], "different label")]
)
def test_a_useless_column_is_announced_and_not_needed_later(column, reason):
    with pytest.warns(CovaryWarning, match=f"'extra' .*{reason}"):
        model = GPRegressor().fit(FRAME.assign(extra=column), Y)
    assert model.score(*mixed(seed=1)) > 0.95


def test_an_unseen_category_is_flagged_each_time_and_less_certain(model):
    for _ in range(2):
        with pytest.warns(CovaryWarning, match="'site' has 'east', which the fit never saw"):
            dist = model.predict_dist(FRAME[:3].assign(site="east"))
    assert (dist.std > 2 * model.predict_dist(FRAME[:3]).std).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dose": 40.123456}, "'dose' has 40.12, far outside"),
        ({"day": "2031-05-06"}, "2031-05-06, far"),
    ],
)
def test_far_inputs_are_flagged(model, change, message):
    model.predict(FRAME[:1].assign(dose=4.5))
    with pytest.warns(CovaryWarning, match=rf"{message}.*\(row 2\)"):
        model.predict(FRAME[2:3].assign(**change))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dose": "much"}, "'dose'.*'much'"),
        ({"dose": np.inf}, "'dose' holds inf in row 2"),
        ({"dose": pd.Timestamp("2020")}, "'dose'"),
        ({"day": "soon"}, "'day'.*'soon'"),
        ({"day": 3.5}, "'day'"),
    ],
)
def test_a_cell_of_the_wrong_kind_is_named(model, change, message):
    with pytest.raises(InputError, match=message):
        model.predict(FRAME[2:3].assign(**change))
