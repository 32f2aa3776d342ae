"""Families of mixed models, evaluated as one table with a row for each category."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sklirt.arrays import Array
from sklirt.items.family import Family

# Items are evaluated in runs of about this many values, which stay in cache.
_RUN_VALUES = 60_000
_MEMO_SIZE = 24

Value = TypeVar("Value")


class Layout:
    """Where each item's categories lie among the rows of a table."""

    def __init__(self, n_categories: Array) -> None:
        self.n_categories = n_categories
        self.n_items = len(n_categories)
        self.starts = np.cumsum(n_categories) - n_categories
        self.item = np.repeat(np.arange(self.n_items), n_categories)
        self.size = len(self.item)
        self.category = (np.arange(self.size) - self.starts[self.item]).astype(np.int8)
        self.above_first = np.flatnonzero(self.category)

    def rows(self, items: Array) -> Array:
        """The rows of items that have equally many categories, by category and item."""
        return self.starts[items] + np.arange(self.n_categories[items[0]])[:, None]


class Bends(NamedTuple):
    """Where log-probabilities bend, over what width of θ, and how wide one logit is there."""

    place: Array
    width: Array
    logit: Array

    def span(self, logits: float) -> tuple[float, float]:
        """The range that runs this many logits past every bend."""
        margin = logits * self.logit
        return float((self.place - margin).min()), float((self.place + margin).max())


def runs(n_items: int, family: Family, n_points: int) -> list[slice]:
    length = max(1, _RUN_VALUES // (max(n_points, 1) * (family.n_steps + 1)))
    return [slice(start, start + length) for start in range(0, n_items, length)]


class Curves:
    """The response curves of a test: families, each with the positions of its items."""

    def __init__(self, families: Sequence[tuple[Array, Family]], layout: Layout) -> None:
        self.families = families
        self.layout = layout
        self._memo: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Keep something small that follows from these curves, for the next fit that needs it."""
        value = self._memo.get(key)
        if value is None:
            if len(self._memo) >= _MEMO_SIZE:
                self._memo = {}
            value = self._memo[key] = make()
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return Curves, (self.families, self.layout)

    def evaluate(self, theta: Array) -> Iterator[tuple[Array, Family, Array]]:
        """Runs of like items: their positions, their family and their log-probabilities."""
        for items, family in self.families:
            for run in runs(len(items), family, len(theta)):
                part = family.take(run)
                yield items[run], part, part.log_probability(theta)

    def log_probability(self, theta: Array) -> Array:
        table = np.empty((self.layout.size, len(theta)))
        for items, _, log_p in self.evaluate(theta):
            table[self.layout.rows(items)] = log_p
        return table

    def information(self, theta: Array) -> Array:
        table = np.empty((self.layout.n_items, len(theta)))
        for items, family, log_p in self.evaluate(theta):
            table[items] = family.information(theta, log_p)
        return table

    def log_probability_and_information(self, theta: Array) -> tuple[Array, Array]:
        table = np.empty((self.layout.size, len(theta)))
        information = np.empty((self.layout.n_items, len(theta)))
        for items, family, log_p in self.evaluate(theta):
            table[self.layout.rows(items)] = log_p
            information[items] = family.information(theta, log_p)
        return table, information

    def expected_score(self, theta: Array) -> Array:
        table = np.empty((self.layout.n_items, len(theta)))
        for items, _, log_p in self.evaluate(theta):
            table[items] = np.einsum("c,cjk->jk", np.arange(len(log_p)), np.exp(log_p))
        return table

    def at_answers(self, item: Array, theta: Array) -> Iterator[tuple[Array, Family, Array]]:
        """As `evaluate`, for single answers that each have their own item and row of `theta`."""
        for items, family in self.families:
            place = np.full(self.layout.n_items, -1)
            place[items] = np.arange(len(items))
            answers = np.flatnonzero(place[item] >= 0)
            for run in runs(len(answers), family, theta.shape[1]):
                at = answers[run]
                part = family.with_parameters(family.parameters.take(place[item[at]], axis=1))
                yield at, part, part.log_probability(theta[at])

    @cached_property
    def slopes(self) -> Array:
        slopes = np.empty(self.layout.n_items)
        for items, family in self.families:
            slopes[items] = family.slope
        return slopes

    @cached_property
    def log_odds_lines(self) -> Array | None:
        """Slope and intercept of each category's log-odds against the first, if all are lines."""
        if not all(family.has_linear_log_odds for _, family in self.families):
            return None
        lines = np.zeros((self.layout.size, 2))
        for items, family in self.families:
            steps = np.stack(np.broadcast_arrays(family.slope, family.intercepts), axis=-1)
            lines[self.layout.rows(items)[1:]] = steps.cumsum(axis=0)
        return lines

    @cached_property
    def bends(self) -> Bends:
        parts = []
        for _, family in self.families:
            sloped = family.take(np.flatnonzero(family.slope))
            place, sharpness = sloped.bends()
            unit = np.ones_like(place) / np.abs(sloped.slope)
            parts.append(np.reshape([place / sloped.slope, unit / sharpness, unit], (3, -1)))
        bends = np.hstack(parts)
        # Flat curves are right on any grid, so any one bend will do for them.
        return Bends(*(bends if bends.size else np.array([[0.0], [1.0], [1.0]])))
