"""`mlp init`: look at a table, and write a study for it."""

import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlp.cli.check import in_words
from mlp.cli.output import note_ages
from mlp.config.loading import is_url, locate, parse_study
from mlp.config.study import BUILT_IN
from mlp.data.dataset import Dataset
from mlp.data.files.sources import fetch
from mlp.data.preparation import prepare
from mlp.data.reading import read_sources
from mlp.errors import MlpError
from mlp.jobs.messages import command_line
from mlp.results.provenance import file_name
from mlp.results.writing import write_text
from mlp.search import advice

COMMENTS = {
    "task": "classification or regression",
    "categorical": "numbers that are codes",
    "dates": "numbers that count days, as in a spreadsheet",
    "normalize": "or minmax, quantile, none",
    "test": "sealed until a setting has been chosen",
    "group": "rows with one value of it stay in one part",
    "column": "says which part each row is in",
    "folds": "one small validation part would choose by luck",
    "hidden": "linear has no hidden layer; 64x32 has two",
    "patience": "stop after this many epochs without gain",
    "select": "the fewest weights that tie with the best; or best",
}


def init(
    source: str, output: Path | None, force: bool, group: str | None, time: str | None, **keys: Any
) -> int:
    file = Path(file_name(source) if is_url(source) else source)
    stem = Path(file.name.removesuffix(".gz").removesuffix(".zip")).stem or "study"
    output = output or Path(f"{stem}.yaml")
    if output.exists() and not force:
        raise MlpError(
            f"{output} exists already; replace it with --force, or name another with --output."
        )
    data = {"source": source} | {key: value for key, value in keys.items() if value is not None}
    split: dict[str, Any] = {
        key: value for key, value in (("group", group), ("time", time)) if value
    }
    study = locate(parse_study({"data": data, "split": split}), Path())
    note_ages(study.data)
    tables = read_sources(study.data, study.split, fetch(study.data))
    table, test_file = tables[0], len(tables) > 1
    if not (group or time or test_file) and (column := advice.split_column(table)):
        split["column"] = column

    def checked() -> Dataset:
        proposed = parse_study({"data": data, "split": split})
        copies = [replace(table, frame=table.frame.copy(deep=False)) for table in tables]
        return prepare(copies, proposed.data, proposed.split)

    def columns_with(kind: str) -> list[str]:
        return [name for found in dataset.findings if found.kind == kind for name in found.columns]

    dataset = checked()
    before = (dict(data), dict(split))
    if (groups := columns_with("group")) and not time:
        split["group"] = min(groups, key=lambda name: table.frame[name].nunique())
    for key, names in (
        ("categorical", advice.coded_columns(dataset)),
        ("dates", columns_with("serial_dates")),
    ):
        data |= {key: [*data.get(key, []), *names]} if names else {}
    if not time and (folds := advice.folds(table, dataset, split)):
        split["folds"] = folds
    dataset = dataset if before == (data, split) else checked()
    described = dataset.describe()
    data |= {"task": described["task"], "normalize": "standard"}
    for key in ("source", "test_source"):
        if (
            key in data
            and not is_url(data[key])
            and data[key] not in BUILT_IN
            and not Path(data[key]).is_absolute()
        ):
            data[key] = os.path.relpath(getattr(study.data, key), output.resolve().parent)
    if not test_file and "column" not in split:
        split["test"] = study.split.test
    name = (
        " ".join(re.sub(r"[^\w.-]+", " ", output.stem).split()).strip(" .-")[:100].rstrip(" .-")
        or "study"
    )
    sections = {
        "name": name,
        "data": data,
        "split": split,
        "sweep": advice.propose_sweep(dataset),
        "select": "simplest",
    }
    write_text(
        output,
        "# Every key is described in config/README.md of mlp.\n"
        + _yaml(sections, columns_with("leak")),
    )
    print(in_words(described))
    print(f"\nWrote {output}. Next: {command_line('run', output)}")
    for finding in dataset.findings:
        if finding.stops:
            print(f"To settle first: {finding.message}", file=sys.stderr)
    return 0


def _yaml(keys: dict[str, Any], leaks: list[str], indent: str = "") -> str:
    text = ""
    for key, value in keys.items():
        if isinstance(value, dict):
            text += f"{key}:\n{_yaml(value, [], '  ')}" if value else ""
        else:
            single = key == "target" and len(value) == 1
            line = f"{indent}{key}: {_scalar(value[0] if single else value)}"
            text += f"{line:<38} # {COMMENTS[key]}\n" if key in COMMENTS else f"{line}\n"
        if key == "data" and leaks:
            text += f"  # {_scalar(leaks)} would give the target away: add to drop, or to keep.\n"
    return text


def _scalar(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_scalar, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./-]*|[1-9]\d*(x\d+)*", value)
    special = str(value).lower() in ("true", "false", "null", "yes", "no", "on", "off", "y", "n")
    quoted = json.dumps(value, ensure_ascii=False)
    # YAML takes control characters only as escapes.
    escaped = "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
    return str(value) if plain and not special else escaped
