"""What a table's columns become, and what is caught."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlp.errors import MlpError
from mlp.search.scaling import make_fold
from tests.helpers import checked, kinds, loans

RNG = np.random.default_rng(77)
NOISE = RNG.normal(size=300)


def stopping(dataset):
    return [(finding.kind, finding.columns) for finding in dataset.findings if finding.stops]


def inputs(frame, normalize="minmax", **keys):
    dataset = checked(frame, **keys)
    return make_fold(dataset.schema, dataset.development, 0, normalize)[1]


def test_a_clean_table_raises_no_alarm():
    dataset = checked(loans(), target=" STATUS")
    assert (kinds(dataset), dataset.dropped) == ({"missing_values"}, {})
    assert dataset.describe()["rows"] == {"train": 180, "validation": 60, "test": 60}


@pytest.mark.parametrize(
    "classes",
    [
        ["NA", "None"],
        ["no", "yes"],
        ["1", "2"],
        ["+", "-"],
        ["01", "02"],
        ["FALSE", "TRUE"],
        ["1+", "1-"],
    ],
)
def test_classes_keep_their_spelling(classes, tmp_path):
    loans().assign(status=classes * 150).to_csv(tmp_path / "t.csv", index=False)
    assert checked(tmp_path / "t.csv").schema.target.classes == classes


def test_spellings_of_one_class_merge_but_an_alphabet_keeps_its_case():
    dataset = checked(loans().assign(status=["Yes", "Yes", "yes", "yes ", "Yes", "no"] * 50))
    assert (dataset.schema.target.classes, "merged_classes" in kinds(dataset)) == (
        ["no", "Yes"],
        True,
    )
    assert checked(loans().assign(status=list("abcABC") * 50)).schema.target.size == 6


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.arange(300) % 6 + 3, "classification"),
        (np.arange(300) % 26, "classification"),
        (RNG.poisson(40, 300), "regression"),
        (NOISE, "regression"),
    ],
)
def test_the_task_is_inferred(values, task):
    assert checked(loans().assign(status=values)).describe()["task"] == task


@pytest.mark.parametrize("row", [0, 41, 299])
def test_a_typo_is_reported_with_its_row(row):
    frame = loans().astype({"income": str})
    frame.loc[row, "income"] = "12..5"
    with pytest.raises(MlpError, match=rf"'income', row {row + 1} .*'12\.\.5'"):
        checked(frame)
    assert "income" in checked(frame, missing=["12..5"]).describe()["features"]


def test_rare_classes_and_missing_targets():
    frame = loans()
    frame.loc[7, "status"], frame.loc[[1, 2], "status"] = "lost", None
    dataset = checked(frame)
    assert {"rare_class", "missing_target"} <= kinds(dataset)
    parts = dataset.split_table().set_index("row").part
    assert (parts[7], len(parts), 1 in parts) == ("train", 298, False)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (loans()[:2], "only 2 row"),
        (loans().assign(status="paid"), "only one value"),
        (loans()[["status"]], "No column"),
    ],
)
def test_hopeless_tables_are_refused_by_cause(frame, message):
    with pytest.raises(MlpError, match=message):
        checked(frame)


def test_ids_and_text_are_dropped_but_a_sorted_measurement_is_not():
    frame = loans().sort_values("status", ignore_index=True)
    frame = frame.assign(
        n=frame.index + 1,
        CustomerID=RNG.permutation(300) * 977,
        ref=[f"A{n}" for n in range(300)],
        remark=[f"called on day {n // 2}" for n in range(300)],
        same=7,
        blank=np.nan,
        depth=np.sort(NOISE) + RNG.normal(0, 0.5, 300),
        hr=np.arange(300) % 24,
        year=1700 + RNG.permutation(300),
    )
    assert set(checked(frame).dropped) == {"n", "CustomerID", "ref", "remark", "same", "blank"}
    assert "level" not in checked(loans().assign(level=np.sort(RNG.integers(0, 9999, 300)))).dropped


def test_leaks_stop_the_run_until_they_are_settled():
    frame = loans()
    for column in (
        frame.status.str.upper(),
        (frame.status == "late") * 1,
        np.where(frame.status == "late", NOISE, np.nan),
    ):
        assert stopping(checked(frame.assign(outcome=column))) == [("leak", ["outcome"])]
    frame = frame.assign(status=frame.income - frame.years)
    assert stopping(checked(frame)) == [("leak", ["income", "years"])]
    assert not stopping(checked(frame, drop="years")) + stopping(
        checked(frame, keep=["income", "years"])
    )
    assert stopping(checked(frame.assign(status=NOISE, copy=np.exp(NOISE).round(3)))) == [
        ("leak", ["copy"])
    ]


def test_a_strong_honest_predictor_is_no_leak():
    frame = loans()
    flipped = (frame.status == "late") ^ (np.arange(300) % 30 == 0)
    assert not stopping(checked(frame.assign(test=flipped)))
    assert not stopping(checked(frame.assign(status=frame.income + NOISE)))


def test_a_repeating_id_must_be_settled():
    frame = loans().assign(patient_id=np.arange(300) // 10)
    assert stopping(checked(frame)) == [("group", ["patient_id"])]
    assert not stopping(checked(frame, split={"group": "patient_id"}))
    assert not stopping(checked(frame.rename(columns={"patient_id": "patient_age"})))
    assert not stopping(checked(frame.rename(columns={"patient_id": "branch_id"})))


def test_groups_of_any_type_and_the_ids_inside_them():
    frame = loans().assign(visit_id=np.arange(300) // 2, PATNO=pd.Categorical(np.arange(300) // 10))
    assert stopping(checked(frame)) == [("group", ["PATNO"])]
    frame = frame.rename(columns={"visit_id": "user_id"})
    assert stopping(checked(frame, split={"group": "user_id"})) == [("group", ["PATNO"])]
    assert not stopping(checked(frame, split={"group": "PATNO"}))
    assert not stopping(
        checked(loans().assign(key=np.arange(300) % 12, subject=list("abcde") * 60))
    )


def test_formulas_and_copies_are_found_despite_gaps_and_zeros():
    frame = loans().assign(status=lambda f: f.income * f.years)
    assert stopping(checked(frame)) == [("leak", ["income", "years"])]
    gappy = frame.assign(
        status=frame.income + frame.years, years=frame.years.mask(frame.index % 5 == 0)
    )
    assert stopping(checked(gappy)) == [("leak", ["income", "years"])]
    frame = pd.DataFrame({"id": range(300), "status": list("abc") * 100})
    assert stopping(checked(frame.assign(copy=frame.status.mask(frame.id % 7 == 0)))) == [
        ("leak", ["copy"])
    ]


def test_numbers_in_any_dress_give_the_same_inputs():
    frame = loans().assign(income=lambda f: f.income.round() * 100, sure=NOISE > 0)
    dressed = frame.assign(income=frame.income.map("${:,.0f}".format), sure=frame.sure * 1)
    assert inputs(dressed).shape == inputs(frame).shape
    with pytest.raises(MlpError, match="'<40'"):
        checked(
            loans().assign(income=lambda f: f.income.round().astype(str).mask(f.income < 40, "<40"))
        )


@pytest.mark.parametrize("form", ["%m/%d/%y", "%b-%y"])
def test_short_years_keep_their_order(form):
    frame = loans().assign(day=pd.date_range("1960-01-20", periods=300, freq="62D").strftime(form))
    assert checked(frame, split={"time": "day"}).test.row.tolist() == list(range(240, 300))


def test_recurring_rows_are_marked():
    dataset = checked(pd.concat([loans(), loans()[:100]]))
    twin_trains = np.isin(dataset.test.row % 300, dataset.development.row % 300)
    assert twin_trains.any()
    np.testing.assert_array_equal(dataset.test.recurs, twin_trains)


@pytest.mark.parametrize("normalize", ["minmax", "standard", "quantile"])
def test_extreme_columns_lose_nothing(normalize):
    seconds = RNG.permutation(300)
    frame = pd.DataFrame(
        {
            "tiny": NOISE * 1e-12,
            "huge": NOISE * 1e12,
            "stamp": 1.7e9 + seconds,
            "status": loans().status,
        }
    )
    frame["endless"] = np.where(seconds % 9 == 0, np.inf, NOISE)
    x = inputs(frame, normalize).training.x
    assert np.isfinite(x).all()
    assert [len(np.unique(column)) for column in x.T[:3]] == [180] * 3
    assert x[:, :3].std(0).min() > 0.2


def test_scaling_is_fitted_on_training_rows_alone():
    frame = loans().assign(part=["train", "train", "validation", "test"] * 75)
    frame.loc[frame.part == "validation", "income"] += 1000
    fold = inputs(frame, split={"column": "part"})
    assert (fold.training.x[:, 0].min(), fold.training.x[:, 0].max()) == (-1, 1)
    assert fold.validation.x[:, 0].min() > 10


def test_a_long_tail_is_pulled_in_unless_the_target_follows_it():
    frame = pd.DataFrame({"size": np.exp(2 * NOISE), "other": RNG.normal(size=300)})
    logarithmic = inputs(frame.assign(status=NOISE + frame.other)).training.x[:, 0]
    linear = inputs(frame.assign(status=frame["size"] + 5 * RNG.normal(size=300))).training.x[:, 0]
    assert np.quantile(logarithmic, 0.9) > -0.5 > np.quantile(linear, 0.9)


def test_dates_in_any_format_give_the_same_inputs():
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 800, 300), "D"))
    first, *others = (
        inputs(loans().assign(day=days.dt.strftime(f)))
        for f in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y")
    )
    assert first.shape.inputs == inputs(loans()).shape.inputs + 5
    assert {fold.shape.digest for fold in others} == {first.shape.digest}
    assert (
        inputs(loans().assign(date=(days - pd.Timestamp("1899-12-30")).dt.days)).shape
        == first.shape
    )
    with pytest.raises(MlpError, match=r"data\.day_first"):
        checked(loans().assign(day=["01/02/2020", "03/04/2020"] * 150))


@given(
    rows=st.integers(60, 300),
    size=st.integers(1, 6),
    folds=st.sampled_from([None, 2, 5]),
    grouped=st.booleans(),
    seed=st.integers(0, 99),
)
def test_no_split_shares_a_row_or_a_group(rows, size, folds, grouped, seed):
    frame = loans(rows, seed).assign(batch=np.random.default_rng(seed).permutation(rows) // size)
    split = {"folds": folds, "seed": seed, "group": "batch" if grouped else None}
    table = checked(frame, split=split).split_table()
    assert table.row.tolist() == list(range(rows))
    place = table.part.astype(str) + (table.fold.astype(str).fillna("") if folds else "")
    assert place.nunique() == (folds + 1 if folds else 3)
    assert abs((table.part == "test").sum() - 0.2 * rows) <= size
    assert not grouped or place.groupby(frame.batch.to_numpy()).nunique().max() == 1


def test_a_single_test_group_is_resampled_by_row_and_says_so():
    dataset = checked(loans().assign(site=np.arange(300) % 5), split={"group": "site"})
    assert "few_groups" in kinds(dataset)
    assert len(np.unique(dataset.test.unit)) == 60


def test_two_percent_positives_reach_every_part():
    frame = loans(1000).assign(status=np.arange(1000) % 50 == 0)
    dataset = checked(frame)
    table = dataset.split_table()
    assert table.part[frame.status.to_numpy()].value_counts().to_dict() == {
        "train": 12,
        "validation": 4,
        "test": 4,
    }
    assert "imbalance" in kinds(dataset)


def test_a_split_by_time_tests_on_the_latest_rows():
    frame = loans().assign(day=RNG.integers(0, 90, 300))
    dataset = checked(frame, split={"time": "day"})
    days = frame.day.groupby(dataset.split_table().part.to_numpy())
    assert (
        days.max()["train"]
        < days.min()["validation"]
        <= days.max()["validation"]
        < days.min()["test"]
    )
    assert 1 < len(np.unique(dataset.test.unit)) < len(dataset.test) / 3
