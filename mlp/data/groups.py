"""Ids that repeat, such as a patient's: their rows belong in one part."""

import re

import numpy as np

from mlp.data.table import Finding, plain_name, words
from mlp.nn.activations import Array

_PERSON = "subject|subj|patient|person|participant|user|customer|client|speaker|respondent|student"
_OTHER = "pat|cust|employee|household|family|animal|member"
_NUMBERED = re.compile(rf"id|uuid|.*({_PERSON}|{_OTHER})(id|uuid|#|no|nr|num|number|code|key)")


def could_be_group(name: str, numeric: bool) -> bool:
    named = _NUMBERED.fullmatch(plain_name(name)) or re.fullmatch(_PERSON, plain_name(name))
    return not numeric or bool(named) or words(name)[-1:] == ["id"]


def find_group(
    name: str, codes: Array, levels: list[str], y: Array, classes: bool
) -> Finding | None:
    """A person's id counts by its name. What could as well be a category must also have rows that
    share their targets."""
    codes, y = (codes[codes > 0], y[codes > 0]) if levels[0] == "" else (codes, y)
    if len(levels) < 5 or len(codes) < 1.15 * len(levels):
        return None
    many, person = len(levels) >= 10, re.fullmatch(_PERSON, plain_name(name))
    if not (_NUMBERED.fullmatch(plain_name(name)) or (person and many)):
        serials = all(re.fullmatch(r"[^\W\d]+[-_ ]?\d{2,}", level) for level in levels if level)
        alike = person or (many and (words(name)[-1:] == ["id"] or serials))
        if not alike or _shared(codes, y, classes) < 0.25:
            return None
    message = (
        f"{name!r} is an id that repeats: {len(levels):,} values in {len(codes):,} rows. With one "
        f"id's rows in both training and test, the error would flatter. Set split.group: {name}; "
        "or list it under data.keep or data.drop if new rows will have these same ids."
    )
    return Finding("group", [name], message, stops=True)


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
