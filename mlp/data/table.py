"""A table as read, and finding its columns by the names that people give them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mlp.errors import MlpError, suggestion
from mlp.nn.activations import Array


@dataclass(frozen=True)
class Finding:
    """Something about the data that its user should know. One that `stops` must be settled."""

    kind: str
    columns: list[str]
    message: str
    stops: bool = False


@dataclass
class Table:
    """Every column of `frame` is numeric or text, and its index counts the rows from 0."""

    frame: pd.DataFrame
    named: bool = True
    """Whether the source gave the columns their names."""
    target: list[str] = field(default_factory=list)
    """The target's columns, if the format says which they are."""
    categorical: list[str] = field(default_factory=list)
    image: tuple[int, ...] | None = None
    decimal: str | None = None
    findings: list[Finding] = field(default_factory=list)
    separator: str | None = None
    """What separates the fields, if the source is text and has several."""


def plain_name(name: object) -> str:
    """What is left of a name without its case and spacing."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def words(name: str) -> list[str]:
    """A name's words in lower case: `PassengerId` and `passenger_id` have the same."""
    return re.findall(r"[^\W\d_]+|#|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def unique_names(names: Iterable[object]) -> list[str]:
    """Names for all columns: `column_3` for an empty third, `x_2` for a second `x`."""
    found: dict[str, None] = {}
    for number, given in enumerate(names, 1):
        name = base = " ".join(str(given).split()) or f"column_{number}"
        copy = 1
        while name in found:
            copy += 1
            name = f"{base}_{copy}"
        found[name] = None
    return list(found)


def match_columns(wanted: Iterable[object], names: Sequence[str]) -> list[str | None]:
    """For each wanted name, the column spelt the same or, failing that, the only one like it."""
    exact = set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(plain_name(name), []).append(name)
    candidates = ([str(w)] if str(w) in exact else alike.get(plain_name(w), []) for w in wanted)
    return [found[0] if len(found) == 1 else None for found in candidates]


def find_column(reference: int | str, names: Sequence[str], key: str) -> str:
    """The column that a study's `key` means by a name, or by a number from 1."""
    if name := match_columns([reference], names)[0]:
        return name
    if str(reference).isdecimal() and 1 <= int(reference) <= len(names):
        return names[int(reference) - 1]
    raise MlpError(
        f"{key} names {reference!r}, which is not among the {len(names)} columns; "
        f"{suggestion(str(reference), names)}"
    )


def from_frame(frame: pd.DataFrame) -> Table:
    """A Table from any DataFrame: booleans, dates and objects become text."""
    frame = frame.set_axis(unique_names(frame.columns), axis=1).reset_index(drop=True)
    categorical = [name for name, dtype in frame.dtypes.items() if dtype == "category"]
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "m":
            frame[name] = frame[name].dt.total_seconds()
        elif dtype.kind not in "iuf":
            frame[name] = frame[name].astype("str")
        elif not isinstance(dtype, np.dtype):
            frame[name] = (
                frame[name].to_numpy(na_value=np.nan)
                if frame[name].hasnans
                else frame[name].to_numpy()
            )
    return Table(frame, categorical=categorical)


def from_arrays(x: object, y: object = None) -> Table:
    """A Table from X, which is (rows, columns), images or a DataFrame, and the targets `y`."""
    indexes = [part.index for part in (x, y) if isinstance(part, pd.DataFrame | pd.Series)]
    if (
        len(indexes) == 2
        and not indexes[0].equals(indexes[1])
        and set(indexes[0]) == set(indexes[1])
    ):
        raise MlpError("X and y have the same index in different orders; pass y.loc[X.index].")
    try:
        return _from_arrays(x, y)
    except MlpError:
        raise
    except (ValueError, TypeError) as error:
        raise MlpError(
            f"X and y are no table ({error}); give a DataFrame or an array with a row for each "
            "example, and the targets themselves as y."
        ) from None


def _from_arrays(x: object, y: object) -> Table:
    if isinstance(x, pd.DataFrame | dict):
        table = from_frame(pd.DataFrame(x))
    else:
        array: Array = np.asarray(x)
        if not array.ndim or not array.size:
            raise MlpError(
                "X is empty, sparse or a single value; give a dense row for each example."
            )
        flat = array.reshape(len(array), -1)
        names = [f"x{number + 1}" for number in range(flat.shape[1])]
        table = from_frame(pd.DataFrame(flat, columns=names, copy=False))
        table.named, table.image = False, array.shape[1:] if array.ndim > 2 else None
    if y is None:
        return table
    targets = pd.DataFrame(y)
    if len(targets) != len(table.frame):
        raise MlpError(
            f"X has {len(table.frame):,} rows and y has {len(targets):,}; give one target a row."
        )
    if isinstance(targets.columns, pd.RangeIndex):
        count = targets.shape[1]
        targets.columns = ["y"] if count == 1 else [f"y{number + 1}" for number in range(count)]
    table.target = unique_names([*table.frame.columns, *targets.columns])[-targets.shape[1] :]
    targets = from_frame(targets).frame.set_axis(table.target, axis=1)
    table.frame = pd.concat([table.frame, targets], axis=1)
    return table
