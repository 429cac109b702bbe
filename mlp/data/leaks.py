"""Columns that would flatter a model: they give the target away, or mark related rows."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlp.data.columns import Column, is_named_like_id
from mlp.data.table import Finding, words
from mlp.data.target import Target
from mlp.errors import listing
from mlp.nn.activations import Array

FEWEST_ROWS = 20
PEOPLE = {"subject", "patient", "person", "participant", "user", "customer", "client", "speaker"}
PEOPLE |= {"student", "employee", "household", "family", "animal", "respondent", "member", "subj"}
SETTLE = "List it under data.drop, or under data.keep if it is truly known at prediction time."


def find_leaks(
    features: dict[Column, Array], target: Target, y: Array, kept: set[str]
) -> Iterator[Finding]:
    """Leaks among `features`, each given as numbers or category codes for the rows of `y`."""
    # With a single column, predicting the target from it is the whole point.
    if len(y) < FEWEST_ROWS or len(features) < 2:
        return
    answers = y.reshape(len(y), -1).astype(float)
    for name, answer in zip(target.names, answers.T, strict=True):
        if np.ptp(answer) == 0:
            continue
        copies = [
            column
            for column, values in features.items()
            if _gives_away(values, column.kind == "category", answer, target.kind != "values")
        ]
        for column in copies:
            if column.name not in kept:
                message = f"{column.name!r} gives the target {name!r} away. {SETTLE}"
                yield Finding("leak", [column.name], message, stops=True)
        numbers = {
            c.name: values
            for c, values in features.items()
            if c.kind == "number" and c not in copies
        }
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


def _rank_correlation(values: Array, answer: Array) -> float:
    known = np.isfinite(values)
    if known.sum() < max(FEWEST_ROWS, len(values) / 2):
        return 0.0
    first, second = (pd.Series(array[known]).rank().to_numpy() for array in (values, answer))
    return abs(float(np.corrcoef(first, second)[0, 1])) if np.ptp(first) * np.ptp(second) else 0.0


def _gives_away(values: Array, category: bool, answer: Array, classes: bool) -> bool:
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
    return bool(by_guessing >= 8 and (guess != answer)[common].sum() <= 0.01 * by_guessing)


def _formula(numbers: dict[str, Array], answer: Array) -> tuple[list[str], str]:
    """The columns of which the target is an exact sum or product, if there are any."""
    filled = {name: v for name, v in numbers.items() if np.isfinite(v).mean() > 0.9}
    if terms := _linear_terms(filled, answer):
        return terms, "a sum or difference"
    positive = {name: np.log(v) for name, v in filled.items() if np.nanmin(v) > 0}
    if answer.min() > 0 and (terms := _linear_terms(positive, np.log(answer))):
        return terms, "a product or ratio"
    return [], ""


def _linear_terms(numbers: dict[str, Array], answer: Array) -> list[str]:
    if len(numbers) < 2 or len(answer) < 2 * len(numbers):
        return []
    x = np.column_stack(list(numbers.values()))
    whole = np.isfinite(x).all(1)
    x, answer = x[whole], answer[whole]
    if len(x) < max(FEWEST_ROWS, 2 * x.shape[1]) or np.ptp(answer) == 0:
        return []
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
    return [name for name, is_used in zip(numbers, used, strict=True) if is_used]


def find_group(
    name: str, codes: Array, levels: list[str], y: Array, classes: bool
) -> Finding | None:
    """A finding if the column is a repeating id, so that its rows should stay in one part."""
    parts = [part for part in words(name) if not is_named_like_id(part)]
    if len(levels) < 5 or len(codes) < 1.5 * len(levels):
        return None
    person = bool(parts) and parts[-1] in PEOPLE and (len(parts) == 1 or is_named_like_id(name))
    if not person and (parts or not is_named_like_id(name) or name.lower() in ("no", "code")):
        serials = all(re.fullmatch(r"[^\W\d]+[-_ ]?\d{2,}", level) for level in levels if level)
        alike = len(levels) >= 10 and (words(name)[-1:] == ["id"] or serials)
        if not alike or _shared(codes, y, classes) < 0.25:
            return None
    message = (
        f"{name!r} is an id that repeats: {len(levels):,} values in {len(codes):,} rows. With one "
        f"id's rows in both training and test, the error would flatter. Set split.group: {name}; "
        "or list it under data.keep or data.drop if new rows will have these same ids."
    )
    return Finding("group", [name], message, stops=True)


def could_be_group(name: str, numeric: bool) -> bool:
    return not numeric or is_named_like_id(name) or bool(PEOPLE & set(words(name)))


def _shared(codes: Array, y: Array, classes: bool) -> float:
    """The share of the target's variation that rows with one code have in common."""
    order = np.random.default_rng(0).permutation(len(codes))
    answer = y.reshape(len(y), -1)[:, 0].astype(float)

    def differences(rows: Array) -> Array:
        steps = np.diff(answer[rows])
        return steps != 0 if classes else np.square(steps)

    grouped = order[np.argsort(codes[order], kind="stable")]
    within = differences(grouped)[np.diff(codes[grouped]) == 0].mean()
    return float(1 - within / max(differences(order).mean(), 1e-300))
