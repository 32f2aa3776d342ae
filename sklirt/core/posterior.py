"""Likelihoods and posteriors on a grid (Hanson's Eq. 1 and 5)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import Block, Indicators, Table
from sklirt.core.priors import Prior
from sklirt.core.spacing import around, interpolation_matrix, place_nodes
from sklirt.items.curves import Curves

_LONG_TEST = 200
_ORDER = 14


class Basis(NamedTuple):
    """The nodes at which items are evaluated, and the matrix that takes them to the grid.

    A long test needs a fine grid, but its log-likelihood is no rougher than one item's. So it
    is computed at a few nodes and interpolated.
    """

    nodes: Array
    to_points: Array | None


def basis_for(curves: Curves, points: Array) -> Basis:
    if curves.layout.n_items >= _LONG_TEST:
        bends = curves.bends
        corners = around(bends.place, 0.4 * bends.width, 0.08, points[0], points[-1])
        nodes = place_nodes(*corners, spare=_ORDER // 2).points
        if 1.5 * len(nodes) < len(points):
            return Basis(nodes, interpolation_matrix(nodes, points, _ORDER))
    return Basis(points, None)


class Posterior:
    """Likelihood times prior weight, by point and person. Without weights, the likelihood."""

    def __init__(
        self,
        curves: Curves,
        points: Array,
        log_weights: Array | None = None,
        basis: Basis | None = None,
    ) -> None:
        self.points = points
        nodes, self._to_points = basis or basis_for(curves, points)
        offset: Array | float = 0.0
        if log_weights is not None and len(log_weights) == 1 and self._to_points is None:
            offset, log_weights = log_weights[0], None
        self._log_weights = log_weights
        self.table = Table(curves, nodes, curves.log_probability(nodes), offset)

    @classmethod
    def under(cls, prior: Prior, curves: Curves, fineness: float = 1.0) -> "Posterior":
        return cls(curves, *prior.rule(curves, fineness))

    def scaled(self, block: Block, indicators: Indicators | None = None) -> tuple[Array, Array]:
        """Values scaled so that each person's largest is 1, and the logs of those scales."""
        values = (indicators or block.indicators()).sum(self.table)
        if self._to_points is not None:
            values = self._to_points @ values
        if self._log_weights is not None:
            values += self._log_weights[block.groups if len(self._log_weights) > 1 else [0]].T
        log_scale = values.max(axis=0)
        values -= log_scale
        return np.exp(values, out=values), log_scale

    def probabilities(self, block: Block) -> Array:
        mass, _ = self.scaled(block)
        mass /= mass.sum(axis=0)
        return mass

    def log_marginal(self, block: Block) -> Array:
        mass, log_scale = self.scaled(block)
        return np.log(mass.sum(axis=0)) + log_scale

    def means(self, block: Block, features: Array) -> tuple[Array, Array]:
        """Posterior means of `features[1:]`, and the log marginal. `features[0]` is all ones."""
        mass, log_scale = self.scaled(block)
        sums = features @ mass
        return sums[1:] / sums[0], np.log(sums[0]) + log_scale

    def expected_counts(self, block: Block) -> tuple[Array, Array, float]:
        """The E step: counts by category and node, counts by point, and the log-likelihood."""
        indicators, weights = block.indicators(), block.row_weights
        mass, log_scale = self.scaled(block, indicators)
        marginal = np.ones(len(mass)) @ mass
        mass *= weights / marginal
        at_nodes = mass if self._to_points is None else self._to_points.T @ mass
        log_likelihood = weights @ (np.log(marginal) + log_scale)
        return indicators.tally(at_nodes), mass @ np.ones(block.n_rows), log_likelihood


def observed_and_model(
    prior: Prior, curves: Curves
) -> tuple[Array, Array, Callable[[Block], tuple[Array]]]:
    """Points, the model's probabilities there, and a block's expected counts there."""
    points, log_weights = prior.rule(curves)
    posterior = Posterior(curves, points, log_weights, Basis(points, None))
    return (
        points,
        np.exp(posterior.table.values),
        lambda block: posterior.expected_counts(block)[:1],
    )


class PosteriorMoments:
    """Each person's posterior mean and standard deviation."""

    def __init__(self, posterior: Posterior, centre: float) -> None:
        self.posterior, self._centre = posterior, centre
        self._powers = np.vander(posterior.points - centre, 3, increasing=True).T.copy()

    def __call__(self, block: Block) -> tuple[Array, Array]:
        sums = self._powers @ self.posterior.scaled(block)[0]
        mean, square = sums[1:] / sums[0]
        return mean + self._centre, np.sqrt(np.maximum(square - mean * mean, 0.0))
