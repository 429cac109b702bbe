"""How sure a mean over rows is, when rows of one unit (a group, a block of time) vary together."""

import math

import numpy as np

from mlp.nn.activations import Array

Z = 1.96
RESAMPLES = 2000
MOST_UNITS = 1000


def variance_of_mean(values: Array, units: Array) -> float:
    """`units` numbers each row's unit from 0."""
    deviations = np.bincount(units, values - values.mean())
    count = len(deviations)
    return float(np.square(deviations).sum() / len(values) ** 2 * count / max(1, count - 1))


def margin(values: Array, units: Array) -> float:
    """Half the width of a 95% interval for the mean, by Student's t if the units are few."""
    factor = Z
    if units.max() < 200:
        from scipy.special import stdtrit

        factor = stdtrit(units.max(), 0.975)
    return factor * math.sqrt(variance_of_mean(values, units))


def balancing(y: Array) -> Array:
    """Row weights under which the mean error is the mean of the classes' errors."""
    _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    weights: Array = len(y) / len(counts) / counts[classes]
    return weights


def interval(values: Array, units: Array, fraction: bool) -> tuple[float, float]:
    """A 95% interval for the mean of errors that are fractions or, if not, squares.

    Wilson's for independent right-or-wrong rows. Otherwise the units are resampled
    (bootstrap-t), which allows for skew; for fractions it is never narrower than Wilson's.
    """
    mean, rows = float(values.mean()), len(values)
    bounds = [mean]
    if fraction:
        centre = (mean + Z**2 / (2 * rows)) / (1 + Z**2 / rows)
        half = Z * math.sqrt(mean * (1 - mean) / rows + Z**2 / (4 * rows**2)) / (1 + Z**2 / rows)
        bounds += [centre - half, centre + half]
    if not fraction or units.max() + 1 < rows:
        bounds += _resampled(values, units)
    return max(0.0, min(bounds)), min(1.0 if fraction else math.inf, max(bounds))


def _resampled(values: Array, units: Array) -> list[float]:
    rng, count = np.random.default_rng(0), int(units.max()) + 1
    units = (rng.permutation(count) % MOST_UNITS)[units]
    sums, sizes = np.bincount(units, values), np.bincount(units)

    def mean_and_error(sums: Array, sizes: Array) -> tuple[Array, Array]:
        mean = sums.sum(-1) / sizes.sum(-1)
        deviations = sums - mean[..., np.newaxis] * sizes
        return mean, np.sqrt(np.square(deviations).sum(-1)) / sizes.sum(-1)

    mean, error = mean_and_error(sums, sizes)
    drawn = rng.integers(len(sums), size=(RESAMPLES, len(sums)))
    means, errors = mean_and_error(sums[drawn], sizes[drawn])
    usable = errors > 1e-9 * error
    if not error or not usable.any():
        return []
    pivots = np.quantile((means - mean)[usable] / errors[usable], [0.025, 0.975])
    return [float(bound) for bound in mean - pivots * error]
