"""Grids whose spacing follows need: fine where curves bend, wide in the tails."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel, softmax

from sklirt.arrays import Array

_MAX_NODES = 50_000

# Nodes are a smooth function of their index, so the trapezoid rule and polynomial interpolation
# work on the index as well as they do on an even grid.
_REACH = 20
_LAGS = np.arange(-_REACH, _REACH + 1)
_SMOOTH = softmax(-0.5 * (_LAGS / 3) ** 2)
_DIFFERENTIATE = _LAGS * _SMOOTH / (_LAGS**2 @ _SMOOTH)


class Nodes(NamedTuple):
    points: Array
    steps: Array


def widest_steps(
    places: Array, steps: Array, growth: float, low: float, high: float
) -> tuple[Array, Array]:
    """The corners of the largest step size on [low, high] that meets each step at its place and
    changes by at most `growth` for each unit of θ."""
    places, steps = np.append(places, [low, high]), np.append(steps, [np.inf, np.inf])
    order = np.argsort(places, kind="stable")
    places, steps = places[order], steps[order]
    ramp = growth * places
    from_left = np.minimum.accumulate(steps - ramp) + ramp
    from_right = np.minimum.accumulate((steps + ramp)[::-1])[::-1] - ramp
    steps = np.maximum(np.minimum(from_left, from_right), np.min(steps))
    inside = (places >= low) & (places <= high)
    return places[inside], steps[inside]


def around(
    places: Array, steps: Array, growth: float, low: float, high: float
) -> tuple[Array, Array]:
    """As `widest_steps`, but the step also grows between the places."""
    places, steps = widest_steps(places, steps, growth, low, high)
    gaps = np.diff(places)
    to_peak = np.clip((gaps + np.diff(steps) / growth) / 2, 0, gaps)
    corners = np.empty((2, 2 * len(places) - 1))
    corners[:, ::2] = places, steps
    corners[:, 1::2] = places[:-1] + to_peak, steps[:-1] + growth * to_peak
    return corners[0], corners[1]


def place_nodes(corners: Array, steps: Array, spare: int = 0) -> Nodes:
    """Nodes that cover the corners at the given step sizes, and `spare` more at each end."""
    gaps, log_growth = np.diff(corners), np.diff(np.log(steps))
    counts = gaps / (steps[:-1] * exprel(log_growth))
    index = np.concatenate([[0.0], counts.cumsum()])
    if not index[-1] < _MAX_NODES:
        raise ValueError(
            f"These items and this prior need a grid past the limit of {_MAX_NODES:,} nodes. "
            "Check the item parameters for extreme values."
        )
    last = int(np.ceil(index[-1]))
    wanted = np.arange(-spare - _REACH, last + spare + _REACH + 1) - (last - index[-1]) / 2
    piece = np.searchsorted(index, wanted, side="right") - 1
    rate = np.append(log_growth / np.maximum(counts, 1e-300), 0.0)[piece]  # 0 past either end
    piece = np.maximum(piece, 0)
    along = wanted - index[piece]
    rough = corners[piece] + steps[piece] * along * exprel(rate * along)
    return Nodes(np.correlate(rough, _SMOOTH), np.correlate(rough, _DIFFERENTIATE))


def interpolation_matrix(nodes: Array, points: Array, order: int) -> Array:
    """Point by node: Lagrange weights on the `order` nodes around each point."""
    first = np.clip(np.searchsorted(nodes, points) - order // 2, 0, len(nodes) - order)
    near = first + np.arange(order)[:, None]
    weights = np.ones(near.shape)
    for other, place in enumerate(nodes[near]):
        apart = nodes[near] - place
        apart[other] = 1.0
        factor = (points - place) / apart
        factor[other] = 1.0
        weights *= factor
    matrix = np.zeros((len(points), len(nodes)))
    matrix[np.arange(len(points)), near] = weights
    return matrix
