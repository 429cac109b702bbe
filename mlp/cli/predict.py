"""`mlp predict`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

from mlp.config.loading import is_url
from mlp.data.delimited import Reading
from mlp.data.download import fetch_url
from mlp.data.readers import read_chunks
from mlp.search.model import load, unseen_notes
from mlp.spreadsheet import to_csv
from mlp.workspace import Workspace

CHUNK_CELLS = 2**21


def predict(results: Path, source: str, **options: Any) -> int:
    model = load(results)
    schema, workspace = model.schema, Workspace(results)
    if workspace.stamp("evaluate").exists() and not workspace.receipt("evaluate").exists():
        print(
            "Note: the study's latest run has not finished; this model is from an earlier one.",
            file=sys.stderr,
        )
    reading = Reading(
        expected=tuple(schema.source_columns),
        usual_decimal=schema.decimal,
        every_row=True,
        chunk_cells=CHUNK_CELLS,
        **options,
    )
    unseen: Counter[str] = Counter()
    path = fetch_url(source, None) if is_url(source) else Path(source)
    for number, table in enumerate(read_chunks(path, reading)):
        features = model.match(table)
        answers = model.prediction_table(features)
        shares = {name: 6 for name in answers if name.startswith("probability_")}
        sys.stdout.write(to_csv(answers.round(shares), header=not number))
        unseen += model.scaling.inputs.unseen(features)
    for note in unseen_notes(unseen):
        print(f"Note: {note}", file=sys.stderr)
    return 0
