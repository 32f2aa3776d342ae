"""Samejima's graded response model."""

import numpy as np

from sklirt.arrays import Array
from sklirt.items.family import Family, log_sigmoids


class Graded(Family):
    """P(category >= k) = expit(z_k), with intercepts that fall."""

    name = "graded"

    def _gaps(self) -> Array:
        return (self.intercepts[:-1] - self.intercepts[1:])[:, :, None]

    def log_probability(self, theta: Array) -> Array:
        # A difference of logistic curves is a product, which doesn't cancel in the tails.
        log_below, log_above = log_sigmoids(self.logits(theta))
        middle = log_above[:-1] + log_below[1:] + np.log(-np.expm1(-self._gaps()))
        return np.concatenate([log_below[:1], middle, log_above[-1:]])

    def shift_score(self, theta: Array, log_p: Array) -> Array:
        below, above = np.exp(log_sigmoids(self.logits(theta)))
        return np.concatenate([-above[:1], below[:-1] - above[1:], below[-1:]])

    def scores(self, theta: Array, log_p: Array) -> list[Array]:
        below, above = np.exp(log_sigmoids(self.logits(theta)))
        gaps = self._gaps()
        squeeze = np.exp(-gaps) / -np.expm1(-gaps)
        below[:-1] += squeeze
        above[1:] += squeeze
        scores = np.zeros((self.n_steps, *log_p.shape))
        step = np.arange(self.n_steps)
        scores[step, step] = -above
        scores[step, step + 1] = below
        return list(scores)

    def is_valid(self) -> Array:
        return np.asarray((self._gaps() > 0).all(axis=(0, 2)))
