"""Tables from what a program holds: arrays, data frames, Arrow tables, lists and dicts."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mlp.data.table import Finding, Table, unique_names
from mlp.errors import MlpError, listing

CELL = str | int | float | Decimal | date | time | timedelta | None


def from_arrays(x: object, y: Any = None) -> Table:
    """A Table from X, which is rows, images or named columns, and the targets `y`."""
    indexes = [part.index for part in (x, y) if isinstance(part, pd.DataFrame | pd.Series)]
    if indexes[1:] and not indexes[0].equals(indexes[1]) and set(indexes[0]) == set(indexes[1]):
        raise MlpError("X and y have the same index in different orders; pass y.loc[X.index].")
    table = _table(x, "X")
    if y is None:
        return table
    targets = _table(y.to_frame() if hasattr(y, "to_frame") and y.name else y, "y")
    rows, (given, count) = len(table.frame), targets.frame.shape
    if given != rows:
        raise MlpError(f"X has {rows:,} rows and y has {given:,}; give one target a row.")
    names = ["y"] if count == 1 else [f"y{number + 1}" for number in range(count)]
    if targets.named and not isinstance(getattr(y, "columns", None), pd.RangeIndex):
        names = list(targets.frame.columns)
    table.target = unique_names([*table.frame.columns, *names])[-count:]
    table.frame = pd.concat([table.frame, targets.frame.set_axis(table.target, axis=1)], axis=1)
    return table


def from_frame(frame: pd.DataFrame) -> Table:
    """A Table whose columns are text, NumPy's types or plain Python cells."""
    frame = frame.set_axis(unique_names(frame.columns), axis=1).reset_index(drop=True)
    table = Table(frame, categorical=[n for n, kind in frame.dtypes.items() if kind == "category"])
    for name, dtype in frame.dtypes.items():
        plain = isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and dtype.kind in "biufmM"
        if plain or dtype == "str":
            continue
        if (column := _plain(frame[name])) is not None:
            frame[name] = column
        else:
            del frame[name]
            table.findings.append(_passed_over([name]))
    return table


def from_arrow(arrow: pa.Table) -> Table:
    arrow = arrow.rename_columns(unique_names(arrow.column_names))
    odd = [f.name for f in arrow.schema if pa.types.is_nested(f.type) or "binary" in str(f.type)]
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame = arrow.drop_columns(odd).to_pandas(
        date_as_object=False, split_blocks=True, ignore_metadata=True, types_mapper=exact.get
    )
    table = from_frame(frame)
    table.findings += [_passed_over(odd)] if odd else []
    return table


def _passed_over(names: list[str]) -> Finding:
    return Finding("unreadable", names, f"Passed over binary or nested data: {listing(names)}.")


def _table(given: Any, what: str) -> Table:
    try:
        table = _named(given) or _unnamed(given)
        if not table.frame.shape[1]:
            raise ValueError("no column holds single values")
    except (ValueError, TypeError, OverflowError, pa.ArrowException) as error:
        raise MlpError(
            f"{what} is no table ({error}); give a DataFrame or an array with a row for each "
            "example, and the targets themselves as y."
        ) from None
    return table


def _named(given: Any) -> Table | None:
    if isinstance(given, pd.DataFrame) or getattr(getattr(given, "dtype", 0), "names", None):
        return from_frame(pd.DataFrame(given))
    if hasattr(given, "__arrow_c_stream__") and hasattr(given, "schema"):
        return from_arrow(given.to_arrow() if hasattr(given, "to_arrow") else pa.table(given))
    if isinstance(given, Mapping):
        # As objects, whole numbers beside a None keep all their digits.
        lists = {name: np.array(c, object) for name, c in given.items() if isinstance(c, list)}
        return from_frame(pd.DataFrame({**given, **lists}))
    first = given[0] if isinstance(given, list | tuple) and given else None
    if isinstance(first, Mapping | pd.Series) and not isinstance(first.keys(), pd.RangeIndex):
        return from_frame(pd.DataFrame([dict(row) for row in given], dtype=object))
    return None


def _unnamed(given: Any) -> Table:
    mixed = isinstance(given, list | tuple) and not any(isinstance(r, np.ndarray) for r in given)
    array = np.asanyarray(given, object if mixed else None)
    if not array.ndim or not array.size:
        raise ValueError("it is empty, sparse or a single value")
    flat = array.reshape(len(array), -1)
    names = [f"x{number + 1}" for number in range(flat.shape[1])]
    table = from_frame(pd.DataFrame(flat, columns=names, copy=False))
    table.named, table.image = False, array.shape[1:] if array.ndim > 2 else None
    return table


def _plain(column: pd.Series) -> pd.Series | None:
    """The column in one of a Table's types, or None if it is binary or nested."""
    if column.dtype.kind not in "iuf" or isinstance(column.dtype, pd.SparseDtype):
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column.dropna())
    if kind == "string":
        return column.astype("str")
    if kind in ("integer", "floating", "mixed-integer-float"):
        if kind == "integer" and not column.hasnans:
            return pd.Series(column.to_numpy()).infer_objects()
        numbers = column.to_numpy(float, na_value=np.nan)
        if kind == "floating" or not (np.abs(numbers) >= 2**53).any():
            return pd.Series(numbers)
    try:
        cells = [_cell(cell) for cell in column.to_numpy(object, na_value=None)]
    except ValueError:
        return None
    return pd.Series(cells, dtype=object if None in cells or kind.startswith("mixed") else None)


def _cell(cell: object) -> object:
    if not pd.api.types.is_scalar(cell) and pd.api.types.is_list_like(cell):
        raise ValueError("nested")
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if isinstance(cell, bytes):
        return cell.decode()
    return cell if isinstance(cell, CELL) else str(cell)
