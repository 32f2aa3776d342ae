"""Checks of a fitted scorer against responses: reliability, item fit and person fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from sklirt.arrays import Array
from sklirt.core import residuals, sum_score_fit
from sklirt.core.blocks import Block
from sklirt.core.posterior import observed_and_model
from sklirt.core.scoring import STATUSES
from sklirt.estimators.scorer import ThetaScorer, check_scorer
from sklirt.items.curves import Curves
from sklirt.limits import MAX_CORRELATED_ITEMS, MAX_ITEM_FIT_SUM_SCORE
from sklirt.responses.base import Responses

__all__ = ["item_fit", "person_fit", "reliability", "residual_correlations"]


def _at_estimates(
    scorer: ThetaScorer, statistic: Callable[[Curves, Block, Array], Any]
) -> Callable[[Block], Any]:
    curves, scoring = scorer._curves, scorer._scoring
    return lambda block: statistic(curves, block, scoring(block)[0])


def reliability(scorer: ThetaScorer, X: Any = None) -> float:
    """The share of the scores' variance that isn't error.

    Parameters
    ----------
    scorer : fitted ThetaScorer
    X : array-like of shape (n_persons, n_items), optional
        With X, the empirical reliability of the scorer's method, over the rows of status "ok".
        Without, the marginal reliability: the prior's mean of ``I / (I + 1 / prior variance)``.

    Examples
    --------
    >>> from sklirt import ThetaScorer
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.diagnostics import reliability
    >>> X = load_lsat7().data
    >>> round(reliability(ThetaScorer().fit(X), X), 2)
    0.45
    """
    prior, curves = check_scorer(scorer)._prior, scorer._curves
    if X is None:
        points, log_weights = prior.rule(curves)
        signal = curves.information(points).sum(axis=0) * prior.sd[-1] ** 2
        return float(np.exp(log_weights[-1]) @ (signal / (signal + 1)))
    scoring, centre = scorer._scoring, prior.mean[-1]

    def statistics(block: Block) -> tuple[Any, ...]:
        scores = scoring(block)
        theta, se, _ = scores[:, scores[2] == STATUSES.index("ok")]
        return len(theta), (theta - centre).sum(), ((theta - centre) ** 2).sum(), se @ se

    n, total, squares, errors = scorer._read(X).total(scorer._coding, statistics)
    if n < 2:
        raise ValueError("Empirical reliability needs at least two rows of status 'ok'.")
    variance, error = max(squares - total**2 / n, 1e-300) / (n - 1), errors / n
    # Shrunken scores vary less than θ does, by their error; the others vary more.
    if scorer.method in ("eap", "map"):
        return float(variance / (variance + error))
    return float(1 - min(error, variance) / variance)


def item_fit(scorer: ThetaScorer, X: Any) -> pd.DataFrame:
    """How well each item's curves describe the responses.

    Returns
    -------
    table : DataFrame indexed by item
        ``s_x2``, ``df`` and ``p_value``, which are NaN unless the rows are complete; the mean
        squares ``infit`` and ``outfit``; and ``rmsd``, between observed and model curves.
    """
    responses, coding = check_scorer(scorer)._read(X), scorer._coding
    layout = scorer._curves.layout
    mean_squares = _at_estimates(scorer, residuals.mean_square_sums)
    _, model, expected_counts = observed_and_model(scorer._prior, scorer._curves)
    (n, squares, variances, standardised), counts = responses.total(
        coding, lambda block: (mean_squares(block), *expected_counts(block))
    )
    takers = np.add.reduceat(counts, layout.starts)[layout.item]
    misfit = ((counts - takers * model) ** 2 / np.maximum(takers, 1e-12)).sum(axis=1)
    statistic, df = _s_x2(scorer, responses)
    columns = {"s_x2": statistic, "df": df, "p_value": chdtrc(df, statistic)}
    with np.errstate(invalid="ignore"):
        columns |= {"infit": squares / variances, "outfit": standardised / n}
        totals = np.add.reduceat([misfit, takers.sum(axis=1)], layout.starts, axis=1)
        columns["rmsd"] = np.sqrt(totals[0] / totals[1])
    return pd.DataFrame(columns, index=scorer._item_labels)


def _s_x2(scorer: ThetaScorer, responses: Responses) -> Array:
    curves, layout = scorer._curves, scorer._curves.layout
    unknown = np.full((2, layout.n_items), np.nan)
    if layout.size - layout.n_items > MAX_ITEM_FIT_SUM_SCORE:
        return unknown
    observed, n_incomplete = responses.total(scorer._coding, sum_score_fit.observed_by_sum)
    if n_incomplete:
        return unknown
    points, log_weights = scorer._prior.rule(curves)
    result = sum_score_fit.s_x2(curves, points, log_weights[-1], observed)
    if scorer._learned is not None:
        result[1] -= scorer._learned.n_parameters[scorer._positions]
    return np.where(result[1] > 0, result, np.nan)


def person_fit(scorer: ThetaScorer, X: Any) -> pd.DataFrame:
    """How unlikely each row's pattern is, given its score.

    Returns
    -------
    table : DataFrame on X's index
        ``lz``, with Snijders' correction, and its lower-tail ``p_value``. Both are NaN for a row
        whose score leaves its pattern no freedom, such as one with a single answer.
    """

    def build(values: Array, index: pd.Index | None) -> pd.DataFrame:
        return pd.DataFrame({"lz": values[:, 0], "p_value": ndtr(values[:, 0])}, index=index)

    responses = check_scorer(scorer)._read(X)
    lz = _at_estimates(scorer, residuals.snijders_lz)
    return responses.frame(scorer._coding, lambda block: lz(block)[None], 1, build)


def residual_correlations(scorer: ThetaScorer, X: Any) -> pd.DataFrame:
    """Yen's Q3: the correlation of two items' residuals, over the rows that answered both.

    Returns
    -------
    table : DataFrame, item by item
        NaN for a pair that fewer than three rows answered.
    """
    responses, labels = check_scorer(scorer)._read(X), scorer._item_labels
    if len(labels) > MAX_CORRELATED_ITEMS:
        raise ValueError(
            f"Q3 for {len(labels):,} items is past the limit of {MAX_CORRELATED_ITEMS:,}. "
            "Fit ThetaScorer(scorer.items_) to some of the columns."
        )
    sums = responses.total(scorer._coding, _at_estimates(scorer, residuals.residual_products))
    return pd.DataFrame(residuals.pairwise_correlations(*sums), index=labels, columns=labels)
