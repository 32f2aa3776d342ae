"""A distribution of θ for each group, by empirical Bayes."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sklirt.arrays import check_choice, check_non_negative
from sklirt.core.group_variance import Spread, block_sums, domain_score_errors, measure_spread
from sklirt.core.group_weights import fit_group_weights
from sklirt.core.kernel import moments
from sklirt.core.posterior import Posterior
from sklirt.core.priors import DiscretePrior
from sklirt.core.threads import map_in_order, own_threads
from sklirt.estimators.latent_distribution import DistributionEstimator, LatentDistributionEstimator
from sklirt.estimators.nested import shared_missing_values
from sklirt.items.bank import ItemBank, check_bank
from sklirt.limits import check_output_size
from sklirt.responses.cells import Missing


class GroupDistributionEstimator(DistributionEstimator):
    """Learn each group's distribution of θ, shrunk toward the pooled one by Hanson's Eq. 14.

    Parameters
    ----------
    items : ItemBank, ItemCalibrator or None, default=None
        Known items, or how to learn them; None is ``ItemCalibrator()``.
    group_column : str or int
        The name or position of the column of X that holds the labels.
    prior_sample_size : "auto" or float, default="auto"
        How many persons the pooled distribution is worth in each group. "auto" learns it from how
        much the groups differ.
    grid : "auto", int or array-like, default="auto"
        As in :class:`LatentDistributionEstimator`.
    missing_values : number, str or a list of them, default=nan
        Codes that mean not answered, beside NaN. They don't apply to the labels.
    verbose : bool, default=False
        Show a progress bar. Needs tqdm.

    Attributes
    ----------
    items_ : ItemBank
    groups_ : ndarray of shape (n_groups,)
        The labels, sorted.
    weights_ : ndarray of shape (n_groups, n_points)
    grid_ : ndarray of shape (n_points,)
    distribution_ : LatentDistribution
        The pooled distribution, which also serves groups that `fit` didn't see.
    prior_sample_size_ : float

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from sklirt import GroupDistributionEstimator
    >>> from sklirt.datasets import load_colorado_items
    >>> items = load_colorado_items()
    >>> X = pd.DataFrame(items.simulate(np.linspace(-2, 2, 60), 0), columns=items.names)
    >>> X["school"] = np.repeat(["low", "middle", "high"], 20)
    >>> schools = GroupDistributionEstimator(items, group_column="school").fit(X)
    >>> schools.domain_scores()["domain_score"].sort_values().index.tolist()
    ['low', 'middle', 'high']
    """

    def __init__(
        self,
        items: Any = None,
        *,
        group_column: Any,
        prior_sample_size: float | str = "auto",
        grid: Any = "auto",
        missing_values: Any = np.nan,
        verbose: bool = False,
    ) -> None:
        self.items = items
        self.group_column = group_column
        self.prior_sample_size = prior_sample_size
        self.grid = grid
        self.missing_values = missing_values
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the pooled distribution, and then each group's.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items + 1)
            The responses and the column of labels.
        y : ignored
        sample_weight : array-like of shape (n_persons,), optional
            How many times each row counts.
        """
        if isinstance(self.prior_sample_size, str):
            check_choice(self.prior_sample_size, "prior_sample_size, if not a number,", ("auto",))
        else:
            check_non_negative(self.prior_sample_size, "prior_sample_size")
        if self.group_column is None:
            raise ValueError("group_column must be the name or position of a column of X.")
        missing_values = shared_missing_values(self.missing_values, self.items)
        responses = self._start_fit(
            X, sample_weight, Missing.parse(missing_values), self.group_column
        ).in_memory("Grouping")
        assert self._groups is not None and responses.groups is not None
        pooled = LatentDistributionEstimator(
            self.items, grid=self.grid, missing_values=missing_values, verbose=self.verbose
        ).fit(responses.item_cells(), sample_weight=sample_weight)
        self._adopt_items(responses, pooled.items_, pooled._learned)
        labels, grid, curves = self._groups[0], pooled.grid_, self._curves
        check_output_size("weights_", len(labels), len(grid))

        with own_threads():
            blocks = responses.rows(self._coding).blocks
            posterior = Posterior.under(DiscretePrior(grid, pooled.weights_), curves)
            domain = self.items_.expected_score(grid).mean(axis=1)
            parts = map_in_order(partial(block_sums, posterior, curves.slopes != 0, domain), blocks)
            spread, size = measure_spread(parts, len(labels), pooled.weights_, domain)
            if self.prior_sample_size != "auto":
                size = float(self.prior_sample_size)
            row_weights = np.concatenate([block.row_weights for block in blocks])
            codes = np.concatenate([block.codes.T for block in blocks])
            weights = fit_group_weights(
                codes, row_weights, responses.groups, Posterior(curves, grid), pooled.weights_, size
            )

        sizes = np.bincount(responses.groups, responses.weights)
        seen = sizes > 0  # rows of weight 0 are rows left out, and so are their groups
        self._sizes, self._spread = sizes[seen], (spread.n_answering[seen], *spread[1:])
        self.groups_, self.weights_ = labels[seen].to_numpy(), weights[seen]
        self._groups = labels[seen], self.weights_
        self.grid_, self.prior_sample_size_ = grid, size
        self.distribution_ = pooled.distribution_
        return self

    def domain_scores(self, items: ItemBank | None = None) -> pd.DataFrame:
        """Each group's mean expected item score, counted from 0, with a 95% interval.

        Parameters
        ----------
        items : ItemBank, optional
            The domain. By default the whole bank.

        Returns
        -------
        table : DataFrame indexed by group
            ``n``, ``domain_score``, ``se``, ``lower``, ``upper``, ``theta_mean`` and ``theta_sd``.
            They describe the population that the group's rows were drawn from.
        """
        self._check_fitted()
        items = self.items_ if items is None else check_bank(items)
        domain, pooled = items.expected_score(self.grid_).mean(axis=1), self.distribution_.weights
        scores = self.weights_ @ domain
        se = domain_score_errors(
            Spread(*self._spread), self.weights_, pooled, domain, self.prior_sample_size_
        )
        highest = items._curves.layout.size / len(items) - 1
        lower, upper = np.clip(scores + np.outer(ndtri([0.025, 0.975]), se), 0, highest)
        mean, sd = moments(self.grid_, self.weights_)
        columns = {"n": self._sizes, "domain_score": scores, "se": se, "lower": lower}
        columns |= {"upper": upper, "theta_mean": mean, "theta_sd": sd}
        name = self._labels[self._group_position or 0] if self._labels else "group"
        return pd.DataFrame(columns, index=pd.Index(self.groups_, name=name))
