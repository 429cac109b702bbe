"""Columns that would flatter a model because they give the target away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlp.data.table import Finding, words
from mlp.data.target import Target
from mlp.errors import listing
from mlp.nn.activations import Array

FEWEST_ROWS = 20
SAMPLE_CELLS = 400_000
SETTLE = "List it under data.drop, or under data.keep if it is truly known at prediction time."


def find_leaks(
    features: pd.DataFrame, rows: Array, target: Target, y: Array, kept: set[str]
) -> Iterator[Finding]:
    """Leaks among the columns of `features`, whose `rows` have the targets `y`."""
    if len(y) < FEWEST_ROWS:
        return
    size = max(500, min(10_000, SAMPLE_CELLS // max(1, features.shape[1])))
    shuffled = np.random.default_rng(0).permutation(len(y))
    for name, answer in zip(target.names, y.reshape(len(y), -1).T.astype(float), strict=True):
        if np.ptp(answer) == 0:
            continue
        # A sample finds the suspects. It takes in rows of each rare answer, so they count for
        # more than they should, and all rows have the last word.
        kinds = answer if target.kind != "values" else answer != np.median(answer)
        early = pd.Series(kinds[shuffled]).groupby(kinds[shuffled]).cumcount().to_numpy() < 30
        picked = shuffled[early | (np.arange(len(y)) < size)]
        sample = {other: _numbers(column) for other, column in features.iloc[rows[picked]].items()}
        coded, classes = features.dtypes == "category", target.kind != "values"
        copies = [
            other
            for other, values in sample.items()
            if _gives_away(values, coded[other], answer[picked], classes)
            and _gives_away(
                _numbers(features[other])[rows[shuffled]], coded[other], answer[shuffled], classes
            )
        ]
        for other in copies:
            if other not in kept:
                message = f"{other!r} gives the target {name!r} away. {SETTLE}"
                yield Finding("leak", [other], message, stops=True)
        numbers = {c: values for c, values in sample.items() if not coded[c] and c not in copies}
        answer = answer[picked]
        terms, how = _formula(numbers, answer)
        if terms and not kept & set(terms):
            message = (
                f"The target {name!r} is exactly {how} of {listing(map(repr, terms))}. List them "
                "under data.drop, or under data.keep if they are truly known at prediction time."
            )
            yield Finding("leak", terms, message, stops=True)
        for other, values in numbers.items():
            related = target.kind == "values" and set(words(other)) & set(words(name))
            if related and other not in kept and (rho := _rank_correlation(values, answer)) > 0.9:
                message = (
                    f"{other!r} is named like the target and follows it closely (rank correlation "
                    f"{rho:.2f}). If it is not known at prediction time, list it under data.drop."
                )
                yield Finding("near_leak", [other], message)


def _numbers(column: pd.Series) -> Array:
    values = column.cat.codes.where(column != "") if column.dtype == "category" else column
    return np.asarray(values, float)


def _gives_away(values: Array, category: bool, answer: Array, classes: bool) -> bool:
    """A gap can give the target away, and so can the cells around the gaps."""
    known = ~np.isnan(values)
    gappy = max(FEWEST_ROWS, len(known) / 2) < known.sum() < len(known)
    return _predicts(values, category, answer, classes) or (
        gappy and _predicts(values[known], category, answer[known], classes)
    )


def _rank_correlation(values: Array, answer: Array) -> float:
    known = np.isfinite(values)
    if known.sum() < max(FEWEST_ROWS, len(values) / 2):
        return 0.0
    first, second = (pd.Series(array[known]).rank().to_numpy() for array in (values, answer))
    return abs(float(np.corrcoef(first, second)[0, 1])) if np.ptp(first) * np.ptp(second) else 0.0


def _predicts(values: Array, category: bool, answer: Array, classes: bool) -> bool:
    """Whether the column leaves under 1% of what guessing gets wrong. Strong is not enough."""
    if not category and not classes:
        return _rank_correlation(values, answer) > 0.9995
    # Predict each row by its neighbour in the column's order. The rows come shuffled.
    order = np.argsort(values, kind="stable")
    ranked, answer = np.nan_to_num(values[order], nan=1e300), answer[order]
    gaps = np.diff(ranked, prepend=-np.inf, append=np.inf)
    neighbour = np.arange(len(answer)) + np.where(gaps[:-1] <= gaps[1:], -1, 1)
    judged = np.minimum(gaps[:-1], gaps[1:]) == 0 if category else np.ones(len(answer), bool)
    if judged.mean() < 0.8:
        return False
    guess, answer = answer[neighbour][judged], answer[judged]
    if not classes:
        return bool(np.mean(np.square(guess - answer)) < 1e-3 * answer.var())
    counts = np.bincount(answer.astype(int))
    common = counts[answer.astype(int)] > 1
    by_guessing = common.sum() - counts.max()
    # A column with one value for each class needs few rows to show that it is a copy.
    fewest = 2 if np.count_nonzero(gaps) <= len(counts) + 1 else 8
    return bool(by_guessing >= fewest and (guess != answer)[common].sum() <= 0.01 * by_guessing)


def _formula(numbers: dict[str, Array], answer: Array) -> tuple[list[str], str]:
    """The columns of which the target is an exact sum or product, if there are any."""
    with np.errstate(all="ignore"):
        logarithms = {name: np.log(values) for name, values in numbers.items()}, np.log(answer)
    for how, (columns, total) in (
        ("a sum or difference", (numbers, answer)),
        ("a product or ratio", logarithms),
    ):
        # Columns with many gaps join last, since together they may leave no whole row.
        tried = 0
        for share in (0.9, 0.6):
            filled = {name: v for name, v in columns.items() if np.isfinite(v).mean() > share}
            if len(filled) > tried and len(terms := _linear_terms(filled, total)) > 1:
                return terms, how
            tried = len(filled)
    return [], ""


def _linear_terms(numbers: dict[str, Array], answer: Array) -> list[str]:
    x = np.column_stack(list(numbers.values()))
    whole = np.isfinite(x).all(1) & np.isfinite(answer)
    x, answer, names = x[whole], answer[whole], np.array(list(numbers), object)
    if len(x) < FEWEST_ROWS or np.ptp(answer) == 0:
        return []
    if x.shape[1] > len(x) / 2:  # So many columns could fit anything: take the likeliest.
        likeliest = np.argsort(-np.abs((answer - answer.mean()) @ x) / (x.std(0) + 1e-300))
        picked = np.sort(likeliest[: len(x) // 2])
        x, names = x[:, picked], names[picked]
    spread = np.where(np.ptp(x, axis=0) > 0, x.std(0), 1)
    x, centred = (x - x.mean(0)) / spread, answer - answer.mean()
    weights = np.linalg.lstsq(x.T @ x, x.T @ centred)[0]
    # Loose enough for a total that was rounded after adding.
    if np.mean(np.square(x @ weights - centred)) > 1e-5 * answer.var():
        return []
    used = np.abs(weights) > 2e-3 * answer.std()
    sizes = np.abs(weights / spread)[used]
    # Unequal weights on all the columns are just data without noise.
    if np.ptp(sizes) > 0.02 * sizes.max() and (used.all() or used.sum() > 4):
        return []
    return list(names[used])
