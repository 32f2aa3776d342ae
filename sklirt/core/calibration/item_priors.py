"""Priors and limits for item parameters, on the scale where the population is standard."""

from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.items.family import Family

# Without priors, an item that splits the persons perfectly has no finite slope.
MAX_SLOPE = 50.0
_EDGE = 1e-6
# Beta(2, 8) for the lower asymptote and Beta(16, 2) for the upper, as exponents of p and 1 - p.
_ASYMPTOTE_EXPONENTS = np.array([[1.0, 15.0], [7.0, 1.0]])


class Penalty(NamedTuple):
    """A log prior's value by item, and its gradient and negated curvature by parameter."""

    value: Array
    gradient: Array
    curvature: Array


class ItemPrior(NamedTuple):
    """Weak priors, or with `strength` 0 flat ones. `slope_sd` has an entry an item."""

    strength: float
    slope_sd: Array

    @classmethod
    def for_answers(cls, n_answers: Array, weak: bool) -> "ItemPrior":
        # No fixed sd serves both an item with 12 answers and one with 1,500.
        return cls(float(weak), np.clip(0.1 * np.sqrt(n_answers), 0.35, 3.0))

    def take(self, items: Array) -> "ItemPrior":
        return ItemPrior(self.strength, self.slope_sd[items])

    @property
    def empty_count(self) -> float:
        """Imaginary answers in each category that nobody chose."""
        return 0.25 if self.strength else 1e-3

    def penalty(self, family: Family, free_slope: bool) -> Penalty:
        gradient, curvature = np.zeros((2, *family.parameters.shape))
        normal = slice(0, 1 + family.n_steps)
        curvature[normal] = self.strength / (3 * np.maximum(self.slope_sd, 1)) ** 2
        curvature[0] = self.strength * free_slope / self.slope_sd**2
        distance = family.parameters[normal].copy()
        distance[0] -= 1
        gradient[normal] = -curvature[normal] * distance
        value = 0.5 * (gradient[normal] * distance).sum(axis=0)
        if p := len(family.asymptotes):
            up, down = self.strength * _ASYMPTOTE_EXPONENTS[:, :p, None]
            level, rest = family.asymptotes, 1 - family.asymptotes
            value += (up * np.log(level) + down * np.log(rest)).sum(axis=0)
            gradient[-p:] = up / level - down / rest
            curvature[-p:] = up / level**2 + down / rest**2
        return Penalty(value, gradient, curvature)

    def link_penalty(self, link: Array, typical: Array) -> Penalty:
        """A wide normal for the population's mean; Gamma(2) for its sd and the common slope."""
        distance, ratio = (link[0] - typical[0]) / (5 * typical[1]), link[1:] / typical[1:]
        value = np.append(-0.5 * distance**2, np.log(ratio) - ratio + 1)
        gradient = np.append(-distance / (5 * typical[1]), (1 - ratio) / link[1:])
        curvature = np.append((5 * typical[1]) ** -2, link[1:] ** -2)
        return Penalty(*(self.strength * part for part in (value, gradient, curvature)))


def box(family: Family) -> tuple[Array, Array]:
    """The lowest and highest value of each row of parameters."""
    high = np.full((len(family.parameters), 1), 20 * MAX_SLOPE)
    high[0] = MAX_SLOPE
    low = -high
    low[1 + family.n_steps :], high[1 + family.n_steps :] = _EDGE, 1 - _EDGE
    return low, high
