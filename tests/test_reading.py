"""A file as people save it gives the clean file's result, or a message that says why not."""

import csv
import gzip

import arff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlp import limits
from mlp.data import cells
from mlp.data.delimited import Reading
from mlp.data.numerals import plain
from mlp.data.readers import read_chunks, read_table
from mlp.errors import MlpError
from tests.helpers import checked, kinds, loans


def text_form(name="t.csv", above="", encoding="utf-8", change=lambda text: text, **options):
    def write(frame, folder):
        content = (above + change(frame.to_csv(index=False, **options))).encode(encoding)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return folder / name

    return write


def as_workbook(frame, folder):
    with pd.ExcelWriter(folder / "t.xlsx") as book:
        pd.DataFrame({"About": ["Exported"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["B1"] = "A title"
    return folder / "t.xlsx"


def as_parquet(frame, folder):
    frame.to_parquet(folder / "t.parquet")
    return folder / "t.parquet"


def as_arff(frame, folder):
    types = [
        (n, "REAL" if c.dtype.kind in "if" else sorted(set(c.dropna()))) for n, c in frame.items()
    ]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    (folder / "t.arff").write_text(
        arff.dumps({"relation": "t", "attributes": types, "data": rows}), "utf-8"
    )
    return folder / "t.arff"


FORMS = {
    "plain": text_form(),
    "tabs": text_form("t.tsv", sep="\t"),
    "bars": text_form(sep="|", na_rep="NA"),
    "decimal commas": text_form(sep=";", decimal=",", lineterminator="\r\n"),
    "quoted decimal commas": text_form(decimal=","),
    "all quoted": text_form(quoting=csv.QUOTE_ALL, encoding="utf-8-sig"),
    "runs of spaces": text_form(sep=" ", na_rep="?", change=lambda t: t.replace("\n", "  \n  ")),
    "utf-16": text_form(sep="\t", encoding="utf-16"),
    "cp1252": text_form(encoding="cp1252"),
    "gzipped": text_form("t.csv.gz"),
    "title": text_form(above="Loans, as of May\n\n"),
    "padded title": text_form(above="Loans;;\n;;\n", sep=";"),
    "empty rows": text_form(change=lambda t: t.replace("\n", "\n\n,\n", 2)),
    "no header": text_form(header=False),
    "workbook": as_workbook,
    "parquet": as_parquet,
    "arff": as_arff,
}


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(12, 40))
    makers = {
        "size": lambda: rng.normal(0, 10.0 ** rng.integers(-1, 5), rows).round(
            rng.choice([1, 2, 6])
        ),
        "count": lambda: rng.integers(-5, 5000, rows),
        "gappy value": lambda: np.where(
            np.arange(rows) % 4 == 2, np.nan, rng.random(rows).round(4)
        ),
        "town": lambda: rng.permutation(
            np.resize(["Genève", "New York", "a, b", "O'Hare", 'x "y"'], rows)
        ),
    }
    chosen = draw(st.lists(st.sampled_from(list(makers)), min_size=1, max_size=5))
    frame = pd.DataFrame(
        {f"{name} {'abcde'[at]}": makers[name]() for at, name in enumerate(chosen)}
    )
    return frame.assign(
        amount=rng.random(rows).round(2), answer=np.resize(["None", "no", "+"], rows)
    )


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@given(frame=tables())
def test_any_table_in_any_form_reads_back_the_same(form, frame, tmp_path_factory):
    table = read_table(FORMS[form](frame, tmp_path_factory.mktemp("form")), Reading())
    assert table.named == (form != "no header")
    assert not table.named or list(table.frame.columns) == list(frame.columns)
    for (_, read), (_, written) in zip(table.frame.items(), frame.items(), strict=True):
        if written.dtype.kind in "if":
            np.testing.assert_array_equal(cells.require_numbers(read), written)
        else:
            assert read.tolist() == written.tolist()


@pytest.mark.parametrize(
    ("cell", "mark", "number"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5 €", ",", 1234.5),
        ("$1,200", ".", 1200),
        ("(30)", ".", -30),
        ("−2", ".", -2),
        ("12.5%", ".", 0.125),
        ("12..5", ".", None),
        ("1,23,4", ".", None),
        ("2024-01-02", ".", None),
    ],
)
def test_dressed_numbers(cell, mark, number):
    assert (plain(cell, mark) and float(plain(cell, mark))) == number


def test_rs_row_names_and_a_total_row_are_left_out(tmp_path):
    loans().to_csv(tmp_path / "r.csv")
    assert checked(tmp_path / "r.csv").dropped.keys() == {"column_1"}
    loans().to_csv(tmp_path / "r.txt", sep=" ", index_label=False, na_rep="NA")
    assert checked(tmp_path / "r.txt").dropped.keys() == {"column_1"}
    (tmp_path / "t.csv").write_text(loans().to_csv(index=False) + "Total,9,9,,x\n")
    assert sum(checked(tmp_path / "t.csv").describe()["rows"].values()) == 300


def test_aligned_columns_with_a_tab_before_a_quoted_name(tmp_path):
    lines = [f'{10 + n}.0   {n % 3}   {3500 + n}.    {n % 2}\t"car {n}"\n' for n in range(9)]
    (tmp_path / "t.data").write_text("".join(lines))
    assert read_table(tmp_path / "t.data", Reading()).frame.iloc[1].tolist() == [
        11,
        1,
        3501,
        1,
        "car 1",
    ]


def test_a_test_file_with_a_comment_and_full_stops(tmp_path):
    frame = loans()
    frame[:200].to_csv(tmp_path / "a.data", index=False, header=False)
    later = frame[200:].assign(status=frame.status + ".").to_csv(index=False, header=False)
    (tmp_path / "a.test").write_text("|1x3 Cross validator\n" + later)
    dataset = checked([tmp_path / "a.data", tmp_path / "a.test"], target=5)
    assert dataset.test.y.tolist() == (frame.status[200:] == "paid").tolist()
    assert "merged_classes" in kinds(dataset)


@pytest.mark.parametrize("odd", ["−2", "é", "日本語", "a\0"])
def test_one_odd_character_does_not_change_the_encoding(tmp_path, odd):
    (tmp_path / "t.csv").write_text(loans().to_csv(index=False) + f"1,2,3,{odd},paid\n", "utf-8")
    assert (
        odd.rstrip("\0") in cells.distinct(read_table(tmp_path / "t.csv", Reading()).frame.city)[1]
    )


def test_points_mark_thousands_where_commas_mark_decimals(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n"0,5",1.234\n"12,25",17\n"3,5",2.000\n')
    assert read_table(tmp_path / "t.csv", Reading()).frame.b.tolist() == ["1234", "17", "2000"]


@pytest.mark.parametrize(
    ("first", "expected", "named"),
    [
        ("2018,2019,2020", (), True),
        ("7,3,2021", ("2021",), True),
        ("0,1,2", ("0", "1", "2"), True),
        ("7,3,2", ("2",), False),
    ],
)
def test_a_header_of_numbers(tmp_path, first, expected, named):
    (tmp_path / "t.csv").write_text(f"{first}\n" + "0.5,4,9\n1.5,8,6\n" * 3)
    assert read_table(tmp_path / "t.csv", Reading(expected=expected)).named == named


def test_an_empty_row_at_the_end_of_a_chunk_keeps_its_place(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,x\n,\n,\n,\n2,y\n3,z\n,\n")
    chunks = read_chunks(tmp_path / "t.csv", Reading(every_row=True, chunk_cells=4))
    rows = pd.concat(table.frame for table in chunks)
    assert rows.a.fillna(0).tolist() == [1, 0, 0, 0, 2, 3]
    assert rows.b.isna().tolist() == [False, True, True, True, False, False]


def test_chunks_join_up(tmp_path):
    loans().to_csv(tmp_path / "t.csv", index=False)
    chunks = [table.frame for table in read_chunks(tmp_path / "t.csv", Reading(chunk_cells=350))]
    assert len(chunks) == 5
    pd.testing.assert_frame_equal(
        pd.concat(chunks), read_table(tmp_path / "t.csv", Reading()).frame
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b,status\n", "no rows"),
        ("t.csv", b"a;b;status\n1,234;2;x\n5,678;3;y\n", "'1,234'.*data.decimal"),
        ("t.csv", b"a,b,status\n1,2,x\n1,2,y\n1,2,3,y\n1,2,x\n1,2,x\n", "line 4"),
        ("t.csv", b"a,b,status\n1,2,x\n1,2,y\n1,y\n1,2,x\n1,2,x\n", "line 4"),
        (
            "t.csv",
            b"a,b,status\n" + (b"1,2,x\n" * 300 + b'1,",y\n') * 2,
            "quote in column 'b', row 301",
        ),
        ("t.csv.gz", b"not packed", "Cannot read t.csv.gz"),
        ("t.xlsx", b"<html>", "no workbook"),
        ("t.parquet", b"PAR1", "Cannot read t.parquet"),
        ("t.arff", b"@data\n1", "Cannot read t.arff"),
        ("t.npz", b"PK", "Cannot read t.npz"),
    ],
)
def test_a_broken_or_ambiguous_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MlpError, match=message):
        checked(tmp_path / name)


def test_a_pickle_in_an_npz_is_not_opened(tmp_path):
    np.savez(tmp_path / "t.npz", X=np.array([[{}]] * 9), y=np.arange(9))
    with pytest.raises(MlpError, match="Object arrays"):
        checked(tmp_path / "t.npz", target=None)


def test_files_that_unpack_beyond_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACK_FREE_BYTES", 10_000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 500_000))
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((500_000, 2)))
    for name in ("t.csv.gz", "t.npz"):
        with pytest.raises(MlpError, match="the limit"):
            checked(tmp_path / name)
