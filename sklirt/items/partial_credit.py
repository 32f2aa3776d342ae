"""The partial credit model of Masters, with Muraki's slopes."""

import numpy as np

from sklirt.arrays import Array
from sklirt.items.family import Family


class PartialCredit(Family):
    """log P(k) - log P(k - 1) = z_k."""

    name = "partial_credit"
    has_linear_log_odds = True

    def _totals(self) -> Array:
        return np.concatenate([np.zeros_like(self.intercepts[:1]), self.intercepts.cumsum(axis=0)])

    def _categories(self) -> Array:
        return np.arange(self.n_steps + 1.0)[:, None, None]

    def _log_probability_at(self, shift: Array) -> Array:
        log_p = self._categories() * shift + self._totals()[:, :, None]
        log_p -= log_p.max(axis=0)
        log_p -= np.log(np.exp(log_p).sum(axis=0))
        return log_p

    def log_probability(self, theta: Array) -> Array:
        return self._log_probability_at(self.slope[:, None] * theta)

    def shift_score(self, theta: Array, log_p: Array) -> Array:
        categories = self._categories()
        return categories - (categories * np.exp(log_p)).sum(axis=0)

    def scores(self, theta: Array, log_p: Array) -> list[Array]:
        at_least = np.exp(log_p)[::-1].cumsum(axis=0)[::-1]
        categories = self._categories()
        return [(categories >= step) - at_least[step] for step in range(1, self.n_steps + 1)]

    def bends(self) -> tuple[Array, Array]:
        # Disordered steps merge into one sharper bend, where the likeliest category changes.
        totals, top = self._totals(), self.n_steps
        places = np.full_like(self.intercepts, -np.inf)
        for low in range(top):
            crossings = (totals[low] - totals[low + 1 :]) / np.arange(1, top - low + 1)[:, None]
            first = np.minimum.accumulate(crossings[::-1], axis=0)[::-1]
            places[low:] = np.maximum(places[low:], first)
        log_p = self._log_probability_at(places.T)
        variance = (np.exp(log_p) * self.shift_score(places.T, log_p) ** 2).sum(axis=0)
        return places, np.maximum(2 * np.sqrt(variance.T), 1.0)

    @staticmethod
    def start_intercepts(counts: Array) -> Array:
        return np.diff(np.log(counts), axis=0)
