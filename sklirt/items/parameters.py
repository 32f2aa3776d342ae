"""Item parameters as users state them: their checks, and the way to and from curves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.items.curves import Curves, Layout
from sklirt.items.family import Family
from sklirt.items.graded import Graded
from sklirt.items.logistic import Logistic
from sklirt.items.partial_credit import PartialCredit
from sklirt.limits import MAX_CODE, check_category_count

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Logistic, Graded, PartialCredit)
}


class Parameters(NamedTuple):
    """One entry an item. `b` has a column a step, padded with NaN."""

    model: Array
    a: Array
    b: Array
    c: Array
    d: Array
    scaling: Array
    first_category: Array

    @property
    def n_categories(self) -> Array:
        return 1 + np.count_nonzero(~np.isnan(self.b), axis=1)

    def take(self, items: Array) -> "Parameters":
        return Parameters(*(field[items] for field in self))


def label_text(label: Any) -> str:
    """A label as a name: without stray spaces, and 7 whether it was read as 7 or 7.0."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label).strip().lstrip("\ufeff")


def pad(b: Array, width: int) -> Array:
    return np.hstack([b, np.full((len(b), width - b.shape[1]), np.nan)])


def join(parts: Sequence[Parameters]) -> Parameters:
    width = max(part.b.shape[1] for part in parts)
    padded = [part._replace(b=pad(part.b, width)) for part in parts]
    return Parameters(*(np.concatenate(field) for field in zip(*padded, strict=True)))


def check(items: Parameters, names: Sequence[str] | None) -> None:
    def refuse(bad: Array, problem: str, *fields: str) -> None:
        if bad.any():
            at = int(np.argmax(bad))
            shown = ", ".join(
                f"{field}={np.squeeze(getattr(items, field)[at]).tolist()!r}" for field in fields
            )
            item = f"{names[at]!r} (row {at})" if names else at
            raise ValueError(f"Item {item} has {shown}: {problem}.")

    if not len(items.a):
        raise ValueError("An ItemBank needs at least one item.")
    n_categories = items.n_categories
    check_category_count(int(n_categories.max()))
    refuse(~np.isin(items.model, list(FAMILIES)), f"the models are {list(FAMILIES)}", "model")
    for field in ("a", "c", "d", "scaling"):
        refuse(~np.isfinite(getattr(items, field)), "parameters must be finite, not NaN", field)
    needed = np.arange(items.b.shape[1]) < np.maximum(n_categories - 1, 1)[:, None]
    refuse(
        np.asarray((needed & ~np.isfinite(items.b)).any(axis=1)),
        "parameters must be finite; NaN may only pad the end of a row of thresholds or steps",
        "b",
    )
    refuse(items.scaling <= 0, "the scaling constant D must be positive", "scaling")
    refuse((items.c < 0) | (items.d > 1), "asymptotes c and d must lie in [0, 1]", "c", "d")
    refuse(items.c >= items.d, "the lower asymptote c must be below the upper one, d", "c", "d")
    logistic, graded = items.model == Logistic.name, items.model == Graded.name
    refuse(logistic & (n_categories > 2), "a logistic item has one difficulty", "b")
    refuse(~logistic & (items.d - items.c < 1), "only logistic items have asymptotes", "c", "d")
    refuse(graded & (items.a == 0), "a graded item's slope can't be zero", "a")
    refuse(
        graded & (np.diff(items.b, axis=1) * items.a[:, None] <= 0).any(axis=1),
        "graded thresholds must be strictly ordered, rising under a positive slope and falling "
        "under a negative one",
        "a",
        "b",
    )
    first = items.first_category
    refuse(
        (first != np.round(first)) | (first < -MAX_CODE) | (first + n_categories - 1 > MAX_CODE),
        f"codes must be whole numbers within the limit of ±{MAX_CODE}",
        "first_category",
    )


def to_curves(items: Parameters) -> Curves:
    n_categories, slope = items.n_categories, items.a * items.scaling
    families = []
    for name, family in FAMILIES.items():
        chosen = items.model == name
        for count in np.unique(n_categories[chosen]):
            at = np.flatnonzero(chosen & (n_categories == count))
            n_asymptotes = 2 if (items.d[at] < 1).any() else int(items.c[at].any())
            rows = [slope[at], *(-slope[at] * items.b[at, : count - 1].T)]
            rows += [items.c[at], items.d[at]][:n_asymptotes]
            families.append((at, family(np.array(rows), int(count) - 1)))
    return Curves(families, Layout(n_categories))


def from_family(family: Family, first_category: Array) -> Parameters:
    ones = np.ones_like(family.slope)
    c, d = family.limits() if isinstance(family, Logistic) else (0 * ones, ones)
    b = -family.intercepts / np.where(family.slope == 0, np.inf, family.slope)
    return Parameters(np.full(len(c), family.name), family.slope, b.T, c, d, ones, first_category)
