"""What is to be predicted: the task, the classes, and each row's answer as numbers."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from mlp import limits
from mlp.data import cells
from mlp.data.table import Finding
from mlp.errors import MlpError, listing
from mlp.nn.activations import Array

FEW_VALUES = 20
LOPSIDED = 0.9
"""With a class above this share of the rows, balanced error is the default metric."""
YES_NO = {"1": 1, "true": 1, "yes": 1, "y": 1, "t": 1}
YES_NO |= {"0": 0, "false": 0, "no": 0, "n": 0, "f": 0}


@dataclass(frozen=True)
class Target:
    names: list[str]
    kind: Literal["classes", "labels", "values"]
    classes: list[str]
    """As the file spells them. For labels, each column's no and then its yes."""
    cased: bool = False
    """Whether `a` and `A` are two classes."""

    @property
    def size(self) -> int:
        return len(self.classes if self.kind == "classes" else self.names)

    def key(self, cell: str) -> str:
        return cell if self.cased and len(cell) == 1 else cells.key(cell)

    def encode(self, frame: pd.DataFrame, missing: Collection[str]) -> Array:
        """Class numbers (rows,), with -1 for a class not known here, or values (rows, size)."""
        if self.kind == "values":
            return np.column_stack([cells.require_numbers(frame[n], missing) for n in self.names])
        if self.kind == "labels":
            columns = [(frame[name], *cells.categories(frame[name])) for name in self.names]
            for column, codes, keys in columns:
                cells.refuse_cells(column, ~np.isin(keys, list(YES_NO))[codes], "yes or no")
            answers = [np.array([YES_NO[k] for k in keys])[codes] for _, codes, keys in columns]
            return np.column_stack(answers).astype(np.int8)
        codes, spelt = cells.distinct(frame[self.names[0]])
        places = {self.key(name): place for place, name in enumerate(self.classes)}
        found: Array = np.array([places.get(self.key(cell), -1) for cell in spelt], np.int16)[codes]
        return found


def answered(frame: pd.DataFrame, names: list[str], missing: Collection[str]) -> Array:
    """Which rows have a target. Among words, `NA` and `None` are classes; among numbers, gaps."""
    found = np.ones(len(frame), bool)
    gaps = {"", "?", *missing, *(cells.NO_CATEGORY if len(names) > 1 else ())}
    for name in names:
        values, other = cells.numbers(frame[name], missing)
        if other.sum() < np.isfinite(values).sum():
            found &= np.isfinite(values) | other
        else:
            codes, spelt = cells.distinct(frame[name])
            found &= np.array([cells.key(c) not in gaps for c in spelt])[codes]
    return found


def find_target(
    frame: pd.DataFrame, names: list[str], task: str | None, coded: bool
) -> tuple[Target, list[Finding]]:
    """The target as these rows show it. `coded` says that its numbers are codes."""
    if len(names) > 1:
        keys = (cells.categories(frame[name].iloc[:10_000])[1] for name in names)
        yes_no = all(set(found) <= set(YES_NO) for found in keys)
        if task == "classification" and not yes_no:
            raise MlpError(
                f"data.target lists {listing(names)}; several classification targets must each "
                "be yes/no or 1/0. Use one target, or data.task: regression."
            )
        if not yes_no or task == "regression":
            return Target(names, "values", []), []
        spellings = (_yes_and_no(frame[name]) for name in names)
        return Target(names, "labels", [cell for pair in spellings for cell in pair]), []
    column = frame[names[0]]
    values, other = cells.numbers(column)
    if task is None and not coded and other.mean() < 0.5:
        task = "classification" if _are_codes(values[np.isfinite(values)]) else "regression"
        if other.mean() < 0.01 or other.sum() == 1:
            cells.refuse_cells(column, other, "a number")
    if task == "regression":
        return Target(names, "values", []), []
    return _classes(column)


def _yes_and_no(column: pd.Series) -> list[str]:
    spelt = {YES_NO.get(cells.key(cell)): cell for cell in cells.distinct(column)[1]}
    return [spelt.get(0, "0"), spelt.get(1, "1")]


def _are_codes(values: Array) -> bool:
    """A few whole numbers are classes. So are many, if they count up and none is rare."""
    found, counts = np.unique(values, return_counts=True)
    if len(found) <= 2:
        return True
    if (found != found.round()).any() or len(values) < 3 * len(found):
        return False
    counting = found[0] in (0, 1) and found[-1] - found[0] == len(found) - 1
    even = counts.min() >= max(5, counts.mean() / 3)
    return bool(len(found) <= FEW_VALUES or (counting and even and len(found) <= 200))


def _classes(column: pd.Series) -> tuple[Target, list[Finding]]:
    codes, spelt = cells.distinct(column)
    name, rows = str(column.name), len(column)
    counts: Counter[str] = Counter()
    for cell, count in zip(spelt, np.bincount(codes).tolist(), strict=False):
        counts[cell] += count
    both_cases = sum(len(c) == 1 and c.islower() and c.upper() in counts for c in counts)
    target = Target([name], "classes", [], cased=both_cases >= 3)
    groups: dict[str, list[str]] = {}
    for cell, _ in counts.most_common():
        groups.setdefault(target.key(cell), []).append(cell)
    if len(groups) > limits.CLASSES or len(groups) > max(FEW_VALUES, rows / 2):
        raise MlpError(
            f"data.target {name!r} has {len(groups):,} classes in {rows:,} rows; the limit is "
            f"{limits.CLASSES:,}, with two rows each on average. Choose another column, or set "
            "data.task: regression."
        )
    classes = [groups[key][0] for key in sorted(groups, key=_natural)]
    merged = [" = ".join(map(repr, group)) for group in groups.values() if len(group) > 1]
    findings = [merged_classes(name, merged)] if merged else []
    return Target([name], "classes", classes, target.cased), findings


def merged_classes(name: str, merged: list[str]) -> Finding:
    message = f"Classes spelt in several ways count as one: {listing(merged)}."
    return Finding("merged_classes", [name], message)


def _natural(key: str) -> tuple[float, list[str]]:
    """Sorts numbers by value, and `class 2` before `class 10`."""
    value = float(key) if cells.NUMBER.fullmatch(key) else np.inf
    return value, [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", key)]
