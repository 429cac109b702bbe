"""What a table's columns become, and what is caught."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlp
from mlp.config.loading import parse_study
from mlp.errors import MlpError
from mlp.stages import normalize as stage
from tests.helpers import checked, kinds, loans

RNG = np.random.default_rng(77)
NOISE = RNG.normal(size=300)


def stopping(dataset):
    return [(finding.kind, finding.columns) for finding in dataset.findings if finding.stops]


def inputs(frame, normalize="minmax", **keys):
    dataset = checked(frame, **keys)
    study = parse_study({"data": {"source": "x", "normalize": normalize}})
    return stage.normalize(study, dataset.schema, dataset.development).fold(0)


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


@pytest.mark.parametrize("split", [{}, {"folds": 5}, {"group": "site"}])
def test_copies_of_a_row_stay_in_one_part_and_fold(split):
    frame = pd.concat([loans(), loans()[:100], loans()[:20]], ignore_index=True)
    frame.loc[300:, "city"] = frame.city.str.upper()
    frame["order_ref"] = RNG.integers(10**7, 10**8, len(frame))
    frame = frame.assign(site=frame.index // 2) if "group" in split else frame
    original = np.r_[:300, :100, :20]
    dataset = checked(frame.assign(id=frame.index), split=split)
    table = dataset.split_table().astype(str).fillna("")
    assert table.iloc[:, 1:].groupby(original).nunique().max(axis=None) == 1
    assert "copies" in kinds(dataset)
    assert len(np.unique(dataset.test.unit)) < len(dataset.test)


def test_rows_that_are_equal_by_nature_split_like_any_others():
    status = loans(2000).status
    expected = checked(loans(2000)).split_table()
    few = pd.DataFrame(
        {name: RNG.choice(list("abcd"), 2000, p=[0.7, 0.2, 0.07, 0.03]) for name in "uvw"}
    )
    kind = RNG.integers(0, 60, 2000)
    redundant = pd.DataFrame({f"x{step}": kind * step % 61 for step in range(1, 7)})
    zeros = pd.DataFrame(RNG.normal(size=(2000, 30)) * (status == "paid").to_numpy()[:, None])
    for frame in (few, redundant, zeros):
        assert checked(frame.assign(status=status)).split_table().equals(expected)


def test_a_stated_split_wins_and_the_test_error_rests_on_new_rows():
    seen, new = np.split(RNG.normal(size=(260, 10)), [100])
    labels = RNG.integers(0, 2, 260)
    frame = pd.DataFrame(np.vstack([seen, seen, seen, new])).assign(
        part=["train"] * 100 + ["validation"] * 100 + ["test"] * 260
    )
    y = np.r_[labels[:100], labels[:100], labels]
    result = mlp.sweep(frame, y, column="part", hidden=64, momentum=0.9, seeds=1, cores=1)
    wrong = result.model.predict(frame) != y
    assert result.data["rows"] == {"train": 100, "validation": 100, "test": 260}
    assert wrong[200:300].mean() < 0.2 < 0.35 < wrong[300:].mean() == result.test_error


@pytest.mark.parametrize(
    ("rows", "width", "positives"), [(8000, 400, 30), (60_000, 3, 20), (500, 3, 5)]
)
def test_an_exact_copy_of_a_rare_target_is_a_leak(rows, width, positives):
    rare = np.arange(rows) % (rows // positives) == 0
    frame = pd.DataFrame(RNG.normal(size=(rows, width))).assign(status=rare, flag=rare * 1)
    frame["alarm"] = rare | (np.arange(rows) % (rows // positives) == 1)
    assert stopping(checked(frame)) == [("leak", ["flag"])]


def test_a_shuffled_index_of_a_file_sorted_by_class_is_not_learnt_from():
    status = np.where(np.arange(600) + RNG.normal(0, 30, 600) < 300, "u", "v")
    frame = loans(600).assign(status=status).sample(300, random_state=0)
    for name in ("Unnamed: 0", "index"):
        assert name in checked(frame.assign(**{name: frame.index})).dropped
    assert stopping(checked(frame.assign(lfd=frame.index))) == [("counter", ["lfd"])]
    stepped = frame.assign(ref=1000 + 10 * frame.index, status=frame.index < 300)
    assert stopping(checked(stepped))[0][1] == ["ref"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("reynolds_number", RNG.integers(1000, 900_000, 300)),
        ("paid_to_date", RNG.integers(20_000, 60_000, 300)),
        ("pressure", np.arange(300) + 900),
        ("pressure", np.arange(300) + 1),
        ("N", np.arange(300) + 10),
        ("load", RNG.permutation(300) * 5),
    ],
)
def test_a_name_alone_does_not_drop_or_retype_a_measurement(name, values):
    dataset = checked(loans().assign(**{name: values}, status=values / values.std() + NOISE / 3))
    assert dataset.describe()["kinds"][name] == "number"
    assert not stopping(dataset)


def test_spellings_merge_unless_the_target_tells_them_apart():
    frame = loans().assign(city=["Polish", "polish", "Oslo", "oslo."] * 75)
    dataset = checked(frame.assign(status=NOISE + 3 * (frame.city == "polish")))
    assert len(dataset.schema.types["city"].values) == 3
    (merged,) = [f.message for f in dataset.findings if f.kind == "merged_values"]
    assert "'oslo.'" in merged
    assert "olish" not in merged


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["None", "1", "2"], ["1", "2", "None"]),
        (["NA", "1", "2"], ["1", "2"]),
        (["NULL", "bad", "good"], ["bad", "good"]),
        (["3.1", "3.10", "3.9"], ["3.1", "3.10", "3.9"]),
        (["1 star", "2 stars", "3 stars"], ["1 star", "2 stars", "3 stars"]),
    ],
)
@pytest.mark.parametrize("task", [None, "classification"])
def test_which_cells_of_a_target_are_classes(cells, classes, task):
    assert checked(loans().assign(status=cells * 100), task=task).schema.target.classes == classes


def test_a_target_with_a_unit_or_a_duration_is_a_value():
    sizes = RNG.integers(100, 3000, 300)
    for cells in ([f"{n} kg" for n in sizes], [f"{n // 60}:{n % 60:02}" for n in sizes]):
        part = checked(loans().assign(status=cells)).development
        assert part.y[:, 0].tolist() == sizes[part.row].tolist()


@pytest.mark.parametrize(
    "form",
    [
        "bare",
        "alone",
        "labelled",
        "first",
        "subtotals",
        "bare subtotals",
        "above",
        "footer",
        "mixed",
    ],
)
def test_rows_of_totals_are_left_out(form):
    frame = loans().assign(status=np.abs(NOISE).round(2)).sort_values("city")

    def total(rows, label, how="sum"):
        return rows.drop(columns="city").agg([how]).assign(city=label)

    blocks = [rows for _, rows in frame.groupby("city")]
    pieces = {
        "bare": [frame, total(frame, None)],
        "alone": [frame, total(frame, None)[["status"]]],
        "labelled": [frame, total(frame, "Total"), total(frame, "Average", "mean")],
        "first": [total(frame, "All"), frame],
        "subtotals": [
            *(p for b in blocks for p in (b, total(b, "City total"))),
            total(frame, "Grand total"),
        ],
        "above": [
            p for b in (frame[:1], frame[1:90], frame[90:]) for p in (total(b, "Total N"), b)
        ],
        "footer": [
            frame,
            *(total(frame, how.title(), how) for how in ("sum", "mean", "min", "std")),
        ],
        "mixed": [frame, total(frame, "Gesamt", "mean").assign(status=frame.status.sum())],
        "bare subtotals": [p for b in blocks for p in (b, total(b, None))],
    }[form]
    dataset = checked(pd.concat(pieces)[frame.columns])
    assert "total" in kinds(dataset)
    assert sorted([*dataset.development.y[:, 0], *dataset.test.y[:, 0]]) == sorted(frame.status)


@given(seed=st.integers(0, 999), mean=st.sampled_from([0.1, 0.5, 3]))
def test_no_ordinary_row_is_taken_for_a_total(seed, mean):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.poisson(mean, (200, 2)), columns=["a", "b"])
    frame = frame.assign(
        city=rng.choice(["Total", "Average", "Shell"], 200), status=["x", "y"] * 100
    )
    assert "total" not in kinds(
        checked(frame[frame.index <= frame.index[frame.city == "Shell"][-1]])
    )
    rare = loans(60, seed).assign(city=["Total", *["Good"] * 57, "Average", "Poor"])
    assert "total" not in kinds(checked(rare))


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
        inputs(loans().assign(day=(days - pd.Timestamp("1899-12-30")).dt.days), dates="day").shape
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


def test_a_split_by_time_orders_local_clocks_by_the_instant():
    instants = pd.date_range("2024-01-01", periods=300, freq="10min", tz="UTC")
    zones = ["Asia/Tokyo", "America/Lima"] * 150
    seen = [str(instant.tz_convert(zone)) for instant, zone in zip(instants, zones, strict=True)]
    dataset = checked(loans().assign(seen=seen), split={"time": "seen"})
    assert dataset.test.row.tolist() == list(range(240, 300))


def test_the_date_for_never_does_not_squash_the_others():
    days = pd.date_range("2020-01-01", periods=300).strftime("%Y-%m-%d").tolist()
    frame = pd.DataFrame({"ends": ["9999-12-31"] * 30 + days[30:], "status": loans().status})
    assert inputs(frame).training.x[:, 0].std() > 0.4


def test_a_test_file_goes_through_the_same_reading(tmp_path):
    frame = loans().assign(day=pd.date_range("2020-01-01", periods=300))
    frame[:200].to_csv(tmp_path / "a.csv", index=False, header=False)
    later = frame[200:].assign(status=frame.status + ".", city=frame.city.str.upper())
    text = later.to_csv(index=False, header=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    (tmp_path / "b.csv").write_text("|1x3 Cross validator\n" + text)
    dataset = checked([tmp_path / "a.csv", tmp_path / "b.csv"], target=5)
    whole = checked(frame).test.frame.set_axis(dataset.test.frame.columns, axis=1)
    pd.testing.assert_frame_equal(
        dataset.test.frame, whole, check_categorical=False, check_dtype=False
    )
    assert dataset.test.y.tolist() == (frame.status[200:] == "paid").tolist()
    assert {"merged_classes", "spelling"} <= kinds(dataset)
