"""`mlp predict`."""

import sys
from pathlib import Path
from typing import Any

from mlp.cli.output import note
from mlp.config.loading import is_url
from mlp.data.files.download import age_note, fetch_url
from mlp.data.files.formats import read_chunks
from mlp.data.files.options import Options
from mlp.model.intake import Intake
from mlp.model.predictor import load
from mlp.results.paths import Workspace
from mlp.results.spreadsheet import long_csv

CHUNK_CELLS = 2**21


def predict(
    results: Path, source: str, decimal: str | None, day_first: bool | None, **given: Any
) -> int:
    model, workspace = load(results), Workspace(results)
    if workspace.signal("unfinished").exists():
        note("the study's latest run has not finished; this model is from an earlier one.")
    if is_url(source) and (age := age_note(source)):
        note(age)
    path = fetch_url(source, None) if is_url(source) else Path(source)
    names = tuple(model.schema.source_columns)
    options = Options(expected=names, every_row=True, chunk_cells=CHUNK_CELLS, **given)
    intake = Intake(model.scaling.inputs, decimal, day_first)
    intake.survey(read_chunks(path, options))
    for number, table in enumerate(read_chunks(path, options)):
        answers = model.prediction_table(intake.features(table))
        shares = {name: 6 for name in answers if name.startswith("probability_")}
        sys.stdout.write(long_csv(answers.round(shares), header=not number))
    for text in intake.notes():
        note(text)
    return 0
