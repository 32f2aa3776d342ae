"""Blocks of responses, and their products with tables.

A log-likelihood is a sum of table rows, one for each answer, so a block's log-likelihoods are one
matrix product. Results have persons on the last axis, where reductions over points are fastest.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from sklirt.arrays import Array
from sklirt.items.curves import Curves, Layout

MISSING = -1


class Table:
    """Log-probabilities by category and point, and an offset added to every person's sum."""

    def __init__(
        self, curves: Curves, points: Array, values: Array, offset: Array | float = 0.0
    ) -> None:
        self.values, self.layout, self._points = values, curves.layout, points
        self.offset = np.broadcast_to(offset, len(points))
        lines = curves.log_odds_lines
        self.lines = None if lines is None else lines[self.layout.above_first].T.copy()

    @cached_property
    def with_gaps(self) -> Array:
        """Rows for each category's contrast with its item's first, the firsts, and the offset.

        Where log-odds are lines in θ, a person's contrasts sum to one line, and two last rows do.
        """
        return self._around(self.values[self.layout.starts], self.offset)

    @cached_property
    def complete(self) -> Array:
        """As `with_gaps`, with the firsts summed into the offset."""
        return self._around(self.values[self.layout.starts].sum(axis=0) + self.offset)

    def _around(self, *rows: Array) -> Array:
        if self.lines is not None:
            return np.vstack([*rows, self._points, np.ones_like(self._points)])
        above = self.layout.above_first
        firsts = self.layout.starts[self.layout.item[above]]
        return np.vstack([self.values[above] - self.values[firsts], *rows])


class Indicators(Protocol):
    """Which categories each person chose."""

    def sum(self, table: Table) -> Array:
        """Each person's sum of table rows, by point and person."""

    def tally(self, mass: Array) -> Array:
        """The total of `mass` (point by person) in each category, by category and point."""


class DenseIndicators:
    """Rows for each category above a first; for each item answered, if there are gaps; and ones."""

    def __init__(self, codes: Array, layout: Layout, complete: bool) -> None:
        self._layout, self._complete = layout, complete
        self._n_above = n_above = len(layout.above_first)
        if n_above == layout.n_items:
            chosen = codes if complete else codes == 1
        else:
            codes = np.ascontiguousarray(codes)
            chosen = (
                codes[layout.item[layout.above_first]] == layout.category[layout.above_first, None]
            )
        height = n_above + 1 + (0 if complete else layout.n_items)
        # Two spare rows take the sums of a table's lines.
        self._matrix = np.empty_like(chosen, dtype=float, shape=(height + 2, codes.shape[1]))
        self._rows = self._matrix[:-2]
        self._rows[:n_above], self._rows[-1] = chosen.view(np.int8), 1.0
        if not complete:
            self._rows[n_above:-1] = (codes != MISSING).view(np.int8)

    def sum(self, table: Table) -> Array:
        factors = table.complete if self._complete else table.with_gaps
        if table.lines is None:
            return factors.T @ self._rows
        self._matrix[-2:] = table.lines @ self._rows[: self._n_above]
        return factors.T @ self._matrix[self._n_above :]

    def tally(self, mass: Array) -> Array:
        layout, counts = self._layout, self._rows @ mass.T
        full = np.empty((layout.size, len(mass)))
        full[layout.above_first] = above = counts[: self._n_above]
        if len(above) > layout.n_items:
            above = np.add.reduceat(above, layout.starts - np.arange(layout.n_items))
        full[layout.starts] = (counts[-1] if self._complete else counts[self._n_above : -1]) - above
        return full


class SparseIndicators(NamedTuple):
    """A sparse matrix with a row for every category."""

    matrix: Any

    def sum(self, table: Table) -> Array:
        return np.add(table.values.T @ self.matrix, table.offset[:, None], order="C")

    def tally(self, mass: Array) -> Array:
        return self.matrix @ mass.T


class Block(ABC):
    """Some rows' categories, counted from 0, with each row's weight and group where given."""

    layout: Layout
    n_rows: int
    start: int = 0
    weights: Array | None = None
    groups: Array | None = None

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @abstractmethod
    def indicators(self) -> Indicators: ...

    @abstractmethod
    def sum_answered(self, table: Array) -> Array:
        """Sums of an item-by-point table over each row's answers; one column if all are alike."""

    @abstractmethod
    def answers(self, rows: Array) -> tuple[Array, Array, Array]:
        """For each answer in these rows, row by row: its place in `rows`, item and category."""

    @abstractmethod
    def category_bits(self) -> Array:
        """For each item, bit c is set if a row chose category c, up to 15."""

    @abstractmethod
    def n_answered(self, counted: Array | None = None) -> Array:
        """How many items each row answered, of all or of those that `counted` marks."""


class DenseBlock(Block):
    def __init__(self, codes: Array, layout: Layout, complete: bool) -> None:
        """`codes` is int8, by item and person, in either memory order."""
        self.codes, self.layout, self.complete = codes, layout, complete
        self.n_rows = codes.shape[1]

    def indicators(self) -> Indicators:
        return DenseIndicators(self.codes, self.layout, self.complete)

    def n_answered(self, counted: Array | None = None) -> Array:
        codes = self.codes if counted is None or counted.all() else self.codes[counted]
        if self.complete:
            return np.full(self.n_rows, len(codes))
        return np.einsum("jn->n", codes != MISSING, dtype=np.int32)

    def sum_answered(self, table: Array) -> Array:
        if self.complete:
            return (np.ones(len(table)) @ table)[:, None]
        return table.T @ (self.codes != MISSING).view(np.int8).astype(float)

    def answers(self, rows: Array) -> tuple[Array, Array, Array]:
        codes = self.codes.T[rows]
        place, item = np.nonzero(codes != MISSING)
        return place, item, codes[place, item]

    def category_bits(self) -> Array:
        return np.bitwise_or.reduce(_bit(self.codes), axis=1)


class SparseBlock(Block):
    def __init__(self, codes: Array, items: Array, row_starts: Array, layout: Layout) -> None:
        """The three arrays of a CSR matrix that stores every answer and nothing else."""
        self.codes, self.items, self.row_starts, self.layout = codes, items, row_starts, layout
        self.n_rows = len(row_starts) - 1

    def _ones(self, rows: Array, height: int) -> Any:
        parts = (np.ones(len(rows)), rows, self.row_starts)
        return sparse.csc_array(parts, shape=(height, self.n_rows))

    def indicators(self) -> Indicators:
        rows = self.layout.starts[self.items] + self.codes
        return SparseIndicators(self._ones(rows, self.layout.size))

    def n_answered(self, counted: Array | None = None) -> Array:
        if counted is None:
            return np.diff(self.row_starts)
        return np.diff(np.append(0, counted[self.items].cumsum())[self.row_starts])

    def sum_answered(self, table: Array) -> Array:
        return np.ascontiguousarray(table.T @ self._ones(self.items, self.layout.n_items))

    def answers(self, rows: Array) -> tuple[Array, Array, Array]:
        lengths = np.diff(self.row_starts)[rows]
        place = np.repeat(np.arange(len(rows)), lengths)
        at = np.arange(len(place)) + (self.row_starts[rows] - np.cumsum(lengths) + lengths)[place]
        return place, self.items[at], self.codes[at]

    def category_bits(self) -> Array:
        bits = np.zeros(self.layout.n_items, dtype=np.uint16)
        np.bitwise_or.at(bits, self.items, _bit(self.codes))
        return bits


def _bit(codes: Array) -> Array:
    return np.left_shift(np.uint16(1), codes.view(np.uint8))  # a gap shifts its bit right out
