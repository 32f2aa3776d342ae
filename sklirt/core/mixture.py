"""Mixture weights: maximise Σ w log(L π) + Σ α log π over the simplex.

Hanson's Eq. 6, 13 and 14 are the EM steps for α = 0, β - 1 and β. The solvers see only blocks of
likelihoods, and return their answer with a bound on how far it is from the maximum.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import xlogy

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.posterior import Posterior
from sklirt.core.rows import Rows

# Smaller likelihood ratios change no sum, and their products would be slow subnormal numbers.
_SMALLEST_RATIO = 1e-100
# A weight on its way to zero never stops changing in relative terms.
_SMALLEST_WEIGHT = 1e-12


class Likelihoods(NamedTuple):
    """Point-by-person likelihoods, the rows' weights, and what scaling took from Σ w log L."""

    values: Array
    weights: Array
    log_scale: float


class Solution(NamedTuple):
    weights: Array
    history: Array
    gap: float
    converged: bool


def block_likelihoods(likelihood: Posterior, block: Block) -> Likelihoods:
    values, log_scale = likelihood.scaled(block)
    weights = block.row_weights
    return Likelihoods(
        np.maximum(values, _SMALLEST_RATIO, out=values), weights, float(weights @ log_scale)
    )


def _evaluate(rows: Rows, pi: Array, hessian: bool) -> tuple[Array, ...]:
    """The log-likelihood, its gradient and, if asked, its negated Hessian."""

    def statistics(block: Likelihoods) -> tuple[Array, ...]:
        marginal = pi @ block.values
        log_likelihood = block.weights @ np.log(marginal) + block.log_scale
        gradient = block.values @ (block.weights / marginal)
        if not hessian:
            return log_likelihood, gradient
        scaled = block.values * (np.sqrt(block.weights) / marginal)
        return log_likelihood, gradient, scaled @ scaled.T

    return rows.total(statistics)


def optimality_gap(pi: Array, gradient: Array, alpha: Array) -> Array:
    """An upper bound on how far the objective is below its maximum, along the last axis.

    The log-likelihood lies under its tangent, and the tangent plus the prior term has a
    closed-form dual.
    """
    slope = gradient + alpha / np.maximum(pi, 1e-300)
    slack = pi * (slope.max(axis=-1, keepdims=True) - slope)
    kept = alpha * np.log1p(slack / np.maximum(alpha, 1e-200))
    return np.maximum((slack - kept).sum(axis=-1), 0.0)


def solve_em(
    rows: Rows,
    alpha: Array,
    start: Array,
    criterion: str,
    tol: float,
    max_iter: int,
    tick: Callable[[], object],
) -> Solution:
    """The paper's iteration, with its two stopping rules."""
    # EM can't move a weight away from zero, where the maximum may need it.
    pi = np.where(start > 0, start, _SMALLEST_WEIGHT)
    log_likelihood, gradient = _evaluate(rows, pi, hessian=False)
    history, converged = [log_likelihood + xlogy(alpha, pi).sum()], False
    while len(history) <= max_iter and not converged:
        counts = pi * gradient + alpha  # Eq. 5
        previous, pi = pi, counts / counts.sum()  # Eq. 6, 13 or 14
        log_likelihood, gradient = _evaluate(rows, pi, hessian=False)
        history.append(log_likelihood + xlogy(alpha, pi).sum())
        if criterion == "weights":
            alive = (pi > _SMALLEST_WEIGHT) | (pi > previous)
            change = np.max(np.abs(pi[alive] / previous[alive] - 1))
        else:
            change = abs(history[-1] - history[-2]) / max(abs(history[-2]), 1e-300)
        converged = bool(change < tol)
        tick()
    gap = float(optimality_gap(pi, gradient, alpha))
    return Solution(pi, np.array(history[1:]), gap, converged)


def _step_inside(values: Array, direction: Array, share: float) -> float:
    """The longest step, up to 1, that goes no more than `share` of the way to zero."""
    return share / max(share, np.max(-direction / values))


def solve_newton(
    rows: Rows,
    alpha: Array,
    start: Array,
    tol: float,
    max_iter: int,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """A primal-dual interior-point method. It stops at a gap of `tol` a person.

    At the maximum, gradient + dual = n + Σ α and π × dual = α. The barrier raises α by a margin
    that shrinks to nothing.
    """
    (n_persons,) = rows.total(lambda block: (block.weights.sum(),))
    total = n_persons + alpha.sum()
    pi = (n_persons * (0.8 * start + 0.2 / len(start)) + alpha) / total
    log_likelihood, gradient, hessian = _evaluate(rows, pi, hessian=True)
    dual = (alpha + 0.1 * n_persons / len(pi)) / pi
    history: list[float] = []
    gap = float(optimality_gap(pi, gradient, alpha))
    converged = False
    while len(history) < max_iter and not converged:
        system = hessian + np.diag(dual / pi + 1e-14 * np.diag(hessian))
        factor = cho_factor(system, check_finite=False)

        # Mehrotra's rule: the further a step with no margin gets, the smaller the margin.
        move = cho_solve(factor, gradient - total + alpha / pi, check_finite=False)
        dual_move = (alpha - dual * move) / pi - dual
        reached = (pi + _step_inside(pi, move, 1.0) * move) * (
            dual + _step_inside(dual, dual_move, 1.0) * dual_move
        )
        excess = np.abs(pi * dual - alpha).mean() + 1e-300
        shrink = min(np.abs(reached - alpha).mean() / excess, 1.0) ** 2
        margin = max(shrink * min(excess, gap / len(pi)), 0.01 * tol * n_persons / len(pi), 1e-200)
        target = alpha + margin
        move = cho_solve(factor, gradient - total + target / pi, check_finite=False)
        dual_move = (target - dual * move) / pi - dual

        length = _step_inside(pi, move, 0.99)
        for _ in range(30):
            trial = pi + length * move
            trial /= trial.sum()
            reached_there = _evaluate(rows, trial, hessian=True)
            gain = reached_there[0] - log_likelihood + target @ np.log(trial / pi)
            if gain > -1e-13 * (abs(log_likelihood) + total):
                break
            length /= 2
        pi, (log_likelihood, gradient, hessian) = trial, reached_there
        dual = dual + _step_inside(dual, dual_move, 0.99) * dual_move
        history.append(log_likelihood + xlogy(alpha, pi).sum())
        gap = float(optimality_gap(pi, gradient, alpha))
        converged = bool(gap <= tol * n_persons)
        tick()
    return Solution(pi, np.array(history), gap, converged)
