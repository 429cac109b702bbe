"""Copies of a row. With one in training and one in test, learning by heart looks like skill."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mlp.data.columns.categories import loose
from mlp.nn.activations import Array

SAMPLE_ROWS = 5000
BLOCK_ROWS, BLOCK_SHARE = 1000, 0.05
"""So many equal rows, or 50 that are this share of all, are a kind of case and no copies."""


def row_digests(features: pd.DataFrame, key: Callable[[str], str] = loose) -> Array:
    """Equal rows have equal sums under any weights; unequal rows all but never do."""
    numbers = features.copy(deep=False)
    for name in features.columns[features.dtypes == "category"]:
        column = features[name].array
        numbers[name] = (pd.util.hash_array(column.categories.map(key).to_numpy(object)) >> 12)[
            column.codes
        ]
    weights = np.random.default_rng(0).integers(0, 2**63, numbers.shape[1], np.uint64) * 2 + 1
    digests, step = np.zeros(len(numbers), np.uint64), max(1024, 2**18 // (1 + numbers.shape[1]))
    for start in range(0, len(numbers), step):
        bits = (numbers.iloc[start : start + step].to_numpy(float) + 0.0).view(np.uint64)
        digests[start : start + step] = (bits ^ (bits >> 31)) @ weights
    return digests


def find_copies(features: pd.DataFrame, y: Array, rows: Array) -> Array | None:
    """A number for each row that only its copies among `rows` share; None if there are none.

    Each copy may have got a reference or a time of its own, so such columns are first left out.
    """
    sample = features.iloc[rows[:: 1 + len(rows) // SAMPLE_ROWS]].select_dtypes("number")
    whole = sample.columns[(sample.iloc[:20] % 1 == 0).all() & (sample.iloc[0] > 255)]
    stamps = [name for name in whole if sample[name].nunique() > 0.9 * len(sample)]
    found = _copies(features.drop(columns=stamps), y, rows) if stamps else None
    return _copies(features, y, rows) if found is None else found


def _copies(features: pd.DataFrame, y: Array, rows: Array) -> Array | None:
    """Rows are equal by nature if their columns have so few values that chance repeats them, or
    if their targets mostly differ."""
    same = pd.factorize(row_digests(features)[rows])[0]
    sizes, count = np.bincount(same)[same], len(rows)
    repeated = (sizes > 1) & (sizes < min(BLOCK_ROWS, max(50, BLOCK_SHARE * count)))
    if not repeated.any():
        return None
    others = rows[(sizes == 1) | repeated]
    sample = features.iloc[others[:: 1 + len(others) // SAMPLE_ROWS]]
    chance = float(len(others))  # becomes the number of equal rows that a row can expect
    for _, column in sample.items():
        chance *= np.square(column.value_counts(normalize=True, dropna=False)).sum()
        if chance * count < 1e-3:
            break
    expected = chance * len(others)
    answers = pd.DataFrame(y[rows][repeated]).groupby(same[repeated])
    agreeing = (answers.transform("nunique") == 1).all(axis=1).mean()
    if chance > 0.5 or repeated.sum() < 2 * expected + 6 * expected**0.5 or agreeing < 0.5:
        return None
    copies = count + np.arange(len(y))
    copies[rows[repeated]] = same[repeated]
    return copies


def join_units(groups: Array | None, copies: Array | None) -> Array | None:
    """Groups that share a copied row become one, unless that would leave too few."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    from scipy.sparse import coo_array, csgraph

    size = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups)), (groups, groups.max() + 1 + copies)), (size, size))
    joined: Array = csgraph.connected_components(links, directed=False)[1][groups]
    return (
        joined
        if np.bincount(joined).max() <= max(np.bincount(groups).max(), len(groups) / 10)
        else groups
    )
