"""Items' response curves and information."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sklirt.arrays import Array
from sklirt.core.posterior import observed_and_model
from sklirt.estimators.base import ResponseEstimator
from sklirt.plot.base import (
    MOST_NAMED,
    PLAIN,
    Display,
    fitted,
    legend,
    many_lines,
    short,
    theta_range,
)
from sklirt.responses.columns import find_columns

_N_BINS = 9


def _choose(estimator: ResponseEstimator, items: Any) -> tuple[list[int], list[Any]]:
    labels = estimator._item_labels.tolist()
    keys = labels if items is None else [items] if np.isscalar(items) else list(items)
    found = find_columns(labels, len(labels), keys)
    chosen = [at for at in found if at is not None]
    if not keys or None in found:
        unknown = [key for key, at in zip(keys, found, strict=True) if at is None]
        raise ValueError(
            f"Choose one or more of the fitted items, by name or position; got {unknown}."
        )
    return chosen, [labels[at] for at in chosen]


def _observed(
    estimator: ResponseEstimator, X: Any, chosen: Sequence[int]
) -> list[tuple[Array, Array]]:
    """For each item: the mean θ of bins of about equal size, and each category's share there.

    Persons are spread over their posteriors. Binning their scores would flatten the curves.
    """
    layout = estimator._curves.layout
    points, _, expected_counts = observed_and_model(estimator._prior, estimator._curves)
    (counts,) = estimator._read(X).total(estimator._coding, expected_counts)
    observed = []
    for item in chosen:
        own = counts[layout.item == item]
        takers = own.sum(axis=0)
        quantile = (takers.cumsum() - takers / 2) / max(takers.sum(), 1e-300)
        bins = (quantile[:, None] * _N_BINS).astype(int).clip(0, _N_BINS - 1) == np.arange(_N_BINS)
        bins = bins[:, takers @ bins > 1e-6]
        observed.append(((takers * points) @ bins / (takers @ bins), own @ bins / (takers @ bins)))
    return observed


class ItemCurveDisplay(Display):
    """Expected item scores against θ; for 0/1 items, the probability of a right answer.

    Parameters
    ----------
    theta : ndarray of shape (n_points,)
    scores : ndarray of shape (n_points, n_items)
    names : list
    observed : list of (theta, score), optional

    Examples
    --------
    >>> from sklirt import ThetaScorer
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.plot import ItemCurveDisplay
    >>> X = load_lsat7(as_frame=True).data
    >>> ItemCurveDisplay.from_estimator(ThetaScorer().fit(X), X, items=["item1", "item3"]).names
    ['item1', 'item3']
    """

    def __init__(
        self, theta: Array, scores: Array, names: Sequence[Any], observed: Sequence[Any] = ()
    ) -> None:
        self.theta, self.scores, self.names, self.observed = theta, scores, names, observed

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any = None, *, items: Any = None, ax: Any = None
    ) -> Self:
        """Draw `items` (names or positions; all by default), with observed means if X is given."""
        estimator = fitted(estimator)
        theta, (chosen, names) = theta_range(estimator), _choose(estimator, items)
        shares = [] if X is None else _observed(estimator, X, chosen)
        observed = [(at, np.arange(len(share)) @ share) for at, share in shares]
        return cls(theta, estimator._columns[chosen].expected_score(theta), names, observed).plot(
            ax
        )

    def _draw(self, ax: Any) -> None:
        if len(self.names) <= MOST_NAMED:
            lines = ax.plot(self.theta, self.scores)
            for line, dots in zip(lines, self.observed, strict=False):
                ax.plot(*dots, "o", color=line.get_color(), markersize=4)
            legend(ax, lines, self.names)
        else:
            many_lines(ax, self.theta, self.scores.T)
            if self.observed:
                size = np.clip(60 / len(self.names) ** 0.5, 1, 8)
                ax.scatter(
                    *np.hstack(self.observed), s=size / 2, color="black", alpha=0.3, lw=0, zorder=3
                )
            ax.set_title(f"{len(self.names):,} items")
        binary = self.scores.max() <= 1
        ax.set(xlabel="θ", ylabel="Probability" if binary else "Expected score, from 0")


class CategoryCurveDisplay(Display):
    """One item's category probabilities against θ.

    Parameters
    ----------
    theta : ndarray of shape (n_points,)
    probabilities : ndarray of shape (n_points, n_categories)
    codes : ndarray of shape (n_categories,)
    name : str
    observed : (theta, shares by category and bin), optional

    Examples
    --------
    >>> from sklirt import ThetaScorer
    >>> from sklirt.datasets import make_responses
    >>> from sklirt.plot import CategoryCurveDisplay
    >>> X = make_responses(model="graded", random_state=0).data
    >>> CategoryCurveDisplay.from_estimator(ThetaScorer().fit(X), X, item=2).codes.tolist()
    [0, 1, 2, 3]
    """

    def __init__(
        self, theta: Array, probabilities: Array, codes: Array, name: Any, observed: Any = None
    ) -> None:
        self.theta, self.probabilities, self.codes = theta, probabilities, codes
        self.name, self.observed = name, observed

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any = None, *, item: Any = 0, ax: Any = None
    ) -> Self:
        """Draw `item` (a name or position), with observed proportions if X is given."""
        estimator = fitted(estimator)
        theta, (chosen, (name,)) = theta_range(estimator), _choose(estimator, [item])
        bank = estimator._columns[chosen]
        probabilities = bank.probability(theta)[:, 0]
        codes = bank._parameters.first_category + np.arange(probabilities.shape[1])
        observed = None if X is None else _observed(estimator, X, chosen)[0]
        return cls(theta, probabilities, codes, name, observed).plot(ax)

    def _draw(self, ax: Any) -> None:
        lines = ax.plot(self.theta, self.probabilities)
        if self.observed is not None:
            for line, shares in zip(lines, self.observed[1], strict=True):
                ax.plot(self.observed[0], shares, "o", color=line.get_color(), markersize=4)
        if len(lines) <= MOST_NAMED + 1:
            legend(ax, lines, self.codes.tolist(), title="Code")
        ax.set(xlabel="θ", ylabel="Probability", ylim=(-0.02, 1.02))
        ax.set_title(
            short(self.name) if isinstance(self.name, str) else f"Item {self.name}", **PLAIN
        )


class InformationDisplay(Display):
    """Item information, or test information with the standard error on a second axis.

    Parameters
    ----------
    theta : ndarray of shape (n_points,)
    information : ndarray of shape (n_points, n_items)
    names : list
    by_item : bool, default=False

    Examples
    --------
    >>> from sklirt import ThetaScorer
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.plot import InformationDisplay
    >>> InformationDisplay.from_estimator(ThetaScorer().fit(load_lsat7().data)).ax_.get_ylabel()
    'Test information'
    """

    def __init__(
        self, theta: Array, information: Array, names: Sequence[Any], by_item: bool = False
    ) -> None:
        self.theta, self.information, self.names, self.by_item = theta, information, names, by_item

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, items: Any = None, by_item: bool = False, ax: Any = None
    ) -> Self:
        """Draw the information of `items` (all by default), summed unless `by_item`."""
        estimator = fitted(estimator)
        theta, (chosen, names) = theta_range(estimator), _choose(estimator, items)
        return cls(theta, estimator._columns[chosen].information(theta), names, by_item).plot(ax)

    def _draw(self, ax: Any) -> None:
        if not self.by_item:
            total = self.information.sum(axis=1)
            se = np.maximum(total, 1e-12) ** -0.5
            self.se_ax_ = ax.twinx()
            lines = ax.plot(self.theta, total) + self.se_ax_.plot(self.theta, se, "C1--")
            self.se_ax_.set(ylabel="Standard error", ylim=(0, min(1.05 * se.max(), 5 * se.min())))
            legend(self.se_ax_, lines, ["Information", "Standard error"], loc="lower center")
        elif len(self.names) <= MOST_NAMED:
            legend(ax, ax.plot(self.theta, self.information), self.names)
        else:
            many_lines(ax, self.theta, self.information.T)
            ax.set_title(f"{len(self.names):,} items")
        ax.set(
            xlabel="θ", ylabel=f"{'Item' if self.by_item else 'Test'} information", ylim=(0, None)
        )
