"""Priors for θ, each with a quadrature rule that is right for any response pattern."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core import kernel
from sklirt.core.spacing import Nodes, around, place_nodes, widest_steps
from sklirt.core.survey import survey
from sklirt.items.curves import Curves

# Stands for log 0 where a table must stay finite.
LOG_ZERO = -1e100
# A posterior is followed until it has fallen this far, in logs.
_NEGLIGIBLE = 15.0
_GROWTH = 0.056
_PILOT = 4 * np.sinh(np.linspace(-14, 14, 801))
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(8)


class Rule(NamedTuple):
    """Points, and their log-weights with a row a group."""

    points: Array
    log_weights: Array


def _normalised(points: Array, log_weights: Array) -> Rule:
    return Rule(points, log_weights[None] - np.log(np.exp(log_weights).sum()))


class Region(NamedTuple):
    """Where posterior modes can lie, and the step size that the prior needs at some places."""

    low: float
    high: float
    places: Array
    steps: Array


class Prior(ABC):
    """`mean` and `sd` have an entry a group; without groups there is one."""

    mean: Array
    sd: Array

    @abstractmethod
    def log_density(self, theta: Array, groups: Array) -> Array:
        """Row i of the result is group `groups[i]`'s log-density at row i of `theta`."""

    @abstractmethod
    def rule(self, curves: Curves, fineness: float = 1.0) -> Rule:
        """Points and weights for posterior means. `fineness` multiplies the number of points."""

    @abstractmethod
    def mode_region(self, curves: Curves) -> Region: ...


class ContinuousPrior(Prior):
    """A frozen scipy.stats distribution, integrated on Gauss-Legendre panels."""

    tail_power = 3.0  # the posterior variance of a heavy tail lies far out
    most_answers = np.inf  # in any row that the rule will serve

    def __init__(self, frozen: Any) -> None:
        self.frozen = frozen
        self.mean, self.sd = np.array([frozen.mean()]), np.array([frozen.std()])
        self.support = tuple(map(float, frozen.support()))

    def log_density(self, theta: Array, groups: Array | None = None) -> Array:
        with np.errstate(all="ignore"):
            density = self.frozen.logpdf(theta)
        return np.nan_to_num(density, nan=LOG_ZERO, neginf=LOG_ZERO, posinf=1e6)

    def _reach(self, curves: Curves, drop: float) -> tuple[Array, float, float]:
        """Pilot points, and the range outside which every posterior is `drop` below its peak."""
        look = survey(curves).for_rows_of(self.most_answers, curves)
        pilot = np.sort(np.append(self.mean + self.sd * _PILOT, look.nodes))
        margin = 1e-4 * self.sd
        pilot = pilot[(pilot > self.support[0] + margin) & (pilot < self.support[1] - margin)]
        height = self.log_density(pilot)
        height += self.tail_power * np.log1p(np.abs(pilot - self.mean) / self.sd)
        rise, fall = look.slopes_at((pilot[1:] + pilot[:-1]) / 2)
        gaps = np.diff(pilot)

        def first_past(heights: Array, climbs: Array) -> int:
            ceiling = heights + np.append(0.0, climbs.cumsum())
            return 1 + np.flatnonzero(np.maximum.accumulate(ceiling) - ceiling <= drop)[-1]

        outer = np.where(np.isfinite(self.support), self.support, pilot[[0, -1]])
        high = np.append(pilot, outer[1])[first_past(height, rise * gaps)]
        low = np.append(pilot[::-1], outer[0])[first_past(height[::-1], (fall * gaps)[::-1])]
        return pilot[(pilot > low) & (pilot < high)], low, high

    def _scale_at(self, theta: Array) -> Array:
        return np.maximum(self.sd, 0.2 * np.abs(theta - self.mean))

    def _nodes(self, curves: Curves, fineness: float) -> tuple[Nodes, float, float]:
        pilot, low, high = self._reach(curves, _NEGLIGIBLE)
        look, bends = survey(curves).for_rows_of(self.most_answers, curves), curves.bends
        pilot = np.concatenate([[low], pilot, [high]])
        # The trapezoid rule errs by exp(-2 π² (sd / step)²) on a normal curve; more if skewed.
        precision = np.interp(pilot, look.nodes, look.curvature) + self._scale_at(pilot) ** -2.0
        by_slope = np.interp(pilot, *around(bends.place, 0.8 * bends.width, _GROWTH, low, high))
        steps = np.minimum(0.88 / np.sqrt(precision), by_slope) / fineness
        return place_nodes(*widest_steps(pilot, steps, _GROWTH / fineness, low, high)), low, high

    def rule(self, curves: Curves, fineness: float = 1.0) -> Rule:
        nodes, low, high = self._nodes(curves, fineness)
        edges = np.unique(np.clip(np.append(nodes.points[::3], [low, high]), low, high))
        left, right, allowed = edges[:-1], edges[1:], None
        accepted = []
        # Halve the panels that miss their share of the mass, at kinks, jumps and poles.
        for depth in range(40):
            half = (right - left)[:, None] / 2
            points = left[:, None] + half * (1 + _GAUSS_NODES)
            log_weights = self.log_density(points) + np.log(half * _GAUSS_WEIGHTS)
            mass = self.frozen.cdf(right) - self.frozen.cdf(left)
            allowed = 1e-8 * mass + 1e-13 if allowed is None else allowed
            split = np.abs(np.exp(np.minimum(log_weights, 0)).sum(axis=1) - mass) > allowed
            split &= (depth < 39) & (split.sum() < 200) & (half[:, 0] > 1e-12 * np.abs(left))
            accepted.append(np.reshape([points[~split], log_weights[~split]], (2, -1)))
            if not split.any():
                break
            middle = (left + right)[split] / 2
            left, right = np.append(left[split], middle), np.append(middle, right[split])
            allowed = np.tile(allowed[split], 2)
        points, log_weights = np.hstack(accepted)
        order = np.argsort(points)
        return _normalised(points[order], log_weights[order])

    def mode_region(self, curves: Curves) -> Region:
        _, low, high = self._reach(curves, 2.0)
        places = self.mean + self.sd * np.arange(-3.0, 4.0)
        return Region(low, high, places, np.full(len(places), 0.1 * self.sd))


class NormalPrior(ContinuousPrior):
    """Smooth enough for the trapezoid rule, which needs a third of the points."""

    tail_power = 0.0

    def __init__(self, mean: float, sd: float, most_answers: float = np.inf) -> None:
        self.mean, self.sd, self.most_answers = np.array([mean]), np.array([sd]), most_answers
        self.support = (-np.inf, np.inf)

    def log_density(self, theta: Array, groups: Array | None = None) -> Array:
        return -0.5 * ((theta - self.mean) / self.sd) ** 2 - np.log(self.sd * np.sqrt(2 * np.pi))

    def _scale_at(self, theta: Array) -> Array:
        return self.sd

    def rule(self, curves: Curves, fineness: float = 1.0) -> Rule:
        points, steps = self._nodes(curves, fineness)[0]
        return _normalised(points, self.log_density(points) + np.log(steps))

    def mode_region(self, curves: Curves) -> Region:
        _, low, high = self._reach(curves, 0.5)
        return Region(low, high, self.mean, 0.5 * self.sd)


class DiscretePrior(Prior):
    """Weights on shared points, with a row a group."""

    def __init__(self, points: Array, weights: Array) -> None:
        self.points, self.weights = points, np.atleast_2d(weights)
        self.mean, self.sd = kernel.moments(points, self.weights)

    def log_density(self, theta: Array, groups: Array) -> Array:
        return kernel.kernel_log_density(self.points, self.weights[groups], theta)

    def rule(self, curves: Curves, fineness: float = 1.0) -> Rule:
        with np.errstate(divide="ignore"):
            return Rule(self.points, np.maximum(np.log(self.weights), LOG_ZERO))

    def mode_region(self, curves: Curves) -> Region:
        look, width = survey(curves), kernel.bandwidth(self.points)
        first, last = self.points[[0, -1]]
        # Past the last point the prior falls as a normal curve, which outruns any likelihood.
        rise = look.slopes_at(np.append(look.nodes[look.nodes > last], last))[0].max()
        fall = look.slopes_at(np.append(look.nodes[look.nodes < first], first))[1].max()
        step = 0.5 * width * max(kernel.shrinkage(self.points, self.sd).min(), 0.2)
        steps = np.full(len(self.points), step)
        return Region(
            first - width * (1 + width * fall),
            last + width * (1 + width * rise),
            self.points,
            steps,
        )
