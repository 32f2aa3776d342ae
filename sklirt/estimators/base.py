"""What all the estimators share: reading X against their items, and the marginal likelihood."""

import warnings
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sklirt.arrays import Array
from sklirt.core.blocks import Block
from sklirt.core.posterior import Posterior
from sklirt.core.priors import DiscretePrior, Prior
from sklirt.estimators.distributions import to_prior
from sklirt.items.bank import ItemBank
from sklirt.items.curves import Curves
from sklirt.items.parameters import label_text
from sklirt.responses.base import Responses
from sklirt.responses.cells import UNSTORED, Missing
from sklirt.responses.coding import LEARNED, Coding
from sklirt.responses.columns import check_headers, check_missing_codes, find_columns, match_items
from sklirt.responses.labels import label_codes
from sklirt.responses.read import read_responses

Value = TypeVar("Value")


class Learned(NamedTuple):
    """What comes with each learned item: the last code it accepts, and its free parameters."""

    highest_code: Array
    n_parameters: Array


class Derived:
    """Tables that follow from the fitted state. They are left out of pickles and hashes."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = make()
        return self._values[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Derived, ()


class ResponseEstimator(BaseEstimator):
    """Fits set `distribution_` last, so one that fails leaves the estimator unfitted."""

    missing_values: Any
    items_: ItemBank
    distribution_: Any
    # With groups: their labels, and their weights on the points of `distribution_`.
    _groups: tuple[pd.Index, Array] | None

    def _start_fit(
        self, X: Any, sample_weight: Any, missing: Missing, group_column: Any = None
    ) -> Responses:
        self.__dict__.pop("distribution_", None)
        self._derived, self._missing, self._groups = Derived(), missing, None
        responses = read_responses(X)
        responses.weigh(sample_weight)
        if responses.weights is not None and responses.weights.sum() < min(
            2, len(responses.weights) / 10
        ):
            warnings.warn(
                f"sample_weight counts repeated rows, and these weights make all of X "
                f"worth {responses.weights.sum():.3g} persons against the priors. Scale them "
                "to average 1.",
                stacklevel=3,
            )
        self._labels, self._group_position = responses.labels, None
        if group_column is not None:
            (self._group_position,) = find_columns(self._labels, responses.shape[1], [group_column])
            if self._group_position is None or responses.shape[1] < 2:
                raise ValueError(
                    f"group_column={group_column!r} must name or number one column of X, beside "
                    f"the items. X has {(self._labels or range(responses.shape[1]))[:8]}."
                )
            self._groups = self._set_groups_aside(responses), np.empty(0)
        check_headers(responses)
        validate_data(self, responses.source, skip_check_array=True)
        return responses

    def _set_groups_aside(self, responses: Responses) -> pd.Index:
        local, position = responses.in_memory("Grouping"), self._group_position
        assert position is not None
        column = local.column(position)
        labels = local.set_aside(position)
        local.groups, distinct = label_codes(labels, lambda row: f"{column}, {local.row(row)}")
        return distinct

    def _adopt_items(
        self, responses: Responses, items: ItemBank, learned: Learned | None = None
    ) -> None:
        self.items_, self._learned = items, learned
        self._positions, self._derived = match_items(responses, items), Derived()
        first = self._columns._parameters.first_category
        last = first + self._curves.layout.n_categories - 1
        check_missing_codes(self._missing, first, last, responses)

    def _read(self, X: Any, sample_weight: Any = None) -> Responses:
        self._check_fitted()
        responses = read_responses(X)
        labels = responses.labels
        if labels != self._labels or responses.shape[1] != self.n_features_in_:
            validate_data(self, responses.source, skip_check_array=True, reset=False)
            # scikit-learn checks only text labels.
            if labels and self._labels and labels not in (self._labels, list(range(len(labels)))):
                raise ValueError(
                    f"X has the columns {labels[:5]}, ..., where fit saw {self._labels[:5]}, ... "
                    "They must be the same, and in the same order."
                )
        responses.weigh(sample_weight)
        if self._groups is not None:
            known = self._derived.get("groups", self._group_lookup)
            seen = self._set_groups_aside(responses)
            rows = np.array([known.get(label_text(label), len(known)) for label in seen.tolist()])
            responses.groups = rows[responses.groups]
        return responses

    def _group_lookup(self) -> dict[str, int]:
        assert self._groups is not None
        return {label_text(label): row for row, label in enumerate(self._groups[0].tolist())}

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    @property
    def _columns(self) -> ItemBank:
        """The items of X's columns, in their order."""

        def select() -> ItemBank:
            whole = np.array_equal(self._positions, np.arange(len(self.items_)))
            return self.items_ if whole else self.items_[self._positions]

        return self._derived.get("columns", select)

    @property
    def _item_labels(self) -> pd.Index:
        """The items of X's columns by name: the bank's, or else X's own, or else by position."""
        own = [x for at, x in enumerate(self._labels or ()) if at != self._group_position]
        return pd.Index(self._columns.names or own or range(len(self._positions)), name="item")

    @property
    def _curves(self) -> Curves:
        return self._columns._curves

    @property
    def _coding(self) -> Coding:
        def make() -> Coding:
            known = (self._columns._parameters.first_category, self._curves.layout, self._missing)
            if self._learned is None:
                return Coding(*known)
            return Coding(*known, self._learned.highest_code[self._positions], LEARNED)

        return self._derived.get("coding", make)

    @property
    def _prior(self) -> Prior:
        def make() -> Prior:
            if self._groups is None:
                return to_prior(self.distribution_, "prior")
            # The last row serves the groups that fit never saw.
            weights = np.vstack([self._groups[1], self.distribution_.weights])
            return DiscretePrior(self.distribution_.points, weights)

        return self._derived.get("prior", make)

    @property
    def _posterior(self) -> Posterior:
        return self._derived.get("posterior", lambda: Posterior.under(self._prior, self._curves))

    def _total_log_likelihood(self, responses: Responses) -> tuple[float, float, float]:
        """The weighted sum, the weight of all rows, and that of the rows with an answer."""
        posterior = self._posterior

        def statistics(block: Block) -> tuple[Any, ...]:
            weights = block.row_weights
            answering = weights @ (block.n_answered() > 0)
            return weights @ posterior.log_marginal(block), weights.sum(), answering

        total, n_rows, n_answering = responses.total(self._coding, statistics)
        return float(total), float(n_rows), float(n_answering)

    def score_samples(self, X: Any) -> Array:
        """Each row's marginal log-likelihood.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)

        Returns
        -------
        log_likelihood : ndarray of shape (n_persons,)
        """
        return self._read(X).stack(self._coding, self._posterior.log_marginal, None)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean marginal log-likelihood of the rows, without any prior term.

        Parameters
        ----------
        X : array-like of shape (n_persons, n_items)
        y : ignored
        sample_weight : array-like of shape (n_persons,), optional
            How many times each row counts.
        """
        total, n_rows, _ = self._total_log_likelihood(self._read(X, sample_weight))
        return total / n_rows

    def __sklearn_is_fitted__(self) -> bool:
        return "distribution_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.positive_only = True
        inputs.sparse = UNSTORED in np.ravel(np.array(self.missing_values, dtype=object)).astype(
            str
        )
        return tags
