"""The split and normalize jobs."""

import hashlib
import shutil

from mlp.data.dataset import Part, Schema
from mlp.files import write_json
from mlp.search.scaling import fold_numbers, write_fold
from mlp.spreadsheet import write_csv
from mlp.workspace import Workspace


def split(workspace: Workspace) -> None:
    from mlp.data.preparation import prepare
    from mlp.data.reading import read_sources

    study = workspace.study
    tables = read_sources(study.data, workspace.notes("download")["sources"])
    cells = sum(table.frame.size for table in tables)
    last = tables[-1].frame
    sample = last.iloc[:: 1 + len(last) // 20].to_numpy().tolist()
    dataset = prepare(tables, study.data, study.split)
    dataset.require_settled()
    files = [workspace.part("development"), workspace.part("test")]
    for part, path in zip((dataset.development, dataset.test), files, strict=True):
        part.save(path)
    write_json(workspace.folder / "data.json", dataset.describe())
    write_csv(workspace.folder / "split.csv", dataset.split_table())
    # Names the test part by its rows and a sample of their file, whichever columns a study uses.
    rows = dataset.test.row
    test_digest = hashlib.sha256(rows.tobytes() + repr(sample).encode()).hexdigest()[:16]
    outputs = ["data.json", "split.csv"]
    notes = {
        "schema": dataset.schema.to_json(),
        "test_digest": test_digest,
        "cells": cells,
    }
    workspace.sign("split", files, outputs, **notes)


def normalize(workspace: Workspace) -> None:
    study = workspace.study
    schema = Schema.from_json(workspace.notes("split")["schema"])
    development = Part.load(workspace.part("development"))
    folder, numbers = workspace.fold(0).parent, fold_numbers(study.split.folds)
    shutil.rmtree(folder, ignore_errors=True)
    for number in numbers:
        write_fold(schema, development, number, study.data.normalize, workspace.fold(number))
    workspace.sign("normalize", folder.glob("*/*"), folds=numbers)
