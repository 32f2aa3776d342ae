"""The likelihood of each sum score (Lord and Wingersky)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.kernel import moments
from sklirt.items.curves import Curves
from sklirt.limits import MAX_SUM_SCORE


class SumScores(NamedTuple):
    """By score and point. Each score has its own scale, as a long test's extremes underflow."""

    scaled: Array
    log_scale: Array

    @classmethod
    def of_nothing(cls, n_points: int) -> "SumScores":
        return cls(np.ones((1, n_points)), np.zeros(1))

    def plus(self, items: Iterable[Array]) -> "SumScores":
        """With more items, each given as probabilities by category and point."""
        scaled, log_scale = self
        for probabilities in items:
            spans = [slice(score, score + len(scaled)) for score in range(len(probabilities))]
            common = np.full(spans[-1].stop, -np.inf)
            for span in spans:
                np.maximum(common[span], log_scale, out=common[span])
            total = np.zeros((len(common), scaled.shape[1]))
            for span, probability in zip(spans, probabilities, strict=True):
                total[span] += scaled * np.outer(np.exp(log_scale - common[span]), probability)
            top = np.maximum(total.max(axis=1), 1e-300)
            scaled, log_scale = np.maximum(total / top[:, None], 1e-200), common + np.log(top)
        return SumScores(scaled, log_scale)


def item_probabilities(curves: Curves, points: Array) -> list[Array]:
    highest = curves.layout.size - curves.layout.n_items
    if highest > MAX_SUM_SCORE:
        raise ValueError(f"Sum scores up to {highest:,} are past the limit of {MAX_SUM_SCORE:,}.")
    return np.split(np.exp(curves.log_probability(points)), curves.layout.starts[1:])


def sum_score_moments(curves: Curves, points: Array, log_weights: Array) -> tuple[Array, Array]:
    """The posterior mean and sd given each sum score, from 0 up."""
    scores = SumScores.of_nothing(len(points)).plus(item_probabilities(curves, points))
    log_mass = np.log(scores.scaled) + log_weights
    mass = np.exp(log_mass - log_mass.max(axis=1, keepdims=True))
    return moments(points, mass / mass.sum(axis=1, keepdims=True))
