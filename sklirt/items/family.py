"""What an item model must supply."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from sklirt.arrays import Array


class Family(ABC):
    """Items of one model and one number of categories, in slope-intercept form.

    `parameters` has a column an item. Its rows are the slope, an intercept for each step between
    categories, and then any asymptotes. `theta` is a vector of points, or one row of points an
    item. Results are indexed by category, item and point.
    """

    name: ClassVar[str]

    def __init__(self, parameters: Array, n_steps: int) -> None:
        self.parameters = parameters
        self.n_steps = n_steps
        self.slope = parameters[0]
        self.intercepts = parameters[1 : 1 + n_steps]
        self.asymptotes = parameters[1 + n_steps :]

    def with_parameters(self, parameters: Array) -> Self:
        return type(self)(parameters, self.n_steps)

    def take(self, items: Array | slice) -> Self:
        return self.with_parameters(self.parameters[:, items])

    def rescaled(self, origin: float, unit: float) -> Self:
        """The same curves as functions of (θ - origin) / unit."""
        parameters = self.parameters.copy()
        parameters[0] *= unit
        parameters[1 : 1 + self.n_steps] += origin * self.slope
        return self.with_parameters(parameters)

    def logits(self, theta: Array) -> Array:
        return self.slope[:, None] * theta + self.intercepts[:, :, None]

    def information(self, theta: Array, log_p: Array) -> Array:
        score = self.shift_score(theta, log_p)
        return self.slope[:, None] ** 2 * np.einsum("cjk,cjk,cjk->jk", np.exp(log_p), score, score)

    @abstractmethod
    def log_probability(self, theta: Array) -> Array:
        """The log-probability of each category."""

    @abstractmethod
    def shift_score(self, theta: Array, log_p: Array) -> Array:
        """The derivative of `log_p` as all of an item's logits rise together."""

    @abstractmethod
    def scores(self, theta: Array, log_p: Array) -> list[Array]:
        """The derivative of `log_p` by each parameter after the slope."""

    def bends(self) -> tuple[Array, Array]:
        """The values of slope × θ where log-probabilities bend, and how sharply.

        A logistic curve has sharpness 1. Grids are spaced by these.
        """
        return -self.intercepts, np.ones_like(self.intercepts)

    @property
    def has_linear_log_odds(self) -> bool:
        """Whether log P(k) - log P(k - 1) is the k-th logit itself."""
        return self.n_steps == 1 and not len(self.asymptotes)

    def is_valid(self) -> Array:
        """Which items' parameters give every category a positive probability."""
        return np.ones(len(self.slope), dtype=bool)

    @staticmethod
    def start_intercepts(counts: Array) -> Array:
        """Intercepts that give these category counts at θ = 0."""
        below = counts.cumsum(axis=0)[:-1]
        return np.log((counts.sum(axis=0) - below) / below)


def log_sigmoids(logits: Array) -> Array:
    """log expit(-z) and log expit(z), stacked. Several times faster than scipy's log_expit."""
    both = np.empty((2, *logits.shape))
    rounding = np.abs(logits)
    np.negative(rounding, out=rounding)
    np.log1p(np.exp(rounding, out=rounding), out=rounding)
    np.minimum(logits, 0.0, out=both[1])
    np.subtract(both[1], logits, out=both[0])
    both -= rounding
    return both
