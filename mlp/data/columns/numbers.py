"""Numbers as people and spreadsheets write them: 1.234,5   $1,200   12%   (30)   72 kg."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlp.data.columns.cells import FEW_VALUES, SAMPLE, Cells, floats, matches, parts
from mlp.data.columns.spelling import Proof
from mlp.nn.activations import Array

CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹]|EUR|USD|GBP|CHF"
DRESSED = (
    rf"'?(?P<open>\()?(?P<sign>[-+−–])?(?P<before>{CURRENCY})? ?(?P<inner>[-−])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*[\d.])?)(?P<exponent>e[-+]?\d{1,3})?"
    rf" ?(?P<after>%|{CURRENCY}|[\pL°][\pL°/.]{{0,11}}(?: \pL{{1,4}})?[23]?)?(?P<close>[-)])?"
)
DIGITS = {
    ".": r"^([1-9]\d{0,2}(([,'’ ]\d{3})+|(,\d\d)+,\d{3})|\d*)(\.\d*)?$",
    ",": r"^([1-9]\d{0,2}([.'’ ]\d{3})+|\d*)(,\d*)?$",
}
UNSURE = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"


@dataclass(frozen=True)
class Number:
    """`spelling` is the decimal mark, and `separator` that of the file which showed it."""

    spelling: str | None = None
    separator: str | None = None
    unit: str = ""
    points: bool = False
    """Whether training's cells had points, as decimal marks or between thousands."""
    shares: bool = True
    """Whether they were small enough for `12%` to be on their scale."""
    kind: ClassVar[str] = "number"
    option: ClassVar[str] = "decimal"

    @property
    def expected(self) -> str:
        return f"a number in {self.unit}" if self.unit else "a number"

    @classmethod
    def recognize(cls, cells: Cells) -> Self | None:
        if (values := cells.plain()) is not None:
            codes = np.isnan(values).all() or _are_codes(cells, values)
            return None if codes else cls(points=True, shares=_are_small(values))
        if (values := cells.plain(",")) is not None:
            return cls(shares=_are_small(values))
        units, readable = _undress(cells).units, _undress(cells).readable
        counts = Counter(units[readable].tolist())
        bare = counts.pop("", 0)
        # `2A` beside `2` is another value, and so is a seat or a street among many.
        several = len(counts) > 3 or (len(counts) + bool(bare) > 1 and readable.sum() <= FEW_VALUES)
        several |= len(counts) > 1 and max(map(len, counts)) == 1
        if several and not all(re.fullmatch(f"(?i)%|{CURRENCY}", unit) for unit in counts):
            return None
        unit = max(counts, key=counts.__getitem__, default="")
        if unit.isalpha() and counts[unit] < bare:  # `1.2k` among bare numbers is a mistake.
            unit = ""
        found = cls(unit=unit, points=bool(matches(cells.filled, r"\d\.\d").any()))
        return found if len(counts) > 1 or cells.fit(lambda some: found.decode(some)[1]) else None

    def proof(self, cells: Cells) -> Proof:
        if cells.numeric:
            return Proof()
        for mark in ".," if cells.column.dtype != object else "":
            if cells.plain(mark) is not None:
                return _plain_proof(cells.text, mark)
        read, written = _undress(cells), np.zeros(len(cells.filled), bool)
        written[cells.distinct[0][~cells.stored_numbers]] = True
        point, comma = (written & ~np.isnan(read.values[mark]) for mark in ".,")
        differ = point & comma & (read.values["."] != read.values[","])
        shown = {".": point & ~comma, ",": comma & ~point}
        unsure = [differ & matches(cells.filled, f"[{mark}]") for mark in ".,"]
        return Proof(
            {mark: str(cells.filled[some.argmax()]) for mark, some in shown.items() if some.any()},
            frozenset(str(cells.filled[some.argmax()]) for some in unsure if some.any()),
        )

    def fitting(self, unsure: str, separator: str | None) -> str | None:
        """The mark for a file with this separator that proves none, if one is safe to assume."""
        alike, point = separator == self.separator, "," not in unsure
        if self.spelling == "," and point and separator != ";":
            # 1.125 has its thousands marked only if training's had, in a file of this kind.
            grouped = self.points and (alike or separator != ",")
            return "," if grouped else "." if separator == "," and not self.points else None
        if separator == ";" and not alike and self.spelling != ",":
            return None
        # Where prices are in dollars or pounds, the decimal mark is usually a point.
        return self.spelling or ("." if point or re.match(r"\W?[$£¥₹]", unsure) else None)

    def decode(self, cells: Cells) -> tuple[Array, Array]:
        mark, other = ",." if self.spelling == "," else ".,"
        if (values := cells.plain(mark)) is not None:
            return values, np.zeros(len(values), bool)
        read = _undress(cells)
        values = np.where(np.isnan(read.values[mark]), read.values[other], read.values[mark])
        # A column of bare numbers may turn up formatted as money or as percentages.
        allowed = re.escape(self.unit) if self.unit else f"(?i:{CURRENCY})" + "|%" * self.shares
        known = [unit for unit in set(read.units) if not unit or re.fullmatch(allowed, unit)]
        values, wrong = cells.by_row(np.where(np.isin(read.units, known), values, np.nan))
        stored = cells.stored_numbers
        values[stored] = cells.column[stored].astype(float)
        return values, wrong & ~stored


@dataclass(frozen=True)
class Undressed:
    """For each distinct cell, its value under either decimal mark, or NaN; and its unit."""

    values: dict[str, Array]
    units: Array

    @property
    def readable(self) -> Array:
        found: Array = ~np.isnan(self.values["."]) | ~np.isnan(self.values[","])
        return found


def _undress(cells: Cells) -> Undressed:
    if "numbers" in cells.memo:
        return cells.memo["numbers"]  # type: ignore[no-any-return]
    text = pc.replace_substring_regex(cells.filled, "(?i)^true$", "1")
    found = parts(pc.replace_substring_regex(text, "(?i)^false$", "0"), DRESSED)
    marks = pc.binary_join_element_wise(*(found[p] for p in ("sign", "inner", "close")), _NOTHING)
    signs = np.where(matches(marks, "[-−–)]"), -1.0, 1.0)
    signs[matches(found["open"], ".") != matches(found["close"], r"\)")] = np.nan
    spelt = pc.binary_join_element_wise(found["before"], found["after"], _NOTHING)
    encoded = pc.dictionary_encode(spelt.fill_null(""))
    units = np.array([*map(_unit, encoded.dictionary.to_pylist()), ""], object)
    units = units[encoded.indices.to_numpy()]
    # As an exponent, a percent sign gives 7% exactly the value of 0.07.
    exponent = pc.if_else(pc.equal(found["after"], "%"), "e-2", found["exponent"])
    values = {}
    for mark, pattern in DIGITS.items():
        digits = pc.if_else(matches(found["digits"], pattern), found["digits"], None)
        digits = pc.replace_substring_regex(digits, rf"[^\d{mark}]", "")
        values[mark] = signs * floats(pc.binary_join_element_wise(digits, exponent, _NOTHING))
    cells.memo["numbers"] = Undressed(values, units)
    return Undressed(values, units)


_NOTHING = pa.scalar("", pa.large_string())


def _unit(spelt: str) -> str:
    """`KG` is `kg` and `years` is `year`, but `mW` is not `MW`, nor `Gb` `GB`."""
    unit = spelt.removesuffix(".")
    unit = unit if re.fullmatch("[mM][^gGlLmM]?|[KkGT][bB]", unit) else unit.lower()
    unit = {"eur": "€", "usd": "$", "us$": "$", "gbp": "£"}.get(unit, unit)
    return unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit


def _plain_proof(text: pa.ChunkedArray, mark: str) -> Proof:
    """Only a cell with three digits after its mark can be unsure, so few need a closer look."""
    shown, unsure = {}, set()
    for some in (text[: 10 * SAMPLE], text):
        marked = some.filter(pc.match_substring(some, mark))
        sure = marked.filter(matches(marked, r"\d") & ~matches(marked, UNSURE))
        if len(sure):
            shown[mark] = str(sure[0])
            break
    late = pc.binary_slice(pc.ascii_rtrim_whitespace(text).cast(pa.large_binary()), -4, -3)
    close = text.filter(pc.equal(late, mark.encode()))
    for some in (close[: 10 * SAMPLE], close):
        if (found := matches(some, UNSURE)).any():
            unsure.add(str(some[found.argmax()]).strip())
            break
    return Proof(shown, frozenset(unsure))


def _are_small(values: Array) -> bool:
    return bool((np.abs(values[: 10 * SAMPLE].astype(float)) > 2).mean() < 0.1)


def _are_codes(cells: Cells, values: Array) -> bool:
    """Whether bare numbers are labels, whose spelling or last digits would be lost as floats."""
    if values.dtype.kind in "fb" and cells.numeric:
        return False
    sample = values[:: 1 + len(values) // (10 * SAMPLE)]
    sample = sample[np.isfinite(sample)]
    if (sample != sample.round()).any():
        return len(np.unique(sample)) <= 30 and _are_versions(cells.filled.drop_null())
    if len(sample) and np.abs(sample).max() > 2**53:
        nanoseconds = 1e18 < sample.min() < sample.max() < 2.2e18
        recurring = len(np.unique(sample)) < len(sample) / 2
        return (recurring or not nanoseconds) and not matches(cells.text, r"\d[.eE]").any()
    if (
        cells.numeric
        or not pc.any(pc.starts_with(pc.ascii_ltrim_whitespace(cells.text), "0")).as_py()
    ):
        return False
    spelt, found = cells.filled.drop_null(), np.unique(values[np.isfinite(values)])
    padded, widths = matches(spelt, r"^0\d+$"), pc.unique(pc.binary_length(spelt))
    regular = len(widths) == 1 or padded.all() or len(found) < len(spelt)
    # Measurements that are padded to one width have many values, short or of many lengths.
    lengths = np.unique(np.log10(found[found > 0]).astype(int))
    measured = len(found) > 50 and (len(lengths) > 2 or found[-1] < 10_000)
    return bool(padded.any() and regular and not measured)


def _are_versions(text: pa.Array) -> bool:
    """No format writes both 3.9 and 3.10 for numbers."""
    versions = matches(text, r"^\d+\.(0|[1-9]\d?)$").all()
    return bool(versions and matches(text, r"\.\d0$").any() and matches(text, r"\.\d$").any())
