"""A file as people save it gives the clean file's cells, or a message that says why not."""

import csv
import gzip
import io
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import arff
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from mlp.config import limits
from mlp.data.files.delimited import read_delimited
from mlp.data.files.formats import read_chunks, read_table
from mlp.data.files.memory import from_arrays
from mlp.data.files.options import Options
from mlp.errors import MlpError
from tests.helpers import checked


def cells(table):
    """The rows as lists, with None for an empty cell."""
    rows = table.frame.astype(object).to_numpy().tolist()
    rows = [[cell.strip() if isinstance(cell, str) else cell for cell in row] for row in rows]
    return [[None if pd.isna(cell) or cell == "" else cell for cell in row] for row in rows]


def kinds(table):
    return [finding.kind for finding in table.findings]


def from_text(content, **options):
    content = content.encode() if isinstance(content, str) else content
    (table,) = read_delimited(io.BytesIO(content), Options(**options))
    return table


def text_form(name="t.csv", above="", encoding="utf-8", change=lambda text: text, **options):
    def write(frame, folder):
        content = (above + change(frame.to_csv(index=False, **options))).encode(encoding)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return folder / name

    return write


def as_zip(frame, folder):
    with zipfile.ZipFile(folder / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About")
        archive.writestr("data/t.csv", frame.to_csv(index=False))
    return folder / "t.zip"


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
    content = arff.dumps({"relation": "t", "attributes": types, "data": rows})
    (folder / "t.arff").write_text(content, "utf-8")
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
    "declared separator": text_form(above="sep=;\n", sep=";"),
    "empty rows": text_form(change=lambda t: t.replace("\n", "\n\n,\n", 2)),
    "note": text_form(change=lambda t: t + "\nSource: the bank\n"),
    "header again": text_form(change=lambda t: t + t[: t.index("\n")]),
    "no header": text_form(header=False),
    "zipped": as_zip,
    "workbook": as_workbook,
    "parquet": as_parquet,
    "arff": as_arff,
}


@st.composite
def frames(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(12, 40))
    towns = ["Genève", "New York", "a, b", "O'Hare", 'x "y"']
    makers = {
        "size": rng.normal(0, 10.0 ** rng.integers(-1, 5), rows).round(rng.choice([1, 2, 6])),
        "count": rng.integers(-5, 5000, rows),
        "gappy value": np.where(np.arange(rows) % 4 == 2, np.nan, rng.random(rows).round(4)),
        "town": rng.permutation(np.resize(towns, rows)),
    }
    chosen = draw(st.lists(st.sampled_from(list(makers)), min_size=1, max_size=5))
    frame = pd.DataFrame({f"{name} {'abcde'[at]}": makers[name] for at, name in enumerate(chosen)})
    answers = np.resize(["None", "no", "+"], rows)
    return frame.assign(amount=rng.random(rows).round(2), answer=answers)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=6)
@given(frame=frames())
def test_any_table_in_any_form_reads_back_the_same(form, frame, tmp_path_factory):
    table = read_table(FORMS[form](frame, tmp_path_factory.mktemp("form")), Options())
    assert table.named == (form != "no header")
    assert not table.named or list(table.frame.columns) == list(frame.columns)
    assert table.frame.index.equals(frame.index)
    for (_, read), (_, written) in zip(table.frame.items(), frame.items(), strict=True):
        if written.dtype.kind in "if":
            read = pd.to_numeric(read.replace(",", ".", regex=True), errors="coerce")
            np.testing.assert_allclose(read, written)
        else:
            assert read.tolist() == written.tolist()


def test_text_keeps_its_spelling():
    table = from_text("a;b;c\n007;3.10;NA\n1e3;1,5;None\n")
    assert cells(table) == [["007", "3.10", "NA"], ["1e3", "1,5", "None"]]
    assert set(table.frame.dtypes.map(str)) == {"str"}
    assert table.separator == ";"


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ('a, b, c\n1, "x, y", 3\n2, z, 4\n', "a|b|c", "1|x, y|3/2|z|4"),
        (
            '1.0   3500.   0\t"car a"\n2.0   3501.   1\t"car b"\n',
            "",
            "1.0|3500.|0|car a/2.0|3501.|1|car b",
        ),
        ("|1x3 Cross validator\n1, x, 2\n3, y, 4\n5, z, 6\n", "", "1|x|2/3|y|4/5|z|6"),
        ('"a" "b"\n"1" 5 x\n"2" 6 y\n"3" 7 x\n', "column_1|a|b", "1|5|x/2|6|y/3|7|x"),
        (",a,b\n0,5,x\n1,6,y\n", "column_1|a|b", "0|5|x/1|6|y"),
        ("a,b,c\n1,2\n3,4,5\n6\n7,8\n", "a|b|c", "1|2|/3|4|5/6||/7|8|"),
        ("a,b,\n1,2,\n3,4,\n", "a|b", "1|2/3|4"),
        ("a,b\n1,2,\n3,4,\n", "a|b", "1|2/3|4"),
        ("a,b,\n1,2\n3,4\n", "a|b", "1|2/3|4"),
        ('a,b\n1,"two\nlines"\n2,5" nail\n', "a|b", '1|two\nlines/2|5" nail'),
        ("a,b\r1,x\r2,y", "a|b", "1|x/2|y"),
        ("1,'-1'\n2,'1'\n", "", "1|-1/2|1"),
        ("72 kg,01JAN2020,x\n80 kg,02JAN2020,y\n", "", "72 kg|01JAN2020|x/80 kg|02JAN2020|y"),
        (
            ",Height,,Age\nid,min,max,\n1,2,3,4\n5,6,7,8\n",
            "id|Height min|Height max|Age",
            "1|2|3|4/5|6|7|8",
        ),
        ("mass,length,kind\nkg,m,\n1,2,x\n3,4,y\n", "mass kg|length m|kind", "1|2|x/3|4|y"),
        ("a,b,c,d,e\n,kg,m,,\nx,1,2,y,z\n", "a|b kg|c m|d|e", "x|1|2|y|z"),
        ("a,b,c\nAnn,lost,x\nBo,3,x\nCy,4,y\n", "a|b|c", "Ann|lost|x/Bo|3|x/Cy|4|y"),
        ("sep=§\na§b\n1§x\n", "a|b", "1|x"),
        ("Made by:,Ann,,\na,b,c,d\n1,2,3,4\n", "a|b|c|d", "1|2|3|4"),
        ("a,b,c\nNA,NA,x\n1,2,y\n3,4,x\n", "a|b|c", "NA|NA|x/1|2|y/3|4|x"),
    ],
)
def test_layouts(content, names, rows):
    table = from_text(content)
    assert ("|".join(table.frame.columns) if table.named else "") == names
    assert "/".join("|".join(cell or "" for cell in row) for row in cells(table)) == rows


@pytest.mark.parametrize(
    ("first", "expected", "named"),
    [
        ("2018,2019,2020", (), True),
        ("7,3,2021", ("2021",), True),
        ("0,1,2", ("0", "1", "2"), True),
        ("7,3,2", ("2",), False),
    ],
)
def test_a_header_of_numbers(first, expected, named):
    assert from_text(f"{first}\n" + "0.5,4,9\n1.5,8,6\n" * 3, expected=expected).named == named


@pytest.mark.parametrize("odd", ["−2", "é", "日本語", "a\0"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_one_odd_character_does_not_change_the_encoding(odd, encoding):
    table = from_text(("a,b\n" + "1,Paris\n" * 50 + f"2,{odd}\n").encode(encoding))
    assert cells(table)[-1] == ["2", odd.rstrip("\0")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last(encoding):
    table = from_text(("a,b\n" + "1,Paris\n" * 200_000 + "2,Orléans\n").encode(encoding))
    assert table.frame.b.iloc[-1] == "Orléans"
    assert kinds(table) == (["encoding"] if encoding == "cp1252" else [])


def test_one_very_long_cell():
    table = from_text("a,b\n1,x y\n2," + "w " * 800_000 + "\n" + "3,some words\n" * 9)
    assert table.frame.b.str.len().tolist()[:3] == [3, 1_600_000, 10]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("Ann,,,Paris,,\n" + "Bo,26,65.8,Paris,2022-10-11,-1.6\n" * 3, 4),
        (",,\n1,2,3\n,,\n4,5,6\n,,\n", 4),
        ("Ann,Rome\nBo,Paris\nCy,Nice\n", 3),
        ("age,city\nunknown,Rome\n3,Paris\n4,Nice\n", 3),
        ("age,n,city\nlost,lost,Rome\n3,4,Rome\n", 2),
        ("city,age\nRome,3\nParis,\n", 2),
        ("age\n1\n\n2\n", 3),
        ("age\n1,5\n2,5\n3,5\n", 3),
        ("age,city\n1,Rome\nNA,\nExported today\n", 2),
    ],
)
def test_every_row_that_could_be_data_is_kept(content, count):
    table = from_text(content, every_row=True, expected=("age", "city")[: 1 + ("city" in content)])
    assert len(table.frame) == count
    assert not content.startswith("age\n") or list(table.frame) == ["age"]


@pytest.mark.parametrize("every_row", [False, True])
@pytest.mark.parametrize("chunk_cells", [1, 7, 30])
def test_chunks_join_up(tmp_path, every_row, chunk_cells):
    odd = '1,x\n,\n,\n2,"y\nz"\n\n3,z\n'
    (tmp_path / "t.csv").write_text("a,b\n" + "0,w\n" * 400 + odd * 20 + ",\nSource: us\n")
    options = Options(every_row=every_row, chunk_cells=chunk_cells)
    chunks = list(read_chunks(tmp_path / "t.csv", options))
    whole = read_table(tmp_path / "t.csv", options)
    assert len(chunks) > 1
    assert len(whole.frame) == 400 + 20 * (5 if every_row else 3)
    assert kinds(chunks[-1]) == kinds(whole) == ["note"]
    pd.testing.assert_frame_equal(pd.concat(table.frame for table in chunks), whole.frame)


ROWS = b"1,2,x\n" * 500


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b,c\n", "no rows"),
        ("t.csv", b"a,b,c\n1,2,x\n1,2,y\n1,2,3,y\n1,2,x\n1,2,x\n", "line 4 has more"),
        ("t.csv", b"a,b,c\n1,2,3,y\n", "line 2 has more"),
        ("t.csv", b"a,b,c\n1,2,x\n1,2,y\n1,y\n1,2,x\n1,2,x\n", "line 4 has fewer"),
        ("t.csv", b"a,b,c\n" + ROWS + b"\n1,y\n" + ROWS, "line 503 has fewer"),
        ("t.csv", b"a,b,c\n" + ROWS + b"1,2", "line 502 has fewer"),
        ("t.csv", b"a,b,c\n" + (ROWS + b'1,",y\n') * 2, "quote in line 502"),
        ("t.csv", b"a,b,c\n" + ROWS + b'1,2,"y\n1,2,x\n', "quote in line 502"),
        ("t.csv", b'a,b,c\n1,2,x\n1,"2,y\n' + ROWS, "quote in line 3"),
        ("t.csv", b"a,b,c\n1,2,\xc3\xa9\n" + ROWS * 200 + b"1,2,\xe9\n", "data.encoding"),
        ("t.csv.gz", gzip.compress(ROWS)[:-9], "Cannot read t.csv.gz"),
        ("t.zip", b"PK", "Cannot read t.zip"),
        ("t.xlsx", b"<html>", "no workbook"),
        ("t.parquet", b"PAR1", "Cannot read t.parquet"),
        ("t.arff", b"@data\n1", "Cannot read t.arff"),
        ("t.arff", b"@relation r\n@attribute a real\n@data\n1, {5}\n", "instance weights"),
        ("t.npz", b"PK", "Cannot read t.npz"),
        ("t-idx3-ubyte", b"text", "no IDX file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MlpError, match=message):
        read_table(tmp_path / name, Options())


def test_a_pickle_in_an_npz_is_not_opened(tmp_path):
    np.savez(tmp_path / "t.npz", X=np.array([[{}]] * 9), y=np.arange(9))
    with pytest.raises(MlpError, match="Object arrays"):
        read_table(tmp_path / "t.npz", Options())


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.npz"])
@pytest.mark.parametrize("limit", [("UNPACK_FREE_BYTES", 10_000), ("memory", lambda: 2**21)])
def test_limits_hold_for_the_unpacked_size(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(limits, *limit)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 200_000))
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", b"0,0\n" * 200_000)
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((200_000, 2)))
    with pytest.raises(MlpError, match="the limit"):
        read_table(tmp_path / name, Options())


def workbook(folder, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def test_a_workbook_gives_typed_cells(tmp_path):
    rows = [
        [1.234, "007", datetime(2020, 1, 2, 3, 4), timedelta(hours=30), time(8, 30), True],
        [2, 8, datetime(9999, 12, 31, 1), timedelta(minutes=5), None, False],
    ]
    table = read_table(workbook(tmp_path, [[2020, *"bcdef"], *rows]), Options())
    assert list(table.frame) == ["2020", *"bcdef"]
    assert table.frame["2020"].dtype == float
    assert cells(table) == rows


def test_merged_cells_are_filled_and_two_header_rows_joined(tmp_path):
    def merge(sheet):
        for area in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"):
            sheet.merge_cells(area)

    rows = [["Trees"], ["site", "height"], [None, "min", "max"], ["x", 1, 2], [None, 3, 4]]
    table = read_table(workbook(tmp_path, rows, merge), Options(expected=("site",)))
    assert list(table.frame) == ["site", "height min", "height max"]
    assert cells(table) == [["x", 1, 2], ["x", 3, 4]]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    def hide(sheet):
        sheet.parent.copy_worksheet(sheet)["A2"] = 9
        sheet.parent.active, sheet.sheet_state = 1, "hidden"

    path = workbook(tmp_path, [["a", "b"], *[[1, 2]] * 5], hide)
    table = read_table(path, Options())
    assert cells(table)[0] == [9, 2]
    assert "hidden: Sheet" in table.findings[0].message
    assert cells(read_table(path, Options(sheet="sheet")))[0] == [1, 2]
    with pytest.raises(MlpError, match="did you mean 'Sheet'"):
        read_table(path, Options(sheet="Sheat"))


@pytest.mark.parametrize("place", ["XFD1048576", "C1000000"])
def test_a_stray_cell_far_from_the_table_is_named_as_the_cause(tmp_path, place):
    path = workbook(tmp_path, [["a", "b"], [1, 2]], lambda sheet: sheet.__setitem__(place, "x"))
    with pytest.raises(MlpError, match="stray cell"):
        read_table(path, Options())


def test_a_vast_sheet_is_refused_before_it_is_laid_out(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 2**30)
    path = workbook(tmp_path, [["a", "b"]], lambda sheet: sheet.__setitem__("AZ1000000", "x"))
    with pytest.raises(MlpError, match=r"needs 1\.5 GB.*stray cell"):
        read_table(path, Options())


@pytest.mark.parametrize("cut", [b'<row r="7"', b'r="B7"'])
def test_damaged_sheet_xml_is_refused(tmp_path, cut):
    path = workbook(tmp_path, [["a", "b"], *[[1, 2]] * 9])
    with zipfile.ZipFile(path) as good, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).partition(cut)[0])
    with pytest.raises(MlpError, match="damaged"):
        read_table(tmp_path / "bad.xlsx", Options())


def test_arff_dates_and_fractions_under_integer(tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation r\n@attribute\tn\tINTEGER\n@attribute 'the day' date \"dd/MM/yyyy'T'HH:mm\"\n"
        "@attribute iso date\n@attribute c {1,2}\n@data\n"
        "1.5,01/02/2020T10:30,2020-02-01T00:00:00,2\n?,?,?,1\n"
    )
    table = read_table(tmp_path / "t.arff", Options())
    assert cells(table)[0] == [1.5, datetime(2020, 2, 1, 10, 30), "2020-02-01T00:00:00", "2"]
    assert cells(table)[1] == [None, None, None, "1"]
    assert table.categorical == ["c"]


def test_parquet_keeps_far_dates_and_long_numbers_and_passes_over_blobs(tmp_path):
    far, long = datetime(9999, 12, 31), 2**60 + 1
    columns = {"at": [far, None], "day": [far.date(), None], "id": [long, None], "n": [1, None]}
    arrow = pa.table(columns | {"blob": [b"\xff", b"a"], "list": [[1], []]})
    parquet.write_table(arrow, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    table = read_table(tmp_path / "t.parquet", Options())
    assert cells(table) == [[far, far, long, 1], [None] * 4]
    assert [name for finding in table.findings for name in finding.columns] == ["blob", "list"]


def test_a_partitioned_parquet_folder(tmp_path):
    arrow = pa.table({"n": [1, 2, 3, 4], "zip": ["007", "007", None, "a b"]})
    parquet.write_to_dataset(arrow, tmp_path / "t", partition_cols=["zip"])
    parquet.write_to_dataset(arrow, tmp_path / "t" / "_temporary")
    table = read_table(tmp_path / "t", Options())
    assert cells(table) == [[1, "007"], [2, "007"], [3, None], [4, "a b"]]
    chunks = [chunk.frame for chunk in read_chunks(tmp_path / "t", Options(chunk_cells=1))]
    pd.testing.assert_frame_equal(pd.concat(chunks), table.frame)


NAMED = {"b": [2**60 + 1, None], "a": ["x", "007"]}
RECORDS = [{"b": 2**60 + 1, "a": "x"}, {"a": "007", "b": None}]


@pytest.mark.parametrize(
    "rows",
    [
        NAMED,
        RECORDS,
        [pd.Series(record) for record in RECORDS],
        pa.table(NAMED),
        pa.record_batch(NAMED),
        pl.DataFrame(NAMED, schema_overrides={"a": pl.Categorical}),
        pd.DataFrame({"b": pd.array(NAMED["b"], "Int64"), "a": pd.Categorical(NAMED["a"])}),
        pa.table(NAMED).to_pandas(types_mapper=pd.ArrowDtype),
        np.array([(2**60 + 1, b"x"), (None, b"007")], [("b", object), ("a", "S3")]),
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_what_has_names_is_read_by_them(rows):
    table = from_arrays(rows, pl.Series("t", [1, 2]))
    assert table.named
    assert list(table.frame) == ["b", "a", "t"]
    assert cells(table) == [[2**60 + 1, "x", 1], [None, "007", 2]]
    assert table.frame.a.dtype == "str"


def test_mixed_rows_keep_each_cells_type():
    rows = [[1, "2", True, Decimal("1.10"), date(2020, 1, 2)], [2.5, 3, False, None, None]]
    table = from_arrays(rows, ["a", "b"])
    assert cells(table) == [[*rows[0], "a"], [*rows[1], "b"]]
    assert table.frame.x1.dtype == float
    assert (table.named, table.target) == (False, ["y"])


def test_the_callers_data_is_neither_changed_nor_copied():
    images = np.zeros((5, 2, 2))
    table = from_arrays(images, np.arange(5))
    assert table.image == (2, 2)
    assert np.shares_memory(table.frame.x1.to_numpy(), images)
    frame = pd.DataFrame({0: pd.Categorical([1, 2]), " a": [[1], [2]]}, index=[7, 3])
    before = frame.copy()
    assert from_arrays(frame).categorical == ["0"]
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([], None, "empty"),
        ([[1, 2], [3]], None, "no table"),
        ([[1], [2]], "name", "y is no table"),
        ([[1], [2]], [1], "one target a row"),
        (pd.DataFrame({"a": [1, 2]}), pd.Series([1, 2], [1, 0]), "different orders"),
    ],
)
def test_what_is_no_table_gets_a_message(x, y, message):
    with pytest.raises(MlpError, match=message):
        from_arrays(x, y)


def test_a_note_below_the_table_may_have_a_comma(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n" + "1,2,x\n3,4,z\n" * 9 + "\nSource: Office, 2023\n")
    assert len(read_table(tmp_path / "t.csv", Options()).frame) == 18


def test_a_large_file_is_compacted_to_the_same_table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 4)).round(4)).add_prefix("m")
    frame["far"] = (1e7 + rng.normal(size=3000)).round(4)
    frame["late"] = frame.m0.sample(frac=1, random_state=0).to_numpy().astype(str)
    frame.loc[2900, "late"] = "n.d."
    frame = frame.assign(zip=rng.choice(["01234", "00501"], 3000), y=rng.normal(size=3000))
    frame.to_csv(tmp_path / "t.csv", index=False)
    whole = checked(tmp_path / "t.csv", "y")
    monkeypatch.setattr("mlp.data.reading.LARGE_BYTES", 0)
    monkeypatch.setattr("mlp.data.files.delimited.BLOCK", 30_000)
    compact = checked(tmp_path / "t.csv", "y")
    assert compact.describe() == whole.describe()
    ours, theirs = compact.development.frame, whole.development.frame
    assert (ours.m1.dtype, ours.far.equals(theirs.far)) == (np.float32, True)
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-6)
