"""Numbers and dates that came as text are parsed or refused, and labels are left alone."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensemble_core import DecisionTreeRegressor

from .common import fit, nan, predict

pytestmark = pytest.mark.filterwarnings("error")
CONTAINERS = {
    "pandas": lambda cells: pd.DataFrame({"x": cells}),
    "polars": lambda cells: pl.DataFrame({"x": cells}),
    "arrow": lambda cells: pa.table({"x": cells}),
    "objects": lambda cells: np.array(cells, object)[:, None],
    "strings": lambda cells: np.array(cells)[:, None],
    "lists": lambda cells: [[cell] for cell in cells],
}
frame = CONTAINERS["pandas"]
PRICES = np.random.default_rng(0).uniform(100, 9000, 60)
DAYS = pd.date_range("2024-01-01", periods=60, freq="3D")
NOON = dt.datetime(2024, 1, 5, 12)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("cells", "clean"),
    [
        (["0.1", "?", " -2e3 ", "-", "7", "N/A", "inf"], [0.1, nan, -2e3, nan, 7, nan, np.inf]),
        (
            ["2024-01-05T12:00:00Z", "2024-01-05 13:00+01:00", "?", "2024-01-05"],
            [NOON, NOON, None, NOON.replace(hour=0)],
        ),
        (["10:30", "", "00:00:01.5"], [dt.time(10, 30), None, dt.time(0, 0, 1, 500000)]),
        (["25/01/2024 12:00", "05/01/2024 12:00"], [NOON.replace(day=25), NOON]),
        (["True", "?", "false"], [1, nan, 0]),
    ],
    ids=["numbers", "dates", "times", "day first", "booleans"],
)
def test_text_with_one_reading_is_the_clean_column(container, cells, clean):
    make, expected = CONTAINERS[container], fit(frame(clean))
    for listed in ("from_dtype", None):
        data = fit(make(cells), categorical_features=listed)
        assert_array_equal(data.features, expected.features)
        assert data.schema.kinds == expected.schema.kinds and not data.schema.n_categories.any()
    schema = pickle.loads(pickle.dumps(data.schema)).without_names()
    assert_array_equal(predict(schema, frame(clean)), expected.features)
    assert_array_equal([predict(schema, make([cell]))[0] for cell in cells], expected.features)


@pytest.mark.parametrize(
    "form",
    [
        "%d %b %Y",
        "%B %d, %Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d%b%Y",
        "%m/%d/%Y %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y/%m/%d %H:%M:%S.%f+0000",
    ],
)
def test_dates_in_one_format(form):
    assert_array_equal(fit(frame(DAYS.strftime(form))).features, fit(frame(DAYS)).features)


@pytest.mark.parametrize("value", [1.5, NOON])
def test_placeholders_among_objects_and_at_predict(value):
    clean = fit(frame([value, None]))
    assert_array_equal(fit([[value], ["?"]]).features, clean.features)
    assert_array_equal(predict(clean.schema, frame([str(value), "-"])), clean.features)
    with pytest.raises(ValueError, match="'x' of X held .* such as 'ask'"):
        predict(clean.schema, frame([str(value), "ask"]))


FORMS = "{:.0f} kr|USD {:.0f}|({:,.0f})|${:,.2f}|{:.1f}%|{:,.0f}|{:.0f}kg|{:.0f} m²|{:.0f},50 €"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        *(([form.format(price) for price in PRICES], r"'.*\d.*'") for form in FORMS.split("|")),
        ([*PRICES.astype(str), "ask"], "'ask'"),
        ([f"{price:,.0f}".replace(",", ".") for price in PRICES], "thousands"),
        (["01/02/2024", "03/02/2024"] * 9, "'01/02/2024' may have the day or the month first"),
        ([*DAYS.astype(str), "2024-02-30"], "'2024-02-30'"),
        ([*DAYS.strftime("%d/%m/%Y"), "soon"], "'soon'"),
    ],
)
def test_other_text_is_refused_unless_it_was_asked_for(cells, cause):
    with pytest.raises(ValueError, match=f"Column 'x' .*{cause}.* Convert the column"):
        fit(frame(cells))
    assert fit(frame(pd.Categorical(cells))).schema.n_categories[0]
    assert fit(frame(cells), categorical_features=["x"]).schema.n_categories[0]


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "3", "4+"],
        ["2", "4", "more"],
        ["36 months", "60 months"],
        [*map(str, range(1, 23)), "X", "Y"],
        ["02134", *map(str, range(10001, 10040))],
        [str(2**60 + number) for number in range(40)],
        ["May", "June"],
        ["", "n/a"],
        ["10-19", "20-29"],
        *(
            [form.format(number) for number in range(40)]
            for form in ("A{}", "SKU {}", "#{}", "{}_1", "10.100.200.{}", "1.2.{}")
        ),
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        [f"{number} {chr(97 + number % 26) * 3}" for number in range(40)],
    ],
)
def test_codes_and_labels_stay_categories(labels):
    assert fit(frame(labels * 2)).schema.n_categories[0] == len(labels)


@pytest.mark.parametrize("n_labels", [24, 25, 26, 27])
def test_numbers_with_a_unit_are_learned_or_refused(n_labels):
    y = np.tile(np.arange(n_labels), 3)
    X = frame([f"{number} kg" for number in y])
    if n_labels <= 25:
        assert DecisionTreeRegressor().fit(X, y).score(X, y) == 1
    else:
        with pytest.raises(ValueError, match="'x'"):
            DecisionTreeRegressor().fit(X, y)


@pytest.mark.parametrize("first", [0, 10001])
def test_digits_are_codes_if_their_order_says_nothing(first):
    rng = np.random.default_rng(0)
    codes = rng.integers(50, size=500)
    X, noise = frame((first + codes).astype(str)), rng.normal(size=500)
    assert DecisionTreeRegressor().fit(X, codes + noise).is_categorical_ is None
    assert DecisionTreeRegressor().fit(X, rng.permutation(50)[codes] + noise).is_categorical_[0]


def test_identifiers_warn_unless_they_were_asked_for():
    cells = [f"user-{number}" for number in range(100)]
    with pytest.warns(UserWarning, match="Column 'x'.* identifiers"):
        fit(frame(cells))
    fit(frame(pd.Categorical(cells)))


@pytest.mark.parametrize("values", [[True, False], [1.5, 20], [NOON, NOON.replace(day=6)]])
def test_categories_of_text_take_the_values_that_they_spell(values):
    text = frame([*map(str, values), None])
    data = fit(text, categorical_features=["x"])
    assert_array_equal(predict(data.schema, frame([*values, None])), data.features)


def test_a_number_with_two_spellings_is_refused():
    schema = fit(frame(["01", "1"])).schema
    with pytest.raises(ValueError, match="held text at fit"):
        predict(schema, frame([1]))


def test_versions_stay_apart_and_a_unit_of_several_words_is_refused():
    versions, y = pd.DataFrame({"v": ["3.1", "3.10", "3.9"] * 9}), [0, 10, 5] * 9
    assert DecisionTreeRegressor().fit(versions, y).predict(versions).tolist() == y
    areas = pd.DataFrame({"area": [f"{100 + 7 * k} sq ft" for k in range(60)]})
    with pytest.raises(ValueError, match="area.*sq ft"):
        DecisionTreeRegressor().fit(areas, range(60))
