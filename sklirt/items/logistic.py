"""The one- to four-parameter logistic model."""

import numpy as np

from sklirt.arrays import Array
from sklirt.items.family import Family, log_sigmoids

# Keeps the score of an asymptote finite where a probability underflows.
_LOG_FLOOR = -200.0


class Logistic(Family):
    """P(1) = c + (d - c) expit(z). The asymptote rows are none, c, or c and d."""

    name = "logistic"

    def limits(self) -> tuple[Array, Array]:
        """The lower and upper asymptote of each item."""
        given = len(self.asymptotes)
        lower = self.asymptotes[0] if given > 0 else np.zeros_like(self.slope)
        upper = self.asymptotes[1] if given > 1 else np.ones_like(self.slope)
        return lower, upper

    def log_probability(self, theta: Array) -> Array:
        log_p = log_sigmoids(self.logits(theta)[0])
        if len(self.asymptotes):
            lower, upper = self.limits()
            log_p += np.log(upper - lower)[:, None]
            for category, floor in enumerate((1 - upper, lower)):
                # Items without a floor stay in logs, where their tails can't underflow.
                lifted = slice(None) if floor.all() else np.flatnonzero(floor)
                log_p[category, lifted] = np.log(
                    np.exp(log_p[category, lifted]) + floor[lifted, None]
                )
        return log_p

    def shift_score(self, theta: Array, log_p: Array) -> Array:
        if len(self.asymptotes):
            lower, upper = self.limits()
            log_rise = log_sigmoids(self.logits(theta)[0]).sum(axis=0)
            score = np.exp(log_rise + np.log(upper - lower)[:, None] - log_p)
        else:
            score = np.exp(log_p)[::-1]
        score[0] *= -1
        return score

    def scores(self, theta: Array, log_p: Array) -> list[Array]:
        scores = [self.shift_score(theta, log_p)]
        if len(self.asymptotes):
            sign = np.array([-1.0, 1.0])[:, None, None]
            for log_share in log_sigmoids(self.logits(theta)[0])[: len(self.asymptotes)]:
                scores.append(sign * np.exp(log_share - np.maximum(log_p, _LOG_FLOOR)))
        return scores

    def bends(self) -> tuple[Array, Array]:
        lower, upper = self.limits()
        # A log-probability bends a second time, where it meets its asymptote.
        odds = [np.ones_like(lower), lower / upper, (1 - upper) / (1 - lower)]
        logits = np.array([np.log(np.where(ratio > 0, ratio, 1.0)) for ratio in odds])
        logits[2] *= -1
        places = logits[: 1 + len(self.asymptotes)] - self.intercepts
        return places, np.ones_like(places)

    def is_valid(self) -> Array:
        lower, upper = self.limits()
        return (lower >= 0) & (lower < upper) & (upper <= 1)
