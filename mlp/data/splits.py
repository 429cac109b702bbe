"""Which rows train, validate and test."""

import numpy as np
import pandas as pd

from mlp.config.study import Split
from mlp.data.columns.categories import loose
from mlp.data.columns.cells import NO_CATEGORY
from mlp.data.table import words
from mlp.errors import MlpError
from mlp.nn.activations import Array

TRAIN, VALIDATION, TEST = range(3)
PARTS = ("train", "validation", "test")
SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "val", "valid", "validate", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "holdout"), TEST),
}


def stated_parts(column: pd.Series) -> Array:
    """The parts that a column gives, by name or as a yes/no column such as `is_train`."""
    spellings = dict(SPELLINGS)
    for word, yes, no in (("train", TRAIN, TEST), ("test", TEST, TRAIN)):
        if word in words(str(column.name)):
            spellings |= {"1": yes, "true": yes, "yes": yes, "0": no, "false": no, "no": no}
    cells = pd.Categorical(column)
    parts: Array = np.array([spellings.get(loose(c), -1) for c in cells.categories])[cells.codes]
    if (parts < 0).any():
        first = int(parts.argmin())
        raise MlpError(
            f"split.column {column.name!r} holds {str(column.iloc[first])!r} in row "
            f"{column.index[first] + 1} of the data; use train, validation or test in every row."
        )
    return parts


def group_numbers(column: pd.Series) -> Array:
    """A number for each value. A row with no value is a group of its own."""
    cells = pd.Categorical(column)
    keys, places = np.unique([*map(loose, cells.categories)], return_inverse=True)
    codes = places[cells.codes]
    return np.where(
        np.isin(keys, list(NO_CATEGORY))[codes], len(keys) + np.arange(len(codes)), codes
    )


def assign(
    split: Split, parts: Array, strata: Array, units: Array | None, times: Array | None
) -> tuple[Array, Array]:
    """Each row's part, and the fold in which it validates (-1 for none).

    `parts` holds what the data states already; the parts that it lacks are drawn from its training
    rows, in equal shares of each stratum. The rows of a unit stay together.
    """
    parts, pool = parts.copy(), int((parts == TRAIN).sum())
    if split.folds:
        parts[parts == VALIDATION] = TRAIN
    for part, share in ((TEST, split.test), (VALIDATION, 0 if split.folds else split.validation)):
        if share and not (parts == part).any():
            free, count = np.flatnonzero(parts == TRAIN), max(1, round(share * pool))
            if times is not None:
                drawn = _latest(times[free], count)
            else:
                rng = np.random.default_rng([split.seed, part])
                drawn = _draw(strata[free], None if units is None else units[free], count, rng)
            parts[free[drawn]] = part
            if drawn.all() or not drawn.any():
                raise MlpError(
                    f"split.{PARTS[part]} is {share}, but there are too few rows, groups or times "
                    "to set that part aside and still train; lower it, or add data."
                )
    folds = np.where(parts == VALIDATION, 0, -1)
    if split.folds:
        free = np.flatnonzero(parts == TRAIN)
        rng = np.random.default_rng([split.seed, VALIDATION])
        member, order, _, _ = _shuffled(strata[free], None if units is None else units[free], rng)
        if len(order) < split.folds:
            raise MlpError(
                f"split.folds is {split.folds}, but only {len(order)} rows or groups lie outside "
                "the test part; use fewer folds."
            )
        folds[free] = (np.argsort(order) % split.folds)[member]
    return parts, folds


def _shuffled(
    strata: Array, units: Array | None, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Each row's unit; the units by stratum and then at random; their strata and sizes so."""
    if units is None:
        member = first = np.arange(len(strata))
    else:
        _, first, member = np.unique(units, return_index=True, return_inverse=True)
    order = rng.permutation(len(first))
    order = order[np.argsort(strata[first][order], kind="stable")]
    return member, order, strata[first][order], np.bincount(member)[order]


def _draw(strata: Array, units: Array | None, count: int, rng: np.random.Generator) -> Array:
    member, order, stratum, sizes = _shuffled(strata, units, rng)
    totals = np.bincount(stratum, sizes)
    before = (totals.cumsum() - totals)[stratum]
    # How far through its stratum each unit lies. The last of each is drawn last, so it trains.
    depth = (sizes.cumsum() - before - sizes / 2) / totals[stratum]
    depth[np.append(np.diff(stratum) != 0, True)] += 1
    # Complex numbers sort by depth and then at random, and quickly, as each stratum is in order.
    queue = np.argsort(depth + 1j * rng.random(len(depth)), kind="stable")
    taken = 1 + np.abs(sizes[queue].cumsum() - count).argmin()
    chosen = np.zeros(len(order), bool)
    chosen[order[queue[:taken]]] = True
    drawn: Array = chosen[member]
    return drawn


def _latest(times: Array, count: int) -> Array:
    """About the last `count` rows. Rows of one time stay together."""
    ordered = np.sort(times)
    drawn: Array = times >= ordered[-min(count, len(times))]
    return times > ordered[0] if drawn.all() else drawn


def blocks(times: Array) -> Array:
    """Numbers for runs of neighbouring times, which vary together and so are resampled whole."""
    count = max(2, min(round(len(times) ** 0.5), 20))
    return np.argsort(np.argsort(times, kind="stable")) * count // max(1, len(times))
