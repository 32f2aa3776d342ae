"""Latent distributions, persons beside items, and groups' domain scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from sklirt.arrays import Array
from sklirt.core.distribution import LatentDistribution
from sklirt.estimators.distributions import central_range
from sklirt.estimators.group_distribution import GroupDistributionEstimator
from sklirt.estimators.scorer import check_scorer
from sklirt.items.bank import ItemBank
from sklirt.plot.base import PLAIN, Display, fitted, legend, short

_MOST_LABELS = 35


def _label_axis(set_ticks: Any, names: Sequence[Any], **style: Any) -> None:
    set_ticks(
        range(len(names)), [short(name) for name in names], fontsize="x-small", **PLAIN, **style
    )


class LatentDistributionDisplay(Display):
    """Distributions of θ as frequency polygons of equal area, whatever their grids.

    Parameters
    ----------
    distributions : mapping from name to LatentDistribution or frozen scipy.stats distribution

    Examples
    --------
    >>> from sklirt import LatentDistributionEstimator
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.plot import LatentDistributionDisplay
    >>> X = load_lsat7().data
    >>> fits = {n: LatentDistributionEstimator(prior_sample_size=n).fit(X) for n in (5, 500)}
    >>> len(LatentDistributionDisplay.from_estimator(fits).ax_.lines)
    2
    """

    def __init__(self, distributions: Mapping[Any, Any]) -> None:
        self.distributions = distributions

    @classmethod
    def from_estimator(cls, estimator: Any, *, name: Any = None, ax: Any = None) -> Self:
        """Draw a fitted estimator's distribution, or those of a mapping from name to estimator.

        Calls with the same `ax` overlay.
        """
        named = estimator if isinstance(estimator, Mapping) else {name: estimator}
        return cls({key: fitted(value).distribution_ for key, value in named.items()}).plot(ax)

    def _draw(self, ax: Any) -> None:
        for name, distribution in self.distributions.items():
            if isinstance(distribution, LatentDistribution):
                theta = distribution.points
                density = distribution.weights / (np.gradient(theta) if len(theta) > 1 else 1)
                density = density / (np.trapezoid(density, theta) or 1)
            else:
                theta = np.linspace(*central_range(distribution), 301)
                density = distribution.pdf(theta)
            (line,) = ax.plot(theta, density, marker="." if len(theta) <= 30 else "")
            line.set_gid(None if name is None else str(name))
        named = [line for line in ax.lines if line.get_gid() is not None]
        if named:
            legend(ax, named, [line.get_gid() for line in named])
        ax.set(xlabel="θ", ylabel="Density")


class PersonItemMapDisplay(Display):
    """Persons' scores beside the items' difficulties, thresholds or steps, on one θ axis.

    Parameters
    ----------
    theta : ndarray of shape (n_persons,)
    locations : ndarray of shape (n_items, n_steps), padded with NaN
    names : list

    Examples
    --------
    >>> from sklirt import ThetaScorer
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.plot import PersonItemMapDisplay
    >>> X = load_lsat7().data
    >>> PersonItemMapDisplay.from_estimator(ThetaScorer().fit(X), X).locations.shape
    (5, 1)
    """

    def __init__(self, theta: Array, locations: Array, names: Sequence[Any]) -> None:
        self.theta, self.locations, self.names = theta, locations, names

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, ax: Any = None) -> Self:
        """Draw the rows of X that have a finite score under a fitted ThetaScorer."""
        scorer = check_scorer(fitted(estimator))
        report, items = scorer.report(X), scorer._columns._parameters
        theta = np.asarray(report["theta"][report["status"] != "no_responses"])
        locations = np.where(items.a[:, None] == 0, np.nan, items.b)
        return cls(theta[np.isfinite(theta)], locations, scorer._item_labels.tolist()).plot(ax)

    def _draw(self, ax: Any) -> None:
        middles = pd.DataFrame(self.locations).mean(axis=1).to_numpy()
        order, n_items = np.argsort(middles), len(self.names)
        # Nearly flat items lie far out, and would squeeze everything else into a line.
        low, high = (self.theta.min(), self.theta.max()) if len(self.theta) else (-4.0, 4.0)
        reach = max(high - low, np.nan_to_num(pd.Series(np.abs(middles - high)).median()))
        shown = np.clip(self.locations[order], low - reach, high + reach)
        size = float(np.clip(30 / np.sqrt(n_items), 1.5, 6))
        for step, beyond in zip(shown.T, (shown != self.locations[order]).T, strict=True):
            (line,) = ax.plot(np.flatnonzero(~beyond), step[~beyond], "o", markersize=size)
            ax.plot(
                np.flatnonzero(beyond), step[beyond], "x", markersize=size, color=line.get_color()
            )

        # Persons grow leftward from the items' edge.
        counts, edges = np.histogram(self.theta, bins=int(np.clip(len(self.theta) ** 0.5, 5, 40)))
        edge, width = -0.5 - 0.02 * n_items, 0.4 * n_items
        lengths = -width * counts / max(counts.max(), 1)
        ax.barh(edges[:-1], lengths, np.diff(edges), left=edge, align="edge", color="C7")
        ax.axvline(edge, color="black", lw=0.8)
        if n_items <= _MOST_LABELS:
            _label_axis(ax.set_xticks, [self.names[at] for at in order], rotation=90)
        else:
            ax.set_xticks([])
        crossed = np.nansum(np.abs(shown - self.locations[order])) > 0
        items = f"{n_items:,} items, by location" + " (×: off the scale)" * bool(crossed)
        ax.set(ylabel="θ", xlabel=f"{len(self.theta):,} persons  |  {items}")
        ax.use_sticky_edges = False


class DomainScoreDisplay(Display):
    """Groups' domain scores in order, with 95% intervals.

    Parameters
    ----------
    table : DataFrame
        From :meth:`~sklirt.GroupDistributionEstimator.domain_scores`.
    pooled : float
        The pooled domain score.

    Examples
    --------
    >>> from sklirt import GroupDistributionEstimator
    >>> from sklirt.datasets import load_lsat7
    >>> from sklirt.plot import DomainScoreDisplay
    >>> X = load_lsat7(as_frame=True).data.assign(room=["a", "b"] * 500)
    >>> rooms = GroupDistributionEstimator(group_column="room").fit(X)
    >>> len(DomainScoreDisplay.from_estimator(rooms).table)
    2
    """

    def __init__(self, table: pd.DataFrame, pooled: float) -> None:
        self.table, self.pooled = table, pooled

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, items: ItemBank | None = None, ax: Any = None
    ) -> Self:
        """Draw a fitted GroupDistributionEstimator's groups, or those of a scorer's prior."""
        groups = fitted(estimator)
        if hasattr(getattr(groups, "prior_", None), "fit"):
            groups = fitted(vars(groups)["prior_"])
        if not isinstance(groups, GroupDistributionEstimator):
            raise TypeError("DomainScoreDisplay needs a GroupDistributionEstimator.")
        pooled = groups.distribution_.domain_score(groups.items_ if items is None else items)
        return cls(groups.domain_scores(items), pooled).plot(ax)

    def _draw(self, ax: Any) -> None:
        table = self.table.sort_values("domain_score")
        rank, few = np.arange(len(table)), len(table) <= _MOST_LABELS
        ax.hlines(rank, table["lower"], table["upper"], lw=min(1.5, 150 / len(table)), alpha=0.7)
        ax.plot(table["domain_score"], rank, "o", color="black", markersize=4 if few else 1)
        legend(
            ax, [ax.axvline(self.pooled, color="C1", linestyle="--")], ["Pooled"], loc="lower right"
        )
        if few:
            _label_axis(ax.set_yticks, table.index.tolist())
        else:
            ax.set(yticks=[], ylabel=f"{len(table):,} groups, in order")
        ax.set_xlabel("Domain score, with 95% interval")
