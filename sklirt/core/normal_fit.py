"""The normal population that fits some responses best, and a grid that covers it."""

from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.information import informative_region
from sklirt.core.posterior import Posterior, PosteriorMoments
from sklirt.core.priors import NormalPrior
from sklirt.core.rows import Rows
from sklirt.items.curves import Curves
from sklirt.limits import MAX_GRID_POINTS

# The penalty is this many imaginary persons, spread as the test information is.
_PENALTY_PERSONS = 1.0
# Only perfect and zero rows would widen the normal without end. This is in the information's sd.
_WIDEST = 10.0
_NORMAL_COVARIANCE = np.array([1.0, 2.0])  # the variances of z and z²


class Normal(NamedTuple):
    mean: float
    sd: float


def fit_normal(rows: Rows, curves: Curves) -> Normal:
    """Newton's method on the natural parameters, from the normal of the penalty."""
    target = normal = previous = Normal(*informative_region(curves))
    best = -np.inf
    for _ in range(100):
        objective, gradient, information = _derivatives(rows, curves, normal, target)
        if objective < best - 1e-6 * (1 + abs(best)):
            normal = Normal((normal.mean + previous.mean) / 2, (normal.sd + previous.sd) / 2)
            continue
        best, previous = objective, normal
        # Eigenvalues are the share of the complete-data information that the responses keep.
        scale = np.sqrt(_NORMAL_COVARIANCE)
        kept, axes = np.linalg.eigh(information / np.outer(scale, scale))
        step = axes @ (axes.T @ (gradient / scale) / np.maximum(np.abs(kept), 1e-6)) / scale
        # The step is in the mean of z and z², in which EM would be exact for a perfect test.
        step[1] *= 2
        step /= max(1.0, abs(step[0]) / 2)
        variance = np.clip(1 + step[1] - step[0] ** 2, 0.1, 10)
        sd = min(normal.sd * np.sqrt(variance), _WIDEST * target.sd)
        normal = Normal(normal.mean + normal.sd * step[0], sd)
        # The error left is about the square of the step.
        if max(abs(step[0]), 2 * abs(sd / previous.sd - 1)) < 3e-3:
            break
    return normal


def _derivatives(
    rows: Rows, curves: Curves, normal: Normal, target: Normal
) -> tuple[float, Array, Array]:
    """The penalised log-likelihood, and its gradient and information a person, for (z, z²)."""
    posterior = Posterior.under(NormalPrior(*normal), curves)
    powers = np.vander((posterior.points - normal.mean) / normal.sd, 5, increasing=True).T.copy()
    informative = curves.slopes != 0

    def statistics(block: Block) -> tuple[Array, ...]:
        means, log_marginal = posterior.means(block, powers)
        weights = block.row_weights * (block.n_answered(informative) > 0)
        products = (means[:2] * weights) @ means[:2].T
        return weights.sum(), weights @ log_marginal, means @ weights, products

    n_persons, log_likelihood, sums, products = rows.total(statistics)
    shift = (target.mean - normal.mean) / normal.sd
    imagined = np.array([shift, shift**2 + (target.sd / normal.sd) ** 2])
    total = n_persons + _PENALTY_PERSONS
    objective = log_likelihood - _PENALTY_PERSONS * (
        np.log(normal.sd / target.sd) + imagined[1] / 2
    )
    gradient = (sums[:2] + _PENALTY_PERSONS * imagined) / total - [0, 1]
    missing = np.array([sums[1:3], sums[2:4]]) - products
    return objective, gradient, np.diag(_NORMAL_COVARIANCE) - missing / total


def covering_grid(
    rows: Rows, curves: Curves, normal: Normal, n_points: int | None, also: tuple[float, float]
) -> Array:
    """The mean ± 4 sd, each row's EAP ± 2 SE and `also`; by default in steps of the least SE."""
    moments = PosteriorMoments(Posterior.under(NormalPrior(*normal), curves), normal.mean)

    def extremes(block: Block) -> tuple[Array]:
        mean, sd = moments(block)
        lowest = np.array([mean - 2 * sd, -mean - 2 * sd, sd])
        return (lowest.min(axis=1, where=block.row_weights > 0, initial=np.inf),)

    ((low, negated_high, step),) = rows.total(extremes, lambda a, b: (np.minimum(a[0], b[0]),))
    low = min(low, normal.mean - 4 * normal.sd, also[0])
    high = max(-negated_high, normal.mean + 4 * normal.sd, also[1])
    if n_points is None:
        # Half an sd at most, so that a very short test still gets a distribution with a shape.
        step = min(step, normal.sd / 2.01)
        n_points = min(int(np.ceil((high - low) / step)) + 1, MAX_GRID_POINTS)
    return np.linspace(low, high, n_points)
