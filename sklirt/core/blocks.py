"""Blocks of responses, and their products with tables.

A log-likelihood is a sum of table rows, one for each answer, so a block's log-likelihoods are one
matrix product. Results have persons on the last axis, where reductions over points are fastest.
"""

from abc import ABC, abstractmethod
from functools import cached_property, reduce
from typing import Any, NamedTuple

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
        self._lines = curves.log_odds_lines

    @cached_property
    def contrasts(self) -> tuple[Array, ...]:
        """Factors of a matrix of each category less its item's first, over a last row for a person
        at all the firsts. Where the log-odds are lines in θ, that matrix has rank 3."""
        layout = self.layout
        first = self.values[layout.starts]
        if self._lines is not None:
            terms = np.zeros((len(layout.above_first) + 1, 3))
            terms[:-1, :2], terms[-1, 2] = self._lines[layout.above_first], 1.0
            base = first.sum(axis=0) + self.offset
            return terms, np.array([self._points, np.ones_like(base), base])
        contrasts = np.empty((len(layout.above_first) + 1, len(self.offset)))
        np.take(self.values, layout.above_first, axis=0, out=contrasts[:-1], mode="clip")
        contrasts[:-1] -= first[layout.item[layout.above_first]]
        contrasts[-1] = first.sum(axis=0) + self.offset
        return (contrasts,)


class Indicators(NamedTuple):
    """Which categories each person chose: one row a category, or the rows of `Table.contrasts`."""

    matrix: Any
    layout: Layout
    are_contrasts: bool

    def sum(self, table: Table) -> Array:
        """Each person's sum of table rows, by point and person."""
        if self.are_contrasts:
            return reduce(lambda sums, factor: factor.T @ sums, table.contrasts, self.matrix)
        sums = np.ascontiguousarray(table.values.T @ self.matrix)
        sums += table.offset[:, None]
        return sums

    def tally(self, mass: Array) -> Array:
        """The total of `mass` (point by person) in each category, by category and point."""
        counts = self.matrix @ mass.T
        if not self.are_contrasts:
            return counts
        layout = self.layout
        full = np.empty((layout.size, len(mass)))
        full[layout.above_first] = above = counts[:-1]
        if len(above) > layout.n_items:
            above = np.add.reduceat(above, layout.starts - np.arange(layout.n_items))
        full[layout.starts] = counts[-1] - above
        return full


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

    def n_answered(self, counted: Array | None = None) -> Array:
        flags = np.ones(self.layout.n_items) if counted is None else counted.astype(float)
        return np.broadcast_to(self.sum_answered(flags[:, None])[0], self.n_rows)


class DenseBlock(Block):
    def __init__(self, codes: Array, layout: Layout, complete: bool) -> None:
        """`codes` is int8, by item and person, in either memory order."""
        self.codes, self.layout, self.complete = codes, layout, complete
        self.n_rows = codes.shape[1]

    def indicators(self) -> Indicators:
        layout = self.layout
        if not self.complete:
            return Indicators(self._chosen(slice(None)).astype(float), layout, False)
        binary = layout.size == 2 * layout.n_items
        chosen = self.codes if binary else self._chosen(layout.above_first)
        matrix = np.empty_like(chosen, dtype=float, shape=(len(chosen) + 1, self.n_rows))
        matrix[:-1], matrix[-1] = chosen, 1.0
        return Indicators(matrix, layout, True)

    def _chosen(self, rows: Array | slice) -> Array:
        codes = np.ascontiguousarray(self.codes)[self.layout.item[rows]]
        return np.asarray(codes == self.layout.category[rows, None]).view(np.int8)

    def sum_answered(self, table: Array) -> Array:
        if self.complete:
            return (np.ones(len(table)) @ table)[:, None]
        return table.T @ (self.codes != MISSING).astype(float)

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
        return Indicators(self._ones(rows, self.layout.size), self.layout, False)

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
