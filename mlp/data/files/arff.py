"""Weka's ARFF. The library lacks dates and truncates integers, so those are declared anew."""

import re
from collections.abc import Iterator
from pathlib import Path

import arff
import pandas as pd

from mlp.config import limits
from mlp.data.files.delimited import as_text
from mlp.data.files.memory import from_frame
from mlp.data.files.options import Options
from mlp.data.files.packing import unpacked
from mlp.data.table import Table
from mlp.errors import MlpError

ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('.*?'|".*?"|\S+)\s+(integer|date)\b(.*)""")
# The fields of Java's date patterns, as strptime writes them.
FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"}
FIELDS |= {"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f"}


def read_arff(path: Path, options: Options) -> Iterator[Table]:
    patterns: dict[str, str] = {}

    def mended(line: str) -> str:
        if re.search(r",\s*\{\s*[\d.]+\s*\}\s*$", line) and line.lstrip()[0] not in "%@":
            raise MlpError("it has instance weights, which cannot be used; save it without them.")
        if not (found := ATTRIBUTE.match(line)):
            return re.sub(r"^\s*(@\w+)\t", r"\1 ", line)
        if found[2].lower() == "integer":
            return f"@attribute {found[1]} numeric"
        patterns[found[1].strip("'\"")] = found[3].strip().strip("'\"")
        return f"@attribute {found[1]} string"

    with unpacked(path) as (stream, size):
        limits.require_table(16 * size)  # The library makes an object of each cell.
        try:
            content = arff.load(map(mended, as_text(stream, options)))
        except arff.ArffException as error:
            raise ValueError(str(error)) from None
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    for name, pattern in patterns.items():
        parts = re.findall(r"(([a-zA-Z])\2*)|\\?'(.*?)\\?'|(.)", pattern)
        if parts and all(field in FIELDS for field, *_ in parts if field):  # Else it stays text.
            layout = "".join(FIELDS.get(field, quoted + mark) for field, _, quoted, mark in parts)
            frame[name] = pd.to_datetime(frame[name], format=layout)
    nominal = [name for name, kind in kinds.items() if isinstance(kind, list)]
    yield from_frame(frame.astype(dict.fromkeys(nominal, "category")))
