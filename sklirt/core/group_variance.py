"""How much groups differ, and how well each one's domain score is known.

A domain is given by its expected score at each grid point.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.kernel import moments
from sklirt.core.posterior import Posterior


class Spread(NamedTuple):
    """Of pupils' posteriors under the pooled distribution, around their mean.

    The two point-by-point matrices give, for any domain, the variance of pupils' EAP scores and
    the clustered variance of the mean of those scores.
    """

    n_answering: Array
    between_pupils: Array
    of_the_mean: Array


def block_sums(
    posterior: Posterior, informative: Array, domain: Array, block: Block
) -> tuple[Array, Array, Array]:
    """The groups in a block; for each, Σ w × (1, EAP², posterior); and Σ w × posterior²."""
    assert block.groups is not None
    mass = posterior.probabilities(block)
    weights = block.row_weights * (block.n_answered(informative) > 0)
    present, member = np.unique(block.groups, return_inverse=True)
    by_group = sparse.csc_array((weights, member, np.arange(block.n_rows + 1)))
    terms = np.vstack([np.ones(block.n_rows), (domain @ mass) ** 2, mass])
    return present, by_group @ terms.T, (mass * weights) @ mass.T


def measure_spread(
    parts: Iterable[tuple[Array, Array, Array]], n_groups: int, pooled: Array, domain: Array
) -> tuple[Spread, float]:
    """The spread, and the prior sample size that it suggests for `domain`."""
    sums, products = np.zeros((n_groups, 2 + len(pooled))), np.zeros((len(pooled), len(pooled)))
    for present, some, more in parts:
        sums[present] += some
        products += more
    n, squares, totals = sums[:, 0], sums[:, 1], sums[:, 2:]
    n_all = max(n.sum(), 1e-150)
    mean = totals.sum(axis=0) / n_all
    residuals, n_seen = totals - np.outer(n, mean), np.count_nonzero(n)
    spread = Spread(
        n,
        products / n_all - np.outer(mean, mean),
        residuals.T @ residuals / n_all**2 * n_seen / max(n_seen - 1, 1),
    )
    centre = mean @ domain
    squares = squares - 2 * centre * (totals @ domain) + n * centre**2
    share = _share_between(n, residuals @ domain, squares, *_reliability(spread, pooled, domain))
    return spread, 1 / share - 1


def _reliability(spread: Spread, pooled: Array, domain: Array) -> tuple[float, float]:
    """The reliability of pupils' EAP domain scores, and the variance of the true ones."""
    variance = max(float(moments(domain, pooled[None])[1][0]) ** 2, 1e-30)
    centred = domain - pooled @ domain
    return float(np.clip(centred @ spread.between_pupils @ centred / variance, 1e-3, 1)), variance


def _share_between(
    n: Array, sums: Array, squares: Array, reliability: float, variance: float
) -> float:
    """The share r of variance between groups; two pupils' EAPs in one have covariance r ρ² V."""
    paired = n > 1
    if np.count_nonzero(n) < 2 or not paired.any():
        return 0.5  # the mean of a share that nothing is known of
    n_all, n = n.sum(), n[paired]
    by_group = (sums**2 - squares)[paired] / (n * (n - 1)) / (reliability**2 * variance)
    share = 0.1
    for _ in range(20):
        noise = max(1 / reliability - share, 0.01)
        precision = 1 / (2 * (share + noise / n) ** 2 + 2 * noise**2 / (n**2 * (n - 1)))
        # Residuals from an estimated mean are too small, by about that mean's variance.
        lost = (share * (n @ n) / n_all + noise) / n_all
        estimate = precision @ by_group / precision.sum() + lost
        share = float(np.clip(estimate, 0, 1))
    error = precision.sum() ** -0.5
    low, high = -estimate / error, (1 - estimate) / error
    return float(np.clip(stats.truncnorm.mean(low, high, estimate, error), 1e-6, 0.99))


def domain_score_errors(
    spread: Spread, weights: Array, pooled: Array, domain: Array, prior_sample_size: float
) -> Array:
    """The group's own posterior variance, plus its share of the pooled estimate's."""
    reliability, _ = _reliability(spread, pooled, domain)
    effective = spread.n_answering * reliability
    centred = domain - pooled @ domain
    pooled_error = centred @ spread.of_the_mean @ centred / reliability**2
    borrowed = (prior_sample_size + 1e-300) / (prior_sample_size + effective + 1e-300)
    own = moments(domain, weights)[1] ** 2 / (effective + prior_sample_size + 1)
    return np.sqrt(own + borrowed**2 * max(pooled_error, 0.0))
