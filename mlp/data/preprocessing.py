"""Raw columns to network inputs. Fitted on training rows alone, and the same code predicts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from mlp.data import cells
from mlp.data.dataset import Schema
from mlp.nn.activations import Array

CHUNK_CELLS = 2**18
SAMPLE_CELLS = 2**20
MOST_LEVELS = 200
QUANTILES = np.linspace(0, 1, 65)
DAY = 86_400
CYCLES = np.array([365.2425 * DAY, 7 * DAY, DAY])
SKEWED = 2.0
FARTHEST = 1e30


@dataclass
class Preprocessor:
    """Makes a row of inputs: scaled measures, marks for missing ones, one-hot categories, and 1.

    A measure is a number column or a part of a date: its time, or its place in a year, week or day.
    """

    schema: Schema
    normalize: str
    levels: dict[str, list[str]] = field(default_factory=dict)
    """Each category column's common values, which have an input each."""
    rare: dict[str, list[str]] = field(default_factory=dict)
    """Its other values, which share one input with values not seen in training."""
    date_parts: dict[str, list[int]] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    """By measure: `median`, `marked` (has gaps), `spread` (above 0 if compressed), and either
    `centre` and `scale`, or `knots`."""

    @classmethod
    def fit(cls, schema: Schema, normalize: str, frame: pd.DataFrame, at: Array, y: Array) -> Self:
        """Fit on the rows `at` of `frame`, whose targets are `y`."""
        self = cls(schema, normalize)
        for column in schema.columns:
            if column.kind == "category":
                self._fit_levels(frame[column.name].iloc[at])
            elif column.kind == "date":
                self._fit_date(frame[column.name].iloc[at], column.day_first)
        size = max(1000, min(20_000, SAMPLE_CELLS // len(schema.columns)))
        picked = np.sort(np.random.default_rng(0).permutation(len(at))[:size])
        sample = self._measures(frame.iloc[at[picked]])
        count = sample.shape[1]
        sample[:, np.isnan(sample).all(0)] = 0
        median = np.nanmedian(sample, 0) if np.isnan(sample).any() else np.median(sample, 0)
        self.arrays = {"median": median, "spread": np.zeros(count), "marked": np.zeros(count, bool)}
        self._centre(sample)
        if normalize == "quantile":
            self.arrays["knots"] = np.quantile(sample, QUANTILES, axis=0).T
        elif normalize != "none" and not schema.image:
            self.arrays["spread"] = _spreads(sample, y[picked], schema.target.kind == "classes")
        self._fit_range(frame, at)
        return self

    @property
    def n_inputs(self) -> int:
        one_hot = sum(len(levels) + bool(self.rare[name]) for name, levels in self.levels.items())
        return len(self.arrays["marked"]) + int(self.arrays["marked"].sum()) + one_hot

    def transform(self, frame: pd.DataFrame, at: Array) -> Iterator[Array]:
        """The float32 inputs of the rows `at`, in chunks of (rows, n_inputs + 1)."""
        arrays = self.arrays
        for chunk in _chunks(frame, at, self.n_inputs):
            x = np.zeros((len(chunk), self.n_inputs + 1), np.float32)
            values = self._measures(chunk)
            gaps = self._centre(values)
            if "knots" in arrays:
                for column, knots in zip(values.T, arrays["knots"], strict=True):
                    # From both ends, so that a value shared by many rows gets their middle rank.
                    down = np.interp(-column, -knots[::-1], QUANTILES[::-1])
                    column[:] = np.interp(column, knots, QUANTILES) + down - 1
            else:
                values -= arrays["centre"]
                values /= arrays["scale"]
            start, end = values.shape[1], values.shape[1] + arrays["marked"].sum()
            np.clip(values, -FARTHEST, FARTHEST, out=x[:, :start], casting="same_kind")
            x[:, start:end] = gaps[:, arrays["marked"]]
            for name, levels in self.levels.items():
                codes, keys = cells.categories(chunk[name], self.schema.missing)
                place = pd.Index(levels).get_indexer(keys)[codes]
                lit = (place >= 0) | bool(self.rare[name])
                x[np.flatnonzero(lit), end + np.where(place < 0, len(levels), place)[lit]] = 1
                end += len(levels) + bool(self.rare[name])
            x[:, -1] = 1
            yield x

    def unseen(self, frame: pd.DataFrame) -> Counter[str]:
        """For each category column, the number of rows whose value training never saw."""
        found: Counter[str] = Counter()
        for name, levels in self.levels.items():
            codes, keys = cells.categories(frame[name], self.schema.missing)
            found[name] = int((~pd.Index(keys).isin([*levels, *self.rare[name]]))[codes].sum())
        return +found

    def to_json(self) -> dict[str, Any]:
        arrays = {name: array.tolist() for name, array in self.arrays.items()}
        return {key: value for key, value in vars(self).items() if key != "schema"} | {
            "arrays": arrays
        }

    @classmethod
    def from_json(cls, schema: Schema, values: dict[str, Any]) -> Self:
        arrays = {
            n: np.array(a, bool if n == "marked" else float) for n, a in values["arrays"].items()
        }
        return cls(schema, **{**values, "arrays": arrays})

    def _fit_levels(self, column: pd.Series) -> None:
        codes, keys = cells.categories(column, self.schema.missing)
        counts = np.bincount(codes)
        common = counts >= min(10, 1 + len(column) // 200)
        common[np.argsort(-counts, kind="stable")[MOST_LEVELS:]] = False
        self.levels[column.name] = [key for key, keep in zip(keys, common, strict=True) if keep]
        self.rare[column.name] = [key for key, keep in zip(keys, common, strict=True) if not keep]

    def _fit_date(self, column: pd.Series, day_first: bool) -> None:
        """Keep the cycles that the dates go round, and the time itself unless it must be
        extrapolated, as in a split by time."""
        times = cells.seconds(column, day_first, self.schema.missing)
        times = times[np.isfinite(times)]
        parts = [] if column.name == self.schema.time else [0]
        for index, cycle in enumerate(CYCLES if len(times) else ()):
            if np.ptp(times) > 0.9 * cycle and np.ptp(times % cycle) > 0:
                parts += [1 + index, 1 + len(CYCLES) + index]
        self.date_parts[column.name] = parts

    def _fit_range(self, frame: pd.DataFrame, at: Array) -> None:
        count = len(self.arrays["median"])
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        total, squares = np.zeros(count), np.zeros(count)
        for chunk in _chunks(frame, at, count):
            values = self._measures(chunk)
            self.arrays["marked"] |= self._centre(values).any(0)
            low, high = np.minimum(low, values.min(0)), np.maximum(high, values.max(0))
            total += values.sum(0)
            squares += np.einsum("ij,ij->j", values, values)
        median, mean = self.arrays["median"], total / len(at)
        variance = (squares / len(at) - mean**2).clip(0)
        if self.schema.image:
            # One scale for all pixels: a corner that is lit once in training must not explode.
            low, high = (low + median).min() - median, (high + median).max() - median
            variance = np.full(count, variance.mean())
        centre, scale = {
            "minmax": ((low + high) / 2, (high - low) / 2),
            "standard": (mean, np.sqrt(variance)),
        }.get(self.normalize, (-median, np.ones(count)))
        # A column that is constant in training has taught nothing, so it stays at 0.
        self.arrays |= {"centre": centre, "scale": np.where(scale > 0, scale, 1e300)}

    def _measures(self, frame: pd.DataFrame) -> Array:
        """(rows, measures) in float64, with NaN for no value."""
        missing = self.schema.missing
        names = [column.name for column in self.schema.columns if column.kind == "number"]
        block = frame if list(frame.columns) == names else frame[names]
        if missing or any(dtype.kind not in "iuf" for dtype in set(block.dtypes)):
            parts = [cells.require_numbers(block[name], missing)[:, np.newaxis] for name in names]
        else:
            parts = [np.ascontiguousarray(block.to_numpy()).astype(float)]
        for column in self.schema.columns:
            if column.kind == "date":
                times = cells.seconds(frame[column.name], column.day_first, missing)[:, np.newaxis]
                angles = 2 * np.pi * (times % CYCLES) / CYCLES
                every = np.hstack([times, np.sin(angles), np.cos(angles)])
                parts.append(every[:, self.date_parts[column.name]])
        return parts[0] if len(parts) == 1 else np.hstack([np.empty((len(frame), 0)), *parts])

    def _centre(self, values: Array) -> Array:
        """In place: subtract the median, fill gaps with it, compress. Returns the gaps."""
        values -= self.arrays["median"]
        gaps: Array = ~np.isfinite(values)
        if gaps.any():
            values[gaps] = 0
        if len(skewed := np.flatnonzero(self.arrays["spread"])):
            values[:, skewed] = np.arcsinh(values[:, skewed] / self.arrays["spread"][skewed])
        return gaps


def _chunks(frame: pd.DataFrame, at: Array, width: int) -> Iterator[pd.DataFrame]:
    step = max(1024, CHUNK_CELLS // max(1, width))
    for start in range(0, len(at), step):
        yield frame.iloc[at[start : start + step]]


def _spreads(centred: Array, y: Array, classes: bool) -> Array:
    """For each long-tailed measure, the s of asinh(x / s), which pulls its tail in; else 0.

    A measure is left alone if the target follows it more closely as it is.
    """
    spreads = np.zeros(centred.shape[1])
    standard = (centred - centred.mean(0)) / np.where(centred.std(0) > 0, centred.std(0), 1)
    answers = np.equal.outer(y, np.unique(y)) if classes else y
    answers = (answers - answers.mean(0)) / np.where(answers.std(0) > 0, answers.std(0), 1)

    def fit(values: Array) -> float:
        return float(
            np.linalg.norm((values - values.mean()) @ answers) / values.std() / len(values)
        )

    squares = standard * standard
    tailed = (np.abs((squares * standard).mean(0)) > SKEWED) | ((squares * squares).mean(0) > 20)
    for index in np.flatnonzero(tailed):
        values = centred[:, index]
        if len(np.unique(values)) > 20:
            spread = np.median(np.abs(values[values != 0]))
            if fit(np.arcsinh(values / spread)) > 0.97 * fit(values) - len(values) ** -0.5:
                spreads[index] = spread
    return spreads
