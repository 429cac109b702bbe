"""Reading a study's source, and its test file if it has one, as one table."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mlp.config.study import BUILT_IN, Data
from mlp.data.builtin import built_in
from mlp.data.delimited import Reading
from mlp.data.readers import read_table
from mlp.data.table import Table, find_column, from_frame, match_columns
from mlp.errors import MlpError, listing


def read_sources(data: Data, sources: list[str]) -> tuple[Table, int]:
    """All rows, and how many at the end came from the test file."""
    references = (*data.target, *data.drop, *data.keep, *data.categorical)
    reading = Reading(
        target=tuple(data.target),
        expected=tuple(map(str, references)),
        **data.model_dump(include={"sheet", "header", "separator", "decimal", "encoding"}),
    )
    table = (
        built_in(sources[0]) if sources[0] in BUILT_IN else read_table(Path(sources[0]), reading)
    )
    if len(sources) == 1:
        return table, 0
    names = list(table.frame.columns)
    reading = replace(
        reading, expected=tuple(names), like=tuple(names), usual_decimal=table.decimal
    )
    test = read_table(Path(sources[1]), reading)
    theirs = list(test.frame.columns)
    by_place = not (table.named and test.named) and len(theirs) == len(names)
    matches = dict(zip(names, theirs if by_place else match_columns(names, theirs), strict=True))
    unused = {find_column(reference, names, "data.drop") for reference in data.drop}
    if lacking := [name for name, match in matches.items() if not match and name not in unused]:
        raise MlpError(
            f"data.test_source lacks the column(s) {listing(lacking)}; give both files the same "
            "columns, or list those under data.drop."
        )
    aligned = test.frame.rename(columns={match: name for name, match in matches.items()})
    joined = pd.concat([table.frame, aligned.reindex(columns=names)], ignore_index=True)
    return replace(table, frame=from_frame(joined).frame), len(aligned)
