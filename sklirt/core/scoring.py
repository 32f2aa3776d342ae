"""Person estimates with their standard errors, for a block of rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.modes import ModeFinder
from sklirt.core.posterior import Posterior, PosteriorMoments
from sklirt.core.priors import NormalPrior, Prior, Region
from sklirt.items.curves import Curves

METHODS = ("eap", "map", "mle", "wle")
STATUSES = ("ok", "at_bound", "no_responses")

# Blocks of about this many grid values give each NumPy call enough work for threads to overlap.
_BLOCK_VALUES = 700_000
_SHORT_TEST = 2000  # categories


class Estimate(NamedTuple):
    """`of` gives a block's θ, standard errors and whether each θ is at a bound."""

    of: Callable[[Block], tuple[Array, Array, Array | bool]]
    n_points: int


class Scoring:
    """Gives θ, its standard error and a position in `STATUSES`, each with an entry a row."""

    def __init__(
        self, curves: Curves, prior: Prior, method: str, bounds: tuple[float, float]
    ) -> None:
        self._prior, self._informative = prior, curves.slopes != 0
        if method == "eap":
            self._estimate = _posterior_mean(curves, prior)
        elif method == "map":
            self._estimate = _posterior_mode(curves, prior)
        elif method == "mle":
            self._estimate = _likelihood_maximum(curves, *bounds)
        else:
            self._estimate = _weighted_maximum(curves)
        self.block_rows = max(_BLOCK_VALUES // max(self._estimate.n_points, 55), 256)

    def __call__(self, block: Block) -> Array:
        scores = np.empty((3, block.n_rows))
        scores[0], scores[1], scores[2] = self._estimate.of(block)
        empty = np.flatnonzero(block.n_answered(self._informative) == 0)
        if len(empty):
            group = 0 if block.groups is None else block.groups[empty]
            scores[0, empty], scores[1, empty] = self._prior.mean[group], self._prior.sd[group]
            scores[2, empty] = STATUSES.index("no_responses")
        return scores


def scoring_for(curves: Curves, prior: Prior, method: str, bounds: tuple[float, float]) -> Scoring:
    """On a short test, making the tables takes longer than using them, so they are kept."""
    make = partial(Scoring, curves, prior, method, bounds)
    if isinstance(prior, NormalPrior) and curves.layout.size <= _SHORT_TEST:
        return curves.remember((method, prior.mean[0], prior.sd[0], bounds), make)
    return make()


def _posterior_mean(curves: Curves, prior: Prior) -> Estimate:
    moments = PosteriorMoments(Posterior.under(prior, curves), float(prior.mean.mean()))
    return Estimate(lambda block: (*moments(block), False), len(moments.posterior.points))


def _posterior_mode(curves: Curves, prior: Prior) -> Estimate:
    find = ModeFinder(curves, prior.mode_region(curves), prior)

    def estimate(block: Block) -> tuple[Array, Array, Array]:
        theta, information, at_end = find(block)
        sd = prior.sd[0 if block.groups is None else block.groups]
        return theta, sd / np.sqrt(1 + information * sd**2), at_end

    return Estimate(estimate, find.n_points)


def _between(low: float, high: float) -> Region:
    return Region(low, high, np.empty(0), np.empty(0))


def _likelihood_maximum(curves: Curves, low: float, high: float) -> Estimate:
    # This far out, every curve has reached its limit to rounding.
    far_low, far_high = curves.bends.span(30 + np.log(curves.layout.n_items))
    first = low if np.isfinite(low) else min(far_low, high - (far_high - far_low))
    last = high if np.isfinite(high) else max(far_high, low + (far_high - far_low))
    find = ModeFinder(curves, _between(first, last))

    def estimate(block: Block) -> tuple[Array, Array, Array]:
        theta, information, at_end = find(block)
        theta = np.where(at_end, np.where(theta == first, low, high), theta)
        se = np.minimum(1 / np.sqrt(information), high - low)
        return theta, np.where(np.isinf(theta), np.inf, se), at_end

    return Estimate(estimate, find.n_points)


def _weighted_maximum(curves: Curves) -> Estimate:
    # With J like items all right, L√I peaks at most log(2J + 1) logits past their bend.
    span = curves.bends.span(2 + np.log(2 * curves.layout.size))
    find = ModeFinder(curves, _between(*span), weighted=True)

    def estimate(block: Block) -> tuple[Array, Array, bool]:
        theta, information, _ = find(block)
        return theta, 1 / np.sqrt(information), False

    return Estimate(estimate, find.n_points)
