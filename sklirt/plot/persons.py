"""One person's posterior, and one scoring method against another."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sklirt.arrays import Array, check_choice, check_count
from sklirt.core.blocks import Block
from sklirt.core.posterior import Posterior
from sklirt.core.scoring import METHODS, Scoring
from sklirt.estimators.scorer import ThetaScorer, check_scorer
from sklirt.plot.base import Display, fitted, legend, theta_range

_MARKERS = dict(zip(METHODS, "os^D", strict=True))


def _scoring(scorer: ThetaScorer, method: str) -> Scoring:
    check_choice(method, "method", METHODS)
    return Scoring(scorer._curves, scorer._prior, method, scorer.bounds_)


class PosteriorDisplay(Display):
    """One person's likelihood, prior and posterior, each scaled to a peak of 1.

    Parameters
    ----------
    theta, likelihood, prior, posterior : ndarray of shape (n_points,)
    estimates : mapping from method to θ

    Examples
    --------
    >>> from sklirt import ItemBank, ThetaScorer
    >>> from sklirt.plot import PosteriorDisplay
    >>> scorer = ThetaScorer(ItemBank.logistic([1, 2], [0, 2])).fit([[1, 0]])
    >>> round(PosteriorDisplay.from_estimator(scorer, [[1, 0]]).estimates["mle"], 2)
    1.05
    """

    def __init__(
        self,
        theta: Array,
        likelihood: Array,
        prior: Array,
        posterior: Array,
        estimates: Mapping[str, float],
    ) -> None:
        self.theta, self.likelihood, self.prior = theta, likelihood, prior
        self.posterior, self.estimates = posterior, estimates

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, row: int = 0, ax: Any = None) -> Self:
        """Draw the person at position `row` of X, under a fitted ThetaScorer."""
        scorer = check_scorer(fitted(estimator))
        responses = scorer._read(X).in_memory("PosteriorDisplay")
        if check_count(row, "row, a position in X,", minimum=0) >= responses.shape[0]:
            raise ValueError(
                f"row={row} is past the end of X, which has {responses.shape[0]} rows."
            )
        block: Block = [x for x in responses.rows(scorer._coding).blocks if x.start <= row][-1]
        row -= block.start
        scores = {method: _scoring(scorer, method)(block)[:2, row] for method in METHODS}
        # A long test's posterior is a sliver of the population, so the view closes in on it.
        (mean, sd), whole = scores["eap"], theta_range(scorer)
        low = min(max(whole[0], mean - 12 * sd), mean - 4 * sd)
        high = max(min(whole[-1], mean + 12 * sd), mean + 4 * sd)
        theta = np.linspace(low, high, 401)
        likelihood = Posterior(scorer._curves, theta).scaled(block)[0][:, row]
        group = np.zeros(1, dtype=int) if block.groups is None else block.groups[[row]]
        log_prior = scorer._prior.log_density(theta[None], group)[0]
        log_posterior = log_prior + np.log(likelihood + 1e-300)
        prior, posterior = (np.exp(logs - logs.max()) for logs in (log_prior, log_posterior))
        estimates = {method: float(score[0]) for method, score in scores.items()}
        return cls(theta, likelihood, prior, posterior, estimates).plot(ax)

    def _draw(self, ax: Any) -> None:
        handles = ax.plot(self.theta, self.likelihood, "C1", self.theta, self.prior, "C7--")
        handles.append(ax.fill_between(self.theta, self.posterior, color="C0", alpha=0.35))
        names = ["Likelihood", "Prior", "Posterior"]
        for method, estimate in self.estimates.items():
            curve = self.posterior if method in ("eap", "map") else self.likelihood
            at = np.clip(estimate, self.theta[0], self.theta[-1])
            marker = _MARKERS[method] if at == estimate else "<>"[int(estimate > at)]
            height = np.interp(at, self.theta, curve)
            ax.vlines(at, 0, height, color="black", lw=0.5)
            handles += ax.plot(at, height, marker, color="black", markerfacecolor="none")
            names.append(f"{method.upper()} {estimate:.2f}")
        legend(ax, handles, names)
        ax.set(xlabel="θ", ylabel="Relative height", ylim=(0, 1.05))


class ScoreComparisonDisplay(Display):
    """The same persons' scores under two methods. Infinite scores are left out.

    Parameters
    ----------
    x, y : ndarray of shape (n_persons,)
    methods : (str, str)

    Examples
    --------
    >>> from sklirt import ThetaScorer
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.plot import ScoreComparisonDisplay
    >>> X = load_lsat7().data
    >>> ScoreComparisonDisplay.from_estimator(ThetaScorer().fit(X), X).ax_.get_xlabel()
    'MLE'
    """

    def __init__(self, x: Array, y: Array, methods: tuple[str, str]) -> None:
        self.x, self.y, self.methods = x, y, methods

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, methods: tuple[str, str] = ("mle", "eap"), ax: Any = None
    ) -> Self:
        """Score X by both `methods`, with a fitted ThetaScorer's items, prior and bounds."""
        scorer = check_scorer(fitted(estimator))
        first, second = (_scoring(scorer, method) for method in methods)
        responses = scorer._read(X).in_memory("ScoreComparisonDisplay")
        scores = responses.stack(scorer._coding, lambda b: np.array([first(b)[0], second(b)[0]]), 2)
        return cls(scores[:, 0], scores[:, 1], methods).plot(ax)

    def _draw(self, ax: Any) -> None:
        finite = np.isfinite(self.x) & np.isfinite(self.y)
        alpha = float(np.clip(15 / np.sqrt(len(self.x)), 0.1, 0.8))
        ax.scatter(self.x[finite], self.y[finite], s=10, alpha=alpha, lw=0, rasterized=True)
        through = self.x[finite][0] if finite.any() else 0.0
        ax.axline((through, through), slope=1, color="C7", linestyle="--", lw=1)
        ax.set(xlabel=self.methods[0].upper(), ylabel=self.methods[1].upper())
