"""Estimators given as settings of other estimators."""

from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from sklirt.estimators.base import Learned
from sklirt.estimators.calibrator import ItemCalibrator
from sklirt.items.bank import ItemBank
from sklirt.responses.cells import Missing


class Items(NamedTuple):
    """A bank, and the calibrator behind it if there is one."""

    bank: ItemBank
    calibrator: ItemCalibrator | None
    is_learned_here: bool

    @property
    def learned(self) -> Learned | None:
        return None if self.calibrator is None else self.calibrator._learned


def is_search(estimator: Any) -> bool:
    return not isinstance(estimator, FrozenEstimator) and hasattr(estimator, "refit")


def innermost(estimator: Any) -> Any:
    """The estimator inside a FrozenEstimator or a search; once fitted, the search's best."""
    if isinstance(estimator, FrozenEstimator):
        check_is_fitted(estimator.estimator)
        if is_search(estimator.estimator):
            return estimator.estimator.best_estimator_
        return innermost(estimator.estimator)
    return estimator.estimator if is_search(estimator) else estimator


def shared_missing_values(outer: Any, inner: Any) -> Any:
    """`missing_values` for two nested estimators: either may set it, but not both differently."""
    theirs = getattr(innermost(inner), "missing_values", None)
    if Missing.parse(outer) == Missing():
        return outer if theirs is None else theirs
    if Missing.parse(theirs) not in (Missing(), Missing.parse(outer)):
        raise ValueError(
            f"missing_values={outer!r} conflicts with {theirs!r} in the nested "
            f"{type(innermost(inner)).__name__}. Set it once, on the outer estimator."
        )
    return outer


def resolve_items(
    items: Any, X: Any, sample_weight: Any, missing_values: Any, verbose: bool = False
) -> Items:
    if isinstance(items, ItemBank):
        return Items(items, None, False)
    if isinstance(items, FrozenEstimator) and isinstance(innermost(items), ItemCalibrator):
        return Items(innermost(items).items_, innermost(items), False)
    if items is not None and not isinstance(items, ItemCalibrator):
        raise TypeError(
            "items must be an ItemBank, an ItemCalibrator (frozen or not) or None; got "
            f"{type(items).__name__}. ItemBank.from_frame reads a table of parameters."
        )
    calibrator = ItemCalibrator() if items is None else clone(items)
    calibrator.set_params(missing_values=missing_values, verbose=verbose or calibrator.verbose)
    return Items(calibrator.fit(X, sample_weight=sample_weight).items_, calibrator, True)
