"""Where on the θ scale a test is informative."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq

from sklirt.arrays import Array
from sklirt.core.survey import survey
from sklirt.items.curves import Curves


def _area_below(curves: Curves) -> tuple[Array, Array]:
    look = survey(curves)
    area = curves.remember(
        "area", lambda: cumulative_trapezoid(look.information, look.nodes, initial=0)
    )
    if not area[-1] > 0:  # no information at all counts as information around 0
        return np.array([-1.35, 1.35]), np.array([0.0, 1.0])
    return look.nodes, area / area[-1]


def information_share(curves: Curves, low: float, high: float) -> float:
    """The share of the area under the test information that lies in [low, high]."""
    return float(np.diff(np.interp([low, high], *_area_below(curves)))[0])


def informative_region(curves: Curves) -> tuple[float, float]:
    """The centre and spread of the test information, from its quartiles."""
    nodes, area = _area_below(curves)
    lower, centre, upper = np.interp([0.25, 0.5, 0.75], area, nodes)
    return float(centre), float((upper - lower) / 1.35)


def informative_bounds(curves: Curves, prior_mean: float, prior_sd: float) -> tuple[float, float]:
    """The outermost θ at which information is min(1% of its peak, 0.1 / prior variance)."""
    key = "bounds", prior_mean, prior_sd
    return curves.remember(key, lambda: _informative_bounds(curves, prior_mean, prior_sd))


def _informative_bounds(curves: Curves, prior_mean: float, prior_sd: float) -> tuple[float, float]:
    look = survey(curves)
    if not look.information.any():
        return prior_mean - 4 * prior_sd, prior_mean + 4 * prior_sd
    top = int(look.information.argmax())
    level = 0.1 / max(prior_sd**2, 1e-300)
    if level > 0.005 * look.information[top]:
        near = np.linspace(look.nodes[top - 1], look.nodes[top + 1], 65)
        level = min(level, 0.01 * curves.information(near).sum(axis=0).max())

    def excess(theta: float) -> float:
        return float(np.log(curves.information(np.array([theta])).sum() / level + 1e-300))

    def crossing(inside: int, outward: int) -> float:
        near = look.nodes[inside]
        step = near - look.nodes[max(inside - 1, 0) if outward > 0 else inside + 1]
        while excess(near + step) >= 0:
            near += step
        return float(brentq(excess, near, near + step, xtol=1e-10 * abs(step)))

    above = np.flatnonzero(look.information > level * (1 + 1e-9))
    return crossing(above[0], -1), crossing(above[-1], 1)
