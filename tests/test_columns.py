"""Each column gets one type and spelling from all its cells, and decodes to the right values."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from mlp.data.columns import Category, Date, Duration, Number
from mlp.data.decoding import Decoder
from mlp.data.table import Table
from mlp.errors import MlpError


def decoded(columns, types=None, separator=None, missing=(), **stated):
    frame = pd.DataFrame(columns if isinstance(columns, dict) else {"v": columns})
    decoder = Decoder(types or dict.fromkeys(frame), list(missing), **stated)
    found = decoder.decode(Table(frame, separator=separator))
    found.require_right("or so")
    return found


def values(columns, *arguments, **options):
    return decoded(columns, *arguments, **options).frame.v.tolist()


def seconds(*texts):
    return [(datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds() for text in texts]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "17", " 2,000 "], [1234.5, 17, 2000]),
        (["1.234,5", "17", "2.000"], [1234.5, 17, 2000]),
        (["1\u202f234,5 €", "3 €"], [1234.5, 3]),
        (["1'234.5", "1,23,456.5"], [1234.5, 123456.5]),
        (["$1,200", "($30)", "-$4", "$−5"], [1200, -30, -4, -5]),
        (["$843.341", "$1.200.000"], [843_341, 1_200_000]),
        ([f"{n:02d}" for n in range(1, 90)], range(1, 90)),
        (["1.5", "2.50", "3.10", "5"], [1.5, 2.5, 3.1, 5]),
        (["12.5%", "7 %"], [0.125, 0.07]),
        (["2,5", "1,250", "1e3", "NA", ""], [2.5, 1.25, 1000, np.nan, np.nan]),
        (["72 kg", "80.5kg", "3 KG", "n/a"], [72, 80.5, 3, np.nan]),
        (["1 year", "12 years"], [1, 12]),
        (["3,5 m²", "40 m²"], [3.5, 40]),
        (["TRUE", "false", "?"], [1, 0, np.nan]),
        ([1.234, "2,5", None, 7], [1.234, 2.5, np.nan, 7]),
        ([f"{n * n:05d}" for n in range(60)], [n * n for n in range(60)]),
        (["45:43", "1:02:03", "0:07.5"], [2743, 3723, 7.5]),
        (["26:15:00", "1 day, 2:00:00", "0 days 00:01:00"], [94_500, 93_600, 60]),
        (["1h 30m", "45m", "PT2H"], [5400, 2700, 7200]),
        ([timedelta(hours=30), timedelta(seconds=1)], [108_000, 1]),
    ],
)
def test_numbers_and_durations(cells, numbers):
    found = decoded(cells)
    assert found.types["v"].kind == "number"
    np.testing.assert_array_equal(found.frame.v, numbers)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%y", "%d%b%Y", "%d-%b-%y", "%B %d, %Y"),
        *("%A, %d %B %Y", "%Y/%m/%d %H:%M", "%d%b%Y:%H:%M:%S", "%m/%d/%Y %I:%M %p"),
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S+09:00"),
    ],
)
def test_dates(form):
    moments = pd.date_range("1965-03-04", periods=40, freq="12013h" if "%M" in form else "501D")
    found = decoded(moments.strftime(form).str.upper())
    assert found.types["v"].kind == "date"
    assert found.frame.v.tolist() == seconds(*moments.astype(str))


def test_dates_that_a_format_stores_as_such():
    expected = seconds("2023-04-15", "9999-12-31", "1601-01-01", "2023-04-16")
    days = [date(2023, 4, 15), date(9999, 12, 31), date(1601, 1, 1), date(2023, 4, 16)]
    assert values(days) == values(np.array(days, "datetime64[ms]")) == expected
    assert values([20230415, 99991231, 20230416, 20230417])[:2] == expected[:2]
    assert np.isnan(values(days, missing=["9999-12-31"])[1])
    assert values([45031.5], {"v": Date()}) == seconds("2023-04-15 12:00")


def test_the_local_hour_survives_and_utc_is_not_taken_for_it():
    local = ["2023-01-09 22:00:00+01:00", "2023-07-09 22:00:00+02:00"]
    assert values(local) == seconds("2023-01-09 22:00", "2023-07-09 22:00")
    zoned = pd.to_datetime(local, utc=True).tz_convert("Europe/Berlin")
    assert values(zoned) == values(local)
    assert values(["2023-01-09T21:00Z"], decoded(local[:1]).types) == values(local[:1])
    assert values(local[:1], decoded(["2023-01-01T00:00Z"]).types) == seconds("2023-01-09 21:00")
    with pytest.raises(MlpError, match="zone"):
        values(["2023-01-09T21:00Z"], decoded(local).types)
    with pytest.raises(MlpError, match="zone"):
        values(zoned.tz_convert("UTC"), decoded([*local, "2023-01-09 22:00-05:00"]).types)


@pytest.mark.parametrize(
    ("trained", "new"), [("14:30", "2023-01-01 14:30"), ("2023-01-01", "14:30"), ("45", "45%")]
)
def test_a_cell_on_another_scale_than_trainings_is_refused(trained, new):
    with pytest.raises(MlpError, match=new):
        values([new], decoded([trained]).types)


@pytest.mark.parametrize(
    "cells",
    [
        ["07030", "30301", "02139"],
        ["1", "01", "001"],
        ["3.1", "3.10", "3.9"],
        ["1.2.10", "1.3.11", "2.10.12"],
        ["1234567890123456781", "1234567890123456782"],
        [1234567890123456781, 1234567890123456782],
        ["AA", "Aa", "aa", "AaBb", "AABB"],
        ["AAA", "Aaa", "BBB", "Bbb"],
        ["0", "1", "2", "3+"],
        ["1", "1A", "2", "2A"],
        ["2 GB", "2 TB"],
        [f"{size}{cup}" for size in range(30, 42, 2) for cup in "ABC"],
        ["Jan 03", "Feb 05"],
        ["None", "Unknown"],
        ["NA", "EU", ""],
    ],
)
def test_distinct_codes_stay_distinct(cells):
    column = decoded(cells * 5).frame.v.array
    assert sorted(Category.learn(column).values) == sorted(map(str, cells))


def test_a_blank_before_a_code_does_not_make_it_a_number():
    assert values([" 07030", " 30301"]) == ["07030", "30301"]


def test_spellings_of_a_word_merge():
    cells = [
        "Yes",
        "Yes",
        " yes.",
        "YES",
        "No",
        "No",
        "no",
        "New  York",
        "New York",
        "new york",
        "?",
    ]
    column = decoded(cells).frame.v.array
    assert Category.learn(column).values == ["", "New York", "No", "Yes"]


def test_new_cells_find_trainings_codes():
    codes = {"v": Category(["07030", "3.1", "3.10", "AA", "Oslo"])}
    assert values(["7030", "3.10", "OSLO ", "aa"], codes) == ["07030", "3.10", "Oslo", "aa"]
    assert values([7030.0, np.nan], codes) == ["07030", ""]
    for lossy in (3.1, 1234567890123456781.0):
        with pytest.raises(MlpError, match="give the codes as text"):
            values([lossy], codes)


@pytest.mark.parametrize(("last", "first"), [("2,5", 1.25), ("1,250.5", 1250)])
def test_the_last_cell_can_settle_the_first(last, first):
    assert values(["1,250"] * 5000 + [last])[0] == first


def test_a_column_without_proof_follows_its_file():
    assert values({"a": ["0,5", "1"], "v": ["1.234", "17"]}) == [1234, 17]
    assert values({"a": ["25/12/2022"], "v": ["01/02/2022"]}) == seconds("2022-02-01")
    assert values(["1.234", "17"], separator=",") == [1.234, 17]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1,250", "17"], {}, r"'1,250'.*data\.decimal"),
        (["116"] * 300 + ["1.498"], {"separator": ";"}, r"'1\.498'.*data\.decimal"),
        (["1.5", "2,5", "1,250"], {}, "beside both"),
        (["1.125", "2.5"], {"decimal": ","}, "'2.5', which has a decimal point"),
        (["01/02/2020", "03/04/2020"], {}, "--day-first"),
        (["25/12/2020", "12/25/2020", "01/02/2020"], {}, "beside both"),
        ([*map(str, range(30)), "12..5"], {}, "row 31 .*'12..5'"),
        (
            [f"{n} kg" for n in range(30)] + ["70 lb"] * 9,
            {},
            "'70 lb', which is not a number in kg",
        ),
        ([f"{n}" for n in range(30)] + ["1.2k"], {}, "'1.2k'"),
        (pd.date_range("2022-01-01", periods=500).strftime("%y-%m-%d"), {}, "start with its year"),
        (["20230415", "20230416", "20230501", "0"], {}, "row 4 .*'0'"),
        (["2021-02-28", "2021-02-27", "2021-02-30"], {}, "row 3 .*'2021-02-30'"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(cells, options, message):
    with pytest.raises(MlpError, match=message):
        decoded(cells, **options)


def test_a_new_files_proof_wins_and_otherwise_trainings_spelling_holds():
    commas = decoded(["2,5", "1,250"], separator=";").types
    assert values(["1,250"], commas) == [1.25]
    assert values(["1.125"], commas, separator=";") == [1125]
    assert values(["1.125"], commas, separator=",") == [1.125]
    proven = decoded(["1,250", "2.5"], commas)
    assert proven.frame.v.tolist() == [1250, 2.5]
    assert "decimal point, where training had a decimal comma" in proven.findings[0].message
    with pytest.raises(MlpError, match="--decimal"):
        values(["1,250"], decoded(["2.5"], separator=",").types, separator=";")

    iso, american = decoded(["2022-01-01"]).types, decoded(["12/25/2022"]).types
    assert values(["10.04.2022", "25.12.2022"], iso)[:1] == seconds("2022-04-10")
    assert values(["10.04.2022"], iso, day_first=True) == seconds("2022-04-10")
    assert values(["10/04/2022"], american) == seconds("2022-10-04")
    for stored in (iso, american):
        with pytest.raises(MlpError, match="--day-first"):
            values(["10.04.2022"], stored)


def test_a_unit_must_stay_the_same():
    assert values(["80", "3kg"], {"v": Number(unit="kg")}) == [80, 3]
    for stored, cell in ((Number(unit="kg"), "3 lb"), (Number(), "3 kg"), (Duration(), "90")):
        with pytest.raises(MlpError, match=cell):
            values([cell], {"v": stored})


def test_proof_in_a_late_chunk_holds_for_an_early_one():
    def chunks():
        return [Table(pd.DataFrame({"v": [cell]})) for cell in ("1,250", "2,5")]

    decoder = Decoder({"v": Number(".")}, [])
    decoder.survey(chunks())
    assert [decoder.decode(chunk).frame.v.item() for chunk in chunks()] == [1.25, 2.5]
