"""The M step for items: one safeguarded step of Fisher scoring, for many items at once."""

from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.calibration.item_priors import ItemPrior, box
from sklirt.items.family import Family


class Derivatives(NamedTuple):
    """Of the expected complete-data log-likelihood. Items are on the first axis."""

    value: Array
    gradient: Array
    information: Array


def expected_log_likelihood(log_p: Array, counts: Array) -> Array:
    return np.einsum("cjk,cjk->j", counts, log_p)


def derivatives(family: Family, nodes: Array, counts: Array) -> Derivatives:
    """`counts` is by category, item and node."""
    log_p = family.log_probability(nodes)
    scores = family.scores(nodes, log_p)
    n_categories, n_items, n_nodes = log_p.shape
    stacked: Array = np.empty((n_items, 1 + len(scores), n_categories, n_nodes))
    for row, score in enumerate(scores, start=1):
        stacked[:, row] = score.swapaxes(0, 1)
    np.multiply(sum(scores[1 : family.n_steps], scores[0]).swapaxes(0, 1), nodes, out=stacked[:, 0])
    stacked = stacked.reshape(n_items, 1 + len(scores), -1)
    expected = (np.exp(log_p) * counts.sum(axis=0)).swapaxes(0, 1).reshape(n_items, 1, -1)
    return Derivatives(
        expected_log_likelihood(log_p, counts),
        np.einsum("jpm,jm->jp", stacked, counts.swapaxes(0, 1).reshape(n_items, -1)),
        (stacked * expected) @ stacked.swapaxes(1, 2),
    )


def _solve(information: Array, gradient: Array, held: Array, held_move: Array) -> Array:
    if held.any():
        information = np.where(held[:, :, None], np.eye(held.shape[1]), information)
        gradient = np.where(held, held_move, gradient)
    return np.linalg.solve(information, gradient[:, :, None])[:, :, 0]


def improve(
    family: Family, nodes: Array, counts: Array, prior: ItemPrior, free_slope: bool
) -> Array:
    """Parameters at which no item's penalised expected log-likelihood is lower."""
    value, gradient, information = derivatives(family, nodes, counts)
    penalty = prior.penalty(family, free_slope)
    value, gradient = value + penalty.value, gradient + penalty.gradient.T
    diagonal = np.einsum("jpp->jp", information)
    diagonal += penalty.curvature.T + 1e-10 * (1 + np.abs(diagonal))

    now, (low, high) = family.parameters.T, box(family)
    held = np.zeros(now.shape, dtype=bool)
    held[:, 0] = not free_slope
    move = _solve(information, gradient, held, np.zeros_like(now))
    allowed = np.clip(now + move, low.T, high.T)
    blocked = allowed != now + move
    if blocked.any():
        # A parameter that meets its limit stops there, and the others adjust to that.
        blocked &= gradient * move > 0
        move = _solve(information, gradient, held | blocked, allowed - now)
    move /= np.maximum(np.abs(move) / (1 + 0.5 * np.abs(now)), 1.0).max(axis=1, keepdims=True)

    best, left = now.copy(), np.arange(len(now))
    for _ in range(20):
        trial = family.with_parameters(np.clip((now[left] + move[left]).T, low, high))
        valid = trial.is_valid()
        trial, tried = trial.take(valid), left[valid]
        some = counts if len(tried) == len(now) else counts[:, tried]
        reached = expected_log_likelihood(trial.log_probability(nodes), some)
        reached += prior.take(tried).penalty(trial, free_slope).value
        gain, noise = reached - value[tried], 1e-13 * (1 + np.abs(value[tried]))
        # Expected information can be half the observed, and then full steps swing for ever.
        # So stop at the top of the parabola through the two values and the first slope.
        taken = trial.parameters.T - now[tried]
        rise = np.maximum(np.einsum("jp,jp->j", taken, gradient[tried]), 0)
        length = (rise + 1e3 * noise) / np.maximum(
            2 * (rise - gain) + 1e3 * noise, rise + 1e3 * noise
        )
        better = gain >= -noise
        best[tried[better]] += (length[:, None] * taken)[better]
        valid[valid] = better
        left = left[~valid]
        if not len(left):
            break
        move /= 2
    return best.T
