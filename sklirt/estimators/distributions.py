"""Distributions as users give them: checked, and turned into priors, grids and weights."""

from numbers import Number
from typing import Any

import numpy as np
from scipy import stats

from sklirt.arrays import Array, check_choice, check_count, finite_vector
from sklirt.core.distribution import LatentDistribution
from sklirt.core.priors import ContinuousPrior, DiscretePrior, NormalPrior, Prior
from sklirt.limits import check_grid_size

# Freezing a distribution takes longer than scoring a class, so the default is frozen once.
STANDARD_NORMAL = stats.norm(0.0, 1.0)


def frozen_normal(mean: float, sd: float) -> Any:
    return STANDARD_NORMAL if (mean, sd) == (0, 1) else stats.norm(mean, sd)


def check_frozen(distribution: Any, name: str) -> None:
    if isinstance(distribution, Number):
        raise ValueError(
            f"{name} must be a distribution; got the number {distribution}. RandomizedSearchCV "
            "samples a bare distribution into a number, so list the candidates: [stats.norm(0, 1)]."
        )
    if not isinstance(getattr(distribution, "dist", None), stats.rv_continuous):
        hint = ""
        if isinstance(distribution, stats.rv_continuous):
            hint = " Call it to freeze it."
        elif hasattr(distribution, "icdf"):
            hint = " SciPy's new classes, such as stats.Normal, lose their parameters when cloned."
        raise ValueError(
            f"{name} takes a frozen continuous scipy.stats distribution, such as stats.norm(0, 1), "
            f"or a LatentDistribution; got {type(distribution).__name__}.{hint}"
        )
    low, high = distribution.support()
    if np.ndim(low) or not low < high:
        raise ValueError(f"{name} must be one distribution, with valid parameters.")


def to_prior(distribution: Any, name: str) -> Prior:
    if distribution is STANDARD_NORMAL:
        return NormalPrior(0.0, 1.0)
    if isinstance(distribution, LatentDistribution):
        return DiscretePrior(distribution.points, distribution.weights)
    check_frozen(distribution, name)
    mean, variance = map(float, distribution.stats())
    if not (np.isfinite(mean) and 0 < variance < np.inf):
        raise ValueError(f"{name} must have a finite mean and a finite, positive variance.")
    if distribution.dist.name == "norm":
        return NormalPrior(mean, variance**0.5)
    return ContinuousPrior(distribution)


def check_grid(grid: Any) -> Array | int | None:
    """The points, their number, or None for "auto"."""
    if isinstance(grid, str):
        check_choice(grid, "grid, if not a number of points or the points,", ("auto",))
        return None
    if not hasattr(grid, "__len__"):
        check_grid_size(check_count(grid, "grid", minimum=2))
        return int(grid)
    check_grid_size(len(grid))
    points = finite_vector(grid, "grid")
    if len(points) < 2 or (np.diff(points) <= 0).any():
        raise ValueError("grid must hold at least two points, in strictly increasing order.")
    return points


def check_prior_mean(prior_mean: Any, grid: Array | int | None) -> Any:
    """None, a distribution, or weights; "uniform" stays as it is."""
    if prior_mean is None or isinstance(prior_mean, LatentDistribution):
        return prior_mean
    if isinstance(prior_mean, str):
        check_choice(prior_mean, "prior_mean, if it is text,", ("uniform",))
        return prior_mean
    if not hasattr(prior_mean, "__len__"):
        check_frozen(prior_mean, "prior_mean")
        return prior_mean
    if not isinstance(grid, np.ndarray) or len(prior_mean) != len(grid):
        raise ValueError("An array prior_mean needs an explicit grid, with a point for each entry.")
    weights = finite_vector(prior_mean, "prior_mean")
    if (weights < 0).any() or not weights.any():
        raise ValueError("prior_mean can't be negative, or zero everywhere.")
    return LatentDistribution(grid, weights)


def central_range(distribution: Any) -> tuple[float, float]:
    """The middle 99.99%, with heavy tails cut at three interquartile ranges."""
    low, lower, middle, upper, high = distribution.ppf([5e-5, 0.25, 0.5, 0.75, 1 - 5e-5])
    reach = 3 * (upper - lower) or np.inf
    return max(low, middle - reach), min(high, middle + reach)


def weights_on(points: Array, distribution: Any) -> Array:
    """A distribution's density at the points, normalised."""
    if isinstance(distribution, str):
        return np.full(len(points), 1 / len(points))
    if isinstance(distribution, LatentDistribution):
        if len(points) == len(distribution.points) and np.allclose(points, distribution.points):
            return distribution.weights.copy()
        distribution = to_prior(distribution, "prior_mean")
    if isinstance(distribution, Prior):
        log_density = distribution.log_density(points[None], np.zeros(1, dtype=int))[0]
    else:
        with np.errstate(divide="ignore"):
            log_density = distribution.logpdf(points)
    if not np.isfinite(log_density.max()):
        raise ValueError(
            f"prior_mean's density must be finite, and not zero everywhere, on the grid from "
            f"{points[0]:.4g} to {points[-1]:.4g}."
        )
    density = np.exp(log_density - log_density.max())
    return density / density.sum()
