"""Fit statistics from each answer's residual, at its person's estimate of θ."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.items.curves import Curves
from sklirt.items.family import Family


class Answers(NamedTuple):
    """A run of answers to like items. `log_p` is by category and answer, as are its derivatives."""

    row: Array
    item: Array
    category: Array
    theta: Array
    family: Family
    log_p: Array


def _answers(curves: Curves, block: Block, theta: Array) -> Iterator[Answers]:
    """Rows with an infinite θ have no residuals."""
    rows = np.flatnonzero(np.isfinite(theta))
    place, item, category = block.answers(rows)
    row = rows[place]
    points = theta[row, None]
    for at, family, log_p in curves.at_answers(item, points):
        yield Answers(row[at], item[at], category[at], points[at], family, log_p[:, :, 0])


def _residual_and_variance(answers: Answers) -> tuple[Array, Array]:
    p, scores = np.exp(answers.log_p), np.arange(len(answers.log_p), dtype=float)
    mean = scores @ p
    variance = np.einsum("ca,ca->a", p, (scores[:, None] - mean) ** 2)
    return answers.category - mean, np.maximum(variance, 1e-200)


def mean_square_sums(curves: Curves, block: Block, theta: Array) -> Array:
    """By item: answers, squared residuals, variances and squared standardised residuals."""
    sums = np.zeros((4, curves.layout.n_items))
    for answers in _answers(curves, block, theta):
        residual, variance = _residual_and_variance(answers)
        for total, terms in zip(
            sums, (None, residual**2, variance, residual**2 / variance), strict=True
        ):
            total += np.bincount(answers.item, terms, len(total))
    return sums


def residual_products(curves: Curves, block: Block, theta: Array) -> tuple[Array, ...]:
    """Over the rows that answered both of two items: the count, Σ r, Σ r² and Σ r r'."""
    residuals, answered = np.zeros((2, curves.layout.n_items, block.n_rows))
    for answers in _answers(curves, block, theta):
        residuals[answers.item, answers.row] = _residual_and_variance(answers)[0]
        answered[answers.item, answers.row] = 1.0
    sums = (values @ answered.T for values in (answered, residuals, residuals**2))
    return *sums, residuals @ residuals.T


def pairwise_correlations(n: Array, sums: Array, squares: Array, products: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = squares - sums**2 / n
        spread[(n < 3) | (spread <= 1e-12 * squares)] = np.nan
        return np.clip((products - sums * sums.T / n) / np.sqrt(spread * spread.T), -1, 1)


def snijders_lz(curves: Curves, block: Block, theta: Array) -> Array:
    """The standardised log-likelihood, less the part of it that estimating θ explains."""
    sums = np.zeros((5, block.n_rows))
    for answers in _answers(curves, block, theta):
        log_p, family, own = answers.log_p, answers.family, np.arange(len(answers.row))
        p = np.exp(log_p)
        score = family.shift_score(answers.theta, log_p[:, :, None])[:, :, 0] * family.slope
        surprise = log_p - np.einsum("ca,ca->a", p, log_p)
        terms = [surprise[answers.category, own], score[answers.category, own]]
        for first, second in ((surprise, surprise), (surprise, score), (score, score)):
            terms.append(np.einsum("ca,ca,ca->a", p, first, second))
        for total, term in zip(sums, terms, strict=True):
            total += np.bincount(answers.row, term, len(total))
    surprise, score, variance, covariance, information = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        explained = covariance / information
        left = variance - explained * covariance
        return np.where(
            left > 1e-9 * variance, (surprise - explained * score) / np.sqrt(left), np.nan
        )
