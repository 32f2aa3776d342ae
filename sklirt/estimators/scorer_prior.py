"""The scorer's prior, where it is an estimator: fitted on the scorer's items, or frozen."""

from typing import Any

import joblib
import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sklirt.estimators.latent_distribution import DistributionEstimator
from sklirt.estimators.nested import innermost, is_search
from sklirt.items.bank import ItemBank


def is_estimator(prior: Any) -> bool:
    if not hasattr(prior, "get_params"):
        return False
    if not isinstance(innermost(prior), DistributionEstimator):
        raise ValueError(
            "An estimator as the prior must be a LatentDistributionEstimator, a "
            f"GroupDistributionEstimator or a search over one; got {innermost(prior)!r}."
        )
    if is_search(prior) and not prior.refit:
        raise ValueError("A search as the prior needs refit=True.")
    return True


def fit_prior(
    prior: Any, items: Any, X: Any, sample_weight: Any, missing_values: Any
) -> tuple[Any, DistributionEstimator]:
    """The fitted prior, and the distribution estimator inside it."""
    if isinstance(prior, FrozenEstimator):
        return prior, innermost(prior)
    prior = clone(prior)
    inner = innermost(prior)
    if items is not None:
        if inner.items is not None and joblib.hash(inner.items) != joblib.hash(
            clone(items, safe=False)
        ):
            raise ValueError(
                "The scorer's items conflict with its prior's. Give them once, to the scorer."
            )
        inner.set_params(items=items)
    inner.set_params(missing_values=missing_values)
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if weights and get_config()["enable_metadata_routing"]:
        inner.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    prior.fit(X, **weights)
    return prior, prior.best_estimator_ if is_search(prior) else prior


def items_under_frozen_prior(items: Any, theirs: ItemBank) -> ItemBank:
    """Only a part of the prior's bank, or a bank that includes it, is known to share its scale."""
    if isinstance(items, FrozenEstimator):
        items = innermost(items).items_
    if items is None or items == theirs:
        return theirs
    if isinstance(items, ItemBank) and items.names and theirs.names:
        small, large = sorted((items, theirs), key=len)
        if (
            set(small.names or ()) <= set(large.names or ())
            and large[np.array(small.names)] == small
        ):
            return items
    raise ValueError(
        "The scorer's items conflict with those of its frozen prior, whose scale they might not "
        "share. Leave items=None or, if the scales are the same, pass the prior's distribution_."
    )
